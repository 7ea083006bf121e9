"""A help desk on Parse Server's GraphQL API, over MongoDB: its classes, errors and starting state."""

from soundstage import App

app = App()
api = app.graphql("/graphql", schema="schema.graphql")

# Each class's own fields. A field that is not set is stored as None.
FIELDS = {
    "user": ("username", "email", "emailVerified", "displayName", "team"),
    "customer": ("name", "email", "company", "plan", "seats"),
    "label": ("name", "colour", "description"),
    "ticket": (
        "subject",
        "description",
        "status",
        "priority",
        "dueAt",
        "closedAt",
        "resolution",
        "reopenCount",
        "customer",
        "assignee",
        "labels",
    ),
    "comment": ("body", "internal", "author", "ticket"),
}
POINTERS = {"customer": "customer", "assignee": "user", "author": "user", "ticket": "ticket"}
DATES = ("createdAt", "updatedAt", "dueAt", "closedAt")

# Nothing cascades: a pointer to a deleted object stays, and reads as null.
app.table("user", key="objectId", label="username")
app.table("customer", key="objectId", label="name")
app.table("label", key="objectId", label="name")
app.table(
    "ticket", key="objectId", label="subject", links={"customer": "customer", "assignee": "user", "labels": "label"}
)
app.table("comment", key="objectId", label="body", links={"ticket": "ticket", "author": "user"})


class ParseError(Exception):
    """An error with one of Parse's numeric codes."""

    def __init__(self, code, message):
        super().__init__(message)
        self.code, self.message = code, message


class DatabaseError(ParseError):
    """MongoDB rejected the query."""

    def __init__(self):
        super().__init__(1, "Internal server error")


def not_found():
    return ParseError(101, "Object not found.")


def internal_error():
    return ParseError(1, "Internal server error")


def stored_value(name, value):
    if name == "labels":
        return sorted(edge["node"]["objectId"] for edge in value["edges"])
    return value["objectId"] if name in POINTERS and value else value


def full_nodes(recorded, table):
    """The nodes of the unsorted, unfiltered lists that selected every field, in the database's own order."""
    wanted = {"objectId", "createdAt", "updatedAt", *FIELDS[table]}
    for call in recorded.reads("/graphql", table + "s"):
        if call.sent.get("where") or call.sent.get("order"):
            continue
        for edge in (call.json or {}).get("edges") or []:
            node = edge.get("node") or {}
            if wanted <= node.keys() and "ACL" in node:
                yield {name: stored_value(name, node[name]) for name in sorted(wanted)}


@app.start
def start(recorded, store):
    for table in FIELDS:
        for row in full_nodes(recorded, table):
            store.fill(table, row)
