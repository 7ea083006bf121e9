"""Credentials that have no name of their own, and are told by the call that carries them.

A sign-in may take its password by position, and answer with a bare token, or with one called `key` or `id`.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal

from soundstage._captures.pointers import child
from soundstage._captures.scrub.embedded import parsed
from soundstage._captures.scrub.rules import holds_secret, is_random, is_secret_name

Purpose = Literal["sign-in", "keys", "password"] | None
# A JSON pointer, and the value there.
Found = tuple[str, str]

_SIGN_IN = re.compile(r"(?i)(?:^|[^a-z]|(?<=[a-z])(?=(?-i:[A-Z])))(?:log.?[io]n|sign.?in|authenticate|auth)$")
_KEYS = re.compile(r"(?i)(?:token|(?:^|api.?|access.?)key)s?$")
_METHOD = re.compile(r'"method"\s*:\s*"([\w./-]{1,128})"|<methodName>\s*([\w./-]{1,128})')
_XML_STRING = re.compile(r"<value>\s*(?:<string>)?([^<>]*[^<>\s][^<>]*)</")
_GRAPHQL_VARIABLE = re.compile(r"\b(\w{2,64}+)\s*:\s*\$(\w+)")
_LINK_WORDS = re.compile(r"(?i)reset|confirm|verify|activate|invite|magic.?link")
_ISSUED_MEMBERS = frozenset({"", "result", "data", "key", "value", "sha1", "ticket"})
# Longer than the ids of things: a UUID has 36 characters.
_SHORTEST_ISSUED_ID = 40
_SHORTEST_PASSWORD = 8
# A call names its procedure within this many characters.
HEAD = 2048


def purpose_of(path: str, sent: str) -> Purpose:
    """By the end of the path, or by the name of the remote procedure."""
    return _purpose(path, *(json or xml for json, xml in _METHOD.findall(sent[:HEAD]))) if sent else _purpose(path)


@functools.lru_cache(maxsize=4096)
def _purpose(path: str, *procedures: str) -> Purpose:
    segments = path.strip("/").split("/")
    names = [segments[-1].removesuffix(".json"), *procedures]
    if any(map(_SIGN_IN.search, names)):
        return "sign-in"
    if names[0].lower() in ("password", "passphrase", "secret"):
        return "password"
    return "keys" if any(map(_KEYS.search, [*names, *segments[-2:-1]])) else None


def issued(answer: Any, purpose: Purpose) -> Iterator[Found]:
    """`answer` is parsed JSON, or else text."""
    if isinstance(answer, str) and answer.lstrip().startswith("<"):
        answer = _XML_STRING.findall(answer)[:1] if "<struct>" not in answer else None
    stack: list[tuple[str, str, Any]] = [("", "", answer)]
    while stack:
        pointer, name, value = stack.pop()
        if isinstance(value, dict):
            stack += [(child(pointer, key), key, each) for key, each in value.items()]
        elif isinstance(value, list):
            stack += [(child(pointer, index), name, each) for index, each in enumerate(value)]
        elif isinstance(value, str) and _may_be_issued(value := value.strip(), purpose):
            is_session = purpose == "sign-in" and pointer == "/id" and len(value) >= _SHORTEST_ISSUED_ID
            if is_session or name in _ISSUED_MEMBERS:
                yield pointer, value


def _may_be_issued(value: str, purpose: Purpose) -> bool:
    """A password need not be random, but a plain word there is an outcome, such as `updated`."""
    if purpose == "password" and len(value) >= _SHORTEST_PASSWORD and re.search(r"[^A-Za-z_ .-]", value):
        return holds_secret("password", value, answered=True)
    return is_random(value)


def in_call(document: Any, pointer: str = "") -> Iterator[Found]:
    """A remote procedure's password by position, and a GraphQL variable that is passed as a credential."""
    if isinstance(document, list) and not pointer:
        for index, each in enumerate(document):
            yield from in_call(each, child(pointer, index))
    if not isinstance(document, dict):
        return
    if isinstance(method := document.get("method"), str):
        for name in ("params", "args"):
            if isinstance(arguments := document.get(name), dict):
                yield from in_call(arguments, child(pointer, name))
            elif isinstance(arguments, list) and _SIGN_IN.search(method):
                # The user comes first, and options come last.
                texts = [(at, each) for at, each in enumerate(arguments) if isinstance(each, str)]
                if not any(isinstance(each, dict) and any(map(is_secret_name, each)) for each in arguments):
                    yield from ((child(child(pointer, name), at), each) for at, each in texts[1:][-1:] if each)
    if isinstance(query := document.get("query"), str):
        yield from _in_variables(pointer, query, document.get("variables"))


def _in_variables(pointer: str, query: str, variables: Any) -> Iterator[Found]:
    variables = parsed(variables) if isinstance(variables, str) else variables
    for name, variable in _GRAPHQL_VARIABLE.findall(query) if isinstance(variables, dict) else ():
        value = variables.get(variable)
        if isinstance(value, str) and not is_secret_name(variable) and holds_secret(name, value):
            yield child(child(pointer, "variables"), variable), value


def in_xml_call(text: str) -> list[str]:
    is_sign_in = "<methodName>" in text[:HEAD] and purpose_of("", text) == "sign-in"
    return _XML_STRING.findall(text.partition("<struct>")[0])[1:][-1:] if is_sign_in else []


def in_segments(path: str) -> Iterator[str]:
    """What follows `/reset-password/` or `/token/`."""
    for name, value in pairwise(path.split("/")):
        # After a plural, such as `/secrets/`, comes an id.
        if is_random(value) and not name.endswith("s") and (is_secret_name(name) or _LINK_WORDS.fullmatch(name)):
            yield value
