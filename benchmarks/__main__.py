"""Prints the table of docs/benchmarks.md. The exit status is 1 if a target is missed or a row cannot be measured."""

import argparse
import compileall
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import soundstage
from benchmarks import commands, episodes, pages, peers, rows, serving, tasks
from benchmarks.bench import Bench

_GROUPS = {
    each.__name__: each
    for each in (
        *(commands.inspect, commands.build, commands.corpus, commands.growth, commands.check),
        *(serving.start, serving.calls, episodes.episodes, serving.memory, tasks.tasks, pages.assets, peers.peers),
    )
}


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"only these, of: {', '.join(_GROUPS)}")
    parser.add_argument("--rounds", type=int, default=3, help="how many runs each figure is the best of (default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="shrink every input, to try the benchmarks themselves")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - _GROUPS.keys():
        parser.error(f"there is no group {min(unknown)!r}")
    if sys.platform != "linux":
        parser.error("the benchmarks read /proc, so they need Linux")
    _as_installed()
    with tempfile.TemporaryDirectory(prefix="soundstage-bench-") as folder:
        bench = Bench(Path(folder), round(10_000 * arguments.scale), arguments.rounds, arguments.scale)
        print(f"{_machine()}\n\n{rows.HEADING}", flush=True)
        verdicts = [_run(name, bench) for name in arguments.groups or _GROUPS]
    return 0 if all(verdicts) else 1


def _run(group, bench):
    holds = True
    try:
        for row in _GROUPS[group](bench):
            print(rows.markdown(row), flush=True)
            holds &= row.holds
    except rows.BenchmarkError as error:
        print(f"The group {group} could not be measured: {error}", file=sys.stderr, flush=True)
        return False
    return holds


def _as_installed():
    """pip compiles what it installs. Without that, each command's time would include the compiler's."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(Path(soundstage.__file__).parent, quiet=2)


def _machine():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = named[1] if named else platform.machine()
    python = f"{platform.python_implementation()} {platform.python_version()}"
    return f"{python} on Linux, {len(os.sched_getaffinity(0))} cores of {processor}."


if __name__ == "__main__":
    sys.exit(main())
