import base64
import gzip
import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.captures import everything_in, flow, flow_file, session, sidecars, zipped
from support.har import call, har

import soundstage

SECRETS = st.sampled_from(["hunter-2", "pä ss/wörd~", 'quo"te\\d', "🙂秘密"])


def har_document():
    posted = call("POST", "/a?b=c", b"\xffbytes", sent={"a": 1}, headers={"Cookie": "a=b", "X-A": "b"})
    return har([posted | {"_x": {"big": 2**70, "list": [1.0]}}])


def flow_document():
    state = flow(headers=[(b"Cookie", b"a=b"), (b"X-A", b"\xff")], metadata={"big": 2**70})
    return state | {"backup": flow(), "websocket": {"messages": [[2, True, b"\xfe", 1.0]]}}


def qlog_document():
    frame = {"frame_type": "stream", "stream_id": 0, "offset": 0, "length": 9, "fin": True}
    event = {"name": "transport:packet_sent", "time": 1.0, "data": {"frames": [frame], "header": {"a": "b"}}}
    trace = {"common_fields": {"ODCID": "ab"}, "vantage_point": {"type": "client"}, "events": [event]}
    return {"qlog_format": "JSON", "qlog_version": "0.3", "traces": [trace]}


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def assert_never_shown(capture, content, secret):
    try:
        shown = everything_in(capture.inspect(content, sensitive_values=[secret]))
    except soundstage.SoundstageError as error:
        shown = json.dumps(error.to_json(), ensure_ascii=False).encode()
    for spelling in (
        secret,
        json.dumps(secret, ensure_ascii=False)[1:-1],
        secret.replace("~", "~0").replace("/", "~1"),
    ):
        assert spelling.encode() not in shown


@pytest.mark.parametrize(("make", "dump"), [(har_document, None), (flow_document, flow_file), (qlog_document, None)])
@settings(max_examples=200)
@given(st.data(), SECRETS, st.booleans())
def test_a_secret_in_any_value_or_name_is_never_shown(capture, make, dump, data, secret, as_name):
    document = make()
    candidates = list(places(document))
    parent, key = candidates[data.draw(st.integers(0, len(candidates) - 1))]
    if as_name and isinstance(parent, dict):
        parent[f"<{secret}>"] = parent.pop(key)
    elif isinstance(parent[key], bytes):
        parent[key] += secret.encode()
    else:
        parent[key] = f"{parent[key]}{secret}"
    assert_never_shown(capture, dump(document) if dump else document, secret)


@settings(max_examples=200)
@given(st.data(), SECRETS)
def test_a_secret_anywhere_in_a_fiddler_archive_is_never_shown(capture, data, secret):
    members = session() | {"raw/1_m.xml": b'<Session a="b"><c>d</c></Session>', "raw/1_w.txt": b"\x81\xff"}
    name = data.draw(st.sampled_from(sorted(members)))
    at = data.draw(st.integers(-1, len(members[name])))
    if at < 0:
        members[name.replace("1", secret.replace("\\", ""))] = members.pop(name)
    else:
        members[name] = members[name][:at] + secret.encode() + members[name][at:]
    assert_never_shown(capture, zipped(members), secret)


@pytest.mark.parametrize(
    "content",
    [
        har([call("GET", "/a", b"\xff hunter-2")]),
        flow_file(flow(body=gzip.compress(b"hunter-2" * 9, mtime=0), answer_headers=[(b"Content-Encoding", b"gzip")])),
        flow_file(flow(body=gzip.compress(b"hunter-2" * 9, mtime=0)[:-8])),
        flow_file(flow(body="hunter-2".encode("utf-16"))),
        zipped(session(body=b"3\r\nhun\r\n5\r\nter-2\r\n0\r\n\r\n", answer_headers=b"Transfer-Encoding: chunked\r\n")),
    ],
    ids=["base64", "gzip", "cut-gzip", "utf-16", "chunks"],
)
def test_a_body_goes_whole_when_a_coding_hides_the_secret(capture, content):
    (record,) = capture.records(content, sensitive_values=["hunter-2"])
    (hidden,) = [each for each in record["binary_fields"] if each["state"] == "redacted"]
    assert (hidden["content_base64"], hidden["bytes"], hidden["sha256"]) == (None, None, None)
    assert record["redactions"] == [{"pointer": hidden["pointer"], "reason": "explicit-sensitive-value"}]
    assert capture.exchanges(content, sensitive_values=["hunter-2"])[0].response.body is None


def test_escaped_spellings_in_json_bodies_and_urls_count(capture):
    (record,) = capture.records(har([call("GET", "/a?p=p%C3%A4ss", {"p": "päss"})]), sensitive_values=["päss"])
    assert (record["reported"]["request"]["url"], record["reported"]["response"]["content"]["text"]) == (None, None)


@pytest.mark.parametrize(
    "spelled",
    [
        "a%20b%2F%2B%3C%C3%A9!",
        "a+b%2f%2b%3c%c3%a9%21",
        "a%20b/+%3C%C3%A9!",
        "a%2520b%252F%252B%253C%25C3%25A9!",
        r"a b/+\u003cé!",
        r"a b\/\u002B<\u00E9!",
        r"a b/+\\u003cé!",
        "a+b%2F%2B%5Cu003c%C3%A9!",
    ],
)
def test_a_value_is_found_whichever_characters_a_writer_escaped(capture, spelled):
    text, stored = har([call("GET", "/a", spelled)]), flow_file(flow(body=gzip.compress(spelled.encode())))
    for content in (text, stored):
        (record,) = capture.records(content, sensitive_values=["a b/+<é!"])
        assert [each["pointer"].startswith("/response/content") for each in record["redactions"]] == [True]
        assert not capture.records(content, sensitive_values=["a b/+<e!"])[0]["redactions"]


def test_a_value_is_found_in_base64_that_has_no_sidecar(capture):
    encoded = base64.b64encode(b"a hunter-2 and more").decode()
    entries = [call("GET", "/a") for _ in range(3)]
    for entry, text in zip(entries, (encoded[:21], f"{encoded}...", f"eA=={encoded}"), strict=True):
        entry["response"]["content"] |= {"text": text, "encoding": "base64"}
        entry["_webSocketMessages"] = [{"opcode": 2, "data": text}, {"opcode": 2, "data": "eA=="}]
    for record in capture.records(har(entries), sensitive_values=["hunter-2"]):
        assert record["reported"]["response"]["content"]["text"] is None
        assert [each["data"] for each in record["reported"]["_webSocketMessages"]] == [None, "eA=="]


def test_a_property_name_takes_its_subtree_and_sidecars_and_points_at_its_parent(capture):
    (record,) = capture.records(flow_file({"a": {"hunter-2": [b"x", 1.0], "b": b"y"}}), sensitive_values=["hunter"])
    assert (record["reported"], sidecars(record), record["numeric_literals"]) == ({"a": {"b": "y"}}, {"/a/b": b"y"}, [])
    assert record["redactions"] == [{"pointer": "/a", "reason": "explicit-sensitive-value", "scope": "property-name"}]


def test_numbers_and_their_literals_count(capture):
    document = har([call("GET", "/a") | {"_x": [424242, 42424242424242424242]}])
    assert b"424242" not in everything_in(capture.inspect(document, sensitive_values=["424242"]))


def test_a_coordinate_is_hidden_and_not_replaced(capture):
    (record,) = capture.records(har([call("GET", "/a")]), sensitive_values=["entries/0"])
    assert (record["ordinal"], record["location"]) == (0, {"kind": "unknown", "reason": "explicit-sensitive-value"})


def test_only_the_count_of_declarations_is_kept_and_the_contract_keeps_its_words(capture):
    evidence = capture.inspect(har([call("GET", "/a")]), sensitive_values=["har", "producer"])
    assert evidence["parameters"]["sensitive_value_count"] == 2
    assert evidence["normalized_result"]["format"] == "har"
    assert "producer" not in " ".join(evidence["limitations"] + evidence["normalized_result"]["limitations"])


def test_a_sensitive_path_is_empty_and_the_digest_stays(capture):
    evidence = capture.inspect(har([]), sensitive_values=[capture.path.parent.name])
    assert capture.path.parent.name not in json.dumps(evidence)
    assert (evidence["parameters"]["capture_path"], evidence["locations"]) == ("", [])
    assert evidence["subject"]["digest"]["sha256"] == hashlib.sha256(capture.path.read_bytes()).hexdigest()


def test_a_sensitive_digest_takes_the_subject_with_it(capture):
    digest = hashlib.sha256(capture.write(har([])).read_bytes()).hexdigest()
    evidence = capture.inspect(har([]), sensitive_values=[digest[:12]])
    assert (evidence["subject"], evidence["normalized_result"]["artifact"]["sha256"]) == (None, None)
    assert "digest" in evidence["limitations"][-1]


def test_an_error_keeps_its_kind_and_points_at_a_real_ancestor(capture):
    error = capture.refusal(har([call("GET", "/a") | {"timings": {}}]), strict=True, sensitive_values=["timings"])
    assert "timings" not in json.dumps(error.to_json())
    assert (error.code, error.details["issues"][0]["pointer"]) == ("invalid_request", "/log/entries/0")


@pytest.mark.parametrize("words", [["hunter-2.har"], ["a.har", "har", "hunter-2"], ["a.har", "--record", "hunter-2"]])
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_the_command_does_not_echo_one_in_its_errors(cli, words, form):
    ran = cli("inspect", *words, "--sensitive-value", "hunter-2", *form)
    assert ran.status == 1
    assert "hunter-2" not in ran.stdout + ran.stderr


@pytest.mark.parametrize("values", [[""], "hunter-2"])
def test_declarations_must_be_a_list_of_words(capture, values):
    assert capture.refusal(har([]), sensitive_values=values).details["issues"][0]["path"] == ["sensitive_values"]
