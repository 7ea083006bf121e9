"""What CI demands of the learner, in percent of calls.

The means of the corpus are held to corpus/scores.json, which `python corpus/score.py --update` writes.
"""

# How far a mean of the corpus may fall behind.
CORPUS_SLACK = 0.5

# Means over these generated applications: one of each convention.
GENERATED_SEEDS = range(15)
GENERATED_MIN_AGREE = 90
GENERATED_MAX_WRONG = 4.5

# A corpus application, and its rewrites. It may lose, or gain in wrong answers, this many points.
REWRITTEN = [
    ("json-server", "rename+wrap"),
    ("mlflow", "case+ids"),
    ("vendure", "rename+case"),
]
REWRITTEN_MAX_LOSS = 5
