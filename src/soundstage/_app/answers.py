"""What a handler returned, as an outcome."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from soundstage._app.entities import SCALARS, Entities, Entity, not_json
from soundstage._app.signals import MisuseError
from soundstage._json import LongDecimal, decode_json
from soundstage._runtime.endpoints import Outcome
from soundstage._values import ABSENT

_TEXT = frozenset({str})


def outcome_of(returned: Any, common: Mapping[str, str]) -> Outcome:
    """Its body is still the author's own value. `common` are the headers of every answer."""
    if type(returned) is dict:
        return Outcome(200, {"content-type": "application/json", **common}, returned)
    parts = returned if type(returned) is tuple else (204 if returned is None else 200, returned)
    if len(parts) not in (2, 3) or not (isinstance(parts[0], int) and 200 <= parts[0] <= 599):
        raise MisuseError("it must return a body, (status, body) or (status, body, headers)", "Return one of those.")
    kind = "application/octet-stream" if isinstance(parts[1], bytes) else "application/json"
    outcome = Outcome(int(parts[0]), {"content-type": kind, **common}, ABSENT if parts[1] is None else parts[1])
    if parts[2:] and parts[2]:
        _add_headers(outcome, parts[2])
    return outcome


def _add_headers(outcome: Outcome, headers: Any) -> None:
    """From a dict, or from pairs that may repeat a name."""
    own: dict[str, list[str]] = {}
    for name, value in headers.items() if isinstance(headers, Mapping) else headers:
        own.setdefault(str(name).lower(), []).extend(map(str, value if isinstance(value, list | tuple) else [value]))
    outcome.cookies += tuple(own.pop("set-cookie", ()))
    for name, values in own.items():
        outcome.headers[name] = ", ".join(values)


def settled(outcome: Outcome, *, is_part: bool) -> Any:
    """The body with nothing of the author's in it. One call's part of an answer stays a value, to be wrapped."""
    body = outcome.body
    is_text = isinstance(body, str) and "json" not in outcome.headers.get("content-type", "")
    if body is ABSENT or isinstance(body, bytes) or is_text:
        return body
    try:
        if not _is_plain(body):
            _check(body)
        content = _encode(body)
    except UnicodeEncodeError:  # A lone surrogate has only an escaped spelling.
        return json.loads(_check(body))
    except (TypeError, ValueError, RecursionError) as error:
        raise MisuseError(f"its answer is not JSON ({error})", not_json(body).args[1]) from error
    return decode_json(content) if is_part or content[0] not in b"{[" else msgspec.Raw(content)


def _is_plain(value: Any) -> bool:
    """Whether it is surely JSON, and holds no argument. That is quicker to see than `_check` is to run."""
    kind = type(value)
    if kind is dict:
        members = value.values()
        return _TEXT.issuperset(map(type, value)) and (SCALARS.issuperset(map(type, members)) or _are_plain(members))
    if kind is list or kind is Entities:
        return _are_plain(value)
    return kind in SCALARS or (kind is float and math.isfinite(value)) or isinstance(value, Entity)


def _are_plain(values: Iterable[Any]) -> bool:
    return all(map(_is_plain, values))


def _shown(value: Any) -> Any:
    if isinstance(value, Entity):
        return value._shown(None)
    if isinstance(value, LongDecimal):
        return msgspec.Raw(value.literal)
    raise not_json(value)


# msgspec alone would pass a date or a set off as JSON, and read an echoed argument without telling it.
_check = json.JSONEncoder(allow_nan=False, default=_shown).encode
_encode = msgspec.json.Encoder(enc_hook=_shown).encode
