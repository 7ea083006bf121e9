"""Which arguments or headers name the operation, where one route serves many."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from soundstage._captures.exchange import Exchange
from soundstage._wire import conventions
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.naming import QUALIFIED_HEADERS, naming_values
from soundstage._wire.words import folded, words

# What such an argument is called in MediaWiki, WordPress, AWS, Flickr, Moodle, Matomo, OGC services and their like.
_OPERATIONS = {"action", "act", "op", "operation", "cmd", "command", "method", "do", "task", "request", "procedure"}
_OPERATIONS |= {"fn", "func", "function", "wsfunction", "call", "rpc", "route", "endpoint", "handler", "api", "verb"}
# These say what the operation is about, where another argument names it.
_SUBJECTS = {"module", "controller", "service", "resource", "entity", "object", "model", "class", "table", "c", "m"}
_VERBS = conventions.READ_VERBS | conventions.WRITE_VERBS
_WORD = re.compile(r"[A-Za-z/][\w./:#-]{0,120}")
_SCRIPT = re.compile(r"(\.(php\d?|cgi|as[hmp]x?|jsp|do|pl|py|svc|cfm)|/(api|rpc|ajax|gateway|exec|service))/?$", re.I)
_NEARLY_ALL, _MOST_READ = 0.8, 400


class _Sent(NamedTuple):
    # Its top-level arguments and its own headers, where they are words.
    values: dict[str, str]
    names: frozenset[str]
    exchange: Exchange


def named_by(template: str, exchanges: Sequence[Exchange], share: float) -> list[str]:
    """`share` is the route's share of all calls."""
    if qualified := [name for name in QUALIFIED_HEADERS if any(_sends(each, name) for each in exchanges[:20])]:
        return qualified[:1]
    is_gateway = bool(_SCRIPT.search(template)) or (share > 0.5 and "{" not in template)
    if not is_gateway and ("{" in template or share < 0.2):
        return []
    sent = [_sent(each) for each in exchanges[:: len(exchanges) // _MOST_READ + 1]]
    varied = _varied(sent)
    chosen = [name for name, calls in varied.items() if _names_operation(name, calls, is_gateway)]
    chosen = [name for name in chosen if _last_word(name) in _OPERATIONS] or chosen[:1]
    subjects = [name for name in varied if chosen and name not in chosen and _last_word(name) in _SUBJECTS]
    return subjects + chosen


def _sends(exchange: Exchange, header: str) -> bool:
    return bool(naming_values([header], {}, {}, dict(exchange.request.headers)))


def _sent(exchange: Exchange) -> _Sent:
    calls = recorded_calls(exchange, named=False)[0]
    arguments = calls[0].body | calls[0].query if calls else {}
    headers = {f"@{name}": value for name, value in exchange.request.headers if not name.startswith(("sec-", "x-http"))}
    values = {name: v for name, v in (arguments | headers).items() if name and type(v) is str and _WORD.fullmatch(v)}
    return _Sent(values, frozenset(arguments), exchange)


def _varied(sent: list[_Sent]) -> dict[str, dict[str, list[_Sent]]]:
    """The names that nearly every call sends, with more than one value; and the calls of each value."""
    found: dict[str, dict[str, list[_Sent]]] = defaultdict(lambda: defaultdict(list))
    for each in sent:
        for name, value in each.values.items():
            found[name][value].append(each)
    least = _NEARLY_ALL * len(sent)
    return {name: calls for name, calls in found.items() if len(calls) > 1 and sum(map(len, calls.values())) >= least}


def _names_operation(name: str, calls: dict[str, list[_Sent]], is_gateway: bool) -> bool:
    verbs = sum(not _VERBS.isdisjoint(words(value)) for value in calls) / len(calls)
    is_named = _last_word(name) in _OPERATIONS
    if not (is_named and is_gateway) and verbs < 0.6:
        return False
    answers = {value: [answer_body(each.exchange.response) for each in own[:3]] for value, own in calls.items()}
    if any(_is_stored(name, value, answer) for value, own in answers.items() for answer in own):
        return False
    shapes = {(own[0].names, _shape(answers[value][0])) for value, own in calls.items()}
    return (is_named and verbs >= 0.6) or (len(shapes) > 1 and (is_named or is_gateway))


def _is_stored(name: str, value: str, answer: Any, depth: int = 0) -> bool:
    """An entity has it as a field, so the argument filters by that field or sets it."""
    if isinstance(answer, list):
        return any(_is_stored(name, value, each, depth) for each in answer[:3])
    if not isinstance(answer, dict) or depth > 2:
        return False
    is_entity = any(folded(member) in conventions.ID_NAMES for member in answer) and "result" not in answer
    inner = (_is_stored(name, value, each, depth + 1) for each in answer.values())
    return (is_entity and answer.get(name) == value) or any(inner)


def _shape(answer: Any, depth: int = 0) -> Any:
    if isinstance(answer, dict) and depth < 2:
        return frozenset((name, _shape(each, depth + 1)) for name, each in answer.items())
    return isinstance(answer, list)


def _last_word(name: str) -> str:
    parts = [word for word in words(name) if word != "name"]
    return parts[-1] if parts else ""
