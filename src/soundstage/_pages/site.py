"""The recorded pages and assets of one environment, with each distinct body held once."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

# asset:    the same whatever the state.
# shell:    a page whose scripts draw any path.
# static:   a page whose scripts draw this path, or a sign-in form.
# rendered: a page, or a redirect, that the server made from its data.
Kind = Literal["asset", "shell", "static", "rendered"]

API_PATHS = ("/api/", "/apis/")
EXTENSIONS = "[cm]?js|css|wasm|ico|png|jpe?g|gif|svg|webp|avif|woff2?|[ot]tf|eot|mp[34]|webm|ogg|wav|webmanifest"
ASSET_PATH = re.compile(rf"\.(?:{EXTENSIONS}|map)$", re.IGNORECASE)


def is_file_path(path: str) -> bool:
    """Under the API, a file is an entity's and not the front end's."""
    return bool(ASSET_PATH.search(path)) and not path.startswith(API_PATHS)


class Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    origin: str
    # The path and query.
    target: str
    kind: Kind = "asset"
    status: int = 200
    type: str = ""
    # The SHA-256 of the body; empty for none.
    digest: str = ""
    location: str = ""
    # The recording had already written something, so its data is not that of the starting state.
    after_write: bool = False

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def url(self) -> str:
        return self.origin + self.target

    @property
    def is_script(self) -> bool:
        return "script" in self.type or self.path.endswith((".js", ".mjs"))

    @property
    def is_text(self) -> bool:
        return self.is_script or self.type.startswith("text/") or self.type.endswith(("json", "xml"))


@dataclass(slots=True)
class Site:
    # Where the pages were recorded. It is often not the API's origin.
    origin: str
    # By URL.
    entries: dict[str, Entry] = field(default_factory=dict)
    # Gives each body, by its digest. An archive's are decompressed on use.
    bodies: dict[str, Callable[[], bytes]] = field(default_factory=dict)
    # The URLs that a survey asked for in vain.
    tried: set[str] = field(default_factory=set)

    def keep(self, body: bytes) -> str:
        """Hold `body`, and give its digest."""
        digest = hashlib.sha256(body).hexdigest() if body else ""
        if digest:
            self.bodies[digest] = lambda: body
        return digest

    def body(self, entry: Entry) -> bytes:
        return self.bodies[entry.digest]() if entry.digest else b""

    @property
    def pages(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.kind != "asset"]
