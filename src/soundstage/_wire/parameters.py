"""Which words of the recorded paths are values. Paths are walked as a tree, merging the values at each fork."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from soundstage._captures.exchange import Exchange
from soundstage._wire import clocks, conventions, tokens
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.routes import Piece, is_version, pieces_of
from soundstage._wire.words import ID_WORDS, folded, singular, split, words

_ROUTE_WORD = re.compile(r"[_$.]?[a-z]+(?:[-_.]?[A-Za-z]+)*\d?|v\d[\w.]*|\d\.\d|[A-Z]\w+\.\w+")
_VERSION = re.compile(r"\d{1,2}(\.\d+){0,2}|20\d\d-?\d\d(-?\d\d)?")
_HOMES = ("/api", "/apis", "/rest", "/v", "/ws", "/json", "/rpc", "/services", "/webapi")
_STAND_INS = {"me", "self", "current", "latest", "mine"}
_NAMING_WORDS = ID_WORDS | {"name", "number", *conventions.NATURAL_KEYS}
_BODIES_READ_PER_PATH = 4


@dataclass(slots=True)
class _Path:
    """The exchanges that share one path."""

    pieces: list[Piece]
    exchanges: list[Exchange] = field(default_factory=list)
    template: list[str] = field(default_factory=list)
    # For each path word that a body holds as a value: the member, and the member above that.
    mentions: dict[str, set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    sent: set[str] = field(default_factory=set)
    members: set[str] = field(default_factory=set)
    # The members that told the items of its lists apart.
    distinct: set[str] = field(default_factory=set)

    def word(self, depth: int) -> str:
        return unquote(self.pieces[depth][1])

    @property
    def succeeded(self) -> bool:
        return any((each.status or 500) < 400 for each in self.exchanges)


def templates_of(exchanges: list[Exchange]) -> list[str]:
    if not exchanges:
        return []
    paths: dict[str, _Path] = {}
    for exchange in exchanges:
        if (spelled := exchange.path.rstrip("/")) not in paths:
            paths[spelled] = _Path(pieces_of(spelled))
        paths[spelled].exchanges.append(exchange)
    walk = _Walk(list(paths.values()))
    # A word that is proved a value in one place may stand unexplained in another, which was walked earlier.
    for _ in range(2):
        for path in paths.values():
            path.template = []
        walk.fork(list(paths.values()), 0, [])
    return ["".join(paths[exchange.path.rstrip("/")].template) or "/" for exchange in exchanges]


class _Walk:
    def __init__(self, paths: list[_Path]) -> None:
        self._wanted = {unquote(word) for path in paths for _, word in path.pieces}
        self._distinct: Counter[str] = Counter()
        self._holders: dict[str, set[str]] = defaultdict(set)
        self._proved: set[str] = set()
        for path in paths:
            self._read(path)

    def fork(self, paths: list[_Path], depth: int, above: list[_Path]) -> None:
        """`above` are the paths that ended at or just before this fork: the lists of what is chosen here."""
        ended = [path for path in paths if len(path.pieces) == depth]
        after_value = depth > 0 and paths[0].template[-1].endswith("}")
        above = ended + (above if after_value else [])
        branches: dict[Piece, list[_Path]] = defaultdict(list)
        for path in paths:
            if len(path.pieces) > depth:
                branches[path.pieces[depth][0], path.word(depth)].append(path)
        versions = _versions(branches, depth, paths[0].template)
        values = self._values({piece: own for piece, own in branches.items() if piece not in versions}, depth, above)
        if any(map(tokens.looks_random, (part[1:] for part in paths[0].template))):
            # So do the ids of a table's columns, which no answer holds.
            values -= {
                p for p in values if not self._holders[p[1]] and all(len(e.pieces) > depth + 1 for e in branches[p])
            }
        kept_apart = _of_different_kinds(
            {piece: own for piece, own in branches.items() if piece in values}, depth, above
        )
        groups: dict[tuple[str, str | None], list[_Path]] = defaultdict(list)
        for piece, own in branches.items():
            for path in own:
                merged = piece in values and _next_word(path, depth) not in kept_apart
                groups[piece[0], None if merged else piece[1]].append(path)
        for (delimiter, word), own in groups.items():
            spelled = own[0].pieces[depth][1] if word is not None else f"{{{self._name(own, depth)}}}"
            for path in own:
                path.template.append(delimiter + spelled)
            self.fork(own, depth + 1, above)

    def _values(self, branches: dict[Piece, list[_Path]], depth: int, above: list[_Path]) -> set[Piece]:
        open_to_doubt = [piece for piece in branches if piece[1] and piece[1] not in _STAND_INS and piece[0] != "."]
        members = {piece: self._naming_members(piece[1], [*above, *branches[piece]]) for piece in open_to_doubt}
        values = {piece for piece in open_to_doubt if members[piece] and self._may_name(piece[1], branches, depth)}
        if len(branches) == 1 and not any(set(words(m)[-1:]) & _NAMING_WORDS for own in members.values() for m in own):
            values = {
                piece
                for piece in values
                if not _ROUTE_WORD.fullmatch(piece[1]) or not self._follows_value(branches[piece])
            }
        self._proved.update(word for _, word in values)
        values |= {piece for piece in open_to_doubt if self._is_value_anywhere(piece[1], branches[piece], depth)}
        proving = {member for piece in values for member in members[piece]}
        following = {_next_word(path, depth) for piece in values for path in branches[piece]} - {None}
        for piece in open_to_doubt if values else ():
            own = branches[piece]
            continues_alike = {_next_word(path, depth) for path in own} <= following and "#" not in following
            is_spelled_alike = "." in piece[1] and all("." in word for _, word in values)
            if (
                self._holders[piece[1]] & proving
                or continues_alike
                or is_spelled_alike
                or not any(path.succeeded for path in own)
            ):
                values.add(piece)
        return values or _answered_alike({piece: branches[piece] for piece in open_to_doubt}, depth)

    def _follows_value(self, paths: list[_Path]) -> bool:
        return bool(paths[0].template) and paths[0].template[-1].endswith("}")

    def _naming_members(self, word: str, paths: list[_Path]) -> set[str]:
        found = {member for path in paths for member, _ in path.mentions.get(word, ())}
        return {each for each in found if self._names_things(each) or any(each in path.distinct for path in paths)}

    def _names_things(self, member: str) -> bool:
        return (self._distinct[member] > 0 and member not in ("rel", "ref")) or bool(
            set(words(member)[-1:]) & _NAMING_WORDS
        )

    def _may_name(self, word: str, branches: dict[Piece, list[_Path]], depth: int) -> bool:
        """The one word that every path starts with is the API's home, even if something is called so."""
        return len(branches) > 1 or depth > 1 or not _ROUTE_WORD.fullmatch(word)

    def _is_value_anywhere(self, word: str, paths: list[_Path], depth: int) -> bool:
        if word.isdigit():
            return depth > 0 and paths[0].word(depth - 1) not in ("api", "rest", "v")
        if tokens.UUID.fullmatch(word) or clocks.read(word) or (tokens.looks_random(word) and not word.isalpha()):
            return True
        above = folded(paths[0].word(depth - 1)) if depth > 1 else None
        is_announced = above in conventions.NATURAL_KEYS or any(map(_was_put_or_deleted, paths))
        if is_announced and any(folded(each) == above for each in self._holders[word]):
            return True
        if _ROUTE_WORD.fullmatch(word) or (word.isalpha() and word.isascii()):
            return word in self._proved and depth > 1 and len(word) > 2 and not _is_plural(word)
        return any(map(self._names_things, self._holders[word])) or not re.fullmatch(r"[\w$.-]+", word, re.A)

    def _name(self, paths: list[_Path], depth: int) -> str:
        seen = Counter(
            mention
            for path in paths[:200]
            for mention in sorted(path.mentions.get(path.word(depth), ()))
            if self._names_things(mention[0])
        )
        member, holder = min(seen, key=lambda each: (-seen[each], len(each[0]), each)) if seen else ("id", "")
        before = [part for part in paths[0].template if not part.endswith("}")][-1:]
        noun = [singular(word) for word in split(before[0])] if before else []
        own = list(split(member)[-1:])
        leads_on = all(len(path.pieces) > depth + 1 and path.word(depth + 1) in self._proved for path in paths[:200])
        parts = list(split(holder)) if leads_on and holder else noun if noun[-1:] == own else noun + own
        name = first = "_".join(part for part in parts if part.isascii()) or "id"
        for count in itertools.count(2):
            if not any(part.endswith(f"{{{name}}}") for part in paths[0].template):
                break
            name = f"{first}_{count}"
        return name

    def _read(self, path: _Path) -> None:
        succeeded = [each for each in path.exchanges if (each.status or 500) < 400]
        writes = [each for each in succeeded if each.method != "GET"]
        is_item = bool(path.pieces) and path.pieces[-1][1].isdigit()
        reads = [each for each in succeeded if each.method == "GET"]
        for exchange in reads[: 1 if is_item else 10 * _BODIES_READ_PER_PATH] + writes[: 10 * _BODIES_READ_PER_PATH]:
            body = answer_body(exchange.response)
            self._note(path, body, "", "", 0)
            if exchange.method == "GET":
                path.members |= _item_members(body)
        for exchange in writes[: 10 * _BODIES_READ_PER_PATH]:
            sent = _Path([])
            for call in recorded_calls(exchange, named=False)[0]:
                self._note(sent, call.body, "", "", 0)
            path.sent |= sent.mentions.keys()
            for word, mentions in sent.mentions.items():
                path.mentions[word] |= mentions

    def _note(self, path: _Path, value: Any, member: str, holder: str, depth: int) -> None:
        if type(value) is dict and depth < 5:
            for name, each in value.items():
                self._note(path, each, name, member, depth + 1)
        elif type(value) is list and depth < 5:
            if len(value) > 1 and type(value[0]) is dict:
                self._note_distinct(path, value)
            for each in value[:200]:
                self._note(path, each, member or "name", holder, depth + 1)
        elif type(value) in (str, int):
            spelled = str(value)
            # `users/ada` names ada.
            for word in spelled.split("/")[1::2] if "/" in spelled and member == "name" else [spelled]:
                if word in self._wanted:
                    path.mentions[word].add((member, holder))
                    self._holders[word].add(member)

    def _note_distinct(self, path: _Path, items: list[Any]) -> None:
        for name, first in items[0].items():
            if type(first) in (str, int) and folded(name) not in ("type", "kind", "object", "status", "state"):
                values = [str(each.get(name)) for each in items[:20] if type(each) is dict]
                is_distinct = len(set(values)) == len(values)
                self._distinct[name] += 1 if is_distinct else -3
                path.distinct |= {name} - {"rel", "ref"} if is_distinct else set()


def _versions(branches: dict[Piece, list[_Path]], depth: int, template: list[str]) -> set[Piece]:
    """The 1 of /1/boards and the date of /api/2024-01/orders: one or two such words at the API's home, that lead on."""
    if (template and template[-1].lower() not in _HOMES) or any(part.endswith("}") for part in template):
        return set()
    numbers = {piece: own for piece, own in branches.items() if piece[1][:1].isdigit() or is_version(piece[1])}
    lead_on = all(len(path.pieces) > depth + 1 for own in numbers.values() for path in own)
    bare = [word for _, word in numbers if not is_version(word)]
    return set(numbers) if lead_on and len(bare) <= 2 and all(map(_VERSION.fullmatch, bare)) else set()


def _is_plural(word: str) -> bool:
    return singular(word) != word


def _next_word(path: _Path, depth: int) -> str | None:
    if len(path.pieces) <= depth + 1 or path.pieces[depth + 1][0] == ".":
        return None
    word = path.word(depth + 1)
    return word if _ROUTE_WORD.fullmatch(word) and not tokens.looks_random(word) else "#"


def _item_members(body: Any, depth: int = 0) -> set[str]:
    """The member names of what an answer is about: its list's items, or its one object."""
    if isinstance(body, list):
        return {name for each in body[:20] for name in _item_members(each, 3)}
    if not isinstance(body, dict):
        return set()
    inner = [each for name, each in body.items() if folded(name) in conventions.GENERIC and type(each) in (list, dict)]
    if inner and depth < 2 and (len(body) < 3 or isinstance(inner[0], list)):
        return _item_members(inner[0], depth + 1)
    if depth == 0 and any(each == 0 and "total" in words(name) for name, each in body.items()) and len(body) < 5:
        return set()  # An empty page that leaves its list out.
    nested = body.get("attributes")
    return set(body) | (set(nested) if isinstance(nested, dict) else set())


def _of_different_kinds(values: dict[Piece, list[_Path]], depth: int, above: list[_Path]) -> set[str | None]:
    """The next words under which the values lead to unlike things: they name tables, and stay literal."""
    named = {piece: paths for piece, paths in values.items() if piece[1][:1].isalpha() or piece[1][0] == "_"}
    named = {piece: paths for piece, paths in named.items() if not tokens.looks_random(piece[1])}
    # Things that are known by ids are alike, unless they have next to nothing in common.
    are_ids = len(named) < 2 and len(values) <= 40
    named = values if are_ids else named
    made = {word for path in above for word in path.sent}
    made |= {p.word(depth) for paths in named.values() for p in paths if len(p.pieces) == depth + 1 and _was_put(p)}
    if len(named) < 2 or any(word in made for _, word in named):
        return set()
    members: dict[str | None, dict[Piece, set[str]]] = defaultdict(lambda: defaultdict(set))
    for piece, paths in itertools.islice(named.items(), 40):
        for path in paths:
            if path.members:
                members[_next_word(path, depth)][piece] |= path.members
    verdicts = {}
    for following, by_value in members.items():
        if pairs := list(itertools.combinations(by_value.values(), 2)):
            unlike = [min(len(a - b), len(b - a)) > max(len(a & b) * are_ids, 1) for a, b in pairs]
            verdicts[following] = 2 * sum(unlike) > len(pairs) and not (are_ids and following is None)
    if not any(verdicts.values()):
        return set()
    everywhere = {_next_word(path, depth) for paths in values.values() for path in paths}
    return {each for each in everywhere if verdicts.get(each, True) or verdicts.get(None) or (are_ids and each)}


def _was_put_or_deleted(path: _Path) -> bool:
    return any(each.method in ("PUT", "DELETE") and not each.request.body for each in path.exchanges)


def _was_put(path: _Path) -> bool:
    return any(each.method == "PUT" and (each.status or 500) < 300 for each in path.exchanges)


def _answered_alike(branches: dict[Piece, list[_Path]], depth: int) -> set[Piece]:
    """Keys that clients choose and answers never repeat: several words that are each put, and read alike."""
    ends = {piece: path for piece, paths in branches.items() for path in paths if len(path.pieces) == depth + 1}
    read = [path for path in ends.values() if any(each.method == "GET" for each in path.exchanges)]
    alike = len(read) >= 3 and len({frozenset(path.members) for path in read}) == 1
    return set(ends) if alike and sum(map(_was_put, ends.values())) >= 2 else set()
