"""A plain agent loop, for OpenAI or any server like it (set OPENAI_BASE_URL).

pip install openai
python examples/openai_agent.py SOURCE MODEL
"""

import sys

from openai import OpenAI

import soundstage
from soundstage.adapters import INSTRUCTIONS, Rollout, openai_tools

source, model = sys.argv[1:]
client = OpenAI()

for task in soundstage.load(source).tasks(count=8):
    rollout = Rollout(task)
    tools = openai_tools(rollout.tools)
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": task.prompt}]
    for _ in range(30):
        reply = client.chat.completions.create(model=model, messages=messages, tools=tools).choices[0].message
        messages.append(reply)
        if not reply.tool_calls:
            break
        for call in reply.tool_calls:
            result = rollout.call(call.function.name, call.function.arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result.text})
    print(task.id, rollout.score(reply.content).reward)
