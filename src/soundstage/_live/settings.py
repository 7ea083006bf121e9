"""What is remembered of a bundle's live instance. It may hold credentials, so it is kept outside the bundle."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from soundstage._files import owner_only
from soundstage.errors import SoundstageError

FORMAT_VERSION = 1
# The environment variable by which a command knows that an unattended author runs it.
IN_ROUND = "SOUNDSTAGE_IN_ROUND"


class Settings(msgspec.Struct, kw_only=True):
    origin: str
    rate: float
    # The absolute path of the capture to sign in from.
    credentials: str | None = None
    headers: list[tuple[str, str]] = []
    # Patterns of the calls that the user knows to be reads.
    vouched: list[str] = []
    reset: str | None = None
    reset_folder: str | None = None
    reset_seconds: float = 300
    disposable: bool = False
    insecure: bool = False
    allow_account_changes: bool = False
    allow_new_addresses: bool = False


class Session(msgspec.Struct):
    """What signing in again gave one caller."""

    # By the recorded value that each replaces.
    tokens: dict[str, str] = {}
    cookies: dict[str, str] = {}


class Progress(msgspec.Struct):
    # The number of calls at which the budget is spent.
    budget: int
    calls: int = 0
    resets: int = 0
    # Whether the instance is in the state that `last_run` left.
    is_known: bool = False
    # Whether a write was sent since the last reset.
    is_written: bool = False
    last_run: str | None = None
    # The runs of a survey that was cut short, which the next one goes on from.
    unfinished_survey: list[str] = []
    # The fingerprints of the calls that crashed the instance.
    crashes: list[str] = []
    sessions: dict[int, Session] = {}
    # The dummy of each secret that was met.
    dummies: dict[str, str] = {}


class Remembered(msgspec.Struct):
    # Tells this bundle from another that is put in the same folder.
    bundle: str
    settings: Settings
    progress: Progress
    version: int = FORMAT_VERSION


class Memory:
    """One bundle's file, in a folder that only its owner can open."""

    def __init__(self, folder: Path, bundle: str) -> None:
        self.bundle = bundle
        self._path = _state_folder() / f"{_digest(os.path.realpath(folder))}.json"

    def read(self) -> Remembered | None:
        try:
            remembered = msgspec.json.decode(self._path.read_bytes(), type=Remembered)
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            remedy = "Delete that file, and give --live and its options again."
            raise SoundstageError(f"The live settings in {self._path} cannot be read.", remedy) from error
        if remembered.version > FORMAT_VERSION:
            raise SoundstageError(f"{self._path} is from a newer Soundstage.", "Upgrade, or delete that file.")
        return remembered if remembered.bundle == self.bundle else None

    def write(self, remembered: Remembered) -> None:
        """Called for every live call, so it does not wait for the disk as `write_whole` does."""
        partial = self._path.with_suffix(f".{os.getpid()}.partial")
        with _in_state_folder(), open(partial, "wb", opener=owner_only) as file:
            file.write(msgspec.json.encode(remembered))
        partial.replace(self._path)

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    def claim(self, origin: str) -> bool:
        """During a turn: note that this bundle uses the instance, and give whether it was also the last to."""
        with _in_state_folder(), open(_state_folder() / f"{_digest(origin)}.last", "a+b", opener=owner_only) as file:
            file.seek(0)
            last = file.read()
            file.truncate(0)
            file.write(own := self._path.stem.encode())
        return last == own


@contextlib.contextmanager
def turn_at(origin: str, say: Callable[[str], None]) -> Iterator[None]:
    """One command at a time uses an instance: the calls of two would mix, and neither run could be replayed."""
    with contextlib.ExitStack() as stack:
        with _in_state_folder():
            file = stack.enter_context(open(_state_folder() / f"{_digest(origin)}.lock", "wb", opener=owner_only))
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"Waiting for another command to finish with {origin}.")
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def _in_state_folder() -> Iterator[None]:
    try:
        _state_folder().mkdir(0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        message = f"Cannot keep live settings in {_state_folder()}: {error.strerror}."
        raise SoundstageError(message, "Set XDG_STATE_HOME to a folder of your own.", "access_denied") from error


def _state_folder() -> Path:
    # The XDG specification has a relative path ignored.
    given = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (given if given.is_absolute() else Path.home() / ".local" / "state") / "soundstage"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
