"""What is known to be a read. A GET may write too, so when a name leaves doubt the call is not made."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

from soundstage._rules.model import Operation
from soundstage._values import text
from soundstage._wire.routes import is_placeholder, pieces_of
from soundstage._wire.words import last_part, split


def _words(spelled: str) -> frozenset[str]:
    return frozenset(spelled.split())


# Never the name of a thing. Plurals, such as `updates`, are not listed: they name collections.
_VERBS = _words(
    "create add insert register duplicate clone delete remove destroy purge drop del erase set edit put save move "
    "upsert modify rename update login logout signin signout logon logoff authorize impersonate revoke reset "
    "regenerate generate rotate renew toggle mark ack acknowledge dismiss subscribe unsubscribe unfollow unwatch "
    "unstar unlock confirm verify activate deactivate enable disable approve reject accept decline cancel close "
    "reopen unarchive restore revert undo publish unpublish submit send resend execute restart shutdown kill abort "
    "pop dequeue enqueue consume reserve assign unassign increment decrement flush clear truncate install uninstall "
    "migrate redeem"
)
# A thing when its key follows, as in /run/7, and an action at the end of a route.
_VERBS_OR_NOUNS = _words(
    "new next run start stop pause resume retry trigger sync refresh reload rebuild reindex build deploy lock archive "
    "import upload copy invite claim follow watch star like vote join leave pay charge refund checkout merge patch "
    "poll receive take touch visit click track callback token otp auth read seen complete finish resolve"
)
_ASKING = _words("get list search find query count fetch lookup show describe retrieve browse filter paginate is has")
_JOINING = _words("and or then next")
# Arguments that choose what a route does.
_CHOOSERS = _words("action method cmd command op operation do")
NO_ASKING_NAME = "nothing in its name says that it only reads"
OVERRIDES = ("x-http-method", "x-http-method-override", "x-method-override")


def why_not(operation: Operation) -> str | None:
    """Why a call of the operation might change something. None when it is known to be a read."""
    if operation.writes or operation.method not in ("GET", "POST"):
        return "it writes"
    if operation.style == "graphql":
        return None  # The protocol keeps queries apart from mutations.
    route = [word for delimiter, word in pieces_of(operation.template) if word and delimiter != "."]
    *earlier, last = [*route, operation.variant] if operation.variant else route or [""]
    named = split(last) if not is_placeholder(last) else ()
    # `getRun` and `runs.get` ask. `getOrCreate` and `getNext` may do more.
    asks = not _ASKING.isdisjoint(named[:1] + named[-1:]) and _JOINING.isdisjoint(named) and _VERBS.isdisjoint(named)
    if any(_acts(word, _VERBS) for word in earlier if not is_placeholder(word)):
        return "its route names an action"
    if named and not asks and _acts(last, _VERBS | _VERBS_OR_NOUNS):
        return "its route names an action"
    if (operation.method == "POST" or operation.variant) and not asks:
        return NO_ASKING_NAME
    return None


def only_asks(arguments: Mapping[str, Any], headers: Iterable[tuple[str, object]] = ()) -> bool:
    """Whether no argument or header turns a call of a read into something else."""
    if any(name.lower() in OVERRIDES for name, _ in headers):
        return False
    for name, value in arguments.items():
        own = split(last_part(name))
        if name.startswith("{"):
            # A key such as `..` or `logout` would lead to another route.
            segments = unquote(text(value)).replace("\\", "/").split("/")
            if any(each.partition(";")[0].strip() in ("", ".", "..") or each.lower() in _VERBS for each in segments):
                return False
        elif "".join(own) in _CHOOSERS:
            if _ASKING.isdisjoint(split(text(value))[:1]) or _acts(text(value), _VERBS):
                return False
        elif own and own[0] in _VERBS and own[-1] not in ("time", "date", "at", "after", "before", "by"):
            return False
    return True


def _acts(spelled: str, verbs: frozenset[str]) -> bool:
    parts = split(unquote(spelled))
    joined = {first + second for first, second in itertools.pairwise(parts)}
    is_collection = bool(parts) and parts[-1].endswith("s") and len(parts) > 1 and parts[0] not in _VERBS
    return not is_collection and not verbs.isdisjoint([*parts, *joined])
