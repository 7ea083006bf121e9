"""The members of an archive that share a stem, as one record. Ordinals follow the ZIP directory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from soundstage._captures.detect import SAZ_MEMBER, Content
from soundstage._captures.native import report
from soundstage._captures.problems import malformed
from soundstage._captures.records import Decoded, Emit, Record, new_container, new_record
from soundstage._captures.saz.http import read_message
from soundstage._captures.saz.metadata import NotXml, read_metadata
from soundstage._limits import exceeded, limit

if TYPE_CHECKING:
    from soundstage._captures.archive import Archive

_PARTS = {"c.txt": "request", "s.txt": "response", "m.xml": "metadata", "w.txt": "websocket", "g.txt": "grpc"}
_LIMITATIONS = [
    "Bodies are as Fiddler stored them: not dechunked and not decompressed.",
    "WebSocket and gRPC members are opaque bytes.",
]


def read_saz(content: Content, emit: Emit) -> Decoded:
    archive = content.archive
    assert archive is not None, "detection names this format only for an archive"
    for ordinal, members in enumerate(_sessions(archive, content.folder, content.where)):
        size = sum(map(archive.size, members.values()))
        if size > limit("record_bytes"):
            raise exceeded("record_bytes", f"Session {ordinal} of {content.where}")
        emit(_record(ordinal, members, archive, content.where), size)
    return Decoded(new_container(), list(_LIMITATIONS))


def _sessions(archive: Archive, folder: str, where: str) -> list[dict[str, str]]:
    sessions: dict[str, dict[str, str]] = {}
    for match in filter(None, map(SAZ_MEMBER.fullmatch, archive.names)):
        if (match[1] or "") != folder:
            continue
        if sessions.setdefault(match[2], {}).setdefault(_PARTS[match[3].lower()], match[0]) != match[0]:
            raise malformed(f"{where} holds two members whose names differ only in letter case.")
    return list(sessions.values())


def _record(ordinal: int, members: dict[str, str], archive: Archive, where: str) -> Record:
    record = new_record(ordinal, {"kind": "archive-members", "members": list(members.values())}, None)
    session: dict[str, Any] = dict.fromkeys(_PARTS.values())
    for part, name in members.items():
        stored = archive.read(name)
        if part in ("websocket", "grpc"):
            session[part] = stored
        elif not stored:
            record["limitations"].append(f"The {part} member is empty: Fiddler recorded no {part} for this session.")
        elif part == "metadata":
            session[part] = _metadata(stored, f"The metadata of session {ordinal} of {where}", record)
        else:
            session[part] = read_message(stored, part, record["limitations"])
    report(record, session)
    return record


def _metadata(stored: bytes, where: str, record: Record) -> dict[str, Any] | None:
    """It holds only timers and flags, so a session is whole without it."""
    try:
        return read_metadata(stored, where)
    except NotXml as error:
        record["limitations"].append(f"The metadata member is left out: {error}.")
        return None
