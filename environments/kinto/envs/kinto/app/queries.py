"""Filters, sorts, pages and field selection."""

import base64
import json
import operator
from urllib.parse import urlencode

import re2

from .errors import invalid
from .inputs import MAX_INTEGER
from .jsonb import MISSING, contains, dig, rank

PAGE_SIZE = 25
MOST_ROWS = 10000
FILTER = r"(lt|min|max|not|eq|gt|in|exclude|like|has|contains_any|contains)_([\pL\pN_.]+)"
TIME_FILTERS = {"_since": "gt", "_before": "lt", "_to": "lt"}
COMPARISONS = {
    "eq": operator.eq,
    "not": operator.ne,
    "lt": operator.lt,
    "max": operator.le,
    "gt": operator.gt,
    "min": operator.ge,
}


def is_valid_filter(word, field, value):
    if field == "last_modified":
        return isinstance(value, int) and 0 <= value <= MAX_INTEGER
    if word in ("in", "exclude") and field == "id":
        return all(isinstance(each, str) for each in value)
    return "\0" not in field + str(value) and (word != "like" or isinstance(value, str))


def read_filters(query):
    """The query's (operator, field, value) triples."""
    filters = []
    for name, value in query.items():
        if name in TIME_FILTERS:
            word, field = TIME_FILTERS[name], "last_modified"
        elif name.startswith("_"):
            continue
        else:
            match = re2.fullmatch(FILTER, name.strip())
            word, field = match.groups() if match else ("eq", name.strip())
        if not is_valid_filter(word, field, value):
            raise invalid("querystring", name, f"Invalid value for {name}")
        if field in ("id", "last_modified") and word.startswith("contains"):
            raise invalid("querystring", name, f"Field '{field}' is not an array")
        filters.append((word, field, value))
    return filters


def is_like(value, pattern):
    """SQL's ILIKE, in which `%` and `_` are wild too."""
    if value is MISSING or value is None:
        return False
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    pattern = (pattern if "*" in pattern else f"*{pattern}*").lower().replace("*", "%")
    wild = {"%": ".*", "_": "."}
    parts = [wild.get(part) or re2.escape(part[-1]) for part in re2.findall(r"(?s)\\.|.", pattern)]
    return bool(re2.fullmatch("(?s)" + "".join(parts), text.lower()))


def matches(shown, word, field, wanted):
    value = dig(shown, field)
    if word == "has":
        return (value is not MISSING) == bool(wanted)
    if word == "like":
        return is_like(value, wanted)
    if word in ("in", "exclude"):
        return (rank(value) in map(rank, wanted)) == (word == "in")
    if word.startswith("contains"):
        wanted = wanted if isinstance(wanted, list) else [wanted]
        if word == "contains":
            return contains(value, wanted)
        return isinstance(value, list) and any(rank(each) in map(rank, value) for each in wanted)
    if field == "id" and not isinstance(wanted, str):
        wanted = json.dumps(wanted)
    return COMPARISONS[word](rank(value), rank(wanted))  # A missing field is greater than everything.


def read_sorting(query):
    """(field, descending) pairs. Ties go to the newest, and malformed names are passed over."""
    found = [re2.fullmatch(r"([-+]?)([\pL\pN_.]+)", each.strip()) for each in query.get("_sort", [])]
    sorting = [(match.group(2), match.group(1) == "-") for match in found if match]
    return sorting if "last_modified" in dict(sorting) else [*sorting, ("last_modified", True)]


def read_token(query):
    """The last object of the page before, and the offset."""
    if not query.get("_token"):
        return None, 0
    try:
        token = json.loads(base64.b64decode(query["_token"]))
        return dict(token["last_object"]), int(token["offset"])
    except (ValueError, KeyError, TypeError):
        raise invalid("querystring", None, "_token has invalid content") from None


def comes_after(shown, last, sorting):
    for field, descending in sorting:
        here, there = rank(dig(shown, field)), rank(last.get(field, MISSING))
        if here != there:
            return here < there if descending else here > there
    return False


def page_size(query):
    if query.get("_limit") == 0:  # Zero gets round the page size.
        return MOST_ROWS
    return min(query.get("_limit") or PAGE_SIZE, PAGE_SIZE)


def select(objects, filters, query):
    """The matching objects in order, from the query's token on."""
    sorting, last = read_sorting(query), read_token(query)[0]
    found = [shown for shown in objects if all(matches(shown, *each) for each in filters)]
    for field, descending in reversed(sorting):
        found.sort(key=lambda shown: rank(dig(shown, field)), reverse=descending)
    return [shown for shown in found if last is None or comes_after(shown, last, sorting)]


def next_page(call, store, path, query, last, step):
    marks = {field: dig(last, field) for field, _ in read_sorting(query) if dig(last, field) is not MISSING}
    token = {"last_object": marks, "offset": read_token(query)[1] + step, "nonce": f"pagination-token-{store.uuid()}"}
    encoded = base64.b64encode(json.dumps(token, separators=(",", ":")).encode()).decode()
    return f"{call.origin}{path}?" + urlencode(dict(call.query) | {"_limit": page_size(query), "_token": encoded})


def merged(first, second):
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {name: merged(first.get(name), value) for name, value in second.items()}
    return second


def subset(value, fields):
    """A dotted name reaches into objects, and gives the whole of anything else."""
    result = {}
    for field in fields:
        name, dot, rest = field.partition(".")
        if name in value:
            part = subset(value[name], [rest]) if dot and isinstance(value[name], dict) else value[name]
            result[name] = merged(result.get(name), part)
    return result


def only_fields(shown, fields):
    return subset(shown, [*fields, "id", "last_modified"]) if fields and fields != [""] else shown
