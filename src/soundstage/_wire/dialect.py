"""How one application's calls are spelled, where that is no part of what an operation does."""

from __future__ import annotations

import functools
import re
from typing import Any

from msgspec import Struct

from soundstage._wire.routes import Router

# In `ignored_query`: a time or a random number sent as a name, as in /feed?1767225600.
BARE_NUMBER = "<number>"
_BARE_NUMBER = re.compile(r"\d{9,}|0\.\d{6,}")


class _Part(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Extras(_Part):
    """What the successful answers of one operation carry beside their content."""

    method: str
    template: str
    variant: str | None = None
    # In place of the application's usual one.
    prefix: str | None = None
    # Whole Set-Cookie values, with dummies.
    cookies: list[str] = []


class Superjson(_Part):
    """The annotations that tell a superjson client what is a date, a big integer or undefined."""

    # By the member's name, or by the procedure's for a whole result.
    types: dict[str, list[Any]] = {}
    version: int | None = None


class Dialect(_Part, dict=True):
    # Credentials and cache busters: query names that no handler needs to read.
    ignored_query: list[str] = []
    # For a route's template, the arguments and headers (`@name`) whose values name the operation.
    named_by: dict[str, list[str]] = {}
    # The paths that tRPC procedures lie under.
    trpc: list[str] = []
    superjson: Superjson | None = None
    # Persisted GraphQL queries by hash: the document where a call showed it, and otherwise a name for the operation.
    documents: dict[str, str] = {}
    persisted: dict[str, str] = {}
    # What stands before the JSON of a success, and of an error, so that it cannot run as a script.
    prefix: str = ""
    error_prefix: str = ""
    extras: list[Extras] = []

    def ignores(self, name: str) -> bool:
        return query_name(name) in self.ignored_query

    def extras_of(self, method: str, path: str, variant: str | None) -> Extras | None:
        """By path, since an app may spell a route's template in its own way."""
        matched = self._router.match(method, path) if self.extras else None
        return matched[0].get(variant) if matched else None

    @functools.cached_property
    def naming_headers(self) -> list[str]:
        return sorted({name[1:] for names in self.named_by.values() for name in names if name[0] == "@"})

    @functools.cached_property
    def _router(self) -> Router[dict[str | None, Extras]]:
        router: Router[dict[str | None, Extras]] = Router()
        for each in self.extras:
            router.add(each.method, each.template, {})[each.variant] = each
        return router


def query_name(name: str) -> str:
    return BARE_NUMBER if _BARE_NUMBER.fullmatch(name) else name
