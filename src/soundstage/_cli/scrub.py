"""`soundstage scrub CAPTURE -o FILE`"""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path
from typing import Any

from soundstage._captures.scrub.copies import scrub_captures
from soundstage._cli.destination import add_force
from soundstage._cli.output import print_json, print_line, print_table, progress
from soundstage._files import require_replaceable, write_whole
from soundstage._wording import counted
from soundstage.errors import SoundstageError

_SHOWN_RECORDS = 5
_SHOWN_PLACES = 40
_OTHER_FORMATS = (".mitm", ".flow", ".flows", ".saz", ".zip", ".gz")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", metavar="CAPTURE", help="a HAR, mitmproxy, SAZ or Evidence file; it is only read")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.har", help="the copy to write")
    parser.add_argument(
        "--also",
        nargs=2,
        action="append",
        default=[],
        metavar=("CAPTURE", "FILE.har"),
        help="scrub another capture with the same replacements (repeatable)",
    )
    add_force(parser)
    parser.add_argument("--personal", action="store_true", help="replace e-mail addresses and phone numbers too")
    parser.add_argument(
        "--value", action="append", default=[], metavar="TEXT", help="replace this text too (repeatable)"
    )
    parser.add_argument("--values-file", type=Path, metavar="FILE", help="replace each line of this file too")


def run(arguments: argparse.Namespace) -> int:
    sources, outputs = zip((arguments.capture, arguments.output), *arguments.also, strict=True)
    _check_outputs(sources, outputs)
    for output in outputs:
        require_replaceable(Path(output), force=arguments.force)
    values = [*arguments.value, *(_lines(arguments.values_file) if arguments.values_file else ())]
    with progress("Scrubbing") as advance:
        advance("looking for secrets")
        copies = scrub_captures(sources, personal=arguments.personal, values=values)
    for output, copy in zip(outputs, copies, strict=True):
        write_whole(Path(output), copy.content)
    reports = [{"path": output, **copy.report} for output, copy in zip(outputs, copies, strict=True)]
    if arguments.json:
        print_json({"status": "scrubbed", **reports[0], "also": reports[1:]})
    else:
        for report in reports:
            _print_report(report)
    return 0


def _check_outputs(sources: tuple[str, ...], outputs: tuple[str, ...]) -> None:
    for index, output in enumerate(outputs):
        if not Path(output).name or "\0" in output or os.path.isdir(output):
            raise SoundstageError("The output is not the name of a file.", "Give one, such as -o safe.har.")
        if any(_same_file(output, other) for other in (*sources, *outputs[:index])):
            raise SoundstageError(
                f"{output} is named twice, and scrubbing never changes an original.", "Write the copy to another file."
            )
        if output.lower().endswith(_OTHER_FORMATS):
            raise SoundstageError(f"The copy is a plain HAR file, which {output} would hide.", "End its name in .har.")


def _same_file(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return os.path.abspath(one) == os.path.abspath(other)


def _lines(path: Path) -> list[str]:
    try:
        content = path.read_bytes()
        return [line.strip() for line in content.decode(json.detect_encoding(content)).splitlines() if line.strip()]
    except OSError as error:
        raise SoundstageError(f"Cannot read {path}: {error.strerror}.", "Name a file with one value a line.") from error
    except UnicodeDecodeError:
        raise SoundstageError(f"{path} is not UTF-8 text.", "Save it as UTF-8, with one value a line.") from None


def _print_report(report: dict[str, Any]) -> None:
    replaced = report["replaced"]
    print_line(f"Wrote {report['path']}   records: {report['records']:,}   places changed: {len(replaced):,}")
    if replaced:
        print_line()
        _print_places("replaced in", replaced)
    for caveat in report["caveats"]:
        print_line()
        print_line(caveat["message"])
        _print_places("not vouched for", caveat["places"])
    print_line()
    for note in report["notes"]:
        print_line(note)


def _print_places(heading: str, places: list[dict[str, Any]]) -> None:
    print_table((heading, "records"), [(each["place"], _some(each["records"])) for each in places[:_SHOWN_PLACES]])
    if len(places) > _SHOWN_PLACES:
        print_line(f"... and {counted(len(places) - _SHOWN_PLACES, 'more place')}; --json lists all.")


def _some(ordinals: list[int]) -> str | None:
    more = f" and {len(ordinals) - _SHOWN_RECORDS:,} more" if len(ordinals) > _SHOWN_RECORDS else ""
    return ", ".join(map(str, ordinals[:_SHOWN_RECORDS])) + more or None
