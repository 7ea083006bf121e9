"""Sending a survey's reads, each at most once."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from soundstage._captures.callers import Caller
from soundstage._captures.exchange import Exchange
from soundstage._live.errors import CrashError, ForbiddenCallError
from soundstage._live.explore.reads import Key, key_of
from soundstage._live.habits import request_of
from soundstage._live.instance import LiveInstance
from soundstage._runtime.messages import Request


class Asker:
    def __init__(self, live: LiveInstance, callers: Sequence[Caller]) -> None:
        self._live, self._callers = live, callers
        self.answers: dict[tuple[Key, str | None], Exchange | None] = {}
        self.problems: list[str] = []

    def reuse(self, exchanges: Sequence[Exchange]) -> None:
        for each in exchanges:
            self.answers.setdefault(
                (key_of(each.method, each.path, each.query, each.request.body), self.name_of(each)), each
            )

    def ask(self, request: Request, like: Exchange, *, again: bool = False) -> Exchange | None:
        """With the headers and as the caller of the recorded call `like`. None for a call that may not be sent."""
        request = self.dressed(request, like)
        key = key_of(request.method, request.path, request.query, request.body), request.caller
        if again or key not in self.answers:
            self.answers[key] = self._send(request)
        return self.answers[key]

    def dressed(self, request: Request, like: Exchange) -> Request:
        headers = {name: value for name, value in request_of(like).headers.items() if name != "content-type"}
        return dataclasses.replace(request, headers=headers | dict(request.headers), caller=self.name_of(like))

    def name_of(self, exchange: Exchange) -> str | None:
        return self._callers[exchange.caller - 1].name if 1 < exchange.caller <= len(self._callers) else None

    def _send(self, request: Request) -> Exchange | None:
        if not self._live.is_read(request):
            return None
        try:
            self._live.send(request)
        except (ForbiddenCallError, CrashError) as error:
            self.problems.append(error.message)
            return None
        return self._live.run.exchanges[-1]
