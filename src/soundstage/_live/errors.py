"""The failures of a live call that a caller may want to go on from."""

from __future__ import annotations

from soundstage.errors import SoundstageError


class ForbiddenCallError(SoundstageError):
    """The call was not sent, so the run can go on."""

    def __init__(self, call: str, why: str, remedy: str) -> None:
        super().__init__(f"{call} was not sent: {why}.", remedy, "access_denied", {"call": call, "why": why})


class CrashError(SoundstageError):
    """The call brought the instance down. That ended the run, and the next call begins another."""

    def __init__(self, call: str, why: str) -> None:
        message = f"{call} crashed the instance ({why})."
        super().__init__(message, "Go on without it: it is not sent again.", "execution_failure", {"call": call})


class BudgetSpentError(SoundstageError):
    def __init__(self, made: int) -> None:
        remedy = "What was recorded is kept. To go on, allow more calls with --budget N."
        super().__init__(f"The budget of live calls is spent (made: {made:,}).", remedy, "resource_constraint")
