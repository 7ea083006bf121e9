"""The form of a browser scenario. `checking` adds the rules that span members."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, field

ID_PATTERN = r"[A-Za-z][A-Za-z0-9._-]*"

Id = Annotated[str, Meta(pattern=f"^{ID_PATTERN}$", max_length=128)]
Text = Annotated[str, Meta(min_length=1)]
Milliseconds = Annotated[int, Meta(ge=1, le=3_600_000)]
Pointer = Annotated[str, Meta(pattern=r"^(/([^~/]|~[01])*)*$")]
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
Artifact = Literal["screenshot", "dom", "accessibility", "url", "history", "storage"]
EventFamily = Literal["console", "page-errors", "network", "websockets", "frames", "workers", "popups", "downloads"]


class _Strict(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class LiteralValue(_Strict, tag_field="source", tag="literal", frozen=True):
    value: str


class SecretValue(_Strict, tag_field="source", tag="secret", frozen=True):
    secret_id: Id


Value = LiteralValue | SecretValue


class CookieValue(_Strict, tag_field="source", tag="cookie", frozen=True):
    name: Text


class StoredValue(_Strict, tag_field="source", tag="local_storage", frozen=True):
    key: Text
    json_pointer: Pointer | None = None


class SavedValue(_Strict, tag_field="source", tag="saved", frozen=True):
    name: Id


class BasicCredentials(_Strict, tag_field="source", tag="basic_credentials", frozen=True):
    parts: tuple[Value, Value]


class Named(_Strict, frozen=True):
    name: Text
    value: Value


class Header(_Strict, frozen=True):
    name: Annotated[str, Meta(pattern=r"^[!#$%&'*+.^_`|~0-9A-Za-z-]+$")]
    value: Value | CookieValue | StoredValue | SavedValue | BasicCredentials
    prefix: str = ""


class Url(_Strict, frozen=True):
    url: Text
    query: list[Named] = field(default_factory=list)


class Css(_Strict, tag_field="kind", tag="css", frozen=True):
    selector: Text


class Role(_Strict, tag_field="kind", tag="role", frozen=True):
    role: Text
    name: str


class TestId(_Strict, tag_field="kind", tag="test_id", frozen=True):
    value: Text


Locator = Css | Role | TestId


class Save(_Strict, frozen=True):
    name: Id
    json_pointer: Pointer
    secret: bool = False


class SaveResponse(_Strict, frozen=True):
    method: Method
    path: Text
    save: Annotated[list[Save], Meta(min_length=1)]


class _Timed(_Strict, tag_field="action", frozen=True, kw_only=True):
    step_id: Id
    timeout_ms: Milliseconds | None = None


class Goto(_Timed, tag="goto", frozen=True):
    destination: Url
    wait_until: Literal["commit", "domcontentloaded", "load"] = "load"


class Click(_Timed, tag="click", frozen=True):
    locator: Locator
    button: Literal["left", "right", "middle"] = "left"
    click_count: Annotated[int, Meta(ge=1, le=3)] = 1
    save_response: SaveResponse | None = None


class Press(_Timed, tag="press", frozen=True):
    locator: Locator
    key: Text
    save_response: SaveResponse | None = None


class Fill(_Timed, tag="fill", frozen=True):
    locator: Locator
    value: Value


class SelectOption(_Timed, tag="select_option", frozen=True):
    locator: Locator
    value: Value


class Check(_Timed, tag="check", frozen=True):
    locator: Locator


class Uncheck(_Timed, tag="uncheck", frozen=True):
    locator: Locator


class WaitFor(_Timed, tag="wait_for", frozen=True):
    locator: Locator
    state: Literal["attached", "detached", "visible", "hidden"]


class Request(_Timed, tag="request", frozen=True):
    method: Method
    path: Text
    query: list[Named] = field(default_factory=list)
    headers: list[Header] = field(default_factory=list)
    json: Any = UNSET
    expected_status: list[Annotated[int, Meta(ge=100, le=599)]] = field(default_factory=list)
    save: list[Save] = field(default_factory=list)


class WaitForTimeout(_Strict, tag_field="action", tag="wait_for_timeout", frozen=True):
    step_id: Id
    duration_ms: Annotated[int, Meta(ge=0, le=3_600_000)]


Step = Goto | Click | Press | Fill | SelectOption | Check | Uncheck | WaitFor | Request | WaitForTimeout


class Launch(_Strict, tag_field="mode", tag="launch", frozen=True):
    executable_path: Text | None = None
    headless: bool = True


class Connect(_Strict, tag_field="mode", tag="connect", frozen=True):
    cdp_endpoint: Text
    target_id: Text


class Secret(_Strict, frozen=True):
    secret_id: Id
    environment_variable: Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Viewport(_Strict, frozen=True):
    width: Annotated[int, Meta(ge=1, le=16384)] = 1280
    height: Annotated[int, Meta(ge=1, le=16384)] = 720
    device_scale_factor: Annotated[float, Meta(gt=0, le=8)] = 1


class Environment(_Strict, frozen=True):
    viewport: Viewport = Viewport()
    locale: Text = "en-US"
    timezone: Text = "UTC"
    color_scheme: Literal["light", "dark", "no-preference"] = "light"
    reduced_motion: Literal["reduce", "no-preference"] = "reduce"
    service_workers: Literal["block"] = "block"


class Cookie(_Strict, frozen=True):
    name: Text
    value: Value
    destination: Url
    http_only: bool = False
    secure: bool = False
    same_site: Literal["Strict", "Lax", "None"] = "Lax"


class OriginStorage(_Strict, frozen=True):
    origin: Text
    entries: list[Named]


class Storage(_Strict, frozen=True):
    cookies: list[Cookie] = field(default_factory=list)
    local_storage: list[OriginStorage] = field(default_factory=list)
    session_storage: list[OriginStorage] = field(default_factory=list)


class Network(_Strict, frozen=True):
    request_body: bool = False
    response_body: bool = False
    header_values: bool = False


class Capture(_Strict, frozen=True):
    after_each_step: list[Artifact] = field(default_factory=list)
    at_end: list[Artifact] = field(default_factory=lambda: ["url"])
    events: list[EventFamily] = field(default_factory=list)
    network: Network = Network()
    limits: dict[str, Annotated[int, Meta(ge=0)]] = field(default_factory=dict)


class Scenario(_Strict, frozen=True):
    browser: Launch | Connect
    start_url: Url
    actions: Annotated[list[Step], Meta(min_length=1)]
    secrets: list[Secret] = field(default_factory=list)
    environment: Environment = Environment()
    storage: Storage = field(default_factory=Storage)
    capture: Capture = field(default_factory=Capture)
    command_timeout_ms: Milliseconds = 20_000


DEFAULT_LIMITS = {"max_events": 10_000, "max_network_transactions": 1_024, "max_network_body_bytes": 65_536}


def tag_of(tagged: Struct) -> str:
    """A step's `action`, or a browser's `mode`."""
    return str(tagged.__struct_config__.tag)


def input_schema() -> dict[str, Any]:
    """JSON Schema for a scenario, with an object at its root as an MCP tool needs."""
    definitions = msgspec.json.schema(Scenario)["$defs"]
    return {**definitions.pop("Scenario"), "$defs": definitions}
