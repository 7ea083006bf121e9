"""Pointing recorded URLs at an episode. Its root stands for the application's origins, and a folder for each other."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from soundstage._pages.site import Site

OTHER_ORIGINS = "/_soundstage/origins/"
_REST = rb"""/[^\s"'<>\\]*"""


class Mention(NamedTuple):
    # "http" or "ws", or empty when the URL starts with its slashes.
    scheme: bytes
    # As the text spells it: JSON and regular expressions may escape it.
    slash: bytes
    folder: bytes


# The text between mentions of an origin, and those.
Parts = list[bytes | Mention]


class Addresses:
    def __init__(self, site: Site, own: Iterable[str]) -> None:
        homes = {_host(origin) for origin in (site.origin, *own)}
        # By host.
        self.others = {host: each.origin for each in site.entries.values() if (host := _host(each.origin)) not in homes}
        self._link = re.compile(b"|".join(re.escape(each.encode()) + _REST for each in self.others.values()))
        self._folders = {host.encode(): b"" for host in homes}
        self._folders |= {host.encode(): (OTHER_ORIGINS + host).encode() for host in self.others}
        hosts = b"|".join(map(re.escape, sorted(self._folders, key=len, reverse=True)))
        self._mention = re.compile(rb"(?:(http|ws)s?:|(?<![\w:/\\]))(\\?/)\2(%b)(?![\w-]|\.\w|:\d)" % hosts)

    def parts(self, text: bytes) -> Parts:
        if not any(host in text for host in self._folders):
            return [text]
        parts: Parts = []
        end = 0
        for match in self._mention.finditer(text):
            parts += [text[end : match.start()], Mention(match[1] or b"", match[2], self._folders[match[3]])]
            end = match.end()
        return [*parts, text[end:]]

    def linked(self, answer: bytes, base_url: str, is_stored: Callable[[str], object]) -> bytes:
        """An answer of the API, pointed at the stored assets of other origins. Any other link in it is data."""

        def link(match: re.Match[bytes]) -> bytes:
            url = match[0].decode(errors="replace")
            return (base_url + OTHER_ORIGINS + _host(url)).encode() if is_stored(url) else match[0]

        return self._link.sub(link, answer) if self.others else answer

    def unlinked(self, sent: bytes, base_url: str) -> bytes:
        """The reverse, for a page that saves what it was shown."""
        for host, origin in self.others.items() if sent else ():
            sent = sent.replace(f"{base_url}{OTHER_ORIGINS}{host}/".encode(), f"{origin}/".encode())
        return sent

    def url_at(self, target: str) -> str:
        """The recorded URL of a target under OTHER_ORIGINS."""
        host, slash, rest = target.removeprefix(OTHER_ORIGINS).partition("/")
        return self.others.get(host, "") + slash + rest


def pointed(parts: Parts, base_url: str) -> bytes:
    if len(parts) == 1 and isinstance(parts[0], bytes):
        return parts[0]
    return b"".join(part if isinstance(part, bytes) else _address(part, base_url) for part in parts)


def _address(mention: Mention, base_url: str) -> bytes:
    scheme, _, rest = base_url.encode().partition(b":")
    start = mention.scheme + scheme.removeprefix(b"http") + b":" if mention.scheme else b""
    return start + (rest + mention.folder).replace(b"/", mention.slash)


def _host(origin: str) -> str:
    return origin.partition("://")[2]
