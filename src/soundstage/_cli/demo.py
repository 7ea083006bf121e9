"""`soundstage demo`: the main job, on a recording that ships with the package."""

from __future__ import annotations

import argparse
import contextlib
import http.client
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from soundstage import _serve
from soundstage._api.stage import Stage, load
from soundstage._cli import output
from soundstage._serve import running
from soundstage._serve.app import Settings, environment_app
from soundstage._wording import command_line
from soundstage.errors import SoundstageError

_EXAMPLE = Path(_serve.__file__).with_name("example")
_RECORDING = _EXAMPLE / "recording.har.gz"


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(arguments: argparse.Namespace) -> int:
    script = json.loads((_EXAMPLE / "script.json").read_bytes())
    with output.progress("Building") as advance:
        advance("learning")
        stage = load(_RECORDING)
    with _serving(stage) as connection:
        steps = _play(script, connection)
    name = script["name"]
    following = [
        command_line(["soundstage", "build", str(_RECORDING), "--name", name]),
        f"soundstage serve {name}",
        "soundstage record https://your.application -o yours.har",
    ]
    if arguments.json:
        output.print_json({"status": "done", "tool_count": len(stage.tools), "steps": steps, "next": following})
    else:
        _narrate(script, len(stage.tools), steps, following)
    return 0


@contextlib.contextmanager
def _serving(stage: Stage) -> Iterator[http.client.HTTPConnection]:
    server = running.Server(environment_app(stage, Settings()))
    with running.bind("127.0.0.1", 0) as listener:
        address = running.start_listening(listener).removeprefix("http://")
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as connection:
                yield connection
        finally:
            server.should_exit = True
            thread.join()


def _play(script: dict[str, Any], connection: http.client.HTTPConnection) -> list[dict[str, Any]]:
    path, new, thing = script["collection"], script["create"], script["thing"]
    before = _call(connection, f"List the {thing}s", "GET", path)
    created = _call(connection, f"Create a {thing} that nobody recorded", "POST", path, new)
    after = _call(connection, "Read it back", "GET", path)
    reset = _call(connection, "Reset", "POST", "/_soundstage/reset")
    again = _call(connection, "It is gone", "GET", path)
    unknown = _call(connection, "What was never recorded is refused, not invented", "GET", "/never/recorded")
    steps = [before, created, after, reset, again, unknown]
    is_answered = all(step["status"] < 300 for step in steps[:-1])
    if not (is_answered and created["body"] in after["body"] and again["body"] == before["body"] != after["body"]):
        message = "The demo's write was not read back and undone as it should be."
        raise SoundstageError(message, "Report this as a bug.", "execution_failure", {"steps": steps})
    return steps


def _call(connection: http.client.HTTPConnection, why: str, method: str, path: str, sent: Any = None) -> dict[str, Any]:
    connection.request(method, path, sent and json.dumps(sent), {"content-type": "application/json"} if sent else {})
    response = connection.getresponse()
    answer = {"status": response.status, "source": response.getheader("x-soundstage-source")}
    return {"step": why, "method": method, "path": path, "sent": sent, **answer, "body": json.load(response)}


def _narrate(script: dict[str, Any], tool_count: int, steps: list[dict[str, Any]], following: list[str]) -> None:
    output.print_line(f"Built a stand-in from a recording of {script['about']}: {tool_count} tools.")
    output.print_line("Served it on this machine, with no network, and called it:")
    for step in steps:
        output.print_line()
        output.print_line(f"{step['step']}:")
        sent = json.dumps(step["sent"]) if step["sent"] else ""
        output.print_line(f"  {step['method']} {step['path']} {sent}".rstrip())
        output.print_line(f"  {step['status']} {_gist(step['body'], script['shown'])}".rstrip())
    output.print_line()
    output.print_line("Next, keep it running for curl or an MCP client, or record an application of your own:")
    for command in following:
        output.print_line(f"  {command}")


def _gist(body: Any, shown: str) -> str:
    if isinstance(body, list):
        return f"{len(body)} items: {', '.join(item[shown] for item in body)}"
    if shown in body:
        return json.dumps(dict(list(body.items())[:2]))[:-1] + ", ...}"
    return str(body.get("unknown", ""))
