"""The one error that Soundstage raises for input it cannot use or work it cannot finish."""

from __future__ import annotations

from typing import Any, Literal

__all__ = ["SoundstageError"]

_Code = Literal[
    "invalid_request",
    "access_denied",
    "artifact_changed",
    "unreadable_output",
    "capability_unavailable",
    "unsupported_target",
    "provider_unavailable",
    "provider_timeout",
    "resource_constraint",
    "cancelled",
    "artifact_integrity_mismatch",
    "artifact_operation_failed",
    "evidence_integrity_mismatch",
    "truncated",
    "process_capture_failed",
    "cleanup_incomplete",
    "revision_conflict",
    "configuration_invalid",
    "target_unavailable",
    "execution_failure",
]

_CATEGORIES: dict[_Code, str] = {
    "invalid_request": "invalid_input",
    "configuration_invalid": "invalid_input",
    "access_denied": "unavailable",
    "capability_unavailable": "unavailable",
    "provider_unavailable": "unavailable",
    "target_unavailable": "unavailable",
    "artifact_changed": "integrity_mismatch",
    "artifact_integrity_mismatch": "integrity_mismatch",
    "evidence_integrity_mismatch": "integrity_mismatch",
    "unsupported_target": "unsupported_target",
    "provider_timeout": "timeout",
    "resource_constraint": "resource_constraint",
    "cancelled": "cancelled",
    "truncated": "truncated",
}
_RETRYABLE = {"artifact_changed", "provider_timeout", "cancelled", "revision_conflict", "provider_unavailable"}


class SoundstageError(Exception):
    """A failure with a cause (`message`), a `remedy`, and a stable `code` for programs."""

    def __init__(
        self, message: str, remedy: str, code: _Code = "invalid_request", details: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message, remedy, code, details)
        self.message = message
        self.remedy = remedy
        self.code = code
        self.details = details

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"

    @property
    def category(self) -> str:
        return _CATEGORIES.get(self.code, "execution_failure")

    @property
    def retryable(self) -> bool:
        return self.code in _RETRYABLE

    def to_json(self) -> dict[str, Any]:
        """The error as the CLI prints it under `--json`, and as MCP tools return it."""
        shape = {
            "code": self.code,
            "category": self.category,
            "message": self.message,
            "retryable": self.retryable,
            "remediation": {"action": self.remedy},
        }
        return shape if self.details is None else {**shape, "details": self.details}
