"""The root fields. Parse generates the same five for every class."""

from . import writes
from .invalid import reject_date
from .main import FIELDS, DatabaseError, ParseError, api
from .values import BadDate, class_name, decode
from .views import connection, view

SELECTIONS = {
    "user": "username email displayName team",
    "customer": "name email company plan seats",
    "label": "name colour description",
    "ticket": "subject description status priority dueAt closedAt resolution reopenCount customer { id name } "
    "assignee { id username } labels(order: name_ASC) { count edges { node { id name } } }",
    "comment": "body internal author { id username } ticket { id subject }",
}
FIELD_HELP = {
    "user": "username and password (both required), email, displayName, team. Usernames and emails are unique.",
    "customer": "name and email (both required), company, plan (default free), seats.",
    "label": "name (required), colour (default #888888), description.",
    "ticket": "subject (required), description, status (open, the default, pending or closed), priority (default 3), "
    "dueAt (ISO 8601), customer and assignee as {link: ID}, labels as {add: [ID], remove: [ID]}.",
    "comment": "body (required), internal (default false), ticket and author as {link: ID}.",
}
LIST_HELP = (
    "`where` maps a field to constraints: equalTo, notEqualTo, lessThan, greaterThan (also ...OrEqualTo), in, notIn, "
    'exists, matchesRegex (options "i" ignores case). A link takes {have: WHERE}, {haveNot: WHERE} or {exists: false}. '
    "AND, OR and NOR take lists. `order` is a list such as [createdAt_DESC]. A page holds at most 25: use `first` with "
    "`skip`, or with `after` set to pageInfo.endCursor. `count` is the total. Ties can change places between pages."
)
LIST_PARAMETERS = {
    "where": {"type": ["object", "null"], "description": 'Such as {"objectId": {"in": ["abc"]}}.'},
    "order": {"type": ["array", "string", "null"], "description": "A list of FIELD_ASC or FIELD_DESC."},
    "first": {"type": ["integer", "null"], "description": "Page size, at most 25."},
    "skip": {"type": ["integer", "null"], "description": "Rows to pass over."},
    "after": {"type": ["string", "null"], "description": "The previous page's pageInfo.endCursor."},
}
PAGE_SELECTION = "{ count pageInfo { hasNextPage endCursor } edges { node %s } }"


def route(register, field, name, summary, nullable=False, **options):
    """Register a handler whose ParseErrors become GraphQL errors."""

    def decorate(handler):
        def guarded(call, store):
            call.ignore("options", "options.*")  # Read preferences.
            try:
                return handler(call, store)
            except BadDate as error:
                reject_date(call, error.args[0])
            except ParseError as error:
                call.error(error.message, nullable=nullable, extensions={"code": error.code})

        register(field, name=name, summary=summary, **options)(guarded)
        return handler

    return decorate


def payload(call, **members):
    return members | {"clientMutationId": call.arguments["input"].get("clientMutationId")}


def add_queries(table, selection):
    @route(api.query, table, f"get_{table}", f"Read one {table} by its `id` or objectId.", selection=selection)
    def get(call, store):
        return view(store, table, writes.existing(store, table, call.arguments["id"]))

    summary = f"List {table}s, whose fields are {', '.join(FIELDS[table])}, id, createdAt and updatedAt. {LIST_HELP}"
    page = PAGE_SELECTION % selection

    @route(api.query, f"{table}s", f"list_{table}s", summary, selection=page, parameters=LIST_PARAMETERS)
    def find(call, store):
        try:
            return connection(store, table, call.arguments)
        except DatabaseError:
            if "edges" in call.selection or "pageInfo" in call.selection:  # Fetching words it unlike counting.
                raise ParseError(1, "An internal server error occurred") from None
            raise


def add_mutations(table, selection):
    def mutation(verb, summary):
        shown = f"{{ {table} {selection} }}"
        return route(api.mutation, verb + table.title(), f"{verb}_{table}", summary, nullable=True, selection=shown)

    def answer(call, store, row):
        return payload(call, **{table: view(store, table, row)})

    @mutation("create", f"Create a {table} from `input.fields`: {FIELD_HELP[table]}")
    def create(call, store):
        return answer(call, store, writes.create(call, store, table, call.arguments["input"].get("fields")))

    @mutation("update", f"Change `input.fields` of the {table} `input.id`; null unsets one. {FIELD_HELP[table]}")
    def update(call, store):
        given = call.arguments["input"]
        return answer(call, store, writes.update(call, store, table, given["id"], given.get("fields")))

    @mutation("delete", f"Delete the {table} `input.id`. Whatever refers to it stays, and shows null in its place.")
    def delete(call, store):
        row = writes.existing(store, table, call.arguments["input"]["id"])
        store.delete(row)
        return answer(call, store, row)


for each, fields in SELECTIONS.items():
    add_queries(each, f"{{ id objectId createdAt updatedAt {fields} }}")
    add_mutations(each, f"{{ id objectId createdAt updatedAt {fields} }}")

CLOUD_HELP = (
    "Run `input.functionName` with `input.params`. closeTicket {ticketId, resolution} closes a ticket and stamps "
    "closedAt. reopenTicket {ticketId} opens it, clears both and adds one to reopenCount. ticketId is the ticket's "
    "objectId, not its id."
)


@route(api.mutation, "callCloudCode", "call_cloud_code", CLOUD_HELP, nullable=True, selection="{ result }")
def call_cloud_code(call, store):
    given = call.arguments["input"]
    return payload(call, result=writes.run_function(call, store, given["functionName"], given.get("params") or {}))


@route(api.query, "node", "get_node", "Read any object by its global id.", nullable=True, tool=False)
def get_node(call, store):
    kind, _, key = decode(call.arguments["id"]).partition(":")
    table = next((table for table in FIELDS if class_name(table) == kind), None)
    if table is None:
        call.refuse("Only the help desk's own classes are modelled.")
    return view(store, table, writes.existing(store, table, key))


@route(api.query, "health", "health", "Whether the server is up.", tool=False)
def health(call, store):
    return True


@route(api.query, "viewer", "viewer", "The signed-in user. The master key has none.", tool=False)
def viewer(call, store):
    raise ParseError(209, "Permission denied")
