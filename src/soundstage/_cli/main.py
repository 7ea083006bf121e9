"""The `soundstage` command. A command's module is imported only when that command runs, to keep start-up short."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import io
import itertools
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

from soundstage._version import __version__
from soundstage.errors import SoundstageError

# A shell reports a death by signal as 128 and the signal's number.
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143
_DESCRIPTION = "Record a web application once; get an offline, stateful, resettable stand-in for its API."


class Command(NamedTuple):
    """`module` has `configure(parser)` and `run(arguments) -> int`."""

    module: str
    summary: str
    aliases: tuple[str, ...] = ()


COMMANDS = {
    "demo": Command("demo", "Run the main job on a shipped recording."),
    "record": Command("record", "Record an application, in a browser or as a reverse proxy."),
    "build": Command("build", "Turn a capture into a bundle.", ("environment-build",)),
    "refine": Command("refine", "Have your coding agent write a bundle's behaviour in Python."),
    "serve": Command("serve", "Serve a bundle or a capture over HTTP and MCP.", ("environment-serve",)),
    "tasks": Command("tasks", "Generate, list and check tasks."),
    "compare": Command("compare", "Measure agreement with the real application.", ("environment-compare",)),
    "check": Command("check", "Replay a bundle's recordings, after an edit."),
    "digest": Command("digest", "Show a bundle's recordings by operation, and what is unknown."),
    "send": Command("send", "Send calls to the live instance and the stand-in, and compare."),
    "sweep": Command("sweep", "Try operations with bad and edge input, on both sides."),
    "verify": Command("verify", "Compare a bundle with the live application, on fresh calls."),
    "report": Command("report", "Write a self-contained HTML page about an environment."),
    "openapi": Command("openapi", "Describe the learned API as OpenAPI 3.1."),
    "scrub": Command("scrub", "Copy a capture without its secrets."),
    "inspect": Command("inspect", "Read a capture into Evidence.", ("inspect-web-network-capture",)),
    "view": Command("view", "Show one view of a capture or of Evidence.", ("inspect-analysis-view",)),
    "export": Command("export", "Write a bundle from a manifest and Evidence.", ("environment-export",)),
    "capture-browser-scenario": Command("capture_scenario", "Run a scripted browser recording."),
    "validate-browser-scenario": Command("validate_scenario", "Check a browser scenario without running it."),
    "mcp": Command("mcp", "Serve the analysis tools over MCP."),
}


class _Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, raised as Ctrl-C is, so that the same cleanup runs."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SoundstageError(f"{message[:1].upper()}{message[1:]}.", f"See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status. Whatever goes wrong is told in a sentence, never a traceback."""
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run_reporting(words)
    except OSError as error:
        # Nothing more can be printed. Python would try again on its way out, and complain.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED if isinstance(error, BrokenPipeError) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED


def _run_reporting(words: list[str]) -> int:
    try:
        with _termination_raised():
            status = _run(words)
            sys.stdout.flush()
        return status
    except BrokenPipeError:
        raise
    except KeyboardInterrupt as stop:
        _report(SoundstageError("Stopped before it finished.", "Run it again.", "cancelled"), words)
        return _TERMINATED if isinstance(stop, _Terminated) else _INTERRUPTED
    except SoundstageError as error:
        _report(error, words)
        return _INTERRUPTED if error.code == "cancelled" else 1
    except Exception as error:
        if os.environ.get("SOUNDSTAGE_DEBUG"):
            raise
        _report(_unexpected(error), words)
        return 1


def _run(words: list[str]) -> int:
    # --json may come before the command, too.
    if words[:1] == ["--json"] and words[1:]:
        words = [words[1], "--json", *words[2:]]
    parser, command = _parsers(words[0] if words else None)
    try:
        if command is None:
            parser.parse_args(words or ["--help"])
            parser.error("name a command")
        arguments = command.parse_intermixed_args(words[1:], argparse.Namespace(command=words[0]))
    except SystemExit as done:  # After --help or --version.
        return int(done.code or 0)
    arguments.json = arguments.json or getattr(arguments, "output_format", None) == "json"
    return int(arguments.run(arguments))


def _parsers(chosen: str | None) -> tuple[_Parser, argparse.ArgumentParser | None]:
    """The parser that lists the commands, and that of the command chosen, if there is one."""
    parser = _Parser(prog="soundstage", description=_DESCRIPTION, epilog="New here? Run `soundstage demo`.")
    parser.add_argument("--version", action="version", version=f"soundstage {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        epilog = f"Also answers to {', '.join(command.aliases)}." if command.aliases else None
        child = commands.add_parser(
            name, help=command.summary, description=command.summary, epilog=epilog, allow_abbrev=False
        )
        if chosen in (name, *command.aliases):
            _configure(child, command)
            return parser, child
    return parser, None


def _configure(parser: argparse.ArgumentParser, command: Command) -> None:
    module = importlib.import_module(f"soundstage._cli.{command.module}")
    module.configure(parser)
    parser.add_argument("--json", action="store_true", help="print exactly one JSON document, errors included")
    # A command may have a --format of its own.
    with contextlib.suppress(argparse.ArgumentError):
        parser.add_argument("--format", dest="output_format", choices=("json", "text"), help="json is --json")
    parser.set_defaults(run=module.run)


@contextlib.contextmanager
def _termination_raised() -> Iterator[None]:
    def terminate(*_: object) -> NoReturn:
        raise _Terminated

    # A closed terminal too, unless nohup has that ignored.
    hang_up = [signal.SIGHUP] if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL else []
    with contextlib.ExitStack() as restoring:
        with contextlib.suppress(ValueError):  # Only the main thread gets signals.
            for number in (signal.SIGTERM, *hang_up):
                restoring.callback(signal.signal, number, signal.signal(number, terminate) or signal.SIG_DFL)
        yield


def _unexpected(error: Exception) -> SoundstageError:
    if isinstance(error, MemoryError):
        return SoundstageError("Memory ran out.", "Use a smaller input, or free some.", "resource_constraint")
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
        remedy = "Check the paths, their permissions and the free space."
        return SoundstageError(
            message, remedy, "access_denied" if isinstance(error, PermissionError) else "execution_failure"
        )
    # The exception's own text may quote a capture, so only its kind is shown.
    return SoundstageError(
        f"Soundstage failed with an unexpected {type(error).__name__}. This is a bug.",
        "Run it again with SOUNDSTAGE_DEBUG=1 to see where, and report that.",
        "execution_failure",
    )


def _report(error: SoundstageError, words: list[str]) -> None:
    """The words are searched, not parsed, since parsing them may be what failed."""
    from soundstage._cli import output

    if declared := _values_of("--sensitive-value", words):
        from soundstage._captures.sensitive import Sensitive

        error = Sensitive(declared).clean_error(error)
    if "--json" in words or "json" in _values_of("--format", words):
        output.print_json({"error": error.code, **error.to_json()})
    else:
        output.print_note(f"soundstage: {error}")


def _values_of(flag: str, words: list[str]) -> list[str]:
    spaced = [value for word, value in itertools.pairwise(words) if word == flag]
    joined = [word.partition("=")[2] for word in words if word.startswith(f"{flag}=")]
    return [value for value in spaced + joined if value]
