"""Creating, changing and deleting records, checked against their collection's fields."""

import string

from soundstage import Refuse

from .main import READ_ONLY, app, failure
from .reading import RECORDS, collection_of, record_of, shown

BLANK = {"text": "", "select": "", "relation": "", "number": 0, "bool": False}
FIELDS = {"name": "Of a grower or a plant.", "country": "A grower's.", "organic": {"type": "boolean"}}
FIELDS |= {"grower": "A grower's id.", "light": "sun, part shade or shade", "price": {"type": "number"}}
FIELDS |= {"stock": {"type": "integer"}, "customer": "An order's.", "plant": "A plant's id.", "note": "An order's."}
FIELDS |= {"quantity": {"type": "number"}, "status": "open, packed or sent"}
IN_USE = "Failed to delete record. Make sure that the record is not part of a required relation reference."


def writable(call, store):
    collection = collection_of(call, store)
    if collection["name"] in READ_ONLY:
        call.refuse("Writes to accounts and system collections are not written.")
    return collection


def own_fields(collection):
    return [each for each in collection["fields"] if each["type"] in BLANK and each["name"] != "id"]


def cast(field, value):
    blank = BLANK[field["type"]]
    if value is None or value == "":
        return blank
    if type(value) is type(blank) or (field["type"] == "number" and type(value) is float):
        return value
    raise Refuse(f"How {field['name']} is cast from another type is not written.")


def problem(code, message, **params):
    return {"code": f"validation_{code}", "message": message} | ({"params": params} if params else {})


def problem_with(store, field, value):
    kind = field["type"]
    if not value:
        return problem("required", "Cannot be blank.") if field.get("required") else None
    if kind == "select" and value not in field["values"]:
        return problem("invalid_value", f"Invalid value {value}.", value=value)
    if kind == "relation" and not store.get(store.get("collection", field["collectionId"])["name"], value):
        return problem("missing_rel_records", "Failed to find all relation records with the provided ids.")
    if kind == "number" and field["onlyInt"] and value != int(value):
        return problem("only_int_constraint", "Decimal numbers are not allowed.")
    if kind == "number" and field["min"] is not None and value < field["min"]:
        return problem("min_number_constraint", f"Must be greater or equal than {field['min']}.", min=field["min"])
    return None


def checked(call, store, collection, old, verb):
    """The record's values after this call. Members that are no field are dropped."""
    fields, sent = own_fields(collection), dict(call.json or {})
    if any(name.strip("+-") != name for name in sent) or sent.get("id") not in (None, "", old.get("id")):
        call.refuse("Modifiers and chosen ids are not written.")
    values = {each["name"]: cast(each, sent.get(each["name"], old.get(each["name"]))) for each in fields}
    problems = {each["name"]: found for each in fields if (found := problem_with(store, each, values[each["name"]]))}
    for index in [] if problems else collection["indexes"]:
        name = index.rpartition("(")[2].strip("`)")
        others = [each for each in store.find(collection["name"], {name: values[name]}) if each["id"] != old.get("id")]
        if "UNIQUE" in index and others:
            problems[name] = problem("not_unique", "Value must be unique.")
    if problems:
        raise failure(400, f"Failed to {verb} record.", problems)
    return values | {"updated": call.now.isoformat(" ", "milliseconds").replace("+00:00", "Z")}


@app.post(RECORDS, parameters=FIELDS)
def create_record(call, store):
    """Create a record. The body holds its fields; a relation is the other record's id."""
    collection = writable(call, store)
    values = checked(call, store, collection, {}, "create")
    values |= {"collectionId": collection["id"], "collectionName": collection["name"], "created": values["updated"]}
    record = store.create(collection["name"], values, id=store.token(15, string.ascii_lowercase + string.digits))
    return shown(call, store, [record])[0]


@app.patch(RECORDS + "/{id}", parameters=FIELDS)
def update_record(call, store):
    """Change the fields that the body holds."""
    collection = writable(call, store)
    record = record_of(call, store, collection)
    return shown(call, store, [store.update(record, checked(call, store, collection, record, "update"))])[0]


@app.delete(RECORDS + "/{id}")
def delete_record(call, store):
    """Delete a record. A plant's orders go with it, and a grower who has plants cannot be deleted."""
    collection = writable(call, store)
    record = record_of(call, store, collection)
    for other in store.find("collection"):
        links = [each for each in other["fields"] if each.get("collectionId") == collection["id"]]
        if any(not each["cascadeDelete"] and store.find(other["name"], {each["name"]: record["id"]}) for each in links):
            raise failure(400, IN_USE)
    store.delete(record)
