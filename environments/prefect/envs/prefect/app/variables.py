"""Variables."""

from .filters import described, list_request, search, select
from .main import app, change, check_rename, found, insert, named, path_id
from .validation import body

VALUE = {"value": {"description": "Any JSON value."}}


def variable_of(call, store):
    if "name" in call.path:
        return found(named(store, "variable", call.path["name"]), "Variable not found.")
    return found(store.get("variable", path_id(call)), "Variable not found.")


@app.post("/api/variables/", parameters=VALUE)
def create_variable(call, store):
    """Create a variable. Its `name` has only lowercase letters, digits, dashes and underscores."""
    fields = body(call, store, "VariableCreate")
    if named(store, "variable", fields["name"]):
        return 409, {"detail": f"A variable with the name {fields['name']!r} already exists."}
    return 201, insert(call, store, "variable", {"tags": []} | fields)


@app.post("/api/variables/filter", read_only=True, parameters=described("variables", paged=True))
def list_variables(call, store):
    """List variables. `sort`: NAME_ASC (default), NAME_DESC, CREATED_DESC or UPDATED_DESC."""
    return search(store, "variables", list_request(call, store, "Body_read_variables"))


@app.post("/api/variables/count", read_only=True, parameters=described("variables"))
def count_variables(call, store):
    """Count the variables that match a filter."""
    return len(select(store, "variables", body(call, store, "Body_count_variables")))


@app.get("/api/variables/{id}")
def get_variable(call, store):
    """Read a variable by its id."""
    return variable_of(call, store)


@app.get("/api/variables/name/{name}")
def get_variable_by_name(call, store):
    """Read a variable by its exact name."""
    return variable_of(call, store)


@app.patch("/api/variables/{id}", parameters=VALUE)
def update_variable(call, store):
    """Set the `name`, `value` or `tags` of the variable with this id."""
    fields = body(call, store, "VariableUpdate")
    variable = variable_of(call, store)
    check_rename(store, "variable", variable, fields)
    change(call, store, variable, fields, required=("name", "tags"))


@app.patch("/api/variables/name/{name}", parameters=VALUE)
def update_variable_by_name(call, store):
    """Set the `value` or `tags` of the variable with this name."""
    update_variable(call, store)


@app.delete("/api/variables/{id}")
def delete_variable(call, store):
    """Delete a variable by its id."""
    store.delete(variable_of(call, store))


@app.delete("/api/variables/name/{name}")
def delete_variable_by_name(call, store):
    """Delete a variable by its exact name."""
    store.delete(variable_of(call, store))
