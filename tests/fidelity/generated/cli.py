"""Score the learner on generated applications.

python tests/fidelity/generated --seeds 0-29
python tests/fidelity/generated --seeds 0-4 --convention odata --explain
python tests/fidelity/generated --seeds 7 --write FOLDER
"""

import argparse
import json
import traceback
from collections import Counter, defaultdict
from pathlib import Path

from fidelity.generated.application import CONVENTIONS, Application
from fidelity.tables import CRASHED, explain, print_means, print_row, seeds


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=seeds, default="0-14", help="such as 3, 0-29 or 1,5,10-12")
    parser.add_argument("--convention", choices=CONVENTIONS, help="for every seed; by default they take turns")
    parser.add_argument("--explain", action="store_true", help="print the traits, and each call that does not agree")
    parser.add_argument("--fill-gaps", action="store_true")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="write the recordings there, and score nothing")
    arguments = parser.parse_args(argv)
    applications = [Application.of(seed, arguments.convention) for seed in arguments.seeds]
    if arguments.write:
        for application in applications:
            application.write(arguments.write / application.name)
            print(arguments.write / application.name)
        return 0
    results, steps = defaultdict(list), defaultdict(Counter)
    for application in applications:
        result = _scored(application, arguments)
        results[application.convention].append(result)
        _count_by_step(application, result, steps)
    print_means(results)
    print("\nBy step of the probe:")
    for title, counts in sorted(steps.items(), key=lambda step: step[1]["agree"] / step[1].total()):
        print_row(title, {verdict: 100 * counts[verdict] / counts.total() for verdict in CRASHED})
    return int(any(result is CRASHED for group in results.values() for result in group))


def _scored(application, arguments):
    try:
        result = application.compare(fill_gaps=arguments.fill_gaps)
    except Exception:
        traceback.print_exc()
        result = CRASHED
    print_row(application.name, result)
    if arguments.explain:
        print("  ", json.dumps(application.traits()))
        explain(result)
    return result


def _count_by_step(application, result, steps):
    if result is CRASHED:
        return
    verdicts = {miss["ordinal"]: miss["verdict"] for miss in result["misses"]}
    for task in application.record("probe-a")[1]:
        steps[task["title"]].update(verdicts.get(call, "agree") for call in range(task["first"], task["last"] + 1))
