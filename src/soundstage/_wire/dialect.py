"""How one application's clients spell their calls, where that is no part of what an operation does."""

from __future__ import annotations

from msgspec import Struct


class Dialect(Struct, omit_defaults=True, forbid_unknown_fields=True):
    # Credentials and cache busters: query names that no handler needs to read.
    ignored_query: list[str] = []
