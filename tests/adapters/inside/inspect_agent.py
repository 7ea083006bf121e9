"""inspect_agent.py SOURCE: Inspect's own ReAct agent gets the tools, survives a mistake, and can be scored again."""

import sys

import inspect_ai
from inspect_ai.agent import react
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model

import soundstage
from soundstage._tasks.answers import spoken
from soundstage.adapters.inspect_ai import create_task

tasks = soundstage.load(sys.argv[1]).tasks(count=8)


def policy(messages, tools, *_):
    task = next(task for task in tasks if any(message.text == task.prompt for message in messages))
    assert len(tools) == 10 + 1
    steps = [(step.tool, step.arguments) for step in task.solution]
    calls = [("unheard_of", {}), *steps, ("submit", {"answer": spoken(task.answer) or "Done."})]
    output = ModelOutput.for_tool_call(
        "scripted", *calls[sum(each.role == "assistant" for each in messages)], content=""
    )
    output.usage = ModelUsage()  # Or Inspect would download a tokenizer to count it.
    return output


task = create_task(tasks, agent=react, max_tools=10)
(log,) = inspect_ai.eval(task, model=get_model("mockllm/model", custom_outputs=policy), display="none")
assert log.status == "success", log.error
again = inspect_ai.score(
    read_eval_log(log.location), task.scorer, action="overwrite", model="mockllm/model", display="none"
)
for each in (log, again):
    assert [sample.scores["soundstage_reward"].value for sample in each.samples] == [1.0] * len(tasks)
print("checked")
