"""What a generated application does, apart from how it is spelled on the wire."""

import base64
import operator
import string
import uuid
from collections import Counter
from dataclasses import dataclass, field

from fidelity.generated.schema import Resource, plain_value

_FIRST_SEEDED = 1_748_768_400  # 2025-06-01
_STARTING_COUNTS = {"person": 5, "tag": 5, "owner": 4, "item": 16, "note": 14}
_ALPHANUMERIC = string.ascii_letters + string.digits

ID_STYLES = {
    "serial": lambda kind, serial, rng: serial,
    "serial-text": lambda kind, serial, rng: str(1000 + serial),
    "uuid": lambda kind, serial, rng: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
    "object-id": lambda kind, serial, rng: f"{rng.getrandbits(96):024x}",
    "prefixed": lambda kind, serial, rng: f"{kind.singular[:3]}_{''.join(rng.choices(_ALPHANUMERIC, k=14))}",
    "cuid": lambda kind, serial, rng: "c" + "".join(rng.choices(string.ascii_lowercase + string.digits, k=24)),
    "global": lambda kind, serial, rng: base64.b64encode(f"{kind.singular.title()}:{serial}".encode()).decode(),
}

_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


@dataclass(eq=False)
class Row:
    kind: Resource
    id: object
    values: dict = field(default_factory=dict)
    number: int = 0
    revision: int = 1
    created: float = 0
    updated: float = 0
    finished: float | None = None
    deleted: float | None = None

    @property
    def parent(self):
        return self.values.get(self.kind.parent.name) if self.kind.parent else None


@dataclass
class Op:
    """One thing that a client asks for. References are given as rows."""

    verb: str  # list, get, create, update, delete, action, link, unlink or bulk
    kind: Resource
    row: Row | None = None
    values: dict = field(default_factory=dict)
    parent: Row | None = None  # For a nested list or create.
    where: tuple = ()  # Of (field, operator, value).
    search: str | None = None
    sort: tuple | None = None  # (field, descending)
    size: int | None = None
    offset: int = 0
    select: tuple = ()
    expand: tuple = ()
    with_deleted: bool = False
    replace: bool = False
    revision: int | None = None
    action: str | None = None
    others: tuple = ()  # The tag to link, or the rows to change in bulk.


class Problem(Exception):
    """`kind` is not_found, missing, invalid, duplicate, stale or referenced."""

    def __init__(self, kind, field=None, value=None):
        self.kind, self.field, self.value = kind, field, value


class Store:
    def __init__(self, schema, id_style, rng):
        self.schema, self.id_style, self.rng = schema, id_style, rng
        self.rows = {role: [] for role in schema.resources}
        self.now = _FIRST_SEEDED
        self._serials = Counter()
        for role, kind in schema.resources.items():
            for _ in range(_STARTING_COUNTS[role]):
                self.now += rng.randint(3600, 200_000) + rng.random()
                self._create(Op("create", kind, values=self.invent(kind, rng, 0.8)))

    def live(self, role):
        return [row for row in self.rows.get(role, ()) if not row.deleted]

    def children(self, row):
        role = {"owner": "item", "item": "note"}.get(row.kind.role)
        return [child for child in self.live(role) if child.parent is row]

    def invent(self, kind, rng, fullness):
        """Valid values for a new row: the required ones, and each other one with the chance `fullness`."""
        chosen = [each for each in kind.fields if rng.random() < fullness or each.required]
        return {each.name: self.invent_value(kind, each, rng) for each in chosen}

    def invent_value(self, kind, field, rng):
        if field.type == "ref":
            return rng.choice(self.live(field.target))
        if field.type == "refs":
            return tuple(rng.sample(self.live(field.target), rng.randint(1, 2)))
        while True:
            value = plain_value(field, rng)
            if field.type not in {"name", "slug", "email"} or not self._holders(kind, field, value):
                return value

    def stranger(self, kind, rng):
        """A row that never existed."""
        serial = rng.randint(900, 9999)
        values = self.invent(kind, rng, 0)
        return Row(kind, self._id(kind, serial, values, rng), values, number=serial)

    def apply(self, op):
        for row in (op.parent, op.row):
            if row is not None and row not in self.rows[row.kind.role]:
                raise Problem("not_found", value=row)
        if op.revision is not None and op.revision != op.row.revision:
            raise Problem("stale")
        return getattr(self, f"_{op.verb}")(op)

    def _list(self, op):
        """Every match, in order. Paging is the convention's."""
        rows = self.rows[op.kind.role] if op.with_deleted else self.live(op.kind.role)
        rows = [row for row in rows if op.parent in {None, row.parent}]
        rows = [row for row in rows if all(_holds(row.values[each.name], *test) for each, *test in op.where)]
        if op.search:
            texts = op.kind.of_type("name", "text")
            rows = [row for row in rows if any(_holds(row.values[each.name], "contains", op.search) for each in texts)]
        if self.schema.newest_first:
            rows.reverse()
        if op.sort:
            rows.sort(key=lambda row: row.values[op.sort[0].name], reverse=op.sort[1])
        return rows

    def _get(self, op):
        return op.row

    def _create(self, op):
        kind = op.kind
        given = op.values | ({kind.parent.name: op.parent} if op.parent else {})
        values = {each.name: each.default for each in kind.fields} | given
        self._validate(kind, values, None)
        self._serials[kind.role] += 1
        row = Row(kind, self._id(kind, self._serials[kind.role], values, self.rng), revision=0, created=self.now)
        self._assign(row, values)
        self._serials[row.parent] += 1
        row.number = self._serials[row.parent]
        self.rows[kind.role].append(row)
        return row

    def _update(self, op):
        reset = {each.name: each.default for each in op.kind.fields if op.replace and not each.required}
        values = op.row.values | reset | op.values
        self._validate(op.kind, values, op.row)
        return self._assign(op.row, values)

    def _action(self, op):
        state = self.schema.state
        return self._assign(op.row, {state.name: state.choices[op.action == self.schema.finish]})

    def _link(self, op):
        name = op.kind.of_type("refs")[0].name
        return self._assign(op.row, {name: op.row.values[name] + op.others})

    def _unlink(self, op):
        name = op.kind.of_type("refs")[0].name
        return self._assign(op.row, {name: tuple(tag for tag in op.row.values[name] if tag not in op.others)})

    def _bulk(self, op):
        return [self._assign(row, op.values) for row in self.rows[op.kind.role] if row in op.others]

    def _delete(self, op):
        row = op.row
        if row.kind.role == "item" and self.schema.soft_delete:
            row.deleted = self.now
        elif row.kind.role == "owner" and self.schema.on_owner_delete == "restrict" and self.children(row):
            raise Problem("referenced")
        else:
            self._remove(row)
        return row

    def _remove(self, gone):
        self.rows[gone.kind.role].remove(gone)
        for row in [row for rows in self.rows.values() for row in rows]:
            if row.parent is gone:
                self._remove(row)
                continue
            for name, value in row.values.items():
                if isinstance(value, tuple):
                    row.values[name] = tuple(other for other in value if other is not gone)
                elif value is gone:
                    row.values[name] = None

    def _assign(self, row, values):
        row.values |= values
        row.updated, row.revision = self.now, row.revision + 1
        state = self.schema.state
        is_finished = row.values.get(state.name) == state.choices[1]
        row.finished = (row.finished or self.now) if is_finished else None
        return row

    def _validate(self, kind, values, row):
        for each in kind.fields:
            value = values[each.name]
            if each.required and value is None:
                raise Problem("missing", each)
            if each.type == "enum" and value not in each.choices:
                raise Problem("invalid", each, value)
            if each.unique and set(self._holders(kind, each, value)) - {row}:
                raise Problem("duplicate", each, value)

    def _holders(self, kind, field, value):
        return [row for row in self.rows[kind.role] if row.values[field.name] == value]

    def _id(self, kind, serial, values, rng):
        if kind.role == "owner" and self.schema.keys == "chosen":
            return values[kind.of_type("slug")[0].name]
        return ID_STYLES[self.id_style](kind, serial, rng)


def _holds(value, test, operand):
    match test:
        case "eq":
            return operand in value if isinstance(value, tuple) else value == operand
        case "ne":
            return value != operand
        case "in":
            return value in operand
        case "null":
            return (value is None) == operand
        case "contains":
            return operand.lower() in (value or "").lower()
    return value is not None and _ORDERINGS[test](value, operand)
