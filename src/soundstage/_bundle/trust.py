"""Whether this user has agreed to run the app in a folder.

Consent is kept in the user's own state folder. It names the inode and the time of last status change of two files, the
bundle's index and a marker beside the code. No copy, archive or checkout can set those, so it lapses when either
folder is replaced, and editing the code leaves it standing.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from soundstage._bundle import apps, layout
from soundstage._files import write_whole
from soundstage.errors import SoundstageError

_MARKER = ".created"
_MOST_NAMED = 5


def require_trust(folder: Path, *, trust_code: bool) -> None:
    if trust_code or is_trusted(folder):
        return
    code = [path.relative_to(folder / layout.APP).as_posix() for path in apps.files_of(folder) if path.suffix == ".py"]
    named = ", ".join(code[:_MOST_NAMED]) + (f" and {len(code) - _MOST_NAMED} more" if code[_MOST_NAMED:] else "")
    raise SoundstageError(
        f"This bundle holds Python that would run with your rights: {named}, in {folder / layout.APP}.",
        "If you trust it, add --trust-code, or trust_code=True in Python.",
        "access_denied",
    )


def is_trusted(folder: Path) -> bool:
    try:
        return _record(folder).read_bytes() == _identity(folder)
    except FileNotFoundError:
        return False


def grant(folder: Path) -> None:
    """Only for an app that this user has just created, or has asked to trust."""
    write_whole(folder / layout.APP / _MARKER, b"")
    _record(folder).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(_record(folder), _identity(folder))


def _identity(folder: Path) -> bytes:
    facts = [path.lstat() for path in (folder / layout.INDEX, folder / layout.APP / _MARKER)]
    return repr([(each.st_ino, each.st_ctime_ns) for each in facts]).encode()


def _record(folder: Path) -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return home / "soundstage" / "trusted" / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]
