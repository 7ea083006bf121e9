"""Prefect's filter objects, sorts and pages."""

import re2

from soundstage import Fail, Refuse

from .main import asked_queue, parse_time, whole_run
from .validation import body

MOST = 200
TABLES = {
    "flows": "flow",
    "flow_runs": "flow_run",
    "deployments": "deployment",
    "work_pools": "work_pool",
    "work_pool_queues": "work_queue",
    "work_queues": "work_queue",
    "variables": "variable",
}
PAGING = {
    "limit": {"type": "integer", "description": "At most 200, which is the default."},
    "offset": {"type": "integer", "description": "How many rows to skip."},
}
FILTER_HELP = {
    "flows": 'By flow: {"id": {"any_": [ID]}, "name": {"any_": [NAME], "like_": PART}, "tags": {"all_": [TAG]}}.',
    "deployments": 'By deployment: `id` {"any_": [...]}, `name` {"any_" or "like_"}, '
    '`tags` {"all_" or "any_"}, `paused` {"eq_": true}.',
    "flow_runs": 'By run: `id`, `deployment_id` {"any_": [...]}, `name` {"any_" or "like_"}, `tags` {"all_" or '
    '"any_"}, `state` {"type": {"any_": ["FAILED"]}}, `start_time` {"before_" or "after_"}.',
    "work_pools": 'By work pool: `id`, `name` or `type`, each {"any_": [...]}.',
    "variables": 'By variable: {"name": {"any_": [NAME], "like_": PART}, "tags": {"all_": [TAG]}}.',
}


def described(*names, paged=False):
    """The tool parameters of a list or a count."""
    return {name: {"type": "object", "description": FILTER_HELP[name]} for name in names} | (PAGING if paged else {})


def fold(text):
    """SQLite folds the case of ASCII letters only."""
    return "".join(each.lower() if each.isascii() else each for each in text)


def like(value, part):
    pattern = "".join({"%": ".*", "_": "."}.get(each) or re2.escape(each) for each in fold(part))
    return bool(re2.search("(?s)" + pattern, fold(value)))


def holds(value, operator, operand):
    if operator == "is_null_":
        return (value in (None, [])) == operand
    if value is None:
        return False
    if isinstance(value, list):
        return (all if operator == "all_" else any)(each in value for each in operand)
    return {
        "any_": lambda: value in operand,
        "not_any_": lambda: value not in operand,
        "like_": lambda: like(value, operand),
        "eq_": lambda: value == operand,
        "lt_": lambda: value < operand,
        "startswith_": lambda: any(fold(value).startswith(fold(each)) for each in operand),
        "before_": lambda: parse_time(value) <= parse_time(operand),
        "after_": lambda: parse_time(value) >= parse_time(operand),
    }[operator]()


def combine(conditions, test):
    """Join the members of a filter with its `operator`. An empty filter takes everything."""
    results = [test(name, each) for name, each in conditions.items() if name != "operator" and each is not None]
    return not results or (any if conditions.get("operator") == "or_" else all)(results)


def value_matches(value, conditions):
    return combine(conditions, lambda operator, operand: holds(value, operator, operand))


def field_matches(store, row, field, conditions):
    if field == "state":
        return combine(conditions, lambda part, each: value_matches(row[f"state_{part}"], each))
    if field == "work_queue_name":
        return value_matches(asked_queue(store, row), conditions)
    if field == "deployment":
        return value_matches(list(store.find("deployment", flow_id=row["id"])), conditions)
    if field == "flow_or_deployment_name":
        return any(value_matches(each["name"], conditions) for each in (row, store.get("flow", row["flow_id"])))
    if field == "concurrency_limit":
        return True  # Deprecated, and without effect.
    if field in ("parent_flow_run_id", "created_by"):
        raise Refuse(f"Filtering by {field} is not known.")
    if field.endswith("_time"):
        run = whole_run(store, row)
        if field == "start_time":  # Its bounds fall back on the expected start.
            either = run[field] or run["expected_start_time"]
            return combine(conditions, lambda op, each: holds(run[field] if op == "is_null_" else either, op, each))
        return value_matches(run[field], conditions)
    return value_matches(row[field], conditions)


def matches(store, row, conditions):
    return row is not None and combine(conditions, lambda field, each: field_matches(store, row, field, each))


def linked(store, row, table):
    """The row of `table` that a run or a deployment belongs to."""
    if row.type == table:
        return row
    if table == "work_pool":
        queue = linked(store, row, "work_queue")
        return queue and store.get("work_pool", queue["work_pool_id"])
    return store.get(table, row[f"{table}_id"]) if row[f"{table}_id"] else None


def all_match(store, row, request, names):
    return all(matches(store, linked(store, row, TABLES[name]), request[name]) for name in names if name in request)


def related_match(store, row, request):
    """Filters on other tables: one and the same child must satisfy all that concern it."""
    if "task_runs" in request:
        return False  # There are none.
    if row.type == "flow_run":
        return all_match(store, row, request, ("flows", "deployments", "work_pools", "work_pool_queues"))
    if row.type not in ("flow", "deployment"):
        return True
    runs = store.find("flow_run", {f"{row.type}_id": row["id"]}) if "flow_runs" in request else None
    if runs is not None and not any(matches(store, run, request["flow_runs"]) for run in runs):
        return False
    if row.type == "deployment":
        return all_match(store, row, request, ("flows", "work_pools", "work_pool_queues"))
    names = [name for name in ("deployments", "work_pools") if name in request]
    return not names or any(all_match(store, d, request, names) for d in store.find("deployment", flow_id=row["id"]))


def select(store, name, request, **scope):
    rows = store.find(TABLES[name], **scope)
    return [row for row in rows if matches(store, row, request.get(name, {})) and related_match(store, row, request)]


def ordered(store, rows, sort):
    field, direction = sort.lower().rsplit("_", 1)

    def key(row):
        if not field.endswith("_time"):
            return row[field]
        run = whole_run(store, row)
        value = run[field] or (run["expected_start_time"] if field == "start_time" else None)
        return parse_time(value).timestamp() if value else float("-inf")

    return sorted(rows, key=key)[:: -1 if direction == "desc" else 1]  # An index is read backwards, ties too.


def list_request(call, store, model):
    request = body(call, store, model)
    limit = request.setdefault("limit", MOST)
    if not 0 <= limit <= MOST:
        bound = "greater than or equal to 0" if limit < 0 else f"less than or equal to {MOST}"
        raise Fail(422, {"detail": f"Invalid limit: must be {bound}."})
    return request


def window(rows, request):
    return rows[request.get("offset", 0) :][: request["limit"]]


def search(store, name, request, sort="NAME_ASC", **scope):
    return window(ordered(store, select(store, name, request, **scope), request.get("sort", sort)), request)


def paginate(store, name, request, view, sort="NAME_ASC"):
    page, limit, count = request.get("page", 1), request["limit"], len(select(store, name, request))
    rows = search(store, name, request | {"offset": (page - 1) * limit}, sort)
    pages = -(-count // limit) if limit else 0
    return {"results": [view(row) for row in rows], "count": count, "limit": limit, "pages": pages, "page": page}
