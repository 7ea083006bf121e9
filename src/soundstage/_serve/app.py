"""A served environment: which route a request takes, for which episode, and who may take it.

/_soundstage/episodes/ID/...   everything below, for that episode; without the prefix, for the default episode
/mcp                           the agent's
/.well-known/agent-env.json    anyone's
/agentenv, /_soundstage/...    the trainer's: they need the control token, when there is one
anything else                  the agent's: the application's own paths
"""

from __future__ import annotations

import functools
import hmac
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from soundstage import _limits
from soundstage._runtime.messages import Request
from soundstage._serve import agentenv, application, cookies, mcp_http, tools, web
from soundstage._serve.control import Control
from soundstage._serve.episodes import EPISODES_PATH, Episodes, Held
from soundstage._serve.guard import Guard, foreign_origin
from soundstage._serve.mcp import McpServer, ToolResult
from soundstage._serve.seeds import Seeds
from soundstage._serve.web import HttpError, Response
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._api.stage import Stage
    from soundstage._runtime.episode import Episode

_CONTROL_PATH = "/_soundstage/"
_EPISODE_PATH = EPISODES_PATH + "/"
_OUR_PATHS = frozenset({"/mcp", "/mcp/", agentenv.CARD_PATH, agentenv.DATA_PATH, agentenv.DATA_PATH + "/"})
_STATE_PATHS = (agentenv.DATA_PATH, _CONTROL_PATH + "state", _CONTROL_PATH + "restore")


@dataclass(frozen=True, slots=True)
class Settings:
    host: str = "127.0.0.1"
    name: str | None = None
    control_token: str | None = None
    vary: bool = False
    seeds: Seeds = field(default_factory=Seeds)
    # These two are called once, when first needed, so that they cost nothing at start-up.
    read_tasks: Callable[[], Sequence[Any]] = tuple
    read_page_origins: Callable[[], Collection[str]] = tuple


def environment_app(stage: Stage, settings: Settings) -> web.App:
    router = _Router(stage, settings)
    return web.asgi(router.handle, router.body_limit)


class _Router:
    def __init__(self, stage: Stage, settings: Settings) -> None:
        self._stage = stage
        self._settings = settings
        self._name = settings.name or stage.name
        self._guard = Guard(settings.host)
        self._episodes = Episodes(stage.episode(0, vary=settings.vary))
        self._control = Control(stage, self._episodes, settings.read_tasks, settings.vary)
        self._output_chars = _limits.limit("tool_output_chars")

    def handle(self, request: Request) -> Response:
        headers = request.headers
        host = self._guard.host(headers)
        server_url = ("https://" if headers.get("x-forwarded-proto") == "https" else "http://") + host
        held = self._episodes.default
        if request.path.startswith(_EPISODE_PATH) and request.path != _EPISODE_PATH:
            identifier, _, rest = request.path[len(_EPISODE_PATH) :].partition("/")
            request.path = "/" + rest
            if request.method == "DELETE" and not rest:
                return self._end(self._episodes.get(identifier), request, host)
            # An agent would read 404 as the application's "no such item".
            held = self._episodes.get(identifier, 404 if request.path.startswith(_CONTROL_PATH) else 501)
            if self._episodes.default.cookies and "cookie" in headers:
                own = cookies.own_only(headers["cookie"], held.cookies, self._episodes.default.cookies)
                request.headers = {**headers, "cookie": own}
        episode, base_url = held.episode, server_url + held.prefix
        if episode.base_url != base_url:
            episode.base_url = base_url
        if request.path in _OUR_PATHS or request.path.startswith(_CONTROL_PATH):
            self._guard.require_own_origin(headers, host)
            return self._respond_ourselves(held, request, server_url)
        origin = headers.get("origin")
        if origin is None:
            return application.respond(held, request, held.prefix)
        if self._guard.is_own(origin, host) or origin == self._stage.origin or origin in self._page_origins:
            return application.respond_to_page(held, request, held.prefix, origin)
        raise foreign_origin()

    def body_limit(self, request: Request) -> _limits.Name:
        carries_state = request.path.rstrip("/").endswith(_STATE_PATHS) and self._is_trainer(request)
        return "state_bytes" if carries_state else "request_bytes"

    def _respond_ourselves(self, held: Held, request: Request, server_url: str) -> Response:
        path = request.path.rstrip("/")
        if path == "/mcp":
            return mcp_http.respond(self._mcp, functools.partial(self._call_tool, held.episode), request)
        if path == agentenv.CARD_PATH:
            web.require_method(request, "GET")
            return web.json_response(agentenv.card(self._name, self._stage.tools))
        self._require_trainer(request)
        if path == agentenv.DATA_PATH:
            return agentenv.respond(held.episode, request, self._settings.seeds)
        return self._control.respond(path[len(_CONTROL_PATH) :], held, request, server_url)

    def _call_tool(self, episode: Episode, name: str, arguments: dict[str, Any]) -> ToolResult:
        # The application's own 4xx is an answer like any other. Only a call that we cannot answer has failed.
        reply = episode._send(episode._world.request_for(name, arguments))
        return ToolResult(tools.result_of(reply, self._output_chars), reply.source == "refused", True)

    def _end(self, held: Held, request: Request, host: str) -> Response:
        self._guard.require_own_origin(request.headers, host)
        self._require_trainer(request)
        self._episodes.end(held)
        return Response(204, [])

    def _is_trainer(self, request: Request) -> bool:
        token = self._settings.control_token
        if token is None:
            return True
        scheme, _, sent = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(sent.strip().encode(), token.encode())

    def _require_trainer(self, request: Request) -> None:
        if not self._is_trainer(request):
            remedy = "Send the header Authorization: Bearer TOKEN, with the token that `serve` printed or was given."
            error = SoundstageError("This route needs the server's control token.", remedy, "access_denied")
            raise HttpError(401, error, [(b"www-authenticate", b"Bearer")])

    @functools.cached_property
    def _mcp(self) -> McpServer:
        instructions = (
            f"These tools call the API of {self._name}. A result has the HTTP status and body of the answer. "
            "Status 501 means that this environment cannot answer that call, and that nothing changed."
        )
        return McpServer(self._name, instructions, [tools.listing(tool) for tool in self._stage.tools])

    @functools.cached_property
    def _page_origins(self) -> Collection[str]:
        return self._settings.read_page_origins()
