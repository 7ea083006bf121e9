"""Building phrases, and taking them apart again."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from soundstage._wire.words import plural, split

_MARK = "\x1f"
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def code(text: object) -> str:
    return f"{_MARK}{_CONTROL.sub(' ', str(text))}{_MARK}"


def pieces(phrase: str) -> Iterator[tuple[bool, str]]:
    """Each piece, after whether it is code."""
    return ((index % 2 == 1, piece) for index, piece in enumerate(phrase.split(_MARK)) if piece)


def markdown(phrase: str) -> str:
    return "".join(_code_span(piece) if is_code else piece for is_code, piece in pieces(phrase))


def series(parts: Iterable[str], joiner: str = "and", most: int = 12) -> str:
    """`a, b and c`."""
    own = list(dict.fromkeys(parts))
    if len(own) > most + 1:
        own = [*own[:most], f"{len(own) - most} more"]
    return f"{', '.join(own[:-1])} {joiner} {own[-1]}" if len(own) > 1 else "".join(own)


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."


def noun(type_name: str) -> str:
    """Letters, digits and spaces only, so it needs no marks."""
    return " ".join(split(type_name)) or "entity"


def nouns(type_name: str) -> str:
    return plural(noun(type_name))


def a(thing: str) -> str:
    return f"an {thing}" if re.match(r"[aeio]|u(?!s[ae]|ni|u|rl)", thing) else f"a {thing}"


def _code_span(text: str) -> str:
    """CommonMark ends a span at a run of backticks as long as the one that opened it."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
