"""PocketBase's filter language: comparisons joined by && and ||, as in `(price < 5 || name ~ "fern") && stock > 0`."""

import operator

import re2

from soundstage import Refuse

from .main import failure

TOKEN = re2.compile(r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|&&|\|\||[()]|\??(?:!=|!~|<=|>=|[=~<>])|[-\w.@:]+)""")
NUMBER = re2.compile(r"-?\d+(\.\d+)?")
CONSTANTS = {"true": True, "false": False, "null": ""}
ORDERS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def parse(text, getter):
    """A test of a record. `getter(name)` gives a function that reads that field."""
    tokens = TOKEN.findall(text)
    if TOKEN.sub("", text).strip():
        raise failure(400)
    test = _joined(tokens, getter, "||") if tokens else lambda _: True
    if tokens:
        raise failure(400)
    return test


def _joined(tokens, getter, sign):
    def term():
        return _joined(tokens, getter, "&&") if sign == "||" else _comparison(tokens, getter)

    tests = [term()]
    while tokens[:1] == [sign]:
        tokens.pop(0)
        tests.append(term())
    return lambda record: (any if sign == "||" else all)(test(record) for test in tests)


def _comparison(tokens, getter):
    if (first := _take(tokens)) == "(":
        test = _joined(tokens, getter, "||")
        if _take(tokens) != ")":
            raise failure(400)
        return test
    # "?" means any of several values, and no field here has more than one.
    left, sign, right = _operand(first, getter), _take(tokens).removeprefix("?"), _operand(_take(tokens), getter)
    if sign in ("~", "!~"):
        return lambda record: _is_like(left(record), right(record)) == (sign == "~")
    if sign not in ORDERS:
        raise failure(400)
    return lambda record: ORDERS[sign](*_comparable(left(record), right(record)))


def _take(tokens):
    if not tokens:
        raise failure(400)
    return tokens.pop(0)


def _operand(token, getter):
    if token[0] in "\"'":
        return lambda _: token[1:-1].replace("\\" + token[0], token[0])
    if NUMBER.fullmatch(token):
        return lambda _: float(token)
    if token in CONSTANTS:
        return lambda _: CONSTANTS[token]
    if "@" in token or ":" in token or "_via_" in token:
        raise Refuse("Macros, modifiers and back-relations in filters are not written.")
    return getter(token)


def _text(value):
    return value if isinstance(value, str) else str(float(value)).removesuffix(".0")


def _is_like(value, pattern):
    pattern = _text(pattern) if "%" in _text(pattern) else f"%{_text(pattern)}%"
    return bool(re2.fullmatch("(?is)" + ".*".join(map(re2.escape, pattern.split("%"))), _text(value)))


def _comparable(left, right):
    """As in SQLite: the column's type decides, and any number is less than any text."""
    if isinstance(left, str):
        return left, _text(right)
    if isinstance(right, str) and not NUMBER.fullmatch(right):
        return 0, 1
    return float(left), float(right)
