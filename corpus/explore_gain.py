"""What exploring adds. Exits with status 1 unless it closes half the gap between a recording's agreement and 100%.

python corpus/explore_gain.py FOLDER --url http://127.0.0.1:3000    explore the running application, then score
python corpus/explore_gain.py FOLDER                                score the FOLDER/explored.har of an earlier run

FOLDER holds train.har, probe-a.har and probe-b.har, gzipped or not, each recorded from the same starting data. The
application must be as train.har left it. The explorer is given train.har alone, and runs with its default budget.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import soundstage

VERDICTS = ("agree", "near", "refused", "wrong")
TARGET = 0.5


def capture(folder, name):
    plain = folder / f"{name}.har"
    return plain if plain.exists() else folder / f"{name}.har.gz"


def scored(folder, name):
    stage = soundstage.load(capture(folder, name))
    result = soundstage.compare(stage, capture(folder, "probe-a"), again=capture(folder, "probe-b"))
    print(f"{name:10}" + "".join(f"{result[verdict]:9.1f}" for verdict in VERDICTS), flush=True)
    return result["agree"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", help="the running application")
    arguments = parser.parse_args()
    folder = arguments.folder
    if arguments.url:
        explore = ["record", arguments.url, "--explore", "--from", capture(folder, "train")]
        subprocess.run([sys.executable, "-m", "soundstage", *explore, "-o", folder / "explored.har"], check=True)
    print(f"{'':10}" + "".join(f"{verdict:>9}" for verdict in VERDICTS))
    before, after = scored(folder, "train"), scored(folder, "explored")
    closed = (after - before) / (100 - before) if before < 100 else float(after == 100)
    print(f"Exploring closes {closed:.0%} of the gap.")
    return int(closed < TARGET)


if __name__ == "__main__":
    sys.exit(main())
