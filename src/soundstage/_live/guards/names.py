"""What a request is called, as the guards read it."""

from __future__ import annotations

import posixpath
import re
from urllib.parse import unquote

from soundstage._runtime.messages import Request
from soundstage._wire.calls import Call, MalformedRequestError, calls_in, query_pairs
from soundstage._wire.routes import pieces_of
from soundstage._wire.words import split

_PROCEDURE = re.compile(rb'(?s).{0,400}?(?:mutation[^{]*\{\s*(?:\w+\s*:\s*)?|"method"\s*:\s*")([\w.]+)')
_SIGN_IN = re.compile(r"(?:^| )(?:log ?[io]n|sign ?in|authenticate|auth|auth with \w+|sessions?|jwt|jwt create)$")
_TOKEN = re.compile(r"(?:^| )(?:token|auth tokens|token refresh|auth refresh|auth local|token create)$")


def is_sign_in(method: str, path: str, body: bytes | None) -> bool:
    """Whether the call only asks for a session. `POST /tokens` makes a lasting key, which is a write."""
    named = _PROCEDURE.match(body or b"")
    name = " ".join(split(named[1].decode() if named else re.sub(r"\.(json|php)$", "", path)))
    return method == "POST" and bool(_SIGN_IN.search(name) or _TOKEN.search(name))


def calls_of(request: Request) -> list[Call]:
    """A body that does not parse is one text."""
    try:
        return calls_in(request.query, request.headers, request.body, named=True)[0]
    except MalformedRequestError:
        return [Call("rest", None, dict(query_pairs(request.query)), {"": request.body.decode(errors="replace")})]


def route_of(path: str) -> list[str]:
    """The words of a path as a server may come to read them: decoded, with dot segments and suffixes gone."""
    plain = posixpath.normpath(re.sub(r";[^/]*", "", unquote(path).replace("\\", "/")))
    return [word for delimiter, word in pieces_of(f"/{plain.lstrip('/')}") if word and delimiter != "."]
