"""The one check that every live call passes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from soundstage._captures.callers import basic_pair, credentials_in
from soundstage._captures.exchange import Exchange
from soundstage._live.errors import ForbiddenCallError
from soundstage._live.explore.signing import is_header
from soundstage._live.explore.templates import observed_in
from soundstage._live.guards.accounts import Accounts
from soundstage._live.guards.addresses import Addresses
from soundstage._live.guards.history import History
from soundstage._live.guards.identity import Identity
from soundstage._live.guards.names import calls_of
from soundstage._live.guards.reads import SAFE_METHODS, Reads
from soundstage._live.settings import Settings
from soundstage._rules.model import Model
from soundstage._runtime.messages import Request
from soundstage._wire.dialect import Dialect
from soundstage._wire.words import words

_METHOD = re.compile(r"(?!CONNECT$)[A-Z][A-Z-]*")
_TARGET = re.compile(r"/[^\x00-\x1f\x7f#\ud800-\udfff]*")
_LONGEST_NAME = 160
_LONGEST_TARGET = 20_000


class Guard:
    def __init__(self, settings: Settings, model: Model, recorded: Sequence[Exchange], folder: Path) -> None:
        self._settings, self.history = settings, History(recorded, folder)
        self.reads = Reads(observed_in(model, recorded), model.dialect or Dialect(), settings.vouched)
        route_words = (word for each in model.operations for word in words(f"{each.template} {each.variant or ''}"))
        self._accounts = Accounts(Identity(_user_names(settings, model), self.history), route_words)
        self._addresses = Addresses([settings.origin, model.origin, *model.other_origins], recorded, self.history)

    def check(self, request: Request) -> None:
        name, settings = named(request), self._settings
        if not _is_sendable(request):
            remedy = "Give a method in capitals, a path that starts with /, and headers in plain text."
            raise ForbiddenCallError(name, "it is not a well-formed call to the live origin", remedy)
        writes = self.reads.why_not(request)
        if writes and not (settings.reset or settings.disposable):
            remedy = "To allow writes, give --reset COMMAND or --disposable."
            vouch = " If it only reads, say so with --read PATTERN." * (request.method in (*SAFE_METHODS, "POST"))
            raise ForbiddenCallError(name, writes, remedy + vouch)
        if writes and not settings.allow_account_changes and (why := self._accounts.why_not(request)):
            raise ForbiddenCallError(name, why, "Aim it at another account, or allow it with --allow-account-changes.")
        if not settings.allow_new_addresses and (host := self._addresses.new_in(request)):
            why = f"it gives the application a new address, {host[:_LONGEST_NAME]}"
            remedy = "Use a recorded host, or mail at example.com; or allow it with --allow-new-addresses."
            raise ForbiddenCallError(name, why, remedy)


def named(request: Request) -> str:
    """Without its query or body, which may hold a secret."""
    procedures = dict.fromkeys(call.variant for call in calls_of(request) if call.variant)
    return " ".join([request.method, request.path, *procedures])[:_LONGEST_NAME]


def _user_names(settings: Settings, model: Model) -> list[str]:
    given = (basic_pair(each) for each in credentials_in(settings.headers))
    recorded = (each.name for each in model.callers if not re.fullmatch(r"caller-\d+", each.name))
    return [*recorded, *(pair[0] for pair in given if pair and pair[1])]


def _is_sendable(request: Request) -> bool:
    target = f"{request.path}?{request.query}"
    is_line = _METHOD.fullmatch(request.method) and _TARGET.fullmatch(target) and len(target) <= _LONGEST_TARGET
    return bool(is_line) and "?" not in request.path and all(is_header(*each) for each in request.headers.items())
