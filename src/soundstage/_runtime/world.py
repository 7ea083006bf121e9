"""What all the episodes of one model share. Nothing here changes once it is made, but for caches."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from soundstage._dialects.routes import Router, parameter_names
from soundstage._model.files import model_id
from soundstage._model.model import Model, Operation
from soundstage._runtime.messages import Reply, Request
from soundstage._runtime.store import Rows, Settled, row_from_file
from soundstage._runtime.tools import ToolRequests
from soundstage.errors import SoundstageError

_VARIED_KEPT = 64


@dataclass(slots=True)
class Route:
    """The operations of one method and template, by variant, each with the names of its path arguments."""

    operations: dict[str | None, tuple[Operation, list[str]]] = field(default_factory=dict)
    named: bool = False


class World:
    def __init__(
        self,
        model: Model,
        *,
        fill_gaps: bool = False,
        overrides: Mapping[str, Callable[..., Any]] | None = None,
        replay: Callable[[str, Request], Reply | None] | None = None,
    ) -> None:
        """With `replay`, it answers every call, given the operation's name, and the model's programs none."""
        self.model, self.fill_gaps, self.overrides, self.replay = model, fill_gaps, overrides or {}, replay
        tables = {name: {key: row_from_file(row) for key, row in rows.items()} for name, rows in model.entities.items()}
        self.start: Rows = Settled(model, tables)
        self.operations = {operation.name: operation for operation in model.operations}
        self.router: Router[Route] = Router()
        for operation in model.operations:
            route = self.router.add(operation.method, operation.template, Route())
            route.operations[operation.variant] = operation, parameter_names(operation.template)
            route.named = route.named or operation.style != "rest"
        # Answers to recent reads, each under the version of the state that it read.
        self.answers: dict[Any, Any] = {}
        self._varied: dict[int, Rows] = {}
        self._tool_requests: dict[str, ToolRequests] = {}

    def varied(self, seed: int) -> Rows:
        """The rollouts of one group share a seed, and so one varied starting state."""
        rows = self._varied.get(seed)
        if rows is None:
            if len(self._varied) >= _VARIED_KEPT:
                self._varied.clear()
            from soundstage._runtime.variation import varied_start  # It imports this module.

            rows = self._varied[seed] = varied_start(self, seed)
        return rows

    def request_for(self, tool: str, arguments: Mapping[str, Any]) -> Request:
        if (requests := self._tool_requests.get(tool)) is None:
            if tool not in self.operations:
                raise SoundstageError(f"There is no tool {tool[:100]!r}.", "Choose one of the environment's tools.")
            requests = self._tool_requests[tool] = ToolRequests(self.operations[tool])
        return requests.request(arguments)

    def relinked(self, content: bytes, base: bytes) -> bytes:
        """The text with `base` for each recorded origin."""
        return base.join(self._origins.split(content))

    @functools.cached_property
    def _origins(self) -> re.Pattern[bytes]:
        """A recorded origin in text, but not as the start of another host's name or port."""
        names = sorted((self.model.origin, *self.model.other_origins), key=len, reverse=True)
        spelled = b"|".join(re.escape(name.encode("utf-8", "replace")) for name in names)
        return re.compile(rb"(?:%b)(?![\w-]|\.\w|:\d)" % spelled)

    @functools.cached_property
    def model_id(self) -> str:
        return model_id(self.model)
