"""What a file holds, told from its content alone."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from soundstage._captures.codings import GZIP_MAGIC, ZSTD_MAGIC
from soundstage._captures.jsonstream import JsonStream, Read
from soundstage._captures.problems import invalid_input, malformed

if TYPE_CHECKING:
    from soundstage._captures.archive import Archive

FORMATS = {"har": "a HAR file", "mitmproxy": "a mitmproxy flow file", "saz": "a Fiddler archive", "qlog": "a qlog file"}
EVIDENCE = "evidence"
SAZ_MEMBER = re.compile(r"(.*/)?raw/([^/]+)_(c\.txt|s\.txt|m\.xml|w\.txt|g\.txt)", re.IGNORECASE)

_ANY_FORMAT = "Give a HAR, mitmproxy, SAZ or qlog file."
_TELLING_MEMBERS = {
    "log": "har",
    **dict.fromkeys(("traces", "trace", "qlog_version", "qlog_format", "file_schema"), "qlog"),
    **dict.fromkeys(("evidence_id", "normalized_result", "analysis_profile", "predicate_type"), EVIDENCE),
}
_FLOW_START = re.compile(rb"[0-9]{1,12}:[0-9]{1,12}:")
_HEAD = 4096
_RECORD_SEPARATOR = "\x1e"
_COMMENT = r"(?:(?://|#).*|/\*(?s:.*?)\*/)"
_ARRAY_START = re.compile(r'\[[\s\[]*([{"\]]|(-?[\d.]+|true|false|null)\s*[,\]]|$)')
_LOOKALIKES = (
    ((b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\n\r\r\n"), "a packet capture"),
    ((b"<",), "XML or HTML"),
    ((b"\xac\xed",), "a Charles session"),
    ((ZSTD_MAGIC, b"BZh", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", GZIP_MAGIC, b"PK\x03\x04"), "a compressed file"),
)
# A wrapping counts only with JSON inside it, since a README or a script may start in the same way.
_NOT_BARE_JSON = (
    (re.compile(r"version https://git-lfs"), "a Git LFS pointer, not the file itself", "Run `git lfs pull`."),
    (re.compile(r'(```|~~~).*+\s*\{\s*"'), "inside a Markdown code fence", "Delete the first and the last line."),
    (re.compile(rf'(?>{_COMMENT}\s*)+\{{\s*"'), "led by a comment, which JSON does not allow", "Delete the comment."),
    (re.compile(r'[\w.$]+\(\s*\{\s*"'), "JSON inside a function call (JSONP)", "Delete the call around the JSON."),
)
_OTHER_DOCUMENTS = {"constants": "a Chromium NetLog", "item": "a Postman collection", "openapi": "an OpenAPI document"}


@dataclass(frozen=True, slots=True)
class Content:
    """A file with its wrapping seen through."""

    # A key of FORMATS, or EVIDENCE.
    format: str
    where: str
    # Gives a reader of the unwrapped bytes, from their start.
    open: Callable[[], Read]
    archive: Archive | None = None
    # Where in the archive the capture is, ending in a slash unless that is its root.
    folder: str = ""


def detect(file: IO[bytes], where: str, stated: str | None = None) -> Content:
    """`stated` is the format that the caller named, which the content must not contradict."""
    content = _unwrap(file, where)
    if stated is None or stated == content.format:
        return content
    found = FORMATS.get(content.format, "Evidence")
    not_json = stated in ("har", "qlog") and content.format in ("mitmproxy", "saz")
    raise invalid_input(
        ["format"],
        "invalid_format",
        f"{where} is not {'JSON, so not ' if not_json else ''}{FORMATS[stated]}: it looks like {found}.",
        "Leave the format out, and it is found from the content.",
    )


def _unwrap(file: IO[bytes], where: str) -> Content:
    def plain() -> Read:
        file.seek(0)
        return file.read

    def unzipped() -> Read:
        from soundstage._captures.archive import gunzipped

        file.seek(0)
        return gunzipped(file, where)

    magic = plain()(4)
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        return _archived(file, where)
    start = unzipped if magic.startswith(GZIP_MAGIC) else plain
    return Content(_stream_format(start, where), where, start)


def _archived(file: IO[bytes], where: str) -> Content:
    from soundstage._captures.archive import Archive

    archive = Archive(file, where)
    # macOS adds a shadow of each file that it zips.
    names = [name for name in archive.names if not name.startswith("__MACOSX/")]
    # Sessions that were unpacked and zipped again are a folder down.
    folders = {match[1] or "" for match in map(SAZ_MEMBER.fullmatch, names) if match}
    if len(folders) > 1 and "" not in folders:
        raise malformed(f"{where} holds Fiddler sessions in several folders.", "Zip one of those folders alone.")
    if folders or "_index.htm" in archive or names == ["[Content_Types].xml"]:
        return Content("saz", where, lambda: file.read, archive, min(folders, default=""))
    captures = names if len(names) == 1 else [name for name in names if name.lower().endswith(".har")]
    if "har.har" in captures:
        captures = ["har.har"]
    if len(captures) != 1:
        holds = "several HAR files" if captures else "neither Fiddler sessions nor a HAR file"
        raise malformed(f"{where} is a ZIP archive that holds {holds}.", "Unzip it, and give one capture.")

    def start() -> Read:
        return archive.stream(captures[0])

    return Content(_stream_format(start, where), where, start, archive, "".join(captures[0].rpartition("/")[:2]))


def _stream_format(start: Callable[[], Read], where: str) -> str:
    head = start()(_HEAD)
    if _FLOW_START.match(head):
        return "mitmproxy"
    text = head.decode(json.detect_encoding(head), "replace").lstrip("\ufeff \t\r\n")
    if not text and len(head) < _HEAD:
        raise malformed(f"{where} is empty.", "Record some traffic, and save the capture again.")
    if text.startswith(_RECORD_SEPARATOR):
        return "qlog"
    if text[:1] in ("{", ""):
        return _json_format(JsonStream(start(), where), where)
    if _ARRAY_START.match(text):
        raise malformed(f"{where} starts as a JSON array, which no capture format does.", _ANY_FORMAT)
    for opening, what, remedy in _NOT_BARE_JSON:
        if opening.match(text):
            raise malformed(f"{where} is {what}.", remedy)
    for starts, what in _LOOKALIKES:
        if head.startswith(starts) or text.encode().startswith(starts):
            remedy = "Unpack it first." if "compressed" in what else "Export the traffic as HAR."
            raise malformed(f"{where} looks like {what}, which is not a format that Soundstage reads.", remedy)
    raise malformed(f"{where} is not a capture: it is not JSON, a flow file or a ZIP archive.", _ANY_FORMAT)


def _json_format(stream: JsonStream, where: str) -> str:
    other = None
    for name in stream.members():
        if name in _TELLING_MEMBERS:
            return _TELLING_MEMBERS[name]
        other = _OTHER_DOCUMENTS.get(name, other)
        stream.value()
    if other:
        raise malformed(f"{where} is not a capture: it looks like {other}.", "Export the traffic as HAR.")
    raise malformed(f'{where} is JSON, but not a capture: it has no "log" as HAR has, and no "traces".', _ANY_FORMAT)
