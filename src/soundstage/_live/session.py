"""One run of `soundstage record`: a source feeds a recorder until it ends or a signal stops it."""

from __future__ import annotations

import asyncio
import contextlib
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from soundstage._live.journal import Journal
from soundstage._live.recorder import Recorder
from soundstage._live.tally import Coverage
from soundstage.errors import SoundstageError

Source = Callable[[Recorder], Awaitable[None]]

_REFRESH_SECONDS = 0.25
# A closed terminal ends a recording as Ctrl-C does.
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass(frozen=True, slots=True)
class Recorded:
    coverage: Coverage
    warnings: list[str]


def record(source: Source, output: Path, *, say: Callable[[str], None], show: Callable[[Coverage], None]) -> Recorded:
    """However this ends, the calls made so far are in `output` or, if that cannot be written, in its journal."""
    journal = Journal(output)
    recorder = Recorder(journal, say)
    try:
        asyncio.run(_run(source, recorder, show))
    except BaseException as error:
        kept = journal.finish(even_if_empty=False)
        if kept and isinstance(error, SoundstageError):
            remedy = f"What was recorded until then is in {output} (calls: {kept:,})."
            remedy = remedy if error is recorder.failure else f"{error.remedy} {remedy}"
            raise SoundstageError(error.message, remedy, error.code, error.details) from error
        raise
    journal.finish(even_if_empty=True)
    return Recorded(recorder.tally.coverage(exact=True), recorder.warnings)


async def _run(source: Source, recorder: Recorder, show: Callable[[Coverage], None]) -> None:
    counting = asyncio.create_task(_count(recorder, show))
    try:
        with on_stop_signals(recorder.stopping.set):
            await source(recorder)
        if recorder.failure:
            raise recorder.failure
    finally:
        counting.cancel()


async def _count(recorder: Recorder, show: Callable[[Coverage], None]) -> None:
    shown = None
    while True:
        await asyncio.sleep(_REFRESH_SECONDS)
        coverage = recorder.tally.coverage()
        if coverage.calls and coverage != shown:
            show(shown := coverage)


@contextlib.contextmanager
def on_stop_signals(stop: Callable[[], object]) -> Iterator[None]:
    """Within the block, Ctrl-C and its kin call `stop` on the running loop instead of ending the process."""
    loop = asyncio.get_running_loop()
    numbers = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
    before = {number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
