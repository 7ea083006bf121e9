"""The main job through the official MCP client, 1.x or 2.x, whichever is installed. Prints what it saw."""

import asyncio
import contextlib
import json
import sys
import urllib.request

import mcp


@contextlib.asynccontextmanager
async def connected(url):
    if hasattr(mcp, "Client"):
        async with mcp.Client(url) as client:
            yield client, client.protocol_version
    else:
        from mcp.client.streamable_http import streamable_http_client

        async with streamable_http_client(url) as (read, write, _), mcp.ClientSession(read, write) as session:
            yield session, (await session.initialize()).protocolVersion


async def main(url):
    async with connected(f"{url}/mcp") as (client, version):

        async def call(name, arguments):
            return (await client.call_tool(name, arguments)).model_dump(by_alias=True)

        tools = [tool.model_dump(by_alias=True) for tool in (await client.list_tools()).tools]
        seen = {"version": version, "tools": tools}
        fields = next(tool for tool in tools if tool["name"] == "post_labels")["inputSchema"]["properties"]
        label = {"name": "a11y", "color": "336699"}
        seen["created"] = await call("post_labels", {"body": label} if "body" in fields else label)
        seen["after"] = await call("get_labels", {})
        urllib.request.urlopen(f"{url}/_soundstage/reset", b"").close()
        seen["reset"] = await call("get_labels", {})
        seen["failed"] = await call("get_labels_by_id", {})
    print(json.dumps(seen))


asyncio.run(main(sys.argv[1]))
