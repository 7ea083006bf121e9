import pytest
from support.captures import everything_in, session, sidecars, zipped

METADATA = """\ufeff<?xml version="1.0" encoding="utf-8"?>
<Session SID="1" BitFlags="1">
  <SessionTimers ClientBeginRequest="1970-01-01T01:00:01.5000000+01:00" ClientDoneResponse="1970-01-01T00:00:02Z" />
  <SessionFlags><SessionFlag N="X-AutoAuth" V="u:SECRET" /></SessionFlags>
  <Note>a &amp; b</Note>
</Session>"""


def test_members_pair_by_stem_and_ordinals_follow_the_directory(capture):
    late, early = list(session("10", b"[10]").items()), list(session("02", b"[2]").items())
    content = zipped([late[1], *early, late[0], ("_index.htm", "")])
    records = capture.records(content)
    assert records[0]["location"] == {"kind": "archive-members", "members": ["raw/10_s.txt", "raw/10_c.txt"]}
    assert [exchange.response.body for exchange in capture.exchanges(content)] == [b"[10]", b"[2]"]


def test_headers_keep_their_order_and_repeats(capture):
    (record,) = capture.records(zipped(session(headers=b"A: 1\r\nB: caf\xe9\r\n  folded\r\nA: 2\r\n")))
    headers = [(header["name"], header["value"]) for header in record["reported"]["request"]["headers"]]
    assert headers == [("Host", "shop.example"), ("A", "1"), ("B", "café folded"), ("A", "2")]


def test_metadata_is_a_node_tree_that_times_the_exchange(capture):
    content = zipped(session(url=b"/api/items") | {"raw/1_m.xml": METADATA})
    root = capture.records(content)[0]["reported"]["metadata"]
    assert (root["name"], root["attributes"]["SID"]) == ("Session", "1")
    assert root["children"][2] == {"name": "Note", "attributes": {}, "children": ["a & b"]}
    (exchange,) = capture.exchanges(content)
    assert (exchange.origin, exchange.started, exchange.ended) == ("https://shop.example", 1.5, 2)


def test_websocket_and_grpc_members_are_opaque_bytes(capture):
    (record,) = capture.records(zipped(session() | {"raw/1_w.txt": b"\x81\xff", "raw/1_g.txt": b""}))
    assert (sidecars(record)["/websocket"], sidecars(record)["/grpc"]) == (b"\x81\xff", b"")


def test_missing_and_zero_byte_members_are_null_and_an_empty_body_is_not(capture):
    content = zipped(session("1", b"") | session("2") | {"raw/2_s.txt": b"", "raw/3_m.xml": "<Session/>"})
    empty, zero, missing = capture.records(content)
    assert sidecars(empty)["/response/body"] == b""
    assert (zero["reported"]["response"], missing["reported"]["response"]) == (None, None)
    assert (len(zero["limitations"]), missing["limitations"]) == (1, [])
    assert [(each.status, each.response.body) for each in capture.exchanges(content)] == [(200, b""), (None, None)]


def test_credentials_go_from_headers_urls_trailers_and_flags(capture):
    members = session(
        url=b"https://u:SECRET@shop.example/",
        headers=b"Cookie: a=1;\r\n b=SECRET\r\nAuthorization Bearer SECRET\r\n",
        answer_headers=b"Transfer-Encoding: chunked\r\nSet-Cookie: SECRET\r\n",
        body=b"2\r\n[]\r\n0\r\nSet-Cookie: SECRET\r\n\r\n",
    )
    assert b"SECRET" not in everything_in(capture.inspect(zipped(members | {"raw/1_m.xml": METADATA})))


def encrypted():
    content = bytearray(zipped(session()))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encrypted(), "encrypted"),
        (zipped(session())[:-30], "cut short or damaged"),
        (zipped(session() | {"raw\\1_c.txt": "GET"}), "same name"),
        (zipped({"a.txt": "", "b.txt": ""}), "neither Fiddler sessions nor a HAR"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_archive_is_refused_by_its_cause(capture, content, cause):
    assert cause in capture.refusal(content).message


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
        ("<a>" * 100_000, "nests deeper"),
        ('<a><b N="x-autoauth" V="SECRET"></a>', "not valid XML"),
        ('<?xml version="1.0" encoding="none"?><a/>', "encoding"),
    ],
    ids=lambda value: value[:12],
)
def test_malformed_metadata_costs_only_itself(capture, metadata, cause):
    first, second = capture.records(zipped(session("1") | {"raw/1_m.xml": metadata} | session("2")))
    assert first["reported"] == second["reported"]
    assert cause in first["limitations"][0] and "SECRET" not in str(first)


@pytest.mark.parametrize("lead", [b"\r\n\r\n", b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nA: b\r\n\r\n"])
def test_what_leads_an_answer_does_not_turn_its_headers_into_a_body(capture, lead):
    members = session(body=b"[1]", answer_headers=b"Set-Cookie: a=SECRET\r\n")
    content = zipped(members | {"raw/1_s.txt": lead + members["raw/1_s.txt"]})
    assert b"SECRET" not in everything_in(capture.inspect(content))
    assert [(each.status, each.response.body) for each in capture.exchanges(content)] == [(200, b"[1]")]


def test_sessions_that_were_zipped_again_inside_a_folder_open(capture):
    def inside(folder):
        return {f"{folder}/{name}": content for name, content in session().items()}

    assert len(capture.exchanges(zipped(inside("monday") | inside("__MACOSX/monday")))) == 1
    assert len(capture.exchanges(zipped(session() | inside("monday")))) == 1
    assert "several folders" in capture.refusal(zipped(inside("monday") | inside("tuesday"))).message
    assert capture.records(zipped({"[Content_Types].xml": "<Types/>"})) == []
