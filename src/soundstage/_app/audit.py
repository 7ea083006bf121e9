"""What `check` finds by running an app: state that it keeps in its modules, invented values, and schemas that lie."""

from __future__ import annotations

import collections
import random
import re
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jsonschema_rs

from soundstage._app.app import App, Service
from soundstage._app.faults import defined_at
from soundstage._app.lint import Finding
from soundstage._app.tools import Sample
from soundstage._app.world import AppWorld
from soundstage._captures.runs import Run
from soundstage._runtime.endpoints import Endpoint
from soundstage._values import leaves, text
from soundstage._wire.bodies import answer_body

_DEEPEST = 8
_MOST_SHOWN = 3


def module_state(world: AppWorld) -> dict[tuple[str, str], str]:
    """By file and name: a spelling of each module-level value, which changes when the value does."""
    assert world.package is not None
    app, modules = world.app, world.package.modules
    values = {
        (file, name): value
        for file, own in world.package.globals_by_file().items()
        for name, value in own.items()
        if not name.endswith("__")
    }
    # One that was made inside another function has no name in its module.
    handlers = [*app._before, *app._overrides.values(), *(route.function for route in app._routes)]
    inner = [each for each in handlers if "<locals>" in getattr(each, "__qualname__", "")]
    values |= {(defined_at(each) or "", each.__qualname__): each for each in inner}
    return {place: repr(_contents(value, modules, 0)) for place, value in values.items()}


def changed_module_state(world: AppWorld, before: Mapping[tuple[str, str], str]) -> Iterator[Finding]:
    for (file, name), spelled in module_state(world).items():
        if before.get((file, name)) != spelled:
            message = f"`{name}` changed while the app ran, so episodes would share it. Keep it in the store."
            yield Finding("module-state", file, message)


def unrecorded_values(world: AppWorld, runs: Sequence[Run]) -> Iterator[Finding]:
    """One finding for each field of the starting state with values that no recorded call holds."""
    start = world.program.start.entities if world.program and world.program.start else {}
    lacking: dict[tuple[str, str], list[Any]] = collections.defaultdict(list)
    recorded = _Recorded(runs)
    for table, rows in start.items():
        for path, value in leaves(rows) if table[0] != "$" else ():
            is_a_name = world.tables[table].is_hidden and path[1:] and path[1] in world.tables[table].key
            if path[1:] and path[1][:1] != "$" and not is_a_name and not recorded.holds(value):
                lacking[table, path[1]].append(value)
    for (table, field), every in lacking.items():
        values = list(dict.fromkeys(every))
        shown = ", ".join(repr(each)[:40] for each in values[:_MOST_SHOWN])
        more = f" and {len(values) - _MOST_SHOWN} more" if values[_MOST_SHOWN:] else ""
        yield Finding("unrecorded-value", f"{table}.{field}", f"No recording holds {shown}{more}.")


def unfit_schemas(world: AppWorld, samples: Mapping[Endpoint, Sequence[Sample]]) -> Iterator[Finding]:
    """Only a schema that the author gave can be unfit. It need not admit the odd input that experiments get through."""
    for route, endpoint in world.routes.items():
        for name, parameter in endpoint.parameters.items():
            if isinstance(route.parameters.get(name.strip("{@}"), ""), str):
                continue
            try:
                validator = jsonschema_rs.validator_for(parameter.schema, retriever=_no_fetching)
            except ValueError as error:
                yield Finding("schema", route.place, f"That of {name} is no JSON Schema: {str(error).splitlines()[0]}")
                continue
            recorded = (each for each in samples.get(endpoint, ()) if each.is_recorded)
            unfit = (each for each in recorded if not _fits(validator, each, name, parameter.required))
            if first := next(unfit, None):
                yield Finding("schema", route.place, f"{first.where} succeeded, and does not fit the schema of {name}.")


def _fits(validator: Any, sample: Sample, name: str, required: bool) -> bool:
    if name not in sample.arguments:
        return not required
    place, value = sample.arguments[name]
    is_text = place != "body" or "json" not in (sample.body_type or "")
    return any(map(validator.is_valid, [value, text(value), [value], [text(value)]] if is_text else [value]))


def _no_fetching(uri: str) -> Any:
    raise ValueError(f"it refers to {uri}")


class _Recorded:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._exchanges = [
            each for run in runs if run.kind in ("recording", "survey", "experiment") for each in run.exchanges
        ]
        bodies = {each.response.body: each.response for each in self._exchanges}.values()
        self._values = {text(value) for message in bodies for _, value in leaves(answer_body(message))}
        self._all_text: str | None = None

    def holds(self, value: Any) -> bool:
        """Also as a part of some text, such as an id in a link."""
        if value is None or isinstance(value, bool) or value in ("", 0) or text(value) in self._values:
            return True
        if self._all_text is None:
            sides = (side for each in self._exchanges for side in (each.request, each.response))
            others = [f"{side.headers} {(side.body or b'').decode('utf-8', 'replace')}" for side in sides]
            self._all_text = "\n".join({*self._values, *others, *(f"{e.path}?{e.query}" for e in self._exchanges)})
        if isinstance(value, str):
            return value in self._all_text
        return re.search(rf"{re.escape(text(value))}(?!\d)", self._all_text) is not None


def _contents(value: Any, modules: Mapping[str, Any], depth: int) -> Any:
    if depth > _DEEPEST or isinstance(value, App | Service | types.ModuleType):
        return None
    if isinstance(value, Mapping):
        return [(name, _contents(each, modules, depth + 1)) for name, each in value.items()]
    if isinstance(value, list | tuple | collections.deque):
        return [_contents(each, modules, depth + 1) for each in value]
    if isinstance(value, types.FunctionType) and value.__module__ in modules:
        cells = [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
        return _contents([value.__defaults__, value.__kwdefaults__, vars(value), cells], modules, depth + 2)
    if (
        getattr(value, "__module__", None) in modules
        and hasattr(value, "__dict__")
        and not hasattr(value, "cache_info")
    ):
        return _contents({name: each for name, each in vars(value).items() if name[:2] != "__"}, modules, depth + 1)
    return value.getstate() if type(value) is random.Random else repr(value)
