"""Opening whatever a user names as a recording: a capture of any format, an Evidence file, or Evidence itself."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from soundstage._captures.collector import collector_paused
from soundstage._captures.detect import EVIDENCE, detect
from soundstage._captures.inspection import inspect_capture
from soundstage._captures.jsonfiles import read_json
from soundstage._captures.options import Options
from soundstage._captures.stable import require_path, stable_file
from soundstage._evidence.envelope import Evidence, authenticate


def open_evidence(source: str | os.PathLike[str] | Mapping[str, Any], **choices: Any) -> Evidence:
    """Authenticated Evidence. `choices` are the fields of `Options`, and apply when `source` is a capture."""
    options = Options(**choices)
    if isinstance(source, Mapping):
        return authenticate(source)
    # Evidence cannot be selected from or cleaned again, so with such choices only a capture will do.
    if options.records is None and not options.sensitive_values and (saved := _saved_evidence(os.fspath(source))):
        return saved
    return inspect_capture(source, options)


@collector_paused()
def _saved_evidence(path: str) -> Evidence | None:
    require_path(path)
    with stable_file(path) as file:
        content = detect(file, path)
        document = read_json(content.open(), path) if content.format == EVIDENCE else None
    return None if document is None else authenticate(document, path)
