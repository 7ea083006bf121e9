"""The routes under /_soundstage/, with which a trainer starts, reads, resets and scores episodes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from soundstage._runtime.messages import Request
from soundstage._serve import jsonrpc
from soundstage._serve.episodes import DEFAULT_ID, EPISODES_PATH, Episodes, Held, own_address
from soundstage._serve.web import HttpError, Response, json_response, require_method
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._api.stage import Stage

# Those that are about no one episode, each with its method.
_SERVER_ROUTES = {"episodes": "POST", "tasks": "GET"}
_START_MEMBERS: dict[str, tuple[tuple[type, ...], str]] = {
    "seed": ((int,), "a whole number"),
    "vary": ((bool,), "true or false"),
    "caller": ((str,), "the name of a recorded caller"),
    "fork_of": ((str,), "an episode's id"),
    "task": ((str, int), "a task's id, or its place in the list from 0"),
}


class Control:
    def __init__(
        self,
        stage: Stage,
        episodes: Episodes,
        read_tasks: Callable[[], Sequence[Any]],
        vary: bool,
        start_path: str | None,
    ) -> None:
        """`start_path` is that of the first page, if there are pages."""
        self._start_path = start_path
        self._stage = stage
        self._episodes = episodes
        self._read_tasks = read_tasks
        self._vary = vary

    def respond(self, name: str, held: Held, request: Request, server_url: str) -> Response:
        """`name` is what follows /_soundstage/ in the path."""
        if name in _SERVER_ROUTES:
            require_method(request, _SERVER_ROUTES[name])
        if name == "episodes":
            return self._start(_object_in(request, _START_MEMBERS), server_url)
        if name == "tasks":
            return json_response({"tasks": [{"id": task.id, "prompt": task.prompt} for task in self._tasks.values()]})
        actions = _ACTIONS.get(name)
        if actions is None:
            remedy = f"Use one of: {', '.join([*_SERVER_ROUTES, *_ACTIONS])}."
            raise HttpError(404, SoundstageError("There is no such route under /_soundstage/.", remedy))
        require_method(request, *actions)
        return json_response(actions["GET" if request.method == "HEAD" else request.method](held, request))

    def _start(self, asked: dict[str, Any], server_url: str) -> Response:
        for name, (types, meaning) in _START_MEMBERS.items():
            if asked.get(name) is not None and type(asked[name]) not in types:
                raise SoundstageError(f'The "{name}" has the wrong type.', f"Give {meaning}.")
        caller = self._caller(asked.pop("caller", None))
        held = self._add(**asked)
        if caller is not None:
            held.episode.caller = caller
        url = server_url + held.prefix
        about = {"task": held.task.id, "prompt": held.task.prompt} if held.task else {}
        if self._start_path is not None:
            about["start_url"] = own_address(held, server_url) + self._start_path
            about["now"] = held.episode._world.clock
        return json_response({"id": held.id, "url": url, **about}, 201, [(b"location", url.encode())])

    def _add(
        self, seed: int | None = None, vary: bool | None = None, fork_of: str | None = None, task: Any = None
    ) -> Held:
        """A fork or a task brings its own seed."""
        chosen = None if task is None else self._task(task)
        if fork_of is not None:
            return self._fork(self._episodes.default if fork_of == DEFAULT_ID else self._episodes.get(fork_of), chosen)
        if chosen is None:
            return self._episodes.add(self._stage.episode(seed or 0, vary=self._vary if vary is None else vary))
        held = self._episodes.add(chosen.episode(), chosen)
        held.sign_in()
        return held

    def _fork(self, parent: Held, task: Any) -> Held:
        if task is not None and task is not parent.task:
            raise SoundstageError("A fork keeps the task of its parent.", 'Give "fork_of" or "task", not both.')
        return self._episodes.fork(parent)

    def _caller(self, name: str | None) -> str | None:
        if name is not None and name not in self._stage.callers:
            remedy = f"Use one of: {', '.join(self._stage.callers)}."
            raise SoundstageError(f"The recording has no caller {name[:100]!r}.", remedy)
        return name

    @functools.cached_property
    def _tasks(self) -> dict[str, Any]:
        return {task.id: task for task in self._read_tasks()}

    def _task(self, wanted: str | int) -> Any:
        if wanted in self._tasks:
            return self._tasks[str(wanted)]
        if isinstance(wanted, int) and 0 <= wanted < len(self._tasks):
            return list(self._tasks.values())[wanted]
        remedy = "GET /_soundstage/tasks lists them." if self._tasks else "Start the server with --tasks FILE."
        raise HttpError(404, SoundstageError(f"This server has no task {wanted!r}.", remedy))


def _reset(held: Held, request: Request) -> Any:
    held.reset()
    return {}


def _score(held: Held, request: Request) -> Any:
    answer = _object_in(request, ["answer"]).get("answer")
    if held.task is None:
        remedy = f'Start one that has, with POST {EPISODES_PATH} and {{"task": ID}}.'
        raise HttpError(409, SoundstageError("This episode has no task to score.", remedy))
    return held.task.score(held.episode, answer=answer).to_json()


def _restore(held: Held, request: Request) -> Any:
    held.restore(_object_in(request))
    return {}


def _load_state(held: Held, request: Request) -> Any:
    held.load_state(_object_in(request))
    return {}


_ACTIONS: dict[str, dict[str, Callable[[Held, Request], Any]]] = {
    "reset": {"POST": _reset},
    "diff": {"GET": lambda held, _: held.episode.diff()},
    "trajectory": {"GET": lambda held, _: held.episode.trajectory()},
    "score": {"POST": _score},
    "snapshot": {"GET": lambda held, _: held.episode.snapshot()},
    "restore": {"POST": _restore},
    "state": {"GET": lambda held, _: held.episode.state(), "PUT": _load_state},
}


def _object_in(request: Request, members: Sequence[str] | dict[str, Any] | None = None) -> dict[str, Any]:
    """The request's JSON object, which may hold only `members`. No body is an empty object."""
    try:
        value = jsonrpc.decode(request.body) if request.body.strip() else {}
    except ValueError as error:
        raise SoundstageError(f"The request body is not JSON: {error}.", "Send a JSON object.") from error
    if not isinstance(value, dict):
        raise SoundstageError("The request body is not an object.", "Send a JSON object.")
    if members is not None and (unknown := [name for name in value if name not in members]):
        raise SoundstageError(f"This route takes no {unknown[0]!r}.", f"Use only: {', '.join(members)}.")
    return value
