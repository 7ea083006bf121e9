"""What the commands at an author's desk share: the bundle that they work in."""

from __future__ import annotations

import argparse
from pathlib import Path

from soundstage._api.stage import load
from soundstage._bundle import reading
from soundstage._rules.world import DraftWorld
from soundstage.errors import SoundstageError


def add_bundle_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bundle", default=".", metavar="DIR", help="the bundle (default: the one that you are in)")
    add_trust_option(parser)


def add_trust_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust-code", action="store_true", help="run the bundle's own Python")


def folder_of(bundle: str) -> Path:
    """The environment's folder. "." is also found from any folder inside the bundle."""
    if not reading.is_bundle(bundle):
        remedy = "Name a folder that `soundstage build` wrote. For a capture, see `soundstage compare`."
        raise SoundstageError(f"{bundle!r} is not a bundle.", remedy)
    above = (path for path in (Path.cwd(), *Path.cwd().parents) if reading.holds_environment(path))
    return reading.environment_folder(next(above, bundle) if bundle == "." else bundle)


def world_of(folder: Path, arguments: argparse.Namespace) -> DraftWorld:
    return load(folder, trust_code=arguments.trust_code)._world
