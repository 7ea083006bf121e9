"""Reading a scenario, and refusing one that cannot run, before any browser starts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import msgspec

from soundstage._limits import NESTING
from soundstage._live.scenario import schema
from soundstage._live.scenario.schema import Scenario
from soundstage._live.target import Target, is_loopback
from soundstage.errors import SoundstageError

PLACEHOLDER = re.compile(rf"\{{(saved|secret):({schema.ID_PATTERN})\}}")
START_STEP = "scenario_start"

_Path = tuple[str | int, ...]
_Issue = tuple[_Path, str]

# The Fetch standard's forbidden request headers.
_BROWSER_HEADER = re.compile(
    r"(?i)accept-(charset|encoding)|access-control-request-(headers|method)|connection|content-length|cookie2?|date|dnt"
    r"|expect|host|keep-alive|origin|referer|set-cookie|te|trailer|transfer-encoding|upgrade|via|(proxy|sec)-.*"
)
# Caps on a JavaScript heap, which scenarios written for rea may set.
_IGNORED_LIMIT = re.compile(r"max_(\w+_allocation_bytes|total_\w+_bytes|listener_owners)")
_SHOWN_ISSUES = 5


def validate_browser_scenario(document: object) -> dict[str, Any]:
    scenario = parse_scenario(document, "validate_browser_scenario")
    return {"valid": True, "actions": len(scenario.actions), "secrets": len(scenario.secrets)}


def parse_scenario(document: object, operation: str) -> Scenario:
    try:
        scenario = msgspec.convert(document, Scenario)
    except msgspec.ValidationError as error:
        raise _invalid([_from_msgspec(str(error))], operation) from None
    if issues := list(_issues(scenario)):
        raise _invalid(issues, operation)
    return scenario


def _issues(scenario: Scenario) -> Iterator[_Issue]:
    declared = [secret.secret_id for secret in scenario.secrets]
    yield from _repeats("secrets", "secret_id", declared, set())
    yield from _repeats("actions", "step_id", [step.step_id for step in scenario.actions], {START_STEP})
    for path, part in _parts(scenario, ()):
        if len(path) > NESTING:
            yield path[:3], f"it nests more than {NESTING} levels deep"
            return
        for member, why in _faults(part):
            yield (*path, member), why
        for name in _references(part, path, "secret"):
            if name not in declared:
                yield path, f"the secret {name} is not declared under `secrets`"
    yield from _used_before_saved(scenario)


def _faults(part: object) -> Iterator[tuple[str, str]]:
    """Each member of `part` that is wrong in itself, and why."""
    match part:
        case schema.Url(url=url) if not _is_web_address(url):
            yield "url", "it must be an HTTP or HTTPS URL with no user name or password"
        case schema.OriginStorage(origin=origin) if not _is_web_address(origin):
            yield "origin", "it must be an HTTP or HTTPS origin"
        case schema.Connect(cdp_endpoint=endpoint) if not _is_local_endpoint(endpoint):
            yield "cdp_endpoint", "it must be on loopback, such as http://127.0.0.1:9222"
        case schema.Header(name=name) if _BROWSER_HEADER.fullmatch(name):
            yield "name", "the browser sets this header itself"
        case schema.BasicCredentials(parts=(_, schema.LiteralValue(value=password))) if password:
            yield "parts", "the password must be a secret, not a literal"
        case schema.Request(path=path) | schema.SaveResponse(path=path) if not re.fullmatch(r"/(?!/)[^\\\0- ]*", path):
            yield "path", "it must be a path on the start origin, with one leading slash and no spaces"
        case schema.Request(method="GET" | "HEAD", json=body) if body is not msgspec.UNSET:
            yield "json", "a GET or HEAD request has no body"
        case schema.Capture(limits=limits):
            unknown = (name for name in limits if not (name in schema.DEFAULT_LIMITS or _IGNORED_LIMIT.fullmatch(name)))
            yield from (("limits", f"{name} is none of {', '.join(schema.DEFAULT_LIMITS)}") for name in unknown)


def _used_before_saved(scenario: Scenario) -> Iterator[_Issue]:
    saved: set[str] = set()
    for index, step in enumerate(scenario.actions):
        parts = list(_parts(step, ("actions", index)))
        for path, part in parts:
            for name in _references(part, path, "saved"):
                if name not in saved:
                    yield path, f"no earlier step saves {name}"
        saved |= {part.name for _, part in parts if isinstance(part, schema.Save)}


def _references(part: object, path: _Path, kind: str) -> list[str]:
    match part, kind:
        case (schema.SecretValue(secret_id=name), "secret") | (schema.SavedValue(name=name), "saved"):
            return [name]
        case str(text), _ if path[0] == "actions" and path[2] in ("path", "json", "save_response", "destination"):
            return [name for found, name in PLACEHOLDER.findall(text) if found == kind and "query" not in path[2:4]]
    return []


def _parts(part: object, path: _Path) -> Iterator[tuple[_Path, object]]:
    yield path, part
    members: Any = ()
    if isinstance(part, msgspec.Struct):
        members = zip(part.__struct_fields__, msgspec.structs.astuple(part), strict=True)
    elif isinstance(part, dict):
        members = part.items()
    elif isinstance(part, list | tuple):
        members = enumerate(part)
    for name, member in members:
        yield from _parts(member, (*path, name))


def _repeats(collection: str, member: str, ids: list[str], taken: set[str]) -> Iterator[_Issue]:
    for index, name in enumerate(ids):
        if name in taken:
            yield (collection, index, member), f"{name} is already taken"
        taken.add(name)


def _is_web_address(url: str) -> bool:
    try:
        return "://" in url and bool(Target.parse(url))
    except SoundstageError:
        return False


def _is_local_endpoint(endpoint: str) -> bool:
    try:
        parts = urlsplit(endpoint)
    except ValueError:
        return False
    return parts.scheme in ("http", "ws") and "@" not in parts.netloc and is_loopback(parts.hostname or "")


def _from_msgspec(message: str) -> _Issue:
    why, _, where = message.partition(" - at `$")
    path = tuple(int(index) if index else name for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", where))
    return path, why[0].lower() + why[1:]


def _invalid(issues: list[_Issue], operation: str) -> SoundstageError:
    def spelled(path: _Path) -> str:
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)[1:] or "the top level"

    shown = "; ".join(f"at {spelled(path)}, {why}" for path, why in issues[:_SHOWN_ISSUES])
    listed = [{"path": list(path), "reason": "invalid_value", "message": why} for path, why in issues]
    return SoundstageError(
        f"The scenario is invalid: {shown}.",
        "Correct it, and check it with `soundstage validate-browser-scenario`.",
        details={"operation": operation, "issues": listed},
    )
