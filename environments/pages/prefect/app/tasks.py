"""The five tasks that clicks.py does in the interface."""

from soundstage import Ask, family


def named(rows, name):
    return next(each for each in rows if each["name"] == name)


@family
def add_variable(store, random):
    def solve(tools):
        tools.create_variable(name="deck_capacity", value=36, tags=["sailing"])

    yield Ask("Create the variable “deck_capacity”, with the number 36 as its value and the tag “sailing”.", solve)


@family
def raise_limit(store, random):
    def solve(tools):
        tools.update_concurrency_limit(id=named(tools.list_concurrency_limits(), "weather-service")["id"], limit=6)

    yield Ask("Raise the global concurrency limit “weather-service” to 6.", solve)


@family
def delete_failed_runs(store, random):
    def solve(tools):
        for run in tools.list_flow_runs():
            if run["state_type"] == "FAILED":
                tools.delete_flow_run(id=run["id"])

    yield Ask("Delete every flow run that failed.", solve)


@family
def pause_pool(store, random):
    def solve(tools):
        run = named(tools.list_flow_runs(), "dusky-tern")
        tools.update_work_pool(pool=run["work_pool_name"], is_paused=True)

    yield Ask("Pause the work pool that ran the flow run “dusky-tern”.", solve)


@family
def retire_deployment(store, random):
    def solve(tools):
        tools.delete_deployment(id=named(tools.list_deployments(), "backfill")["id"])

    yield Ask("Delete the deployment “backfill”.", solve)
