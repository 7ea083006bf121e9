"""The analysis tools through the official MCP client, 1.x or 2.x. Prints what it saw.

Arguments: a capture, which is deleted halfway; a folder for the bundle; the server's URL, or its command.
"""

import asyncio
import contextlib
import json
import os
import sys

import mcp


@contextlib.asynccontextmanager
async def connected(first, *rest):
    target = mcp.StdioServerParameters(command=first, args=list(rest)) if rest else first
    if hasattr(mcp, "Client"):
        async with mcp.Client(mcp.stdio_client(target) if rest else target) as client:
            yield client
    else:
        from mcp.client.streamable_http import streamable_http_client

        transport = mcp.stdio_client(target) if rest else streamable_http_client(target)
        async with transport as (read, write, *_), mcp.ClientSession(read, write) as session:
            await session.initialize()
            yield session


async def main(capture, directory, *server):
    async with connected(*server) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).model_dump(by_alias=True)

        seen = {"tools": [tool.name for tool in (await client.list_tools()).tools]}
        seen["complete"] = await call("inspect_web_network_capture", capture_path=capture, format="har")
        seen["summary"] = await call("inspect_web_network_capture", capture_path=capture, detail="summary")
        os.remove(capture)
        parent = seen["summary"]["structuredContent"]["normalized_result"]["parent_evidence_id"]
        source = {"kind": "retained-evidence", "evidence_id": parent}
        seen["view"] = await call("inspect_analysis_view", source=source, view={"kind": "api-surface"})
        seen["refused"] = await call("inspect_analysis_view", source=source, view={"kind": "capture", "limit": 0})
        seen["export"] = await call("export_environment_bundle", source=source, directory=directory)
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
