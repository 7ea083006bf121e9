"""tRPC over HTTP (https://trpc.io/docs/rpc). The path names the procedure, or with `batch=1` several."""

from __future__ import annotations

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode

from soundstage._json import dump_json, parse_json
from soundstage._limits import BATCH
from soundstage._values import ABSENT
from soundstage._wire import superjson
from soundstage._wire.dialect import Superjson

# The name of an input that is not an object.
INPUT = "input"
MIXED_STATUS = 207
# An error's code is -32000 less its status's distance from 400, but for these two.
_STATUSES = {-32700: 400, -32600: 400, -32603: 500}
# Each call of a batch gets a copy.
_LONGEST_SHARED = 2000
_BATCHED = re.compile(r"(?:^|&)batch=(?:1|true)(?:&|$)")


class Sent(NamedTuple):
    path: str
    query: str
    body: bytes


def mount_of(path: str) -> str:
    return path.rpartition("/")[0]


def procedure_of(path: str) -> str:
    return unquote(path.rpartition("/")[2])


def is_batch(query: str) -> bool:
    return _BATCHED.search(query) is not None


def singles(batch: Sent) -> list[Sent]:
    """Each call of a batch as it would be sent alone. Raises ValueError for an input that is not an object."""
    inputs = input_of(batch)
    if not isinstance(inputs := {} if inputs is ABSENT else inputs, dict):
        raise ValueError("a batch's input must be an object")
    if batch.path.count(",") + batch.path.lower().count("%2c") >= BATCH:
        raise ValueError(f"a batch may hold at most {BATCH:,} calls")
    others = [pair for pair in parse_qsl(batch.query, keep_blank_values=True) if pair[0] not in ("batch", INPUT)]
    if len(urlencode(others)) > _LONGEST_SHARED:
        raise ValueError(f"a batch's query may hold at most {_LONGEST_SHARED:,} characters beside its input")
    found = []
    for index, name in enumerate(re.split(",|%2[Cc]", batch.path.rpartition("/")[2])):
        own = dump_json(inputs[str(index)]) if str(index) in inputs else b""
        query = urlencode([*others, (INPUT, own)] if own and not batch.body else others)
        found.append(Sent(f"{mount_of(batch.path)}/{name}", query, own if batch.body else b""))
    return found


def input_of(sent: Sent) -> Any:
    """ABSENT for none. Raises ValueError when it is not JSON."""
    spelled = sent.body or dict(parse_qsl(sent.query)).get(INPUT, "").encode()
    return parse_json(spelled) if spelled else ABSENT


def is_answer(document: Any) -> bool:
    if not isinstance(document, dict) or not document.keys() <= {"id", "result", "error"}:
        return False
    result, error = document.get("result"), document.get("error")
    is_result = isinstance(result, dict) and result.keys() <= {"data", "type"}
    return is_result or (isinstance(error, dict) and type(superjson.opened(error).get("code")) is int)


def unwrapped(document: Any, *, is_superjson: bool) -> Any:
    """{"result": the data} or {"error": the error}, as in JSON-RPC. A procedure that returns nothing gives {}."""
    if not is_answer(document):
        return ABSENT
    parts = {"result": document.get("result", {}).get("data", ABSENT), "error": document.get("error", ABSENT)}
    return {name: superjson.opened(v) if is_superjson else v for name, v in parts.items() if v is not ABSENT}


def wrapped(procedure: str, answer: Any, types: Superjson | None) -> Any:
    answer = answer if isinstance(answer, dict) else {}
    if isinstance(error := answer.get("error"), dict):
        if isinstance(error.get("data"), dict) and "path" in error["data"]:
            error = error | {"data": error["data"] | {"path": procedure}}
        return {"error": superjson.enveloped(error, "", types) if types else error}
    if "result" not in answer:
        return {"result": {}}
    return {"result": {"data": superjson.enveloped(answer["result"], procedure, types) if types else answer["result"]}}


def status_of(answer: dict[str, Any], of_request: int) -> int:
    """The status that an unwrapped answer would have had alone."""
    if of_request != MIXED_STATUS:
        return of_request
    if not isinstance(error := answer.get("error"), dict):
        return 200
    declared = error["data"].get("httpStatus") if isinstance(error.get("data"), dict) else None
    code = error.get("code", 0)
    return (
        declared
        if type(declared) is int
        else _STATUSES.get(code, 400 - 32000 - code if -32100 < code < -32000 else 500)
    )
