"""`soundstage build`: a capture to a bundle, with a report of what it serves."""

from __future__ import annotations

import argparse
import contextlib
import functools
import gc
from collections.abc import Callable
from typing import Any

from soundstage._bundle.stopping import StoppedAfterWriting
from soundstage._cli import output
from soundstage._cli.build_report import print_report
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES
from soundstage.errors import SoundstageError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("capture", metavar="CAPTURE", help="a HAR, mitmproxy or SAZ capture, or its Evidence")
    add("directory", metavar="DIR", nargs="?", help="where to write the bundle: absent or empty (default: its name)")
    add("--also", action="append", default=[], metavar="CAPTURE", help="a later recording; may be repeated")
    add("--origin", action="append", default=[], help="a recorded origin to serve; repeat it to join several")
    rules = parser.add_mutually_exclusive_group().add_argument
    defaults = ", ".join(DEFAULT_BUILD_RULES)
    rules("--template-rule", action="append", metavar="RULE", help=f"may be repeated (default: {defaults})")
    rules("--format-rules-only", action="store_true", help="only numbers, UUIDs, hashes and dates are path parameters")
    add_bundle_flags(parser)


def add_bundle_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--name", help="the environment's name (default: its host's, or the capture file's for a local host)")
    scrubbing = "replace each secret with a dummy (the default), or keep them in files that only you can read"
    add("--scrub", action=argparse.BooleanOptionalAction, default=True, help=scrubbing)
    add("--tasks", type=int, metavar="N", help="generate N proved tasks, each with a verifier")
    add("--package-tarball", metavar="FILE", help="a wheel or sdist of Soundstage to carry (default: this one)")
    add("--dry-run", action="store_true", help="report what would be written, and write nothing")


def run(arguments: argparse.Namespace) -> int:
    from soundstage._api.building import build
    from soundstage._captures.collector import collector_paused

    rules = [] if arguments.format_rules_only else arguments.template_rule
    choices = {"also": arguments.also, "origins": arguments.origin, "template_rules": rules}
    with contextlib.nullcontext() if arguments.tasks else collector_paused():
        status = write_and_report(functools.partial(build, arguments.capture, **choices), arguments)
        gc.freeze()  # The process is about to end, which frees what was learned far sooner than the collector would.
    return status


def write_and_report(write: Callable[..., dict[str, Any]], arguments: argparse.Namespace) -> int:
    flags = {name: getattr(arguments, name) for name in ("name", "tasks", "scrub", "package_tarball", "dry_run")}
    try:
        with output.progress("Building") as advance:
            report = write(arguments.directory, on_stage=advance, **flags)
    except StoppedAfterWriting as stop:
        _say_stopped(stop, arguments.json)
        return 128 + stop.number
    if arguments.json:
        output.print_json(report)
    else:
        print_report(report)
    return 0


def _say_stopped(stop: StoppedAfterWriting, as_json: bool) -> None:
    error = SoundstageError(str(stop), "Use it, or remove it.", "cancelled", {"directory": str(stop.directory)})
    if as_json:
        output.print_json({"error": error.code, **error.to_json()})
    else:
        output.print_note(f"soundstage: {error}")
