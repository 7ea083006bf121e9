"""A Harbor environment of plain processes, so that `harbor run` needs no Docker.

The application starts by its Dockerfile's CMD, on SIDECAR_PYTHON. The agent's container is a folder: its paths, and the
application's address, are rewritten in every command and script.
"""

import asyncio
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import yaml
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities


class ProcessEnvironment(BaseEnvironment):
    @staticmethod
    def type():
        return "process"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(docker_compose=True)

    def _validate_definition(self):
        assert (self.environment_dir / "Dockerfile").is_file()

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp())
        for name in ("agent", "verifier", "artifacts"):
            (self.root / "logs" / name).mkdir(parents=True)
        compose = yaml.safe_load((self.environment_dir / "docker-compose.yaml").read_text())
        (name,) = compose["services"]["main"]["depends_on"]
        service = compose["services"][name]
        context = self.environment_dir / service["build"]["context"]
        steps = dict(line.split(" ", 1) for line in (context / "Dockerfile").read_text().splitlines())
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = str(probe.getsockname()[1])
        self.addresses = f"//{name}:{steps['EXPOSE']}", f"//127.0.0.1:{port}"
        # The wheel that the image would install, ahead of the checkout.
        env = os.environ | {
            "MCP_HOST": "127.0.0.1",
            "MCP_PORT": port,
            "PYTHONPATH": str(context / steps["RUN"].split()[-1]),
        }
        python = os.environ["SIDECAR_PYTHON"]
        self.app = subprocess.Popen([python, *json.loads(steps["CMD"])[1:]], cwd=context, env=env)
        check = [python, *(word.replace(steps["EXPOSE"], port) for word in service["healthcheck"]["test"][2:])]
        while subprocess.run(check, capture_output=True).returncode:
            assert self.app.poll() is None
            await asyncio.sleep(1)

    async def stop(self, delete):
        with contextlib.suppress(AttributeError):
            self.app.terminate()
            self.app.wait()
        shutil.rmtree(self.root)

    def _here(self, text):
        moved = re.sub(r"(?<![\w/.-])/(logs|tests|solution|harbor|installed-agent)\b", rf"{self.root}/\1", str(text))
        return moved.replace(*self.addresses)

    def _path(self, path):
        return self.root / str(path).lstrip("/")

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        words = ["bash", "-c", self._here(command)]
        settings = os.environ | (env or {})
        done = await asyncio.to_thread(
            subprocess.run, words, cwd=self.root, env=settings, capture_output=True, text=True
        )
        return ExecResult(stdout=done.stdout, stderr=done.stderr, return_code=done.returncode)

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._path(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._path(target_dir), dirs_exist_ok=True)
        for script in self._path(target_dir).glob("*.sh"):
            script.write_text(self._here(script.read_text()))

    async def download_file(self, source_path, target_path):
        shutil.copy(self._path(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._path(source_dir), target_dir, dirs_exist_ok=True)
