import gzip
import math

import pytest
from support.captures import everything_in, flow, flow_file, sidecars, tnetstring


def test_each_flow_is_a_record_at_its_byte_range(capture):
    first, second = flow_file(flow(b"/a?b=1")), flow_file(flow(b"/c", b"\xff"))
    records = capture.records(first + second)
    assert records[1]["location"] == {"kind": "byte-range", "offset": len(first), "bytes": len(second)}
    assert [record["reported"]["response"]["content"] for record in records] == ["[]", None]
    assert [sidecars(record)["/response/content"] for record in records] == [b"[]", b"\xff"]
    exchange = capture.exchanges(gzip.compress(first))[0]
    assert (exchange.origin, exchange.path, exchange.query) == ("https://shop.example", "/a", "b=1")
    assert (exchange.status, exchange.started, exchange.ended) == (200, 1700000000.5, 1700000000.75)


def test_missing_content_is_not_empty_content(capture):
    content = flow_file(flow(body=None), flow(body=b""))
    assert ["/response/content" in sidecars(record) for record in capture.records(content)] == [False, True]
    assert [exchange.response.body for exchange in capture.exchanges(content)] == [None, b""]


def test_numbers_are_exact(capture):
    (record,) = capture.records(flow_file({"n": [2**64, 2.0, math.inf, math.nan, 0.1, 7]}))
    assert record["reported"]["n"] == [None, 2, None, None, 0.1, 7]
    assert [(each["producer_type"], each["literal"]) for each in record["numeric_literals"]] == [
        ("integer", "18446744073709551616"),
        ("float", "2.0"),
        ("float", "inf"),
        ("float", "nan"),
    ]


def test_other_kinds_of_flow_are_records_and_not_exchanges(capture):
    messages = [[True, b"\x00\xff", 1.5]]
    dns = {"type": "dns", "request": {"id": 7, "questions": [{"name": "shop.example"}]}}
    content = flow_file({"type": "tcp", "messages": messages}, {"type": "udp", "messages": messages}, dns, flow())
    records = capture.records(content)
    assert sidecars(records[0]) == sidecars(records[1]) == {"/messages/0/1": b"\x00\xff"}
    assert records[2]["reported"] == dns
    assert [exchange.ordinal for exchange in capture.exchanges(content)] == [3]


def test_the_last_of_two_equal_keys_wins(capture):
    assert capture.records(b"16:1:a;1:1#1:a,1:2#}")[0]["reported"] == {"a": 2}


def test_credentials_go_from_headers_trailers_urls_and_backups(capture):
    def secretive():
        state = flow(
            headers=[(b"Cookie", b"SECRET\xff"), (b"Referer", b"https://u:SECRET@a.example/")],
            metadata={"proxyauth": ["u", "SECRET"]},
        )
        state["response"]["trailers"] = [[b"set-cookie", b"SECRET"]]
        state["request"]["authority"] = b"u:SECRET@shop.example"
        return state

    evidence = capture.inspect(flow_file(secretive() | {"backup": secretive()}))
    assert b"SECRET" not in everything_in(evidence)
    (record,) = evidence["normalized_result"]["records"]
    assert record["reported"]["backup"]["request"]["headers"] == [["Cookie", None], ["Referer", "https://a.example/"]]
    hidden = [each for each in record["binary_fields"] if each["state"] == "redacted"]
    assert [(each["bytes"], each["sha256"]) for each in hidden] == [(None, None)] * 8


def nested(depth):
    content = b"0:]"
    for _ in range(depth):
        content = b"%d:%b]" % (len(content), content)
    return b"%d:1:a;%b}" % (len(content) + 4, content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (flow_file(flow(), flow())[:-9], "cut short"),
        (flow_file(flow()) + b"12", "cut short"),
        (flow_file(flow()) + b"junk", "no flow starts"),
        (flow_file(flow()) + tnetstring([]), "starts no flow"),
        (b"4:1:a;}", "lacks a value"),
        (b"8:1:a;9:1#}", "length is missing or too long"),
        (b"8:1:a;1:x#}", "does not fit its type"),
        (b"8:1:a;1:\xff;}", "not UTF-8"),
        (flow_file({"a": 10**2000}), "more than 1,024 characters"),
        (nested(2000), "deeper than 64"),
        (b"999999999999:1:a;", "record bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_refused_by_its_cause(capture, content, cause):
    assert cause in capture.refusal(content).message
