"""A served environment: which route a request takes, for which episode, and who may take it.

/_soundstage/episodes/ID/...   everything below, for that episode; without the prefix, for the default episode
episode-ID.HOST/...            the same, but for the trainer's routes
/mcp                           the agent's
/.well-known/agent-env.json    anyone's
/agentenv, /_soundstage/...    the trainer's: they need the control token, when there is one
anything else                  the agent's: the application's own paths, pages and assets
"""

from __future__ import annotations

import functools
import hmac
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from soundstage import _limits
from soundstage._pages.addresses import OTHER_ORIGINS
from soundstage._runtime.messages import Request
from soundstage._serve import agentenv, application, browsers, cookies, mcp_http, tools, web
from soundstage._serve.control import Control
from soundstage._serve.episodes import EPISODES_PATH, Episodes, Held, id_in_host, own_address
from soundstage._serve.guard import Guard, foreign_origin
from soundstage._serve.mcp import McpServer, ToolResult
from soundstage._serve.seeds import Seeds
from soundstage._serve.web import HttpError, Response
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._api.stage import Stage
    from soundstage._serve.pages import Pages

_CONTROL_PATH = "/_soundstage/"
_EPISODE_PATH = EPISODES_PATH + "/"
_MCP_PATHS = ("/mcp", "/mcp/")
_OUR_PATHS = frozenset({*_MCP_PATHS, agentenv.CARD_PATH, agentenv.DATA_PATH, agentenv.DATA_PATH + "/"})
# For an episode that is gone. An agent would read 404 as the application's "no such item".
_LOST = 501
_STATE_PATHS = (agentenv.DATA_PATH, _CONTROL_PATH + "state", _CONTROL_PATH + "restore")


@dataclass(frozen=True, slots=True)
class Settings:
    host: str = "127.0.0.1"
    name: str | None = None
    control_token: str | None = None
    vary: bool = False
    seeds: Seeds = field(default_factory=Seeds)
    pages: Pages | None = None
    # These two are called once, when first needed, so that they cost nothing at start-up.
    read_tasks: Callable[[], Sequence[Any]] = tuple
    read_page_origins: Callable[[], Collection[str]] = tuple


def environment_app(stage: Stage, settings: Settings, episodes: Episodes | None = None) -> web.App:
    router = Router(stage, settings, episodes)
    return web.asgi(router.handle, router.body_limit)


class Router:
    def __init__(self, stage: Stage, settings: Settings, episodes: Episodes | None = None) -> None:
        self._stage = stage
        self._settings = settings
        self._name = settings.name or stage.name
        self._guard = Guard(settings.host)
        self._pages = settings.pages
        self._episodes = Episodes(stage.episode(0, vary=settings.vary)) if episodes is None else episodes
        start_path = self._pages.start_path if self._pages else None
        self._control = Control(stage, self._episodes, settings.read_tasks, settings.vary, start_path)
        self._output_chars = _limits.limit("tool_output_chars")

    def handle(self, request: Request) -> Response:
        host = self._guard.host(request.headers)
        server_url = ("https://" if request.headers.get("x-forwarded-proto") == "https" else "http://") + host
        if identifier := id_in_host(host):
            held = self._episodes.get(identifier, _LOST)
            if request.path.rstrip("/") != "/mcp":
                held.sign_in()
            return self._respond(held, request, server_url, "")
        if request.path.startswith(_EPISODE_PATH) and request.path != _EPISODE_PATH:
            return self._respond_under_prefix(request, server_url)
        return self._respond(self._episodes.default, request, server_url, "")

    def _respond_under_prefix(self, request: Request, server_url: str) -> Response:
        identifier, _, rest = request.path[len(_EPISODE_PATH) :].partition("/")
        request.path, headers = "/" + rest, request.headers
        if request.method == "DELETE" and not rest:
            return self._end(self._episodes.get(identifier), request)
        held = self._episodes.get(identifier, 404 if request.path.startswith(_CONTROL_PATH) else _LOST)
        if self._pages and request.method == "GET" and "upgrade-insecure-requests" in headers:
            # A page's absolute paths would leave the prefix, and so reach the default episode.
            target = own_address(held, server_url) + request.target
            return Response(307, [(b"location", application.safe_value(target))])
        if self._episodes.default.cookies and "cookie" in headers:
            own = cookies.own_only(headers["cookie"], held.cookies, self._episodes.default.cookies)
            request.headers = {**headers, "cookie": own}
        return self._respond(held, request, server_url, held.prefix)

    def _respond(self, held: Held, request: Request, server_url: str, prefix: str) -> Response:
        path, origin = request.path, request.headers.get("origin")
        held.episode.base_url = server_url + prefix
        if path in _OUR_PATHS or (path.startswith(_CONTROL_PATH) and not path.startswith(OTHER_ORIGINS)):
            if origin is not None:
                self._guard.require_own_origin(request.headers, request.headers["host"])
            if path in _MCP_PATHS:
                return mcp_http.respond(self._mcp, functools.partial(self._call_tool, held), request)
            return self._respond_ourselves(held, request, server_url)
        if origin is not None and not self._may_call(origin, request.headers["host"], server_url):
            raise foreign_origin()
        if self._pages is None:
            return application.respond(held, prefix, request)
        return self._pages.respond(held, request, functools.partial(application.respond, held, prefix))

    def _may_call(self, origin: str, host: str, server_url: str) -> bool:
        """No hostile page knows an episode's host name, so there Origin equal to Host is proof."""
        if self._guard.is_own(origin, host) or (origin == server_url and id_in_host(host)):
            return True
        return origin == self._stage.origin or origin in self._page_origins

    def body_limit(self, request: Request) -> _limits.Name:
        carries_state = request.path.rstrip("/").endswith(_STATE_PATHS) and self._is_trainer(request)
        return "state_bytes" if carries_state else "request_bytes"

    def _respond_ourselves(self, held: Held, request: Request, server_url: str) -> Response:
        path = request.path.rstrip("/")
        if path == agentenv.CARD_PATH:
            web.require_method(request, "GET")
            return web.json_response(agentenv.card(self._name, self._stage.tools))
        self._require_trainer(request)
        if path == agentenv.DATA_PATH:
            return agentenv.respond(held, request, self._settings.seeds)
        return self._control.respond(path[len(_CONTROL_PATH) :], held, request, server_url)

    def _call_tool(self, held: Held, name: str, arguments: dict[str, Any]) -> ToolResult:
        # The application's own 4xx is an answer like any other. Only a call that we cannot answer has failed.
        reply = held.send(held.episode._world.request_for(name, arguments))
        return ToolResult(tools.result_of(reply, self._output_chars), reply.source == "refused", True)

    def _end(self, held: Held, request: Request) -> Response:
        self._guard.require_own_origin(request.headers, request.headers["host"])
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
        is_page = self._pages and self._settings.control_token is None and browsers.is_browser(request.headers)
        if is_page or id_in_host(request.headers["host"]):
            remedy = "Call it from a program, at the server's own address."
            raise SoundstageError("The application's pages may not use this route.", remedy, "access_denied")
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
