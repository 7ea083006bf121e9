"""A plain agent loop, for Anthropic's Messages API.

pip install anthropic
python examples/anthropic_agent.py SOURCE MODEL
"""

import sys

from anthropic import Anthropic

import soundstage
from soundstage.adapters import INSTRUCTIONS, Rollout, anthropic_tools

source, model = sys.argv[1:]
client = Anthropic()

for task in soundstage.load(source).tasks(count=8):
    rollout = Rollout(task)
    tools = anthropic_tools(rollout.tools)
    messages = [{"role": "user", "content": task.prompt}]
    for _ in range(30):
        reply = client.messages.create(
            model=model, max_tokens=4096, system=INSTRUCTIONS, messages=messages, tools=tools
        )
        results = []
        for block in reply.content:
            if block.type == "tool_use":
                text, is_error = rollout.call(block.name, block.input)
                results.append({"type": "tool_result", "tool_use_id": block.id, "content": text, "is_error": is_error})
        if not results:
            break
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    answer = "".join(block.text for block in reply.content if block.type == "text")
    print(task.id, rollout.score(answer).reward)
