"""`soundstage report SOURCE -o FILE.html`"""

from __future__ import annotations

import argparse

from soundstage._cli.destination import add_force, add_source, checked_output
from soundstage._cli.output import human_size, print_json, print_line, progress
from soundstage._files import write_whole


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add_force(parser)
    add = parser.add_argument
    add("-o", "--output", default="report.html", metavar="FILE.html", help="the page to write (default: %(default)s)")
    add("--probe", metavar="CAPTURE", help="other calls from the same starting data: show each miss beside its answer")
    add("--again", metavar="CAPTURE", help="a second run of the probe, which shows what the application generates")
    add("--trust-code", action="store_true", help="run the bundle's Python")


def run(arguments: argparse.Namespace) -> int:
    from soundstage._api.describing import Source, report

    inputs = [arguments.source, *arguments.also, arguments.probe, arguments.again]
    path = checked_output(arguments.output, inputs, "report.html", force=arguments.force)
    source = Source(arguments.source, arguments.also, arguments.origin, arguments.trust_code)
    with progress("Reporting") as advance:
        page = report(source, probe=arguments.probe, again=arguments.again, on_stage=advance)
    write_whole(path, page)
    if arguments.json:
        print_json({"status": "written", "path": arguments.output, "bytes": len(page)})
    else:
        print_line(f"Wrote {arguments.output} ({human_size(len(page))}). It holds recorded data, less its credentials.")
    return 0
