import gzip
import random
import sys
import zlib

import brotli
import pytest
from support.captures import flow, flow_file, session, sidecars, zipped

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BODY = b'["%b"]' % random.Random(0).randbytes(40_000).hex().encode()
CODINGS = [
    ("gzip", gzip.compress),
    ("X-GZIP", lambda body: gzip.compress(body[:5]) + gzip.compress(body[5:])),
    ("deflate", zlib.compress),
    ("deflate", lambda body: zlib.compress(body)[2:-4]),
    ("br", lambda body: brotli.compress(body, quality=1)),
    ("zstd", lambda body: zstd.compress(body[:5]) + zstd.compress(body[5:])),
    ("gzip, br", lambda body: brotli.compress(gzip.compress(body), quality=1)),
]
each_coding = pytest.mark.parametrize(("coding", "compress"), CODINGS)


def coded(coding, stored):
    return flow_file(flow(body=stored, answer_headers=[(b"Content-Encoding", coding.encode())]))


@each_coding
def test_a_coding_is_undone_in_the_exchange_and_kept_in_the_evidence(capture, coding, compress):
    stored = compress(BODY)
    assert sidecars(capture.records(coded(coding, stored))[0])["/response/content"] == stored
    assert capture.exchanges(coded(coding, stored))[0].response.body == BODY


@each_coding
def test_a_body_that_is_cut_short_is_unknown(capture, coding, compress):
    assert capture.exchanges(coded(coding, compress(BODY)[:-9]))[0].response.body is None


@each_coding
def test_the_limit_on_expansion_is_exact(capture, monkeypatch, coding, compress):
    monkeypatch.setenv("SOUNDSTAGE_MAX_DECOMPRESSED_BYTES", "3000000")
    assert len(capture.exchanges(coded(coding, compress(bytes(3_000_000))))[0].response.body) == 3_000_000
    error = capture.refusal(coded(coding, compress(bytes(3_000_001))))
    assert (error.code, error.details["limit"]) == ("resource_constraint", "decompressed_bytes")


def test_an_unknown_coding_leaves_the_body_unknown(capture):
    assert capture.exchanges(coded("compress", b"\x1f\x9d"))[0].response.body is None


@pytest.mark.parametrize(
    ("headers", "stored", "body"),
    [
        (b"Transfer-Encoding: chunked", b"2;a=b\r\n[1\r\n1\r\n]\r\n0\r\nA: b\r\n\r\n", b"[1]"),
        (b"Transfer-Encoding: chunked", b"2\r\n[1\r\n", None),
        (b"Transfer-Encoding: chunked", b'{"not": "chunked"}', b'{"not": "chunked"}'),
        (b"Transfer-Encoding: gzip, chunked", b"17\r\n%b\r\n0\r\n\r\n" % gzip.compress(b"[1]", mtime=0), b"[1]"),
        (b"Content-Encoding: gzip", b'{"not": "gzip"}', b'{"not": "gzip"}'),
        (b"Content-Length: 99", b"[1,", None),
        (b"Content-Length: 99", b"[1]", b"[1]"),
    ],
)
def test_a_fiddler_body_is_taken_out_of_its_framing(capture, headers, stored, body):
    assert capture.exchanges(zipped(session(body=stored, answer_headers=headers + b"\r\n")))[0].response.body == body
