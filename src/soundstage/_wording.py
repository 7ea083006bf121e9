"""What messages at every layer say in the same way."""

from __future__ import annotations


def counted(count: int, one: str, many: str = "") -> str:
    """`1 type`, `1,200 types`. `many` is for a plural that is not `one` with an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def install_extra(extra: str) -> str:
    return f"Run `pip install '.[{extra}]'` in your clone of Soundstage"
