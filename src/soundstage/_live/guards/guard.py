"""The one check that every live call passes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from soundstage._captures.exchange import Exchange
from soundstage._live.errors import ForbiddenCallError
from soundstage._live.explore.signing import is_header
from soundstage._live.guards.reads import Reads
from soundstage._live.settings import Settings
from soundstage._rules.model import Model
from soundstage._runtime.messages import Request

_METHOD = re.compile(r"(?!CONNECT$)[A-Z][A-Z-]*")
_TARGET = re.compile(r"/[^\x00-\x1f\x7f#\ud800-\udfff]*")
_LONGEST_NAME = 160


class Guard:
    def __init__(self, settings: Settings, model: Model, recorded: Sequence[Exchange]) -> None:
        self._settings = settings
        self.reads = Reads(model, recorded)

    def check(self, request: Request) -> None:
        name, settings = named(request), self._settings
        is_sendable = _METHOD.fullmatch(request.method) and _TARGET.fullmatch(f"{request.path}?{request.query}")
        if not (is_sendable and all(is_header(*each) for each in request.headers.items())):
            remedy = "Give a method, a path that starts with /, and headers in plain text."
            raise ForbiddenCallError(name, "it is not a call to the live origin", remedy)
        if (why := self.reads.why_not(request)) and not (settings.reset or settings.disposable):
            raise ForbiddenCallError(name, why, "To allow writes, give --reset COMMAND or --disposable.")


def named(request: Request) -> str:
    """Without its query or body, which may hold a secret."""
    return f"{request.method} {request.path}"[:_LONGEST_NAME]
