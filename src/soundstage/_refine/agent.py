"""Running the user's coding agent: any shell command that reads a prompt on its standard input."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from soundstage._live.settings import IN_ROUND
from soundstage.errors import SoundstageError

# What a POSIX shell and cmd.exe exit with when they find no such command, or cannot run it.
_NOT_RUNNABLE = (126, 127, 9009)
_POLL_SECONDS, _GRACE_SECONDS = 0.2, 5


def run_agent(command: str, root: Path, prompt: str, *, seconds: float, show: Callable[[str], None]) -> str:
    """How it ended. Each line of its output is shown as it comes. Nothing that it started outlives it."""
    # It must find this very Soundstage, also where that was started by its path.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = {**os.environ, "PATH": path, IN_ROUND: "1"}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, contextlib.ExitStack() as files:
        asked, output = Path(scratch, "prompt"), Path(scratch, "output")
        asked.write_bytes(prompt.encode("utf-8", "replace"))
        given, written, said = map(files.enter_context, (asked.open("rb"), output.open("ab"), output.open("rb")))
        streams = {"stdin": given, "stdout": written, "stderr": written}
        process = subprocess.Popen(command, shell=True, cwd=root, env=environment, start_new_session=True, **streams)  # type: ignore[call-overload]
        try:
            files.enter_context(_ended_with_us(process))
            deadline, is_over, unended = time.monotonic() + seconds, False, b""
            while not is_over:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                is_over = process.returncode is not None or time.monotonic() > deadline
                lines, _, unended = (unended + said.read() + b"\n" * is_over).rpartition(b"\n")
                for line in lines.decode("utf-8", "replace").splitlines():
                    show(line)
            status = process.returncode
        finally:
            _end(process)
    if status in _NOT_RUNNABLE:
        message = f"The shell could not run the agent's command (status {status})."
        raise SoundstageError(message, "Install the agent, or correct --agent.", "capability_unavailable")
    return "ran out of time" if status is None else f"failed with status {status}" if status else "finished"


@contextlib.contextmanager
def _ended_with_us(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """If we are killed outright, a pipe closes, and the shell that was reading it ends the agent."""
    if os.name != "posix":
        yield
        return
    watch = f"read _; kill -TERM -{process.pid} && sleep {_GRACE_SECONDS} && kill -KILL -{process.pid}"
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        watch, shell=True, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


def _end(process: subprocess.Popen[bytes]) -> None:
    if os.name != "posix":
        process.kill()
        return
    for stop in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, stop)
            process.wait(_GRACE_SECONDS)
