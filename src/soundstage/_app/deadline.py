"""Stopping a handler that runs too long, in whichever thread it is.

A watching thread raises in the late one. The main thread, where servers run handlers, gets a signal instead, which also
ends a wait. It has a timer on its processor time too, since a regular expression holds the interpreter's lock.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

_Result = TypeVar("_Result")

_TICK_SECONDS = 0.25


class OvertimeError(BaseException):
    """Not an Exception, so that the handler's own `except Exception` lets it through."""


class _Watch:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        # By thread: the ticks that its call has left. Ticks, so that a suspended process blames no handler.
        self.left: dict[int, float] = {}
        self.timed_thread: int | None = None
        # The ticks of processor time that the timed thread's call has left.
        self.timer_left = 0.0
        # Otherwise each call of the timed thread starts and stops it.
        self.is_timer_kept = False
        self.is_started = False

    def start(self) -> None:
        self.is_started = True
        threading.Thread(target=self._watch, name="soundstage-deadline", daemon=True).start()
        if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGVTALRM, self._ring)
            self.timed_thread = threading.get_ident()

    def leave(self, thread: int) -> None:
        if thread == self.timed_thread and not self.is_timer_kept:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        with self.lock:
            if self.left.pop(thread, 0) < 0:
                _raise_in(thread, None)

    def _watch(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            with self.lock:
                for thread in list(self.left):
                    self.left[thread] -= 1
                    if self.left[thread] < 0 and thread == self.timed_thread:
                        signal.pthread_kill(thread, signal.SIGVTALRM)
                    elif self.left[thread] < 0:
                        _raise_in(thread, ctypes.py_object(OvertimeError))

    def _ring(self, *_: object) -> None:
        if self.timed_thread in self.left:
            self.timer_left -= 1
            if self.timer_left < 0 or self.left[self.timed_thread] < 0:
                raise OvertimeError


_watch = _Watch()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Watch.__init__(_watch))


def within(seconds: int, work: Callable[..., _Result], *arguments: object) -> _Result:
    thread = threading.get_ident()
    if thread in _watch.left:  # A call made by a handler shares its time.
        return work(*arguments)
    if not _watch.is_started:
        _watch.start()
    try:
        try:
            ticks = seconds / _TICK_SECONDS
            if thread == _watch.timed_thread:
                _watch.timer_left = ticks
                if not _watch.is_timer_kept:
                    signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
            _watch.left[thread] = ticks
            return work(*arguments)
        finally:
            _watch.leave(thread)
    except OvertimeError:
        _watch.leave(thread)  # It may have struck while leaving.
        raise


@contextlib.contextmanager
def running_timer() -> Iterator[None]:
    """Saves two system calls in each call. Only for a process of our own, since the signal then comes between calls."""
    if not _watch.is_started:
        _watch.start()
    if _watch.timed_thread is None:
        yield
        return
    _watch.is_timer_kept = True
    signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        _watch.is_timer_kept = False


def _raise_in(thread: int, error: object) -> None:
    """None withdraws an error that has not struck yet."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error)
