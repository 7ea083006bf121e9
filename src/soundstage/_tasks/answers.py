"""Whether a reply in free text gives one expected answer, and no other.

A bundle's verifiers carry this file's text, so it uses only the standard library.
"""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d+)?")
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_MARKED = re.compile(r"^[\s*_#>]*(?:final )?answer[\s*_]*:[\s*_]*(.+)\Z", re.I | re.M | re.S)
_DENIAL = re.compile(r"(?:\bnot|n't|\bnever)[\s\"'*`]*$")
_QUOTES = str.maketrans("‘’“”−", "''\"\"-")
# Room for a sentence or two around the answer, and none for pasting in what the tools gave.
_SPARE_CHARACTERS = 400


def answer_fault(check: Mapping[str, Any], answer: Any) -> str | None:
    """Why the answer fails, in words that do not give the right one away."""
    said = _plain(_last_word_in(spoken(answer)))
    if not said:
        return "No answer was given."
    expected = check["equals"]
    parts = expected if isinstance(expected, list) else [expected]
    if len(said) > len(_plain(spoken(expected))) + _SPARE_CHARACTERS:
        return "The answer is too long to be one answer."
    given = {_plain(each) for each in check.get("given", ())}
    if type(expected) in (int, float):
        return _number_fault(expected, _mentions(said, given)[1])
    wanted = {_plain(spoken(part)) for part in parts}
    aliases = dict.fromkeys(map(_plain, check.get("also", ())), min(wanted, default=""))
    rivals = {_plain(spoken(each)) for each in check.get("rivals", ())} - wanted - given - set(aliases)
    found = {aliases.get(each, each) for each in _mentions(said, wanted | rivals | given | set(aliases))[0]}
    if not found >= wanted:
        return "The answer is wrong."
    return "The answer names other candidates too." if found & rivals else None


def spoken(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list | tuple):
        return ", ".join(map(spoken, value))
    return json.dumps(value, ensure_ascii=False, default=str)


def _last_word_in(reply: str) -> str:
    """A reply may think aloud, if it ends with a line that starts "Answer:"."""
    marked = _MARKED.search(reply[-20_000:])
    return marked[1] if marked else reply


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_QUOTES).casefold().split())


def _mentions(said: str, names: set[str]) -> tuple[set[str], str]:
    """The names that are asserted, and the text without them. Longer ones go first: "green tea" is not "tea"."""
    found = set()
    for name in sorted((name for name in names if name and name in said), key=lambda name: (-len(name), name)):
        pattern = re.compile(rf"(?<!\w)(?<!\d\.){re.escape(name)}(?!\w|\.\d)")
        if any(not _DENIAL.search(said[: match.start()]) for match in pattern.finditer(said)):
            found.add(name)
        said = pattern.sub("\0", said)
    return found, said


def _number_fault(expected: float, said: str) -> str | None:
    matches = [match for match in _NUMBER.finditer(said) if not _DENIAL.search(said[: match.start()])]
    numbers = {float(match[0].replace(",", "")) for match in matches}
    numbers = numbers or {at for at, word in enumerate(_SMALL_NUMBERS.split()) if re.search(rf"\b{word}\b", said)}
    if len(numbers) > 1:
        return "The answer gives more than one number."
    return None if numbers and math.isclose(numbers.pop(), expected, rel_tol=1e-14) else "The answer is wrong."
