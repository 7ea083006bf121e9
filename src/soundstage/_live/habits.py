"""What the recorded client always did: the headers that it sent with every call, and a read that always worked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from soundstage._captures.exchange import Exchange
from soundstage._live.explore.answers import items_in, succeeded
from soundstage._live.explore.signing import is_credential, sendable
from soundstage._live.guards.reads import Reads
from soundstage._runtime.messages import Request
from soundstage._wire.bodies import answer_body
from soundstage._wire.calls import ARGUMENT_HEADERS

# A stand-in sees these as part of the call, so they are sent only when the call has them.
_OWN = (*ARGUMENT_HEADERS, "content-type")
_CANDIDATES = 200


class Habits:
    def __init__(self, recorded: Sequence[Exchange], reads: Reads) -> None:
        self._reads = reads
        self._worked = [each for each in recorded if _is_api_success(each)]
        self._for_reads = _always_sent([each for each in self._worked if each.method == "GET"] or self._worked)
        self._for_others = _always_sent([each for each in self._worked if each.method != "GET"] or self._worked)
        self._witnesses: dict[int, Exchange | None] = {}

    def headers(self, method: str) -> dict[str, str]:
        """Such as Origin, X-Requested-With or a tenant's id, without which the application may take no call."""
        return self._for_reads if method in ("GET", "HEAD") else self._for_others

    def witness(self, caller: int) -> Exchange | None:
        """A read that likely needs the caller's sign-in, and names nothing that an experiment may remove."""
        if caller not in self._witnesses:
            own = [each for each in self._worked if each.caller == caller] or self._worked * (caller == 1)
            reads = (each for each in own[:_CANDIDATES] if self._reads.why_not(request_of(each)) is None)
            working = (each for each in reads if succeeded(each.status, answer_body(each.response)))
            self._witnesses[caller] = min(working, key=_specificity, default=None)
        return self._witnesses[caller]


def request_of(exchange: Exchange) -> Request:
    """With the headers that may change the answer, and with no credential."""
    recorded = sendable([(name, value) for name, value in exchange.request.headers if value])
    headers = {
        name: value for name, value in recorded if (name in _OWN or name[:2] == "x-") and not is_credential(name)
    }
    return Request(exchange.method, exchange.path, exchange.query, headers, exchange.request.body or b"")


def _is_api_success(exchange: Exchange) -> bool:
    return 200 <= (exchange.status or 0) < 300 and "json" in (exchange.response.media_type or "")


def _specificity(exchange: Exchange) -> tuple[bool, int, int]:
    is_list = bool(items_in(answer_body(exchange.response)))
    return not is_list, exchange.path.rstrip("/").count("/"), len(exchange.query) + len(exchange.request.body or b"")


def _always_sent(exchanges: Sequence[Exchange]) -> dict[str, str]:
    pairs = Counter(
        pair
        for each in exchanges
        for pair in sendable([(name, value) for name, value in each.request.headers if value])
    )
    names = Counter(name for name, _ in pairs.elements())
    usual = (pair for pair, count in reversed(pairs.most_common()) if count > 1 or len(exchanges) == 1)
    # A sign-in goes without some of them.
    always = {name for name, count in names.items() if count >= 0.9 * len(exchanges)}
    return {name: value for name, value in usual if name in always and name not in _OWN and not is_credential(name)}
