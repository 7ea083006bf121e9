"""The state inside a `data/add` part. A client names the file, so reads are confined to the seed folder."""

from __future__ import annotations

import base64
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from soundstage import _limits
from soundstage._serve import jsonrpc
from soundstage.errors import SoundstageError

_FETCH_SECONDS = 30  # No other call is answered meanwhile.
_WHOLE_STATE = "Send one whole state, as data/get gives it."


@dataclass(frozen=True, slots=True)
class Seeds:
    folder: Path = Path("/data")  # Where AgentEnv copies a task's seed files.
    fetch_urls: bool = False

    def state_in(self, part: dict[str, Any]) -> dict[str, Any]:
        match part:
            case {"kind": "data", "data": dict(state)}:
                return state
            case {"kind": "text", "text": str(text)}:
                return _state_of(text.encode("utf-8", "replace"))
            case {"kind": "file", "file": {"bytes": str(encoded)}}:
                return _state_of(_unwrapped(encoded))
            case {"kind": "file", "file": {"uri": str(uri)}}:
                return _state_of(self._read(uri))
        raise SoundstageError('The part is not a "data", "text" or "file" part with its content.', _WHOLE_STATE)

    def _read(self, uri: str) -> bytes:
        try:
            scheme, host, path = urlsplit(uri)[:3]
        except ValueError:
            scheme = host = path = ""
        if scheme == "file" and host in ("", "localhost"):
            return self._read_file(unquote(path.removeprefix("/") if os.name == "nt" else path))
        if scheme in ("http", "https") and self.fetch_urls:
            return _fetch(uri)
        raise SoundstageError(
            "This server does not read seeds from that kind of URI.",
            f"Send the bytes, name a file: URI under {self.folder}, or start the server with --fetch-seed-urls.",
            "access_denied",
        )

    def _read_file(self, name: str) -> bytes:
        # One message for every failure, so that a client cannot ask which files exist elsewhere.
        refusal = SoundstageError(
            f"The seed is not a readable file under {self.folder}.",
            "Put it there, or start the server with --seed-dir.",
            "access_denied",
        )
        try:
            path = Path(os.path.realpath(name, strict=True))
            if not (path.is_relative_to(os.path.realpath(self.folder)) and path.is_file()):
                raise refusal
            _admit(path.stat().st_size)
            return path.read_bytes()
        except (OSError, ValueError) as error:
            raise refusal from error


def _fetch(url: str) -> bytes:
    import httpx

    content, deadline = bytearray(), time.monotonic() + _FETCH_SECONDS
    try:
        # Unencoded, so that what is counted is what is held.
        with httpx.stream("GET", url, timeout=_FETCH_SECONDS, headers={"accept-encoding": "identity"}) as response:
            for chunk in response.raise_for_status().iter_raw():
                content += chunk
                _admit(len(content))
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("too slow")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        # The error's own text would repeat the URL, whose signature is a credential.
        message = f"The seed could not be fetched ({type(error).__name__})."
        raise SoundstageError(message, "Give a URL that answers 200 with the state.", "target_unavailable") from error
    return bytes(content)


def _admit(size: int) -> None:
    if size > _limits.limit("state_bytes"):
        raise _limits.exceeded("state_bytes", "The seed")


def _unwrapped(encoded: str) -> bytes:
    try:
        return base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError as error:
        raise SoundstageError('The file\'s "bytes" are not base64.', _WHOLE_STATE) from error


def _state_of(content: bytes) -> dict[str, Any]:
    try:
        state = jsonrpc.decode(content.decode(json.detect_encoding(content)).encode())
    except ValueError as error:
        raise SoundstageError(f"The seed is not JSON: {error}.", _WHOLE_STATE) from error
    if not isinstance(state, dict):
        raise SoundstageError("The seed is not a JSON object.", _WHOLE_STATE)
    return state
