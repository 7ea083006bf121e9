"""`soundstage openapi SOURCE`"""

from __future__ import annotations

import argparse

from soundstage._cli.destination import add_force, add_source, checked_output
from soundstage._cli.output import print_bytes, print_json, print_line, progress
from soundstage._files import write_whole
from soundstage.errors import SoundstageError


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add_force(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help="the file to write, in place of stdout; .yaml or .yml means YAML")
    add("--format", dest="output_format", choices=("json", "yaml"), help="the document's format (default: json)")
    add("--trust-code", action="store_true", help="run the bundle's Python")


def run(arguments: argparse.Namespace) -> int:
    from soundstage._api.describing import Source, openapi
    from soundstage._report.openapi.document import as_json, as_yaml

    output = arguments.output
    path = (
        None
        if output is None
        else checked_output(output, [arguments.source, *arguments.also], "openapi.yaml", force=arguments.force)
    )
    kind = arguments.output_format or ("yaml" if path and path.suffix.lower() in (".yaml", ".yml") else "json")
    if arguments.json and kind == "yaml" and path is None:
        raise SoundstageError("With --json, stdout cannot hold YAML.", "Write it to a file with -o, or leave one out.")
    source = Source(arguments.source, arguments.also, arguments.origin, arguments.trust_code)
    with progress("Describing") as advance:
        document = openapi(source, on_stage=advance)
    content = as_yaml(document) if kind == "yaml" else as_json(document)
    if path is None:
        print_bytes(content)
        return 0
    write_whole(path, content)
    paths, schemas = len(document["paths"]), len(document["components"]["schemas"])
    if arguments.json:
        print_json({"status": "written", "path": output, "bytes": len(content), "paths": paths, "schemas": schemas})
    else:
        print_line(f"Wrote {output}   paths: {paths:,}   schemas: {schemas:,}")
    return 0
