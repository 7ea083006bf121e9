"""Everything that was learned about an application, as plain data. docs/model.md introduces it.

The learner fills these structures pass by pass. Once a model is served, nothing changes it.
"""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from soundstage._captures.callers import Caller
from soundstage._rules.reasons import Reason
from soundstage._runtime.endpoints import Parameter
from soundstage._values import Expr, Predicate
from soundstage._wire.calls import Style
from soundstage._wire.dialect import Dialect

# Version 2 added `callers`, `dialect` and `transient`.
FORMAT_VERSION = 2


class _Part(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class SortKey(_Part):
    path: list[str]
    descending: bool = False


class Link(_Part):
    """A field that holds another entity's key, or a list of them."""

    type: str
    # The field of the target whose value is held, when that is not the key it is stored under.
    by: str | None = None
    many: bool = False
    # What deleting the target does to the holder. "forget" makes the field unknown.
    on_delete: Literal["clear", "cascade", "keep", "forget"] = "forget"
    # What a cleared single link holds.
    cleared: Expr = []
    # A list that the application keeps sorted.
    order: list[SortKey] = []


class Tally(_Part):
    """A field that counts, or sums a field of, the entities that link to this one."""

    child: str
    via: list[str]
    where: Predicate = []
    sum: str | None = None


class Inverse(_Part):
    """A field that lists the entities whose `via` links to this one."""

    child: str
    via: str
    newest_first: bool = False


class EntityType(_Part):
    key: list[str]
    # Each field's JSON type. Dots join the members of nested objects; a field that starts with $ is never shown.
    fields: dict[str, str] = {}
    # The field that people call an entity by.
    label: str | None = None
    links: dict[str, Link] = {}
    # Computed whenever a row does not hold the field itself.
    derived: dict[str, Expr] = {}
    # When the outer field changes, each inner field is set anew.
    reactions: dict[str, dict[str, Expr]] = {}
    tallies: dict[str, Tally] = {}
    inverses: dict[str, Inverse] = {}
    # Lists that the application leaves out, or nulls, when they are empty.
    when_empty: dict[str, Expr] = {}
    # For a field, the values that the application leaves by itself. Only the write that sets one shows it.
    transient: dict[str, list[str]] = {}
    # Every entity that passes all the tests of one of these lists is known. An empty list is the whole type.
    complete: list[list[Predicate]] = []
    # No entity of the starting state has a key this high.
    key_ceiling: int | None = None


class Member(_Part):
    """One member of a rendered entity: a field, an embedded entity (`view`) or a nested object (`members`)."""

    name: str
    # "$cursor" is the entity's place in the list.
    field: str | None = None
    view: str | None = None
    # With a `field` too, shown only while that holds {}.
    members: list[Member] | None = None
    # Switches, spelled "argument=word". Shown when any of `when` is on and none of `unless`.
    when: list[str] = []
    unless: list[str] = []


class Representation(_Part):
    """One form in which answers show the entities of a type. The file calls it a view."""

    type: str
    members: list[Member]


class Answer(_Part):
    status: int
    body: Expr
    headers: dict[str, Expr] = {}


class Locate(_Part):
    """Finds the entity that arguments name, and calls it `name`."""

    name: str
    type: str
    # Alternatives, each from fields to the arguments that they must equal: [{"id": "{id}"}, {"slug": "{id}"}].
    by: list[dict[str, str]] = []
    # Instead of `by`: always this entity.
    key: str | None = None
    # A link field, and the entity found earlier that it must hold.
    within: tuple[str, str] | None = None
    # Without it, a call that names no entity is refused.
    missing: Answer | None = None
    # A value that stands for every entity of the type, such as "-".
    wildcard: str | None = None
    # Calls also name it by something that no answer shows, so a word that names nothing here may still name one.
    has_other_names: bool = False
    # The call goes on without it, as when a PUT creates.
    optional: bool = False
    # The operation's listing chooses, and the program runs once for each entity. `by` is then one of its filters.
    every: bool = False


class Guard(_Part):
    """A condition that makes the call fail with `answer`. Without one, or if it is unknown, the call is refused."""

    # "page" runs after the listing, and "required" also when an argument that locates is missing. "hidden" passes when
    # unknown. "rejected" holds the values of a write that failed for no known cause. Other kinds only name it.
    kind: str
    subject: str
    when: Expr
    answer: Answer | None = None


class Role(_Part):
    """What one argument does to a list."""

    kind: Literal[
        "filter",
        "search",
        "expression",
        "table",
        "sort",
        "direction",
        "limit",
        "offset",
        "end",
        "page",
        "cursor",
        "last",
        "before",
    ]
    # filter, search: the fields tested, of which any may match. sort: the one field that the argument is named for.
    paths: list[list[str]] = []
    # search: fields that the recording neither shows to be searched nor rules out.
    doubtful: list[list[str]] = []
    # filter: the operator; "spelled" reads it from the value. search: "each contains" wants every word. expression: the
    # meaning of `field:value`. sort: "desc" always descends. offset: "from 1". cursor: its style, as in paging.py.
    operator: str = ""
    # filter: several values must all match.
    every: bool = False
    # Values with a meaning of their own: a predicate, or for a sort its keys. Null is a meaning that is not known.
    cases: dict[str, Any] = {}


class Default(_Part):
    """A test that a list applies unless the call sends one of `unless`, or tests the same field itself."""

    test: Predicate
    unless: list[str] = []


class Listing(_Part):
    type: str
    # The link field of a located entity that holds the items. Otherwise all entities of the type are candidates.
    source: tuple[str, str] | None = None
    # A path from the item, and the located entity that it must lead to.
    within: tuple[list[str], str] | None = None
    defaults: list[Default] = []
    roles: dict[str, Role] = {}
    # Spellings of filter arguments that this API was seen to follow, for arguments that were not recorded, such as
    # "{}__{op}". After "=op" the value holds the operator; after "=contains" it is looked for.
    patterns: list[str] = []
    # Names in sorts and expressions that are not simply a field's.
    aliases: dict[str, list[str]] = {}
    order: list[SortKey] = []
    # Whether a sort with no direction descends.
    descends: bool = False
    # Ties stand in this order, and newer entities before or after them all.
    recorded_order: list[str] = []
    newest_first: bool = False
    # Ties of an explicit sort.
    ties: list[SortKey] = []
    page_size: int | None = None
    # Applies when a page is asked for without a size.
    paged_size: int | None = None
    largest_page: int | None = None
    first_page: int = 1
    # Cursors from the recording, and the offsets that they stand for.
    cursors: dict[str, int] = {}


class Effect(_Part):
    # After "forget", lists of the type are no longer complete.
    kind: Literal["create", "update", "delete", "forget"]
    type: str
    # create: the new entity's name. Otherwise the name of a located or created entity.
    target: str = ""
    # create: a list argument, for each of whose elements one is made.
    each: str | None = None
    # Instead of a target: links to the entities to change.
    among: Expr = []
    # Links to follow from the target first.
    path: list[str] = []
    # For each argument that is sent, the fields that it sets.
    takes: dict[str, dict[str, Expr]] = {}
    # Fields that no argument has set.
    sets: dict[str, Expr] = {}
    # The application stores any other member below this argument as it is sent.
    stores_rest: str | None = None


class Program(_Part):
    answer: Answer
    when: Expr = []
    effects: list[Effect] = []


class Recorded(_Part):
    """A read that no program reproduces. It is replayed until an entity of one of `types` changes."""

    ordinal: int
    arguments: dict[str, Any]
    status: int
    body: Any = None
    headers: dict[str, str] = {}
    types: list[str] = []
    # "base64" for a body that is not text, "none" for no body.
    encoding: str = ""


class Operation(_Part):
    name: str
    method: str
    template: str
    style: Style = "rest"
    # The GraphQL root field or JSON-RPC method.
    variant: str | None = None
    writes: bool = False
    description: str = ""
    # The top-level arguments, as a tool takes them.
    parameters: dict[str, Parameter] = {}
    # Each argument that a recorded write sent, and whether all of them sent it.
    sent: dict[str, bool] = {}
    body_type: str | None = None
    # Values of the Accept header that ask for another form of the answer. Only these are the argument `@accept`.
    accepts: list[str] = []
    # The GraphQL selection that a tool call asks for.
    selection: str = ""
    # A list argument: the operation runs once for each of its elements.
    each: str | None = None
    locate: list[Locate] = []
    guards: list[Guard] = []
    listing: Listing | None = None
    # The first whose `when` holds runs.
    programs: list[Program] = []
    # Arguments that turn members on, with their known words, and arguments that name the members wanted.
    switches: dict[str, list[str]] = {}
    selects: dict[str, list[str]] = {}
    # Arguments that each ask for one member, and may name the members wanted inside it.
    embeds: dict[str, str] = {}
    # An argument that names members to leave out.
    omits: str | None = None
    # Arguments with no effect: for the listed values, or for any value when null.
    ignores: dict[str, list[str] | None] = {}
    recordings: list[Recorded] = []
    withheld: Reason | None = None
    # The records that it was learned from, those that replay confirmed, and the first that it contradicted.
    records: list[int] = []
    confirmed_by: list[int] = []
    contradicted_by: int | None = None


class Model(_Part, kw_only=True):
    format: Literal["soundstage-model"]
    version: int
    name: str
    origin: str
    other_origins: list[str] = []
    # When episodes start, in seconds since the Unix epoch.
    clock: int = 0
    # How text sorts, and whether null comes before every value.
    collation: Literal["binary", "caseless", "natural"] = "caseless"
    nulls_first: bool = True
    # A selection that goes below a link, as `author.name` does, shows the linked entity in place of its key.
    selections_embed: bool = False
    callers: list[Caller] = []
    dialect: Dialect | None = None
    types: dict[str, EntityType] = {}
    views: dict[str, Representation] = {}
    operations: list[Operation] = []
    # The next value of each serial number.
    sequences: dict[str, int] = {}
    # The starting state: type, then key, then fields. "$absent" lists the fields that the application leaves out.
    entities: dict[str, dict[str, dict[str, Any]]] = {}
    # Only stored models hold this. Nothing reads it, and it is no part of the model's identity.
    estimate: dict[str, Any] | None = None
