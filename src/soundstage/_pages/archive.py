"""A site as one file of a bundle: a zip of `index.json` and each body, named by its SHA-256."""

from __future__ import annotations

import contextlib
import functools
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from soundstage._limits import exceeded, limit
from soundstage._pages.site import Entry, Site
from soundstage.errors import SoundstageError

FILE_NAME = "pages.zip"
FORMAT, FORMAT_VERSION = "soundstage-pages", 1
_INDEX = "index.json"


class _Head(msgspec.Struct):
    format: str
    version: int


class _Index(_Head):
    origin: str
    entries: list[Entry]
    tried: list[str]


def archive_bytes(site: Site) -> bytes:
    index = _Index(FORMAT, FORMAT_VERSION, site.origin, list(site.entries.values()), sorted(site.tried))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        _add(archive, _INDEX, msgspec.json.format(msgspec.json.encode(index)))
        for digest in sorted({entry.digest for entry in index.entries} - {""}):
            _add(archive, digest, site.bodies[digest]())
    return buffer.getvalue()


def read_site(folder: Path) -> Site | None:
    """The site of the environment in `folder`, if it has one."""
    path = folder / FILE_NAME
    if not path.exists():
        return None
    with _reading(path):
        if path.stat().st_size > limit("file_bytes"):
            raise exceeded("file_bytes", str(path))
        # In memory, so that a survey may replace the file under a running server.
        archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
        if sum(member.file_size for member in archive.infolist()) > limit("retained_bytes"):
            raise exceeded("retained_bytes", f"The content of {path}")
        index = _index_in(_member(archive, _INDEX, path), path)
        digests = [archive.getinfo(entry.digest).filename for entry in index.entries if entry.digest]
    bodies = {digest: functools.partial(_member, archive, digest, path) for digest in digests}
    return Site(index.origin, {entry.url: entry for entry in index.entries}, {**bodies}, set(index.tried))


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    member = zipfile.ZipInfo(name)  # Dated 1980, so that two builds agree.
    member.create_system, member.external_attr = 3, 0o100644 << 16
    archive.writestr(member, content, zipfile.ZIP_DEFLATED)


def _index_in(content: bytes, path: Path) -> _Index:
    head = msgspec.json.decode(content, type=_Head)
    if head.format != FORMAT:
        raise ValueError(head.format)
    if head.version > FORMAT_VERSION:
        message = f"{path} has pages format {head.version}, and this Soundstage reads up to {FORMAT_VERSION}."
        raise SoundstageError(message, "Upgrade Soundstage.", "unsupported_target")
    return msgspec.json.decode(content, type=_Index)


def _member(archive: zipfile.ZipFile, name: str, path: Path) -> bytes:
    with _reading(path), archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        message = f"The bundle is damaged: {path} is not a whole archive of pages."
        remedy = "Restore that file, or build the bundle again."
        raise SoundstageError(message, remedy, "artifact_integrity_mismatch", {"path": str(path)}) from error
