"""One isolated run of the application. The same seed and calls give the same bytes, in any process."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import msgspec

from soundstage._json import decimal_of, decode_json, dump_json
from soundstage._limits import exceeded, limit
from soundstage._runtime.dispatch import dispatch
from soundstage._runtime.messages import Reply, Request
from soundstage._runtime.requests import request_of
from soundstage._runtime.world import World
from soundstage._store import states
from soundstage._store.rows import Rows
from soundstage._values import ABSENT
from soundstage._wire.calls import TELLING_HEADERS
from soundstage._wire.media import charset_of

_Step = tuple[str | None, str, str, str, bytes, int, str]
_MOST_CACHED, _LARGEST_CACHED = 512, 256 * 1024
_BODY_KEPT = 64 * 1024
_encode = msgspec.json.Encoder().encode


class Episode:
    """Calls are answered one at a time; give each thread its own episode."""

    __slots__ = (
        "_limits",
        "_seed",
        "_start",
        "_steps",
        "_store",
        "_version",
        "_world",
        "_written",
        "base_url",
        "caller",
        "refusals",
    )

    def __init__(self, world: World, seed: int = 0, base_url: str | None = None, start: Rows | None = None) -> None:
        self._world, self._seed, self._start = world, seed, start or world.start
        # Links in answers point here, and not at the recorded origin.
        self.base_url = base_url
        # The recorded caller that a request with no credential counts as. For a tool, that is by default the first.
        self.caller: str | None = None
        self._limits: tuple[int, int, int] | None = None
        self.reset()

    def reset(self) -> None:
        """Go back to the starting state, and forget the calls."""
        self._store = self._start.overlay()
        self._steps: list[_Step] = []
        self._written = 0
        # Stands for the state as it is now. Episodes that have the same one give the same answers to reads.
        self._version: object = self._start
        # How many calls were refused. A trainer may want to mask such a rollout.
        self.refusals = 0

    def fork(self) -> Episode:
        other = Episode(self._world, self._seed, self.base_url, self._start)
        other._store, other._steps, other.refusals = self._store.fork(), list(self._steps), self.refusals
        other._written, other._version, other.caller = self._written, self._version, self.caller
        return other

    def request(
        self,
        method: str,
        target: str,
        *,
        json: Any = ABSENT,
        data: Mapping[str, Any] | bytes | str | None = None,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Call the application by path, or by a whole URL such as a link in an answer."""
        if self.base_url and target.startswith(self.base_url):
            target = target[len(self.base_url) :]
        return self.send(request_of(method, target, json=json, data=data, params=params, headers=headers))

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Reply:
        """Call the application by one of `stage.tools`."""
        return self.send(self._world.request_for(tool, arguments or {}))

    def send(self, request: Request) -> Reply:
        reply = self._send(request)
        if type(reply.body) is msgspec.Raw:
            reply.body = decode_json(reply.body)
        return reply

    def _send(self, request: Request) -> Reply:
        """An object or a list comes as its encoded text, which is all that a server needs."""
        if self._limits is None:
            self._limits = limit("trajectory_steps"), limit("episode_entities"), limit("state_bytes")
        if self.caller is not None:
            request = Request(request.method, request.path, request.query, request.headers, request.body, self.caller)
        reply, tool = self._answer(request)
        self.refusals += reply.source == "refused"
        if len(self._steps) >= 2 * self._limits[0]:
            del self._steps[: self._limits[0]]
        body = request.body[: _BODY_KEPT + 1]
        self._steps.append((tool, request.method, request.path, request.query, body, reply.status, reply.source))
        return reply

    def trajectory(self) -> list[dict[str, Any]]:
        """The calls since the start, oldest first: the latest SOUNDSTAGE_MAX_TRAJECTORY_STEPS of them."""
        return [
            {
                "tool": tool,
                "method": method,
                "target": f"{path}?{query}" if query else path,
                "body": body[:_BODY_KEPT].decode("utf-8", "replace") or None,
                **({"truncated": True} if len(body) > _BODY_KEPT else {}),
                "status": status,
                "source": source,
            }
            for tool, method, path, query, body, status, source in self._steps[-limit("trajectory_steps") :]
        ]

    def diff(self) -> dict[str, list[dict[str, Any]]]:
        """The entities that were created, changed and deleted since the start."""
        return states.diff_of(self._store, self._world.tables)

    def state(self) -> dict[str, Any]:
        """Every entity, as JSON that `load_state` takes."""
        return states.state_of(self._store, self._world)

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Replace every entity. A state that does not fit the model is refused whole."""
        self._store, self._version = states.store_from_state(self._start, state, self._world), object()
        self._written = 0

    def snapshot(self) -> dict[str, Any]:
        """Only what differs from the starting state, as JSON that `restore` takes."""
        own = {"seed": self._seed, "refusals": self.refusals, "varied": self._start is not self._world.start}
        return states.snapshot_of(self._store, self._world, own)

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Continue from a snapshot of any episode of this model. The trajectory starts anew."""
        store, own = states.store_from_snapshot(self._world, snapshot)
        self._store, self._start, self._version, self._steps = store, store.start, object(), []
        self._seed, self.refusals, self._written = own["seed"], own["refusals"], 0

    def _answer(self, request: Request) -> tuple[Reply, str | None]:
        world, store = self._world, self._store
        key = None if world.has_code else self._cache_key(request)
        if key and (cached := world.answers.get(key)):
            status, headers, content, source, cookies, prefix, tool = cached
            return _with_body(Reply(status, dict(headers), None, source, True, cookies, prefix), content), tool
        if (size := len(request.body)) or request.query or request.method == "HEAD":
            request = self._inbound(request)
        reply, operation = dispatch(world, store, request, self._seed)
        if reply.status >= 400:
            store.fail()  # Even an error's own trace id must not move a counter.
        if wrote := store.mark() > 0:
            self._commit(size)
        content = self._outbound(reply)
        if key and content and operation and not (wrote or operation.writes):
            self._remember(key, reply, content, operation.name)
        return reply, operation.name if operation else None

    def _cache_key(self, request: Request) -> tuple[Any, ...] | None:
        """None when a header may change the answer, and for a path that is new, since most never come again."""
        world, headers = self._world, request.headers
        if (path := hash(request.path)) not in world.asked:
            if len(world.asked) >= _MOST_CACHED:
                world.asked.clear()
            world.asked.add(path)
            return None
        if world.replay or len(request.body) > _LARGEST_CACHED:
            return None
        if headers and (not TELLING_HEADERS.isdisjoint(headers) or "+json" in headers.get("accept", "")):
            return None
        # A content type says how to read the body, and in SOAP 1.2 names the operation.
        naming = tuple(map(headers.get, world.dialect.naming_headers)) if world.dialect.named_by else ()
        sent = (request.body, headers.get("content-type")) if request.body else None
        return request.method, request.path, request.query, sent, self.base_url, self._version, naming

    def _remember(self, key: Any, reply: Reply, content: bytes, tool: str) -> None:
        # One small cache serves all episodes: 10,000 of them cannot each afford their own.
        answers = self._world.answers
        if len(answers) >= _MOST_CACHED:
            answers.clear()
        if len(content) <= _LARGEST_CACHED:
            answers[key] = reply.status, reply.headers.copy(), content, reply.source, reply.cookies, reply.prefix, tool

    def _commit(self, size: int) -> None:
        if self._limits and self._written + size > self._limits[2]:
            self._store.roll_back()
            raise exceeded("state_bytes", "The size of all that this episode has written")
        if self._limits and sum(map(len, self._store.changed.values())) > self._limits[1]:
            self._store.roll_back()
            raise exceeded("episode_entities", "The number of entities that this episode has changed")
        self._store.commit()
        self._version, self._written = object(), self._written + size

    def _inbound(self, request: Request) -> Request:
        """The request as the recorded application would have got it."""
        method, query, body = request.method, request.query, request.body
        if method == "HEAD" and not self._world.has_route(method, request.path):
            method = "GET"
        if (body or query) and self.base_url and (body.find(b"://") >= 0 or "%2F%2F" in query or "://" in query):
            base, origin = self.base_url, self._world.origins[0]
            body = body.replace(base.encode(), origin.encode())
            query = query.replace(base, origin).replace(quote(base, safe=""), quote(origin, safe=""))
        is_same = method is request.method and query is request.query and body is request.body
        return request if is_same else Request(method, request.path, query, request.headers, body, request.caller)

    def _outbound(self, reply: Reply) -> bytes | None:
        """Point links at this server, and give the caller a body that shares nothing with the store."""
        base, world = self.base_url, self._world
        if base and "://" in " ".join(reply.headers.values()):
            self._relink_headers(reply.headers, base.encode("utf-8", "surrogatepass"))
        if (body := reply.body) is None or isinstance(body, bytes):
            return None
        try:
            content = _encode(body)
        except UnicodeEncodeError:
            content = dump_json(reply.body)
            content = world.relinked(content, _inside_json(base)) if base else content
            reply.body = json.loads(content, parse_float=decimal_of)
            return None
        if base and content.find(b"://") >= 0:  # On bytes, `in` is several times slower.
            content = world.relinked(content, _inside_json(base))
        _with_body(reply, content)
        return content

    def _relink_headers(self, headers: dict[str, str], base: bytes) -> None:
        for name, value in headers.items():
            if "://" in value:
                relinked = self._world.relinked(value.encode("utf-8", "surrogatepass"), base)
                headers[name] = relinked.decode("utf-8", "surrogatepass")


def _with_body(reply: Reply, content: bytes) -> Reply:
    """JSON stays encoded where those are the very bytes to send."""
    is_final = content[0] in b"{[" and not reply.prefix and charset_of(reply.headers.get("content-type")) == "utf-8"
    reply.body = msgspec.Raw(content) if is_final else decode_json(content)
    return reply


@functools.lru_cache(maxsize=1024)
def _inside_json(address: str) -> bytes:
    return json.dumps(address)[1:-1].encode()
