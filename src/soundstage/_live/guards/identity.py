"""Which accounts are in use: the names that sign in, and every other key that an answer shows for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from soundstage._captures.exchange import Exchange
from soundstage._live.explore.nodes import Node, nodes_in
from soundstage._live.guards.history import History
from soundstage._live.guards.names import is_sign_in, route_of
from soundstage._values import is_scalar, leaves, text
from soundstage._wire import conventions
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.words import ID_WORDS, folded, split, words

USERS = frozenset({"user", "administrator", "superuser", "principal"})
# These are as often the application's data: a bank's accounts, a list's members.
MAYBE_USERS = frozenset({"account", "member", "person", "staff", "agent", "operator", "admin"})
CREDENTIALS = frozenset({"token", "key", "apikey", "session", "credential", "secret"})
SELF = frozenset({"me", "self", "myself", "my", "whoami", "viewer", "current", "own"})
# These as often name data: the current sprint, the viewer role.
MAYBE_SELF = frozenset({"my", "viewer", "current", "own"})
NAMES = frozenset({"username", "login", "email", "emailaddress", "identifier", "identity", "handle", "user"})
_PERSONAL = USERS | MAYBE_USERS | CREDENTIALS | {"profile"}
_KEYS = NAMES | ID_WORDS | {"name", "slug", "userid", "objectid", "accountid"}
_ADMINISTRATORS = frozenset({"admin", "administrator", "root", "superadmin", "superuser"})


class Identity:
    """Keys are in lower case."""

    def __init__(self, names: Iterable[str], history: History) -> None:
        self._keys, self._unread = {name.lower() for name in names}, history.reader()
        self._accounts: set[frozenset[str]] = set()
        self._privileged = {"1", *_ADMINISTRATORS}
        self._made: set[str] = set()
        self._is_shown = False
        # By each word that an answer's objects were found under: whether any had a name to sign in with.
        self._has_names: dict[str, bool] = {}

    def is_in_use(self, key: str) -> bool:
        """Until an answer has shown the caller's account, it may be any administrator's."""
        self._catch_up()
        key = key.lower()
        return key in self._keys or (not self._is_shown and key in self._privileged and key not in self._made)

    def is_account(self, key: str) -> bool:
        return self.is_in_use(key) or any(key.lower() in keys for keys in self._accounts)

    def was_made(self, key: str) -> bool:
        """Whether a recorded or live write made the token or account, which therefore is not the one in use."""
        self._catch_up()
        return key.lower() in self._made

    def holds_data(self, collection: str) -> bool:
        """Whether answers have shown its items, and none looked like an account."""
        self._catch_up()
        own = words(collection)
        return own != split(collection) and own[-1] not in _PERSONAL and self._has_names.get(own[-1]) is False

    def _catch_up(self) -> None:
        for exchange in (each for each in self._unread() if (each.status or 400) < 400):
            self._note(exchange)
        for keys in self._accounts:
            if any(key in self._keys and not key.isdecimal() for key in keys):
                self._keys, self._is_shown = self._keys | keys, True

    def _note(self, exchange: Exchange) -> None:
        calls, _ = recorded_calls(exchange, named=True)
        route = [word for each in route_of(exchange.path)[-2:] for word in words(each)]
        signs_in = is_sign_in(exchange.method, exchange.path, exchange.request.body)
        if signs_in:
            sent = (leaf for call in calls for leaf in leaves(call.body))
            self._keys |= {text(value).lower() for path, value in sent if path and folded(str(path[-1])) in NAMES}
        if not (exchange.caller or signs_in):
            return
        for node in nodes_in(answer_body(exchange.response)):
            place = [each for each in node.place if each != "*" and folded(each) not in conventions.GENERIC - SELF]
            about = list(words(place[-1])) if place else route
            self._has_names |= {word: self._has_names.get(word) or _has_name(node) for word in about}
            if _is_self(exchange, node, about, signs_in=signs_in):
                self._keys |= (keys := _keys_of(node))
                self._is_shown = self._is_shown or bool(keys)
            elif (USERS | MAYBE_USERS).intersection(about):
                self._accounts.add(keys := _keys_of(node))
                self._privileged |= keys if _is_privileged(node, keys) else set()
            if _creates(exchange, about) and not signs_in:
                self._made |= _keys_of(node)


def _is_self(exchange: Exchange, node: Node, about: list[str], *, signs_in: bool) -> bool:
    route = route_of(exchange.path)
    if "*" in node.place or not about:
        return False
    if signs_in:
        return bool(USERS.intersection(about)) or _has_name(node)
    is_personal = not _PERSONAL.isdisjoint(about) or _has_name(node) or about == ["viewer"]
    is_called_so = about[-1] in (SELF if is_personal else SELF - MAYBE_SELF)
    is_called_so |= bool({"current", "active"} & set(about[-2:-1])) and about[-1] in USERS | MAYBE_USERS
    # `GET /user`, and the `user` of an API's front page.
    is_alone = route[-1:] in (["user"], ["profile"], ["account"]) or (node.place == ("user",) and len(route) < 2)
    return is_called_so or (exchange.method == "GET" and is_alone and len(node.place) < 2 and _is_keyless(route))


def _has_name(node: Node) -> bool:
    return any(folded(name) in NAMES for name in node.members)


def _is_keyless(route: list[str]) -> bool:
    return all(word.isalpha() or word[0] == "v" for word in route)


def _creates(exchange: Exchange, about: list[str]) -> bool:
    is_named = not conventions.CREATE_VERBS.isdisjoint(about) or exchange.status == 201 or about[-1:] == ["token"]
    return exchange.method == "POST" and is_named and bool((USERS | MAYBE_USERS | CREDENTIALS).intersection(about))


def _keys_of(node: Node) -> frozenset[str]:
    keys = {value.lower() for name, value in node.scalars.items() if folded(name) in _KEYS}
    return frozenset(keys | set(_unprefixed(keys)))


def _unprefixed(keys: Iterable[str]) -> Iterator[str]:
    """`ann` for `account:ann`."""
    return (key.rpartition(":")[2] for key in keys if key.count(":") == 1)


def _is_privileged(node: Node, keys: frozenset[str]) -> bool:
    flags = (name for name, value in node.members.items() if value is True)
    roles = (text(value).lower() for name, value in node.members.items() if "role" in words(name) and is_scalar(value))
    return not _ADMINISTRATORS.isdisjoint([*keys, *roles, *(word for name in flags for word in words(name))])
