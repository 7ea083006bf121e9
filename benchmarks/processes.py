"""What a process costs. CPU time, unlike the clock, hardly changes with what else the machine is doing."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.rows import BenchmarkError

SOUNDSTAGE = Path(sys.executable).with_name("soundstage")


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def cost_of(*command, statuses=(0,)):
    """The user and system time of a whole process, and its peak resident memory. Its output is dropped."""
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            errors.seek(0)
            raise BenchmarkError(f"{' '.join(map(str, command))} failed: {errors.read().decode()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def cost_so_far(process):
    """The same for a process that is still running."""
    folder = Path("/proc", str(process.pid))
    nanoseconds = sum(int(each.read_text().split()[0]) for each in folder.glob("task/*/schedstat"))
    peak = re.search(r"VmHWM:\s*(\d+) kB", (folder / "status").read_text())[1]
    return Cost(nanoseconds / 1e9, int(peak) * 1024 / 1e6)


def side_by_side(rounds, *measures):
    """The best result of each. They take turns, so that a busy spell slows them all."""
    return [min(results) for results in _in_turns(rounds, measures)]


def interleaved(rounds, *measures):
    """For short measures: the mean of each over five turns a round. Their best would leave out garbage collection."""
    return [statistics.fmean(results) for results in _in_turns(5 * rounds, measures)]


def _in_turns(turns, measures):
    return zip(*([each() for each in measures] for _ in range(turns)), strict=True)
