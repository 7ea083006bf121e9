"""Scoring one task against a served environment, where Soundstage may be absent.

A bundle's `verify.py` is this file's text after that of `answers` and `judging`, with the task's checks filled in.
"""

import asyncio
import json
import os
import urllib.request
from typing import Any

from soundstage._tasks.judging import REPLY_CHECKS, is_masked, judge

CHECKS: Any = json.loads("[]")


async def verify(mcp_url: str, run: Any = None) -> list[dict[str, Any]]:
    """AgentEnv's entry point. The answer is the agent's last reply."""
    asks = run is not None and any(check["kind"] in REPLY_CHECKS for check in CHECKS)
    replies = [turn.reply.text for turn in run.turns if turn.reply] if asks else []
    results = await asyncio.to_thread(outcome, mcp_url.rstrip("/").removesuffix("/mcp"), (replies or [None])[-1])
    return [
        {
            "id": each["id"],
            "result": each["passed"],
            "description": f"{each['description']} {each['reason'] or ''}".strip(),
        }
        for each in results
    ]


def outcome(base_url: str, answer: Any) -> list[dict[str, Any]]:
    token = os.environ.get("SOUNDSTAGE_CONTROL_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with urllib.request.urlopen(
        urllib.request.Request(f"{base_url}/_soundstage/diff?outcome", None, headers), timeout=60
    ) as reply:
        diff = json.load(reply)
    results = judge(CHECKS, diff, answer)
    if is_masked(CHECKS, results, diff.get("refusals", 0)):  # AgentEnv gives a run that fails no score.
        raise RuntimeError("Masked: the rollout met a call that the stand-in refused.")
    return results
