"""Filter languages, as text and as trees, read into one kind of predicate.

One lenient grammar covers SQL, OData, SCIM, AIP-160, NQL, RSQL and PocketBase, which differ in spelling far more than
in structure. Field names stay as they were spelled: `["test", "author.name", "eq", "Ada"]`.
"""

from __future__ import annotations

import re
from typing import Any, TypeVar

from soundstage._limits import limit
from soundstage._values import Predicate
from soundstage._wire.operators import connective_named, operator_named, spelled_operator

_Inside = TypeVar("_Inside")
_SPACE = re.compile(r"\s*")
_NAME = re.compile(r"urn:[\w:.-]+|(?:`[^`]*`|[\w@$]+)(?:[./](?:`[^`]*`|\"[^\"]*\"|[\w@$-]+))*")
_SYMBOL = re.compile(r"=[a-z]+=|:-|:?(?:\??(?:>=|<=|!=|!~|<>|==|=~|~\^|~\$|[=<>~]))|:")
_WORDS = re.compile(r"(?:(?:is\s+)?not\s+|is\s+(?=null|empty))?[a-z_]+\b", re.I)
_QUOTED = re.compile(r"'((?:[^'\\]|\\.|'')*)'|\"((?:[^\"\\]|\\.)*)\"", re.S)
_BARE = re.compile(r"[^\s()\[\],+;&|]+")
_AND = re.compile(r"&&|[+;]|~?and\b", re.I)
_OR = re.compile(r"\|\||,|~?or\b", re.I)
_NOT = re.compile(r"~?not\b|!(?=\s*[(\w])|-(?=[a-z(])", re.I)
_TRIPLE = re.compile(r"([\w.]+)(\|\|?|[:,;])(\$?[A-Za-z]+)(?:\2(.*))?", re.S)
_BRACKETED_TRIPLE = re.compile(r"\(([\w .]+),(\w+)(?:,(?:exactDate,)?([^()]*))?\)")
_CONSTANTS = {"true": True, "false": False, "null": None}
# Members of a condition that is spelled as an object: {"field": "age", "op": "gt", "value": 3}
_FIELD_MEMBERS = ("field", "col", "column", "name", "key", "property", "attribute", "path", "filter", "id")
_OPERATOR_MEMBERS = ("operator", "op", "opr", "comparator", "condition")
_CONNECTIVE_MEMBERS = ("conjunction", "logic", "combinator", "operator", "filterOperator")


class UnreadableFilterError(ValueError):
    pass


def read_filter(value: Any, name: str = "", colon: str = "") -> Predicate:
    """`name` is the argument's own, which may be a connective. `colon` is the operator of `a:b`, if not equality."""
    if connective_named(name):
        return _tree({name: value}, "", 0)
    if isinstance(value, str):
        return _triple(value) or _Parser(value, colon).whole()
    return _tree(value, "", 0)


def _triple(spelled: str) -> Predicate | None:
    """A field, an operator and a value with one mark between them: `age||$gt||3`, `age:gt:3`, `age,gt,3`."""
    match = _TRIPLE.fullmatch(spelled)
    operator = operator_named(match[3]) if match else None
    if match is None or operator is None or (match[4] is None and operator not in ("null", "present")):
        return None
    return ["test", match[1], operator, True if match[4] is None else match[4]]


def is_domain(value: Any) -> bool:
    """A list of triples, such as [["name", "=", "Ada"]]."""
    return isinstance(value, list) and any(
        type(each) is list and len(each) == 3 and operator_named(str(each[1])) for each in value
    )


def _check_depth(depth: int) -> None:
    if depth > limit("filter_depth"):
        raise UnreadableFilterError(f"it nests deeper than {limit('filter_depth')} (SOUNDSTAGE_MAX_FILTER_DEPTH)")


def _tree(node: Any, field: str, depth: int) -> Predicate:
    _check_depth(depth)
    if isinstance(node, list) and not field:
        if len(node) == 3 and all(isinstance(each, str) for each in node[:2]) and operator_named(node[1]):
            return ["test", node[0], operator_named(node[1]), node[2]]
        joiner = connective_named(node[0]) if node and isinstance(node[0], str) else None
        return [joiner or "and", *(_tree(each, "", depth + 1) for each in node[bool(joiner) :])]
    if not isinstance(node, dict):
        if not field:
            return _triple(str(node)) or _Parser(str(node)).whole()
        return ["test", field, "in" if isinstance(node, list) else "eq", node]
    if condition := _condition(node):
        return condition
    joiner = next((name for name in _CONNECTIVE_MEMBERS if connective_named(str(node.get(name)).strip("_"))), None)
    parts = [_member(key, value, field, depth) for key, value in node.items() if key != joiner]
    parts = [each for part in parts for each in (part[1:] if joiner and part[0] == "and" else [part])]
    return [connective_named(node[joiner]) if joiner else "and", *parts]


def _member(key: str, value: Any, field: str, depth: int) -> Predicate:
    if connective := connective_named(key):
        if isinstance(value, str) and value.startswith("("):
            return [connective, *map(_dotted_test, re.split(r",(?![^()]*\))", value[1:-1]))]
        parts = [_tree(each, field, depth + 1) for each in (value if isinstance(value, list) else [value])]
        return ["not", ["or", *parts]] if connective in ("not", "nor") else [connective, *parts]
    if key in ("$options", "mode", "__type", "className"):
        return ["and"]
    if field and key.strip("$_") in ("some", "is", "elemMatch", "match") and isinstance(value, dict):
        return _tree(value, field, depth + 1)
    if field and key.strip("$_") == "none" and isinstance(value, dict):
        return ["not", _tree(value, field, depth + 1)]
    if field and (operator := operator_named(key)):
        return ["test", field, operator, value]
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        return _tree(value, "", depth + 1)
    return _tree(value, f"{field}.{key}" if field else key, depth + 1)


def _condition(node: dict[str, Any]) -> Predicate | None:
    field = next((node[name] for name in _FIELD_MEMBERS if isinstance(node.get(name), str)), None)
    spelled = next((node[name] for name in _OPERATOR_MEMBERS if isinstance(node.get(name), str)), None)
    spelled = "eq" if node.keys() == {"field", "value"} else spelled
    if field is None or spelled is None:
        return None
    if operator_named(spelled) is None:
        raise UnreadableFilterError(f"the operator {spelled!r} is not known")
    return ["test", field, operator_named(spelled), node.get("value", node.get("val", node.get("values", True)))]


def _dotted_test(spelled: str) -> Predicate:
    field, _, rest = spelled.partition(".")
    found = spelled_operator(rest)
    if found is None:
        raise UnreadableFilterError(f"{spelled!r} has no operator")
    test = ["test", field, found[1], found[2]]
    return ["not", test] if found[0] else test


class _Parser:
    def __init__(self, source: str, colon: str = "") -> None:
        self._source, self._at, self._colon = source, 0, colon

    def whole(self) -> Predicate:
        predicate = self._either(0) if self._source.strip() else ["and"]
        if self._source[self._at :].strip():
            raise self._stuck()
        return predicate

    def _either(self, depth: int) -> Predicate:
        _check_depth(depth)
        parts = [self._both(depth)]
        while self._take(_OR):
            parts.append(self._both(depth))
        return parts[0] if len(parts) == 1 else ["or", *parts]

    def _both(self, depth: int) -> Predicate:
        parts = [self._single(depth)]
        # In a URL, NQL's plus sign arrives as a space.
        while self._take(_AND) or not (self._sees(_OR) or self._source[self._at :].lstrip()[:1] in ("", ")")):
            parts.append(self._single(depth))
        return parts[0] if len(parts) == 1 else ["and", *parts]

    def _single(self, depth: int) -> Predicate:
        _check_depth(depth)
        if self._take(_NOT):
            return ["not", self._single(depth + 1)]
        if (triple := self._sees(_BRACKETED_TRIPLE)) and (operator := operator_named(triple[2])):
            self._at = triple.end()
            return ["test", triple[1], operator, True if triple[3] is None else _CONSTANTS.get(triple[3], triple[3])]
        if self._take_text("("):
            return self._closed(self._either(depth + 1))
        name = self._name()
        if self._source.startswith("(", self._at):
            return self._function(name)
        if self._take_text(":-"):
            return ["not", self._comparison(name, ":")]
        spelled = self._take(_SYMBOL) or (None if self._sees(_AND) or self._sees(_OR) else self._take(_WORDS))
        if spelled is None:
            return ["test", name, "eq", True]
        return self._comparison(name, spelled[0])

    def _comparison(self, name: str, spelled: str) -> Predicate:
        if spelled == ":" and self._colon:
            return ["test", name, self._colon, self._value()]
        operator = operator_named(spelled) or operator_named(spelled.lstrip(":")) or operator_named(spelled.strip("="))
        if operator is None:
            raise UnreadableFilterError(f"the operator {spelled!r} is not known")
        value = True if operator in ("null", "present") else self._value()
        if isinstance(value, list) and operator in ("eq", "ne"):
            operator = "in" if operator == "eq" else "nin"
        return ["test", name, operator, value]

    def _function(self, called: str) -> Predicate:
        """`contains(name,'a')` and `name.contains('a')`."""
        holder, _, function = called.rpartition(".")
        operator = operator_named(function)
        self._take_text("(")
        if function.lower() in ("tolower", "lower", "toupper", "upper"):
            name = self._closed(self._name())
            spelled = self._take(_SYMBOL) or self._take(_WORDS)
            test = self._comparison(name, spelled[0] if spelled else "")
            return [*test[:2], "ieq" if test[2] == "eq" else test[2], test[3]]
        if operator is None:
            raise UnreadableFilterError(f"the function {function!r} is not known")
        if not holder and self._sees(_QUOTED):
            # OData 2 has `substringof('a',name)`.
            value = self._scalar()
            self._take_text(",")
            return self._closed(["test", self._name(), operator, value])
        if not holder:
            holder = self._name()
            holder = self._closed(self._name()) if self._take_text("(") else holder
            self._take_text(",")
        return self._closed(["test", holder, operator, self._value()])

    def _value(self) -> Any:
        for opening, closing in ("[]", "()"):
            if self._take_text(opening):
                values = []
                while not self._take_text(closing):
                    values.append(self._scalar())
                    self._take_text(",")
                return values
        return self._scalar()

    def _scalar(self) -> Any:
        if quoted := self._take(_QUOTED):
            return re.sub(r"\\(.)|'(')", r"\1\2", quoted[1] if quoted[1] is not None else quoted[2])
        if bare := self._take(_BARE):
            return _CONSTANTS.get(bare[0].lower(), bare[0])
        raise self._stuck()

    def _name(self) -> str:
        if name := self._take(_NAME):
            return re.sub(r"[`\"]", "", name[0]).replace("/", ".")
        raise self._stuck()

    def _closed(self, inside: _Inside) -> _Inside:
        if not self._take_text(")"):
            raise self._stuck()
        return inside

    def _sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        space = _SPACE.match(self._source, self._at)
        return pattern.match(self._source, space.end() if space else self._at)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self._sees(pattern):
            self._at = match.end()
        return match

    def _take_text(self, spelled: str) -> bool:
        return self._take(re.compile(re.escape(spelled))) is not None

    def _stuck(self) -> UnreadableFilterError:
        return UnreadableFilterError(f"it cannot be read from character {self._at + 1} on")
