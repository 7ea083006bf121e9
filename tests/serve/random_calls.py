"""Seeded calls of a stage's tools: mostly sensible, some of them nonsense.

As a script, with a model file and a seed, it prints a digest of all the answers.
"""

import hashlib
import random
import sys
from pathlib import Path

import soundstage
from soundstage._generation.trials import tool_arguments, trials_of
from soundstage._rules.files import parse_model

ODD = [
    None,
    "",
    -1,
    0,
    10**20,
    1.5,
    True,
    [],
    {},
    [[1]],
    {"a": {"b": [None]}},
    "é\n'\"%",
    "\ud83d",
    "../..",
    "9" * 5000,
]
PLAIN = {"integer": [1, 2, 3], "number": [2.5], "boolean": [True, False], "string": ["Alpha", "beta two", "c3"]}


def random_calls(stage, seed, count):
    """Each a tool's name and its arguments."""
    draw, operations = random.Random(seed), stage._model.operations
    weights = [3 if each.writes and not each.withheld else 1 for each in operations]
    tools = {tool.name: tool for tool in stage.tools}
    for operation in draw.choices(operations, weights, k=count):
        trials = trials_of(stage._world.start, operation, 5)
        named = tool_arguments(operation, draw.choice(trials).arguments) if trials else {}
        arguments = _value(draw, tools[operation.name].input_schema, 0.7 if operation.writes else 0.15)
        yield operation.name, _merged(arguments, named) if draw.random() < 0.9 else arguments


def _value(draw, schema, share):
    if "properties" in schema:
        needed = schema.get("required", ())
        members = schema["properties"].items()
        return {name: _value(draw, each, share) for name, each in members if name in needed or draw.random() < share}
    if draw.random() < 0.07:
        return draw.choice(ODD)
    if offered := schema.get("examples") or schema.get("enum"):
        return draw.choice(offered)
    if "items" in schema:
        return [_value(draw, schema["items"], share) for _ in range(draw.choice([1, 1, 2]))]
    return draw.choice(PLAIN.get(str(schema.get("type")), PLAIN["string"]))


def _merged(under, over):
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {name: _merged(under.get(name), each) for name, each in over.items()}


def answer(episode, tool, arguments):
    """The status, headers and bytes. Arguments that make no call at all count as a 400."""
    try:
        reply = episode.call(tool, arguments)
    except soundstage.SoundstageError as error:
        return 400, {}, str(error).encode()
    return reply.status, reply.headers, reply.content


def digest(stage, seed):
    episode = stage.episode(seed)
    answers = [answer(episode, *call) for call in random_calls(stage, seed, 100)]
    return hashlib.sha256(ascii([answers, episode.snapshot()]).encode()).hexdigest()


if __name__ == "__main__":
    for path in sys.argv[2:]:
        print(digest(soundstage.Stage(parse_model(Path(path).read_bytes(), path)), int(sys.argv[1])))
