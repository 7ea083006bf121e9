"""Who made the recorded calls, told apart by their credentials."""

from __future__ import annotations

from msgspec import Struct


class Caller(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`Exchange.caller` counts these from 1, in the order in which they first appear."""

    # The user's name where a credential shows it, and otherwise "caller-1" and so on.
    name: str
    # The headers that signed their calls, by lower-case name, with a dummy for each secret.
    headers: dict[str, str] = {}
