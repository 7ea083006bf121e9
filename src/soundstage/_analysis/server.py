"""What the analysis tools do. They call what the commands call, and keep the Evidence for later calls."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from soundstage._analysis import tools as tools
from soundstage._analysis.folders import Folders
from soundstage._analysis.retention import Retention, size_of
from soundstage._captures.inspection import inspect_capture
from soundstage._captures.options import Options
from soundstage._captures.problems import PARTIAL_EVIDENCE
from soundstage._captures.sensitive import Sensitive
from soundstage._evidence.envelope import Evidence, evidence_bytes
from soundstage._files import write_whole
from soundstage._inspector.registry import project
from soundstage._inspector.sources import checked_request, checked_source, evidence_of
from soundstage._inspector.validation import checked, closed, issue, refusal
from soundstage._limits import exceeded, limit
from soundstage._serve.mcp import McpServer, ToolResult
from soundstage.errors import SoundstageError

Cancelled = Callable[[], bool]
_Arguments = dict[str, Any]


class Analysis:
    """Takes one call at a time."""

    def __init__(self, folders: Folders, *, with_browser: bool) -> None:
        self.server = McpServer("soundstage", tools.INSTRUCTIONS, tools.listing(with_browser))
        self._folders = folders
        self._retention = Retention()
        self._most_bytes = limit("analysis_result_bytes")

    def call(self, name: str, arguments: _Arguments, cancelled: Cancelled) -> ToolResult:
        run = {tools.INSPECT: self._inspect, tools.VIEW: self._view, tools.EXPORT: self._export}.get(name, self._record)
        _stop_if(cancelled)
        return ToolResult(run(arguments, cancelled))

    def _inspect(self, arguments: _Arguments, cancelled: Cancelled) -> Evidence:
        with _declared_in(arguments).errors_cleaned():
            asked = checked(tools.INSPECT_INPUT, arguments, tools.INSPECT)
            path = self._folders.admit(asked["capture_path"], tools.INSPECT, ["capture_path"])
            if schema := asked.get("protobuf", {}).get("schema"):
                at = ["protobuf", "schema", "descriptor_set_path"]
                schema["descriptor_set_path"] = self._folders.admit(schema["descriptor_set_path"], tools.INSPECT, at)
            output = self._new_file(asked, tools.INSPECT)
            options = Options(
                format=asked.get("format"),
                records=asked.get("record_ordinals"),
                sensitive_values=asked.get("sensitive_values", ()),
                strict=asked["strict"],
                timeout_ms=asked.get("capture_timeout_ms"),
                protobuf=asked.get("protobuf") or None,
                cancelled=cancelled,
            )
            try:
                evidence = inspect_capture(path, options)
            except SoundstageError as error:
                raise self._with_partial_retained(error, asked["detail"]) from None
            return self._deliver(evidence, asked["detail"], output)

    def _with_partial_retained(self, error: SoundstageError, detail: str) -> SoundstageError:
        """What was read before a failure is delivered as a result is: by its id, and whole if wanted and small."""
        details = dict(error.details or {})
        if (partial := details.get(PARTIAL_EVIDENCE)) is None:
            return error
        if self._retention.keep(partial):
            details["parent_evidence_id"] = partial["evidence_id"]
        if detail == "summary" or size_of(partial) > self._most_bytes:
            del details[PARTIAL_EVIDENCE]
        return SoundstageError(error.message, error.remedy, error.code, details)

    def _view(self, arguments: _Arguments, cancelled: Cancelled) -> Evidence:
        source, request = checked_request(arguments)
        parent = self._evidence(source, tools.VIEW)
        _stop_if(cancelled)
        remedy = "Ask for a smaller page, or save the Evidence with evidence_output and use `soundstage view` on it."
        return self._within_budget(project(parent, request), parent, remedy)

    def _export(self, arguments: _Arguments, cancelled: Cancelled) -> dict[str, Any]:
        from soundstage._api.building import build

        schema = tools.EXPORT_INPUT | {"properties": tools.EXPORT_INPUT["properties"] | {"source": {}}}
        asked = checked(schema, arguments | dict.fromkeys({"source"} & arguments.keys()), tools.EXPORT)
        del asked["source"]
        source = checked_source(arguments["source"], tools.EXPORT)
        directory = self._folders.admit(asked.pop("directory"), tools.EXPORT, ["directory"])
        return build(self._evidence(source, tools.EXPORT), directory, **asked, on_stage=lambda _: _stop_if(cancelled))

    def _record(self, arguments: _Arguments, _: Cancelled) -> Evidence:
        from soundstage._live.scenario.running import capture_browser_scenario

        ours = {name: value for name, value in arguments.items() if name in tools.DELIVERY}
        asked = checked(closed(tools.DELIVERY), ours, tools.SCENARIO)
        output = self._new_file(asked, tools.SCENARIO)
        evidence = capture_browser_scenario({name: value for name, value in arguments.items() if name not in ours})
        return self._deliver(evidence, asked["detail"], output)

    def _evidence(self, source: dict[str, Any], operation: str) -> Evidence:
        if source["kind"] == "evidence-file":
            source = source | {"path": self._folders.admit(source["path"], operation, ["source", "path"])}
        if source["kind"] != "retained-evidence":
            evidence = evidence_of(source)
            self._retention.keep(evidence)
            return evidence
        if (retained := self._retention.get(source["evidence_id"])) is None:
            complaint = issue(["source", "evidence_id"], "invalid_value", "names no Evidence that this server holds")
            remedy = (
                "Use a result's parent_evidence_id. If it has been dropped to make room, inspect the capture again."
            )
            raise refusal(operation, [complaint], remedy)
        return retained

    def _new_file(self, asked: _Arguments, operation: str) -> str | None:
        if "evidence_output" not in asked:
            return None
        path = self._folders.admit(asked["evidence_output"], operation, ["evidence_output"])
        if os.path.lexists(path) or not os.path.isdir(os.path.dirname(path)):
            complaint = issue(["evidence_output"], "invalid_value", "must be a new file in a folder that exists")
            raise refusal(operation, [complaint], "Name another file: these tools replace none.")
        return path

    def _deliver(self, evidence: Evidence, detail: str, output: str | None) -> Evidence:
        if not self._retention.keep(evidence):
            raise exceeded("retained_bytes", "The memory needed to retain this Evidence")
        if output is not None:
            write_whole(Path(output), evidence_bytes(evidence), private=True)
        if detail == "summary":
            return project(evidence, {"kind": "summary"})
        remedy = f"The Evidence is retained: give details.parent_evidence_id to {tools.VIEW}, and page through it."
        return self._within_budget(evidence, evidence, remedy)

    def _within_budget(self, result: Evidence, parent: Evidence, remedy: str) -> Evidence:
        if size_of(result) <= self._most_bytes:
            return result
        error = exceeded("analysis_result_bytes", "The result")
        details = {**(error.details or {}), "parent_evidence_id": parent["evidence_id"]}
        raise SoundstageError(error.message, remedy, error.code, details)


def _declared_in(arguments: _Arguments) -> Sensitive:
    """The usable declarations in arguments that are not checked yet, since they cover that check's errors too."""
    values = arguments.get("sensitive_values")
    return Sensitive(
        [each for each in (values if isinstance(values, list) else [values]) if each and type(each) is str]
    )


def _stop_if(cancelled: Cancelled) -> None:
    if cancelled():
        raise SoundstageError("The call was cancelled.", "Make it again.", "cancelled")
