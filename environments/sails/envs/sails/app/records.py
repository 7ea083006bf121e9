"""Rows and their associations in the store."""

from .criteria import default_populates
from .errors import Unhandled
from .models import MODELS, back_link, columns, is_many_to_many


def timestamp(call):
    return int(call.now.timestamp() * 1000)


def touch(call, store, row, values):
    return store.update(row, {"updatedAt": timestamp(call)} | values)


def existing(store, model, ids):
    return [row for key in sorted(set(ids)) if (row := store.get(model, key)) is not None]


def children(store, model, row, name):
    spec = MODELS[model][name]
    if name == "amenities":
        return existing(store, "amenity", row["amenities"])
    return sorted(store.find(spec["collection"], {spec["via"]: row["id"]}), key=lambda child: child["id"])


def plain(model, row, fields=None):
    return {name: row[name] for name in fields or columns(model)}


def parent(store, model, row, name):
    """The row that a singular association names. A dangling id populates as null."""
    target = MODELS[model][name]["model"]
    found = None if row[name] is None else store.get(target, row[name])
    return None if found is None else plain(target, found)


def present(store, model, row, fields=None, populates=None):
    """A record as the API shows it: collections first, then columns."""
    populates = default_populates(model) if populates is None else populates
    collections, record = {}, plain(model, row, fields)
    for name, limit in populates.items():
        target = MODELS[model][name].get("collection")
        if target:
            collections[name] = [plain(target, child) for child in children(store, model, row, name)[:limit]]
        else:
            record[name] = parent(store, model, row, name)
    return collections | record


def set_amenity(store, home, amenity_id, present):
    """Many-to-many links leave `updatedAt` alone on both sides."""
    others = set(home["amenities"]) - {amenity_id}
    store.update(home, amenities=sorted(others | {amenity_id} if present else others))


def set_link(call, store, model, row, name, child, linked):
    spec = MODELS[model][name]
    if is_many_to_many(spec):
        home, amenity = (row, child) if model == "property" else (child, row)
        set_amenity(store, home, amenity["id"], linked)
    elif linked or child[spec["via"]] == row["id"]:
        touch(call, store, child, {spec["via"]: row["id"] if linked else None})


def check_orphans(spec, name, ids, count):
    if count and back_link(spec).get("required"):
        child = spec["collection"]
        counted = f"is one conflicting {child} record" if count == 1 else f"are {count} conflicting {child} records"
        raise Unhandled(
            f"PropagationError: Cannot {'replace' if ids else 'wipe'} the contents of association (`{name}`) because "
            f"there {counted} whose `{spec['via']}` cannot be set to `null`.  (That attribute is required.)"
        )


def replace_links(call, store, model, row, name, ids):
    """Make `ids` the whole collection. Ids that name nothing are no error."""
    if name == "amenities":
        store.update(row, amenities=sorted(set(ids)))
        return
    spec = MODELS[model][name]
    dropped = [child for child in children(store, model, row, name) if child["id"] not in ids]
    check_orphans(spec, name, ids, len(dropped))
    for child in dropped:
        set_link(call, store, model, row, name, child, False)
    for child in existing(store, spec["collection"], ids):
        set_link(call, store, model, row, name, child, True)


def remove_row(store, model, row):
    """Nothing cascades. Links to a deleted amenity can never be seen again, so they are dropped."""
    if model == "amenity":
        for home in children(store, model, row, "properties"):
            set_amenity(store, home, row["id"], False)
    store.delete(row)


def clashes(store, model, values, own_id=None):
    """The unique attributes whose new values another row has."""
    unique = [name for name, spec in MODELS[model].items() if spec.get("unique") and name in values]
    return [name for name in unique if any(row["id"] != own_id for row in store.find(model, {name: values[name]}))]
