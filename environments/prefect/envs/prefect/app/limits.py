"""Global concurrency limits."""

from soundstage import Fail

from .filters import PAGING, list_request, window
from .main import app, as_uuid, change, check_rename, conflict, found, insert, named, only, parse_time, without
from .validation import body

ROOT = "/api/v2/concurrency_limits/"
DEFAULTS = {"active": True, "active_slots": 0, "slot_decay_per_second": 0.0}
EDITABLE = {
    "name": {"type": "string"}, "active_slots": {"type": "integer"}, "slot_decay_per_second": {"type": "number"}
}  # fmt: skip


def limit_of(call, store):
    key = call.path["id_or_name"]
    limit = store.get("concurrency_limit", as_uuid(key)) if as_uuid(key) else named(store, "concurrency_limit", key)
    return found(limit, "Concurrency Limit not found")


def slots_in_use(call, limit):
    """Slots free themselves at the rate of decay. Real pauses are not known: a write is taken to last 30 ms."""
    writes_since = max(0, (call.now - parse_time(limit["updated"])).total_seconds())
    return max(0, limit["active_slots"] - int(limit["slot_decay_per_second"] * writes_since * 0.03))


def limit_view(call, limit):
    return limit | {"active_slots": slots_in_use(call, limit)}


def add_limit(call, store, fields):
    if named(store, "concurrency_limit", fields["name"]):
        raise conflict()
    return insert(call, store, "concurrency_limit", DEFAULTS | without(fields, "denied_slots"))


@app.post(ROOT)
def create_concurrency_limit(call, store):
    """Create a global concurrency limit of `limit` slots. `slot_decay_per_second` makes it a rate limit."""
    fields = body(call, store, "ConcurrencyLimitV2Create")
    extra = {"denied_slots": fields.get("denied_slots", 0), "avg_slot_occupancy_seconds": 2.0}
    return 201, add_limit(call, store, fields) | extra


@app.post(ROOT + "filter", read_only=True, parameters=PAGING)
def list_concurrency_limits(call, store):
    """List the global concurrency limits, by name."""
    request = list_request(call, store, "Body_read_all_concurrency_limits_v2")
    return [limit_view(call, each) for each in window(list(store.find("concurrency_limit").sort_by("name")), request)]


@app.get(ROOT + "{id_or_name}")
def get_concurrency_limit(call, store):
    """Read a global concurrency limit by its id or name. `active_slots` are the slots in use."""
    return limit_view(call, limit_of(call, store))


@app.patch(ROOT + "{id_or_name}", parameters=EDITABLE)
def update_concurrency_limit(call, store):
    """Set a limit's `name`, `limit`, `active`, `active_slots` or `slot_decay_per_second`."""
    fields = body(call, store, "ConcurrencyLimitV2Update")
    limit = limit_of(call, store)
    check_rename(store, "concurrency_limit", limit, fields)
    if None in fields.values():
        raise conflict()
    change(call, store, limit, without(fields, "denied_slots"))


@app.delete(ROOT + "{id_or_name}")
def delete_concurrency_limit(call, store):
    """Delete a global concurrency limit by its id or name."""
    limit = limit_of(call, store)
    for deployment in store.find("deployment", concurrency_limit_id=limit["id"]):
        store.update(deployment, concurrency_limit_id=None)
    store.delete(limit)


def requested_limits(store, request):
    """The limits that exist among those named, the active ones, and the answer."""
    limits = store.find("concurrency_limit").where(lambda each: each["name"] in request["names"]).sort_by("name")
    return [each for each in limits if each["active"]], [only(each, "id", "name", "limit", "active") for each in limits]


@app.post(ROOT + "increment")
def acquire_concurrency_slots(call, store):
    """Take `slots` slots on each limit in `names`, or on none (423). Unknown and inactive limits are skipped."""
    request = body(call, store, "Body_bulk_increment_active_slots")
    (active, answer), slots = requested_limits(store, request), request["slots"]
    if any(slots > each["limit"] for each in active):
        raise Fail(422, {"detail": "Slots requested is greater than the limit"})
    lasting = ",".join(repr(each["name"]) for each in active if not each["slot_decay_per_second"])
    if request.get("mode") == "rate_limit" and lasting:
        detail = "Only concurrency limits with slot decay can be used for rate limiting. "
        raise Fail(422, {"detail": f"{detail}The following limits do not have a decay configured: {lasting}"})
    if any(slots_in_use(call, each) + slots > each["limit"] for each in active):
        raise Fail(423, {"detail": "Locked"})
    for limit in active:
        change(call, store, limit, {"active_slots": slots_in_use(call, limit) + slots})
    return answer


@app.post(ROOT + "decrement")
def release_concurrency_slots(call, store):
    """Give back `slots` slots on each limit in `names`. Unknown and inactive limits are skipped."""
    request = body(call, store, "Body_bulk_decrement_active_slots")
    active, answer = requested_limits(store, request)
    for limit in active:
        change(call, store, limit, {"active_slots": max(0, slots_in_use(call, limit) - request["slots"])})
    return answer
