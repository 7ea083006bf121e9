"""The copy of Soundstage that a bundle carries, so that it runs where there is no checkout and no registry has us."""

from __future__ import annotations

import base64
import email.parser
import gzip
import hashlib
import importlib.metadata
import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from soundstage import _limits
from soundstage._version import __version__
from soundstage.errors import SoundstageError

_VERSION = re.compile(r"[0-9][A-Za-z0-9.+]*")  # It becomes part of a file name, in a Dockerfile.
_METADATA_FIELDS = ("Summary", "License-Expression", "Requires-Python", "Requires-Dist", "Provides-Extra")
_WHEEL = b"Wheel-Version: 1.0\nGenerator: soundstage\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_ENTRY_POINTS = b"""\
[console_scripts]
soundstage = soundstage._cli.main:main

[pytest11]
soundstage = soundstage._testing.plugin
"""
_NOT_OURS = re.compile(r"__pycache__|^\.|\.py[co]$|~$")
_UNREADABLE_ARCHIVE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error)
_HOW_TO_MAKE = "Give --package-tarball a wheel or sdist of Soundstage, as `python -m build` makes them."


@dataclass(frozen=True, slots=True)
class Package:
    kind: Literal["installed", "tarball"]
    version: str
    content: bytes

    @property
    def file_name(self) -> str:
        is_wheel = self.content.startswith(b"PK")
        return f"soundstage-{self.version}{'-py3-none-any.whl' if is_wheel else '.tar.gz'}"

    def to_json(self) -> dict[str, Any]:
        digest = hashlib.sha256(self.content).hexdigest()
        return {"kind": self.kind, "version": self.version, "file": self.file_name, "sha256": digest}


def installed() -> Package:
    """A wheel of the running package. Its bytes depend on the source alone, however that was installed."""
    info = f"soundstage-{__version__}.dist-info"
    members = dict(sorted(_source_files(Path(__file__).parents[1], "soundstage")))
    members |= {f"{info}/{name}": content for name, content in _metadata_files().items()}
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in members.items()]
    members[f"{info}/RECORD"] = "".join([*lines, f"{info}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)  # Dated 1980, so that two builds agree.
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return Package("installed", __version__, buffer.getvalue())


def from_file(path: str) -> Package:
    """The user's own wheel or sdist, read through to its end so that a damaged one fails here and not in Docker."""
    content = _read(path)
    try:
        metadata = _wheel_metadata(content) if content.startswith(b"PK") else _sdist_metadata(content)
    except _UNREADABLE_ARCHIVE as error:
        raise SoundstageError(f"{path} is not a whole wheel or sdist.", _HOW_TO_MAKE) from error
    fields = email.parser.BytesHeaderParser().parsebytes(metadata)
    version = str(fields.get("Version", ""))
    if fields.get("Name") != "soundstage" or not _VERSION.fullmatch(version):
        raise SoundstageError(f"{path} is not a package of Soundstage.", _HOW_TO_MAKE)
    return Package("tarball", version, content)


def _source_files(folder: Path, prefix: str) -> Iterator[tuple[str, bytes]]:
    for path in folder.iterdir():
        if _NOT_OURS.search(path.name):
            continue
        if path.is_dir():
            yield from _source_files(path, f"{prefix}/{path.name}")
        else:
            yield f"{prefix}/{path.name}", path.read_bytes()


def _metadata_files() -> dict[str, bytes]:
    try:
        distribution = importlib.metadata.distribution("soundstage")
    except importlib.metadata.PackageNotFoundError as error:
        message = "Soundstage is running without being installed, so it cannot copy itself into the bundle."
        raise SoundstageError(message, f"Install it with pip. {_HOW_TO_MAKE}", "capability_unavailable") from error
    metadata = distribution.metadata
    lines = ["Metadata-Version: 2.4", "Name: soundstage", f"Version: {__version__}"]
    lines += [f"{field}: {value}" for field in _METADATA_FIELDS for value in metadata.get_all(field) or ()]
    files = {"METADATA": "\n".join([*lines, ""]).encode(), "WHEEL": _WHEEL, "entry_points.txt": _ENTRY_POINTS}
    licence = distribution.read_text("licenses/LICENSE")
    return files | ({"licenses/LICENSE": licence.encode()} if licence else {})


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _read(path: str) -> bytes:
    if not os.path.isfile(path):
        raise SoundstageError(f"{path} is not a file.", _HOW_TO_MAKE)
    try:
        _admit(os.path.getsize(path))
        return Path(path).read_bytes()
    except OSError as error:
        code: Any = "access_denied" if isinstance(error, PermissionError) else "artifact_operation_failed"
        raise SoundstageError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.", code) from error


def _wheel_metadata(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as wheel:
        _admit(sum(entry.file_size for entry in wheel.infolist()))
        if wheel.testzip() is not None:
            raise zipfile.BadZipFile
        names = [name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
        return wheel.read(names[0]) if names else b""


def _sdist_metadata(content: bytes) -> bytes:
    plain = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_limits.limit("decompressed_bytes") + 1)
    _admit(len(plain))
    with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as sdist:
        found = [each for each in sdist.getmembers() if each.isfile() and re.fullmatch(r"[^/]+/PKG-INFO", each.name)]
        return plain[found[0].offset_data :][: found[0].size] if found else b""


def _admit(size: int) -> None:
    if size > _limits.limit("decompressed_bytes"):
        raise _limits.exceeded("decompressed_bytes", "The package")
