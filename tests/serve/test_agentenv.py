"""AgentEnv's card and data plane."""

import base64
import functools
import http.server as http_server
import json
import threading

import pytest
from support.cli import serving
from support.served import LABELS, RECORDED, client, create, names, rpc


def get(http):
    return rpc(http, "/agentenv", "data/get")["result"]["parts"]


def add(http, part):
    return rpc(http, "/agentenv", "data/add", parts=[part])


def by_uri(uri):
    return {"kind": "file", "file": {"uri": uri}}


@pytest.fixture
def state(episode):
    """A state with one label more, and one less, than was recorded."""
    create(episode)
    episode.delete(f"{LABELS}/1").raise_for_status()
    return get(episode)[0]["data"]


def test_the_card_lists_the_tools_of_mcp_under_any_prefix(http, episode):
    card = http.get("/.well-known/agent-env.json").json()
    listed = rpc(http, card["additionalInterfaces"][0]["url"], "tools/list")["result"]["tools"]
    assert [tool["name"] for tool in card["capabilities"]["tools"]] == [tool["name"] for tool in listed]
    assert (card["name"], card["url"]) == ("shop-example", "/agentenv")
    assert episode.get("/.well-known/agent-env.json").json() == card


@pytest.mark.parametrize("carrier", ["data", "text", "bytes", "utf-8", "utf-8-sig", "utf-16"])
def test_what_get_gives_add_loads_back_and_reset_undoes(http, state, seed_dir, carrier):
    text, file = json.dumps(state), seed_dir / f"a seed in {carrier}.json"
    file.write_text(text, carrier if carrier.startswith("utf") else "ascii")
    parts = {
        "data": {"kind": "data", "data": state},
        "text": {"kind": "text", "text": text},
        "bytes": {"kind": "file", "file": {"bytes": base64.encodebytes(text.encode()).decode()}},
    }
    assert add(http, parts.get(carrier, by_uri(file.as_uri())))["result"] == {}
    assert names(http) == ["docs", "a11y"]
    assert get(http) == [{"kind": "data", "data": state}]
    assert rpc(http, "/agentenv", "data/reset")["result"] == {}
    assert names(http) == RECORDED


def test_a_state_that_does_not_fit_is_refused_with_a_pointer(http):
    create(http)
    error = add(http, {"kind": "data", "data": {"labels": []}})["error"]
    assert (error["code"], "pointer" in error["data"]["details"]) == (-32602, True)
    assert names(http) == [*RECORDED, "a11y"]


@pytest.mark.parametrize(
    "parts", [[], None, [1], [{"kind": "text", "text": "{"}], [{"kind": "file", "file": {"bytes": "%"}}], [{"kind": 1}]]
)
def test_invalid_parts_are_an_error_under_status_200(http, parts):
    answer = http.post("/agentenv", json={"jsonrpc": "2.0", "id": 7, "method": "data/add", "params": {"parts": parts}})
    assert (answer.status_code, answer.json()["id"], answer.json()["error"]["code"]) == (200, 7, -32602)


def test_an_unknown_method(http):
    assert rpc(http, "/agentenv", "data/drop")["error"]["code"] == -32601


def test_seed_files_are_read_only_from_the_seed_folder(http, state, seed_dir):
    outside = seed_dir.with_name(seed_dir.name + "-outside.json")
    outside.write_text(json.dumps(state))
    (seed_dir / "link.json").symlink_to(outside)
    inside = seed_dir.as_uri()
    ways = [f"../{outside.name}", f"%2e%2e/{outside.name}", "link.json", "absent.json", "", "%00"]
    errors = [add(http, by_uri(uri))["error"] for uri in [outside.as_uri(), *(f"{inside}/{way}" for way in ways)]]
    assert len({error["message"] for error in errors}) == 1  # Nothing tells which files exist.
    assert names(http) == RECORDED


def test_seed_urls_are_fetched_only_when_asked(http, state, shop_har, tmp_path):
    (tmp_path / "seed.json").write_text(json.dumps(state))
    handler = functools.partial(http_server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http_server.HTTPServer(("127.0.0.1", 0), handler) as store:
        threading.Thread(target=store.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{store.server_port}"
        assert "--fetch-seed-urls" in add(http, by_uri(f"{url}/seed.json"))["error"]["message"]
        with serving(shop_har, "--fetch-seed-urls") as server, client(server.url) as fetching:
            assert "hush" not in json.dumps(add(fetching, by_uri(f"{url}/absent.json?signature=hush"))["error"])
            assert add(fetching, by_uri(f"{url}/seed.json"))["result"] == {}
            assert names(fetching) == ["docs", "a11y"]
        store.shutdown()
