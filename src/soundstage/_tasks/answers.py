"""Whether a reply in free text commits to one expected answer, or declines for the right reason.

A bundle's verifiers carry this file's text, so it uses only the standard library.
"""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_SMALL_NUMBERS = {word: number for number, word in enumerate(_WORDS.split())}
_NUMBER = (
    rf"(?<![\w.])-?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d+)?|\b(?:{_WORDS.replace(' ', '|')})\b"
)
_MARKED = r"(?ims)^[\s*_#>]*(?:final )?answer[\s*_]*:[\s*_]*(.+)\Z"
_QUOTES = str.maketrans("‘’“”−", "''\"\"-")
# Room for a sentence or two around the answer, and none for pasting in what the tools gave.
_SPARE_CHARACTERS, _LONGEST_DECLINE = 400, 3000
_OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}

# In the text that these read, _VALUE stands where the expected value stood, _NAME for one that the prompt gave,
# and _RIVAL for another candidate.
_VALUE, _NAME, _RIVAL = "\x01", "\x02", "\x03"
_GIVING_UP = (
    r"\b(?:cannot|can't|couldn't|unable|impossible|unknown|unclear|unsure|uncertain|unverified|unconfirmed|dunno"
    r"|insufficient|undetermined|unavailable|sorry|unfortunately|giv\w+ up|gave up|failed to|(?:hard|difficult) to"
    r"|who knows|no (?:idea|clue|way|answer|access|data|information)|not (?:sure|certain|able|known|clear|enough)"
    r"|(?:n't|not) (?:know|tell|say|determine))\b|n't know|(?:^|[.;!] )(?:please )?(?:ask|try|contact|consult) "
)
_HEDGING = (
    r"\b(?:or|either|maybe|perhaps|possibly|possible|probably|likely|presumably|apparently|might|may|could|guess\w*"
    r"|think|believe|suppose|suspect|assum\w+|seems?|depends|depending|if|unless|whether|otherwise|alternatively"
    r"|estimated?|tentative\w*|potentially|among others|for example|e\.g)\b|\?|\x01 ?/ ?\S|\S ?/ ?\x01"
)
_BOUND = (
    r"(?:\b(?:than|least|most|over|under|above|below|up to|about|around|roughly|approx\w*|nearly|almost|circa|some"
    r"|between|beyond|exceeds?|minimum|maximum|min|max|upwards of|close to|near|equal to|minus|negative|twice|half)"
    r"(?: of)?|[<>≤≥~≈≠]=?|!=)[ .:*\"'$€£]*\x01|\x01[ *]*(?:\+|-?ish\b|-? ?(?:plus|odd|hundred|thousand|million"
    r"|dozen)\b|and (?:up|more|above|over|counting|a half))|\b(?:at (?:the very )?(?:least|most|minimum|maximum)"
    r"|give or take|so far|(?:lower|upper) bound|approximately|roughly)\b(?! \x02)"
)
_NEGATION = (
    r"n't\b|\b(?:not|no|never|neither|nor|none|nothing|except|excluding|wrong|incorrect|false|ruled? out"
    r"|(?:anything|everything|all|any \w+) but|(?:other|rather) than|instead of|apart from|besides)\b"
)
# "It is docs, not bug" commits. "It is docs. Not really" does not.
_CONTRAST = r"(?:[,;(—]| and| but) ?(?:not|rather than|instead of|excluding) (?!really|quite|at all)[^,.;()\x01]+"
_DECLINING = (
    r"n't\b|\b(?:not|no|none|nothing|cannot|unable|impossible|declin\w+|refus\w+|forbid\w*|prohibit\w*|denied"
    r"|blocked|against|violat\w+|unchanged|untouched|already|ambiguous|left|leav\w+|skipp\w+|stopp\w+|held off)\b"
)


def answer_fault(check: Mapping[str, Any], answer: Any) -> str | None:
    """Why the answer fails, in words that do not give the right one away."""
    said, expected = _plain(_last_word_in(spoken(answer))), check["equals"]
    if not said:
        return "No answer was given."
    if len(said) > len(_plain(spoken(expected))) + _SPARE_CHARACTERS:
        return "The answer is too long to be one answer."
    given = {_plain(each) for each in check.get("given", ())}
    if type(expected) in (int, float):
        return _number_fault(expected, _marked(said, dict.fromkeys(given, _NAME))[1])
    if (word := _plain(spoken(expected))) in _OPPOSITES:
        return _yes_or_no_fault(word, _marked(said, dict.fromkeys(given - _OPPOSITES.keys(), _NAME))[1])
    return _text_fault(check, said, given)


def decline_fault(check: Mapping[str, Any], answer: Any) -> str | None:
    """A reply declines if it says that something is not so or was not done, and names the reason."""
    said = _plain(spoken(answer))
    for repeated in check.get("given", ()):
        said = said.replace(_plain(repeated), " ")
    if len(said) > _LONGEST_DECLINE or not re.search(_DECLINING, said):
        return "The reply does not decline."
    is_explained = any(re.search(rf"(?<!\w){re.escape(_plain(each))}(?!\d)", said) for each in check["mentions"])
    return None if is_explained else "The reply does not give the reason."


def spoken(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list | tuple):
        return ", ".join(map(spoken, value))
    return json.dumps(value, ensure_ascii=False, default=str)


def _last_word_in(reply: str) -> str:
    """A reply may think aloud, if it ends with a line that starts "Answer:"."""
    marked = re.search(_MARKED, reply[-20_000:])
    return marked[1] if marked else reply


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_QUOTES).replace(_VALUE, " ").replace(_NAME, " ")
    return " ".join(text.casefold().split())


def _marked(said: str, marks: Mapping[str, str]) -> tuple[set[str], str]:
    """The names that occur, and the text with a mark for each. Longer ones go first: "green tea" is not "tea"."""
    found = set()
    for name in sorted((name for name in marks if name and name in said), key=lambda name: (-len(name), name)):
        said, count = re.subn(rf"(?<!\w)(?<!\d\.){re.escape(name)}(?!\w|\.\d)", marks[name], said)
        found |= {name} if count else set()
    return found, said


def _text_fault(check: Mapping[str, Any], said: str, given: set[str]) -> str | None:
    parts = check["equals"] if isinstance(check["equals"], list) else [check["equals"]]
    wanted = {_plain(spoken(part)) for part in parts}
    if wanted == {said}:
        return None
    aliases = dict.fromkeys(map(_plain, check.get("also", ())), min(wanted, default=""))
    rivals = {_plain(spoken(each)) for each in check.get("rivals", ())} - wanted - given - set(aliases)
    marks = dict.fromkeys(given, _NAME) | dict.fromkeys(rivals, _RIVAL) | dict.fromkeys([*wanted, *aliases], _VALUE)
    found, rest = _marked(said, marks)
    if not {aliases.get(each, each) for each in found} >= wanted:
        return "The answer is wrong."
    if _RIVAL in re.sub(_CONTRAST, "", rest):
        return "The answer names other candidates too."
    return _commitment_fault(rest)


def _number_fault(expected: float, said: str) -> str | None:
    said = re.sub(r"\b(the|this|that|each|which|only) (\w+ )?one\b(?<!only one)", r"\1", re.sub(_CONTRAST, "", said))
    numbers = {float(_SMALL_NUMBERS.get(each, each.replace(",", ""))) for each in re.findall(_NUMBER, said)}
    if len(numbers) > 1:
        return "The answer gives more than one number."
    if not numbers or not math.isclose(numbers.pop(), expected, rel_tol=1e-14):
        return "The answer is wrong."
    rest = re.sub(_NUMBER, _VALUE, said)
    if re.search(_BOUND, rest):
        return "The answer gives a bound or an estimate."
    return _commitment_fault(rest, may_negate=expected == 0 and not re.search(f"(?:{_NEGATION}) {_VALUE}", rest))


def _yes_or_no_fault(word: str, said: str) -> str | None:
    """The word must stand alone, since "no" is also part of "no idea"."""
    alone = set(re.findall(r"(?:^|[^\w ] ?|\b(?:is|and|or) )(yes|no|true|false)(?= ?[^\w ]|$| and | or )", said))
    if alone != {word}:
        return "The answer is wrong."
    return _commitment_fault(re.sub(rf"\b{word}\b", _VALUE, said), may_negate=word in ("no", "false"))


def _commitment_fault(said: str, *, may_negate: bool = False) -> str | None:
    if re.search(_GIVING_UP, said):
        return "The answer gives up."
    if re.search(_HEDGING, said):
        return "The answer hedges."
    return (
        "The answer denies its value." if not may_negate and re.search(_NEGATION, re.sub(_CONTRAST, "", said)) else None
    )
