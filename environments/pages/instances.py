"""Starting a real application from a snapshot of its invented data."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path


def reset(application, folder: Path, port: int) -> None:
    """The first reset installs and seeds it."""
    data, snapshot = folder / "data", folder / "snapshot"
    if not (folder / "env").exists():
        subprocess.run(["uv", "venv", "--python", "3.11", folder / "env"], check=True)
        subprocess.run(["uv", "pip", "install", "--python", folder / "env", application.PACKAGE], check=True)
    stop(folder, port)
    shutil.rmtree(data, ignore_errors=True)
    if not snapshot.exists():
        data.mkdir()
        _start(application, folder, port)
        application.seed(f"http://127.0.0.1:{port}", folder)
        stop(folder, port)
        data.rename(snapshot)
    shutil.copytree(snapshot, data)
    _start(application, folder, port)


def stop(folder: Path, port: int) -> None:
    if (folder / "pid").exists():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(int((folder / "pid").read_text()), signal.SIGKILL)
        (folder / "pid").unlink()
        wait_for(lambda: not listens(port))


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up after {seconds} seconds. See server.log in the application's folder.")
        time.sleep(0.1)


def _start(application, folder: Path, port: int) -> None:
    if listens(port):
        raise SystemExit(f"Port {port} is in use. Give another with --port.")
    command, settings = application.command(folder, port)
    with (folder / "server.log").open("ab") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        server = subprocess.Popen(command, cwd=folder, env=os.environ | settings, start_new_session=True, **streams)
    (folder / "pid").write_text(str(server.pid))
    wait_for(lambda: listens(port) or server.poll() is not None)
    if server.poll() is not None:
        (folder / "pid").unlink()
        raise SystemExit(f"The application stopped. See {folder / 'server.log'}.")
