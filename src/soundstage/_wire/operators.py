"""Comparison operators, and their spellings as prefixes, suffixes, members and symbols."""

from __future__ import annotations

import re

_SPELLINGS = {
    "eq": "eq equal equals exact is = == ?= : equalto isequalto relom relmm",
    "ieq": "iexact ieq eqi eql",
    "ne": "ne neq noteq notequal notequals not != <> ?!= n isnot exclude ! notequalto",
    "gt": "gt greater greaterthan after > ?> above",
    "gte": "gte ge gteq greaterorequal greaterthanequal greaterthanorequal greaterthanorequalto >= ?>= min since from",
    "lt": "lt less lessthan before < ?< below",
    "lte": "lte le lteq lessorequal lessthanequal lessthanorequal lessthanorequalto <= ?<= max until to",
    "in": "in inq any anyof oneof hassome overlap ov containedin",
    "nin": "nin notin notany none notcontainedin",
    "all": "all hasevery containsall cs",
    "contains": "contains icontains containsi ic co cont contl ct ~ ?~ substringof includes search has arraycontains "
    "pattern",
    "lacks": "notcontains ncontains nicontains notcontainsi nic !~ notlike nlike nilike nct excl excll",
    "like": "like ilike glob",
    "regex": "regex iregex regexp match matches =~",
    "starts": "startswith istartswith sw isw beginswith prefix start starts startsl ^ ~^",
    "ends": "endswith iendswith ew iew suffix end ends endsl ~$",
    "null": "isnull null empty isempty blank missing",
    "present": "exists notnull nnull nempty isnotnull notempty pr present",
    "between": "between range >< btw",
}
OPERATORS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
CONNECTIVES = {"and": "and", "or": "or", "not": "not", "nor": "nor"}
# `price=gte.5`, `price=gte:5`, `price=>=5`
_SPELLED_VALUE = re.compile(r"(not\.)?(?:([a-z]{2,12})[.:]|(>=|<=|><|!~|!=|[<>~!^]))(.*)", re.S)


def operator_named(spelling: str) -> str | None:
    """`gte` for `$gte`, `_gte`, `greater_than_equal` and `>=`."""
    return OPERATORS.get(spelling) or OPERATORS.get(re.sub(r"[$_ -]|(?<=.)insensitive$", "", spelling.lower()))


def connective_named(spelling: str) -> str | None:
    return CONNECTIVES.get(spelling.strip("$_").lower())


def spelled_operator(value: str) -> tuple[bool, str, str | list[str]] | None:
    """Whether the test is negated, its operator and its operand, for a value that starts with an operator."""
    match = _SPELLED_VALUE.fullmatch(value)
    operator = operator_named(match[2] or match[3]) if match else None
    if match is None or operator is None:
        return None
    operand = match[4]
    if operator in ("in", "nin", "all", "between"):
        return bool(match[1]), operator, [each.strip('" ') for each in re.split(r"[,|]", operand.strip("(){}[]"))]
    return bool(match[1]), operator, operand
