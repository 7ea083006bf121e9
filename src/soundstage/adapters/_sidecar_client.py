"""A Harbor task's solution and its verifier. They run in the agent's container, on the standard library alone.

client.py solve URL CALLS.json
client.py score URL FOLDER
"""

import json
import sys
import urllib.request
from pathlib import Path
from typing import Any


def post(url: str, body: Any) -> Any:
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    # A proxy that is set for the agent's model cannot reach the other container.
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=50) as response:
        return json.load(response)


def solve(url: str, calls: Path) -> None:
    for number, call in enumerate(json.loads(calls.read_bytes())):
        reply = post(f"{url}/mcp", {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call})
        if "error" in reply or reply["result"]["isError"]:
            sys.exit(f"{call['name']} failed: {json.dumps(reply)}")


def score(url: str, folder: Path) -> None:
    judged = post(f"{url}/score", {})
    (folder / "score.json").write_text(json.dumps(judged, indent=2))
    (folder / "reward.txt").write_text(str(judged["reward"]))
    # Harbor prefers this file, and gives the mean of each member. A masked trial adds nothing to that of the reward.
    rewards = {"reward": 0.0 if judged["masked"] else judged["reward"], "masked": int(judged["masked"])}
    (folder / "reward.json").write_text(json.dumps(rewards))


if __name__ == "__main__":
    {"solve": solve, "score": score}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
