"""The options that name a live instance, for every command that uses one."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soundstage._cli.output import print_note
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._live.instance import LiveInstance
    from soundstage._live.settings import Memory, Remembered, Settings
    from soundstage._rules.model import Model

_BUDGET = 20_000
_LOCAL_RATE, _RATE = 200.0, 10.0
_SWITCHES = ("disposable", "insecure", "allow_account_changes", "allow_new_addresses")
# By option, the setting that it gives.
_PERMISSIONS = {"reset": "reset", "read": "vouched"} | {name: name for name in _SWITCHES}
_OPTIONS = ("live", "credentials", "header", "budget", "rate", "reset_timeout", *_PERMISSIONS)


def add_live_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the live instance: these are remembered for later commands").add_argument
    add("--live", metavar="URL", help="a running instance; alone, it allows reads only")
    add("--credentials", metavar="CAPTURE", help="sign in as this recording did")
    add("--header", action="append", metavar="'NAME: VALUE'", help="send this in place of the recorded one")
    add("--reset", metavar="COMMAND", help="a shell command that restores the starting state; allows writes")
    add("--reset-timeout", type=_positive, metavar="SECONDS", help="stop a reset that takes longer (default: 300)")
    add("--disposable", action="store_true", help="allow writes, though there is no reset")
    add("--budget", type=_count, metavar="N", help=f"allow N more calls, in all commands (default: {_BUDGET})")
    rates = f"{_LOCAL_RATE:g} on this machine, {_RATE:g} elsewhere"
    add("--rate", type=_positive, metavar="N", help=f"make at most N calls a second (default: {rates})")
    add("--read", action="append", metavar="PATTERN", help="take calls like this for reads (repeatable)")
    add("--allow-account-changes", action="store_true", help="allow calls that change the account or credential in use")
    add("--allow-new-addresses", action="store_true", help="allow calls that give it a new address to contact")
    add("--insecure", action="store_true", help="accept a certificate that cannot be verified")


@contextlib.contextmanager
def open_live(
    arguments: argparse.Namespace, bundle_folder: str | os.PathLike[str], model: Model, *, required: bool
) -> Iterator[LiveInstance | None]:
    """Nothing is sent before the first run begins. A command without these options gets the remembered ones."""
    from soundstage._bundle import reading
    from soundstage._live.settings import IN_ROUND, turn_at

    folder = reading.environment_folder(bundle_folder)
    memory, given = _memory_of(folder), _given(arguments)
    if given and os.environ.get(IN_ROUND):
        print_note("The live options are the user's to set, so those given here are ignored.")
        given = {}
    earlier = memory.read() if given else None
    # A command that is running would write its own settings over the new ones.
    with turn_at(earlier.settings.origin, print_note) if earlier else contextlib.nullcontext():
        remembered = _updated(memory, given)
        live = _instance(remembered.settings, memory, model, folder) if remembered else None
        if remembered and given:  # Only now, when they have proved usable.
            memory.write(remembered)
    if live is None and required:
        raise SoundstageError("This needs a live instance, and none is known.", "Name one with --live URL.")
    with contextlib.closing(live) if live else contextlib.nullcontext():
        yield live


def forget_live(arguments: argparse.Namespace, folder: Path) -> None:
    if given := _given(arguments):
        raise SoundstageError(f"--no-live and --{next(iter(given)).replace('_', '-')} conflict.", "Give one of them.")
    _memory_of(folder).forget()


def _memory_of(folder: Path) -> Memory:
    from soundstage._bundle import layout
    from soundstage._live.settings import Memory

    return Memory(folder, hashlib.sha256((folder / layout.recording_name(0)).read_bytes()).hexdigest())


def _given(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _OPTIONS if (value := getattr(arguments, name, None)) not in (None, False)}


def _instance(settings: Settings, memory: Memory, model: Model, folder: Path) -> LiveInstance:
    from soundstage._bundle import layout, reading
    from soundstage._live.instance import LiveInstance

    return LiveInstance(settings, memory, model, reading.read_recordings(folder), folder / layout.RUNS, say=print_note)


def _updated(memory: Memory, given: dict[str, Any]) -> Remembered | None:
    remembered = memory.read()
    if "live" in given:
        remembered = _named(memory, remembered, given)
    if remembered is None:
        if given:
            raise SoundstageError(f"--{next(iter(given)).replace('_', '-')} needs an instance.", "Add --live URL.")
        return None
    _apply(given, remembered.settings)
    progress = remembered.progress
    if "budget" in given:
        progress.budget = progress.calls + given["budget"]
    if "credentials" in given or "header" in given:
        progress.sessions = {}
    if "live" in given or "reset" in given:
        progress.is_known = False  # Anything may have happened to it since.
    return remembered


def _named(memory: Memory, earlier: Remembered | None, given: dict[str, Any]) -> Remembered:
    """Naming an instance allows only what the same command line allows."""
    from soundstage._live.settings import Progress, Remembered, Settings
    from soundstage._live.target import Target, is_loopback

    target = Target.parse(given["live"])
    defaults = Settings(origin=target.origin, rate=_LOCAL_RATE if is_loopback(target.host) else _RATE)
    if earlier is None or earlier.settings.origin != target.origin:
        return Remembered(memory.bundle, defaults, Progress(_BUDGET))
    for option, name in _PERMISSIONS.items():
        if getattr(earlier.settings, name) and option not in given:
            print_note(f"--{option.replace('_', '-')} no longer holds, since --live was given without it.")
            setattr(earlier.settings, name, getattr(defaults, name))
    return earlier


def _apply(given: dict[str, Any], settings: Settings) -> None:
    from soundstage._live.explore.signing import given_headers

    if "credentials" in given:
        settings.credentials, settings.headers = os.path.abspath(given["credentials"]), []
    if "header" in given:
        settings.headers = given_headers(given["header"])
    if "reset" in given:
        if not given["reset"].strip():
            raise SoundstageError("--reset is empty.", "Give a command that restores the starting state.")
        settings.reset, settings.reset_folder = given["reset"], str(Path.cwd())
    settings.vouched = given.get("read", settings.vouched)
    settings.reset_seconds = given.get("reset_timeout", settings.reset_seconds)
    for name in given.keys() & {"rate", *_SWITCHES}:
        setattr(settings, name, given[name])


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0.001 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("it must be a number above zero")


def _count(text: str) -> int:
    return math.ceil(_positive(text))
