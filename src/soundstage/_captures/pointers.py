"""JSON Pointers (RFC 6901)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any


def child(pointer: str, name: str | int) -> str:
    return f"{pointer}/{name}" if isinstance(name, int) else f"{pointer}/{name.replace('~', '~0').replace('/', '~1')}"


def ancestors(pointer: str) -> Iterator[str]:
    """`pointer` itself, then each one above it but the root."""
    while pointer:
        yield pointer
        pointer = pointer.rpartition("/")[0]


def unescaped(step: str) -> str:
    return step.replace("~1", "/").replace("~0", "~")


def value_at(document: Any, pointer: str) -> Any:
    """None where there is nothing."""
    for name in map(unescaped, pointer.split("/")[1:]):
        if isinstance(document, list) and re.fullmatch("[0-9]{1,9}", name) and int(name) < len(document):
            document = document[int(name)]
        else:
            document = document.get(name) if isinstance(document, dict) else None
    return document
