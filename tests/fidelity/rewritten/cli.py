"""Score the learner on the corpus in disguise.

python tests/fidelity/rewritten
python tests/fidelity/rewritten --only gitea --rewrite rename+case --explain
"""

import argparse
import itertools
import traceback
from collections import defaultdict
from pathlib import Path

from fidelity.rewritten import application
from fidelity.rewritten.rewrites import REWRITES, NotApplicable
from fidelity.tables import CRASHED, explain, print_means, print_row, seeds
from support import corpus


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=corpus.NAMES, metavar="NAME")
    parser.add_argument("--rewrite", action="append", help=f"{', '.join(REWRITES)}, or several joined by +")
    parser.add_argument("--seeds", type=seeds, default="0")
    parser.add_argument("--explain", action="store_true", help="print each call that agreed only before the rewrite")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="write the recordings there, and score nothing")
    arguments = parser.parse_args(argv)
    chosen = arguments.rewrite or list(REWRITES)
    if unknown := {name for joined in chosen for name in joined.split("+")} - {*REWRITES}:
        parser.error(f"there is no rewrite called {min(unknown)}")
    results = defaultdict(list)
    for name in arguments.only or corpus.NAMES:
        if not arguments.write:
            print_row(name, corpus.comparison(name))
        for joined, seed in itertools.product(chosen, arguments.seeds):
            try:
                if arguments.write:
                    application.write(name, joined.split("+"), seed, arguments.write / f"{name}-{joined}-{seed}")
                else:
                    results[joined] += [_scored(name, joined, seed, arguments.explain)]
            except NotApplicable as reason:
                print(f"  {joined} does not apply to {name}: {reason}")
    if any(results.values()):
        print_means(results)
    return int(any(result is CRASHED for group in results.values() for result in group))


def _scored(name, joined, seed, explains):
    try:
        result = application.compare(name, joined.split("+"), seed)
    except NotApplicable:
        raise
    except Exception:
        traceback.print_exc()
        result = CRASHED
    print_row(f"  {joined}, seed {seed}", result)
    if explains:
        missed_anyway = {miss["ordinal"] for miss in corpus.comparison(name)["misses"]}
        explain({"misses": [miss for miss in result.get("misses", ()) if miss["ordinal"] not in missed_anyway]})
    return result
