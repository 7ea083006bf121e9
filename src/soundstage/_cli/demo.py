"""`soundstage demo`: a refined environment at work. One of environments/ ships in the wheel, as `soundstage_demo`."""

from __future__ import annotations

import argparse
import contextlib
import http.client
import importlib.util
import json
import textwrap
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from soundstage._api.stage import Stage, load
from soundstage._bundle import reading, verified
from soundstage._cli import output
from soundstage._serve import running
from soundstage._serve.app import Settings, environment_app
from soundstage._wording import command_line, counted
from soundstage.errors import SoundstageError

_LIVE = "--live http://localhost:3000 --credentials app.har --reset ./reset.sh"
_OWN = (
    "soundstage record http://localhost:3000 -o app.har",
    "soundstage build app.har app",
    f"soundstage refine app {_LIVE} --agent COMMAND",
    "soundstage verify app",
)


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(arguments: argparse.Namespace) -> int:
    bundle = _bundle()
    script, stage = json.loads((bundle / "demo.json").read_bytes()), load(bundle, trust_code=True)
    with _serving(stage) as connection:
        steps = _play(script, connection)
    report = {
        "status": "done",
        "tool_count": len(stage.tools),
        "steps": steps,
        "task": _scored_task(stage, bundle),
        "fidelity": verified.sentence_of(bundle, stage.model_id),
        "next": [command_line(["soundstage", "serve", str(bundle), "--trust-code"]), *_OWN],
    }
    if arguments.json:
        output.print_json(report)
    for line in () if arguments.json else _story(script, report):
        output.print_line(line)
    return 0


def _bundle() -> Path:
    spec = importlib.util.find_spec("soundstage_demo")
    if spec is None or not spec.submodule_search_locations:
        message = "This copy of Soundstage came with a bundle, and leaves the demo out."
        raise SoundstageError(message, "Run `make demo` in a clone.", "capability_unavailable")
    return Path(next(iter(spec.submodule_search_locations)))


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
    target, thing, inside = script["list"], script["thing"], script["inside"]
    path = target.partition("?")[0]
    before = _call(connection, f"List the {thing}s", "GET", target)
    created = _call(connection, f"Create a {thing} that nobody recorded", "POST", path, script["create"])
    after = _call(connection, "Read it back", "GET", target)
    mistake = _call(connection, "A mistake gets the application's own error", "POST", path, script["mistake"])
    reset = _call(connection, "Reset", "POST", "/_soundstage/reset")
    again = _call(connection, "It is gone", "GET", target)
    unknown = _call(connection, "What is not known is refused, never invented", "GET", script["unknown"])
    steps = [before, created, after, mistake, reset, again, unknown]
    is_answered = all(step["status"] < 300 for step in (before, created, after, reset, again))
    if not (is_answered and created["body"][inside] in after["body"][inside] and again["body"] == before["body"]):
        message = "The demo's write was not read back and undone as it should be."
        raise SoundstageError(message, "Report this as a bug.", "execution_failure", {"steps": steps})
    return steps


def _call(connection: http.client.HTTPConnection, why: str, method: str, path: str, sent: Any = None) -> dict[str, Any]:
    headers = {"authorization": "Bearer any"} | ({"content-type": "application/json"} if sent else {})
    connection.request(method, path, sent and json.dumps(sent), headers)
    response = connection.getresponse()
    answer = {"status": response.status, "source": response.getheader("x-soundstage-source")}
    return {"step": why, "method": method, "path": path, "sent": sent, **answer, "body": json.load(response)}


def _scored_task(stage: Stage, bundle: Path) -> dict[str, Any]:
    """The longest of those that a family made, scored before its solution's last call and after it."""
    tasks = stage.load_tasks(reading.tasks_path(bundle) or "")
    task = max((each for each in tasks if each.kind == each.family != "worklist"), key=lambda each: len(each.solution))
    episode, rewards = task.episode(), []
    for step in task.solution:
        episode.call(step.tool, step.arguments)
        rewards.append(task.score(episode, answer=task.answer).reward)
    about = {"prompt": task.prompt, "difficulty": task.difficulty, "verified": task.verified}
    return about | {"calls": len(rewards), "reward": rewards[-1], "reward_one_call_short": rewards[-2]}


def _story(script: dict[str, Any], report: dict[str, Any]) -> Iterator[str]:
    yield f"A stand-in for {script['about']}: {report['tool_count']} tools."
    yield "A coding agent refined it from a recording. It is served on this machine, with no network."
    for step in report["steps"]:
        sent = json.dumps(step["sent"]) if step["sent"] else ""
        yield from ("", f"{step['step']}:", f"  {step['method']} {step['path']} {sent}".rstrip())
        yield f"  {step['status']} {_gist(step['body'], script)}".rstrip()
    task = report["task"]
    yield from ("", f"A {task['difficulty']} task" + ", verified on the real application" * task["verified"] + ":")
    yield from textwrap.wrap(task["prompt"], 100, initial_indent="  ", subsequent_indent="  ")
    solution = f"Its solution of {counted(task['calls'], 'call')} scores {task['reward']:g}"
    yield from (f"  {solution}; one call short, it scores {task['reward_one_call_short']:g}.", "", report["fidelity"])
    yield from ("", "To keep it running, for curl or an MCP client:", f"  {report['next'][0]}")
    yield "On your own application, where a browser recording gives its pages too:"
    yield from (f"  {command}" for command in report["next"][1:])


def _gist(body: dict[str, Any], script: dict[str, Any]) -> str:
    held = body.get(script["inside"])
    if isinstance(held, list):
        return f"{len(held)} items: {', '.join(item[script['shown']] for item in held)}"
    return json.dumps(held) if held else str(body.get("unknown") or body.get("message", ""))
