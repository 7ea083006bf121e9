import base64
import gzip
import hashlib
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.captures import everything_in, sidecars, zipped
from support.har import call, har, label_calls

from soundstage._captures import jsonstream
from soundstage._evidence.canonical import canonical_bytes

CLEAN = json.dumps(har([call("GET", "/api/city", '{"n":"Łódź あ 🙂"}')]), indent=1, ensure_ascii=False)


def one(entry=None, **changes):
    """A HAR of one entry. A change's name is its path: response__content__size."""
    document = har([entry or call("GET", "/api/items", [1])])
    for name, value in changes.items():
        *way, last = name.split("__")
        parent = document["log"]["entries"][0]
        for step in way:
            parent = parent[step]
        parent[last] = value
    return document


def with_extension(text):
    return json.dumps(one(_x="HERE")).replace('"HERE"', text).encode()


def test_a_record_is_the_producers_entry_at_its_own_pointer(capture):
    document = one(_vendor={"__proto__": {"a": 1}})
    result = capture.inspect(document)["normalized_result"]
    assert result["records"] == [
        {
            "ordinal": 0,
            "location": {"kind": "json-pointer", "pointer": "/log/entries/0"},
            "reported": document["log"]["entries"][0],
            **{name: [] for name in ("binary_fields", "numeric_literals", "redactions", "limitations")},
        }
    ]
    assert result["container"]["reported"] == {"log": document["log"] | {"entries": None}}
    assert result["container"]["records_pointer"] == "/log/entries"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("\n", "\r\n").encode(),
        gzip.compress(CLEAN.encode("utf-16"), mtime=0),
        zipped({"session.HAR": CLEAN, "__MACOSX/._session.HAR": "shadow"}),
        f"\ufeff{CLEAN}".encode("utf-16"),
        CLEAN.encode() + b"\r\n\x1a" + bytes(300_000),
    ],
    ids=["bom", "utf-16", "utf-16-be", "unmarked-utf-16", "utf-32", "crlf", "gzip", "zip", "two-marks", "padded"],
)
def test_every_way_of_saving_gives_the_same_records(capture, saved):
    result = capture.inspect(saved)["normalized_result"]
    assert result["records"] == capture.records(CLEAN.encode())
    assert result["artifact"]["sha256"] == hashlib.sha256(saved).hexdigest()


@given(st.integers(4, 200))
def test_where_the_buffer_ends_changes_nothing(capture, chunk):
    content = with_extension('[1.50, -12e3, "\\ud83d\\ude00🙂", true, null, 123456789]')
    whole = capture.inspect(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonstream, "_CHUNK", chunk)
        assert capture.inspect(content) == whole


def test_a_file_cut_anywhere_says_where_it_ends(capture):
    content = with_extension('[1.5e3, -1, "\\u00e9🙂", true, null]')
    for size in range(1, len(content)):
        assert f"ends early, at byte {size}." in capture.refusal(content[:size]).message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_extension('{"a": 1, "\\u0061": 1}'), 'duplicate key "a"'),
        (b'{"log": {"entries": [], "entries": []}}', 'duplicate key "entries"'),
        (with_extension('"?"').replace(b'"?"', b'"\xed\xa0\x80"'), "not valid UTF-8"),
        (with_extension("NaN"), "NaN"),
        (with_extension("9" * 5000), "number of more than"),
        (with_extension("[" * 61 + "]" * 61), "deeper than 64"),
        (with_extension("[" * 300_000), "deeper than 64"),
        (b'{"log": {"entries": [\n{},\n{"a" 1}]}}            ', "line 3, column 6"),
        (b'{"log": {"entries": [{},]}}', "not valid JSON"),
        (b'{"log": {"entries": []}} {}', "more text after"),
        (b'{"log": {"entries": [7]}}', "/log/entries/0 is not an object"),
        (b'{"log": {"entries": null}}', "/log/entries is not an array"),
        (b'{"log": {}}', "/log/entries is missing"),
        (b'{"openapi": "3.1.0"}', "not a capture"),
        (b"<html>", "XML or HTML"),
        (b"\xd4\xc3\xb2\xa1", "packet capture"),
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n", "is empty"),
        (CLEAN.encode()[:300] + bytes(4096), "cut short: zero bytes"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (f"```json\n{CLEAN}\n```".encode(), "code fence"),
        (f"// Monday\n{CLEAN}".encode(), "comment"),
        (f"# Monday\r\n/* a\nb */ {CLEAN}".encode(), "comment"),
        (b"# Shop\n\nA shop. It answers {}.", "not a capture"),
        (b"#!/bin/sh\necho", "not a capture"),
        (b"/* a */ body { margin: 0 } /* b */", "not a capture"),
        (b"```sh\nmake\n```", "not a capture"),
        (b"[project]\nname = 'shop'", "not a capture"),
        (b"export({name: 1})", "not a capture"),
        (b'[{"log": 1}]', "JSON array"),
        (f"onInputData({CLEAN});".encode(), "JSONP"),
        (b'{"constants": {}, "events": []}', "NetLog"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "gzip file that is cut short"),
        (zipped({"a.har": CLEAN, "b.har": CLEAN}), "several HAR files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_refused_by_its_cause(capture, content, cause):
    error = capture.refusal(content)
    assert cause in error.message
    assert (error.code, error.details["issues"][0]["path"]) == ("invalid_request", ["capture_path"])


def test_exactly_64_levels_are_read(capture):
    assert len(capture.records(with_extension("[" * 60 + "]" * 60))) == 1


@pytest.mark.parametrize(
    ("literal", "reported"),
    [
        ("1.0", 1),
        ("-0", 0),
        ("1E3", 1000),
        ("0.10", 0.1),
        ("9007199254740993", None),
        ("0.12345678901234567890123", None),
        ("1e400", None),
        ("1e-99999999999999999999", None),
    ],
)
def test_a_number_keeps_its_spelling_in_a_sidecar(capture, literal, reported):
    (record,) = capture.records(with_extension(f'{{"a/b": [{literal}, 0.001, 2.5]}}'))
    assert record["reported"]["_x"] == {"a/b": [reported, 0.001, 2.5]}
    assert record["numeric_literals"] == [{"pointer": "/_x/a~1b/0", "producer_type": "json-number", "literal": literal}]


@example("1e+21")
@example("0.000001")
@given(st.from_regex(r"-?(0|[1-9][0-9]{0,17})(\.0{0,7}[0-9]{1,17})?([eE][-+]?[0-9]{1,2})?", fullmatch=True))
def test_any_number_can_be_had_back_exactly_as_it_was_spelled(capture, literal):
    evidence = capture.inspect(with_extension(literal))
    assert capture.inspect(with_extension(literal), detail="summary")["evidence_links"] == [evidence["evidence_id"]]
    (record,) = evidence["normalized_result"]["records"]
    literals = [each["literal"] for each in record["numeric_literals"]]
    assert (literals or [canonical_bytes(record["reported"]["_x"]).decode()]) == [literal]


def test_lone_surrogates_are_kept(capture):
    document = one(call("GET", "/a\ud800", "\udc00"), **{"\ud800": 1})
    assert capture.records(document)[0]["reported"] == document["log"]["entries"][0]
    assert capture.exchanges(document)[0].status == 200


class TestSelection:
    def test_keeps_the_callers_order_and_the_producers_ordinals(self, capture):
        result = capture.inspect(har(label_calls()), records=[2, 0])["normalized_result"]
        assert ([record["ordinal"] for record in result["records"]], result["total_records"]) == ([2, 0], 12)

    @pytest.mark.parametrize("records", [[0, 0], [0, 12], [0, -1], [0, True]])
    def test_a_repeated_or_absent_record_is_an_input_error(self, capture, records):
        error = capture.refusal(har(label_calls()), records=records)
        assert error.details["issues"][0]["path"] == ["record_ordinals", 1]

    def test_does_not_hide_damage_elsewhere(self, capture):
        assert "/log/entries/1" in capture.refusal(b'{"log": {"entries": [{}, 7]}}', records=[0]).message


class TestStrictness:
    @pytest.mark.parametrize(
        ("changes", "pointer"),
        [
            ({"response": None}, "/response"),
            ({"timings": {}}, "/timings/send"),
            ({"serverIPAddress": "[::1]"}, "/serverIPAddress"),
            ({"request__url": "https://shop.example/?f[a]=1"}, "/request/url"),
            ({"request__url": "https://shop.example/100%"}, "/request/url"),
            ({"startedDateTime": "2024-02-30T00:00:00Z"}, "/startedDateTime"),
            ({"response__bodySize": 2**60}, "/response/bodySize"),
            ({"request__headers": [{"name": "a", "value": ["b"]}]}, "/request/headers/0/value"),
            ({"response__content__encoding": "base64", "response__content__text": "YQ==\n"}, "/response/content/text"),
        ],
    )
    def test_a_departure_is_a_note_and_under_strict_a_refusal(self, capture, changes, pointer):
        assert pointer in capture.records(one(**changes))[0]["limitations"][0]
        assert f"/log/entries/0{pointer} " in capture.refusal(one(**changes), strict=True).message

    def test_only_version_1_2_is_strict(self, capture):
        document = one()
        assert capture.inspect(document, strict=True)["parameters"]["strict"] is True
        document["log"]["version"] = "1.1"
        assert "/log/version" in capture.refusal(document, strict=True).message

    @pytest.mark.parametrize(
        ("name", "version", "changes", "passes"),
        [
            ("mitmproxy", "12.2.3", {"request__postData": {"mimeType": "", "text": None}}, True),
            ("mitmproxy", "12.2.2", {"request__postData": {"mimeType": "", "text": None}}, False),
            ("mitmproxy", "12.2.3", {"serverIPAddress": "[::1]"}, False),
            ("Playwright", "1.58.2", {"serverIPAddress": "[::1]"}, True),
            ("Playwright", "1.58.2", {"serverIPAddress": "[127.0.0.1]"}, False),
            ("Playwright", "1.58.2", {"serverIPAddress": "[::1]:80"}, False),
            ("Playwright", "1.58.2", {"serverIPAddress": "[fe80::1%eth0]"}, False),
        ],
    )
    def test_two_producers_have_one_exemption_each(self, capture, name, version, changes, passes):
        entries = one(**changes)["log"]["entries"]
        document = {"log": {"version": "1.2", "entries": entries, "creator": {"name": name, "version": version}}}
        if passes:
            assert capture.records(document, strict=True)[0]["reported"] == entries[0]
        else:
            assert "not strict HAR" in capture.refusal(document, strict=True).message


class TestCredentials:
    def test_names_stay_and_values_go(self, capture):
        sent = {"Authorization": "SECRET", "If-Match": '"7"', "X-Token": "kept"}
        entry = call("GET", "/a?token=kept", headers=sent, answer_headers={"set-cookie": "a=SECRET"})
        document = one(entry, request__cookies=[{"name": "a", "value": "SECRET"}])
        (record,) = capture.records(document)
        assert record["redactions"] == [
            {"pointer": pointer, "reason": "transport-credential"}
            for pointer in ("/request/headers/0/value", "/request/cookies/0/value", "/response/headers/0/value")
        ]
        (exchange,) = capture.exchanges(document)
        assert exchange.request.headers == (("authorization", None), ("if-match", '"7"'), ("x-token", "kept"))
        assert exchange.query == "token=kept"

    @pytest.mark.parametrize(
        "changes",
        [
            {"request__headers": [{"name": " COOKIE", "value": ["SECRET"]}]},
            {"request__headers": [{"name": "Proxy-Authorization", "value": {"token": "SECRET"}}]},
            {"request__headers": {"Authorization": "SECRET"}},
            {"request__headers": {"name": "Authorization", "value": "SECRET"}},
            {"request__headers": [["Authorization", "SECRET"], ["Cookie", ["SECRET"]]]},
            {"request__headers": [{"key": "Cookie", "value": "SECRET"}, {"cookie": "SECRET"}]},
            {"request__headers": ["Accept: */*", "Cookie: SECRET"]},
            {"request__headers": "Accept: */*\r\nCookie: SECRET"},
            {"request__headers": [{"name": "Referer", "value": ["https://u:SECRET@a.example/"]}]},
            {"request__headers": [{"name": ":authority", "value": "u:SECRET@a.example"}]},
            {"request__cookies": {"name": "a", "value": "SECRET"}},
            {"request__cookies": {"session": "SECRET"}},
            {"request__cookies": ["a=SECRET"]},
            {"request__cookies": "a=SECRET"},
            {"response__redirectURL": "//u:SECRET@a.example/"},
        ],
    )
    def test_in_whatever_shape_they_were_written(self, capture, changes):
        assert b"SECRET" not in everything_in(capture.inspect(one(**changes)))

    def test_a_numeric_credential_leaves_no_literal(self, capture):
        document = one(request__cookies=[{"name": "a", "value": 98765432109876543210}])
        assert b"98765432109876543210" not in everything_in(capture.inspect(document))

    @pytest.mark.parametrize(
        ("url", "kept"),
        [
            ("HTTPS://u:p@w@Shop.example:443/%7e/../a@b?c=@", "HTTPS://Shop.example:443/%7e/../a@b?c=@"),
            ("https://shop.example/@me?to=a@b", "https://shop.example/@me?to=a@b"),
            ("mailto:a@b.example", "mailto:a@b.example"),
            ("https:u:p@shop.example/", None),
            ("https:///u:p@shop.example/", None),
            ("https:\\\\u:p@shop.example/", None),
            ("https://u:\tp@shop.example/", None),
            (" https://u:p@shop.example/", None),
        ],
    )
    def test_userinfo_is_cut_out_or_takes_the_whole_url_with_it(self, capture, url, kept):
        assert capture.records(one(request__url=url))[0]["reported"]["request"]["url"] == kept

    @pytest.mark.parametrize(
        ("headers", "caller"),
        [({}, 0), ({"X-CSRFToken": "a", "If-Match": "b"}, 0), ({"Cookie": "a=b"}, 1), ({"X-Redmine-API-Key": "a"}, 1)],
    )
    def test_the_caller_says_only_whether_one_was_sent(self, capture, headers, caller):
        assert capture.exchanges(one(call("GET", "/a", headers=headers)))[0].caller == caller


class TestExchanges:
    def test_the_origin_is_normalised_and_the_path_is_not(self, capture):
        (exchange,) = capture.exchanges(one(request__url="HTTPS://Shop.example:443/a/%2e%2e/b?q=a+b#top"))
        assert (exchange.origin, exchange.path, exchange.query) == ("https://shop.example", "/a/%2e%2e/b", "q=a+b")
        assert exchange.ended - exchange.started == pytest.approx(0.01, abs=1e-5)

    @pytest.mark.parametrize(
        "url", [None, "data:,a", "https:shop.example/a", "https://a\t.example/", "file:///a", "/a"]
    )
    def test_a_url_with_no_plain_origin_gives_none(self, capture, url):
        assert capture.exchanges(one(request__url=url)) == []

    @pytest.mark.parametrize(
        ("content", "body"),
        [
            ({"size": 0}, b""),
            ({"size": -1}, None),
            ({"size": 9, "text": ""}, None),
            ({"size": 5000, "text": '{"a":[1,'}, None),
            ({"size": 5000, "text": '{"a":"edited"}'}, b'{"a":"edited"}'),
            ({"size": 22, "compression": -20, "text": "ok"}, b"ok"),
            ({"size": 5, "text": "\ufeff{}"}, b"{}"),
            ({"size": 4, "text": "+/+/\r\n+w", "encoding": "BASE64"}, b"\xfb\xff\xbf\xfb"),
            ({"size": 3, "text": "-_-_", "encoding": "base64"}, b"\xfb\xff\xbf"),
            ({"size": 3, "text": "<edited>", "encoding": "base64"}, None),
            ({"size": 3, "text": "abc", "encoding": "rot13"}, None),
            ({"size": 3, "text": "\x08\x96\x01", "mimeType": "application/x-protobuf"}, None),
            ({"size": 1, "text": "6Q==", "encoding": "base64", "mimeType": "text/plain; charset=latin1"}, "é".encode()),
            ({"size": 9, "_file": "../elsewhere"}, None),
        ],
    )
    def test_a_body_is_whole_or_unknown(self, capture, content, body):
        assert capture.exchanges(one(response__content=content))[0].response.body == body

    def test_a_body_stored_still_compressed_is_undone(self, capture):
        entry = call("GET", "/a", gzip.compress(b"[1]"), answer_headers={"Content-Encoding": "gzip"})
        assert capture.exchanges(one(entry))[0].response.body == b"[1]"

    def test_base64_has_a_sidecar_whatever_size_was_declared(self, capture):
        (record,) = capture.records(one(call("GET", "/a", b"\0\xff"), response__content__size=1))
        assert record["binary_fields"] == [
            {
                "pointer": "/response/content/text",
                "representation": "har-base64-content",
                "state": "retained",
                "content_base64": base64.b64encode(b"\0\xff").decode(),
                "bytes": 2,
                "sha256": hashlib.sha256(b"\0\xff").hexdigest(),
            }
        ]

    def test_playwrights_zip_brings_its_body_files(self, capture):
        document = one(
            request__postData={"mimeType": "application/octet-stream", "text": "", "_file": "a.bin"},
            response__content={"size": 3, "mimeType": "application/json", "_file": "b.json"},
        )
        content = zipped({"har.har": json.dumps(document), "a.bin": b"\xff", "b.json": b"[2]"})
        assert list(sidecars(capture.records(content)[0]).values()) == [b"\xff", b"[2]"]
        (exchange,) = capture.exchanges(content)
        assert (exchange.request.body, exchange.response.body) == (b"\xff", b"[2]")


def test_body_files_are_found_beside_a_har_in_a_zipped_folder(capture):
    document = json.dumps(one(response__content={"size": 3, "mimeType": "application/json", "_file": "a.json"}))
    (exchange,) = capture.exchanges(zipped({"run/har.har": document, "run/a.json": "[7]", "a.json": "[0]"}))
    assert exchange.response.body == b"[7]"


def test_a_method_logged_in_small_letters_is_the_method_that_was_sent(capture):
    document = har([call("post", "/a"), call("Purge", "/a")])
    assert [each.method for each in capture.exchanges(document)] == ["POST", "Purge"]
    assert capture.records(document)[0]["reported"]["request"]["method"] == "post"


@pytest.mark.parametrize(
    ("changes", "body"),
    [
        ({"request__postData__text": '{"a":', "request__bodySize": 5000}, None),
        ({"request__postData__text": '{"a":', "request__bodySize": 5}, b'{"a":'),
        ({"request__postData__text": "{}", "request__bodySize": 5000}, b"{}"),
        ({"request__postData": "{}", "request__bodySize": -1}, None),
    ],
)
def test_a_request_body_is_whole_or_unknown(capture, changes, body):
    (exchange,) = capture.exchanges(one(call("POST", "/a", sent={}), request__headers=[], **changes))
    assert exchange.request.body == body


@pytest.mark.parametrize(
    ("content", "changes"),
    [
        ({"size": 5, "text": '{"a":'}, {"response__headers": [{"name": "Content-Length", "value": "5000"}]}),
        ({"size": "5000", "text": '{"a":'}, {}),
        ({"size": -1, "text": ""}, {}),
        ({"size": 0}, {"response__bodySize": 5000}),
    ],
)
def test_any_declared_size_can_show_that_an_answer_was_not_kept(capture, content, changes):
    changes = {"response__headers": [], "response__content": content | {"mimeType": "application/json"}} | changes
    assert capture.exchanges(one(**changes))[0].response.body is None


@pytest.mark.parametrize("name", ["Cookie:", " AUTHORIZATION : ", ["Set-Cookie"]])
def test_a_credential_goes_whatever_is_around_its_name(capture, name):
    evidence = capture.inspect(one(request__headers=[{"name": name, "value": "FAKE-odd"}]))
    assert b"FAKE-odd" not in everything_in(evidence)


@pytest.mark.parametrize(
    "changes",
    [
        {"request__headers": {"0": {"name": "Cookie", "value": "SECRET"}}},
        {"request__headers": {"header": [{"name": "Cookie", "value": "SECRET"}]}},
        {"request__headers": [{"Key": "Cookie", "Value": "SECRET"}]},
        {"request__headers": [{"name": "Cookie", "value": "a", "values": ["a", "SECRET"]}]},
        {"request__cookies": {"value": "a", "sid": "SECRET"}},
        {"request__method": "CONNECT", "request__url": "u:SECRET@shop.example:443"},
        {"request__url": "view-source:https://u:SECRET@shop.example/"},
        {"request__url": "https://u:SECRET/a@shop.example/"},
        {"response__redirectURL": "https://u:SECRET#a@shop.example/"},
    ],
)
def test_a_credential_goes_from_a_header_or_url_of_an_odd_shape(capture, changes):
    assert b"SECRET" not in everything_in(capture.inspect(one(**changes)))


@pytest.mark.parametrize("url", ["https://shop.example:8443/@me", "http://[::1]:80/a:b@c", "blob:https://a/b?c:d@e"])
def test_an_at_sign_after_the_authority_is_no_credential(capture, url):
    assert capture.records(one(request__url=url))[0]["reported"]["request"]["url"] == url


def test_a_size_written_as_text_still_shows_that_a_body_is_cut_short(capture):
    document = one(response__content={"mimeType": "text/plain", "size": "5000", "text": "hello"})
    assert "cut short" in capture.records(document)[0]["limitations"][-1]
    assert capture.exchanges(document)[0].response.body is None
