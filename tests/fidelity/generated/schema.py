"""What a generated application holds.

Each has *owners* (projects, say) that contain *items*, and may have *people* assigned to items, *tags* on them and
*notes* under them. The seed picks the words, the fields and the rules.
"""

from dataclasses import dataclass, field

# Role: singular, plural, and the name of its main text field.
VOCABULARIES = [
    {
        "owner": "project projects name",
        "item": "ticket tickets title",
        "person": "user users name",
        "tag": "label labels name",
        "note": "comment comments body",
        "fields": "assignee description priority estimate urgent due_date status",
        "states": "open closed waiting",
        "actions": "close reopen closed_at",
    },
    {
        "owner": "shelf shelves name",
        "item": "book books title",
        "person": "author authors full_name",
        "tag": "genre genres label",
        "note": "review reviews text",
        "fields": "author summary edition price signed printed_on availability",
        "states": "available lent repair",
        "actions": "lend return lent_at",
    },
    {
        "owner": "customer customers company",
        "item": "invoice invoices subject",
        "person": "agent agents display_name",
        "tag": "category categories name",
        "note": "memo memos content",
        "fields": "handler details terms amount taxable pay_by state",
        "states": "draft paid disputed",
        "actions": "pay refund paid_at",
    },
    {
        "owner": "site sites title",
        "item": "device devices model_name",
        "person": "technician technicians name",
        "tag": "capability capabilities title",
        "note": "inspection inspections finding",
        "fields": "maintainer remarks rack_unit watts monitored warranty_end condition",
        "states": "running retired faulty",
        "actions": "retire revive retired_at",
    },
    {
        "owner": "course courses title",
        "item": "lesson lessons heading",
        "person": "teacher teachers full_name",
        "tag": "skill skills name",
        "note": "question questions message",
        "fields": "tutor outline level minutes free planned_for stage",
        "states": "draft published review",
        "actions": "publish withdraw published_at",
    },
    {
        "owner": "warehouse warehouses label",
        "item": "shipment shipments reference",
        "person": "driver drivers name",
        "tag": "handling_class handling_classes name",
        "note": "tracking_event tracking_events remark",
        "fields": "courier instructions parcels weight insured deliver_by phase",
        "states": "pending delivered held",
        "actions": "deliver recall delivered_at",
    },
]

_ADJECTIVES = "Amber Brisk Calm Dusty Early Faint Grand Hollow Icy Jolly Keen Lunar Misty Noble Olive Plain".split()  # noqa: SIM905
NOUNS = "anchor bridge canyon delta ember forest garden harbor island jetty".split()  # noqa: SIM905
_ENDINGS = "north south east west one two three prime minor major".split()  # noqa: SIM905


@dataclass(frozen=True)
class Field:
    name: str
    type: str  # name, text, email, slug, color, enum, int, bool, date, ref or refs
    required: bool = False
    unique: bool = False
    default: object = None
    choices: tuple = ()
    target: str | None = None  # The role that a reference points at.
    is_parent: bool = False


@dataclass
class Resource:
    role: str
    singular: str
    plural: str
    fields: list = field(default_factory=list)

    @property
    def label(self):
        """The field by which people know a thing."""
        return self.fields[0]

    @property
    def parent(self):
        return next((each for each in self.fields if each.is_parent), None)

    def of_type(self, *types):
        return [each for each in self.fields if each.type in types]

    def named(self, name):
        return next(each for each in self.fields if each.name == name)


@dataclass
class Schema:
    resources: dict
    state: Field
    finish: str  # The action that moves an item to its second state and stamps `finished_at`.
    resume: str
    finished_at: str
    amount: str
    keys: str  # How an owner is known: "id", by "slug" in paths only, or by a "chosen" slug alone.
    on_owner_delete: str  # "cascade" or "restrict"
    soft_delete: bool
    numbered: bool
    counters: bool
    sums: bool
    inverse_lists: bool
    newest_first: bool


def make_schema(rng, keys=None):
    words = rng.choice(VOCABULARIES)
    roles = [
        role for role in ("person", "tag", "owner", "item", "note") if role in {"owner", "item"} or rng.random() < 0.8
    ]
    resources = {role: Resource(role, *words[role].split()[:2]) for role in roles}
    assignee, text, rank, amount, flag, day, state_name = words["fields"].split()
    states = tuple(words["states"].split())
    state = Field(state_name, "enum", default=states[0], choices=states)
    keys = keys or rng.choice(["id", "id", "slug", "chosen"])
    blank = rng.choice([None, ""])

    def label(role, type="name", unique=True):
        return Field(words[role].split()[2], type, required=True, unique=unique)

    def parent(role):
        return Field(resources[role].singular, "ref", required=True, target=role, is_parent=True)

    def some(*fields):
        return [each for each in fields if rng.random() < 0.7 and each.target in {None, *roles}]

    slug = Field(rng.choice(["slug", "code", "key"]), "slug", required=True, unique=True)
    tags = [Field(resources["tag"].plural, "refs", default=(), target="tag")] if "tag" in roles else []
    fields = {
        "person": [
            label("person", unique=False),
            Field("email", "email", required=True, unique=True),
            *some(Field("role", "enum", default="member", choices=("member", "manager", "guest"))),
            *some(Field("active", "bool", default=True)),
        ],
        "tag": [label("tag"), *some(Field("color", "color", default="#cccccc"))],
        "owner": [
            label("owner"),
            *([slug] if keys != "id" else []),
            Field(text, "text", default=blank),
            *some(Field("visibility", "enum", default="private", choices=("private", "internal", "public"))),
        ],
        "item": [
            label("item", unique=False),
            parent("owner"),
            state,
            Field(amount, "int", default=0, choices=tuple(range(5, 500, 5))),
            *some(Field(text, "text", default=blank), Field(rank, "int", default=2, choices=(1, 2, 3, 4, 5))),
            *some(Field(flag, "bool", default=False), Field(day, "date")),
            *([Field(assignee, "ref", target="person")] if "person" in roles else []),
            *tags,
        ],
        "note": [label("note", "text", False), parent("item"), *some(Field("writer", "ref", target="person"))],
    }
    for role, resource in resources.items():
        resource.fields = fields[role]
    rules = [rng.random() < chance for chance in (0.25, 0.35, 0.6, 0.3, 0.25, 0.3)]
    return Schema(
        resources, state, *words["actions"].split(), amount, keys, rng.choice(["cascade", "restrict"]), *rules
    )


def plain_value(field, rng):
    """A value for any field but a reference."""
    if field.choices:
        return rng.choice(field.choices)
    adjective, noun, ending = rng.choice(_ADJECTIVES), rng.choice(NOUNS), rng.choice(_ENDINGS)
    return {
        "name": f"{adjective} {noun} {ending}",
        "text": f"{adjective} weather near the {ending} {noun}.",
        "email": f"{adjective.lower()}.{noun}@{ending}.example",
        "slug": f"{adjective.lower()}-{noun}",
        "color": f"#{rng.getrandbits(24):06x}",
        "bool": rng.random() < 0.5,
        "date": f"2026-{rng.randint(4, 12):02}-{rng.randint(1, 28):02}",
    }[field.type]
