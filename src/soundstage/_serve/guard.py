"""Host and Origin checks, which keep a web page in the user's browser from driving a server on their machine."""

from __future__ import annotations

import functools
import ipaddress
import re
from collections.abc import Mapping

from soundstage._serve.web import HttpError
from soundstage.errors import SoundstageError

# Narrower than RFC 3986: the Host goes into links and headers, so it must hold nothing that could end one.
_AUTHORITY = re.compile(r"(?:([A-Za-z0-9._-]{1,253})|\[([0-9A-Fa-f:.]{2,45})\])(?::[0-9]{1,5})?")


class Guard:
    def __init__(self, bound: str) -> None:
        self._bound = bound.lower()
        self._on_loopback = is_loopback(self._bound)
        self._last_good: str | None = None

    def host(self, headers: Mapping[str, str]) -> str:
        """The request's Host. Any name will do on an outside address, where containers and gateways choose it."""
        sent = headers.get("host", "")
        if sent == self._last_good:
            return sent
        name = _name_in(sent)
        if name is None:
            raise HttpError(400, SoundstageError("The Host header is missing or malformed.", "Send one Host header."))
        if self._on_loopback and not is_loopback(name):
            remedy = "Call it as localhost or 127.0.0.1, or start it with --host to serve other machines."
            raise HttpError(421, SoundstageError(f"This server does not answer to {name}.", remedy, "access_denied"))
        self._last_good = sent
        return sent

    def is_own(self, origin: str, host: str) -> bool:
        """Whether a page at `origin` is this server's, or on the same machine as the browser.

        That Origin equals Host proves nothing for a name, since a hostile page can point its own name at us.
        """
        scheme, _, authority = origin.partition("://")
        name = _name_in(authority)
        if name is None or scheme not in ("http", "https"):
            return False
        return is_loopback(name) or (authority == host and (name == self._bound or _address(name) is not None))

    def require_own_origin(self, headers: Mapping[str, str], host: str) -> None:
        origin = headers.get("origin")
        if origin is not None and not self.is_own(origin, host):
            raise foreign_origin()


def foreign_origin() -> HttpError:
    remedy = "Call from a page on this machine, or send no Origin header."
    return HttpError(403, SoundstageError("Pages of that Origin may not call this route.", remedy, "access_denied"))


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost" or name.endswith(".localhost")


@functools.lru_cache(maxsize=256)
def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _name_in(authority: str) -> str | None:
    match = _AUTHORITY.fullmatch(authority)
    return (match[1] or match[2]).lower() if match else None
