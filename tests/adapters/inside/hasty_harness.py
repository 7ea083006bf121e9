"""A verifiers harness with no model: it makes all of a task's reference calls at the same time."""

import asyncio

import verifiers.v1 as vf
from mcp import Client
from verifiers.v1.runtimes import ProgramResult

__all__ = ["HastyHarness"]


class HastyHarness(vf.Harness[vf.HarnessConfig]):
    SUPPORTS_MCP = APPENDS_SYSTEM_PROMPT = True
    NEEDS_CONTAINER = False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data, **_):
        async with Client(*mcp_urls.values()) as client:
            steps = data.document["solution"]
            await asyncio.gather(*(client.call_tool(step["tool"], step["arguments"]) for step in steps))
        return ProgramResult(exit_code=0, stdout="", stderr="")
