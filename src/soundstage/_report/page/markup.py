"""Building HTML. Every string is text: only an element made here is markup."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

_VOID = frozenset({"input", "meta", "link"})
_SPOKEN = frozenset({"title", "aria-label"})


@dataclass(frozen=True, slots=True)
class Element:
    tag: str
    attributes: dict[str, Any]
    children: tuple[Any, ...]


def h(selector: str, *children: Any, **attributes: Any) -> Element:
    """`h("a.chip", "text", href="#top")`. None and False are left out; a list stands for its elements."""
    tag, *classes = selector.split(".")
    named = {name.rstrip("_").replace("_", "-"): value for name, value in attributes.items()}
    return Element(tag, ({"class": " ".join(classes)} if classes else {}) | named, tuple(_flat(children)))


def rendered(element: Element, clean: Callable[[str], str]) -> str:
    """`clean` is given all that a reader can see, before it is escaped."""
    attributes = [
        name if value is True else f'{name}="{html.escape(clean(value) if name in _SPOKEN else str(value))}"'
        for name, value in element.attributes.items()
        if value is not None and value is not False
    ]
    inner = (
        rendered(each, clean) if isinstance(each, Element) else html.escape(clean(str(each)), quote=False)
        for each in element.children
    )
    end = "" if element.tag in _VOID else f"</{element.tag}>"
    return f"<{' '.join([element.tag, *attributes])}>{''.join(inner)}{end}"


def _flat(children: Iterable[Any]) -> Iterable[Any]:
    for child in children:
        if isinstance(child, Iterable) and not isinstance(child, str):
            yield from _flat(child)
        elif child is not None and child is not False:
            yield child
