"""Groups of rollouts on Ray, a turn at a time: by each task's reference solution, and by doing nothing.

pip install '.[ray]'
python examples/ray_pool.py SOURCE [ADDRESS]
"""

import sys

import soundstage
from soundstage.adapters.ray import Pool

stage = soundstage.load(sys.argv[1])
tasks = stage.tasks(count=8) * 16

with Pool(stage, address=sys.argv[2] if sys.argv[2:] else None) as pool:
    playing = dict(zip(pool.start(tasks), tasks, strict=True))
    for turn in range(max(len(task.solution) for task in tasks)):
        # A trainer would sample these from its model, in one batch, and show it the results.
        steps = {rollout: task.solution[turn] for rollout, task in playing.items() if turn < len(task.solution)}
        results = pool.step((rollout, step.tool, step.arguments) for rollout, step in steps.items())
    scores = pool.score({rollout: task.answer for rollout, task in playing.items()})
    pool.end(playing)
    print("solution", sum(score.reward for score in scores) / len(scores))

    scores = pool.score(dict.fromkeys(pool.start(tasks)))
    print("nothing", sum(score.reward for score in scores) / len(scores))
