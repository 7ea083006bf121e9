"""What the API and environment views ask of their parent Evidence, and what they carry over from it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from soundstage._captures.exchange import Exchange
from soundstage._captures.exchanges import capture_records, read_exchanges
from soundstage._captures.messages import Skipped
from soundstage._captures.records import member, objects
from soundstage._evidence.envelope import Evidence
from soundstage._inspector.kinds import OPERATION
from soundstage.errors import SoundstageError

SCENARIO = "capture_browser_scenario"


class Recording(NamedTuple):
    exchanges: list[Exchange]
    skipped: list[Skipped]
    limitations: list[str]

    @property
    def examined(self) -> int:
        return len(self.exchanges) + len(self.skipped)


def require_http(evidence: Evidence) -> None:
    """Refuse a parent from which no path template may be written."""
    if evidence["operation"] == SCENARIO:
        return  # It redacted its secrets as it recorded.
    if capture_records(evidence)[0] == "qlog":
        remedy = "Use the qlog and capture views, or record the application as HAR."
        raise unsupported(evidence, "format_unsupported", "A qlog file holds no HTTP exchanges.", remedy)
    if evidence["parameters"].get("sensitive_value_count") != 0:
        raise unsupported(
            evidence,
            "sensitive_values_unretained",
            "The Evidence does not keep its sensitive values, so this view could not check its output against them.",
            "Inspect the capture without them, or first remove them with `soundstage scrub`.",
        )


def require_response_bodies(evidence: Evidence) -> None:
    chose_bodies = member(evidence["parameters"], "capture", "network", "response_body")
    if evidence["operation"] == SCENARIO and chose_bodies is False:
        message = "This browser scenario kept no response bodies, so no state can be learned from it."
        remedy = "Run it again with capture.network.response_body set to true."
        raise unsupported(evidence, "response_bodies_unselected", message, remedy)


def recording_of(evidence: Evidence) -> Recording:
    read = list(read_exchanges(evidence))
    return recording_from(evidence, read, limitations_of(objects(member(evidence, "normalized_result", "records"))))


def recording_from(evidence: Evidence, read: list[Exchange | Skipped], noted: Iterable[str]) -> Recording:
    limitations, total = list(noted), member(evidence, "normalized_result", "total_records")
    if isinstance(total, int) and len(read) < total:
        limitations.append(f"The parent holds {len(read)} of the capture's {total} records; the rest were not seen.")
    exchanges = [each for each in read if isinstance(each, Exchange)]
    return Recording(exchanges, [each for each in read if isinstance(each, Skipped)], limitations)


def limitations_of(holders: Iterable[Any]) -> list[str]:
    lists = (member(holder, "limitations") for holder in holders)
    return sorted({line for lines in lists if isinstance(lines, list) for line in lines if isinstance(line, str)})


def unsupported(evidence: Evidence, reason: str, message: str, remedy: str) -> SoundstageError:
    details = {"operation": OPERATION, "path": evidence["evidence_id"], "reason": reason}
    return SoundstageError(message, remedy, "unsupported_target", details)
