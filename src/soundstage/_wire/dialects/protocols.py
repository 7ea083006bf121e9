"""Where an application speaks tRPC, and which GraphQL queries it has persisted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._values import listed
from soundstage._wire import conventions, persisted, superjson, trpc
from soundstage._wire.arguments import BODY
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.dialect import Dialect
from soundstage._wire.words import words

_SIGNS_OF_A_HASH = (b"persistedQuery", b"variables", b"documentId", b"doc_id")


def find_trpc(dialect: Dialect, exchanges: Sequence[Exchange]) -> None:
    answers = [(each, answer) for each in exchanges for answer in _trpc_answers(each)]
    dialect.trpc = sorted({trpc.mount_of(each.path) for each, _ in answers})
    contents = [(name, answer.get("error") or answer["result"].get("data")) for _, (name, answer) in answers]
    if contents and all(superjson.is_envelope(content) for _, content in contents):
        dialect.superjson = superjson.types_in(contents)


def is_trpc(exchange: Exchange) -> bool:
    """Of an exchange under a tRPC path. Where that path is only /api, other routes may lie beside the procedures."""
    is_dedicated = "trpc" in trpc.mount_of(exchange.path).lower()
    return is_dedicated or trpc.is_batch(exchange.query) or trpc.is_answer(answer_body(exchange.response))


def _trpc_answers(exchange: Exchange) -> list[tuple[str, Any]]:
    """Each after its procedure's name. None unless the request and the answer both have tRPC's form."""
    is_batch = trpc.is_batch(exchange.query)
    if not (is_batch or "trpc" in trpc.mount_of(exchange.path).lower() or exchange.query.startswith("input=")):
        return []
    body, names = answer_body(exchange.response), trpc.procedure_of(exchange.path).split(",")
    answers = listed(body) if is_batch else [body]
    fits = len(answers) == len(names) and all(map(trpc.is_answer, answers))
    return list(zip(names, answers, strict=True)) if fits else []


def find_persisted(dialect: Dialect, exchanges: Sequence[Exchange]) -> None:
    sent = [each for exchange in exchanges for each in _hashed_documents(exchange)]
    for digest, document, _ in sent:
        if isinstance(document.get("query"), str) and document["query"]:
            dialect.documents.setdefault(digest, document["query"])
    for digest, document, answer in sent:
        if digest not in dialect.documents and digest not in dialect.persisted and isinstance(answer.get("data"), dict):
            name = _name(str(document.get("operationName") or ""), next(iter(answer["data"]), "query"))
            dialect.persisted[digest] = f"{name}_{digest[-8:]}" if name in dialect.persisted.values() else name


def _name(operation_name: str, field: str) -> str:
    """The client's own name for it, unless only the root field has a verb that says what it does."""
    has_verb = [not conventions.WRITE_VERBS.isdisjoint(words(each)) for each in (operation_name, field)]
    return field if not operation_name or has_verb == [False, True] else operation_name


def _hashed_documents(exchange: Exchange) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    spelled = exchange.query.encode("utf-8", "replace") + (exchange.request.body or b"")
    if not any(sign in spelled for sign in _SIGNS_OF_A_HASH):
        return
    for call in recorded_calls(exchange, named=False)[0]:
        documents = call.body[BODY] if isinstance(call.body.get(BODY), list) else [call.body or call.query]
        hashes = [persisted.hash_in(each) for each in documents]
        answers = listed(answer_body(exchange.response)) if any(hashes) else []
        for digest, document, answer in zip(hashes, documents, answers, strict=False):
            if digest and isinstance(answer, dict):
                yield digest, document, answer
