"""Flows."""

from .deployments import remove_deployment
from .filters import described, list_request, paginate, search, select
from .main import app, change, found, insert, named, path_id
from .validation import body

RELATED = ("flows", "deployments", "flow_runs", "work_pools")


def flow_of(call, store):
    return found(store.get("flow", path_id(call)), "Flow not found")


@app.post("/api/flows/")
def create_flow(call, store):
    """Register a flow, with `tags` and `labels`. If the name is taken, that flow is returned unchanged."""
    fields = body(call, store, "FlowCreate")
    if existing := named(store, "flow", fields["name"]):
        return existing
    return 201, insert(call, store, "flow", {"tags": [], "labels": {}} | fields)


@app.post("/api/flows/filter", read_only=True, parameters=described(*RELATED, paged=True))
def list_flows(call, store):
    """List the flows that match all filters. `sort`: NAME_ASC (default), NAME_DESC, CREATED_DESC, UPDATED_DESC."""
    return search(store, "flows", list_request(call, store, "Body_read_flows"))


@app.post("/api/flows/paginate", read_only=True, parameters=described(*RELATED) | {"sort": {"type": "string"}})
def paginate_flows(call, store):
    """One `page` (from 1) of `limit` flows, with totals. Filters and `sort` are as in list_flows."""
    return paginate(store, "flows", list_request(call, store, "Body_paginate_flows"), dict)


@app.post("/api/flows/count", read_only=True, parameters=described(*RELATED))
def count_flows(call, store):
    """Count the flows that match all filters."""
    return len(select(store, "flows", body(call, store, "Body_count_flows")))


@app.get("/api/flows/name/{name}")
def get_flow_by_name(call, store):
    """Read a flow by its exact name."""
    return found(named(store, "flow", call.path["name"]), "Flow not found")


@app.get("/api/flows/{id}")
def get_flow(call, store):
    """Read a flow by its id."""
    return flow_of(call, store)


@app.patch("/api/flows/{id}")
def update_flow(call, store):
    """Set a flow's `tags` to the given list."""
    path_id(call)
    fields = body(call, store, "FlowUpdate")
    change(call, store, flow_of(call, store), fields)


@app.delete("/api/flows/{id}")
def delete_flow(call, store):
    """Delete a flow, with its deployments and runs."""
    flow = flow_of(call, store)
    for deployment in store.find("deployment", flow_id=flow["id"]):
        remove_deployment(store, deployment)
    for run in store.find("flow_run", flow_id=flow["id"]):
        store.delete(run)
    store.delete(flow)
