"""`soundstage record URL -o FILE.har`"""

from __future__ import annotations

import argparse
import dataclasses
import functools
import os
import sys
from pathlib import Path

from soundstage._cli import record_explore
from soundstage._cli.destination import add_force
from soundstage._cli.output import print_json, print_line, print_note
from soundstage._files import require_replaceable
from soundstage._live.journal import recover
from soundstage._live.session import Source, record
from soundstage._live.tally import Coverage
from soundstage._live.target import Target
from soundstage._wording import command_line
from soundstage.errors import SoundstageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", metavar="URL", help="the application, such as http://localhost:3000")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.har", help="the file to write")
    add_force(parser)
    parser.add_argument("--insecure", action="store_true", help="accept any TLS certificate from the application")
    parser.add_argument("--recover", action="store_true", help="write FILE.har from a recording that crashed")
    browser = parser.add_argument_group("in a browser (the default)")
    browser.add_argument("--browser", metavar="PATH", help="the Chromium, Chrome or Edge to use (default: find one)")
    browser.add_argument("--headless", action="store_true", help="open no window: record what the page does by itself")
    proxy = parser.add_argument_group("as a reverse proxy, for scripts, SDKs and curl")
    proxy.add_argument("--proxy", action="store_true", help="listen on 127.0.0.1 and pass each call on to URL")
    proxy.add_argument("--port", type=int, help="the proxy's port; implies --proxy (default: 8780, or any free one)")
    record_explore.configure(parser)


def run(arguments: argparse.Namespace) -> int:
    output, exploring = arguments.output, record_explore.options_of(arguments)
    if output is None and not (arguments.dry_run and arguments.earlier):
        raise SoundstageError("There is no file to write.", "Name one, such as -o app.har.")
    if arguments.recover:
        calls = recover(output, force=arguments.force)
        _report(arguments, {"status": "recovered", "calls": calls}, f"Recovered {output}   calls: {calls:,}")
        return 0
    if not arguments.url:
        raise SoundstageError("There is no URL to record.", "Give one, such as http://localhost:3000.")
    target = Target.parse(arguments.url)
    _check_output(arguments)
    if exploring and arguments.earlier:
        return record_explore.run(arguments, arguments.earlier, target, exploring, [])
    status = _StatusLine()
    try:
        recorded = record(_source(arguments, target), output, say=status.say, show=status.show)
    finally:
        status.erase()
    coverage = recorded.coverage
    if exploring and coverage.calls:
        print_note(f"Wrote {output}   {coverage}")
        return record_explore.run(arguments, output, target, exploring, recorded.warnings)
    result = {"status": "stopped", **dataclasses.asdict(coverage), "warnings": recorded.warnings}
    _report(arguments, result, f"Wrote {output}   {coverage}")
    return 0


def _check_output(arguments: argparse.Namespace) -> None:
    """Exploring may extend a capture in place, and with --from a dry run writes nothing."""
    output, earlier = arguments.output, arguments.earlier
    if output is None or output.is_dir() or (earlier and arguments.dry_run):
        return
    if not (earlier and os.path.exists(earlier) and os.path.exists(output) and output.samefile(earlier)):
        require_replaceable(output, force=arguments.force)


def _source(arguments: argparse.Namespace, target: Target) -> Source:
    common = {"target": target, "insecure": arguments.insecure}
    if not arguments.proxy and arguments.port is None:
        from soundstage._live.browser import record_in_browser

        options = common | {"executable": arguments.browser, "headless": arguments.headless}
        return functools.partial(record_in_browser, **options)
    if arguments.browser or arguments.headless:
        raise SoundstageError("--browser and --headless do not apply to the proxy.", "Choose one way to record.")
    if not 0 <= (arguments.port or 0) <= 65535:
        raise SoundstageError(f"There is no port {arguments.port}.", "Give one from 1 to 65535, or 0 for any free one.")
    from soundstage._live.proxy import record_as_proxy

    return functools.partial(record_as_proxy, **common, port=arguments.port)


def _report(arguments: argparse.Namespace, result: dict[str, object], summary: str) -> None:
    following = command_line(["soundstage", "build", str(arguments.output)])
    if arguments.json:
        print_json({**result, "path": str(arguments.output), "next": following})
    elif not result["calls"]:
        print_line("No call was recorded. Use the application while the recorder runs.")
    else:
        print_line(summary)
        print_line("It holds your credentials: `soundstage scrub` makes a copy to share.")
        print_line(f"Next: {following}")


class _StatusLine:
    """The live count: redrawn in place on a terminal, and printed elsewhere only when something new is covered."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._covered: Coverage | None = None

    def show(self, coverage: Coverage) -> None:
        covered = dataclasses.replace(coverage, calls=0)
        if self._on_terminal:
            self._draw(str(coverage))
        elif covered != self._covered:
            print_note(coverage)
        self._covered = covered

    def say(self, line: str) -> None:
        self.erase()
        print_note(line)

    def erase(self) -> None:
        if self._on_terminal:
            self._draw("")

    def _draw(self, line: str) -> None:
        try:
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        except OSError:
            self._on_terminal = False  # The terminal is gone, and the recording must still be saved.
