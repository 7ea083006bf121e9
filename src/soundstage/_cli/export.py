"""`soundstage export`: the last stage of `build`, from a manifest and its Evidence."""

from __future__ import annotations

import argparse
import functools

from soundstage._cli import build


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", metavar="MANIFEST", help="the environment-manifest view, as JSON")
    parser.add_argument(
        "--evidence", required=True, metavar="FILE", help="the Evidence that the manifest was made from"
    )
    parser.add_argument("directory", metavar="DIR", help="where to write the bundle: absent or empty")
    build.add_bundle_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from soundstage._api.building import export

    return build.write_and_report(functools.partial(export, arguments.manifest, arguments.evidence), arguments)
