"""The learner's desk: the recorded calls in order, the model so far, and what the passes hand to each other."""

from __future__ import annotations

import bisect
import itertools
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal

from soundstage._rules.expressions import RELINKS
from soundstage._rules.model import Model, Operation
from soundstage._values import UNKNOWN, leaves, text
from soundstage._wire import conventions, tokens
from soundstage._wire.calls import Call
from soundstage._wire.routes import is_placeholder, pieces_of
from soundstage._wire.words import split, words

if TYPE_CHECKING:
    from soundstage._draft.sites import Site

# A type's name and a key.
Id = tuple[str, str]
INCLUDED = "included"
# Of a fact.
PLACE = itemgetter(0)


@dataclass(eq=False)
class Seen:
    """One recorded call."""

    # Its place in the timeline, and which recording it is from.
    at: int
    session: int
    ordinal: int
    op: Op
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
    found: dict[str, Id] = field(default_factory=dict)
    shown: list[Id] = field(default_factory=list)
    # Its answer has entities that it did not ask for the keys of.
    is_anonymous: bool = False
    steps: list[Step] = field(default_factory=list)
    # Entities that came to be as a side effect.
    spawned: list[Id] = field(default_factory=list)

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
    def targets(self) -> list[Id]:
        own = [entity for step in self.steps for entity in (step.target, *step.found.values()) if entity]
        return list(dict.fromkeys([*own, *self.spawned]))


@dataclass(eq=False)
class Step:
    """What a write did to one entity. A bulk call has a step for each element."""

    seen: Seen
    tree: dict[str, Any]
    arguments: dict[str, Any]
    found: dict[str, Id]
    target: Id | None = None
    kind: Literal["create", "update", "delete"] = "update"


@dataclass(eq=False)
class Op:
    """An operation, with its calls."""

    operation: Operation
    calls: list[Seen] = field(default_factory=list)
    # Where its answers hold the entities that they are about.
    site: Site | None = None
    # How the entities at `site`, or made by it, belong to the last entity that it locates.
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
    sweeps: Op | None = None

    @property
    def steps(self) -> list[Step]:
        return [step for seen in self.examples for step in seen.steps]

    @property
    def examples(self) -> list[Seen]:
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


@dataclass
class LinkHabits:
    """How the API spells its links to other pages. A link with few examples is taken to be spelled as the others."""

    # Each recorded link, after the query of the call that gave it.
    addresses: list[tuple[str, str]] = field(default_factory=list)
    _style: dict[str, Any] = field(default_factory=dict)
    _examples: int = 0

    def note(self, style: dict[str, Any], examples: int) -> None:
        if examples > self._examples and not style.get("as-sent"):
            self._style, self._examples = style, examples

    def strangeness(self, style: dict[str, Any]) -> int:
        own, usual = (
            [type(each.get("order")) is list or each.get("order"), each.get("escape")] for each in (style, self._style)
        )
        return sum(a != b for a, b in zip(own, usual, strict=True)) if self._style else 0


@dataclass(eq=False)
class Study:
    model: Model
    calls: list[Seen]
    ops: list[Op]
    sites: list[Site] = field(default_factory=list)
    # Each field's values in time order, with the place of the call that showed each.
    facts: dict[Id, dict[str, list[tuple[int, Any]]]] = field(default_factory=dict)
    # What each type is called, in routes and as a member.
    nouns: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Fields that change with no write, such as a last-seen time.
    volatile: set[tuple[str, str]] = field(default_factory=set)
    # When each entity came to be and ceased to be, by the place of the call. True is a birth.
    events: dict[Id, list[tuple[int, bool]]] = field(default_factory=lambda: defaultdict(list))
    views: dict[Site, str] = field(default_factory=dict)
    # The fields that routes name each type's entities by.
    addressed_by: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Entities that a call named, and that no answer showed.
    unshown: set[Id] = field(default_factory=set)
    # For a type and a field, the value that starting entities are taken to have where no answer shows one.
    assumed: dict[tuple[str, str], Any] = field(default_factory=dict)
    link_habits: LinkHabits = field(default_factory=LinkHabits)
    # Let a fault in a pass through, for debugging.
    strict: bool = False

    @cached_property
    def writes(self) -> list[Seen]:
        return [seen for seen in self.calls if seen.ok and seen.op.writes]

    @cached_property
    def relinks(self) -> bool:
        """Whether the API changes links with words such as `connect`."""
        values = (value for seen in self.writes for value in seen.arguments.values())
        return any(type(each) is dict and each and each.keys() <= RELINKS.keys() for each in values)

    @cached_property
    def has_list_signs(self) -> bool:
        return any(name.endswith(("+", "-")) for seen in self.writes for name in seen.arguments)

    def note(self, entity: Id, name: str, at: int, value: Any) -> None:
        history = self.facts.setdefault(entity, {}).setdefault(name, [])
        history.append((at, value))
        if len(history) > 1 and history[-2][0] > at:
            history.sort(key=PLACE)

    def latest(self, entity: Id, name: str, at: int) -> Any:
        """The last value that was shown up to this call, or else the first after it."""
        history = self.facts.get(entity, {}).get(name)
        if not history:
            return UNKNOWN
        return history[max(bisect.bisect_right(history, at, key=PLACE) - 1, 0)][1]

    def sighted(self, entity: Id) -> list[int]:
        return sorted(set(map(PLACE, itertools.chain.from_iterable(self.facts.get(entity, {}).values()))))

    def first_sighted(self, entity: Id) -> int:
        return min(history[0][0] for history in self.facts[entity].values() if history)

    def last_sighted(self, entity: Id) -> int:
        return max(history[-1][0] for history in self.facts[entity].values() if history)

    def entities(self, type_name: str) -> list[Id]:
        return [entity for entity in self.facts if entity[0] == type_name]

    @contextmanager
    def locally(self, op: Op | None = None) -> Iterator[None]:
        """Failure is local: a pass that cannot handle one operation or type gives it up, and the build goes on."""
        try:
            yield
        except Exception:
            if self.strict:
                raise
            report_failure(f"the operation {op.operation.name}, which is withheld" if op else "part of the model")
            if op is not None:
                op.operation.withheld = "learner-failed"


def report_failure(what: str) -> None:
    message = "The learner failed on %s. This is a fault in Soundstage; SOUNDSTAGE_DEBUG=1 shows where."
    logging.getLogger("soundstage").warning(message, what)


def changes_in(history: list[tuple[int, Any]], since: int = -1) -> list[tuple[int, Any]]:
    """The facts from a place on, without those that plainly repeat the one before. Most do."""
    found, last = [], UNKNOWN
    for fact in history[bisect.bisect_left(history, since, key=PLACE) :]:
        value = fact[1]
        if value is not last and (type(value) is not str or value != last):
            found.append(fact)
        last = value
    return found


_NOT_NOUNS = (
    conventions.GENERIC | conventions.READ_VERBS | conventions.WRITE_VERBS | {"by", "to", "from", "of", "for", "many"}
) - {"view", "log", "history", "stat", "admin", "filter", "invite", "record", "entry", "item", "document", "import"}


# In the plural these are no verbs.
_ALSO_THINGS = {"list", "search", "query", "show", "set", "upload", "update", "move", "register", "document", "node"}
