"""Filtering and sorting a collection."""

from itertools import takewhile

import re2

from soundstage import Refuse

from .main import LABELS, SCHEMA, error, find_item, id_by_key, is_id, linked_class, type_of
from .values import parse_date

NOT, AND, OR = "-2", "-3", "-4"


def fold(text):
    """SQLite folds the case of ASCII letters only."""
    return text.encode().lower().decode()


def path_type(cls, path):
    """The type at the end of a dotted path of links, or None if there is no such property."""
    *links, last = path.split(".")
    for name in links:
        kind = type_of(cls, name)
        if isinstance(kind, list):
            raise error(400, f"Multilink Traversal not allowed: {path}")
        if kind not in SCHEMA:
            return None
        cls = kind
    return type_of(cls, last)


def path_value(store, item, path):
    *links, last = path.split(".")
    for name in links:
        item = find_item(store, type_of(item.type, name), item[name])
        if item is None:
            return None
    return item[last]


def link_matches(terms, value):
    """Terms are alternatives; -1 is "none"; -2, -3 and -4 are not, and, or in reverse Polish order."""
    held = (value if isinstance(value, list) else [value] if value else []) or ["-1"]
    stack = []
    for term in terms:
        if term in (NOT, AND, OR):
            if len(stack) < (1 if term == NOT else 2):
                raise Refuse("A malformed filter expression is not modelled.")
            top = stack.pop()
            stack.append(not top if term == NOT else (all if term == AND else any)([top, stack.pop()]))
        else:
            stack.append(term in held)
    return any(stack)


def date_test(text):
    """A range `from;to`, or a whole day. What cannot be parsed, such as one exact moment, filters nothing."""
    try:
        if ";" in text:
            low, high = (parse_date(end.strip()) if end.strip() else None for end in text.split(";", 1))
            return lambda value: value is not None and (low or value) <= value <= (high or value)
        if re2.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            return lambda value: value is not None and value.startswith(text)
        parse_date(text)
    except ValueError:
        pass
    return lambda value: True


def value_test(store, kind, path, texts, exact):
    target = linked_class(kind)
    if target:
        terms = [term for text in texts for term in text.split(",") if term]
        terms = [term if is_id(term.removeprefix("-")) else id_by_key(store, target, term) for term in terms]
        return lambda value: link_matches(terms, value)
    if kind == "date":
        return date_test(texts[-1])
    if kind == "number":
        try:
            numbers = [float(term) for text in texts for term in text.split(",")]
        except ValueError:
            raise Refuse("This filter on a number is not modelled.") from None
        return lambda value: value in numbers
    if path == "id":
        return lambda value: value in texts
    if path == "content" or kind == "password":  # Neither is held in the database as it was sent.
        return lambda value: False
    if exact:
        return lambda value: all(value == text for text in texts)
    return lambda value: value is not None and all(fold(text) in fold(value) for text in texts)


def filtered(store, cls, items, filters):
    """`filters` maps names to lists of values. A name may end in `:` (exact) or `~` (substring, the default)."""
    for name, texts in filters.items():
        path = name[:-1] if name.endswith((":", "~")) else name
        kind = path_type(cls, path)
        if kind is None:
            raise error(400, f"Field {path} is not valid for {cls} class.")
        test = value_test(store, kind, path, texts, name.endswith(":"))
        items = [item for item in items if test(path_value(store, item, path))]
    return items


def sort_key(store, kind, value, descending):
    """Nothing sorts first. A link sorts by its target's order or label."""
    if value is None:
        return (0,)
    if isinstance(kind, list):
        return (1, sorted((sort_key(store, kind[0], id, descending) for id in value), reverse=descending))
    if kind in SCHEMA:
        name = "order" if "order" in SCHEMA[kind] else LABELS[kind]
        return sort_key(store, type_of(kind, name), store.get(kind, value)[name], descending)
    return (1, fold(value) if isinstance(value, str) else value)


def sort_terms(cls, text):
    terms = []
    for term in text.split(","):
        term = term.strip()
        if not term:
            raise error(400, f"Empty property for class {cls}.")
        path = term[1:] if term[0] in "+-" else term
        if path_type(cls, path) is None:
            raise error(403, f'User does not have search permission on "{cls}.{path}"')
        terms.append((path, term[0] == "-"))
    return terms


def ordered(store, cls, items, terms):
    """Sort by several properties; ties stay in order of id."""
    for path, descending in reversed(terms):
        kind = path_type(cls, path)
        if path == "id":
            items = sorted(items, key=lambda item: int(item["id"]), reverse=descending)
        elif path != "content":
            items = sorted(
                items,
                key=lambda item: sort_key(store, kind, path_value(store, item, path), descending),
                reverse=descending,
            )
    return items


def ordered_from(store, cls, items, terms, offset):
    """SQL skips the offset, but cannot sort by a multilink: that sort only sees the rows that are left."""
    in_sql = list(takewhile(lambda term: not isinstance(path_type(cls, term[0]), list), terms))
    rest = ordered(store, cls, items, in_sql)[offset:]
    return rest if in_sql == terms else ordered(store, cls, rest, terms)
