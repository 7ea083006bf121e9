"""One call's answer, taken out of the document that its style puts it in, and put back.

Unwrapped, a GraphQL answer is {"data", "errors"} with the root field's own value as its data, and a JSON-RPC answer
has no id.
"""

from __future__ import annotations

import re
from typing import Any

from msgspec import Raw

from soundstage._json import decode_json
from soundstage._values import ABSENT
from soundstage._wire import persisted, trpc
from soundstage._wire.calls import Call
from soundstage._wire.selections import without_aliases

# In place of the data of an error that nulls the whole document, and not only its own field.
_ALL_NULL = "$data"


def unwrapped(call: Call, document: Any, *, batch: bool) -> Any:
    """ABSENT when the document does not hold this call's answer."""
    if call.style == "rest":
        return document
    if batch:
        document = _own_document(call, document if isinstance(document, list) else [])
    if not isinstance(document, dict) or persisted.asks_for_document(document):
        return ABSENT
    if call.style == "persisted":
        return document
    if call.style.startswith("trpc"):
        return trpc.unwrapped(document, is_superjson=call.wrapping["types"] is not None)
    if call.style == "jsonrpc":
        return {name: value for name, value in document.items() if name not in ("id", "jsonrpc")}
    return _graphql_answer(call, document)


def _graphql_answer(call: Call, document: Any) -> Any:
    alias, data = call.wrapping["alias"], document.get("data", ABSENT)
    answer = {name: value for name, value in document.items() if name not in ("data", "errors")}
    errors = document.get("errors")
    own = [each for each in errors if _concerns(each, alias)] if isinstance(errors, list) else []
    if own:
        answer["errors"] = own
    if isinstance(data, dict) and alias in data:
        answer["data"] = without_aliases(data[alias], call.selection)
    elif not own:
        return ABSENT
    elif data is None:
        answer[_ALL_NULL] = None
    return answer


def wrapped(calls: list[Call], answers: list[Any], *, batch: bool) -> Any:
    if calls[0].style == "rest":
        return answers[0]
    pairs = zip(calls, [decode_json(each) if type(each) is Raw else each for each in answers], strict=True)
    if calls[0].style.startswith("trpc"):
        documents = [trpc.wrapped(call.variant or "", each, call.wrapping["types"]) for call, each in pairs]
    elif calls[0].style == "jsonrpc":
        documents = [{**call.wrapping, **each} for call, each in pairs if "id" in call.wrapping and type(each) is dict]
    else:
        documents = [{} for _ in range(calls[-1].wrapping["document"] + 1)]
        for call, answer in pairs:
            _add_field(documents[call.wrapping["document"]], call, answer if isinstance(answer, dict) else {})
    return ABSENT if not documents else documents if batch else documents[0]


def _own_document(call: Call, documents: list[Any]) -> Any:
    if call.style != "jsonrpc":
        return documents[call.wrapping["document"]] if call.wrapping["document"] < len(documents) else None
    own_id = call.wrapping.get("id", ABSENT)
    return next((each for each in documents if isinstance(each, dict) and each.get("id") == own_id), None)


def _concerns(error: Any, alias: str) -> bool:
    path = error.get("path") if isinstance(error, dict) else None
    return not isinstance(path, list) or path[:1] in ([], [alias])


def _add_field(document: dict[str, Any], call: Call, answer: dict[str, Any]) -> None:
    for name, value in answer.items():
        if call.style == "persisted":
            document[name] = value
        elif name == "errors":
            document.setdefault("errors", []).extend(_placed(each, call) for each in value)
        elif name == _ALL_NULL:
            document["data"] = None
        elif name != "data":
            document[name] = value
        elif document.setdefault("data", {}) is not None:
            document["data"][call.wrapping["alias"]] = value


def _placed(error: Any, call: Call) -> Any:
    """The error, pointing into this call's document and not the recorded one."""
    if not isinstance(error, dict):
        return error
    error, places = dict(error), call.wrapping["places"]
    if isinstance(error.get("path"), list) and error["path"]:
        error["path"] = [call.wrapping["alias"], *error["path"][1:]]
    if error.get("locations"):
        variable = re.match(r'Variable ["\'](\$\w+)', str(error.get("message")))
        error["locations"] = [places.get(variable[1] if variable else "", places[""])]
    return error
