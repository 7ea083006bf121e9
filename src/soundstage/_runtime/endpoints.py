"""The seam. A handler takes one call and a transaction, and gives an outcome. It may be learned or written."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from msgspec import Struct

from soundstage._runtime.messages import Request, Source
from soundstage._wire.calls import Call, Style


class Parameter(Struct, omit_defaults=True, forbid_unknown_fields=True):
    place: Literal["path", "query", "body", "header"]
    schema: dict[str, Any] = {}
    required: bool = False


class Declared(Protocol):
    """What is needed to describe an operation as a tool, and to make its requests."""

    name: str
    method: str
    template: str
    style: Style
    variant: str | None
    writes: bool
    description: str
    parameters: dict[str, Parameter]
    body_type: str | None
    selection: str


class Invocation(Struct):
    """One call of one operation. A batch or a GraphQL document is one request with several."""

    request: Request
    # By placeholder, braces included.
    path: dict[str, str]
    call: Call
    seed: int = 0
    # The episode's clock, in seconds since the Unix epoch.
    now: float = 0.0


class Outcome(Struct):
    status: int
    headers: dict[str, str]
    # ABSENT for no body.
    body: Any
    source: Source = "state"
    # The value of each Set-Cookie header.
    cookies: tuple[str, ...] = ()
    # It is the answer to the whole request, and not one call's part of it.
    is_whole: bool = False


# The second argument is the episode's store, of the kind that its world's starting state makes.
Handler = Callable[[Invocation, Any], Outcome]


@dataclass(slots=True, eq=False)
class Endpoint:
    name: str
    method: str
    template: str
    handler: Handler
    style: Style = "rest"
    # The GraphQL root field or RPC method.
    variant: str | None = None
    writes: bool = False
    description: str = ""
    parameters: dict[str, Parameter] = field(default_factory=dict)
    body_type: str | None = None
    # The GraphQL selection that a tool call asks for.
    selection: str = ""
    # An author's Python answers for it.
    is_written: bool = False
    is_tool: bool = True
    # The Accept header of its tool's requests.
    accept: str = ""
    # The schema of the arguments that its tool takes beside those that it names.
    other_arguments: Mapping[str, Any] | None = None
    # What every request of its tool sends, by place and name: that which tells it from others on its route.
    fixed: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
