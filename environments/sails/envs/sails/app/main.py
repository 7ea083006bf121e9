"""A Sails.js holiday-rental API (blueprint routes on sails-disk): its tables and starting state."""

from soundstage import App

from .errors import split_trace, trace_key
from .models import MODELS, columns

app = App(headers={"X-Powered-By": "Sails <sailsjs.com>"})
app.table("owner", key="id", label="name")
app.table("guest", key="id", label="name")
app.table("amenity", key="id", label="name")
# Deleting leaves `owner`, `property` and `guest` dangling. The many-to-many link is kept in `property.amenities`.
app.table("property", key="id", label="title", links={"owner": "owner", "amenities": "amenity"})
app.table("booking", key="id", label="checkIn", links={"property": "property", "guest": "guest"})
app.table("trace", key="id", hidden=True)


def flatten(model, record):
    row = {name: record[name] for name in columns(model)}
    for name, value in row.items():
        if "model" in MODELS[model][name] and isinstance(value, dict):
            row[name] = value["id"]
    if model == "property":
        row["amenities"] = sorted(each["id"] for each in record["amenities"])
    return row


@app.start
def load_rows(recorded, store):
    for model in MODELS:
        rows = {}
        for call in recorded.reads(f"/{model}"):
            if set(call.query) <= {"skip", "limit"}:
                rows |= {record["id"]: flatten(model, record) for record in call.json}
        for key in sorted(rows):
            store.put(model, rows[key])
        store.set_next(model, max(rows) + 1)


@app.start
def load_traces(recorded, store):
    """The server runs in development mode, so a 500 ends in a stack trace, which only recordings can supply."""
    for template in ("/{model}", "/{model}/{id}", "/{model}/{id}/{link}", "/{model}/{id}/{link}/{child}"):
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            for call in recorded.calls(template, method=method):
                if call.status == 500 and isinstance(call.json, str):
                    message, frames = split_trace(call.json)
                    store.put("trace", {"id": trace_key(method, call.target, message), "frames": frames})
