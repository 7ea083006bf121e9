"""A metric for Harbor that leaves masked trials out of the mean reward, which Harbor's own `mean` cannot do.

In the job's configuration: "metrics": [{"type": "uv-script", "kwargs": {"script_path": "harbor_metric.py"}}]
"""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("-i", "--input-path", type=Path, required=True)
parser.add_argument("-o", "--output-path", type=Path, required=True)
arguments = parser.parse_args()

# A trial that failed before it was scored is null.
trials = [json.loads(line) or {} for line in arguments.input_path.read_text().splitlines()]
rewards = [trial.get("reward", 0) for trial in trials if not trial.get("masked")]
figures = {"mean": sum(rewards) / max(len(rewards), 1), "masked": 1 - len(rewards) / len(trials) if trials else 0}
arguments.output_path.write_text(json.dumps(figures))
