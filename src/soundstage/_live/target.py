"""The application that the user named."""

from __future__ import annotations

import ipaddress
import socket
import urllib.request
from dataclasses import dataclass

import can_ada

from soundstage.errors import SoundstageError

_CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Target:
    url: str
    origin: str
    scheme: str
    # An IPv6 address has no brackets here.
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Target:
        """`localhost:3000` means plain HTTP, and any other bare host HTTPS."""
        try:
            url = can_ada.parse(text if "://" in text else f"https://{text}")
            if "://" not in text and is_loopback(url.hostname):
                url = can_ada.parse(f"http://{text}")
        except (ValueError, TypeError):
            url = None
        if url is None or url.protocol not in ("http:", "https:"):
            raise SoundstageError("That is not an HTTP or HTTPS address.", "Give one such as http://localhost:3000.")
        if url.username or url.password:
            raise SoundstageError(
                "The address holds a user name or a password.",
                "Leave them out, and sign in from the browser or from your client.",
            )
        scheme = url.protocol[:-1]
        port = int(url.port or (443 if scheme == "https" else 80))
        return cls(url.href, url.origin, scheme, url.hostname.strip("[]"), port)

    @property
    def behind_proxy(self) -> bool:
        """Whether the environment (HTTPS_PROXY, NO_PROXY) sends its traffic through a proxy."""
        if is_loopback(self.host) or not {self.scheme, "all"} & set(urllib.request.getproxies()):
            return False
        return not urllib.request.proxy_bypass(self.host)

    def check_reachable(self) -> None:
        """Open a connection and send nothing, so that the application sees only the user's own calls."""
        if not self.behind_proxy:
            try:
                socket.create_connection((self.host, self.port), _CONNECT_SECONDS).close()
            except (OSError, UnicodeError) as error:
                raise self.unreachable(getattr(error, "strerror", None) or str(error)) from error

    def unreachable(self, reason: str) -> SoundstageError:
        remedy = "Check that the application is running, and that the address and port are right."
        if "CERT" in reason.upper():
            remedy = "If the certificate is your own, pass --insecure."
        return SoundstageError(f"Cannot reach {self.origin}: {reason.rstrip('.')}.", remedy, "target_unavailable")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost" or host.lower().endswith(".localhost")
