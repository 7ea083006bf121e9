"""Play every task of openenv_server.py at once, twice: by its reference solution, and by doing nothing.

python examples/openenv_client.py SOURCE http://127.0.0.1:8000
"""

import asyncio
import sys

from openenv import GenericEnvClient

import soundstage

source, url = sys.argv[1:]
tasks = soundstage.load(source).tasks(count=8)


def call(tool, arguments):
    return {"type": "call_tool", "tool_name": tool, "arguments": arguments}


async def play(task, steps, answer):
    async with GenericEnvClient(base_url=url) as env:
        await env.reset(task_id=task.id)  # The observation has the prompt, for a model to read.
        for step in steps:
            await env.step(call(step.tool, step.arguments))
        return (await env.step(call("submit_answer", {"answer": answer}))).reward


async def main():
    solved = asyncio.gather(*(play(task, task.solution, task.answer) for task in tasks))
    idle = asyncio.gather(*(play(task, [], "") for task in tasks))
    print("solution", await solved)
    print("nothing", await idle)


asyncio.run(main())
