"""Replacing known values in text, however they are spelled there.

Encodings leave ASCII letters and digits alone and respell the rest, so a value is matched run by run, with every
spelling of each other character allowed between the runs. Base64 is the exception: it is decoded, searched and
encoded again.
"""

from __future__ import annotations

import base64
import binascii
import functools
import html.entities
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from soundstage._captures.messages import body_text

_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Za-z0-9]+|.", re.DOTALL)
# The end of an escape separates words, though it is spelled with a letter or a digit.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2})|(?<=%25[0-9A-Fa-f]{2})|(?<=\\[nrt])|(?<=\\u[0-9A-Fa-f]{4}))"
WORD_END = r"(?![A-Za-z0-9])"
_BASE64 = re.compile(
    rf"(?=[\w+/%\\-]{{8}}){WORD_START}(?<![%\\])(?:[A-Za-z0-9+/_-]|%2[BbFf]|\\/){{8,}}+(?:=|%3[Dd]){{0,2}}"
)
_URL_SAFE = str.maketrans("-_", "+/")
_ANCHOR = 8
_LONG = 16
_LONGEST_WORD = 64
_FEW_ANCHORS = 128
_DEEPEST_BASE64 = 3
_SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}


@dataclass(frozen=True)
class Swap:
    old: str = field(repr=False)
    new: str
    # False for a value short enough to turn up inside another word by chance.
    inside_words: bool = True

    @classmethod
    def everywhere(cls, old: str, new: str) -> Swap:
        is_random = len(old) >= 10 and not old.isdigit() and any(map(str.isdigit, old))
        return cls(old, new, inside_words=len(old) >= _LONG or is_random)

    @functools.cached_property
    def runs(self) -> list[str]:
        """Its letters and digits, which no spelling changes."""
        return _RUN.findall(self.old)

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        spelled = any_spelling(self.old, grouped=self.keeps_punctuation)
        return re.compile(spelled if self.inside_words else f"{WORD_START}{spelled}{WORD_END}")

    def spelled_like(self, match: re.Match[str]) -> str:
        """The new value, in the encoding that the old one has in `match`."""
        if not self.keeps_punctuation:
            return self.new
        spellings = iter(match.groups())
        return "".join(piece if _RUN.match(piece) else next(spellings) for piece in _PIECE.findall(self.new))

    def end_of(self, match: re.Match[str]) -> int:
        """Each layer of JSON doubles a value's last backslashes. Any beyond those escape the quote after it."""
        own, taken = (len(each) - len(each.rstrip("\\")) for each in (self.old, match[0]))
        if self.keeps_punctuation or not 0 < own <= taken:
            return match.end()
        return match.end() - taken + (own << ((taken // own).bit_length() - 1))

    @functools.cached_property
    def keeps_punctuation(self) -> bool:
        return _RUN.sub("a", self.old) == _RUN.sub("a", self.new)


class Replacer:
    def __init__(self, swaps: Iterable[Swap]) -> None:
        # A value's anchor is a piece of it that no encoding changes. Text without the anchor cannot hold the value.
        self._by_anchor: dict[str, list[Swap]] = {}
        for swap in swaps:
            if swap.old:
                anchor = max(_RUN.findall(swap.old), key=len, default="")[-_ANCHOR:]
                self._by_anchor.setdefault(anchor, []).append(swap)
        many = len(self._by_anchor) > _FEW_ANCHORS
        self._indexed = {anchor for anchor in self._by_anchor if many and len(anchor) == _ANCHOR}
        self._searched = [anchor for anchor in self._by_anchor if anchor not in self._indexed]

    def replace(self, text: str) -> str:
        return through_base64(text, self.replace_plain) if self._by_anchor else text

    def replace_bytes(self, content: bytes) -> bytes:
        return self.replace(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def replace_plain(self, text: str) -> str:
        """One pass, the longest match first, so that no replacement is itself replaced."""
        found = [(match, swap) for swap in self._candidates(text) for match in swap.pattern.finditer(text)]
        if not found:
            return text
        pieces, done = [], 0
        for match, swap in sorted(found, key=lambda pair: (pair[0].start(), -pair[0].end())):
            if match.start() >= done:
                pieces += [text[done : match.start()], swap.spelled_like(match)]
                done = swap.end_of(match)
        return "".join([*pieces, text[done:]])

    def may_match(self, text: str) -> bool:
        """False only if `text`, outside its base64, holds no value in any spelling."""
        return bool(self._candidates(text))

    def _candidates(self, text: str) -> list[Swap]:
        swaps = [swap for anchor in self._anchors_in(text) for swap in self._by_anchor[anchor]]
        return swaps and [swap for swap in swaps if all(map(text.__contains__, swap.runs))]

    def _anchors_in(self, text: str) -> list[str]:
        present = [anchor for anchor in self._searched if anchor in text]
        if self._indexed:
            runs = set(re.findall(rf"[A-Za-z0-9]{{{_ANCHOR},}}", text))
            pieces = {run[at : at + _ANCHOR] for run in runs for at in range(len(run) - _ANCHOR + 1)}
            present += sorted(self._indexed & pieces)
        return present


def any_spelling(value: str, *, grouped: bool = False) -> str:
    """A pattern for `value`, as it is or percent-, JSON- or HTML-escaped. `grouped` captures each escaped character."""
    opening = "(" if grouped else "(?:"
    return "".join(piece if _RUN.match(piece) else f"{opening}{_spellings(piece)})" for piece in _PIECE.findall(value))


def through_base64(text: str, rewrite: Callable[[str], str], depth: int = _DEEPEST_BASE64) -> str:
    """Apply `rewrite` to `text`, and to each piece of text that it holds in base64."""

    def inside(run: str) -> str:
        decoded = _from_base64(run)
        if decoded is None:
            # The slashes may be those of a path, with base64 for one segment.
            return "/".join(map(inside, run.split("/"))) if "/" in run else run
        rewritten = through_base64(decoded, rewrite, depth - 1)
        return run if rewritten == decoded else _to_base64(rewritten, like=run)

    rewritten = rewrite(text)
    return _BASE64.sub(lambda match: inside(match[0]), rewritten) if depth else rewritten


def base64_texts(text: str) -> Iterator[str]:
    """Each piece of text that `text` holds in base64, at any depth."""
    layers: list[str] = []

    def note(layer: str) -> str:
        layers.append(layer)
        return layer

    through_base64(text, note)
    return iter(layers[1:])


def is_base64_text(word: str) -> bool:
    """Whether `word`, or a segment of it if it is a path, is base64 for text."""
    if len(word) < 8:
        return False
    if "-" not in word and "_" not in word and "/" not in word and "+" not in word:
        return _from_base64(word) is not None
    return any(_from_base64(each) is not None for each in {word, word.lstrip("/"), *word.split("/")})


@functools.cache
def _spellings(character: str) -> str:
    code = ord(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass")),
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        rf"\\x{code:02x}|&#0*{code};|&#x0*{code:x};",
    ]
    if entity := "apos" if character == "'" else html.entities.codepoint2name.get(code):
        escapes.append(f"&{entity};")
    if character in _SHORT_ESCAPES:
        escapes.append(rf"\\{{1,4}}{_SHORT_ESCAPES[character]}")
    if character == " ":
        escapes.append(r"\+|%2b")
    if character == "\ufffd":
        # What decoding made of percent-escapes that were not UTF-8.
        escapes.append("(?:%[89a-f][0-9a-f]){1,3}")
    backslashes = r"\\{0,7}" if character in "\"'/\\" else ""
    # JSON's own escape, inside an attribute or a URL.
    outer = r"(?:\\|%5c)?" if character in '"/' else ""
    return f"(?i:{outer}(?:{'|'.join(escapes)}))|{backslashes}{re.escape(character)}"


def _from_base64(run: str) -> str | None:
    return None if len(run) < 8 else _decoded_word(run) if len(run) <= _LONGEST_WORD else _decoded(run)


def _decoded(run: str) -> str | None:
    bare = unquote(run).replace("\\/", "/").translate(_URL_SAFE).rstrip("=")
    try:
        text = body_text(binascii.a2b_base64(bare + "=" * (-len(bare) % 4)))
    except ValueError:
        return None
    return text


# Nearly every run is a word or an id that has been seen before.
_decoded_word = functools.lru_cache(maxsize=16384)(_decoded)


def _to_base64(text: str, *, like: str) -> str:
    encoded = base64.b64encode(text.encode(errors="replace")).decode()
    plain = unquote(like).replace("\\/", "/")
    if len(plain) % 4:
        encoded = encoded.rstrip("=")
    if "-" in plain or "_" in plain or len(plain) % 4:
        encoded = encoded.replace("+", "-").replace("/", "_")
    return quote(encoded, safe="") if "%" in like else encoded
