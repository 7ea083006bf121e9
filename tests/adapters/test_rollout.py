"""What every adapter shares: the tools that are offered, their formats, and what a call gives back."""

import dataclasses
import importlib
import json
import re
import sys

import jsonschema
import msgspec
import pytest

import soundstage
from soundstage import SoundstageError
from soundstage.adapters import Rollout, anthropic_tools, openai_tools, summary


def solve(rollout):
    for step in rollout.task.solution:
        assert not rollout.call(step.tool, json.dumps(step.arguments)).is_error
    return rollout.score(rollout.task.answer).reward


def with_copies(stage, task, names):
    """The task, on a model that also has its first tool under each of `names`."""
    first = next(each for each in stage._model.operations if each.name == task.solution[0].tool)
    copies = [msgspec.structs.replace(first, name=name) for name in names]
    model = msgspec.structs.replace(stage._model, operations=[*copies, *stage._model.operations])
    return dataclasses.replace(task, _world=soundstage.Stage(model)._world)


def test_the_solution_gets_one_and_doing_nothing_zero(tasks):
    assert [solve(Rollout(task)) for task in tasks] == [1.0] * len(tasks)
    assert [Rollout(task).score("Done.").reward for task in tasks] == [0.0] * len(tasks)


def test_solutions_fit_the_schemas_that_frameworks_hold_them_to(tasks):
    for task in tasks:
        schemas = {tool["name"]: tool["input_schema"] for tool in anthropic_tools(Rollout(task).tools)}
        for step in task.solution:
            jsonschema.validate(step.arguments, schemas[step.tool])


def test_a_subset_keeps_the_tasks_tools_among_others(stage, tasks):
    order = [tool.name for tool in stage.tools]
    for task in tasks:
        rollout = Rollout(task, max_tools=len(task.tools) + 3)
        names = [tool.name for tool in rollout.tools]
        assert len(names) == len(task.tools) + 3 and set(names) > set(task.tools)
        assert names == sorted(names, key=order.index)  # Their order does not tell which are needed.
        assert rollout.call(next(name for name in order if name not in names)).is_error
        assert solve(rollout) == 1


def test_a_large_application_fits_openai(stage, change):
    task = with_copies(stage, change, [f"copy_{number}" for number in range(200)])
    rollout = Rollout(task)
    assert len(openai_tools(rollout.tools)) == 128 and solve(rollout) == 1
    with pytest.raises(SoundstageError, match="at most 128"):
        openai_tools(Rollout(task, max_tools=129).tools)


def test_long_odd_and_reserved_names_become_legal_and_still_answer(stage, change):
    names = ["x" * 70 + "a", "x" * 70 + "b", "rpc.get/é", "close", "submit_answer"]
    task, first = with_copies(stage, change, names), change.solution[0]
    offered = [tool.name for tool in Rollout(task, max_tools=1000).tools[: len(names)]]
    assert len(set(offered) - set(names)) == len(names)
    for name in offered:
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)
        answered = Rollout(task, max_tools=1000).call(name, first.arguments)
        assert answered == Rollout(task, max_tools=1000).call(first.tool, first.arguments)


def test_each_format_has_its_own_shape_and_arrays_say_what_they_hold():
    schema = {"type": "object", "properties": {"ids": {"type": "array", "items": {"type": ["array", "null"]}}}}
    tool = soundstage.Tool("tag", "Tag them.", schema, "POST", "/tags", False)
    whole = {
        "type": "object",
        "properties": {"ids": {"type": "array", "items": {"type": ["array", "null"], "items": {}}}},
    }
    function = {"name": "tag", "description": "Tag them.", "parameters": whole}
    assert openai_tools([tool]) == [{"type": "function", "function": function}]
    assert openai_tools([tool], api="responses") == [{"type": "function", "strict": False, **function}]
    assert anthropic_tools([tool]) == [{"name": "tag", "description": "Tag them.", "input_schema": whole}]
    assert schema != whole
    with pytest.raises(SoundstageError, match="64 letters"):
        anthropic_tools([dataclasses.replace(tool, name="a.b")])


def test_cut_output_is_marked_and_is_still_json(question):
    step = question.solution[0]
    whole = json.loads(Rollout(question).call(step.tool, step.arguments).text)
    cut = json.loads(Rollout(question, max_output_chars=10).call(step.tool, step.arguments).text)
    assert "truncated" not in whole
    assert len(cut["body"]) == cut["truncated"]["shown_chars"] == 10 < cut["truncated"]["total_chars"]


@pytest.mark.parametrize("arguments", ['{"cut": ', "[1]", "7", '{"a": NaN}', "[" * 5000, ["a"], b"{}"], ids=range(7))
def test_a_models_mistake_is_a_result_and_changes_nothing(change, arguments):
    rollout = Rollout(change)
    for tool in (change.solution[-1].tool, "no_such_tool", None):
        text, is_error = rollout.call(tool, arguments)
        assert is_error and json.loads(text)["error"]["remediation"]
    assert solve(rollout) == 1


@pytest.mark.parametrize("options", [{"max_tools": 0}, {"max_tools": "9"}, {"max_output_chars": -1}])
def test_a_bad_limit_is_named(change, options):
    with pytest.raises(SoundstageError, match=next(iter(options))):
        Rollout(change, **options)


def test_a_stage_is_not_a_task(stage):
    with pytest.raises(SoundstageError, match=r"stage\.tasks"):
        Rollout(stage)


@pytest.mark.parametrize("name", ["openenv", "verifiers", "inspect_ai", "ray"])
def test_a_missing_framework_names_its_extra(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(SoundstageError, match=re.escape(f"[{name.replace('_', '-')}]")) as raised:
        importlib.import_module(f"soundstage.adapters.{name}")
    assert isinstance(raised.value, ImportError)


def test_masked_rollouts_are_left_out_of_the_mean(change):
    solved, refused = Rollout(change), Rollout(change)
    for step in change.solution:
        solved.call(step.tool, step.arguments)
    refused.episode.request("GET", "/never/recorded")
    assert summary([solved.score(), refused.score()]) == {"rollouts": 2, "masked_share": 0.5, "mean_reward": 1.0}
