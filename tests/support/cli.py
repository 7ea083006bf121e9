"""The `soundstage` command, run as a user runs it: in a process of its own."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

# Generous, since a busy machine must not fail a test.
PATIENCE_SECONDS = 300


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def command(*arguments, python=sys.executable):
    return [str(word) for word in (python, "-m", "soundstage", *arguments)]


def run_cli(*arguments, status=0, python=sys.executable, env=None, **options):
    """Run the command to its end, and assert its exit `status` (None for any) and that it printed no traceback.

    `env` is added to ours; other options (`cwd`, `input`, ...) go to `subprocess.run`.

        report = run_cli("build", capture, folder, "--json").json
        assert "not empty" in run_cli("build", capture, folder, status=1).stderr
    """
    done = subprocess.run(
        command(*arguments, python=python),
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        timeout=PATIENCE_SECONDS,
        **options,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    assert_no_crash(done.stdout, done.stderr)
    assert status is None or done.returncode == status, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return Ran(done.returncode, done.stdout, done.stderr)


def assert_no_crash(*printed):
    """The command words a crash as an error, which a test of bad input would otherwise take for a clear one."""
    assert not any("This is a bug." in each for each in printed), printed


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Server:
    url: str
    port: int
    process: subprocess.Popen
    log: object

    def output(self):
        """What the server has printed so far, on both streams."""
        return os.pread(self.log.fileno(), 1 << 24, 0).decode(errors="replace")


def serving(*arguments, python=sys.executable, **options):
    """Run `soundstage serve ARGUMENTS` on a free loopback port.

    with serving(capture, "--replay-only") as server:
        httpx.get(f"{server.url}/api/labels")
    """
    port = free_port()
    return listening(command("serve", *arguments, "--port", port, python=python), port, **options)


@contextlib.contextmanager
def listening(words, port, *, env=None, **options):
    """Run any command until the block ends. The block starts once the command accepts connections on `port`."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | (env or {}), **options
        )
        try:
            server = Server(f"http://127.0.0.1:{port}", port, process, log)
            _wait_for(server)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


def _wait_for(server):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", server.port), timeout=1):
            return
        time.sleep(0.05)
    raise AssertionError(f"The server did not start:\n{server.output()}")
