"""A site: a place in an operation's answers that may hold entities, and how a key is read there."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from soundstage._draft.study import Op, Seen
from soundstage._values import is_scalar, text
from soundstage._wire import conventions, tokens
from soundstage._wire.words import folded, words

# Steps of a site's path: any element of a list, and any value of an object that is keyed by its values' own keys.
ELEMENT, ENTRY = "*", "{}"
# Key fields that no answer has: the end of an entity's own address, and the path arguments above it.
OWN_ADDRESS, SCOPE = "$key", "$scope"
# In place of a key, in an answer that leaves it out: the last path argument.
FROM_PATH = "$path"
# Members that may hold an entity's fields, while its key stands beside them.
SHELLS = ("attribute", "result", "field", "property", "data")
RESOURCE_NAME = re.compile(r"(?:[a-z][A-Za-z]+/[^/\s]+/)*[a-z][A-Za-z]+s/[^/\s]+")


@dataclass(eq=False)
class Site:
    op: Op
    path: tuple[str, ...]
    samples: list[tuple[Seen, dict[str, Any]]] = field(default_factory=list)
    # The lists that its samples stood in.
    rows: list[list[Any]] = field(default_factory=list)
    children: dict[str, Site] = field(default_factory=dict)
    key: tuple[str, ...] = ()
    # Whether the key is an id, and not merely a name that might be one.
    sure: bool = False
    # The member that holds the key, when the entity is wrapped: {"node": {…}, "cursor": …}.
    core: str | None = None
    # The member that holds its fields, where another site of the type has them elsewhere.
    shell: str | None = None
    # The key of the entity with each name, where only the name is shown.
    aliases: dict[str, Any] = field(default_factory=dict)
    # The entity site that it is embedded in.
    holder: Site | None = None
    type: str | None = None
    # One answer showed the same key with different members.
    is_value: bool = False
    # The same place, in the calls where it held a bare pointer to the entity.
    stub: Site | None = None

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

    def key_values(self, seen: Seen, sample: dict[str, Any]) -> list[Any] | None:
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

    def key_of(self, seen: Seen, sample: dict[str, Any]) -> str | None:
        values = self.key_values(seen, sample)
        return None if values is None else "/".join(map(text, values))


_ENVELOPES = conventions.GENERIC - {"admin"} | {"expand", "relationship", "included", "info"}


def all_below(site: Site) -> list[Site]:
    return [site, *(each for child in site.children.values() for each in all_below(child))]


def is_stub(sample: dict[str, Any]) -> bool:
    """Such as {"__type": "Pointer", "className": "Book", "objectId": "x"}."""
    has_id = any(folded(name) in conventions.ID_NAMES for name in sample)
    is_named = any(folded(name) in conventions.LABELS for name in sample)
    return has_id and not is_named and len(sample) <= 3 and all(map(is_scalar, sample.values()))


def path_values(seen: Seen) -> list[str]:
    return [value for name, value in seen.tree.items() if name[:1] == "{" and name not in seen.call.body]


def _virtual(name: str, seen: Seen, inner: dict[str, Any], site: Site) -> Any:
    if name == OWN_ADDRESS:
        return own_address(inner)
    values, own = path_values(seen), text(inner.get(site.key[-1]))
    return "/".join(values[:-1] if values[-1:] == [own] and not site.in_list else values)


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
