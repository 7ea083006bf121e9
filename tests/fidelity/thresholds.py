"""What CI demands of the learner, in percent of calls. Tighten these as it improves, and never loosen them.

The corpus is held to corpus/scores.json, which `python corpus/score.py --update` writes.
"""

# Means over these generated applications: one of each convention.
GENERATED_SEEDS = range(15)
GENERATED_MIN_AGREE = 93
GENERATED_MAX_WRONG = 3

# A corpus application, and its rewrites. It may lose, or gain in wrong answers, this many points.
REWRITTEN = [
    ("json-server", "rename+wrap"),
    ("mlflow", "case+ids"),
    ("vendure", "rename+case"),
]
REWRITTEN_MAX_LOSS = 5
