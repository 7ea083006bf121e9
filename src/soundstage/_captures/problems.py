"""The errors that every reader raises, in one shape."""

from __future__ import annotations

from typing import Any

from soundstage.errors import SoundstageError

OPERATION = "inspect_web_network_capture"
# The member of an error's details that holds what was read before a later step failed.
PARTIAL_EVIDENCE = "partial_evidence"
EXPORT_AGAIN = "Export the capture again from the tool that recorded it."


def malformed(message: str, remedy: str = EXPORT_AGAIN, **facts: Any) -> SoundstageError:
    """The file is not what its format allows. `facts` say where: `pointer`, `line`, `column` or `offset`."""
    return invalid_input(["capture_path"], "invalid_format", message, remedy, **facts)


def invalid_input(path: list[str | int], reason: str, message: str, remedy: str, **facts: Any) -> SoundstageError:
    """`path` names the input at fault, as the MCP tool spells it."""
    issue = {"path": path, "reason": reason, "message": message, **facts}
    return SoundstageError(message, remedy, details={"operation": OPERATION, "issues": [issue]})
