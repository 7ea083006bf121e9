"""Conventions in which a call has a name, and no path of its own or one that is a verb."""

import base64
from typing import ClassVar

from fidelity.generated.rest import Got, Rest, Sent, camel, pascal


class Calls(Rest):
    TRAITS: ClassVar = {
        "ending": [""],
        "references": ["suffixed", "embedded"],
        "nesting": ["flat"],
        "select": [None],
        "expand": [None],
        "wrapper": [None],
        "update": ["PATCH"],
        "concurrency": [None, None, "revision"],
        "created_status": [200],
    }

    def verb(self, op):
        tag = op.others[0].kind.singular if op.others else ""
        names = {"action": op.action, "link": f"add_{tag}", "unlink": f"remove_{tag}", "bulk": "update_many"}
        return names.get(op.verb, op.verb)

    def key_name(self, kind):
        return kind.of_type("slug")[0].name if kind.role == "owner" and self.schema.keys != "id" else "id"

    def arguments(self, op):
        if op.verb == "list":
            return dict(self.parameters(op))
        arguments = {self.key_name(op.kind): self.key(op.row)} if op.row else {}
        if op.verb == "bulk":
            arguments["ids"] = [row.id for row in op.others]
        elif op.others:
            arguments[self.name(f"{op.others[0].kind.singular}_id")] = op.others[0].id
        return arguments | self.written(op)


class VerbPaths(Calls):
    """Slack's way: /api/things.list, and status 200 even for an error."""

    TRAITS: ClassVar = {
        "case": ["snake"],
        "filters": ["plain"],
        "sorts": ["pair"],
        "pages": [("cursor", "slack"), ("per-page", "kaminari")],
        "wrapper": ["singular"],
        "deleted": ["message"],
        "joiner": [".", "/"],
        "always_ok": [True, False],
    }

    def request(self, op):
        path = f"{self.base}/{op.kind.plural}{self.joiner}{self.name(self.verb(op))}"
        if op.verb in {"list", "get"}:
            return Sent("GET", path, list(self.arguments(op).items()))
        return Sent("POST", path, body=self.arguments(op))

    def answer(self, op, result):
        return Got(200, {"ok": True} | super().answer(op, result).body)

    def give_error(self, op, error):
        body = {"ok": False, "error": error.kind, "detail": error.message}
        return Got(200 if self.always_ok else error.status, body)


class JsonRpc(Calls):
    TRAITS: ClassVar = {
        "base": ["/jsonrpc", "/api/rpc"],
        "filters": ["triples", "object", "mongo"],
        "sorts": ["pair", "object", "minus"],
        "pages": [("offset", "items"), ("offset", "link-header"), ("cursor", "cursor")],
        "dotted": [True, False],
        "creates_give_id": [True, False],
    }
    batches = True
    call_id = 0

    def request(self, op):
        self.call_id += 1
        noun = op.kind.plural if op.verb == "list" and not self.dotted else op.kind.singular
        method = f"{noun}.{self.name(self.verb(op))}" if self.dotted else camel(f"{self.verb(op)}_{noun}")
        body = {"jsonrpc": "2.0", "id": self.call_id, "method": method, "params": self.arguments(op)}
        return Sent("POST", self.base, body=body)

    def answer(self, op, result):
        if op.verb == "delete" or (self.creates_give_id and op.verb not in {"list", "get"}):
            value = result.id if op.verb == "create" else True
        else:
            value = super().answer(op, result).body
        return Got(200, {"jsonrpc": "2.0", "id": self.call_id, "result": value})

    def give_error(self, op, error):
        code = -32602 if error.kind in {"missing", "invalid"} else -32000 - error.status % 100
        return Got(200, {"jsonrpc": "2.0", "id": self.call_id, "error": {"code": code, "message": error.message}})


class Relay(Calls):
    """GraphQL with Relay's connections and mutation payloads. A narrowed read also takes an alias and a fragment."""

    TRAITS: ClassVar = {
        "base": ["/graphql", "/api/graphql"],
        "case": ["camel"],
        "id_style": ["global", "uuid", "serial-text"],
        "clock": ["seconds", "milliseconds"],
        "references": ["embedded"],
        "filters": ["object", "hasura"],
        "sorts": ["object", "enum"],
        "pages": [("relay", None)],
        "cursors": ["offset"],
        "select": ["selection"],
        "brief_lists": [False],
        "edges": [True, False],
        "user_errors": [True, False],
        "extras": [("action", "link"), ("action",)],
    }
    RULES: ClassVar = {"keys": "id"}

    def cursor(self, op, offset):
        return base64.b64encode(f"arrayconnection:{offset - 1}".encode()).decode()

    def shaping(self, op):
        return []

    def _field(self, op):
        if op.verb in {"list", "get"}:
            return camel(op.kind.plural if op.verb == "list" else op.kind.singular)
        return camel(f"{self.verb(op)}_{op.kind.singular}")

    def _response_key(self, op):
        return "found" if op.select and op.verb == "get" else self._field(op)

    def _selection(self, op):
        def select(field):
            target = self.schema.resources.get(field.target)
            return self.name(field.name) + (f" {{ id {self.name(target.label.name)} }}" if target else "")

        sample = self.store.rows[op.kind.role][0]
        rest = [] if op.select else [*self.derived(sample), *self.bookkeeping(sample)]
        return " ".join(["id", *map(select, op.select or op.kind.fields), *rest])

    def _payload(self, op, selection):
        if op.verb == "get":
            return selection
        if op.verb == "list":
            nodes = f"edges {{ cursor node {{ {selection} }} }}" if self.edges else f"nodes {{ {selection} }}"
            return f"totalCount {nodes} pageInfo {{ hasNextPage endCursor }}"
        changed = "deletedId" if op.verb == "delete" else f"{camel(op.kind.singular)} {{ {selection} }}"
        return changed + " userErrors { field message }" * self.user_errors

    def request(self, op):
        reads, field, type_name = op.verb in {"list", "get"}, self._field(op), pascal(op.kind.singular)
        variables = self.arguments(op) if reads else {"input": self.arguments(op)}
        title = field[0].upper() + field[1:]
        types = {"id": "ID!", "first": "Int", "showDeleted": "Boolean", "input": f"{title}Input!"}
        types |= {"filter": f"{type_name}Filter", "where": f"{type_name}Filter", "orderBy": f"{type_name}Order"}
        declared = ", ".join(f"${name}: {types.get(name, 'String')}" for name in variables).join("()")
        passed = ", ".join(f"{name}: ${name}" for name in variables).join("()")
        declared, passed = (declared, passed) if variables else ("", "")
        selection, alias, fragment = self._selection(op), "", ""
        if self._response_key(op) != field:
            selection, alias, fragment = "...Parts", "found: ", f" fragment Parts on {type_name} {{ {selection} }}"
        call = f"{alias}{field}{passed} {{ {self._payload(op, selection)} }}"
        document = f"{'query' if reads else 'mutation'} {title}{declared} {{ {call} }}{fragment}"
        return Sent("POST", self.base, body={"query": document, "variables": variables})

    def answer(self, op, result):
        value = super().answer(op, result).body
        if op.verb not in {"list", "get"}:
            value = {"deletedId": result.id} if op.verb == "delete" else {camel(op.kind.singular): value}
            value |= {"userErrors": []} if self.user_errors else {}
        return Got(200, {"data": {self._response_key(op): value}})

    def give_page(self, op, page):
        edges = [{"cursor": page.cursor(at), "node": node} for at, node in enumerate(page.items, page.offset + 1)]
        info = {"hasNextPage": page.more, "endCursor": edges[-1]["cursor"] if edges else None}
        nodes = {"edges": edges} if self.edges else {"nodes": page.items}
        return Got(200, {"totalCount": page.total, **nodes, "pageInfo": info})

    def give_error(self, op, error):
        key = self._response_key(op)
        if op.verb == "get":
            return Got(200, {"data": {key: None}})
        if self.user_errors:
            said = {"field": ["input", error.field or "id"], "message": error.message}
            changed = "deletedId" if op.verb == "delete" else camel(op.kind.singular)
            return Got(200, {"data": {key: {changed: None, "userErrors": [said]}}})
        said = {"message": error.message, "path": [key], "extensions": {"code": error.kind.upper()}}
        return Got(200, {"data": {key: None}, "errors": [said]})
