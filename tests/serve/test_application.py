"""The application's own paths."""

import gzip
import json
import shutil
import socket
import subprocess

import pytest
from support.served import LABELS, NEW, RECORDED, create, names, raw


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_creates_a_label_finds_it_and_resets(server, http):
    def curl(path, *options):
        words = ["curl", "--silent", "--fail", "--noproxy", "*", *options, server.url + path]
        return subprocess.run(words, check=True, capture_output=True, text=True).stdout

    curl(LABELS, "-H", "Content-Type: application/json", "-d", json.dumps(NEW))
    assert "a11y" in curl(LABELS)
    curl("/_soundstage/reset", "-X", "POST")
    assert "a11y" not in curl(LABELS)


def test_every_answer_says_where_it_came_from(http):
    assert http.post(LABELS, json=NEW).headers["x-soundstage-source"] == "state"
    refused = http.post("/api/never-recorded", json=NEW)
    assert (refused.status_code, refused.headers["x-soundstage-source"]) == (501, "refused")
    assert refused.json()
    assert names(http) == [*RECORDED, "a11y"]


def test_links_point_at_the_server_as_the_client_named_it(server, http, episode):
    assert http.get("/api/about").json() == {"self": f"{server.url}/api/about"}
    assert episode.get("/api/about").json() == {"self": f"{episode.url}/api/about"}
    behind_tls = http.get("/api/about", headers={"Host": "localhost:8443", "X-Forwarded-Proto": "https"})
    assert behind_tls.json() == {"self": "https://localhost:8443/api/about"}


def test_any_credentials_or_none_will_do(http):
    assert http.get(LABELS, headers={"Authorization": "Bearer anything", "Cookie": "a=b"}).status_code == 200


def test_binary_and_empty_bodies(http):
    assert http.get("/api/logo").content == b"\x89PNG\x00\xff"
    deleted = http.delete(f"{LABELS}/{create(http)['id']}")
    assert (deleted.status_code, deleted.content, "content-length" in deleted.headers) == (204, b"", False)


def test_chunked_and_compressed_request_bodies(http):
    body, typed = json.dumps(NEW).encode(), {"Content-Type": "application/json"}
    assert http.post(LABELS, content=iter([body[:5], body[5:]]), headers=typed).status_code == 201
    packed, gzipped = gzip.compress(body.replace(b"a11y", b"zipped")), typed | {"Content-Encoding": "gzip"}
    assert http.post(LABELS, content=packed, headers=gzipped).status_code == 201
    assert http.post(LABELS, content=packed[:-9], headers=gzipped).status_code == 400
    assert http.post(LABELS, content=gzip.compress(b" " * 10**6), headers=gzipped).status_code == 413
    assert names(http) == [*RECORDED, "a11y", "zipped"]


def test_recorded_text_cannot_add_a_header(server):
    answer = raw(server.port, b"GET /api/tricky HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
    head, _, body = answer.partition(b"\r\n\r\n")
    lines = head.lower().splitlines()
    assert lines[0] == b"http/1.1 200 ok"
    assert not [line for line in lines if line.startswith((b"set-cookie", b"x-added"))]
    assert [line for line in lines if line.startswith(b"content-length")] == [b"content-length: %d" % len(body)]


@pytest.mark.parametrize("host", ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "10.0.0.1"])
def test_a_foreign_host_is_misdirected(http, host):
    assert http.post(LABELS, json=NEW, headers={"Host": host}).status_code == 421
    assert names(http) == RECORDED


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "[::1]:80", "shop.localhost"])
def test_every_loopback_name_is_served(http, host):
    assert http.get(LABELS, headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("path", [LABELS, "/mcp", "/agentenv", "/_soundstage/reset", "/_soundstage/episodes"])
@pytest.mark.parametrize("origin", ["https://evil.example", "null", "http://localhost.evil.example"])
def test_a_foreign_origin_is_forbidden(http, path, origin):
    assert http.post(path, json=NEW, headers={"Origin": origin}).status_code == 403
    assert names(http) == RECORDED


@pytest.mark.parametrize("origin", ["https://shop.example", "https://app.shop.example"])
def test_the_recorded_pages_may_call_the_application_but_not_control_it(http, origin):
    asking = {"Origin": origin, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-token"}
    preflight = http.options(LABELS, headers=asking)
    assert (preflight.status_code, preflight.headers["access-control-allow-headers"]) == (204, "x-token")
    created = http.post(LABELS, json=NEW, headers={"Origin": origin})
    assert (created.status_code, created.headers["access-control-allow-origin"]) == (201, origin)
    assert "x-soundstage-source" in created.headers["access-control-expose-headers"]
    assert http.post("/_soundstage/reset", headers={"Origin": origin}).status_code == 403


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"\x00\xff\x16\x03 not HTTP",
        b"GET /api/labels HTTP/1.1",
        b'GET /api/labels HTTP/1.1\r\nHost: localhost/"><x',
        b"GET /api/labels HTTP/1.1\r\nHost: localhost\r\nHost: evil.example",
        b"GET /api/\xff\xfe HTTP/1.1\r\nHost: localhost",
        b"POST /api/labels HTTP/1.1\r\nHost: localhost\r\nContent-Length: -1",
        b"POST /api/labels HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\nExpect: 100-continue",
    ],
)
def test_a_malformed_request_gets_a_4xx(server, http, request_bytes):
    assert raw(server.port, request_bytes + b"\r\nConnection: close\r\n\r\n").startswith(b"HTTP/1.1 4")
    assert names(http) == RECORDED


@pytest.mark.parametrize(
    "body", [b"{", b"\xff", b"[" * 100_000, b"[" * 900 + b"]" * 900, b'{"name": 1e999}'], ids=lambda body: body[:8]
)
def test_a_malformed_body_changes_nothing(http, body):
    status = http.post(LABELS, content=body, headers={"Content-Type": "application/json"}).status_code
    assert status == 501 or 400 <= status < 500
    assert names(http) == RECORDED


def test_a_body_past_the_limit_is_refused_by_the_limits_name(http):
    for content in (b" " * 300_001, iter([b" " * 200_000] * 2)):
        refused = http.post(LABELS, content=content)
        assert refused.status_code == 413
        assert "SOUNDSTAGE_MAX_REQUEST_BYTES" in refused.json()["remediation"]["action"]


def test_a_request_dropped_halfway_changes_nothing(server, http):
    body = json.dumps(NEW).encode()
    head = b"POST /api/labels HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head % (len(body) + 1) + b"\r\n\r\n" + body)
        assert names(http) == RECORDED
    assert names(http) == RECORDED
