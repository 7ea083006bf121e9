"""The blueprint routes of every model, and their descriptions as tools."""

from . import actions
from .errors import Invalid, Unhandled, bad_request, json_headers, not_found, server_error
from .main import app
from .models import MODELS, associations, columns

PLURALS = {
    "owner": "owners",
    "guest": "guests",
    "amenity": "amenities",
    "property": "properties",
    "booking": "bookings",
}
WHERE = (
    'A JSON filter, such as {"id":{">=":2,"<":9}}. Modifiers: <, <=, >, >=, !=, in, nin, contains, startsWith, '
    "endsWith, like (with %); `or` and `and` take lists. Text is case-sensitive. Plain filters are ignored beside it."
)
SHAPE = {
    "select": {"type": "string", "description": "Attributes to show, separated by commas."},
    "omit": {"type": "string", "description": "Attributes to leave out, separated by commas."},
}
LISTING = SHAPE | {
    "where": {"type": "string", "description": WHERE},
    "sort": {"type": "string", "description": 'As in `id DESC`; for several keys, JSON: ["createdAt DESC","id ASC"].'},
    "limit": {"type": "integer", "description": "How many to give; 30 by default."},
    "skip": {"type": "integer", "description": "How many to skip."},
}
# Arguments that experiments sent and the application took no notice of. They are kept out of the tools.
STRAYS = {
    "delete_owner": ["populate"],
    "list_owner_properties": ["populate"],
    "create_amenity": ["populate", "id"],
    "list_properties": ["query_bedrooms"],
    "get_property": ["city", "sort", "limit", "where"],
    "update_property": ["body_id"],
    "get_property_owner": ["name", "where"],
    "replace_property_amenities": ["populate"],
    "update_booking": ["createdAt", "updatedAt", "populate", "select", "body"],
}


def handler(action, *arguments):
    def handle(call, store):
        try:
            body = action(call, store, *arguments)
        except Invalid as error:
            raise bad_request(call, error) from None
        except Unhandled as error:
            raise server_error(call, store, str(error)) from None
        return 200, body, json_headers(body)

    return handle


def route(method, path, name, summary, action, *arguments, parameters=None, tool=True):
    parameters = dict.fromkeys(STRAYS.get(name, ())) | (parameters or {})
    register = app.route([method], path, name=name, summary=summary, parameters=parameters, ignore="*", tool=tool)
    register(handler(action, *arguments))


def schema_of(spec):
    if "collection" in spec:
        return {"type": "array", "items": {"type": "integer"}, "description": f"All its {spec['collection']} ids."}
    if "model" in spec:
        kind = "integer" if spec.get("required") else ["integer", "null"]
        return {"type": kind, "description": f"The {spec['model']}'s id."}
    if spec["type"] == "json":
        return {"type": ["object", "null"], "description": "Any JSON, stored as one value."}
    schema = {"type": [spec["type"], "null"] if spec.get("allowNull") else spec["type"]}
    return schema | ({"enum": list(spec["isIn"])} if "isIn" in spec else {})


def writable(model, creating):
    return {
        name: schema_of(spec) | ({"required": True} if creating and spec.get("required") else {})
        for name, spec in MODELS[model].items()
        if name != "id" and "stamp" not in spec
    }


def filters(model):
    specs = {name: MODELS[model][name] for name in columns(model)}
    return LISTING | {
        name: {"type": "integer" if "model" in spec else spec["type"], "description": "Only those with this value."}
        for name, spec in specs.items()
        if name != "id" and "stamp" not in spec and spec["type"] != "json"
    }


def model_routes(model):
    one, embedded = f"/{model}/{{id}}", ", ".join(associations(model))
    populate = {"populate": {"type": "string", "description": f"Which of {embedded} to embed, by commas, or `false`."}}
    route(
        "GET",
        f"/{model}",
        f"list_{PLURALS[model]}",
        f"List {PLURALS[model]} with their {embedded}. Filter by attribute or `where`; page with `limit` and `skip`.",
        actions.find,
        model,
        parameters=filters(model) | populate,
    )
    route(
        "GET",
        one,
        f"get_{model}",
        f"Read one {model} with its {embedded}.",
        actions.find_one,
        model,
        parameters=SHAPE | populate,
    )
    route(
        "POST",
        f"/{model}",
        f"create_{model}",
        f"Create one {model}.",
        actions.create,
        model,
        parameters=writable(model, True),
    )
    route(
        "PATCH",
        one,
        f"update_{model}",
        f"Set the given attributes of one {model}.",
        actions.update,
        model,
        parameters=writable(model, False),
    )
    route("PUT", one, f"put_{model}", "The same as PATCH.", actions.update, model, tool=False)
    route("DELETE", one, f"delete_{model}", f"Delete one {model}, and give it as it was.", actions.destroy, model)


def collection_routes(model, name, target):
    path = f"/{model}/{{id}}/{name}"
    child = f"{path}/{{{target}_id}}"
    route(
        "GET",
        path,
        f"list_{model}_{name}",
        f"List the {name} of the {model} `id`. Filter by attribute or `where`; page with `limit` and `skip`.",
        actions.populate_many,
        model,
        name,
        parameters=filters(target),
    )
    route(
        "PUT",
        path,
        f"replace_{model}_{name}",
        f"Make `body`, a list of ids, all the {name} of the {model} `id`.",
        actions.replace,
        model,
        name,
        parameters={"body": {"type": "array", "items": {"type": "integer"}, "required": True}},
    )
    route(
        "PUT",
        child,
        f"add_{model}_{target}",
        f"Link an existing {target} to the {model} `id`.",
        actions.add,
        model,
        name,
    )
    route(
        "DELETE",
        child,
        f"remove_{model}_{target}",
        f"Unlink one {target} from the {model} `id`. It is not deleted.",
        actions.remove,
        model,
        name,
    )


def all_routes(model):
    model_routes(model)
    for name in associations(model):
        if target := MODELS[model][name].get("collection"):
            collection_routes(model, name, target)
        else:
            route(
                "GET",
                f"/{model}/{{id}}/{name}",
                f"get_{model}_{name}",
                f"Read the {name} of the {model} `id`.",
                actions.populate_one,
                model,
                name,
            )


for each in MODELS:
    all_routes(each)


@app.route(["GET", "POST", "PUT", "PATCH", "DELETE"], "/{rest:path}", tool=False, ignore="*")
def no_route(call, store):
    rest = call.path["rest"].strip("/")
    if rest in MODELS and call.method == "DELETE" and not call.query:
        details = (
            "Cannot `findOne()` without specifying a more specific `where` clause (the provided `where` clause, `{}`, "
            "is too broad).  (If you want to work around this, use `.find().limit(1)`.)"
        )
        raise bad_request(call, Invalid(details, "E_INVALID_CRITERIA"))
    first = rest.split("/")[0]
    if not rest or (rest in MODELS and call.method == "DELETE") or (first not in MODELS and first.lower() in MODELS):
        call.refuse("This spelling of the route was never tried.")
    raise not_found()
