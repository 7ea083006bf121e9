"""ZIP archives and gzip streams, read in place and within the limits. Nothing is ever extracted to disk."""

from __future__ import annotations

import contextlib
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from soundstage._captures.jsonfiles import capped
from soundstage._captures.jsonstream import Read
from soundstage._captures.problems import malformed
from soundstage._captures.stable import too_large
from soundstage._limits import exceeded, limit

_ENCRYPTED = 0x1
# zipfile bounds what it inflates only for these two.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError, OSError)


def gunzipped(file: IO[bytes], where: str) -> Read:
    stream = gzip.GzipFile(fileobj=file, mode="rb")

    def read(size: int) -> bytes:
        try:
            return stream.read(size)
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise malformed(f"{where} is a gzip file that is cut short or damaged.") from None

    return capped(read, f"{where}, once decompressed,")


class Archive:
    def __init__(self, file: IO[bytes], where: str) -> None:
        self._where = where
        with self._damage_refused():
            self._zip = zipfile.ZipFile(file)
        files = [info for info in self._zip.infolist() if not info.filename.endswith(("/", "\\"))]
        # In directory order. Windows tools write either slash.
        self._members = {info.filename.replace("\\", "/"): info for info in files}
        self.names = list(self._members)
        self._room = limit("file_bytes")
        if len(self._members) != len(files):
            raise malformed(f"{where} holds two members of the same name.")
        if any(info.flag_bits & _ENCRYPTED for info in files):
            raise malformed(f"{where} is an encrypted archive.", "Save it again without a password.")
        if any(info.compress_type not in _METHODS for info in files):
            raise malformed(f"{where} uses a ZIP compression other than deflate.", "Zip it again with deflate.")
        if sum(info.file_size for info in files) > self._room:
            raise too_large(f"{where}, once unzipped,")

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def size(self, name: str) -> int:
        return self._members[name].file_size

    def read(self, name: str) -> bytes:
        """A whole member. One that is read twice counts twice, since Evidence will hold it twice."""
        size = self.size(name)
        if size > limit("record_bytes"):
            raise exceeded("record_bytes", f"A member of {self._where}")
        self._room -= size
        if self._room < 0:
            raise too_large(f"{self._where}, once unzipped,")
        return self.stream(name)(size + 1)

    def stream(self, name: str) -> Read:
        with self._damage_refused():
            member = self._zip.open(self._members[name])

        def read(size: int) -> bytes:
            with self._damage_refused():
                return member.read(size)

        return read

    @contextlib.contextmanager
    def _damage_refused(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE:
            raise malformed(f"{self._where} is a ZIP archive that is cut short or damaged.") from None
