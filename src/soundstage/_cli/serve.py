"""`soundstage serve`: a bundle or a capture, over HTTP and MCP, until a signal stops it."""

from __future__ import annotations

import argparse
import contextlib
import gc
import json
import os
import re
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soundstage._cli import output
from soundstage._serve import running, sources
from soundstage._serve.agentenv import CARD_PATH
from soundstage._serve.app import Settings, environment_app
from soundstage._serve.episodes import EPISODES_PATH, Episodes
from soundstage._serve.guard import is_loopback
from soundstage._serve.seeds import Seeds
from soundstage._wording import counted
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._api.stage import Stage

_PORT = 18765  # The one that AgentEnv expects.
_TOKEN_SETTING = "SOUNDSTAGE_CONTROL_TOKEN"
_MOST_TOOLS = 128  # OpenAI's API refuses a request with more.


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a bundle or a capture; with --evidence, a manifest")
    add("--evidence", metavar="FILE", help="the capture's Evidence, when SOURCE is its manifest")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=int, default=_PORT, help="0 picks a free one (default: %(default)s)")
    add("--name", help="the name on the AgentEnv card and in MCP (default: the environment's)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--replay-only", action="store_true", help="answer from the recording alone, with no state")
    mode("--fill-gaps", action="store_true", help="estimate some answers that would be refused, and mark them")
    add("--also", action="append", default=[], metavar="CAPTURE", help="a later recording; may be repeated")
    add("--origin", action="append", default=[], help="a recorded origin to serve; repeat it to join several")
    add("--overrides", metavar="FILE.py", help="Python whose functions, each named after a tool, answer for it")
    add("--vary", action="store_true", help="vary each episode's starting state by its seed")
    add("--scrub", action=argparse.BooleanOptionalAction, default=True, help="replace a capture's credentials")
    add("--trust-code", action="store_true", help="run the bundle's Python")
    tasks = parser.add_mutually_exclusive_group().add_argument
    tasks("--tasks", metavar="FILE", help="the tasks that episodes may start from (default: the bundle's)")
    tasks("--no-tasks", action="store_true", help="hold no tasks, so that control needs no token")
    add(
        "--control-token",
        metavar="TOKEN",
        help=f"needed to start, reset, read or score episodes (or {_TOKEN_SETTING}; default: a new one, with tasks)",
    )
    add("--log-refusals", metavar="FILE", help="append each rollout that meets a refusal, for `refine`")
    add("--seed-dir", metavar="DIR", default="/data", help="where data/add may read files (default: %(default)s)")
    add("--fetch-seed-urls", action="store_true", help="let data/add fetch a state from an http(s) URL")


def run(arguments: argparse.Namespace) -> int:
    token = _control_token(arguments.control_token)
    # The port comes first: learning a large capture takes a while, and a port in use should not wait for it.
    with running.bind(arguments.host, arguments.port) as listener, contextlib.ExitStack() as closing:
        with output.progress("Loading") as advance:
            advance(arguments.source)
            stage = _load(arguments)
        settings = _settings(arguments, stage, token)
        episodes = closing.enter_context(_episodes(stage, arguments))
        server = running.Server(environment_app(stage, settings, episodes))
        if stage._world.has_code:
            from soundstage._app import deadline  # A draft starts sooner without it.

            closing.enter_context(deadline.running_timer())
        gc.freeze()  # The model lives as long as we do, so the collector need never walk it.
        with server.capture_signals():  # From before anyone can know of us, so that no signal finds us unready.
            about = _description(stage, settings, running.start_listening(listener))
            # One that the user gave stays out of the log.
            if not (arguments.no_tasks or arguments.tasks) and sources.has_outdated_tasks(stage, arguments.source):
                message = "The bundle's tasks are for an earlier version of it, so none can start. Generate them again."
                about["warnings"].append({"code": "outdated-tasks", "message": message})
            about["fidelity"] = sources.fidelity_of(stage, arguments.source)
            _announce(about | {"control_token": None if token else settings.control_token}, arguments.json)
            server.run([listener])
    return _say_stopped(server, arguments.json)


def _load(arguments: argparse.Namespace) -> Stage:
    overrides = None if arguments.overrides is None else sources.read_overrides(arguments.overrides)
    modes = {"fill_gaps": arguments.fill_gaps, "replay_only": arguments.replay_only, "overrides": overrides}
    if arguments.evidence is None:
        from soundstage._api.stage import load

        opening = {"scrub": arguments.scrub, "trust_code": arguments.trust_code}
        return load(arguments.source, also=arguments.also, origins=arguments.origin, **opening, **modes)
    if arguments.origin:
        raise SoundstageError("A manifest has already chosen its origins.", "Leave out --origin, or serve the capture.")
    return sources.stage_of_manifest(arguments.source, arguments.evidence, arguments.also, arguments.scrub, **modes)


def _settings(arguments: argparse.Namespace, stage: Stage, token: str | None) -> Settings:
    recordings = [arguments.evidence or arguments.source, *arguments.also]
    read_tasks = None if arguments.no_tasks else sources.task_reader(stage, arguments.source, arguments.tasks)
    return Settings(
        host=arguments.host,
        name=arguments.name,
        # With open control, an agent finds a task's answer by scoring guesses.
        control_token=token or (secrets.token_hex(16) if read_tasks else None),
        vary=arguments.vary,
        seeds=Seeds(Path(arguments.seed_dir), arguments.fetch_seed_urls),
        pages=sources.pages_of(stage, recordings, arguments.scrub),
        read_tasks=read_tasks or tuple,
        read_page_origins=lambda: sources.page_origins(recordings, stage._world.origins),
    )


@contextlib.contextmanager
def _episodes(stage: Stage, arguments: argparse.Namespace) -> Iterator[Episodes]:
    default = stage.episode(0, vary=arguments.vary)
    if arguments.log_refusals is None:
        yield Episodes(default)
        return
    from soundstage._live.refusal_log import Writer
    from soundstage._serve.rollouts import LoggedRollout

    with contextlib.closing(Writer(Path(arguments.log_refusals))) as writer:
        episodes = Episodes(default, lambda episode: LoggedRollout(writer, episode))
        yield episodes
        episodes.end_all()


def _control_token(given: str | None) -> str | None:
    token = os.environ.get(_TOKEN_SETTING) if given is None else given
    # An empty one is usually an unset shell variable, and must not quietly mean "no token".
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise SoundstageError(
            "The control token is empty, or has spaces or characters that a header cannot carry.",
            "Use one such as `openssl rand -hex 16` prints.",
        )
    return token


def _description(stage: Stage, settings: Settings, url: str) -> dict[str, Any]:
    name = settings.name or stage.name
    warnings = []
    if not is_loopback(settings.host.lower()) and settings.control_token is None:
        message = "Anyone who can reach this port can read, reset and replace the state. Set --control-token."
        warnings.append({"code": "open-control", "message": message})
    if len(stage.tools) > _MOST_TOOLS:
        message = f"Some models accept at most {_MOST_TOOLS} tools. Give each agent the subset that it needs."
        warnings.append({"code": "many-tools", "message": message})
    return {
        "name": name,
        "origin": stage.origin,
        "tool_count": len(stage.tools),
        "url": url,
        "start_url": url + settings.pages.start_path if settings.pages else None,
        "mcp_url": f"{url}/mcp",
        "card_url": url + CARD_PATH,
        "episodes_url": url + EPISODES_PATH,
        "mcp_settings": {"mcpServers": {name: {"type": "http", "url": f"{url}/mcp"}}},
        "warnings": warnings,
    }


def _announce(about: dict[str, Any], as_json: bool) -> None:
    if as_json:  # Stdout is kept for the one document that ends the run.
        print(json.dumps({"status": "serving", **about}), file=sys.stderr, flush=True)
        return
    for line in (
        f"Serving {about['name']}: {counted(about['tool_count'], 'tool')}, recorded from {about['origin']}",
        f"  API       {about['url']}",
        *([f"  Pages     {about['start_url']}"] if about["start_url"] else []),
        f"  MCP       {about['mcp_url']}",
        f"  AgentEnv  {about['card_url']}",
        f"  Episodes  {about['episodes_url']}",
        *([f"  Control   Authorization: Bearer {about['control_token']}"] if about["control_token"] else []),
        about["fidelity"],
        "",
        "To connect an MCP client, paste this into its settings:",
        f"  {json.dumps(about['mcp_settings'])}",
        "",
        "Press Ctrl+C to stop.",
    ):
        output.print_line(line)
    sys.stdout.flush()
    for warning in about["warnings"]:
        output.print_note(f"Warning: {warning['message']}")


def _say_stopped(server: running.Server, as_json: bool) -> int:
    stopped_by = server.stopped_by
    if as_json:
        output.print_json({"status": "stopped", "signal": stopped_by.name if stopped_by else None})
    else:
        output.print_line("Stopped.")
    return 128 + stopped_by if stopped_by else 0
