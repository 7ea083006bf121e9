"""Computing an app's starting state from the recordings."""

from __future__ import annotations

from collections.abc import Sequence

from soundstage._app import deadline
from soundstage._app.faults import fault
from soundstage._app.program import StartData
from soundstage._app.recorded import Recorded
from soundstage._app.signals import MisuseError
from soundstage._app.store import Store
from soundstage._app.transaction import Transaction
from soundstage._app.world import AppWorld
from soundstage._captures.runs import Run
from soundstage._limits import limit, setting
from soundstage._rules.scope import Scope
from soundstage._runtime.refusals import RefusalError

# It reads every recording, so it gets the time of this many calls.
_CALLS = 30
# No episode's, so that none draws the starting state's ids again.
_SEED = -(2**70)


def computed_start(world: AppWorld, runs: Sequence[Run]) -> StartData:
    """`world` must still have the draft's starting state, or none."""
    rows, seconds = world.start.overlay(), _CALLS * limit("handler_seconds")
    store = Store(Transaction(rows, world.tables, world.app._on_delete, Scope(rows, now=world.clock, seed=_SEED)))
    recorded = Recorded(world, runs) if world.app._starts else None
    for function in world.app._starts:
        try:
            deadline.within(seconds, lambda: function(recorded, store))  # noqa: B023
        except (Exception, SystemExit, deadline.OvertimeError) as error:
            raise fault("The app's start", _explained(error, seconds), function) from error
    entities = {
        name: {key: row and table.to_file(row) for key, row in changed.items() if row or world.start.row(name, key)}
        for name, table in world.tables.items()
        if (changed := rows.changed.get(name))
    }
    return StartData({name: value for name, value in rows.counters.items() if name != "random"}, entities)


def _explained(error: BaseException, seconds: int) -> BaseException:
    if isinstance(error, deadline.OvertimeError):
        misuse = MisuseError(f"it ran for over {seconds} s", f"End its loop, or raise {setting('handler_seconds')}.")
    elif isinstance(error, RefusalError):
        misuse = MisuseError(error.unknown, "Test with `entity.knows`, `store.peek` or `store.seen` first.")
    else:
        return error
    return misuse.with_traceback(error.__traceback__)
