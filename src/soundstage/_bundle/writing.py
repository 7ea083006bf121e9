"""Putting a bundle on disk whole or not at all: it is written in a hidden folder, which then takes its name."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from soundstage._bundle import layout
from soundstage._captures.spool import Spool
from soundstage._files import create
from soundstage.errors import SoundstageError

_PARTIAL = ".soundstage-partial"


def require_vacant(directory: Path) -> None:
    """Refuse a place that cannot take a bundle. Nothing is written, so a build asks this before its long work."""
    try:
        existing = next(each for each in (directory, *directory.parents) if each.is_symlink() or each.exists())
        if not existing.is_dir():
            raise SoundstageError(f"{existing} is not a directory.", "Name a directory that is absent or empty.")
        if existing == directory and any(not name.endswith(_PARTIAL) for name in os.listdir(directory)):
            raise _not_empty(directory)
    except OSError as error:
        raise _failure(directory, error) from error
    if not os.access(existing, os.W_OK | os.X_OK):
        raise SoundstageError(f"You may not write in {existing}.", "Name another directory.", "access_denied")


def with_recordings(files: Mapping[str, bytes], name: str, recordings: Sequence[Spool]) -> dict[str, bytes | Spool]:
    """Fill in and seal the recordings that `files` left empty. They can be too large to hold beside the learner."""
    home, whole = f"{layout.ENVS}/{name}", dict[str, bytes | Spool](files)
    index = json.loads(files[f"{home}/{layout.INDEX}"])
    for path, content in zip(index["recordings"], recordings, strict=True):
        whole[f"{home}/{path}"] = content
        index["sealed"][path] = {"bytes": len(content), "sha256": content.sha256}
    return whole | {f"{home}/{layout.INDEX}": json.dumps(index, indent=2).encode() + b"\n"}


def write_bundle(directory: Path, files: Mapping[str, bytes | Spool], *, private: bool = False) -> None:
    """A `private` bundle holds secrets, so only its owner may read its files."""
    require_vacant(directory)
    target = directory.resolve()
    new_parents = [parent for parent in target.parents if not parent.exists()]
    in_place = _must_keep(target)
    staging = (target if in_place else target.parent) / f".{target.name[:50]}.{secrets.token_hex(4)}{_PARTIAL}"
    try:
        _sweep(target)
        staging.mkdir(parents=True)
        with _locked(staging):
            _fill(staging, files, private)
            (_move_entries if in_place else _rename)(staging, target)
    except BaseException as error:
        shutil.rmtree(staging, ignore_errors=True)
        for parent in new_parents:
            with contextlib.suppress(OSError):
                parent.rmdir()
        if isinstance(error, OSError):
            raise _failure(directory, error, left=staging if os.path.exists(staging) else None) from error
        raise


def _must_keep(target: Path) -> bool:
    """Whether the empty directory cannot be swapped for another: a shell is in it, or it is a mount, or it is fixed."""
    if not target.exists():
        return False
    return target.samefile(os.curdir) or os.path.ismount(target) or not os.access(target.parent, os.W_OK)


def _fill(folder: Path, files: Mapping[str, bytes | Spool], private: bool) -> None:
    for name, content in files.items():
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts or "\\" in name:
            raise SoundstageError(f"The file name {name!r} would leave the bundle.", "Report this as a bug.")
        path = folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        with create(path, private=private) as file:
            file.writelines(content if isinstance(content, Spool) else [content])
            file.flush()
            os.fsync(file.fileno())
    # Tasks and other files that are added later may repeat a secret.
    for inner in filter(Path.is_dir, folder.iterdir()) if private else ():
        inner.chmod(0o700)


def _rename(staging: Path, target: Path) -> None:
    if target.exists():
        shutil.copymode(target, staging)
        if sys.platform == "win32":  # Elsewhere, a rename replaces an empty directory and refuses any other.
            target.rmdir()
    staging.rename(target)


def _move_entries(staging: Path, target: Path) -> None:
    """A few renames in place of one. `envs` goes last, since without it nothing takes the folder for a bundle."""
    moved = []
    try:
        for entry in sorted(staging.iterdir(), key=lambda entry: entry.name == layout.ENVS):
            if (target / entry.name).exists():
                raise _not_empty(target)
            moved.append(entry.rename(target / entry.name))
    except BaseException:
        for entry in moved:
            entry.rename(staging / entry.name)
        raise
    staging.rmdir()


def _sweep(target: Path) -> None:
    """Remove what a killed build of this same bundle left. A running build holds the lock on its own folder."""
    pattern = f".{glob.escape(target.name[:50])}.{'?' * 8}{_PARTIAL}"
    for leftover in [*target.parent.glob(pattern), *target.glob(f".*{_PARTIAL}")]:
        with contextlib.suppress(OSError), _locked(leftover) as is_ours:
            if is_ours:
                shutil.rmtree(leftover)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Gives whether we got the lock. The system lets go of it however the process ends."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:  # Another holds it, or this file system has no locks.
            got_it = False
        else:
            got_it = True
        yield got_it
    finally:
        os.close(descriptor)


def _not_empty(directory: Path) -> SoundstageError:
    return SoundstageError(
        f"{directory} is not empty.", "Name a directory that is absent or empty, or remove it first."
    )


def _failure(directory: Path, error: OSError, left: Path | None = None) -> SoundstageError:
    message = f"Cannot write the bundle to {directory}: {error.strerror}."
    if left:
        return SoundstageError(
            message, f"Remove {left}, which is left over.", "cleanup_incomplete", {"left": str(left)}
        )
    return SoundstageError(
        message,
        "Nothing was written. Name an absent or empty directory that you may write to, on a disk with room.",
        "access_denied" if isinstance(error, PermissionError) else "artifact_operation_failed",
    )
