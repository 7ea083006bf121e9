"""One server for the tests that need no flags of their own. Each test gets it reset, or takes an episode."""

import pytest
from support.cli import serving
from support.har import call, label_calls, write_har
from support.served import client, new_episode

PAGE = "https://app.shop.example"


@pytest.fixture(scope="session")
def shop_har(tmp_path_factory):
    extras = [
        call("GET", "/api/about", {"self": "https://shop.example/api/about"}, headers={"Origin": PAGE}),
        call("GET", "/api/logo", b"\x89PNG\x00\xff", answer_type="image/png"),
        call("GET", "/api/terms", {"text": "é" * 3000}, answer_headers={"X-Total-Count": "1"}),
        call(
            "GET",
            "/api/tricky",
            {"ok": True},
            answer_headers={
                "Link": "</a>\r\nSet-Cookie: stolen=1",
                "ETag": '"a"\nX-Added: 1',
                "X-Total\r\nX-Added": "1",
                "Content-Length": "9999",
                "Content-Encoding": "identity",
            },
        ),
    ]
    return write_har(tmp_path_factory.mktemp("shop") / "shop.har", extras + label_calls())


@pytest.fixture(scope="session")
def seed_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("seeds")


@pytest.fixture(scope="session")
def server(shop_har, seed_dir):
    limits = {"SOUNDSTAGE_MAX_REQUEST_BYTES": "300000", "SOUNDSTAGE_MAX_TOOL_OUTPUT_CHARS": "2000"}
    with serving(shop_har, "--seed-dir", seed_dir, env=limits) as running:
        yield running
        assert "Traceback" not in running.output(), running.output()


@pytest.fixture
def http(server):
    with client(server.url) as default_episode:
        default_episode.post("/_soundstage/reset").raise_for_status()
        yield default_episode


@pytest.fixture
def episode(http):
    started = new_episode(http)
    yield started
    started.close()
