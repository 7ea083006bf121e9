"""`soundstage verify --tasks`."""

from __future__ import annotations

import argparse
from pathlib import Path

from soundstage._api.stage import Stage
from soundstage._api.verifying_tasks import summary_lines, verify_tasks
from soundstage._cli.live_options import open_live
from soundstage._cli.output import print_json, print_line, progress


def run_tasks(arguments: argparse.Namespace, stage: Stage, folder: Path) -> int:
    with (
        open_live(arguments, folder, stage._model, required=True) as live,
        progress("Verifying tasks", logged=True) as advance,
    ):
        assert live is not None
        report = verify_tasks(
            stage, folder, live, lambda finding: advance(finding.task.id), sample=arguments.sample, seed=arguments.seed
        )
    if arguments.json:
        print_json(report)
    else:
        for line in summary_lines(report):
            print_line(line)
    return 0
