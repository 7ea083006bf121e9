"""The server in a Harbor task's second container: one rollout, with `/mcp` for the agent and `/score` to end it."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from soundstage._api.stage import Stage
from soundstage._bundle import apps
from soundstage._rules.opening import open_model
from soundstage._runtime.messages import Request
from soundstage._serve import mcp_http, running, tools, web
from soundstage._serve.guard import Guard
from soundstage._serve.mcp import McpServer, ToolResult
from soundstage._tasks.api import from_json
from soundstage.adapters._rollout import SUBMIT_INSTRUCTIONS, SubmittedRollout
from soundstage.errors import SoundstageError

PORT = 18765
MODEL, SETTINGS = "model.json", "task.json"


def sidecar_app(folder: Path, host: str) -> web.App:
    settings = json.loads((folder / SETTINGS).read_bytes())
    program = apps.read_program(folder) if apps.files_of(folder) else None
    stage = Stage(open_model((folder / MODEL).read_bytes(), MODEL), fill_gaps=settings["fill_gaps"], _program=program)
    rollout = SubmittedRollout(from_json(stage, settings["task"]), **settings["limits"])
    server = McpServer(stage.name, SUBMIT_INSTRUCTIONS, [tools.listing(tool) for tool in rollout.tools])
    guard = Guard(host)

    def call(name: str, arguments: dict[str, Any]) -> ToolResult:
        result = rollout.call(name, arguments)
        return ToolResult(json.loads(result.text), result.is_error)

    def handle(request: Request) -> web.Response:
        guard.require_own_origin(request.headers, guard.host(request.headers))
        if request.path.rstrip("/") == "/mcp":
            return mcp_http.respond(server, call, request)
        if request.path != "/score":
            raise web.HttpError(404, SoundstageError("There is no such route.", "Use the tools at /mcp."))
        web.require_method(request, "POST")
        return web.json_response(rollout.finish().to_json())

    return web.asgi(handle, lambda _: "request_bytes")


if __name__ == "__main__":
    address = os.environ.get("MCP_HOST", "127.0.0.1")
    with running.bind(address, int(os.environ.get("MCP_PORT", PORT))) as listener:
        app = sidecar_app(Path.cwd(), address)
        running.start_listening(listener)
        running.run(app, listener)
