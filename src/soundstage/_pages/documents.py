"""What an HTML page shows, embeds and refers to. Any of the first two may be the application's data."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

_UNSEEN = frozenset({"script", "style", "noscript", "template", "title"})
_NEEDED_LINKS = frozenset({"stylesheet", "modulepreload"})
_OTHER_LINKS = frozenset({"preload", "prefetch", "icon", "apple-touch-icon", "manifest"})
_QUOTED = re.compile(r""""((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)'""")
# One lower-case word, such as "main" or "text", is as likely to be markup as data.
_TELLING = re.compile(r"(?=.*[^\W\d_])(?![a-z_-]+$).{3,500}", re.DOTALL)


@dataclass(slots=True)
class Document:
    # What a reader sees before any script runs, a text node at a time.
    shown: list[str] = field(default_factory=list)
    # The title, the values of forms and data attributes, and the strings in those and in scripts.
    embedded: set[str] = field(default_factory=set)
    inline_scripts: list[str] = field(default_factory=list)
    inline_styles: list[str] = field(default_factory=list)
    # Scripts and style sheets, without which it breaks; then images and the like.
    needs: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)
    base: str = ""
    has_script: bool = False
    asks_password: bool = False


def read_document(body: bytes) -> Document:
    parser = _Parser()
    parser.feed(body.decode(errors="replace"))
    parser.close()
    return parser.document


def telling_strings(value: object) -> Iterator[str]:
    """The strings in a JSON value that would not be in a page by chance."""
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, dict | list):
            pending += each.values() if isinstance(each, dict) else each
        elif isinstance(each, str) and _TELLING.fullmatch(each):
            yield each


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.document = Document()
        self._inside: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        document, attributes = self.document, {name: value or "" for name, value in attrs}
        if tag in _UNSEEN and self._inside is None:
            self._inside = tag
        document.has_script |= tag == "script"
        document.asks_password |= tag == "input" and attributes.get("type") == "password"
        self._note_links(tag, attributes)
        for name, value in attributes.items():
            if name == "value" or name.startswith(("data-", ":")):
                document.embedded.update([value], _strings_in(value))

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = None

    def handle_data(self, data: str) -> None:
        if self._inside == "script":
            self.document.inline_scripts.append(data)
            self.document.embedded.update(_strings_in(data))
        elif self._inside == "style":
            self.document.inline_styles.append(data)
        elif self._inside == "title":
            self.document.embedded.update(re.split(r" [-|·–—] ", data.strip()))
        elif self._inside is None and data.strip():
            self.document.shown.append(" ".join(data.split()))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        return self.parse_bogus_comment(i)  # As browsers read `<![`. Older Pythons raise on an unknown keyword.

    def _note_links(self, tag: str, attributes: dict[str, str]) -> None:
        relations = set(attributes.get("rel", "").lower().split())
        address = attributes.get("href" if tag in ("link", "base") else "src", "").strip()
        if tag == "base":
            self.document.base = self.document.base or address
        elif address and ((tag == "script" and "nomodule" not in attributes) or relations & _NEEDED_LINKS):
            self.document.needs.append(address)
        elif address and (tag in ("img", "source") or relations & _OTHER_LINKS):
            self.document.uses.append(address)


def _strings_in(code: str, depth: int = 2) -> Iterator[str]:
    """A string may itself be JSON, as in JSON.parse("...")."""
    for match in _QUOTED.finditer(code):
        text = match[1] or match[2] or ""
        if "\\" in text:
            with contextlib.suppress(ValueError):  # An escape that only JavaScript has; the text stays as spelled.
                text = json.loads(f'"{text}"' if match[1] else '"{}"'.format(text.replace('"', '\\"')))
        yield text
        if depth and '"' in text:
            yield from _strings_in(text, depth - 1)
