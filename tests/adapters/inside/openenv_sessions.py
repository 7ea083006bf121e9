"""openenv_sessions.py SOURCE URL: the rest of the contract, against examples/openenv_server.py."""

import asyncio
import contextlib
import json
import sys

import httpx
from openenv import GenericEnvClient
from openenv.core import CallToolAction
from openenv.core.mcp_client import MCPToolClient

import soundstage

source, url = sys.argv[1:]
tasks = soundstage.load(source).tasks(count=8)
change = next(task for task in tasks if task.answer is None)


def call(tool, arguments=None):
    return {"type": "call_tool", "tool_name": tool, "arguments": arguments or {}}


async def sessions_of_one_task_never_see_each_other():
    async with contextlib.AsyncExitStack() as stack:
        envs = [await stack.enter_async_context(GenericEnvClient(base_url=url)) for _ in range(64)]
        await asyncio.gather(*(env.reset(task_id=change.id) for env in envs))
        for step in change.solution:
            results = await asyncio.gather(*(env.step(call(step.tool, step.arguments)) for env in envs[::2]))
            assert len({json.dumps(each.observation) for each in results}) == 1
        ends = await asyncio.gather(*(env.step(call("submit_answer")) for env in envs))
        assert [(each.reward, each.done) for each in ends] == [(1.0, True), (0.0, True)] * 32
        assert ends[0].metadata["refusals"] == 0 and all(check["passed"] for check in ends[0].metadata["checks"])
        again = await envs[0].step(call("submit_answer"))
        assert (again.reward, again.done) == (0.0, True)


async def the_mcp_client_lists_and_calls():
    async with MCPToolClient(base_url=url) as env:
        assert {*change.tools, "submit_answer"} <= {tool.name for tool in await env.list_tools()}
        assert (await env.reset(task_id=change.id)).observation.prompt == change.prompt
        assert "no tool" in (await env.call_tool("unheard_of"))["result"]["error"]["message"]
        for step in change.solution:
            await env.step(CallToolAction(tool_name=step.tool, arguments=step.arguments))
        assert (await env.call_tool("submit_answer"))["reward"] == 1


async def an_endless_episode_is_ended():
    async with GenericEnvClient(base_url=url) as env:
        await env.reset(seed=0)
        assert [(await env.step(call("unheard_of"))).done for _ in range(100)] == [False] * 99 + [True]


async def tasks_are_chosen_by_split_index_or_seed():
    train = [task for task in tasks if task.split == "train"]
    listed = httpx.post(f"{url}/soundstage/tasks", json={"split": "train"}).json()["tasks"]
    assert [each["prompt"] for each in listed] == [task.prompt for task in train]
    assert not {"answer", "solution", "checks", "tools"} & listed[0].keys()
    async with GenericEnvClient(base_url=url) as env:
        assert "Reset first" in str((await env.step(call(change.tools[0]))).observation)
        assert (await env.reset(split="train", index=1)).observation["task_id"] == train[1].id
        assert (await env.reset(seed=len(train))).observation["task_id"] == train[0].id
        mistakes = {"task_id": "There is no task", "split": "There is no split", "index": "has no task"}
        for name, words in (mistakes | {"seed": "whole number", "task": "takes no"}).items():
            (error,) = await asyncio.gather(env.reset(**{name: "unheard of"}), return_exceptions=True)
            assert isinstance(error, RuntimeError) and words in str(error), error


async def main():
    await sessions_of_one_task_never_see_each_other()
    await the_mcp_client_lists_and_calls()
    await an_endless_episode_is_ended()
    await tasks_are_chosen_by_split_index_or_seed()
    print("checked")


asyncio.run(main())
