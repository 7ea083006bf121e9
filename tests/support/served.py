"""Talking to a served environment of `support.har.label_calls`, in the words that tests use."""

import json
import socket

import httpx

from soundstage._serve.app import Settings, environment_app
from soundstage._serve.background import in_thread

LABELS = "/api/labels"
RECORDED = ["bug", "docs"]
NEW = {"name": "a11y", "color": "336699"}


def running(stage, **settings):
    """Serve in a thread, which spares a process's start. The block gets the URL."""
    return in_thread(environment_app(stage, Settings(**settings)))


def client(url, **options):
    # Loading certificates for each client would cost more than most tests do.
    return httpx.Client(base_url=url, trust_env=False, verify=False, timeout=120, **options)


def new_episode(http, **asked):
    """A client for a new episode. Its `id` and `url` are set on it."""
    started = http.post("/_soundstage/episodes", json=asked)
    assert started.status_code == 201, started.text
    episode = client(started.json()["url"])
    episode.id, episode.url = started.json()["id"], started.json()["url"]
    return episode


def names(http):
    return [label["name"] for label in http.get(LABELS).json()]


def create(http, name="a11y"):
    created = http.post(LABELS, json=NEW | {"name": name})
    assert created.status_code == 201, created.text
    return created.json()


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def rpc(http, path, method, **params):
    return http.post(path, json=message(method, **params)).json()


def call_tool(http, name, **arguments):
    """The tool's result, as the text that every client gets."""
    return json.loads(rpc(http, "/mcp", "tools/call", name=name, arguments=arguments)["result"]["content"][0]["text"])


def raw(port, request):
    """Send bytes that no HTTP client would, and give all that comes back before the server closes."""
    with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
        connection.sendall(request)
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))
