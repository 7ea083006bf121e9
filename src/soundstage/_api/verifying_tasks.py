"""Checking a bundle's tasks on the real application, and keeping in its task file only those that may be true."""

from __future__ import annotations

import json
import os
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from soundstage._api.stage import Stage
from soundstage._bundle import agentenv, layout, reading
from soundstage._files import write_whole
from soundstage._tasks.task import Task
from soundstage._tasks.verifying import Finding, Live, verify_each
from soundstage._wording import counted
from soundstage.errors import SoundstageError

SET_ASIDE = "tasks-set-aside.jsonl"
_MOST_SHOWN = 2


def verify_tasks(
    stage: Stage,
    bundle: str | os.PathLike[str],
    live: Live,
    said: Callable[[Finding], None] = lambda _: None,
    *,
    sample: int | None = None,
    seed: int | None = None,
) -> dict[str, Any]:
    """A bundle with no task file gets one first. Tasks that are already verified are not run again."""
    folder = reading.environment_folder(bundle)
    tasks = stage.load_tasks(folder / layout.TASKS) if reading.tasks_path(folder) else stage.tasks()
    if not tasks:
        raise SoundstageError("The bundle has no tasks to verify.", "`soundstage tasks BUNDLE` says what it lacks.")
    waiting = [each for each in tasks if not each.verified]
    if sample is not None and sample < len(waiting):
        waiting = random.Random(seed).sample(waiting, sample)
    findings: list[Finding] = []
    try:
        for finding in verify_each(stage._world, waiting, live, stage._read_runs()):
            findings.append(finding)
            said(finding)
    finally:  # A run that is stopped keeps what it found.
        places = {each.id: at for at, each in enumerate(tasks)}
        findings.sort(key=lambda each: places[each.task.id])
        untrue = {each.task.id: each for each in findings if each.reason and each.was_tried}
        true = {each.task.id for each in findings if not each.reason}
        kept = [replace(each, verified=each.verified or each.id in true) for each in tasks if each.id not in untrue]
        _write(folder, kept, list(untrue.values()))
    return {
        "tasks": len(tasks),
        "drawn": len(waiting),
        "held": len(true),
        "verified": sum(each.verified for each in kept),
        "rejected": sum(not each.was_accepted for each in findings),
        "set_aside": [_listed(each) for each in untrue.values()],
        "not_tried": [_listed(each) for each in findings if not each.was_tried],
        "set_aside_path": str(folder / SET_ASIDE) if untrue else None,
    }


def summary_lines(report: dict[str, Any]) -> list[str]:
    """For an author: the totals, and the first few reasons of each family."""
    aside, untried = report["set_aside"], report["not_tried"]
    total = counted(report["tasks"], "task")
    outcome = f"{report['held']:,} held, {len(aside):,} set aside, {len(untried):,} not tried"
    lines = [f"Verified {report['verified']:,} of {total}. In this run: {outcome}."]
    for heading, entries in (("set aside", aside), ("not tried", untried)):
        for family in dict.fromkeys(each["family"] for each in entries):
            own = [each for each in entries if each["family"] == family]
            lines.append(f"{family}: {len(own):,} {heading}")
            lines += [f"  {each['task']}: {each['reason']}" for each in own[:_MOST_SHOWN]]
    return lines + [f"Each task that was set aside is in {report['set_aside_path']}."] * bool(aside)


def _listed(finding: Finding) -> dict[str, Any]:
    task = finding.task
    return {"task": task.id, "family": task.family or task.kind, "prompt": task.prompt, "reason": finding.reason}


def _write(folder: Path, kept: Sequence[Task], untrue: Sequence[Finding]) -> None:
    """What is set aside is added to its file first, so that no task is ever lost."""
    if untrue:
        earlier = (folder / SET_ASIDE).read_bytes() if (folder / SET_ASIDE).exists() else b""
        lines = (json.dumps({"reason": each.reason, "task": each.task.to_json()}) + "\n" for each in untrue)
        write_whole(folder / SET_ASIDE, earlier + "".join(lines).encode())
    agentenv.store_tasks(folder, kept)
