"""Prefect's filters: nested objects of operators, which may reach from one resource to another."""

from datetime import datetime

from soundstage import Refuse

# The body's member that filters by each table.
MEMBERS = {
    "flows": "flow",
    "deployments": "deployment",
    "flow_runs": "flow_run",
    "work_pools": "work_pool",
    "work_pool_queues": "work_queue",
    "variables": "variable",
}
# How a row of the first table names one of the second: its field, and the other's.
LINKS = {
    ("deployment", "flow"): ("flow_id", "id"),
    ("deployment", "work_pool"): ("work_pool_name", "name"),
    ("deployment", "work_queue"): ("work_queue_id", "id"),
    ("flow_run", "flow"): ("flow_id", "id"),
    ("flow_run", "deployment"): ("deployment_id", "id"),
    ("flow_run", "work_pool"): ("work_pool_id", "id"),
    ("flow_run", "work_queue"): ("work_queue_id", "id"),
}
TESTS = {
    "any_": lambda value, wanted: bool(set(value) & set(wanted)) if isinstance(value, list) else value in wanted,
    "not_any_": lambda value, wanted: value is not None and value not in wanted,
    "all_": lambda value, wanted: set(wanted) <= set(value),
    "eq_": lambda value, wanted: value == wanted,
    "like_": lambda value, wanted: wanted.lower() in value.lower(),
    "is_null_": lambda value, wanted: (not value) == wanted,
    "after_": lambda value, wanted: bool(value) and moment(value) >= moment(wanted),
    "before_": lambda value, wanted: bool(value) and moment(value) <= moment(wanted),
}


def moment(text):
    try:
        return datetime.fromisoformat(text)
    except (TypeError, ValueError):
        raise Refuse("The error for this time is not written.") from None


def chosen(call, store, table):
    call.ignore(*(f"{member}.*" for member in MEMBERS))  # With no row left to test, a filter goes unread.
    rows = list(store.find(table))
    for member, other in MEMBERS.items():
        if (wanted := (call.json or {}).get(member)) is not None:
            rows = [row for row in rows if any(_fits(store, each, wanted) for each in _related(store, row, other))]
    return rows


def _related(store, row, table):
    if row.type == table:
        return [row]
    if link := LINKS.get((row.type, table)) or LINKS.get((table, row.type), ())[::-1]:
        return store.find(table, {link[1]: row[link[0]]}) if row[link[0]] else []
    raise Refuse(f"Filtering a {row.type} by a {table} is not written.")


def _joined(wanted, test):
    results = [test(name, each) for name, each in wanted.items() if name != "operator" and each is not None]
    return any(results) if results and wanted.get("operator") == "or_" else all(results)


def _fits(store, row, wanted):
    return _joined(wanted, lambda field, operators: _field_fits(store, row, field, operators))


def _field_fits(store, row, field, operators):
    if field == "state":
        return _joined(operators, lambda part, own: _passes(row[f"state_{part}"], own))
    if field == "flow_or_deployment_name":
        return any(_passes(each["name"], operators) for each in (row, store.follow(row, "flow_id")))
    # No run here has a parent.
    return _passes(row["parent_task_run_id" if field == "parent_flow_run_id" else field], operators)


def _passes(value, operators):
    if unknown := operators.keys() - {"operator", *TESTS}:
        raise Refuse(f"The filter {min(unknown)} is not written.")
    return _joined(operators, lambda name, wanted: TESTS[name](value, wanted))
