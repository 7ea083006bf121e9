"""What is public stays working. A line may be added to surface.txt, and never taken out."""

import re
from pathlib import Path

from promises.surface import PACKAGE, surface
from support.cli import serving
from support.served import client, message, new_episode

PROMISED = Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_every_promised_name_argument_command_flag_route_and_tool_is_still_there():
    assert sorted(set(PROMISED) - set(surface())) == []


def test_whatever_is_public_is_promised():
    assert sorted(set(surface()) - set(PROMISED)) == [], "run tests/promises/surface.py"


def test_every_other_module_is_private():
    modules = {path.stem for path in PACKAGE.iterdir() if path.is_dir() or path.suffix == ".py"}
    assert {name for name in modules if not name.startswith("_")} == {"adapters", "errors"}


def test_every_promised_route_answers_with_and_without_an_episodes_prefix(labels_har):
    control = {found.groups() for line in PROMISED if (found := re.match(r"route (\w+) (\S+)", line))}
    others = {("GET", "/.well-known/agent-env.json"), ("GET", "/api/labels")}
    with serving(labels_har) as server, client(server.url) as default, new_episode(default) as episode:
        for http in (default, episode):
            for method, path in sorted(control | others):
                assert http.request(method, path).status_code in (200, 201, 400, 409), (method, path)
            assert "result" in http.post("/mcp", json=message("tools/list")).json()
            assert "result" in http.post("/agentenv", json=message("data/get")).json()
        assert default.delete(episode.url).status_code == 204
