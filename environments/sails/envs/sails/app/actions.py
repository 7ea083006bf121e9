"""Sails's blueprint actions, for any model."""

import json

from soundstage import Refuse

from .criteria import POPULATES, Criteria, fields_of, names_in, parse_pairs, populates_of
from .errors import Invalid, Unhandled, not_found, not_unique
from .models import MODELS, back_link, columns, is_many_to_many
from .records import (
    children,
    clashes,
    parent,
    plain,
    present,
    remove_row,
    replace_links,
    set_link,
    timestamp,
    touch,
)
from .values import checked_values, coerce, inspect, new_record, primary_key
from .where import compile_where

BAD_UPDATE = "E_INVALID_VALUES_TO_SET"


def query_of(call):
    return parse_pairs(call.query.pairs())


def body_of(call):
    if "form" in call.headers.get("content-type", ""):
        return parse_pairs(call.form.pairs())
    try:
        body = json.loads(call.body) if call.body else {}
    except ValueError:
        body = None
    if not isinstance(body, (dict, list)):
        raise Refuse("A body that cannot be parsed gets a 400 with the server's stack trace.")
    return body


def values_of(call):
    """Values come from the query string too, and the body wins."""
    body = body_of(call)
    return query_of(call) | (body if isinstance(body, dict) else {})


def row_of(store, model, text):
    compile_where(model, {"id": text})
    row = store.get(model, coerce("number", text))
    if row is None:
        raise not_found()
    return row


def check_uncaught(model, ids):
    try:
        compile_where(model, {"id": ids})
    except Invalid as error:
        raise Unhandled(f"UsageError: Invalid criteria.\nDetails:\n  {error.details}\n") from None


def linked_row_of(store, model, text):
    """The link actions do not catch a malformed id."""
    check_uncaught(model, text)
    return row_of(store, model, text)


def read_back(store, model, row):
    return present(store, model, store.get(model, row["id"]))


def find(call, store, model):
    params = query_of(call)
    criteria = Criteria(model, params)
    if criteria.limit == 0:
        return []
    populates = populates_of(model, params, dict(criteria.sort))
    return [present(store, model, row, criteria.fields, populates) for row in criteria.apply(store.find(model))]


def find_one(call, store, model):
    params = query_of(call)
    compile_where(model, {"id": call.path["id"]})
    fields, populates = fields_of(model, params), populates_of(model, params)
    return present(store, model, row_of(store, model, call.path["id"]), fields, populates)


def split_values(model, values):
    own = {name: value for name, value in values.items() if name in columns(model)}
    return own, {name: ids for name, ids in values.items() if name not in own}


def save_collections(call, store, model, row, collections):
    for name, ids in collections.items():
        replace_links(call, store, model, store.get(model, row["id"]), name, ids)


def check_children(model, sent):
    """Before it validates, `create` looks up the one-to-many children, and does not catch a malformed id."""
    for name, ids in sent.items():
        spec = MODELS[model].get(name, {})
        if "collection" in spec and not is_many_to_many(spec) and isinstance(ids, list):
            check_uncaught(spec["collection"], ids)


def create(call, store, model):
    sent = values_of(call)
    check_children(model, sent)
    own, collections = split_values(model, new_record(model, sent))
    if "id" not in own:
        own["id"] = store.next(model)
    if names := clashes(store, model, own):
        store.keep()  # The id is used up all the same.
        raise not_unique(model, [] if "id" in names else names)
    stamps = {"createdAt": timestamp(call), "updatedAt": timestamp(call)}
    row = store.put(model, stamps | own | ({"amenities": []} if model == "property" else {}))
    save_collections(call, store, model, row, collections)
    return read_back(store, model, row)


def update(call, store, model):
    sent = {name: value for name, value in values_of(call).items() if name != "id"}
    row = row_of(store, model, call.path["id"])
    own, collections = split_values(model, checked_values(model, sent, BAD_UPDATE))
    if names := clashes(store, model, own, row["id"]):
        remove_row(store, model, row)  # sails-disk loses the row when an update breaks a unique index.
        store.keep()
        raise not_unique(model, names)
    touch(call, store, row, own)
    store.keep()  # There is no transaction: the columns stay changed if a collection then fails.
    save_collections(call, store, model, row, collections)
    return read_back(store, model, row)


def destroy(call, store, model):
    row = row_of(store, model, call.path["id"])
    record = present(store, model, row)
    remove_row(store, model, row)
    return record


def reject_subcriteria(name, params):
    given = {key: params[key] for key in ("limit", "skip", "sort") if key in params}
    clause = "select" if params.get("select") else "omit"
    if params.get(clause):
        given = {clause: names_in(params, clause)} | given
    if given:
        raise Invalid(
            f'Could not populate `{name}`.  This is a singular ("model") association, which means it never refers to '
            "more than _one_ associated record.  So passing in subcriteria (i.e. as the second argument to "
            "`.populate()`) is not supported for this association, since it generally wouldn't make any sense.  But "
            "that's the trouble-- it looks like some sort of a subcriteria (or something) _was_ provided!\n(Note that "
            "subcriterias consisting ONLY of `omit` or `select` are a special case that _does_ make sense.  This usage "
            f"will be supported in a future version of Waterline.)\n\nHere's what was passed in:\n{inspect(given)}",
            POPULATES,
        )


def populate_one(call, store, model, name):
    compile_where(model, {"id": call.path["id"]})
    reject_subcriteria(name, query_of(call))
    record = parent(store, model, row_of(store, model, call.path["id"]), name)
    if record is None:
        raise not_found()
    return record


def populate_many(call, store, model, name):
    spec, params = MODELS[model][name], query_of(call)
    compile_where(model, {"id": call.path["id"]})
    try:
        criteria = Criteria(spec["collection"], params)
    except Invalid as error:
        raise Invalid(
            f"Could not use the specified subcriteria for populating `{name}`: {error.details}", POPULATES
        ) from None
    fields = criteria.fields
    if params.get("select") and not is_many_to_many(spec):  # The join needs the foreign key, and leaves it in.
        fields = [*fields, spec["via"]]
    rows = children(store, model, row_of(store, model, call.path["id"]), name)
    return [plain(spec["collection"], row, fields) for row in criteria.apply(rows, use_index=False)]


def both_rows(call, store, model, name):
    row = linked_row_of(store, model, call.path["id"])
    target = MODELS[model][name]["collection"]
    return row, linked_row_of(store, target, call.path[f"{target}_id"])


def add(call, store, model, name):
    row, child = both_rows(call, store, model, name)
    set_link(call, store, model, row, name, child, True)
    return read_back(store, model, row)


def remove(call, store, model, name):
    row, child = both_rows(call, store, model, name)
    spec = MODELS[model][name]
    if back_link(spec).get("required"):  # Fails even if the child belongs to another parent.
        checked_values(spec["collection"], {spec["via"]: None}, BAD_UPDATE)
    set_link(call, store, model, row, name, child, False)
    return read_back(store, model, row)


def associated_ids(call, name):
    body = body_of(call)
    ids = body if isinstance(body, list) else query_of(call).get(name)
    if ids is None:
        raise Invalid(
            "Expecting either an individual primary key value (a number) or a homogeneous array of primary key values "
            "(numbers).  But instead got a undefined: undefined",
            "E_INVALID_ASSOCIATED_IDS",
        )
    if not isinstance(ids, list):
        raise Refuse("A single id in the query string was never tried.")
    try:
        return [primary_key(each) for each in ids]
    except Invalid as error:
        details = f"One of the values in the provided array is not valid primary key value.  {error.details}"
        raise Invalid(details, "E_INVALID_ASSOCIATED_IDS") from None


def replace(call, store, model, name):
    row = store.get(model, call.path["id"])
    if row is None:
        raise Refuse(f"There is no such {model}. Replacing a collection of a missing record crashes the real server.")
    replace_links(call, store, model, row, name, associated_ids(call, name))
    return read_back(store, model, row)
