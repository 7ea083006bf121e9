"""A recording as the learner reads it: operations, their calls, and the positions in their answers."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from soundstage._rules.expressions import RELINKS
from soundstage._rules.model import Operation
from soundstage._values import is_scalar, leaves, text
from soundstage._wire import conventions, tokens
from soundstage._wire.calls import Call
from soundstage._wire.routes import is_placeholder, pieces_of
from soundstage._wire.words import folded, split, words

# A type's name and a key.
EntityId = tuple[str, str]
INCLUDED = "included"
# Steps of a position's path: any element of a list, and any value of an object that is keyed by its values' own keys.
ELEMENT, ENTRY = "*", "{}"
# Key fields that no answer has: the end of an entity's own address, and the path arguments above it.
OWN_ADDRESS, SCOPE = "$key", "$scope"
# In place of a key, in an answer that leaves it out: the last path argument.
FROM_PATH = "$path"
# Members that may hold an entity's fields, while its key stands beside them.
SHELLS = ("attribute", "result", "field", "property", "data")
RESOURCE_NAME = re.compile(r"(?:[a-z][A-Za-z]+/[^/\s]+/)*[a-z][A-Za-z]+s/[^/\s]+")
_ENVELOPES = conventions.GENERIC - {"admin"} | {"expand", "relationship", "included", "info"}
# They stand among an entity's members, and describe the answer.
ABOUT_THE_ANSWER = ("@odata.context", "odata.metadata", "@context", "$schema")


@dataclass(frozen=True, eq=False)
class Recording:
    """The recorded calls in time order, and the operations that they are calls of."""

    calls: list[RecordedCall]
    ops: list[RecordedOperation]

    @cached_property
    def writes(self) -> list[RecordedCall]:
        return [seen for seen in self.calls if seen.ok and seen.op.writes]

    @cached_property
    def relinks(self) -> bool:
        """Whether the API changes links with words such as `connect`."""
        values = (value for seen in self.writes for value in seen.arguments.values())
        return any(type(each) is dict and each and each.keys() <= RELINKS.keys() for each in values)

    @cached_property
    def has_list_signs(self) -> bool:
        return any(name.endswith(("+", "-")) for seen in self.writes for name in seen.arguments)


@dataclass(eq=False)
class RecordedCall:
    """One recorded call."""

    # Its place in the timeline, and which recording it is from.
    at: int
    session: int
    ordinal: int
    op: RecordedOperation
    call: Call
    tree: dict[str, Any]
    arguments: dict[str, Any]
    path: str
    query: str
    now: float
    status: int
    headers: dict[str, str]
    body: Any
    ok: bool = True
    # The entities that its arguments name, that its answer is about, and that it made or deleted.
    found: dict[str, EntityId] = field(default_factory=dict)
    shown: list[EntityId] = field(default_factory=list)
    # Its answer has entities that it did not ask for the keys of.
    is_anonymous: bool = False
    steps: list[Step] = field(default_factory=list)
    # Entities that came to be as a side effect.
    spawned: list[EntityId] = field(default_factory=list)

    @cached_property
    def document(self) -> Any:
        """The body, with JSON:API's `included` as a list for each type in it."""
        mixed = self.body.get(INCLUDED) if isinstance(self.body, dict) else None
        if not isinstance(mixed, list) or not all(
            isinstance(each, dict) and type(each.get("type")) is str for each in mixed
        ):
            return self.body
        return self.body | {
            INCLUDED: {
                kind: [e for e in mixed if e["type"] == kind] for kind in dict.fromkeys(e["type"] for e in mixed)
            }
        }

    @cached_property
    def spellings(self) -> set[str]:
        """Every value that was sent."""
        return {text(value) for _, value in leaves(self.tree)}

    @property
    def targets(self) -> list[EntityId]:
        own = [entity for step in self.steps for entity in (step.target, *step.found.values()) if entity]
        return list(dict.fromkeys([*own, *self.spawned]))


@dataclass(eq=False)
class Step:
    """What a write did to one entity. A bulk call has a step for each element."""

    seen: RecordedCall
    tree: dict[str, Any]
    arguments: dict[str, Any]
    found: dict[str, EntityId]
    target: EntityId | None = None
    kind: Literal["create", "update", "delete"] = "update"


@dataclass(eq=False)
class RecordedOperation:
    """An operation, with its calls."""

    operation: Operation
    calls: list[RecordedCall] = field(default_factory=list)
    # Where its answers hold the entities that they are about.
    position: Position | None = None
    # How the entities at `position`, or made by it, belong to the last entity that it locates.
    relation: Relation | None = None
    # The leading words that all routes share, such as /api/v1.
    mount: frozenset[str] = frozenset()
    # A list is read at its route.
    is_on_list: bool = False
    # The type that it makes.
    creates: str | None = None
    # An argument that turns its list into a count.
    counting: str | None = None
    # The list whose filters choose the entities that it writes to.
    filters_as: RecordedOperation | None = None

    @property
    def steps(self) -> list[Step]:
        return [step for seen in self.examples for step in seen.steps]

    @property
    def examples(self) -> list[RecordedCall]:
        return [seen for seen in self.calls if seen.ok]

    @property
    def writes(self) -> bool:
        return self.operation.writes

    @cached_property
    def literals(self) -> list[str]:
        if self.operation.variant:
            return [self.operation.variant]
        pieces = pieces_of(self.operation.template)
        return [word for delimiter, word in pieces if word and delimiter != "." and not is_placeholder(word)]

    @cached_property
    def verbs(self) -> set[str]:
        """The words of the last literal, unless a parameter follows it: then it is a noun."""
        pieces = [word for delimiter, word in pieces_of(self.operation.template) if word and delimiter != "."]
        named = self.operation.variant or (pieces and not is_placeholder(pieces[-1]))
        is_dotted = (self.operation.variant or "").count(".") > 1
        return (
            set(words(self.literals[-1].rpartition(".")[2] if is_dotted else self.literals[-1]))
            if named and self.literals
            else set()
        )

    @cached_property
    def nouns(self) -> list[str]:
        """What the route may be about, most likely first."""
        found = []
        for literal in reversed(self.literals[-3:]):
            if self.operation.variant and literal.count(".") > 1:
                # model.party.address.write is about addresses.
                found.append(
                    "_".join(
                        word for part in literal.split(".")[-3:-1] if part not in self.mount for word in words(part)
                    )
                )
                continue
            own = [
                word
                for word, spelled in zip(words(literal), split(literal), strict=True)
                if (word not in _NOT_NOUNS or (word != spelled and word in _ALSO_THINGS))
                and not word.isdigit()
                and len(word) > 1
            ]
            own = own[:-1] if self.operation.variant and len(own) > 1 and literal.endswith(".filter") else own
            found += ["_".join(own)] if own and literal not in self.mount and not tokens.looks_random(literal) else []
        # In /books/records, it is the books that count.
        return found[1:] if len(found) > 1 and found[0] in conventions.GENERIC and self._has_plain_pair() else found

    def _has_plain_pair(self) -> bool:
        pieces = [word for delimiter, word in pieces_of(self.operation.template) if word and delimiter != "."]
        at = max((at for at, word in enumerate(pieces) if not is_placeholder(word)), default=0)
        return at > 0 and not is_placeholder(pieces[at - 1]) and not tokens.looks_random(pieces[at - 1])


@dataclass(frozen=True)
class Relation:
    """Either the child has a path to the parent, or the parent lists its children in a field."""

    parent: str
    child_type: str
    path: tuple[str, ...] = ()
    listed_in: str | None = None


_NOT_NOUNS = (
    conventions.GENERIC | conventions.READ_VERBS | conventions.WRITE_VERBS | {"by", "to", "from", "of", "for", "many"}
) - {"view", "log", "history", "stat", "admin", "filter", "invite", "record", "entry", "item", "document", "import"}


# In the plural these are no verbs.
_ALSO_THINGS = {"list", "search", "query", "show", "set", "upload", "update", "move", "register", "document", "node"}


@dataclass(eq=False)
class Position:
    """A path into an operation's answers at which entities may stand, and how a key is read there."""

    op: RecordedOperation
    path: tuple[str, ...]
    samples: list[tuple[RecordedCall, dict[str, Any]]] = field(default_factory=list)
    # The lists that its samples stood in.
    rows: list[list[Any]] = field(default_factory=list)
    children: dict[str, Position] = field(default_factory=dict)
    key: tuple[str, ...] = ()
    # Whether the key is an id, and not merely a name that might be one.
    sure: bool = False
    # The member that holds the key, when the entity is wrapped: {"node": {…}, "cursor": …}.
    core: str | None = None
    # The member that holds its fields, where another position of the type has them elsewhere.
    shell: str | None = None
    # The key of the entity with each name, where only the name is shown.
    aliases: dict[str, Any] = field(default_factory=dict)
    # The entity position that it is embedded in.
    holder: Position | None = None
    type: str | None = None
    # One answer showed the same key with different members.
    is_value: bool = False
    # The same place, in the calls where it held a bare pointer to the entity.
    stub: Position | None = None

    @property
    def in_list(self) -> bool:
        return ELEMENT in self.path or ENTRY in self.path

    @property
    def name(self) -> str:
        """The member that holds it, unless that is only an envelope's."""
        own = self.path[len(self.holder.path) :] if self.holder else self.path
        named = [step for step in own if step not in (ELEMENT, ENTRY) and folded(step) not in _ENVELOPES]
        return named[-1] if named else ""

    @cached_property
    def nouns(self) -> list[str]:
        own = ["_".join(words(self.name))] if words(self.name) else []
        return own if self.holder else own + self.op.nouns[:2]

    def inner(self, sample: dict[str, Any]) -> dict[str, Any]:
        inner = sample.get(self.core) if self.core else sample
        return inner if isinstance(inner, dict) else {}

    def flat(self, sample: dict[str, Any]) -> dict[str, Any]:
        """Its members, and those of its shell."""
        inner = self.inner(sample)
        shell = inner.get(self.shell) if self.shell else None
        return shell | inner if isinstance(shell, dict) else inner

    def key_values(self, seen: RecordedCall, sample: dict[str, Any]) -> list[Any] | None:
        inner = self.inner(sample)
        if self.key == (FROM_PATH,):
            return path_values(seen)[-1:]
        if self.aliases:
            return [self.aliases[name]] if (name := text(inner.get(self.key[0]))) in self.aliases else None
        if len(self.key) == 1 and is_scalar(value := inner.get(self.key[0])):
            return [value]
        values = [
            _virtual(name, seen, inner, self) if name in (OWN_ADDRESS, SCOPE) else inner.get(name) for name in self.key
        ]
        return values if all(map(is_scalar, values)) else None

    def key_of(self, seen: RecordedCall, sample: dict[str, Any]) -> str | None:
        values = self.key_values(seen, sample)
        return None if values is None else "/".join(map(text, values))


def all_below(position: Position) -> list[Position]:
    return [position, *(each for child in position.children.values() for each in all_below(child))]


def is_stub(sample: dict[str, Any]) -> bool:
    """Such as {"__type": "Pointer", "className": "Book", "objectId": "x"}."""
    has_id = any(folded(name) in conventions.ID_NAMES for name in sample)
    is_named = any(folded(name) in conventions.LABELS for name in sample)
    return has_id and not is_named and len(sample) <= 3 and all(map(is_scalar, sample.values()))


def path_values(seen: RecordedCall) -> list[str]:
    return [value for name, value in seen.tree.items() if name[:1] == "{" and name not in seen.call.body]


def _virtual(name: str, seen: RecordedCall, inner: dict[str, Any], position: Position) -> Any:
    if name == OWN_ADDRESS:
        return own_address(inner)
    values, own = path_values(seen), text(inner.get(position.key[-1]))
    return "/".join(values[:-1] if values[-1:] == [own] and not position.in_list else values)


def own_address(inner: dict[str, Any]) -> Any:
    """The last segment of a HAL self link, a hyperlinked `url`, or an AIP resource name."""
    links = inner.get("_links")
    own = links.get("self") if isinstance(links, dict) else None
    address = own.get("href") if isinstance(own, dict) else inner.get("@id") or inner.get("self") or inner.get("url")
    if isinstance(address, str) and "/" in address and "?" not in address.partition("{")[0]:
        last = address.partition("{")[0].rstrip("/").rsplit("/", 1)[-1]
        return last if last.isdigit() or tokens.looks_random(last) else None
    name = inner.get("name")
    return name.rsplit("/", 1)[1] if isinstance(name, str) and RESOURCE_NAME.fullmatch(name) else None
