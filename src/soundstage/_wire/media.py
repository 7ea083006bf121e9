"""What a content type says about a body's bytes."""

from __future__ import annotations

import codecs
import functools
import json
import re

EVENT_STREAM = "text/event-stream"
# One JSON value to a line or a record. The whole is no JSON value, so it is text.
_JSON_LINES = re.compile(r"nd-?json|json-?l|json-seq|stream\+json|json-?stream", re.I)
_CHARSET = re.compile(r';\s*charset="?([\w.:-]{1,40})"?', re.I | re.A)
# What servers put before JSON so that it cannot run as a script: Angular's and Gerrit's, Google's, Facebook's, Dojo's,
# Medium's, and the comments and markers of others.
_PREFIX = re.compile(
    rb"(?:\)?\]\}['\"]?,?|(?:\]\)\})?(?:while ?\((?:1|true)\)|for ?\( ?; ?; ?\)) ?(?:;|\{\};?)(?:</x>)?|\{\} ?&&"
    rb"|throw [^;\n]{1,60};(?: <[^>\n]{1,40}>)?|&&&START&&&|/\*[^*]{0,60}\*/|//)\s{0,4}(?=[\[{\"]|\d+$|true|false|null)"
)


@functools.lru_cache(maxsize=256)
def holds_json(content_type: str | None) -> bool:
    kind = (content_type or "").partition(";")[0].lower()
    return "json" in kind and not is_stream(kind)


def is_stream(media_type: str | None) -> bool:
    return media_type == EVENT_STREAM or bool(_JSON_LINES.search(media_type or ""))


def prefix_of(content: bytes) -> bytes:
    """The anti-hijacking prefix that the content starts with, if any."""
    match = _PREFIX.match(content)
    return match[0] if match else b""


@functools.lru_cache(maxsize=256)
def charset_of(content_type: str | None) -> str:
    """Python's name for the declared charset. UTF-8 where none is declared, or none that Python has."""
    declared = _CHARSET.search(content_type or "")
    try:
        "".encode(name := declared[1] if declared else "utf-8")
    except (LookupError, UnicodeError):
        return "utf-8"
    # These are no charsets of HTTP's, and take time by the square of the length.
    return "utf-8" if (name := codecs.lookup(name).name) in ("idna", "punycode") else name


def declaring_utf8(content_type: str) -> str:
    return _CHARSET.sub("; charset=utf-8", content_type)


def can_spell(text: str, charset: str) -> bool:
    try:
        text.encode(charset)
    except UnicodeError:
        return False
    return True


def json_in(charset: str, content: bytes) -> bytes:
    """UTF-8 JSON in another charset, with an escape for each character that it lacks."""

    def spelled(match: re.Match[str]) -> str:
        return match[0] if can_spell(match[0], charset) else json.dumps(match[0])[1:-1]

    return re.sub(r"[^\x00-\x7f]", spelled, content.decode()).encode(charset)
