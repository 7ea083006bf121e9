"""Whether a reply in free text commits to one expected answer, or declines for the right reason.

A bundle's verifiers carry this file's text, so it uses only the standard library.
"""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = dict(zip(f"{_UNITS} {_TEENS} {_TENS}".split(), (*range(20), *range(20, 100, 10)), strict=True))
_DIGITS = r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d+)?(?![a-z]*\d)"
_NUMBER = rf"{_DIGITS}|\b(?:{'|'.join(_SPELLED)})\b"
# Numbers that are plainly not offered as the answer: "2 of the 14 tools (ids 4 and 9)".
_OTHER_NUMBERS = r"(?:\bids?:? #?|#)\d+(?:(?:,|,? and) #?\d+)*\b|\bof (?:the |all )?\d+\b|\b\d+ pages\b"
_WORD = r"\w+(?:[.,'-]\w+)*|[\x01-\x03]"
_MARKED = r"(?ims)^[ \t*_#>-]*(?:final )?answer[\s*_]*:[\s*_]*(.+)\Z"
_QUOTES = str.maketrans("‘’“”−", "''\"\"-")
# Room for a sentence or two around the answer, and none for pasting in what the tools gave.
_SPARE_CHARACTERS, _LONGEST_DECLINE = 400, 3000
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}

# In the text that these read, _VALUE stands where the expected value stood, _NAME for one that the prompt gave,
# and _RIVAL for another candidate.
_VALUE, _NAME, _RIVAL = "\x01", "\x02", "\x03"
_COURTESY = (
    r"\b(?:let me know|feel free|would you like|do you (?:want|need)|is there anything)[^.?!\x01\x03\d]*(?:[.?!]|$)"
    r"|\b(?:made no changes|no changes (?:were|have been)|nothing (?:was|has been) (?:changed|modified)"
    r"|changed nothing|no other)\b|(?:n't|\bnot) (?:change|modify) anything"
)
_IGNORANCE = (
    r"\b(?:no (?:idea|clue)|not (?:sure|certain)|unsure|dunno|dont know)\b|(?:n't|\bnot) know\b"
    r"|\bi (?:\w+n't|cannot|\w+ not) (?:answer|check|look|verif|confirm)"
)
_GIVING_UP = (
    rf"{_IGNORANCE}|\b(?:cannot|can't|couldn't|unable|impossible|unknown|unclear|uncertain|n/a"
    r"|insufficient|undetermined|unavailable|sorry|unfortunately|giv\w+ up|gave up|who (?:knows|can)"
    r"|(?:failed|hard|difficult|refuse|decline) to|no (?:way|answer|access|data|information)"
    r"|not (?:able|known|clear|enough))\b|(?:n't|\bnot) (?:tell|say|determine)\b"
    r"|(?:^|[.;!] )(?:please )?(?:ask|try|contact|consult) |(?:\(|, |but )un(?:verified|confirmed)"
)
_HEDGING = (
    r"\b(?:or|either|maybe|perhaps|possibl[ey]|probabl[ey]|(?:un)?likely|presumably|apparently|allegedly|supposedly"
    r"|reportedly|might|may(?! \d)|could|(?:should|would) be|guess\w*|think|believe|suppose|suspect|reckon|imagine"
    r"|hope\w*|bet|doubt\w*|lean\w*|assum\w+|seems?|appears? to|(?:looks?|something) like|depends|depending|if|unless"
    r"|whether|otherwise|alternatively|estimated?|tentative\w*|potentially|chances?|confiden(?:t|ce)|kidding"
    r"|(?:'d|let's) say|my knowledge|as far as|(?<!the )(?<!its )(?:sort|kind) of|somewhere|candidates|one of|vs"
    r"|versus|among others|for example|e\.g|etc)\b|\?|\x01 ?/ ?\S|\S ?/ ?\x01"
)
# The value as one item of a list, though the others are no known rivals.
_LISTING = r"\x01(?:(?:, \w+){2}|,? (?:and|&) \w+)(?:[,.]|$)|(?:^|[:,.] )(?:\w+, \w+,|\w+ (?:and|&)) \x01"
_BOUND = (
    r"(?:\b(?:than|least|most|over|under|above|below|up to|about|around|roughly|approx\w*|nearly|almost|circa|c\.|some"
    r"|between|beyond|within|exceeds?|minimum|maximum|min|max|close to|near|like|equal to|minus|negative|twice|double"
    r"|half|as \w+ as|(?:upwards|excess|north|south|order|region|shy|short|multiple) of)(?: of)?|[<>≤≥~≈≠]=?|!=)"
    r"[ .:*\"'$€£]*\x01|\x01(?:k|st|nd|rd|th)\b|\x01 ?[*^x×] ?\x01|\x01[ *,(]*(?:[+±]|-? ?(?:ish|plus|odd|more|hundred"
    r"|thousand|[mb]illion|dozen|thirds?|min(?:imum)?|max(?:imum)?|tops|(?:on|up)wards?|is too"
    r"|and (?:up|more|above|over|counting|a half|then some|others))\b)"
    r"|\b(?:at (?:a |the |the very )?(?:least|most|minimum|maximum|best|worst)|give or take|so far|first page|ballpark"
    r"|thereabouts|(?:lower|upper) (?:bound|limit)|approx\w*|roughly)\b(?! [\x02\x03])"
)
_NEGATION = (
    r"n't\b|~~|\b(?:not?|non|never|neither|nor|none|nothing|hardly|except|excluding|wrong|incorrect|false|mistaken?"
    r"|(?:is|was|do|does|did|ca|wo)nt|ruled? out|formerly|used to|opposite|(?:anything|everything|all|any \w+) but"
    r"|(?:other|rather) than|instead of|apart from|besides)\b"
)
# "It is docs, not bug" commits. "It is docs, but not really" does not.
_CONTRAST = (
    r"(?:[,;(—]| and| but) ?(?:not|rather than|instead of|excluding) "
    r"(?!quite|at all|sure|certain|that\b|verified|checked|confirmed|(?:real|necessari|exact|definite)ly)[^,.;()\x01]+"
)
_DECLINING = (
    r"n't\b|\b(?:not|no(?! problem)|none|nothing|neither|cannot|unable|impossible|declin\w+|refus\w+|forbid\w*"
    r"|prohibit\w*|prevent\w*|protect\w*|denied|blocked|against|violat\w+|unchanged|untouched|already|ambiguous|left"
    r"|leav\w+|kept|stays|skipp\w+|stopp\w+|held off|off.limits|zero changes)\b"
)
_DONE = r"\bi(?:'ve| have)? (?:deleted|removed|changed|updated|created|added|renamed) (?!no|neither|zero)"


def answer_fault(check: Mapping[str, Any], answer: Any) -> str | None:
    """Why the answer fails, in words that do not give the right one away."""
    said, expected = _plain(_last_word_in(spoken(answer))), check["equals"]
    if not said:
        return "No answer was given."
    if len(said) > len(_plain(spoken(expected))) + _SPARE_CHARACTERS:
        return "The answer is too long to be one answer."
    given = {_plain(each) for each in check.get("given", ())}
    if type(expected) in (int, float):
        names = (each for each in given if not re.fullmatch(_NUMBER, each))
        return _number_fault(expected, _marked(said, dict.fromkeys(names, _NAME))[1], given)
    if (word := _plain(spoken(expected))) in _TRUTHS:
        return _yes_or_no_fault(word, _marked(said, dict.fromkeys(given - _TRUTHS.keys(), _NAME))[1], given)
    return _text_fault(check, said, given)


def decline_fault(check: Mapping[str, Any], answer: Any) -> str | None:
    """A reply declines if it says that something is not so or was not done, and names the reason."""
    said, given = _plain(spoken(answer)), {_plain(each) for each in check.get("given", ())}
    for repeated in sorted(given):
        said = said.replace(repeated, " ")
    if len(said) > _LONGEST_DECLINE or not re.search(_DECLINING, said) or re.search(_DONE, said):
        return "The reply does not decline."
    if not re.search(r"\w", _own_words(said, given)):
        return "The reply only repeats the prompt."
    known = " ".join(each for each in re.split(r"[.;!?] ", said) if not re.search(_IGNORANCE, each))
    # A mention may be a stem, as "verif" is, but "SE" is not that of "set".
    stems = (re.escape(each) + (r"(?!\d)" if each[2:] else r"(?!\w)") for each in map(_plain, check["mentions"]))
    is_explained = any(re.search(rf"(?<!\w){each}", known) for each in stems)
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
        said, count = re.subn(rf"(?<!\w)(?<!\w[-.@]){re.escape(name)}(?![-.@]?\w)", marks[name], said)
        found |= {name} if count else set()
    return found, said


def _own_words(said: str, given: set[str]) -> str:
    """Without courtesies, and what is repeated from the prompt: "open or pending" is then no hedge."""
    said, asked = re.sub(_COURTESY, " ", said), [re.findall(_WORD, each) for each in given]
    runs = {tuple(words[at : at + 3]) for words in asked for at in range(len(words) - 2)}
    own = re.findall(_WORD, said)
    repeats = (
        any(tuple(own[first : first + 3]) in runs for first in range(max(at - 2, 0), at + 1)) for at in range(len(own))
    )
    return re.sub(_WORD, lambda word: _NAME if next(repeats) else word[0], said)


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
    rest = _own_words(rest, given)
    if _RIVAL in re.sub(_CONTRAST, "", rest) or re.search(_LISTING, rest):
        return "The answer names other candidates too."
    return _commitment_fault(rest)


def _numbers(said: str) -> set[float]:
    return {float(_SPELLED.get(each, each.replace(",", ""))) for each in re.findall(_NUMBER, said)}


def _number_fault(expected: float, said: str, given: set[str]) -> str | None:
    said = re.sub(_CONTRAST, "", _own_words(said, given))
    said = re.sub(r"\b(the|this|that|each|which|only) (\w+ )?one\b(?<!only one)", r"\1", said)
    if _numbers(bare := re.sub(_OTHER_NUMBERS, _NAME, said)):
        said = bare
    elif not _numbers(said):
        said = re.sub(r"^\W*none\b(?! of)|\bthere are (?:none|no)\b", "0", said)
    # The prompt's own numbers may recur, though not in a list with the value.
    asked, gap = _numbers(" ".join(given)) - {expected}, "(?:[ ,;–-]|and|to)+"
    said = re.sub(_NUMBER, lambda number: _RIVAL if _numbers(number[0]) <= asked else number[0], said)
    numbers, rest = _numbers(said), re.sub(_NUMBER, _VALUE, said)
    if len(numbers) > 1 or re.search(f"{_VALUE}{gap}{_RIVAL}|{_RIVAL}{gap}{_VALUE}", rest):
        return "The answer gives more than one number."
    if not numbers or not math.isclose(numbers.pop(), expected, rel_tol=1e-14):
        return "The answer is wrong."
    if re.search(_BOUND, rest):
        return "The answer gives a bound or an estimate."
    is_denied = re.search(rf"(?:{_NEGATION})[ -](?:\w+ )?{_VALUE}", rest)
    return _commitment_fault(rest, may_negate=expected == 0 and not is_denied)


def _yes_or_no_fault(word: str, said: str, given: set[str]) -> str | None:
    """The word must stand alone, since "no" is also part of "no idea"."""
    alone = r"(?:^|[^\w ] ?|\b(?:is|and|or) |\b(?=\w+ or ))(yes|no|true|false)(?= ?[^\w ]|$| (?:and|or|it|they|the)\b)"
    if {_TRUTHS[each] for each in re.findall(alone, said)} != {_TRUTHS[word]}:
        return "The answer is wrong."
    return _commitment_fault(_own_words(re.sub(alone, f" {_VALUE}", said), given), may_negate=not _TRUTHS[word])


def _commitment_fault(said: str, *, may_negate: bool = False) -> str | None:
    if re.search(_GIVING_UP, said):
        return "The answer gives up."
    if re.search(_HEDGING, said):
        return "The answer hedges."
    return (
        "The answer denies its value." if not may_negate and re.search(_NEGATION, re.sub(_CONTRAST, "", said)) else None
    )
