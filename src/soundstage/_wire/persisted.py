"""Persisted GraphQL queries: the client sends a hash or an id in place of the document."""

from __future__ import annotations

from typing import Any

# Where clients put the id, if not in `extensions` as Apollo's do. Most count only beside GraphQL's own members.
_SURE_MEMBERS = ("documentId", "doc_id")
_ID_MEMBERS = (*_SURE_MEMBERS, "queryId", "query_id", "query_hash", "sha256Hash", "operationId", "hash", "id")
_MEMBERS = {"query", "variables", "operationName", "extensions", "features", *_ID_MEMBERS}
# The name of the parameter that holds what `naming_members` gives.
QUERY_MEMBERS = "$persisted"
# On this answer an Apollo client sends the document.
NOT_FOUND = {"errors": [{"message": "PersistedQueryNotFound", "extensions": {"code": "PERSISTED_QUERY_NOT_FOUND"}}]}


def hash_in(document: Any) -> str | None:
    if not isinstance(document, dict):
        return None
    if isinstance(extensions := document.get("extensions"), dict) and type(extensions.get("persistedQuery")) is dict:
        found = extensions["persistedQuery"].get("sha256Hash")
    elif document.keys() & _SURE_MEMBERS or ("variables" in document and document.keys() <= _MEMBERS):
        by_name = None if document.get("query") else document.get("operationName")
        found = next((document[name] for name in _ID_MEMBERS if name in document), by_name)
    else:
        return None
    return str(found) if type(found) in (str, int) else None


def naming_members(document: dict[str, Any]) -> dict[str, Any]:
    """What a call must send, beside its variables, to ask for the same query."""
    kept = {name: document[name] for name in ("operationName", *_ID_MEMBERS) if document.get(name) is not None}
    if isinstance(extensions := document.get("extensions"), dict) and "persistedQuery" in extensions:
        kept["extensions"] = {"persistedQuery": extensions["persistedQuery"]}
    return kept


def asks_for_document(answer: Any) -> bool:
    errors = answer.get("errors") if isinstance(answer, dict) else None
    return bool(errors) and "persistedquerynotfound" in str(errors).lower().replace("_", "")
