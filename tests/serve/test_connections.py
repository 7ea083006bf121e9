"""What only shows on the wire: offers of another protocol, and cookies."""

import json
import socket

import httpx
import pytest
from support.served import LABELS, NEW, RECORDED, client, names, new_episode, running

import soundstage
from soundstage._runtime.endpoints import Outcome

BODY = json.dumps(NEW).encode()
HEAD = b"POST /api/labels HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
LAST = b"GET /api/labels HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
COOKIES = (
    "sid=1; Domain=shop.example; Path=/; Secure; HttpOnly; SameSite=None",
    "__Host-csrf=2; Path=/; Secure",
    "gone=; Path=/api; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
    "odd=3\r\nX-Added: 1; Path=/",
)


@pytest.mark.parametrize("offer", [b"h2c\r\nHTTP2-Settings: AAMAAABk", b"TLS/1.2"])
@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY),
        b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY),
    ],
    ids=["sized", "chunked"],
)
@pytest.mark.parametrize("piece", [1, 1000])
def test_an_offer_of_another_protocol_keeps_the_body_and_the_connection(server, http, offer, rest, piece):
    sent = HEAD + b"Connection: Upgrade\r\nUpgrade: " + offer + b"\r\n" + rest + LAST
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(sent), piece):
            connection.sendall(sent[start : start + piece])
        got = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    assert (got.count(b"HTTP/1.1 201"), got.count(b"HTTP/1.1 200")) == (1, 1)
    assert names(http) == [*RECORDED, "a11y"]


def test_a_client_that_ends_its_sending_still_gets_the_answer(server, http):
    for _ in range(20):
        with socket.create_connection(("127.0.0.1", server.port), timeout=120) as connection:
            connection.sendall(b"GET /api/labels HTTP/1.1\r\nHost: localhost\r\n\r\n")
            connection.shutdown(socket.SHUT_WR)
            got = b"".join(iter(lambda: connection.recv(1 << 16), b""))
        assert [label["name"] for label in json.loads(got.partition(b"\r\n\r\n")[2])] == names(http)


@pytest.fixture(scope="module")
def url(shop_har):
    """Creating a label sets cookies, and listing them shows the cookies that came."""
    stage = soundstage.load(shop_har)
    world = stage._world
    world.has_code, world.clock = True, 1_000_000_000
    cookies = (*COOKIES, "later=4; Path=/; Expires=Tue, 01 Jan 2002 00:00:00 GMT")
    world.endpoints["post_labels"].handler = lambda *_: Outcome(200, {}, "", cookies=cookies)
    world.endpoints["get_labels"].handler = lambda call, _: Outcome(200, {}, call.request.headers.get("cookie", ""))
    with running(stage) as address:
        yield address


def test_each_cookie_has_a_header_and_comes_back_over_plain_http(url):
    episode = new_episode(client(url))
    answer = episode.post(LABELS, json=NEW)
    assert len(answer.headers.get_list("set-cookie")) == 5
    assert "x-added" not in answer.headers
    assert {pair.partition("=")[0] for pair in episode.get(LABELS).text.split("; ")} == {
        "sid",
        "__Host-csrf",
        "odd",
        "later",
    }


def test_episodes_do_not_share_cookies_in_one_jar(url):
    with client(url) as http:
        first, second = (new_episode(http).url + LABELS for _ in range(2))
        http.post(first, json=NEW)
        assert (http.get(second).text, http.get(LABELS).text) == ("", "")
        http.post(LABELS, json=NEW)
        assert http.get(second).text == ""
        assert http.get(first).text.count("sid=1") == 1


def test_a_browser_gets_secure_only_where_the_name_needs_it(url):
    answer = httpx.post(url + LABELS, json=NEW, headers={"Sec-Fetch-Site": "same-origin"}, trust_env=False)
    assert answer.headers.get_list("set-cookie")[:2] == ["sid=1; Path=/; HttpOnly", "__Host-csrf=2; Path=/; Secure"]
