"""Running the user's reset command."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable

from soundstage._live.settings import Settings
from soundstage.errors import SoundstageError

_SHOWN_CHARACTERS = 300


def run_reset(settings: Settings, scrub: Callable[[str], str]) -> None:
    # A file, since a server that the command starts would hold a pipe open. In a session of its own, that server also
    # outlives a later Ctrl-C.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                settings.reset or "",
                shell=True,
                cwd=settings.reset_folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            message = f"The reset command cannot start in {settings.reset_folder}: {error.strerror}."
            raise SoundstageError(message, "Give --reset again, from a folder that exists.") from error
        if status := _wait(process, settings.reset_seconds):
            output.seek(0)
            said = " ".join(scrub(output.read(1 << 20).decode(errors="replace")).split())[-_SHOWN_CHARACTERS:]
            message = f"The reset command failed with status {status}" + (f": {said.rstrip('.')}." if said else ".")
            remedy = f"Run it in {settings.reset_folder} until it works, or give another with --reset."
            raise SoundstageError(message, remedy, "execution_failure")


def _wait(process: subprocess.Popen[bytes], seconds: float) -> int:
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        message = f"The reset command did not end within {seconds:g} s, and was stopped."
        remedy = "It must start any server in the background, and return. If it is only slow, raise --reset-timeout."
        raise SoundstageError(message, remedy, "provider_timeout") from None
    finally:
        if process.returncode is None:
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
