"""Evidence: a result with its provenance, named by the SHA-256 of its own canonical JSON."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn, TypeGuard

from soundstage._evidence.canonical import canonical_bytes
from soundstage._limits import NESTING
from soundstage.errors import SoundstageError

Evidence = dict[str, Any]

FORMAT_VERSION = 1
PROVIDER = {"id": "soundstage", "name": "Soundstage", "version": str(FORMAT_VERSION)}
# A record may nest as deeply as its capture did, and the envelope around it adds a few levels.
EVIDENCE_NESTING = NESTING + 8

_NULL = type(None)
_MEMBERS: dict[str, type | tuple[type, ...]] = {
    "evidence_id": str,
    "subject": (dict, _NULL),
    "provider": dict,
    "analysis_profile": (dict, _NULL),
    "predicate_type": str,
    "operation": str,
    "parameters": dict,
    "raw_result": object,
    "environment": (dict, _NULL),
    "relationship_coverage": object,
    "normalized_result": object,
    "confidence": str,
    "authority": str,
    "limitations": list,
    "locations": list,
    "evidence_links": list,
}
_CHOICES = {
    "confidence": ("observed", "derived", "inferred"),
    "authority": (
        "historical-reference",
        "shipped-artifact",
        "controlled-replay",
        "external-service",
        "analyst-inference",
    ),
}


def seal(members: Mapping[str, Any] | None = None, /, **named: Any) -> Evidence:
    """Whole Evidence, with its id. Give `operation` and `normalized_result`; every other member has a default.

    seal(operation="inspect_analysis_view", normalized_result=page, confidence="derived", evidence_links=[parent_id])
    """
    evidence = unsealed({**(members or {}), **named})
    evidence["evidence_id"] = evidence_id(evidence)
    return evidence


def unsealed(members: Mapping[str, Any]) -> Evidence:
    """The envelope with its defaults filled in, and an empty id."""
    return {
        "evidence_id": "",
        "subject": None,
        "provider": dict(PROVIDER),
        "analysis_profile": None,
        "predicate_type": "rea.analysis",
        "parameters": {},
        "raw_result": None,
        "environment": None,
        "relationship_coverage": None,
        "confidence": "observed",
        "authority": "historical-reference",
        "limitations": [],
        "locations": [],
        "evidence_links": [],
        **members,
    }


def evidence_id(evidence: Evidence, records: Iterable[bytes] | None = None) -> str:
    """The id that this content has. `records` is as for `evidence_pieces`."""
    content = {name: value for name, value in evidence.items() if name not in ("evidence_id", "caller_input_path")}
    if isinstance(subject := content.get("subject"), dict):
        content["subject"] = {name: value for name, value in subject.items() if name not in ("name", "local_path")}
    digest = hashlib.sha256()
    for piece in evidence_pieces(content, records):
        digest.update(piece)
    return f"ev_{digest.hexdigest()}"


def evidence_bytes(evidence: Evidence, records: Iterable[bytes] | None = None) -> bytes:
    """Evidence as every command prints it and every file holds it: canonical JSON and a newline."""
    return b"".join([*evidence_pieces(evidence, records), b"\n"])


def evidence_pieces(evidence: Evidence, records: Iterable[bytes] | None = None) -> Iterator[bytes]:
    """The canonical JSON, a record at a time. `records` stands in for the text inside the list of records."""
    result = evidence.get("normalized_result")
    if not (isinstance(result, dict) and isinstance(result.get("records"), list)):
        yield canonical_bytes(evidence)
        return
    outer, inner = _around(evidence, "normalized_result"), _around(result, "records")
    yield outer[0] + inner[0] + b"["
    if records is None:
        records = (b"," * bool(index) + canonical_bytes(record) for index, record in enumerate(result["records"]))
    yield from records
    yield b"]" + inner[1] + outer[1]


def is_evidence(value: object) -> TypeGuard[Evidence]:
    """Whether `value` claims to be Evidence. Only `authenticate` says that it is."""
    return isinstance(value, dict) and "evidence_id" in value


def authenticate(evidence: object, where: str = "The Evidence") -> Evidence:
    """Give `evidence` back if it is a whole envelope whose id is its content. `where` names it in errors."""
    if not isinstance(evidence, dict):
        _refuse(where, [], "it is not a JSON object")
    _require_known_format(evidence.get("provider"), where)
    for name, kinds in _MEMBERS.items():
        if name not in evidence:
            _refuse(where, [name], f"it has no {name}")
        if not isinstance(evidence[name], kinds) or (name in _CHOICES and evidence[name] not in _CHOICES[name]):
            _refuse(where, [name], f"its {name} is not of the right kind")
    if evidence.keys() - _MEMBERS.keys() - {"caller_input_path"}:
        _refuse(where, [], "it has a member that Evidence does not have")
    for name in ("limitations", "evidence_links"):
        if not all(isinstance(text, str) for text in evidence[name]):
            _refuse(where, [name], f"its {name} are not all strings")
    try:
        actual = evidence_id(evidence)
    except (TypeError, RecursionError):
        _refuse(where, [], "it is not JSON data of an ordinary depth")
    if actual != evidence["evidence_id"]:
        raise SoundstageError(
            f"{where} was changed after it was written: its content no longer matches its evidence_id.",
            "Use the file as it was written, or inspect the capture again.",
            "evidence_integrity_mismatch",
            {"content_issues": [{"path": ["evidence_id"], "reason": "invalid_value"}]},
        )
    return evidence


def _around(members: dict[str, Any], name: str) -> tuple[bytes, bytes]:
    """The canonical text before and after the value of the member `name`, which is ASCII."""
    before = canonical_bytes({key: value for key, value in members.items() if key < name})[:-1]
    after = canonical_bytes({key: value for key, value in members.items() if key > name})[1:]
    return before + b"," * (before != b"{") + b'"%b":' % name.encode(), b"," * (after != b"}") + after


def _require_known_format(provider: object, where: str) -> None:
    if not isinstance(provider, dict) or provider.get("id") != PROVIDER["id"]:
        return
    if provider.get("version") not in [str(version) for version in range(1, FORMAT_VERSION + 1)]:
        raise SoundstageError(
            f"{where} has a newer Evidence format than this Soundstage reads (format {FORMAT_VERSION}).",
            "Upgrade Soundstage, or inspect the capture again with this version.",
            "unsupported_target",
        )


def _refuse(where: str, path: list[str], why: str) -> NoReturn:
    raise SoundstageError(
        f"{where} is not valid Evidence: {why}.",
        "Give the whole output of `soundstage inspect CAPTURE --json`, unedited.",
        details={"content_issues": [{"path": path, "reason": "invalid_value", "message": why}]},
    )
