"""REST, put together from the tables. Every other convention departs from this one."""

import base64
import hashlib
import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import ClassVar
from urllib.parse import quote, urlencode

from fidelity.generated.envelopes import ERRORS, LISTS, WORDINGS, Failure, Page
from fidelity.generated.queries import FILTERS, PAGINGS, SORTS, text
from fidelity.generated.store import Row

ORIGIN = "https://app.example"
_BY_PAGE = ["django", "link-header", "kaminari", "laravel", "items", "deep"]


@dataclass
class Sent:
    method: str
    path: str
    parameters: list = field(default_factory=list)
    body: object = None
    headers: dict = field(default_factory=dict)

    @property
    def url(self):
        query = urlencode([(name, text(value)) for name, value in self.parameters], safe="$,*():", quote_via=quote)
        return ORIGIN + self.path + (f"?{query}" if query else "")


@dataclass
class Got:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


def pascal(name):
    return name.title().replace("_", "")


def camel(name):
    return name[0] + pascal(name)[1:]


class Rest:
    """A free mix of conventions.

    The seed picks one value of each trait, which becomes an attribute. A subclass narrows `TRAITS` to what its
    convention allows, and overrides what no trait can say.
    """

    TRAITS: ClassVar = {
        "base": ["/api", "/api/v1", "/v2", "/rest"],
        "ending": ["", "", "", "/"],
        "case": ["snake", "camel"],
        "id_style": ["serial", "serial", "serial-text", "uuid", "object-id", "prefixed", "cuid"],
        "id_name": ["id"],
        "clock": ["seconds", "milliseconds", "microseconds", "epoch", "epoch-milliseconds"],
        "stamps": [("created_at", "updated_at"), ("created", "modified"), ("date_added", "last_changed")],
        "references": ["id", "suffixed", "embedded", "url"],
        "nesting": ["flat", "shallow", "deep"],
        "filters": ["plain", "django", "ransack", "jhipster", "brackets", "postgrest", "rsql", "mongo", "aip"],
        "sorts": ["django", "minus", "colon", "pair", "spring", "postgrest"],
        "pages": [("per-page", name) for name in _BY_PAGE]
        + [
            ("offset", "items"),
            ("skip", "deep"),
            ("offset", "link-header"),
            ("cursor", "cursor"),
            ("cursor", "cursor"),
        ],
        "page_size": [10, 20, 25],
        "cursors": ["offset", "opaque"],
        "search": ["q", "search", "query", None],
        "select": ["fields", None],
        "expand": ["expand", "include", None],
        "wrapper": [None, None, "data", "singular"],
        "brief_lists": [False, False, True],
        "update": ["PATCH", "PATCH", "PUT"],
        "deleted": ["nothing", "nothing", "row", "message"],
        "concurrency": [None, None, "etag", "revision"],
        "errors": list(ERRORS),
        "invalid_status": [400, 422],
        "duplicate_status": [409, None],
        "created_status": [201, 201, 200],
        "extras": [("action", "link", "bulk"), ("action", "link"), ("action",), ("link",)],
    }
    # Rules of the schema that the convention fixes.
    RULES: ClassVar = {}
    media_type = "application/json"
    sends_forms = False
    batches = False

    def __init__(self, schema, rng):
        options = {}
        for parent in reversed(type(self).__mro__[:-1]):
            options |= parent.TRAITS
        self.traits = {name: rng.choice(choices) for name, choices in options.items()}
        vars(self).update(self.traits)
        self.wordings = {kind: rng.choice(choices) for kind, choices in WORDINGS.items()}
        self.schema = schema
        self.paging = PAGINGS[self.pages[0]]
        self.operators = list(FILTERS[self.filters].templates)
        self.store = None
        self.salt = ""  # Differs from run to run.
        self.seen = []  # The rows of the last list, for paging after the last one seen.

    # Names and values

    def name(self, snake):
        return {"snake": str, "camel": camel, "pascal": pascal}[self.case](snake)

    def field_name(self, field):
        """A field's name in a write or a filter."""
        if field.target and self.references in {"suffixed", "embedded"}:
            singular = self.schema.resources[field.target].singular
            return self.name(f"{singular}_ids" if field.type == "refs" else f"{field.name}_id")
        return self.name(field.name)

    def filter_name(self, field):
        if field.type == "refs":
            return self.name(self.schema.resources[field.target].singular)
        return self.field_name(field)

    def time(self, seconds):
        if seconds is None:
            return None
        if self.clock.startswith("epoch"):
            return int(seconds if self.clock == "epoch" else seconds * 1000)
        return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=self.clock).replace("+00:00", "Z")

    def plain(self, value, pointer=None):
        """A value with each row in it replaced by `pointer(row)`."""
        if isinstance(value, tuple | list):
            return [self.plain(each, pointer) for each in value]
        return (pointer or self.pointer)(value) if isinstance(value, Row) else value

    def pointer(self, row):
        return ORIGIN + self.row_path(row) if self.references == "url" else row.id

    def operand(self, row):
        return row.id

    def key(self, row):
        """What stands for a row in a path."""
        if row.kind.role == "owner" and self.schema.keys == "slug":
            return row.values[row.kind.of_type("slug")[0].name]
        by_number = row.kind.role == "item" and self.schema.numbered and self.nesting == "deep"
        return row.number if by_number else row.id

    def etag(self, revision):
        return f'W/"{revision}"'

    def cursor(self, op, offset):
        if self.cursors == "offset":
            return base64.b64encode(json.dumps({"offset": offset}).encode()).decode()
        query = self.parameters(replace(op, offset=0, size=None))
        return hashlib.sha256(f"{self.salt}{self.list_path(op)}{query}{offset}".encode()).hexdigest()[:28]

    # Paths

    def segment(self, kind):
        return kind.plural.replace("_", "-")

    def collection_stem(self, kind, parent=None):
        return f"{self.row_stem(parent) if parent else self.base}/{self.segment(kind)}"

    def row_stem(self, row):
        return f"{self.collection_stem(row.kind, row.parent if self.nesting == 'deep' else None)}/{self.key(row)}"

    def list_path(self, op):
        return self.collection_stem(op.kind, op.parent) + self.ending

    def row_path(self, row, *below):
        return "/".join([self.row_stem(row), *map(str, below)]) + self.ending

    # Requests

    def request(self, op):
        sent = getattr(self, f"send_{op.verb}")(op)
        if op.revision is not None and self.concurrency == "etag":
            sent.headers["If-Match"] = self.etag(op.revision)
        return sent

    def send_list(self, op):
        return Sent("GET", self.list_path(op), self.parameters(op))

    def send_get(self, op):
        return Sent("GET", self.row_path(op.row), self.shaping(op))

    def send_create(self, op):
        return Sent("POST", self.list_path(op), body=self.body(op))

    def send_update(self, op):
        return Sent(self.update, self.row_path(op.row), body=self.body(op))

    def send_delete(self, op):
        return Sent("DELETE", self.row_path(op.row))

    def send_action(self, op):
        return Sent("POST", self.row_path(op.row, op.action))

    def send_link(self, op):
        tag = op.others[0]
        body = {self.name(f"{tag.kind.singular}_id"): tag.id}
        return Sent("POST", self.row_path(op.row, self.segment(tag.kind)), body=body)

    def send_unlink(self, op):
        return Sent("DELETE", self.row_path(op.row, self.segment(op.others[0].kind), op.others[0].id))

    def send_bulk(self, op):
        body = {"ids": [row.id for row in op.others], **self.written(op)}
        return Sent("POST", f"{self.collection_stem(op.kind)}/bulk-update{self.ending}", body=body)

    def written(self, op):
        values = {self.field_name(op.kind.named(name)): self.plain(value) for name, value in op.values.items()}
        if op.revision is not None and self.concurrency == "revision":
            values[self.name("lock_version")] = op.revision
        return values

    def body(self, op):
        return {self.name(op.kind.singular): self.written(op)} if self.wrapper == "singular" else self.written(op)

    def parameters(self, op):
        conditions = [(self.filter_name(each), test, self.plain(value, self.operand)) for each, test, value in op.where]
        parameters = FILTERS[self.filters].parameters(conditions) if conditions else []
        parameters += [(self.search, op.search)] if op.search else []
        parameters += SORTS[self.sorts](self.name(op.sort[0].name), op.sort[1]) if op.sort else []
        parameters += [(self.name("show_deleted"), True)] if op.with_deleted else []
        parameters += [(self.paging.size, op.size)] if op.size else []
        parameters += [(self.paging.position, self.position(op))] if op.offset else []
        return parameters + self.shaping(op)

    def position(self, op):
        match self.paging.by:
            case "page":
                return op.offset // (op.size or self.page_size) + self.paging.base
            case "offset":
                return op.offset + self.paging.base
            case "cursor":
                return self.cursor(op, op.offset)
        return self.seen[op.offset - 1].id

    def shaping(self, op):
        chosen = {self.select: op.select, self.expand: op.expand}
        return [(name, ",".join(self.name(each.name) for each in fields)) for name, fields in chosen.items() if fields]

    # Answers

    def answer(self, op, result):
        if op.verb == "list":
            self.seen = result
            return self.give_page(op, self.page(op, result))
        if op.verb == "bulk":
            return Got(200, {"updated": len(result)})
        if op.verb == "delete":
            return self.give_deleted(op, result)
        got = Got(self.created_status if op.verb == "create" else 200, self.wrapped(op, self.view(result, op)))
        if self.concurrency == "etag":
            got.headers["ETag"] = self.etag(result.revision)
        if got.status == 201:
            got.headers["Location"] = ORIGIN + self.row_path(result)
        return got

    def page(self, op, rows):
        size = op.size or self.page_size
        items = [self.view(row, op) for row in rows[op.offset : op.offset + size]]

        def link(offset):
            return self.send_list(replace(op, offset=offset)).url

        return Page(self.name(op.kind.plural), items, len(rows), op.offset, size, link, lambda at: self.cursor(op, at))

    def give_page(self, op, page):
        return Got(200, *LISTS[self.pages[1]](page))

    def give_deleted(self, op, row):
        if self.deleted == "row":
            return Got(200, self.wrapped(op, self.view(row, op)))
        return Got(204) if self.deleted == "nothing" else Got(200, {"message": f"{pascal(op.kind.singular)} deleted"})

    def wrapped(self, op, view):
        return {self.name(op.kind.singular) if self.wrapper == "singular" else "data": view} if self.wrapper else view

    def view(self, row, op=None):
        """The row as `op` shows it. Without one, as it is shown inside another."""
        fields = (op and op.select) or row.kind.fields
        if op and op.verb == "list" and self.brief_lists and not op.select:
            fields = [each for each in fields if each.required or each.type != "text"]
        members = self.identity(row)
        for each in fields:
            members |= self.member(row, each, op is not None and each in op.expand)
        return members if op and op.select else members | self.derived(row) | self.bookkeeping(row)

    def identity(self, row):
        is_chosen = row.kind.role == "owner" and self.schema.keys == "chosen"
        members = {} if is_chosen else {self.id_name: row.id}
        return members | ({"url": self.pointer(row)} if self.references == "url" else {})

    def member(self, row, field, expanded):
        value = row.values[field.name]
        if expanded:
            return {self.name(field.name): self.plain(value, self.view)}
        if self.references == "embedded":
            return {self.name(field.name): self.plain(value, self.brief)}
        return {self.field_name(field): self.plain(value)}

    def brief(self, row):
        shown = [row.kind.label, *row.kind.of_type("slug")]
        return self.identity(row) | {self.name(each.name): row.values[each.name] for each in shown}

    def derived(self, row):
        schema, members = self.schema, {}
        children = self.store.children(row)
        child_kind = schema.resources.get({"owner": "item", "item": "note"}.get(row.kind.role))
        if child_kind and schema.counters:
            members[f"{child_kind.plural}_count"] = len(children)
        if row.kind.role == "owner" and schema.sums:
            members[f"total_{schema.amount}"] = sum(child.values[schema.amount] for child in children)
        if row.kind.role == "owner" and schema.inverse_lists:
            members[f"{child_kind.singular}_ids"] = [child.id for child in children]
        if row.kind.role == "item":
            members[schema.finished_at] = self.time(row.finished)
            members |= {"number": row.number} if schema.numbered else {}
            members |= {"deleted_at": self.time(row.deleted)} if schema.soft_delete else {}
        return {self.name(name): value for name, value in members.items()}

    def bookkeeping(self, row):
        members = dict(zip(self.stamps, (self.time(row.created), self.time(row.updated)), strict=False))
        members |= {"lock_version": row.revision} if self.concurrency == "revision" else {}
        return {self.name(name): value for name, value in members.items()}

    # Errors

    def refusal(self, op, problem, sent):
        row = problem.value if problem.kind == "not_found" else op.row
        kind = row.kind if row else op.kind
        name = self.field_name(problem.field) if problem.field else None
        message = self.wordings[problem.kind].format(
            noun=kind.singular.replace("_", " "),
            Noun=pascal(kind.singular),
            field=name,
            value=problem.value if problem.field else self.key(row),
            choices=", ".join(map(str, problem.field.choices)) if problem.field else "",
            children=self.schema.resources["item"].plural,
        )
        statuses = {"not_found": 404, "referenced": 409, "stale": 412 if self.concurrency == "etag" else 409}
        status = (statuses | {"duplicate": self.duplicate_status}).get(problem.kind) or self.invalid_status
        return self.give_error(op, Failure(problem.kind, status, message, name, sent.path, self.time(self.store.now)))

    def give_error(self, op, error):
        return Got(error.status, ERRORS[self.errors](error))
