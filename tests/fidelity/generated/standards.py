"""REST as published standards lay it out."""

from typing import ClassVar

from fidelity.generated.rest import ORIGIN, Got, Rest, Sent, camel, pascal


class Standard(Rest):
    TRAITS: ClassVar = {
        "ending": [""],
        "clock": ["seconds", "milliseconds"],
        "references": ["id"],
        "nesting": ["flat"],
        "search": [None],
        "wrapper": [None],
        "brief_lists": [False],
        "update": ["PATCH"],
        "deleted": ["nothing"],
        "concurrency": [None],
        "invalid_status": [400],
        "duplicate_status": [409],
        "created_status": [201],
    }
    RULES: ClassVar = {"keys": "id"}


class JsonApi(Standard):
    TRAITS: ClassVar = {
        "id_style": ["serial-text", "uuid"],
        "nesting": ["flat", "shallow"],
        "filters": ["jsonapi"],
        "sorts": ["minus"],
        "pages": [("jsonapi", None), ("jsonapi-offset", None)],
        "select": ["fields"],
        "expand": ["include"],
        "invalid_status": [422],
        "extras": [("link",)],
    }
    media_type = "application/vnd.api+json"

    def pointer(self, row):
        return {"type": self.segment(row.kind), "id": row.id}

    def filter_name(self, field):
        return self.name(field.name)

    def _members(self, kind, values):
        named = [(kind.named(name), self.name(name), self.plain(value)) for name, value in values.items()]
        relationships = {name: {"data": value} for field, name, value in named if field.target}
        attributes = {name: value for field, name, value in named if not field.target}
        return {"attributes": attributes} | ({"relationships": relationships} if relationships else {})

    def body(self, op):
        identity = self.pointer(op.row) if op.row else {"type": self.segment(op.kind)}
        return {"data": identity | self._members(op.kind, op.values)}

    def shaping(self, op):
        fields = f"fields[{self.segment(op.kind)}]"
        return [(fields if name == "fields" else name, value) for name, value in super().shaping(op)]

    def send_link(self, op):
        path = self.row_path(op.row, "relationships", self.name(op.others[0].kind.plural))
        return Sent("POST" if op.verb == "link" else "DELETE", path, body={"data": self.plain(op.others)})

    send_unlink = send_link

    def view(self, row, op=None):
        fields = (op and op.select) or row.kind.fields
        resource = self.pointer(row) | self._members(row.kind, {each.name: row.values[each.name] for each in fields})
        if not (op and op.select):
            resource["attributes"] |= self.derived(row) | self.bookkeeping(row)
        return resource | {"links": {"self": ORIGIN + self.row_path(row)}}

    def wrapped(self, op, view):
        return {"data": view}

    def answer(self, op, result):
        if op.verb in {"link", "unlink"}:
            return Got(204)
        got = super().answer(op, result)
        if op.expand:
            rows = result[op.offset : op.offset + (op.size or self.page_size)] if op.verb == "list" else [result]
            related = dict.fromkeys(row.values[each.name] for row in rows for each in op.expand)
            got.body["included"] = [self.view(row) for row in related if row]
        return got

    def give_page(self, op, page):
        links = page.links("self", "first", "prev", "next", "last")
        return Got(200, {"data": page.items, "meta": {"total": page.total}, "links": links})

    def give_error(self, op, error):
        source = {"source": {"pointer": f"/data/attributes/{error.field}"}} if error.field else {}
        said = {"status": str(error.status), "title": error.phrase, "detail": error.message}
        return Got(error.status, {"errors": [said | source]})


class OData(Standard):
    TRAITS: ClassVar = {
        "base": ["/odata", "/odata/v4"],
        "case": ["pascal"],
        "id_style": ["serial", "serial-text"],
        "id_name": ["Id", "ID"],
        "references": ["suffixed"],
        "nesting": ["flat", "shallow"],
        "filters": ["odata"],
        "sorts": ["odata"],
        "pages": [("odata", None)],
        "page_size": [50],
        "search": ["$search", None],
        "select": ["$select"],
        "expand": ["$expand"],
        "concurrency": ["etag", None],
        "extras": [("action",)],
    }
    RULES: ClassVar = {"keys": "id", "soft_delete": False}

    def segment(self, kind):
        return pascal(kind.plural)

    def row_stem(self, row):
        return f"{self.collection_stem(row.kind)}({row.id!r})"

    def parameters(self, op):
        return [*super().parameters(op), *([("$count", True)] if op.size else [])]

    def send_action(self, op):
        return Sent("POST", self.row_path(op.row, f"Default.{pascal(op.action)}"), body={})

    def identity(self, row):
        return ({"@odata.etag": self.etag(row.revision)} if self.concurrency else {}) | super().identity(row)

    def member(self, row, field, expanded):
        return super().member(row, field, False) | super().member(row, field, expanded)

    def _context(self, op):
        return f"{ORIGIN}{self.base}/$metadata#{self.segment(op.kind)}"

    def wrapped(self, op, view):
        return {"@odata.context": f"{self._context(op)}/$entity"} | view

    def answer(self, op, result):
        return Got(204) if op.verb == "update" else super().answer(op, result)

    def give_page(self, op, page):
        count = {"@odata.count": page.total} if op.size else {}
        return Got(200, {"@odata.context": self._context(op), **count, "value": page.items})

    def give_error(self, op, error):
        target = {"target": error.field} if error.field else {}
        return Got(error.status, {"error": {"code": pascal(error.kind), "message": error.message} | target})


class Scim(Standard):
    TRAITS: ClassVar = {
        "base": ["/scim/v2"],
        "case": ["camel"],
        "id_style": ["uuid", "object-id"],
        "filters": ["scim"],
        "sorts": ["scim"],
        "pages": [("scim", None)],
        "select": ["attributes"],
        "expand": [None],
        "update": ["PATCH", "PUT"],
        "concurrency": ["etag", None],
        "extras": [("link",)],
    }
    RULES: ClassVar = {"keys": "id", "soft_delete": False}
    media_type = "application/scim+json"
    _MESSAGES = "urn:ietf:params:scim:api:messages:2.0:"

    def segment(self, kind):
        return pascal(kind.plural)

    def _schemas(self, kind):
        return {"schemas": [f"urn:example:scim:schemas:2.0:{pascal(kind.singular)}"]}

    def pointer(self, row):
        return {"value": row.id}

    def filter_name(self, field):
        return self.name(field.name) + (".value" if field.target else "")

    def body(self, op):
        return self._schemas(op.kind) | self.written(op)

    def _patch(self, op, operations):
        body = {"schemas": [f"{self._MESSAGES}PatchOp"], "Operations": operations}
        return Sent("PATCH", self.row_path(op.row), body=body)

    def send_update(self, op):
        operations = [{"op": "replace", "path": name, "value": value} for name, value in self.written(op).items()]
        return super().send_update(op) if op.replace else self._patch(op, operations)

    def send_link(self, op):
        path = self.name(op.others[0].kind.plural)
        return self._patch(op, [{"op": "add", "path": path, "value": self.plain(op.others)}])

    def send_unlink(self, op):
        tag = op.others[0]
        return self._patch(op, [{"op": "remove", "path": f'{self.name(tag.kind.plural)}[value eq "{tag.id}"]'}])

    def identity(self, row):
        return self._schemas(row.kind) | {"id": row.id}

    def member(self, row, field, expanded):
        value = self.plain(row.values[field.name], self.brief)
        return {} if value in (None, []) else {self.name(field.name): value}

    def brief(self, row):
        return {"value": row.id, "$ref": ORIGIN + self.row_path(row), "display": row.values[row.kind.label.name]}

    def bookkeeping(self, row):
        meta = {"resourceType": pascal(row.kind.singular), "location": ORIGIN + self.row_path(row)}
        meta |= {"created": self.time(row.created), "lastModified": self.time(row.updated)}
        return {"meta": meta | ({"version": self.etag(row.revision)} if self.concurrency else {})}

    def give_page(self, op, page):
        counts = {"totalResults": page.total, "startIndex": page.offset + 1, "itemsPerPage": len(page.items)}
        return Got(200, {"schemas": [f"{self._MESSAGES}ListResponse"], **counts, "Resources": page.items})

    def give_error(self, op, error):
        kind = {"scimType": "uniqueness" if error.kind == "duplicate" else "invalidValue"} if error.field else {}
        said = {"detail": error.message, "status": str(error.status)}
        return Got(error.status, {"schemas": [f"{self._MESSAGES}Error"], **kind, **said})


class PostgRest(Standard):
    """A row has no path of its own: it is a filter on its table, and every answer is a list."""

    TRAITS: ClassVar = {
        "base": ["", "/rest/v1"],
        "case": ["snake"],
        "id_style": ["serial", "uuid"],
        "references": ["suffixed"],
        "filters": ["postgrest"],
        "sorts": ["postgrest"],
        "pages": [("offset", "content-range")],
        "page_size": [1000],
        "select": ["select"],
        "expand": ["select"],
        "extras": [("bulk",)],
    }
    RULES: ClassVar = {"keys": "id", "soft_delete": False}

    def __init__(self, schema, rng):
        super().__init__(schema, rng)
        self.wordings |= {
            "missing": 'null value in column "{field}" violates not-null constraint',
            "invalid": 'invalid input value for enum {field}: "{value}"',
            "duplicate": "Key ({field})=({value}) already exists.",
            "referenced": 'Key (id)=({value}) is still referenced from table "{children}".',
        }

    def segment(self, kind):
        return kind.plural

    def row_path(self, row, *below):
        return self.collection_stem(row.kind)

    def request(self, op):
        sent = super().request(op)
        sent.parameters[:0] = [("id", f"eq.{op.row.id}")] if op.row else []
        sent.headers |= {"Prefer": "return=representation"} if sent.body else {}
        return sent

    def send_bulk(self, op):
        chosen = [("id", f"in.({','.join(str(row.id) for row in op.others)})")]
        return Sent("PATCH", self.list_path(op), chosen, self.written(op))

    def shaping(self, op):
        embedded = [f"{each.name}:{self.schema.resources[each.target].plural}(*)" for each in op.expand]
        columns = ["id", *map(self.field_name, op.select)] if op.select else ["*"]
        return [("select", ",".join(columns + embedded))] if op.select or op.expand else []

    def member(self, row, field, expanded):
        return super().member(row, field, False) | super().member(row, field, expanded)

    def answer(self, op, result):
        if op.verb in {"list", "delete"}:
            return super().answer(op, result)
        rows = result if op.verb == "bulk" else [result]
        return Got(201 if op.verb == "create" else 200, [self.view(row, op) for row in rows])

    def give_error(self, op, error):
        if error.kind == "not_found":
            return Got(204) if op.verb == "delete" else Got(200, [])
        code = {"missing": "23502", "invalid": "22P02", "duplicate": "23505", "referenced": "23503"}[error.kind]
        return Got(error.status, {"code": code, "details": None, "hint": None, "message": error.message})


class Aip(Standard):
    """Google's API Improvement Proposals: a thing's name is its path, and an update names its fields in a mask."""

    TRAITS: ClassVar = {
        "base": ["/v1", "/v1beta"],
        "case": ["camel"],
        "id_style": ["serial-text", "uuid", "cuid"],
        "stamps": [("create_time", "update_time")],
        "nesting": ["deep"],
        "filters": ["aip"],
        "sorts": ["aip"],
        "pages": [("aip", "aip")],
        "select": [None],
        "expand": [None],
        "created_status": [200],
        "extras": [("action",)],
    }
    RULES: ClassVar = {"keys": "chosen", "numbered": False, "inverse_lists": False}

    def name(self, snake):
        return "displayName" if snake == "name" else camel(snake)

    def segment(self, kind):
        return camel(kind.plural)

    def pointer(self, row):
        return self.row_stem(row).removeprefix(f"{self.base}/")

    operand = pointer

    def filter_name(self, field):
        return self.name(field.name)

    def send_create(self, op):
        sent = super().send_create(op)
        for slug in op.kind.of_type("slug"):
            sent.parameters = [(camel(f"{op.kind.singular}_id"), sent.body.pop(slug.name))]
        return sent

    def send_update(self, op):
        body = self.written(op)
        return Sent("PATCH", self.row_path(op.row), [("updateMask", ",".join(body))], body)

    def send_action(self, op):
        return Sent("POST", f"{self.row_path(op.row)}:{op.action}", body={})

    def identity(self, row):
        return {"name": self.pointer(row)}

    def member(self, row, field, expanded):
        return {} if field.is_parent or field.type == "slug" else super().member(row, field, expanded)

    def view(self, row, op=None):
        return {name: value for name, value in super().view(row, op).items() if value}

    def give_deleted(self, op, row):
        return Got(200, self.view(row, op) if row.deleted else {})

    def give_error(self, op, error):
        codes = {
            "not_found": (404, "NOT_FOUND"),
            "duplicate": (409, "ALREADY_EXISTS"),
            "referenced": (400, "FAILED_PRECONDITION"),
        }
        code, status = codes.get(error.kind, (400, "INVALID_ARGUMENT"))
        return Got(code, {"error": {"code": code, "message": error.message, "status": status}})
