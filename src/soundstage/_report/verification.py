"""What the report shows of the stored result of `verify`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from soundstage.errors import SoundstageError


class Figure(msgspec.Struct, kw_only=True):
    """Shares are in percent. The interval is the 95% one of `agree`."""

    calls: int
    agree: float
    near: float = 0
    refused: float
    wrong: float
    interval: tuple[float, float]


class OperationFigure(Figure):
    operation: str


class Figures(Figure):
    operations: list[OperationFigure]

    def of(self, operation: str) -> Figure | None:
        return next((each for each in self.operations if each.operation == operation), None)


class Step(msgspec.Struct):
    method: str
    target: str
    headers: dict[str, str] = {}
    body: str = ""


class Mismatch(msgspec.Struct):
    kind: str
    operation: str
    verdict: str
    count: int
    run: str
    ordinal: int
    script: list[Step]
    lines: list[str]
    # Whether its script missed again on the application. None if that was not tried.
    confirmed: bool | None = None


class Verification(Figures):
    """Its own figures are those of ordinary calls."""

    environment: str
    writes: bool
    edge: Figures
    mismatches: list[Mismatch]


def verification_of(stored: Mapping[str, Any]) -> Verification:
    try:
        return msgspec.convert(stored, Verification)
    except msgspec.ValidationError as error:
        message = f"The bundle's result of `soundstage verify` is damaged: {error}."
        raise SoundstageError(
            message, "Delete verified.json, or verify again.", "artifact_integrity_mismatch"
        ) from error
