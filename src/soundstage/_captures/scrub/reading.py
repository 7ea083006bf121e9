"""Any source as HAR records, one at a time, each shown first with its credentials and then without."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from soundstage._captures.callers import Caller
from soundstage._captures.detect import detect
from soundstage._captures.exchanges import capture_records, stored_callers
from soundstage._captures.har.reader import inline_attachments, record_of
from soundstage._captures.inspection import read_capture
from soundstage._captures.options import Options
from soundstage._captures.problems import OPERATION
from soundstage._captures.records import Record, member, new_container
from soundstage._captures.scrub.loading import Source, converted
from soundstage._captures.sources import open_evidence
from soundstage._captures.stable import require_path, stable_file
from soundstage._evidence.envelope import PROVIDER, Evidence, unsealed


class Taker(Protocol):
    """Several entries may be surveyed before the first of them is kept."""

    def survey(self, entry: Any, ordinal: int | None, *, scrubbed: bool = False) -> None: ...
    def keep(self, record: Record, caller: Caller | None = None) -> None: ...


def read_records(source: Source, taker: Taker, check: Callable[[Evidence], None]) -> Evidence:
    """Gives the envelope, with no records and no id."""
    if not isinstance(source, Mapping) and _is_har(os.fspath(source)):
        head = _from_har(source, taker)
    else:
        check(evidence := open_evidence(source))
        is_har = evidence["operation"] == OPERATION and capture_records(evidence)[0] == "har"
        head = _from_evidence(evidence, taker) if is_har else _from_other(source, evidence, taker)
    result = head["normalized_result"]
    taker.survey(result.setdefault("container", new_container()), None, scrubbed="callers" in result)
    return head


def _is_har(path: str) -> bool:
    require_path(path)
    with stable_file(path) as file:
        return detect(file, path).format == "har"


def _from_har(path: str | os.PathLike[str], taker: Taker) -> Evidence:
    def survey(record: Record) -> None:
        inline_attachments(record)
        taker.survey(record["reported"], record["ordinal"])

    return read_capture(path, Options(unredacted=survey), lambda _, record: taker.keep(record))


def _from_evidence(evidence: Evidence, taker: Taker) -> Evidence:
    result = evidence["normalized_result"]
    callers: dict[int, Caller] = {}
    for stored in stored_callers(evidence):
        caller = Caller(stored["name"], stored.get("headers", {}))
        taker.survey({"request": {"headers": caller.headers}}, None, scrubbed=True)
        callers |= dict.fromkeys(stored["records"], caller)
    for stored in result["records"]:
        # Decoded protobuf would repeat what the body held before it was scrubbed.
        record: Record = {"limitations": [], "redactions": []}
        record |= copy.deepcopy({name: each for name, each in stored.items() if name != "protobuf"})
        inline_attachments(record)
        taker.survey(record["reported"], record["ordinal"], scrubbed="callers" in result)
        taker.keep(record, callers.get(record["ordinal"]))
    return copy.deepcopy(evidence | {"normalized_result": result | {"records": []}})


def _from_other(source: Source, evidence: Evidence, taker: Taker) -> Evidence:
    loaded = converted(source, evidence)
    for ordinal, entry in enumerate(loaded.entries):
        taker.survey(entry, ordinal)
        taker.keep(record_of(entry, ordinal))
    taker.survey(loaded.left_out, None)
    total = len(loaded.entries)
    result = {
        "format": "har",
        "decoder": PROVIDER | {"id": "soundstage-har"},
        "container": new_container({"log": loaded.har["log"] | {"entries": None}}, "/log/entries"),
        "total_records": total,
        "records": [],
        "runtime_attribution": "unknown",
    }
    path = member(evidence, "parameters", "capture_path")
    parameters = {"capture_path": path, "format": "har", "record_ordinals": [*range(total)], "sensitive_value_count": 0}
    members = {"operation": OPERATION, "parameters": parameters, "normalized_result": result}
    return unsealed(members | {"limitations": loaded.notes})
