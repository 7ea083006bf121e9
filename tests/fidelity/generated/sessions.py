"""The two scripts. Both draw on the same steps, with different chance: the probe asks for nothing of a kind that the
training session did not show, but with other rows, values, fields and combinations, and in another order.
"""

from fidelity.generated.schema import NOUNS
from fidelity.generated.store import Op

_TESTS_BY_TYPE = {
    "enum": ("eq", "ne", "in"),
    "int": ("eq", "gt", "gte", "lt", "lte"),
    "bool": ("eq",),
    "name": ("eq", "contains"),
    "email": ("eq",),
    "ref": ("eq", "null"),
}
_PROBE_TASKS = 16


class Script:
    def __init__(self, client, rng):
        self.client, self.rng = client, rng
        self.store, self.schema, self.wire = client.store, client.schema, client.convention
        self.kinds = list(self.schema.resources.values())
        self.items, self.owners = self.schema.resources["item"], self.schema.resources["owner"]

    def train(self):
        """Browse everything; write, and read each write back; meet each error once; delete."""
        self.browse()
        for field, test in self.filters():
            self.query(where=(self.condition(field, test),))
        for field in self.sortable():
            self.query(sort=(field, False))
            self.query(sort=(field, True))
        for step in self.reads() * 2:
            step()
        for kind in self.kinds:
            for fullness in (1, 0, 0.5):
                self.create(kind, fullness)
            for field in self.editable(kind):
                self.update(kind, [field])
        for step in self.item_writes() * 2 + self.errors():
            step()
        for kind in reversed(self.kinds):
            self.delete(kind)
            self.delete_new(kind)

    def probe(self):
        """Independent tasks. Gives the title and the first and last call of each."""
        writes = [self.create, self.create, self.update, self.update, self.delete, self.delete_new]
        steps = [self.combined_queries] * 3 + self.reads() + writes + self.item_writes()
        steps = self.rng.sample(steps, min(len(steps), _PROBE_TASKS)) + self.rng.sample(self.errors(), 3)
        self.rng.shuffle(steps)
        tasks = []
        for step in steps:
            first = len(self.client.entries)
            step()
            tasks.append({"title": step.__name__, "first": first, "last": len(self.client.entries) - 1})
        return tasks

    # What this application can do

    def filters(self):
        fields = [each for each in self.items.fields if not (each.is_parent and self.wire.nesting == "deep")]
        pairs = [(field, test) for field in fields for test in _TESTS_BY_TYPE.get(field.type, ())]
        return [(field, test) for field, test in pairs if test in self.wire.operators and not _is_idle(field, test)]

    def sortable(self):
        return self.items.of_type("name", "int") if self.wire.sorts else []

    def editable(self, kind):
        return [each for each in kind.fields if each.type != "slug" and not each.is_parent]

    def reads(self):
        offered = {
            self.page_through: True,
            self.look_up: True,
            self.search: self.wire.search,
            self.select: self.wire.select,
            self.expand: self.wire.expand and self.wire.references != "embedded",
            self.batch: self.wire.batches,
        }
        return [step for step, is_offered in offered.items() if is_offered]

    def item_writes(self):
        extras = self.wire.extras
        offered = {
            self.rename_owner: True,
            self.finish_and_resume: "action" in extras,
            self.link_and_unlink: "link" in extras and "tag" in self.schema.resources,
            self.bulk: "bulk" in extras,
        }
        return [step for step, is_offered in offered.items() if is_offered]

    def errors(self):
        steps = [self.not_found, self.missing_field, self.invalid_choice, self.duplicate]
        steps += [self.stale_write] if self.wire.concurrency else []
        return steps + ([self.still_referenced] if self.schema.on_owner_delete == "restrict" else [])

    # Choices

    def pick(self, kind, wanted=lambda row: True):
        rows = [row for row in self.store.live(kind.role) if not (row.parent and row.parent.deleted)]
        return self.rng.choice([row for row in rows if wanted(row)] or rows)

    def condition(self, field, test):
        if test == "in":
            return field, test, self.rng.sample(field.choices, 2)
        if test == "null":
            return field, test, self.rng.random() < 0.5
        value = self.pick(self.items, lambda row: row.values[field.name] is not None).values[field.name]
        return field, test, value.split()[1] if test == "contains" else value

    def query(self, **options):
        nested = self.wire.nesting == "deep" or (self.wire.nesting == "shallow" and self.rng.random() < 0.2)
        parent = self.pick(self.owners, lambda row: len(self.store.children(row)) > 2) if nested else None
        self.client.list(self.items, parent, **{"pages": 1} | options)

    # Reads

    def browse(self):
        for kind in self.kinds:
            if kind.parent and self.wire.nesting == "deep":
                for parent in self.store.live(kind.parent.target):
                    self.client.list(kind, parent)
            else:
                self.client.list(kind)
            rows = self.store.live(kind.role)
            # Lists that leave fields out make a thorough visitor open everything.
            opens_all = self.wire.brief_lists and kind.role in {"owner", "item"}
            for row in rows if opens_all else self.rng.sample(rows, 3):
                self.client.get(row)

    def combined_queries(self):
        for count in (1, 2, 1):
            chosen = dict(self.rng.sample(self.filters(), count))
            fields = self.sortable()
            sort = (self.rng.choice(fields), self.rng.random() < 0.5) if fields and self.rng.random() < 0.6 else None
            where = tuple(self.condition(field, test) for field, test in chosen.items())
            self.query(where=where, sort=sort, size=self.rng.choice([None, None, 3, 5]), pages=2)

    def page_through(self):
        self.query(size=self.rng.randint(2, 7), pages=4)
        self.client.list(self.owners, size=self.rng.randint(2, 3))

    def look_up(self):
        row = self.pick(self.kinds[-1])
        self.client.list_around(row)
        while row:
            self.client.get(row)
            row = row.parent

    def search(self):
        for word in self.rng.sample(NOUNS, 2):
            self.query(search=word)

    def select(self):
        plain = [each for each in self.items.fields if not each.target]
        self.query(select=tuple(self.rng.sample(plain, 2)))
        self.client.get(self.pick(self.items), select=tuple(self.rng.sample(plain, 2)))

    def expand(self):
        for field in self.items.of_type("ref"):
            self.client.get(self.pick(self.items), expand=(field,))
        self.query(expand=(self.items.parent,), size=self.rng.randint(2, 5))

    def batch(self):
        self.client.batch([Op("get", kind, self.pick(kind)) for kind in self.rng.sample(self.kinds, 2)])

    # Writes

    def read_back(self, row):
        self.client.get(row)
        self.client.list_around(row)
        if row.parent:
            self.client.get(row.parent)

    def new(self, kind, fullness=0.5):
        values = self.store.invent(kind, self.rng, fullness)
        parent = {kind.parent.name: self.pick(self.schema.resources[kind.parent.target])} if kind.parent else {}
        return values | parent

    def create(self, kind=None, fullness=0.5):
        kind = kind or self.rng.choice([*self.kinds, self.items])
        self.read_back(self.client.create(kind, self.new(kind, fullness)))

    def update(self, kind=None, fields=None):
        kind = kind or self.rng.choice([*self.kinds, self.items])
        row, editable = self.pick(kind), self.editable(kind)
        fields = fields or self.rng.sample(editable, min(2, len(editable)))
        changes = {each.name: self.store.invent_value(kind, each, self.rng) for each in fields}
        omitted = [each.name for each in kind.of_type("text") if not each.required and self.rng.random() < 0.3]
        self.client.get(row)
        self.client.update(row, changes, without=omitted)
        self.client.get(row)

    def rename_owner(self):
        item, label = self.pick(self.items), self.owners.label
        self.client.get(item.parent)
        self.client.update(item.parent, {label.name: self.store.invent_value(self.owners, label, self.rng)})
        self.read_back(item)

    def finish_and_resume(self):
        for action, is_finished in ((self.schema.finish, False), (self.schema.resume, True)):
            row = self.pick(self.items, lambda row, wanted=is_finished: bool(row.finished) == wanted)
            self.client.do(Op("action", self.items, row, action=action))
            self.client.get(row)
        self.query(where=(self.condition(self.schema.state, "eq"),))

    def link_and_unlink(self):
        tags = self.schema.resources["tag"]
        row = self.pick(self.items, lambda row: 0 < len(row.values[tags.plural]) < 3)
        tag = self.pick(tags, lambda tag: tag not in row.values[tags.plural])
        self.client.do(Op("link", self.items, row, others=(tag,)))
        self.client.get(row)
        self.client.do(Op("unlink", self.items, row, others=row.values[tags.plural][:1]))
        self.client.get(row)

    def bulk(self):
        rows, state = self.rng.sample(self.store.live("item"), self.rng.randint(2, 3)), self.schema.state
        self.client.do(Op("bulk", self.items, values={state.name: self.rng.choice(state.choices)}, others=tuple(rows)))
        for row in rows:
            self.client.get(row)

    def delete(self, kind=None):
        """Delete something that others refer to, and look at what became of them."""
        kind = kind or self.rng.choice(self.kinds)
        row = self.pick(kind, self.referrers)
        if kind is self.owners:  # The smallest, to leave enough for later steps.
            row = min(self.store.live("owner"), key=lambda owner: len(self.store.children(owner)) or 99)
        referrers = self.referrers(row)[:2]
        self.client.delete(row)
        self.read_back(row)
        for other in referrers:
            self.client.get(other)
        if row.deleted:
            self.client.list(kind, row.parent if self.wire.nesting == "deep" else None, with_deleted=True)

    def delete_new(self, kind=None):
        kind = kind or self.rng.choice(self.kinds)
        row = self.client.create(kind, self.new(kind))
        self.client.get(row)
        self.client.delete(row)
        self.read_back(row)

    def referrers(self, row):
        def points(value):
            return value is row or (isinstance(value, tuple) and row in value)

        rows = [other for kind in self.kinds for other in self.store.live(kind.role)]
        return [other for other in rows if any(map(points, other.values.values()))]

    # Errors

    def not_found(self):
        for kind in (self.items, self.owners):
            self.client.get(self.store.stranger(kind, self.rng))
        self.client.delete(self.store.stranger(self.items, self.rng))

    def missing_field(self):
        for kind in (self.items, self.owners):
            self.client.create(kind, {name: each for name, each in self.new(kind).items() if name != kind.label.name})

    def invalid_choice(self):
        self.client.create(self.items, self.new(self.items) | {self.schema.state.name: self.rng.choice(NOUNS)})

    def duplicate(self):
        for field in (each for each in self.owners.fields if each.unique):
            taken = {field.name: self.pick(self.owners).values[field.name]}
            self.client.create(self.owners, self.new(self.owners) | taken)

    def stale_write(self):
        row, label = self.pick(self.items), self.items.label
        self.client.get(row)
        for stale in (False, True):
            self.client.update(row, {label.name: self.store.invent_value(self.items, label, self.rng)}, stale=stale)
        self.client.get(row)

    def still_referenced(self):
        row = self.pick(self.owners, self.store.children)
        self.client.delete(row)
        self.client.get(row)


def _is_idle(field, test):
    return test == "null" and field.required
