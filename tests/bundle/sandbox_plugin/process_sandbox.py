"""An AgentEnv sandbox that is a plain process on loopback, so that `agent-env run --sandbox process` needs no Docker.

PROCESS_SANDBOX holds JSON: the image's `command` and `env`, and the `workdir` that has its files.
"""

import json
import os
import socket
import subprocess

from agent_env.providers.sandbox_providers.sandbox import Sandbox
from agent_env.providers.sandbox_providers.sandbox_provider import Accepts, SandboxProvider

_running = {}


class ProcessSandbox(Sandbox):
    type = "process"
    mode = "container"
    vnc_url = None
    platform = None

    def __init__(self, port, env):
        image = json.loads(os.environ["PROCESS_SANDBOX"])
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            free = probe.getsockname()[1]
        settings = os.environ | image["env"] | env | {"MCP_HOST": "127.0.0.1", "MCP_PORT": str(free)}
        self.process = subprocess.Popen(
            image["command"], cwd=image["workdir"], env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self.sandbox_id = str(self.process.pid)
        self.tunnel_urls = {port: f"http://127.0.0.1:{free}"}
        _running[self.sandbox_id] = self

    async def terminate(self):
        self.process.terminate()
        self.process.wait()


class ProcessSandboxProvider(SandboxProvider):
    CONTAINER_ACCEPTS = Accepts.NAME_OR_CONTEXT

    async def create_sandbox(self, *, port, env, **_):
        return ProcessSandbox(port, env)

    async def create_container(self, *, port, env, **_):
        return ProcessSandbox(port, env)

    async def get_sandbox(self, sandbox_id):
        return _running[sandbox_id]
