"""One test's episode, and the ways to reach it. Each goes through the server's own routing, so all answer alike."""

from __future__ import annotations

import contextlib
import functools
import json
import secrets
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from soundstage._api.stage import Stage, load
from soundstage._runtime.messages import Request
from soundstage._serve import sources, web
from soundstage._serve.app import Router, Settings
from soundstage._serve.episodes import Episodes
from soundstage._serve.pages import Pages
from soundstage._serve.web import Response

if TYPE_CHECKING:
    import httpx
    import requests

    from soundstage._testing.httpx_transport import Transport
    from soundstage._testing.requests_adapter import Adapter

_LINES_SHOWN, _CHARS_SHOWN = 50, 200


class Environment(NamedTuple):
    stage: Stage
    pages: Pages | None


def open_environment(source: Path, trust_code: bool) -> Environment:
    stage = load(source, trust_code=trust_code)
    return Environment(stage, sources.pages_of(stage, [str(source)]))


class StandIn:
    def __init__(
        self,
        environment: Environment,
        seed: int = 0,
        vary: bool = False,
        caller: str | None = None,
        allow_refusals: bool = False,
    ) -> None:
        self.stage, self._pages = environment
        self.episode = self.stage.episode(seed, vary=vary, caller=caller)
        self._episodes, self._allow_refusals = Episodes(self.episode), allow_refusals
        self._refusals: list[str] = []
        self._counted = 0
        self._lock, self._closing = threading.Lock(), contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @functools.cached_property
    def url(self) -> str:
        """A loopback port of this test's own, which is opened on first use."""
        from soundstage._serve.background import in_thread

        router = self._router("127.0.0.1")
        return self._closing.enter_context(
            in_thread(web.asgi(functools.partial(self._answer, router), router.body_limit))
        )

    @functools.cached_property
    def transport(self) -> Transport:
        """For `httpx.Client` and `httpx.AsyncClient`. It answers for any host."""
        from soundstage._testing.httpx_transport import Transport

        return Transport(functools.partial(self._answer_any_host, self._router("0.0.0.0")))

    @functools.cached_property
    def adapter(self) -> Adapter:
        """For `requests.Session.mount`. It answers for any host."""
        from soundstage._testing.requests_adapter import Adapter

        return Adapter(functools.partial(self._answer_any_host, self._router("0.0.0.0")))

    def client(self, **options: Any) -> httpx.Client:
        """An httpx client in process, whose base URL is the recorded origin."""
        import httpx

        return httpx.Client(**{"base_url": self.stage.origin, "transport": self.transport, **options})

    def session(self) -> requests.Session:
        """A requests session in process."""
        import requests

        session = requests.Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, self.adapter)
        return session

    def _router(self, host: str) -> Router:
        """Nobody is told the token: a test has `episode`, and the code under test needs no control."""
        settings = Settings(host=host, control_token=secrets.token_hex(16), pages=self._pages)
        return Router(self.stage, settings, self._episodes)

    def _answer_any_host(self, router: Router, request: Request) -> Response:
        """A client may name its base URL as its Origin, for a CSRF check. The server would take it for a web page."""
        if request.headers.get("origin", "").partition("://")[2] == request.headers["host"]:
            request.headers = {**request.headers, "origin": self.stage.origin}
        return self._answer(router, request)

    def _answer(self, router: Router, request: Request) -> Response:
        with self._lock:
            self._note_direct_refusals()
            try:
                response = router.handle(request)
                # A request that is too large, say, is turned away before the episode could count it.
                is_refused = self._new_refusals() or (web.is_refusal(response) and response.status != 501)
            except Exception as error:
                response, is_refused = web.failure(error, request), True
            if is_refused and not self._allow_refusals:
                self._refusals.append(f"{_target(request)}\n  {_reason(response)}")
            return response

    def _new_refusals(self) -> int:
        counted, self._counted = self._counted, self.episode.refusals
        return max(self._counted - counted, 0)

    def _note_direct_refusals(self) -> None:
        """Those of calls that the test made on `episode` itself, as it does to set up state."""
        if (count := self._new_refusals()) and not self._allow_refusals:
            steps = [each for each in self.episode.trajectory() if each["source"] == "refused"][-count:]
            named = (_cut(f"{each['method']} {each['target']}") for each in steps)
            self._refusals += [f"{each}\n  Sent through `episode`, whose answer says what to record." for each in named]

    def _take_refusals(self) -> str:
        with self._lock:
            self._note_direct_refusals()
            taken, self._refusals = self._refusals, []
        return _listed(list(dict.fromkeys(taken)))

    def _calls(self) -> str:
        with self._lock:
            steps = self.episode.trajectory()
        return _listed([_cut(f"{s['status']} {s['method']} {s['target']} {s['body'] or ''}") for s in steps])

    def _changes(self) -> str:
        with self._lock:
            diff = self.episode.diff()
        lines = [f"{kind} {json.dumps(each, ensure_ascii=False)}" for kind, some in diff.items() for each in some]
        return _listed([_cut(line, 4 * _CHARS_SHOWN) for line in lines]) or "Nothing changed."


def _target(request: Request) -> str:
    return _cut(f"{request.method} {request.path}{'?' if request.query else ''}{request.query}")


def _reason(response: Response) -> str:
    match json.loads(response.body):
        case {"unknown": unknown, "record": record} | {"message": unknown, "remediation": {"action": record}}:
            return _cut(f"{unknown} {record}", 4 * _CHARS_SHOWN)
        case {"result": {"structuredContent": {"body": {"unknown": unknown, "record": record}}}}:
            return _cut(f"{unknown} {record}", 4 * _CHARS_SHOWN)
    return _cut(response.body.decode(errors="replace"))


def _cut(line: str, most: int = _CHARS_SHOWN) -> str:
    """One line, in which recorded text cannot drive the terminal."""
    shown = "".join(each if each.isprintable() else " " for each in line[:most]).rstrip()
    return f"{shown}..." if len(line) > most else shown


def _listed(lines: list[str]) -> str:
    earlier = [f"({len(lines) - _LINES_SHOWN} earlier)"] if len(lines) > _LINES_SHOWN else []
    return "\n".join([*earlier, *lines[-_LINES_SHOWN:]])
