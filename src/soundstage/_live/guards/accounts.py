"""Whether a write would change the account or the credential that is in use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from soundstage._live.explore.safety import OVERRIDES
from soundstage._live.guards.identity import CREDENTIALS, MAYBE_SELF, MAYBE_USERS, NAMES, SELF, USERS, Identity
from soundstage._live.guards.names import calls_of, is_sign_in, route_of
from soundstage._runtime.messages import Request
from soundstage._values import is_scalar, leaves, text
from soundstage._wire import conventions
from soundstage._wire.arguments import BODY
from soundstage._wire.calls import Call
from soundstage._wire.words import ID_WORDS, folded, singular, split, words

_SIGN_OUT = re.compile(r"(?:^| )(?:log ?o(?:ut|ff)|sign ?out)(?: |$)")
# As PostgREST chooses rows: `eq.1`, `in.(1,2)`.
_FILTER = re.compile(r"^(?:eq\.|in\.\()|(?<=\w)\)$")
_PASSWORDS = frozenset({"password", "passwd", "pwd", "passphrase", "mfa", "totp", "fa", "otp"})
_REPLACING = conventions.DELETE_VERBS | {"revoke", "rotate", "regenerate", "reset", "invalidate", "expire"}
# The collections below an account that are part of it. Its projects or notes are not.
_PARTS = CREDENTIALS | _PASSWORDS | {"email", "role", "permission", "scope", "setting", "identity"}
_RECORDS = USERS | MAYBE_USERS | {"profile", "detail", "info", "record", "attribute", "field", "property", "flag"}
# As in /settings/email, which a site's administration would have under a word of its own.
_OWN_PAGES = frozenset({"setting", "preference", "profile", "security"})
_SITE_WIDE = frozenset({"admin", "system", "site", "instance", "server"})
_NEW_OR_OLD = ("newpassword", "oldpassword", "currentpassword")
_ACCOUNT, _CREDENTIAL = "it would change the account in use", "it may change the credential in use"


class Accounts:
    def __init__(self, identity: Identity, route_words: Iterable[str]) -> None:
        self._identity = identity
        self._nouns = USERS if USERS.intersection(route_words) else USERS | MAYBE_USERS

    def why_not(self, request: Request) -> str | None:
        reasons = (self._why_not_call(request, call) for call in calls_of(request))
        return next(filter(None, reasons), None)

    def _why_not_call(self, request: Request, call: Call) -> str | None:
        overrides = [*map(request.headers.get, OVERRIDES), call.query.get("_method"), call.body.get("_method")]
        method = text(next(filter(None, overrides), request.method)).upper()
        route = route_of(request.path)
        action = text(call.query.get("action") or call.body.get("action") or "")
        if _SIGN_OUT.search(" ".join(split(call.variant or " ".join([*route[-3:], action])))):
            return "it would sign the caller out"
        if call.variant:
            return self._why_not_procedure(words(call.variant), self._named_in(call))
        if is_sign_in(method, request.path, request.body):
            return None
        inner = (self.why_not(each) for each in _batched(call, request))
        return self._why_not_route(method, route, call) or next(filter(None, inner), None)

    def _why_not_procedure(self, name: Sequence[str], named: list[str]) -> str | None:
        is_new = not conventions.CREATE_VERBS.isdisjoint([name[0], name[-1]]) if name else True
        nouns = [word for word in name if word in USERS | MAYBE_USERS]
        is_own = any(self._is_own(noun, key) for noun in nouns or ["user"] for key in named)
        if _PASSWORDS.intersection(name) and (is_own or not named):
            return _CREDENTIAL
        if CREDENTIALS.intersection(name) and _REPLACING.intersection(name):
            return None if named and all(map(self._identity.was_made, named)) else _CREDENTIAL
        is_self = {"me", "myself", "self", "viewer"} & set(name) or (not named and {*nouns, "profile"} & set(name[-1:]))
        return _ACCOUNT if not is_new and (is_self or (nouns and is_own)) else None

    def _why_not_route(self, method: str, route: list[str], call: Call) -> str | None:
        for at, word in enumerate(route):
            noun, rest = (_words(word) or ("",))[-1], route[at + 1 :]
            is_data = word.lower() in MAYBE_SELF and at and self._identity.holds_data(route[at - 1])
            is_self = word.lower().lstrip("@~") in SELF and not is_data
            if is_self or (noun in USERS | MAYBE_USERS and self._leads_to_own(noun, rest)):
                return _ACCOUNT if _is_part(method, rest[not is_self :]) else None
            if self._is_for_users(word) and rest and not _is_verb_or_part(rest[0]):
                return None  # Another user's account, or something of the caller's such as `/user/repos`.
        return self._why_not_unkeyed(method, route, call)

    def _why_not_unkeyed(self, method: str, route: list[str], call: Call) -> str | None:
        """The path names no account, so the arguments do, or else it is the caller's."""
        named, last = self._named_in(call), _words(route[-1]) if route else ()
        before = _words(route[-2]) if len(route) > 1 else ()
        is_own = any(self._is_own("user", key) for key in named)
        changes_password = any(path and folded(str(path[-1])) in _NEW_OR_OLD for path, _ in leaves(call.body))
        if changes_password or _PASSWORDS.intersection([*last, *before * _is_verb_or_part(route[-1] if route else "")]):
            return _CREDENTIAL if is_own or not named else None
        if why := self._why_not_credential(method, route):
            return why
        if _is_own_setting(route) and (is_own or not named):
            return _ACCOUNT
        owner = next((word for word in reversed(route) if not _is_verb_or_part(word)), "")
        acts_on_user = any(map(self._names_users, [owner, *route[-2:]])) or last == ("profile",)
        is_new = method == "POST" and (last[-1:] != ("profile",) and not set(last) & (_PARTS - CREDENTIALS))
        is_new = is_new and not (_REPLACING | {"update", "edit", "change", "disable", "deactivate"}).intersection(last)
        return _ACCOUNT if acts_on_user and not is_new and (is_own or not named) else None

    def _is_for_users(self, word: str) -> bool:
        """A lone `account` is the caller's, even where `accounts` are data."""
        return word.lower() == "account" or (word.lower() != "admin" and (_words(word) or ("",))[-1] in self._nouns)

    def _names_users(self, word: str) -> bool:
        """`user-roles` and `delete-user` do. `user-stories` is another collection."""
        own = _words(word)
        is_other = own[-1:] != split(word)[-1:] and not set(own[-1:]) & (_PARTS | _RECORDS)
        return self._is_for_users(word) or (not is_other and bool(self._nouns.intersection(own) - {"admin"}))

    def _why_not_credential(self, method: str, route: list[str]) -> str | None:
        at = next((at for at, word in enumerate(route) if _is_credential(word, route[:at], route[at + 1 :])), None)
        if at is None or (method in ("GET", "POST") and not _REPLACING.intersection(words(" ".join(route[at:])))):
            return None
        return None if route[at + 1 :] and self._identity.was_made(route[at + 1]) else _CREDENTIAL

    def _named_in(self, call: Call) -> list[str]:
        """A name that no account has chooses none: it is the new name of one."""
        return [key for key, is_name in _choosers(call) if not is_name or self._identity.is_account(key)]

    def _leads_to_own(self, noun: str, rest: list[str]) -> bool:
        return bool(rest) and (
            rest[0].lower().lstrip("@~") in SELF or any(self._is_own(noun, k) for k in rest[0].split(","))
        )

    def _is_own(self, noun: str, key: str) -> bool:
        """A number is an account's key only under the noun that this application has for its users."""
        number = re.fullmatch(r"\+?0*(\d+)(?:\.0*)?", key.strip())
        if number:
            return noun in self._nouns and self._identity.is_in_use(number[1])
        return self._identity.is_in_use(key.strip())


def _words(word: str) -> tuple[str, ...]:
    """A key has none, though its letters may spell one."""
    return () if len(re.findall(r"\d", word)) > 1 else words(word)


def _is_credential(word: str, above: list[str], below: list[str]) -> bool:
    """One `key` or `session` is often data: a store's keys, a conference's sessions. Ending them all is not."""
    own = words(word)
    if own[-1:] in (("token",), ("apikey",)) or own[-2:] in (("api", "key"), ("access", "key")):
        return True
    if own in (("session",), ("key",)) and len(above) < 3 and all(_REPLACING.intersection(words(e)) for e in below):
        return True
    is_signed = not (USERS | {"auth", "account", "security"}).isdisjoint(words(" ".join(above)))
    return word.lower() in ("session", "auth", "login") or (is_signed and not CREDENTIALS.isdisjoint(own))


def _is_own_setting(route: list[str]) -> bool:
    """Whether it sets a name that the caller signs in with."""
    said = [word for each in route for word in _words(each)]
    if _SITE_WIDE.intersection(said) or any(map(str.isdecimal, route)):
        return False
    after = next((said[at + 1 :] for at, word in enumerate(said) if word in _OWN_PAGES), [])
    return "".join(word for word in after if word not in _REPLACING | {"change", "update"}) in NAMES


def _is_part(method: str, rest: list[str]) -> bool:
    """Whether a call of this route below an account changes the account itself."""
    if not rest:
        return True
    own = _words(rest[0])
    if method == "POST" and len(rest) == 1 and own[-1:] and own[-1] in CREDENTIALS and split(rest[0]) != own:
        return False  # One more token leaves the others as they are.
    is_field = len(rest) == 1 and all(singular(word) == word for word in split(rest[0]))
    return is_field or not _PARTS.isdisjoint(own)


def _is_verb_or_part(word: str) -> bool:
    verbs = _REPLACING | conventions.WRITE_VERBS | {"change", "disable", "deactivate", "bulk", "batch", "profile"}
    return bool(words(word)) and all(each in verbs | _PARTS for each in words(word))


def _choosers(call: Call) -> Iterator[tuple[str, bool]]:
    """The values that may choose an account, and whether each is a name."""
    for path, value in leaves([call.query, call.body]):
        name = next((each for each in reversed(path) if isinstance(each, str)), "")
        own = words(name)
        is_key = bool(own) and own[-1] in ID_WORDS and (len(own) == 1 or own[-2] in USERS | MAYBE_USERS | {"object"})
        is_name = folded(name) in NAMES | {"name"}
        if is_scalar(value) and (is_key or is_name or name == BODY or folded(name) in ("param1", "eq", "in")):
            is_listed = isinstance(path[-1], int)
            yield from ((each, is_name and not is_listed) for each in _FILTER.sub("", text(value)).split(","))


def _batched(call: Call, outer: Request) -> Iterable[Request]:
    """The requests that a batch holds, each as a method and a path. One of them may be given once for all."""
    found = [(folded(str(path[-1])), value) for path, value in leaves(call.body) if path and isinstance(value, str)]
    methods = {value.upper() for name, value in found if name == "method"} - {"GET", "HEAD"}
    paths = [value.partition("?")[0] for name, value in found if name in ("path", "url", "relativeurl")]
    return [Request(method, f"/{path.lstrip('/')}", headers=outer.headers) for method in methods for path in paths]
