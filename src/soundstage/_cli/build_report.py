"""The report of `build` and `export`, for people."""

from __future__ import annotations

import shutil
import textwrap
from collections import defaultdict
from typing import Any

from soundstage._cli import output
from soundstage._wording import counted

_MOST_SUGGESTED = 5


def print_report(report: dict[str, Any]) -> None:
    is_built, coverage = report["status"] == "built", report["coverage"]
    size = output.human_size(sum(file["bytes"] for file in report["files"]))
    records = sum(capture["records"] for capture in (report["capture"], *report["also"]))
    output.print_line(f"{'Built' if is_built else 'Would build'} {report['name']} in {report['directory']} ({size})")
    _fact("Recorded", f"{counted(records, 'request')}; the API is at {report['manifest']['origin']}")
    entities, types = report["state"]["entities"], report["state"]["types"]
    _fact("State", f"{counted(entities, 'entity', 'entities')} of {counted(types, 'type')}")
    _fact("Tools", str(report["tool_count"]))
    if coverage:
        _print_coverage(coverage)
    if not is_built:
        output.print_line()
        rows = [(file["path"], output.human_size(file["bytes"])) for file in report["files"]]
        output.print_table(("File", "Size"), rows, right=["Size"])
    for warning in report["warnings"]:
        output.print_line()
        _wrapped("Warning: ", warning["message"])
    output.print_line()
    output.print_line(f"Next: {report['next']}" if is_built else "Nothing was written.")


def _print_coverage(coverage: dict[str, Any]) -> None:
    reads, writes = coverage["reads"], coverage["writes"]
    _fact("Reads", f"{reads['state']} answered from the state, {reads['recorded']} replayed from the recording")
    _fact("Writes", f"{len(writes['served'])} served, {len(writes['withheld'])} withheld")
    _fact("Fidelity", "a draft, not measured: `soundstage refine` raises it, and `verify` measures it")
    if writes["withheld"]:
        _print_withheld(writes["withheld"])
    if coverage["record_next"]:
        _print_suggestions(coverage["record_next"][:_MOST_SUGGESTED])


def _print_suggestions(suggestions: list[dict[str, Any]]) -> None:
    output.print_line()
    output.print_line("Record these next, and add them with --also:")
    for number, each in enumerate(suggestions, 1):
        # One path may carry many operations, as in GraphQL.
        named = f" ({each['tool']})" if each["method"] == "POST" else ""
        others = ", and others like it" if each["others_like_it"] else ""
        _wrapped(f"  {number}. ", f"{each['method']} {each['target']}{named}{others}")
        _wrapped("     ", each["why"])


def _print_withheld(withheld: list[dict[str, Any]]) -> None:
    tools_by_cause = defaultdict(list)
    for write in withheld:
        tools_by_cause[write["reason"], write["hint"]].append(write["tool"])
    output.print_line()
    output.print_line("Withheld writes:")
    for (reason, hint), tools in tools_by_cause.items():
        _wrapped("  ", f"{', '.join(tools)} ({reason})")
        _wrapped("    ", hint)


def _fact(label: str, text: str) -> None:
    _wrapped(f"  {label:<10}", text)


def _wrapped(lead: str, text: str) -> None:
    width = min(shutil.get_terminal_size((120, 24)).columns, 120)
    wrapper = textwrap.TextWrapper(width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False)
    for line in wrapper.wrap(output.safe(text)):
        output.print_line(line)
