"""What the application's own OpenAPI or GraphQL schema says, kept in the bundle for its author."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from soundstage._captures.runs import Run
from soundstage._files import write_whole
from soundstage._live.descriptions import Coverage, descriptions
from soundstage._live.published import Description
from soundstage._refine.preparing import root_of
from soundstage._rules.model import Model
from soundstage._wording import counted

FOLDER = "reference"
_MOST_LISTED = 60


def keep(folder: Path, found: Sequence[Coverage], *, is_scrubbed: bool) -> None:
    """Of an OpenAPI file that the user gave, only the operations are kept, since its examples may hold secrets."""
    home = root_of(folder) / FOLDER
    for number, description in enumerate(each.description for each in found):
        text = description.text if is_scrubbed or description.is_graphql else _outline(description)
        suffix = "graphql" if description.is_graphql else "json" if text.lstrip()[:1] == "{" else "yaml"
        home.mkdir(exist_ok=True)
        write_whole(home / f"described{f'-{number + 1}' if number else ''}.{suffix}", text.encode("utf-8", "replace"))


def files_in(folder: Path) -> list[Path]:
    return sorted((root_of(folder) / FOLDER).glob("described*"))


def lines(folder: Path, model: Model, runs: Sequence[Run]) -> Iterator[str]:
    for path in files_in(folder):
        (found,) = descriptions(None, model, runs, [path])
        yield ""
        yield f"{FOLDER}/{path.name} has {counted(len(found.unrecorded), 'operation')} that nobody recorded:"
        yield from (f"  {each}  {each.summary[:70]}".rstrip() for each in found.unrecorded[:_MOST_LISTED])
        if rest := found.unrecorded[_MOST_LISTED:]:
            yield f"  and {', '.join(each.name for each in rest)}"[:3000]


def _outline(description: Description) -> str:
    paths: dict[str, dict[str, Any]] = {}
    for each in description.operations:
        paths.setdefault(each.name, {})[each.method.lower()] = {"summary": each.summary}
    return json.dumps({"openapi": "3.1.0", "servers": [{"url": description.base}], "paths": paths}, indent=1)
