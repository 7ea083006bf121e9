"""Finding credentials in one header, one URL or one body."""

from __future__ import annotations

import contextlib
import csv
import functools
import io
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote

from soundstage._captures.pointers import child
from soundstage._captures.scrub.calls import Purpose, in_call, in_segments, in_xml_call, issued
from soundstage._captures.scrub.embedded import objects_in, parsed
from soundstage._captures.scrub.rules import (
    holds_inner_secret,
    holds_secret,
    is_id,
    is_opaque,
    is_random,
    is_store,
    may_have_shape,
    name_strength,
    shaped_secrets,
)


class Hit(NamedTuple):
    # A JSON pointer into the text; `/name` for a form field; empty where the text has no structure.
    pointer: str
    name: str
    value: str
    found_by: Literal["name", "shape"]


_NAME_HINT = re.compile(r"token|secret|pass|pw|key|auth|sess|cred|[cx]srf|cookie|jwt|nonce|otp|sig|code=|app_?id")
_NAME = r"(?P<name>[\w.\[\]%-]{2,64}+)"
# Ways in which markup, scripts, queries and links pair a name with a value. All are bounded, so none is quadratic.
_PAIRINGS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"""(?<![\w.%-]){_NAME}\\?["']?\s{{0,8}}[:=]\s{{0,8}}\\?(?P<q>["'])(?!\\?(?P=q))"""
        r"(?P<value>[^\n]{1,4096}?)\\?(?P=q)",
        rf"<(?:\w+:)?{_NAME}(?: [^<>]{{0,256}})?>(?P<value>[^<>]{{1,4096}})</",
        rf"""name=["']{_NAME}["'][^<>]{{0,256}}?\b(?:value|content)=["'](?P<value>[^"'<>]{{1,4096}})""",
        rf"""=(?:(?<=\bvalue=)|(?<=\bcontent=))["'](?P<value>[^"'<>]{{1,4096}})["'][^<>]{{0,256}}?\bname=["']{_NAME}""",
        rf'; name="?{_NAME}"?\r?\n(?:[^\r\n]{{1,256}}\r?\n){{0,4}}\r?\n(?P<value>[^\r\n]{{1,4096}})',
        rf'; name="?{_NAME}"?; filename=(?:[^\r\n]{{1,256}}\r?\n){{1,5}}\r?\n(?P<value>[\w+/=.~-]{{16,4096}})\r?\n',
        r"""type=["']?(?P<name>password)\b[^<>]{0,256}?\bvalue=["'](?P<value>[^"'<>]{1,4096})""",
        rf"""(?m)^[ \t]{{0,16}}(?:export )?{_NAME}(?:=|: | = )(?P<value>[^\s"'&]{{4,4096}})\r?$""",
        rf"<(?:\w+:)?{_NAME}(?: [^<>]{{0,256}})?>\s{{0,64}}<!\[CDATA\[(?P<value>[^\n]{{1,4096}}?)\]\]>",
        rf"<name>{_NAME}</name>\s{{0,64}}<value>\s{{0,64}}(?:<string>)?(?P<value>[^<>]{{1,4096}})</",
        # Connection strings and path parameters, then command lines.
        rf"""(?:; ?|^| (?=pass)){_NAME}=(?P<value>[^\s;&?#"'<>\\]{{4,4096}})""",
        rf"""--(?<![\w-]--){_NAME}(?:=| (?=[^\s\d-]{{0,64}}\d|\w{{20}}))(?P<value>[^\s"'<>\\]{{4,4096}})""",
    )
)
# A random value is that of the name before it, in any syntax: `setItem("token", "...")`, `-H "X-Api-Key: ..."`.
_BESIDE = re.compile(
    rf"""(?<![\w.%-]){_NAME}(?:[\\"'`\]> ]{{0,4}}[:=,] ?[\\"'`]{{0,6}}|["']?>|["']? value=["']?| )"""
    r"""(?:(?i:basic|bearer|token) )?(?P<value>[\w+/~-][\w+/.~-]{18,4096}[\w+/~-]={0,2})(?![\w(])"""
)
_INLINE_SCRIPT = re.compile(r"(?is)(<script\b[^<>]{0,1024}>)(.*?)(?=</script|\Z)")
_PASSWORD_LIKE = re.compile(r"(?=.*\d)[\w!@#$%^&*.-]{6,}")
_LINK_PARAMETER = re.compile(rf"""[?&#](?:amp;)?{_NAME}=(?P<value>[^\s&#"'<>\\]{{1,4096}})""")
# `a=1, token=...`, and another header quoted whole. A policy's `'nonce-...'` has no such pairing.
_IN_HEADER = re.compile(
    rf"""(?<![\w.%-]){_NAME}(?:=|: ?|(?<=[Tt]oken|..[Kk]ey) (?=\S{{16}}))"""
    rf"""(?:(?i:basic|bearer|token) )?(?P<value>[^\s,;&"'<>]{{6,4096}})"""
)
# Between the quotes of two strings in a script: `'&nonce=' + nonce + '&page='`.
_CODE = re.compile(r" ?\+ ?[\w.$()\[\]]+ ?\+ ?|\W{1,4}")
_MEMBER_OR_ROUTE = re.compile(r"(?:this|[A-Za-z_]{1,2})\.[A-Za-z_]\w*(?:[.=|]|$)|(?:[A-Z]{3,6}:)?/[a-z_-]{2,}/")
# In a URL these carry API keys, OAuth codes and sign-in tickets; in a body they are mostly plain data.
_POSSIBLE_IN_URLS = frozenset({"key", "code", "ticket"})
# Members that hold the credential which their parent, or a sibling, names.
_VALUE_MEMBERS = frozenset({"value", "Value", "key", "old", "new", "code"})
_LABEL_MEMBERS = ("name", "Name", "key", "Key", "field", "setting")
# Headers that may hold a key under any vendor's name. The other `-Key` headers address data.
_KEY_HEADER = re.compile(r"(?i)x-(?!.*(?:idempot|cache|partition|request|routing|public|object)).*-key")
_CREDENTIAL_LISTS = frozenset({"authentication", "x-auth", "x-authentication", "sec-websocket-protocol"})
_SHORTEST_CARRIER = 12
_SHORTEST_SECRET_NAME = 20
_DEEPEST_LINK = 2
_LONGEST_REPEATED = 16384


def in_header(name: str, value: str) -> Iterator[Hit]:
    if holds_secret(name, value) or (is_random(value) and _KEY_HEADER.fullmatch(name)):
        yield Hit("", name, value, "name")
    elif name.lower() in _CREDENTIAL_LISTS:
        yield from (Hit("", name, each, "name") for each in re.split(r"[\s,]+", value) if is_random(each))
        yield from in_string(value)
    else:
        inner = ((match["name"], unquote(match["value"])) for match in _IN_HEADER.finditer(value))
        hits = {each: Hit("", label, each, "name") for label, each in inner if holds_secret(label, each, answered=True)}
        yield from (hits | {hit.value: hit for hit in in_string(value)}).values()


def in_path(path: str) -> Iterator[Hit]:
    path = unquote(path)
    shaped = {hit.value: hit for hit in in_string(path)}
    yield from shaped.values()
    yield from (Hit("", "", value, "name") for value in in_segments(path) if value not in shaped)


def in_form(text: str, *, url: bool = False) -> Iterator[Hit]:
    fields = parse_qsl(text, keep_blank_values=True)
    url = url or "grant_type=" in text  # OAuth's code comes back in a form.
    for name, value in fields:
        pointer, (parent, _, own) = child("", name), name.removesuffix("]").rpartition("[")
        yield from in_string(name)
        if (
            holds_secret(name, value)
            or holds_inner_secret(parent, own, value, True)
            or (url and _is_url_key(name, value))
        ):
            yield Hit(pointer, name, value, "name")
        else:
            yield from (hit._replace(pointer=pointer) for hit in in_string(value))
    if "variables=" in text:
        yield from (Hit("/variables", "", value, "name") for _, value in in_call(dict(fields)))


def in_body(text: str, media_type: str | None, *, answered: bool, purpose: Purpose = None) -> Iterator[Hit]:
    """`purpose` is that of the call which this body answers."""
    named = list(_in_body(text, media_type, answered))
    yield from named
    if purpose:
        known, document = {hit.value for hit in named}, parsed(text)
        for pointer, value in issued(text if document is None else document, purpose):
            if value not in known:
                yield Hit(pointer, "", value, "name")


def _in_body(text: str, media_type: str | None, answered: bool) -> Iterator[Hit]:
    kind = media_type or ""
    # `curl -d` calls JSON a form, so the text has the last word.
    if text.lstrip("\ufeff \t\r\n")[:1] in ("{", "[") and (document := parsed(text)) is not None:
        yield from _in_json(document, answered, within_strings=_may_carry(text))
        yield from (Hit(pointer, "", value, "name") for pointer, value in (() if answered else in_call(document)))
    elif is_form(text, kind):
        yield from in_form(text)
    else:
        yield from _in_free_text(text, answered, script=is_source(kind))
        yield from (Hit("", "", value, "name") for value in in_xml_call(text))
        if kind.endswith(("csv", "tab-separated-values")):
            yield from _in_table(text, answered)


def _in_table(text: str, answered: bool) -> Iterator[Hit]:
    """A cell goes by its column's name."""
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    with contextlib.suppress(csv.Error):  # A cell is too long to read on. The rest was searched as text.
        named = [(at, name) for at, name in enumerate(next(rows, [])) if name_strength(name) != "none"]
        for row in rows if named else ():
            cells = ((name, row[at]) for at, name in named if at < len(row))
            yield from (Hit("", *cell, "name") for cell in cells if holds_secret(*cell, answered=answered))


def is_source(media_type: str | None) -> bool:
    return "script" in (media_type or "") or "css" in (media_type or "")


def is_form(text: str, media_type: str | None) -> bool:
    kind = media_type or ""
    return kind.endswith("/x-www-form-urlencoded") or (
        "json" not in kind and "=" in text and not re.search(r"[\s<]", text)
    )


def in_string(text: str, *, answered: bool = False) -> Iterator[Hit]:
    """Credentials inside a value whose own name says nothing: a link, a GraphQL query, JSON in a string."""
    if len(text) >= _SHORTEST_CARRIER:
        yield from _in_free_text(text, answered)


def _may_carry(text: str) -> bool:
    """Whether any string in this JSON text could hold a credential. One look at the whole is far quicker than many."""
    # Only these two escapes can hide a shape or a name from a search of the whole.
    if "\\u" in text or "\\/" in text or may_have_shape(text):
        return True
    has_pairs = any(mark in text for mark in ("=", "<", "'", "\\", "--")) or text.count(": ") > text.count('": ')
    return has_pairs and _NAME_HINT.search(text.lower()) is not None


def _in_json(document: Any, answered: bool, *, within_strings: bool) -> Iterator[Hit]:
    # A stack of iterators: document order, without recursion.
    stack: list[tuple[str, str, Any, Iterator[tuple[Any, Any]]]] = [("", "", document, _members(document))]
    while stack:
        pointer, parent_name, parent, members = stack[-1]
        for key, value in members:
            name = key if type(key) is str else parent_name
            kind = type(value)
            if type(key) is str and len(key) >= _SHORTEST_SECRET_NAME:
                yield from _in_name(key, parent_name, pointer)
            if kind is dict or kind is list:
                # What is under {"credentials": {"aws": {...}}} is still in the store.
                is_shelf = kind is dict and is_store(parent_name) and name_strength(name) == "none"
                stack.append((child(pointer, key), parent_name if is_shelf else name, value, _members(value)))
                break
            if kind is str:
                if key in _VALUE_MEMBERS or (key == 1 and len(parent) == 2 and _is_header_pair(parent)):
                    name = parent[0] if key == 1 else _lent_name(key, parent, parent_name)
                direct = type(parent) is dict and pointer.endswith(parent_name)
                if holds_secret(name, value, answered=answered) or holds_inner_secret(parent_name, name, value, direct):
                    yield Hit(child(pointer, key), name, value, "name")
                elif within_strings and len(value) >= _SHORTEST_CARRIER:
                    hits = (_in_repeated_text if len(value) <= _LONGEST_REPEATED else _in_free_text)(value, answered)
                    yield from (hit._replace(pointer=child(pointer, key)) for hit in hits)
            elif kind is int and value > 999 and name_strength(name) == "certain":
                yield Hit(child(pointer, key), name, str(value), "name")
        else:
            stack.pop()


def _in_name(key: str, parent_name: str, pointer: str) -> Iterator[Hit]:
    """A map may be keyed by its secrets: {"tokens": {"4f9a...": {...}}}. The pointer stops short of the name."""
    yield from (hit._replace(pointer=pointer) for hit in in_string(key))
    if is_random(key) and not is_id(key) and holds_secret(parent_name, key):
        yield Hit(pointer, "", key, "name")


def _lent_name(key: str, parent: dict[str, Any], parent_name: str) -> str:
    """The name of the value in {"name": "api_key", "value": ...} and in {"token": {"value": ...}}."""
    if key == "code":
        return "auth_code" if "grant_type" in parent else key
    if key == "value" and parent.get("type") == "password":
        return "password"
    labels = map(parent.get, _LABEL_MEMBERS if key.lower() == "value" else ())
    return next((each for each in labels if isinstance(each, str) and name_strength(each) != "none"), parent_name)


def _is_header_pair(pair: list[Any]) -> bool:
    """["X-Api-Key", "..."], but not a list of names such as ["password", "email"]."""
    name, value = pair
    return type(name) is str and name_strength(name) == "certain" and any(map(is_opaque, value.split()))


def _in_free_text(text: str, answered: bool, *, script: bool = False) -> list[Hit]:
    hits = {value: Hit("", "", value, "shape") for value in shaped_secrets(text)}
    if ("=" in text or '"' in text or "<" in text or ": " in text or "--" in text) and _NAME_HINT.search(text.lower()):
        named = _in_program(text, answered) if script else _in_document(text, answered)
        hits |= {value: Hit("", name, value, "name") for name, value in named}
    return list(hits.values())


# An entity's strings come again in each list that shows it.
_in_repeated_text = functools.lru_cache(maxsize=1024)(_in_free_text)


def _in_document(text: str, answered: bool) -> Iterator[tuple[str, str]]:
    parts = _INLINE_SCRIPT.split(text)
    scripts = parts[2::3]
    del parts[2::3]
    yield from _named("".join(parts), answered)
    for script in scripts:
        yield from _in_program(script, answered, inline=True)
    # A page's data is large, and its strings have just been searched as text.
    for document in objects_in(text):
        yield from ((hit.name, hit.value) for hit in _in_json(document, answered, within_strings=not scripts))


def _in_program(text: str, answered: bool, *, inline: bool = False) -> Iterator[tuple[str, str]]:
    """A program's source names passwords all the time, and rarely holds one. A page's own script may be given one."""
    for name, value in _named(text, answered):
        in_strings = (opening + value for opening in ('"', "'", f"?{name}=", f"&{name}="))
        is_given = inline and _PASSWORD_LIKE.fullmatch(value) and any(map(text.__contains__, in_strings))
        if is_given or _is_constant(name, value):
            yield name, value


def _named(text: str, answered: bool, depth: int = _DEEPEST_LINK) -> Iterator[tuple[str, str]]:
    yield from (pair for pair in _pairs(text) if holds_secret(*pair, answered=answered))
    for match in _LINK_PARAMETER.finditer(text):
        name, value = unquote(match["name"]), unquote(match["value"])
        if holds_secret(name, value) or _is_url_key(name, value):
            yield name, value
        elif depth and value != match["value"]:
            yield from _named(value, answered, depth - 1)


def _is_constant(name: str, value: str) -> bool:
    """In a program, and not its code, a route, or a class that is named after its member: a dummy would break those."""
    return is_opaque(value) and not _MEMBER_OR_ROUTE.match(value) and not value.startswith(f"{name}--")


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    for pairing in _PAIRINGS:
        for match in pairing.finditer(text):
            if name_strength(match["name"]) != "none" and not _CODE.fullmatch(match["value"]):
                yield match["name"], match["value"]
    for name, value in _BESIDE.findall(text):
        if name_strength(name) != "none" and is_random(value) and not is_id(value):
            yield name, value


def _is_url_key(name: str, value: str) -> bool:
    is_path = "/" in value[2:] and not value.endswith("=")
    return name.lower() in _POSSIBLE_IN_URLS and len(value) >= 20 and is_opaque(value) and not is_path


def _members(container: Any) -> Iterator[tuple[Any, Any]]:
    return iter(container.items()) if type(container) is dict else enumerate(container)
