"""Any input gives Evidence or one of our errors. For a longer search, set SOUNDSTAGE_FUZZ_ROUNDS."""

import contextlib
import copy
import gzip
import json
import os
import random

import pytest
from support.captures import flow, flow_file, session, zipped
from support.har import call, har

import soundstage
from soundstage._captures.exchanges import exchanges_of, headline_of
from soundstage._evidence.envelope import authenticate, evidence_bytes

ROUNDS = int(os.environ.get("SOUNDSTAGE_FUZZ_ROUNDS", "300"))
CODED = {"Content-Encoding": "gzip", "Content-Length": "9", "Location": "//a:b@c/"}
HAR = har(
    [
        call(
            "POST",
            "/a?b=c",
            gzip.compress(b"[1]", mtime=0),
            sent={"a": 1},
            headers={"Cookie": "a"},
            answer_headers=CODED,
        ),
        call("GET", "/é", "text", answer_type="text/plain; charset=latin1") | {"serverIPAddress": "::1"},
    ]
)
HAR["log"]["pages"] = [{"title": "https://a:b@c/"}]
HAR["log"]["entries"][0]["request"]["cookies"] = [{"name": "a", "value": "b", "expires": "2024-01-01T00:00:00Z"}]
FLOW = flow(
    body=gzip.compress(b"[1]", mtime=0),
    headers=[(b"Cookie", b"a"), (b"Host", b"a:1")],
    answer_headers=[(b"Content-Encoding", b"gzip"), (b"Content-Type", b"text/x; charset=utf-16")],
    backup=flow(),
)
SESSION = session(body=b"2\r\n[]\r\n0\r\nA: b\r\n\r\n", answer_headers=b"Transfer-Encoding: chunked\r\n") | {
    "raw/1_m.xml": b'<?xml version="1.0" encoding="utf-8"?>'
    b'<S><SessionTimers ClientBeginRequest="2020-09-01T13:57:52Z"/></S>'
}
SPLICES = [*(bytes([mark]) for mark in b'{}[]":,;#^!~@\\-.e09 \n\0\xff'), b"\r\n\r\n", b"\\ud800", b"1e999", b"&a;"]
VALUES = [
    None,
    True,
    -1,
    0,
    1.5,
    2.0,
    1e-6,
    2**70,
    1e308,
    "",
    "@",
    "a\0",
    "https://[",
    "0001-01-01T00:00:00+23:59",
    "base64",
]
VALUES += [[], [None], [[]], ["Cookie", 1], {}, {"name": []}, {"name": "host", "value": 1}, {"_file": {}}]


def garbled(content, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content))
        splice = rng.choice([rng.choice(SPLICES), rng.randbytes(1)])
        content = content[:at] + splice + content[at + rng.choice([0, 1, 1, len(splice), 9]) :]
    return content


def reshaped(document, rng, values=VALUES):
    """Well-formed, but with values of the wrong kind."""
    document = copy.deepcopy(document)
    places, parents = [], [document]
    for parent in parents:
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            if isinstance(parent[key], dict | list):
                parents.append(parent[key])
    for parent, key in rng.sample(places, 3):
        parent[key] = copy.deepcopy(rng.choice(values))
    return document


MUTATIONS = {
    "har-bytes": lambda rng: garbled(json.dumps(HAR).encode(), rng),
    "har-shape": lambda rng: reshaped(HAR, rng, [*VALUES, "\ud800", "https://\ud800/"]),
    "utf-16": lambda rng: garbled(json.dumps(HAR).encode("utf-16"), rng),
    "gzip": lambda rng: garbled(gzip.compress(json.dumps(HAR).encode(), mtime=0), rng),
    "flow-bytes": lambda rng: garbled(flow_file(FLOW, FLOW), rng),
    "flow-shape": lambda rng: flow_file(reshaped(FLOW, rng, [*VALUES, b"\xff", b"", float("nan")])),
    "zip": lambda rng: garbled(zipped(SESSION), rng),
    "saz-members": lambda rng: zipped(
        {name: garbled(content, rng) if rng.random() < 0.5 else content for name, content in SESSION.items()}
    ),
}


@pytest.mark.parametrize("kind", MUTATIONS)
def test_any_input_gives_evidence_or_one_of_our_errors(capture, kind):
    for seed in range(ROUNDS):
        options = [{}, {"strict": True}, {"sensitive_values": ["a/"]}, {"records": [0]}][seed % 4]
        with contextlib.suppress(soundstage.SoundstageError):
            evidence = capture.inspect(MUTATIONS[kind](random.Random(seed)), **options)
            result = evidence["normalized_result"]
            for record in result["records"]:
                headline_of(result["format"], record)
            summary = soundstage.inspect(capture.path, detail="summary", **options)
            assert summary["evidence_links"] == [evidence["evidence_id"]], seed
            saved = json.loads(evidence_bytes(evidence))
            assert saved == evidence, seed
            assert exchanges_of(authenticate(saved)) == exchanges_of(evidence), seed
