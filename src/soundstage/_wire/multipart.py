"""multipart/form-data (RFC 7578), read and written."""

from __future__ import annotations

import base64
import email.parser
import email.policy
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from email.message import Message
from typing import Any

from soundstage._limits import BATCH

MULTIPART = "multipart/form-data"
# `email` takes time by a header's length times its parameters.
_LONGEST_HEAD, _MOST_PARAMETERS = 2048, 16
# A file, as a tool takes it.
UPLOAD_SCHEMA: dict[str, Any] = {
    "type": "object",
    "description": "A file to upload.",
    "properties": {
        "filename": {"type": "string"},
        "content": {"type": "string", "description": "The file's text."},
        "base64": {"type": "string", "description": "In place of content, for a file that is not text."},
        "content_type": {"type": "string"},
    },
    "required": ["filename"],
}
# As browsers escape a name inside quotes (HTML, "multipart/form-data encoding algorithm").
_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


@dataclass(frozen=True, slots=True)
class Upload:
    # Of the form's field.
    name: str
    filename: str
    content_type: str
    content: bytes

    def as_argument(self) -> dict[str, Any]:
        try:
            content = {"content": self.content.decode()}
        except UnicodeDecodeError:
            content = {"base64": base64.b64encode(self.content).decode()}
        return {"filename": self.filename, "content_type": self.content_type, "size": len(self.content), **content}


def is_upload(argument: Any) -> bool:
    return isinstance(argument, dict) and "filename" in argument


def upload_of(name: str, argument: dict[str, Any]) -> Upload:
    """The inverse of `as_argument`. Raises ValueError for bad base64."""
    is_text = argument.get("base64") is None
    content = (
        str(argument.get("content") or "").encode() if is_text else base64.b64decode(argument["base64"], validate=True)
    )
    usual = "text/plain" if is_text else "application/octet-stream"
    return Upload(name, str(argument["filename"]), str(argument.get("content_type") or usual), content)


def read_multipart(content: bytes, content_type: str) -> tuple[list[tuple[str, str]], list[Upload]]:
    """A form's fields and its files, each in the order sent. Raises ValueError for too many.

    The parts of another multipart type need no names, and are then `part1`, `part2` and so on.
    """
    fields, uploads, whole = [], [], _headers(f"Content-Type: {content_type}")
    for number, (head, payload) in enumerate(_parts(content, whole.get_boundary()), 1):
        usual = None if whole.get_content_type() == MULTIPART else f"part{number}"
        name, filename = head.get_param("name", usual, "content-disposition"), head.get_filename()
        if isinstance(name, str) and filename is None:
            fields.append((name, payload.decode("utf-8", "replace")))
        elif isinstance(name, str) and (filename or payload):  # A file input left empty sends neither.
            uploads.append(Upload(name, filename or "", head.get_content_type(), payload))
    return fields, uploads


def write_multipart(fields: Iterable[tuple[str, str]], uploads: Iterable[Upload]) -> tuple[bytes, str]:
    """The body and its content type. The boundary is a hash of the parts, so it is repeatable and in none of them."""
    parts = [f"{_disposition(name)}\r\n\r\n{value}".encode("utf-8", "replace") for name, value in fields]
    parts += [_file_head(each).encode("utf-8", "replace") + each.content for each in uploads]
    boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:32]
    mark = f"--{boundary}".encode()
    body = b"".join(b"%b\r\n%b\r\n" % (mark, part) for part in parts) + mark + b"--\r\n"
    return body, f"{MULTIPART}; boundary={boundary}"


def _parts(content: bytes, boundary: str | None) -> Iterable[tuple[Message, bytes]]:
    """Split here, since `email` walks a file line by line and takes some types for nested messages."""
    mark = b"--" + (boundary or "").encode("utf-8", "replace")
    # Some recorders, and people, end lines without the carriage return.
    end = b"\r\n" if mark + b"\r\n" in content else b"\n"
    pieces = (end + content).split(end + mark, BATCH + 2) if boundary else []
    if len(pieces) > BATCH + 2:
        raise ValueError(f"it has over {BATCH:,} parts")
    for piece in pieces[1:]:
        if piece.startswith(b"--"):
            return
        head, _, payload = piece.partition(end + end)
        yield _headers(head.decode("utf-8", "replace").lstrip()), payload


def _headers(spelled: str) -> Message:
    kept = ";".join(spelled[:_LONGEST_HEAD].split(";")[:_MOST_PARAMETERS])
    return email.parser.HeaderParser(policy=email.policy.compat32).parsestr(kept)


def _disposition(name: str) -> str:
    return f'Content-Disposition: form-data; name="{name.translate(_ESCAPES)}"'


def _file_head(upload: Upload) -> str:
    named = f'{_disposition(upload.name)}; filename="{upload.filename.translate(_ESCAPES)}"'
    return f"{named}\r\nContent-Type: {upload.content_type.translate(_ESCAPES)}\r\n\r\n"
