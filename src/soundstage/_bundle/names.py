"""An environment's name. It goes unquoted into paths, TOML and a Dockerfile, so it is checked before anything else."""

from __future__ import annotations

import ipaddress
import re
import unicodedata
from pathlib import PurePath
from urllib.parse import urlsplit

from soundstage.errors import SoundstageError

_LONGEST = 63  # A DNS label: gateways use the name as a container's host name.
# Single separators only, since AgentEnv reserves "__" and Docker refuses ".." in an image's name.
_PORTABLE = re.compile(r"[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)*")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_CAPTURE_SUFFIXES = re.compile(r"(\.(har|json|mitm|flows?|saz|zip|gz))+$", re.IGNORECASE)


def is_portable(name: str) -> bool:
    return len(name) <= _LONGEST and bool(_PORTABLE.fullmatch(name)) and not _WINDOWS_DEVICE.fullmatch(name)


def checked(name: str) -> str:
    if not is_portable(name):
        raise SoundstageError(
            f"{name!r} is not a portable bundle name.",
            f"Give --name up to {_LONGEST} letters and digits, with single '-', '_' or '.' between them.",
        )
    return name


def is_local(origin: str) -> bool:
    """Whether the origin's host, a loopback name or an IP literal, says nothing about the application."""
    host = (urlsplit(origin).hostname or "").rstrip(".")
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return True


def from_file(path: str) -> str:
    """`My Shop (2).har.gz` gives `my-shop-2`."""
    file_name = PurePath(path).name
    stem = _CAPTURE_SUFFIXES.sub("", file_name) if _CAPTURE_SUFFIXES.search(file_name) else PurePath(path).stem
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", stem) if not unicodedata.combining(char))
    name = _kebab(unaccented)
    if not is_portable(name):
        raise SoundstageError(f"The file name {file_name!r} gives no portable bundle name.", "Choose one with --name.")
    return name


def from_manifest(name: str) -> str:
    return checked(name if is_portable(name) else _kebab(name) or name)


def _kebab(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:_LONGEST].rstrip("-")
