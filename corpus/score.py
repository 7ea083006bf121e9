"""Learn each application of the corpus from its recording, and score it against its probes.

python corpus/score.py
python corpus/score.py --only gitea --explain
python corpus/score.py --update          write the means to scores.json, which the tests hold every change to
"""

import argparse
import json
import re
import statistics
import sys
import traceback
from pathlib import Path

import soundstage

HERE = Path(__file__).resolve().parent
SCORES = HERE / "scores.json"
VERDICTS = ("agree", "near", "refused", "wrong")
KINDS = ("reads", "writes", "errors")
CRASHED = {"calls": 0, "agree": 0.0, "near": 0.0, "refused": 0.0, "wrong": 100.0, "tasks_clean": 0, "kinds": {}}


def scored(folder, arguments):
    """One row of the table. An application that crashes the learner scores as all wrong."""
    about = json.loads((folder / "about.json").read_text("utf-8"))
    row = {"part": folder.parent.name, "group": about["group"], "tasks": len(about["tasks"])}
    try:
        stage = soundstage.load(folder / "train.har.gz", fill_gaps=arguments.fill_gaps)
        again = None if arguments.one_run else folder / "probe-b.har.gz"
        tasks = None if arguments.no_tasks else about["tasks"]
        result = soundstage.compare(stage, folder / "probe-a.har.gz", again=again, tasks=tasks)
    except Exception:
        traceback.print_exc()
        return row | CRASHED
    if arguments.explain:
        explain(folder.name, result)
    kinds = {kind: shares["agree"] for kind, shares in result["kinds"].items()}
    row |= {name: result[name] for name in ("calls", *VERDICTS, "tasks_clean")}
    return row | {"kinds": kinds}


def explain(name, result):
    for miss in result["misses"]:
        sent = "" if miss["sent"] is None else json.dumps(miss["sent"])
        print(f"{name} {miss['ordinal']:3} {miss['verdict']:7} {miss['method']} {miss['target'][:120]} {sent[:160]}")
        reasons = [each["text"] for each in miss["differences"][:4]] if miss["after_refused_write"] is None else []
        for reason in reasons or [miss["reason"]]:
            print(f"      {reason}")


def mean_of(rows):
    found = {kind: [row["kinds"][kind] for row in rows if kind in row["kinds"]] for kind in KINDS}
    means = {verdict: statistics.mean(row[verdict] for row in rows) for verdict in VERDICTS}
    sums = {name: sum(row[name] or 0 for row in rows) for name in ("calls", "tasks", "tasks_clean")}
    return means | sums | {"kinds": {kind: statistics.mean(values) for kind, values in found.items() if values}}


def cells(name, row, arguments):
    kinds = [f"{row['kinds'][kind]:.0f}" if kind in row["kinds"] else "-" for kind in KINDS]
    shares = [f"{row[verdict]:.1f}" for verdict in VERDICTS]
    clean = "-" if arguments.no_tasks else f"{row['tasks_clean']}/{row['tasks']}"
    return [name, str(row["calls"]), *shares, clean, *kinds]


def in_counting_order(group):
    return re.sub(r"\d+", lambda number: number[0].zfill(4), group)


def print_table(rows, arguments):
    """As Markdown, to go into the docs as it is."""
    lines = [["Application", "Calls", *map(str.title, VERDICTS), "Clean tasks", *map(str.title, KINDS)]]
    for group in sorted({row["group"] for row in rows.values()}, key=in_counting_order):
        members = {name: row for name, row in rows.items() if row["group"] == group}
        lines += [cells(name, row, arguments) for name, row in members.items()]
        lines.append(cells(f"**Mean of {group}**", mean_of(list(members.values())), arguments))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for name, *figures in lines:
        print("|", " | ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]), "|")
    print("\nPercent of calls. Reads, writes and errors give agreement.")


def update(rows):
    parts = sorted({row["part"] for row in rows.values()})
    means = {part: mean_of([row for row in rows.values() if row["part"] == part]) for part in parts}
    scores = {part: {verdict: round(mean[verdict], 1) for verdict in VERDICTS} for part, mean in means.items()}
    lines = [f" {json.dumps(part)}: {json.dumps(own)}" for part, own in scores.items()]
    SCORES.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def main(argv=None):
    folders = sorted(path.parent for path in HERE.glob("*/*/about.json"))
    groups = {folder: json.loads((folder / "about.json").read_text("utf-8"))["group"] for folder in folders}
    choices = sorted({*groups.values(), *(folder.name for folder in folders)})
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=choices, metavar="NAME", help="an application or a group")
    parser.add_argument("--explain", action="store_true", help="print each call that does not agree, and why")
    parser.add_argument("--update", action="store_true", help="write the means to scores.json")
    parser.add_argument("--fill-gaps", action="store_true", help="estimate answers instead of refusing")
    parser.add_argument("--one-run", action="store_true", help="leave out the probe's second run")
    parser.add_argument("--no-tasks", action="store_true", help="leave out the probe's task boundaries")
    arguments = parser.parse_args(argv)
    if arguments.update and (arguments.only or arguments.fill_gaps or arguments.one_run or arguments.no_tasks):
        parser.error("scores.json holds the plain measure of all: --update takes only --explain")
    chosen = [folder for folder in folders if not arguments.only or {folder.name, groups[folder]} & {*arguments.only}]
    rows = {folder.name: scored(folder, arguments) for folder in chosen}
    print_table(rows, arguments)
    if any(row["calls"] == 0 for row in rows.values()):
        return 1
    if arguments.update:
        update(rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())
