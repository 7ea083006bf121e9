"""The smoke task's verifier: the environment has tools, answers a read, and its state survives a round trip.

AgentEnv runs this file in its own process, where Soundstage may be absent, so it uses only the standard library.
"""

import asyncio
import json
import urllib.request
from collections.abc import Callable
from typing import Any

# A read with no arguments, and the status that it gave when the bundle was built.
READ: Any = json.loads('{"tool": "list_owners", "status": 200}')


async def verify(mcp_url: str) -> list[dict[str, Any]]:
    checks = [_lists_tools, *([_answers_a_read] if READ else []), _keeps_its_state]
    return [await asyncio.to_thread(_outcome, check, mcp_url.rstrip("/")) for check in checks]


def _lists_tools(mcp_url: str) -> bool:
    """The environment lists tools, each with a name of its own."""
    names = [tool["name"] for tool in _ask(mcp_url, "tools/list")["tools"]]
    return 0 < len(names) == len(set(names))


def _answers_a_read(mcp_url: str) -> bool:
    """A read is answered as it was when the bundle was built."""
    result = _ask(mcp_url, "tools/call", name=READ["tool"], arguments={})
    return bool(json.loads(result["content"][0]["text"])["status"] == READ["status"])


def _keeps_its_state(mcp_url: str) -> bool:
    """What data/get gives, data/add loads back unchanged after a reset."""
    data_url = mcp_url.removesuffix("/mcp") + "/agentenv"
    before = _ask(data_url, "data/get")
    _ask(data_url, "data/reset")
    _ask(data_url, "data/add", parts=before["parts"])
    return bool(_ask(data_url, "data/get") == before)


def _outcome(check: Callable[[str], bool], mcp_url: str) -> dict[str, Any]:
    try:
        passed, why = check(mcp_url), ""
    except (OSError, ValueError, LookupError) as error:
        passed, why = False, f" It failed: {error}"
    return {"id": check.__name__.lstrip("_"), "result": passed, "description": f"{check.__doc__}{why}"}


def _ask(url: str, method: str, **params: Any) -> Any:
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with urllib.request.urlopen(urllib.request.Request(url, message, headers), timeout=60) as response:
        reply = json.load(response)
    if "error" in reply:
        raise ValueError(reply["error"]["message"])
    return reply["result"]
