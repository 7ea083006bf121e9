"""Tasks as an Inspect evaluation.

pip install '.[inspect-ai]'
inspect eval examples/inspect_eval.py -T source=/full/path/to/SOURCE --model openai/MODEL
"""

from inspect_ai import task

import soundstage
from soundstage.adapters.inspect_ai import create_task


@task
def recorded_application(source: str, count: int = 8):
    return create_task(soundstage.load(source).tasks(count=count))
