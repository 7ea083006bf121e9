"""What the judge says of one call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from soundstage._judge.differences import Difference
from soundstage._judge.probe import Answer, ProbeCall
from soundstage._runtime.messages import Request

Verdict = Literal["agree", "near", "refused", "wrong"]
VERDICTS: tuple[Verdict, ...] = ("agree", "near", "refused", "wrong")


@dataclass(slots=True)
class Outcome:
    run: str
    # As it was recorded, with the real answer.
    call: ProbeCall
    # As it went to the stand-in, with the stand-in's own ids.
    sent: Request
    # The endpoint's name, or the route when the call reached none.
    operation: str
    ours: Answer
    # The reply's source, or "crashed".
    source: str
    verdict: Verdict
    differences: Sequence[Difference] = ()
    # Those in Location, Link, ETag and the like. An author should mend them, but they do not move the verdict.
    header_differences: Sequence[Difference] = ()
    # What a refusal or a crash said.
    words: str = ""
    # The earlier write, itself refused or wrong, that this miss only follows from.
    follows: Outcome | None = None
    # The record for whose refusal this wrong answer counts as refused. It reaches less far than `follows`.
    after_refused_write: int | None = None

    @property
    def ordinal(self) -> int:
        return self.call.ordinal

    @property
    def real(self) -> Answer:
        return self.call.answer

    @property
    def is_routed(self) -> bool:
        """Whether `operation` is an endpoint's name."""
        return " " not in self.operation

    @property
    def is_clean(self) -> bool:
        """Whether it leaves an author nothing to do."""
        return self.verdict == "agree" and not self.header_differences
