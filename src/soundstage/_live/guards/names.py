"""What a call's name says that it does to credentials."""

from __future__ import annotations

import re

from soundstage._wire.words import split

_PROCEDURE = re.compile(rb'(?s).{0,400}?(?:mutation[^{]*\{\s*(?:\w+\s*:\s*)?|"method"\s*:\s*")([\w.]+)')
_SIGN_IN = re.compile(r"(?:^| )(?:log ?[io]n|sign ?in|authenticate|auth|auth with \w+|sessions?|jwt|jwt create)$")
_TOKEN = re.compile(r"(?:^| )(?:token|token refresh|auth refresh|auth local|token create)$")


def is_sign_in(method: str, path: str, body: bytes | None) -> bool:
    """Whether the call only asks for a session. `POST /tokens` makes a lasting key, which is a write."""
    named = _PROCEDURE.match(body or b"")
    name = " ".join(split(named[1].decode() if named else re.sub(r"\.(json|php)$", "", path)))
    return method == "POST" and bool(_SIGN_IN.search(name) or _TOKEN.search(name))
