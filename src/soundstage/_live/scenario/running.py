"""Running a scenario, to Evidence. A step that fails cancels the rest, and what was recorded until then is kept."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import msgspec

from soundstage._captures.scenario import OPERATION
from soundstage._captures.scrub.replacing import Replacer
from soundstage._evidence.envelope import Evidence, seal
from soundstage._live.chromium import browser_error, reason
from soundstage._live.scenario import artifacts, schema
from soundstage._live.scenario.checking import START_STEP, parse_scenario
from soundstage._live.scenario.events import EventLog, described_url
from soundstage._live.scenario.opening import scenario_page
from soundstage._live.scenario.steps import Driver
from soundstage._live.scenario.values import StepError, Values
from soundstage._live.session import on_stop_signals
from soundstage._live.tally import Tally
from soundstage._live.tap import Tap
from soundstage._live.target import Target

INTERRUPTED = "The scenario was interrupted."
_SETTLE_SECONDS = 3
_SPARE_SECONDS = 5
_LIMITATIONS = [
    "Declared secrets, values saved as secret and values read from the page are replaced by markers. "
    "Other credentials in URLs, headers and bodies are kept.",
]


@dataclass(slots=True)
class _Outcome:
    step_id: str
    action: str
    status: str = "cancelled"
    error: str | None = "An earlier step did not complete."
    elapsed_ms: int = 0
    before_url: str = ""
    after_url: str = ""
    taken: dict[str, Any] = field(default_factory=dict)


def capture_browser_scenario(document: object) -> Evidence:
    """Run the scenario that this JSON describes. `schema.input_schema()` is its JSON Schema."""
    scenario = parse_scenario(document, OPERATION)
    run = _Run(scenario)
    run.target.check_reachable()
    if not _in_event_loop():
        return asyncio.run(run.to_evidence())
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, run.to_evidence()).result()


def warnings_of(evidence: Evidence) -> list[str]:
    """The limitations that are this run's own."""
    return [text for text in evidence["limitations"] if text not in _LIMITATIONS]


class _Run:
    def __init__(self, scenario: schema.Scenario) -> None:
        self.target = Target.parse(scenario.start_url.url)
        self._scenario = scenario
        self._values = Values(scenario.secrets)
        self._log = EventLog(scenario.capture)
        self._steps: list[schema.Step] = [schema.Goto(step_id=START_STEP, destination=scenario.start_url)]
        self._steps += scenario.actions
        self._outcomes = [_Outcome(step.step_id, schema.tag_of(step)) for step in self._steps]

    async def to_evidence(self) -> Evidence:
        async with scenario_page(self._scenario, self._values) as (page, session):
            tap = Tap(session, self._log.ended, self._log.began)
            await tap.start()
            await tap.watch(page)
            page.context.on("page", tap.watch)
            # A script that clicks "Delete" means it.
            page.on("dialog", lambda dialog: dialog.accept())
            self._log.listen(page)
            driver = Driver(page, self.target.origin, self._values, self._log.calls, self._scenario.command_timeout_ms)
            last = await self._perform_all(driver)
            await tap.settle(_SETTLE_SECONDS)
            await self._take(driver, last, self._scenario.capture.at_end)
            tap.stop()
            return self._sealed(self._values.redactor())

    async def _perform_all(self, driver: Driver) -> _Outcome:
        """Gives the outcome of the last step that ran."""
        steps = asyncio.create_task(self._perform_in_turn(driver))
        with on_stop_signals(steps.cancel):
            await asyncio.wait([steps])
        last = self._outcomes[self._log.step_index]
        if steps.cancelled():
            last.status, last.error = "cancelled", INTERRUPTED
        else:
            steps.result()
        return last

    async def _perform_in_turn(self, driver: Driver) -> None:
        for index, (step, outcome) in enumerate(zip(self._steps, self._outcomes, strict=True)):
            self._log.step_index = index
            began, outcome.before_url = time.monotonic(), driver.page.url
            outcome.error = await self._attempt(driver, step)
            outcome.status = "failed" if outcome.error else "completed"
            outcome.elapsed_ms, outcome.after_url = round((time.monotonic() - began) * 1000), driver.page.url
            await self._take(driver, outcome, self._scenario.capture.after_each_step)
            if outcome.error:
                return

    async def _attempt(self, driver: Driver, step: schema.Step) -> str | None:
        """Why the step failed, if it did."""
        allowed = step.duration_ms if isinstance(step, schema.WaitForTimeout) else step.timeout_ms
        try:
            # Playwright's own timeouts do not cover a page whose script never yields.
            async with asyncio.timeout(2 * (allowed or driver.default_timeout_ms) / 1000 + _SPARE_SECONDS):
                await driver.perform(step)
        except StepError as error:
            return str(error)
        except TimeoutError:
            return "The page stopped responding. Check the application, or raise timeout_ms."
        except browser_error() as error:
            if hasattr(step, "locator"):
                return f"{reason(error)}. Check that the locator matches one element by then, or raise timeout_ms."
            return f"{reason(error)}. Check that the application is running and answers in time."
        return None

    async def _take(self, driver: Driver, outcome: _Outcome, wanted: Sequence[schema.Artifact]) -> None:
        try:
            async with asyncio.timeout(driver.default_timeout_ms / 1000 + _SPARE_SECONDS):
                outcome.taken |= await artifacts.take(driver.page, wanted)
        except TimeoutError as error:
            outcome.taken |= dict.fromkeys(wanted, error)

    def _sealed(self, redactor: Replacer) -> Evidence:
        scenario, log = self._scenario, self._log
        limitations = [*_LIMITATIONS, *self._warnings()]
        result = {
            "start_origin": self.target.origin,
            "steps": [self._step(index, outcome, redactor) for index, outcome in enumerate(self._outcomes)],
            "events": {"items": log.redacted(redactor), "omitted": dict(+log.omitted)},
            "limitations": limitations,
        }
        # The steps' own text is left out: a literal may be a credential that its author forgot to declare.
        parameters = {
            "browser_mode": schema.tag_of(scenario.browser),
            "start_origin": self.target.origin,
            "secret_ids": [secret.secret_id for secret in scenario.secrets],
            "environment": msgspec.to_builtins(scenario.environment),
            "capture": msgspec.to_builtins(scenario.capture),
        }
        return seal(
            operation=OPERATION,
            parameters=parameters,
            normalized_result=result,
            authority="external-service",
            limitations=limitations,
        )

    def _step(self, index: int, outcome: _Outcome, redactor: Replacer) -> dict[str, Any]:
        return {
            "step_index": index,
            "step_id": outcome.step_id,
            "action": outcome.action,
            "status": outcome.status,
            "error": outcome.error and redactor.replace(outcome.error),
            "elapsed_ms": outcome.elapsed_ms,
            "before_url": described_url(outcome.before_url, redactor),
            "after_url": described_url(outcome.after_url, redactor),
            "artifacts": artifacts.describe(outcome.taken, redactor),
        }

    def _warnings(self) -> list[str]:
        tally = Tally()
        warnings = list(dict.fromkeys(filter(None, map(tally.add, self._log.calls))))
        for name, count in (+self._log.omitted).items():
            warnings.append(f"Left out for passing {name}: {count:,}. Raise it under capture.limits.")
        if not self._scenario.capture.network.response_body:
            warnings.append("No environment can be built from this: set capture.network.response_body.")
        return warnings


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
