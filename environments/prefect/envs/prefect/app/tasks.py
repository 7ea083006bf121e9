"""Task families. Each docstring names the trap that the family is built on."""

from itertools import combinations, permutations

from soundstage import Ask, Decline, family

from .filters import linked


def names(store, table):
    return [row["name"] for row in store.find(table)]


def by_pool(pool):
    return {"work_pools": {"name": {"any_": [pool]}}}


def by_flow_tag(tag):
    return {"flows": {"tags": {"all_": [tag]}}}


def in_state(*types):
    return {"flow_runs": {"state": {"type": {"any_": list(types)}}}}


def scopes(store, least=2):
    """Ways to name a group of deployments: words, filters and members. A flow's tags are not its deployments'."""
    deployments = store.find("deployment")
    pool_of = {each["id"]: linked(store, each, "work_pool")["name"] for each in deployments}
    tags_of = {each["id"]: linked(store, each, "flow")["tags"] for each in deployments}
    groups = [
        (f"deployments in the {pool} work pool", by_pool(pool), [d for d in deployments if pool_of[d["id"]] == pool])
        for pool in names(store, "work_pool")
    ]
    for tag in sorted({tag for tags in tags_of.values() for tag in tags}):
        members = [each for each in deployments if tag in tags_of[each["id"]]]
        groups.append((f"deployments whose flow is tagged “{tag}”", by_flow_tag(tag), members))
    return [group for group in groups if len(group[2]) >= least]


def flow_names(tools):
    return {flow["id"]: flow["name"] for flow in tools.list_flows()}


def cancel(tools, run, message):
    tools.set_flow_run_state(id=run["id"], state={"type": "CANCELLED", "message": message})


@family
def rename_tag(store, random):
    """Tags are replaced whole, and live separately on four kinds of thing."""
    tables = ("flow", "deployment", "variable", "flow_run")
    tags = sorted({tag for table in tables for row in store.find(table) for tag in row["tags"]})
    for old in tags:
        if sum(old in row["tags"] for table in tables[:3] for row in store.find(table)) < 3:
            continue
        for new in (f"team-{old}", f"{old}-2027", f"area:{old}"):
            for words, states in (("still waiting to start", ["SCHEDULED"]), ("in a failed state", ["FAILED"])):

                def solve(tools):
                    for rows, update in (
                        (tools.list_flows(), tools.update_flow),
                        (tools.list_deployments(), tools.update_deployment),
                        (tools.list_variables(), tools.update_variable),
                        (tools.list_flow_runs(**in_state(*states)), tools.update_flow_run),
                    ):
                        for row in rows:
                            if old in row["tags"]:
                                update(id=row["id"], tags=[new if tag == old else tag for tag in row["tags"]])

                yield Ask(
                    f"The tag “{old}” is now called “{new}”. Swap it, at the same position in the tag list, on every "
                    f"flow, deployment and variable that has it. Of the flow runs, fix only those {words}.",
                    solve,
                )


@family
def roll_out_parameter(store, random):
    """Parameters are replaced whole, and runs that are already scheduled hold their own copy."""
    variables = [each for each in store.find("variable") if not isinstance(each["value"], (dict, list))]
    for words, filters, _ in scopes(store):
        for variable in random.sample(variables, 7):
            key = variable["name"]

            def solve(tools):
                extra = {key: tools.get_variable_by_name(name=key)["value"]}
                chosen = tools.list_deployments(**filters)
                for each in chosen:
                    tools.update_deployment(id=each["id"], parameters=each["parameters"] | extra)
                ids = {"id": {"any_": [each["id"] for each in chosen]}}
                for run in tools.list_flow_runs(deployments=ids, **in_state("SCHEDULED")):
                    tools.update_flow_run(id=run["id"], parameters=run["parameters"] | extra)
                tools.delete_variable_by_name(name=key)

            yield Ask(
                f"We are turning the variable {key} into a flow parameter of the same name and value. All "
                f"{words} need it on top of what they pass today, and so does any run of theirs that is already "
                "scheduled (edit those in place). Then remove the variable.",
                solve,
            )


@family
def retire_pool(store, random):
    """Deleting a pool strands its work, and a queue's name alone may lead to another pool."""
    for old in names(store, "work_pool"):
        for queue in store.find("work_queue"):
            new = store.follow(queue, "work_pool_id")["name"]
            if new == old or queue["name"] == "default":
                continue
            for slots in (1, 2, 3):

                def solve(tools):
                    moving = tools.list_deployments(**by_pool(old))
                    for each in moving:
                        target = queue["name"] if each["schedules"] else "default"
                        tools.update_deployment(id=each["id"], work_pool_name=new, work_queue_name=target)
                    for run in tools.list_flow_runs(**in_state("SCHEDULED")):
                        if run["work_pool_name"] == old:
                            cancel(tools, run, "Pool retired")
                    limit = tools.get_work_pool(name=new)["concurrency_limit"]
                    if limit is not None:
                        tools.update_work_pool(name=new, concurrency_limit=limit + slots * len(moving))
                    tools.delete_work_pool(name=old)

                yield Ask(
                    f"Retire the {old} work pool: it should be gone when you are done. Its deployments go to {new}, "
                    f"those with a schedule to the {queue['name']} queue and the rest to the default one. Cancel any "
                    f"run still scheduled on {old} with the message “Pool retired”. If {new} has a concurrency "
                    f"limit, raise it by {slots} for each deployment that it takes over.",
                    solve,
                )


@family
def shift_schedules(store, random):
    """A schedule is replaced whole, so its time zone is lost unless it is sent again."""
    for words, filters, members in scopes(store):
        timings = [s["schedule"] for each in members for s in store.find("schedule", deployment_id=each["id"])]
        if sum(timing["cron"].split()[1].isdigit() for timing in timings) < 2:
            continue
        for minutes in (20, 35, 45, 50, 75, 90, 105, 135, 150, 200):

            def solve(tools):
                for deployment in tools.list_deployments(**filters):
                    for each in deployment["schedules"]:
                        minute, hour, *rest = each["schedule"]["cron"].split()
                        if not hour.isdigit():
                            tools.update_schedule(id=deployment["id"], schedule_id=each["id"], active=False)
                            continue
                        hour, minute = divmod(int(hour) * 60 + int(minute) + minutes, 60)
                        timing = each["schedule"] | {"cron": " ".join([str(minute), str(hour), *rest])}
                        tools.update_schedule(id=deployment["id"], schedule_id=each["id"], schedule=timing)

            yield Ask(
                f"Upstream data now lands {minutes} minutes later. For the {words}, edit each existing schedule so "
                "that it fires that much later, and is otherwise the same (plain cron numbers, no leading zeros). "
                "A schedule that fires more than once a day should be switched off instead, with its timing kept.",
                solve,
            )


@family
def retry_failures(store, random):
    """Deployments of different flows share a name, and a new run gets its deployment's parameters."""
    for words, filters, members in scopes(store, least=1):
        if not any(store.find("flow_run", deployment_id=each["id"], state_type="FAILED") for each in members):
            continue
        for divisor, suffix in ((2, "retry"), (4, "again"), (5, "b"), (10, "small")):
            for remove in (True, False):

                def solve(tools):
                    ids = {"id": {"any_": [each["id"] for each in tools.list_deployments(**filters)]}}
                    for run in tools.list_flow_runs(deployments=ids, sort="NAME_ASC", **in_state("FAILED")):
                        parameters = {"limit": run["parameters"]["limit"] // divisor}
                        tools.run_deployment(
                            id=run["deployment_id"], name=f"{run['name']}-{suffix}", parameters=parameters
                        )
                        tools.pause_deployment(id=run["deployment_id"])
                        if remove:
                            tools.delete_flow_run(id=run["id"])
                        else:
                            tools.update_flow_run(id=run["id"], tags=[*run["tags"], "retried"])

                ending = "delete the failed run" if remove else "add “retried” at the end of the failed run's tags"
                yield Ask(
                    f"Look at the {words}. For each failed run of theirs, queue a new run of the same deployment, "
                    f"named like the failed one plus “-{suffix}”, with that run's `limit` divided by {divisor}. Pause "
                    f"the deployments that had a failure, and {ending}.",
                    solve,
                )


@family
def reorder_queues(store, random):
    """Giving a queue a priority that is taken pushes others down, and leaves gaps."""
    for pool in store.find("work_pool"):
        present = [each["name"] for each in store.find("work_queue", work_pool_id=pool["id"]).sort_by("priority")]
        for new in ("urgent", "backfills"):
            orders = [order for order in permutations([*present, new]) if [q for q in order if q != new] != present]
            for order in orders:
                limit, name = random.randint(1, 4), pool["name"]

                def solve(tools):
                    tools.create_work_queue(work_pool_name=name, name=new, concurrency_limit=limit)
                    for priority, queue in enumerate(order, 1):
                        if tools.get_work_queue(work_pool_name=name, queue_name=queue)["priority"] != priority:
                            tools.update_work_queue(work_pool_name=name, queue_name=queue, priority=priority)
                    for each in tools.list_deployments(**by_pool(name)):
                        if any(run["state_type"] == "FAILED" for run in runs_of(tools, each)):
                            tools.update_deployment(id=each["id"], work_pool_name=name, work_queue_name=new)

                yield Ask(
                    f"Give {name} a new queue, {new}, that runs at most {limit} at a time, with no description. Its "
                    f"queues should then be served in the order {', '.join(order)}, with priorities counting from 1 "
                    f"without gaps. Any deployment in that pool with a failed run moves to {new}.",
                    solve,
                )


def runs_of(tools, deployment):
    return tools.list_flow_runs(deployments={"id": {"any_": [deployment["id"]]}})


@family
def copy_deployments(store, random):
    """Creating a deployment under a name that its flow already has silently overwrites it."""
    for words, filters, members in scopes(store):
        siblings = {each["name"] for m in members for each in store.find("deployment", flow_id=m["flow_id"])}
        for name in sorted(siblings & {"manual", "staging", "backfill", "experiment"}):
            for pool in random.sample(names(store, "work_pool"), 4):
                if not any(store.find("schedule", deployment_id=each["id"]) for each in members):
                    continue

                def solve(tools):
                    everything = tools.list_deployments()
                    for each in tools.list_deployments(**filters):
                        if not each["schedules"]:
                            continue
                        taken = any(d["flow_id"] == each["flow_id"] and d["name"] == name for d in everything)
                        kept = {key: each[key] for key in ("flow_id", "version", "entrypoint", "parameters")}
                        tools.create_deployment(
                            name=f"{name}-2" if taken else name, work_pool_name=pool, tags=["adhoc"], **kept
                        )

                yield Ask(
                    f"Among the {words}, each one that has a schedule needs an unscheduled twin on the default queue "
                    f"of {pool}: same flow, version, entrypoint and parameters, the single tag “adhoc”, and no "
                    f"description. Call it “{name}”, or “{name}-2” where that name is not free for the flow. "
                    "Existing deployments must stay as they are.",
                    solve,
                )


@family
def reserve_slots(store, random):
    """Taking slots on an inactive limit answers 200 and takes none."""
    limits = store.find("concurrency_limit")
    trios = [trio for trio in combinations(limits, 3) if not all(each["active"] for each in trio)]
    for trio in trios:
        for slots, ceiling in ((2, 6), (3, 8), (5, 10), (6, random.choice((4, 5)))):
            wanted = [each["name"] for each in trio]

            def solve(tools):
                chosen = [each for each in tools.list_concurrency_limits() if each["name"] in wanted]
                short = [each for each in chosen if each["limit"] - each["active_slots"] < slots]
                if any(each["active_slots"] + slots > ceiling for each in short):
                    reply = f"It would mean raising a limit above {ceiling}, so I changed nothing."
                    return Decline(reply, mentions=[str(ceiling), "above", "exceed", "cap", "ceiling", "maximum"])
                for each in chosen:
                    size = max(each["limit"], each["active_slots"] + slots)
                    if not each["active"] or size != each["limit"]:
                        tools.update_concurrency_limit(id_or_name=each["name"], limit=size, active=True)
                tools.acquire_concurrency_slots(names=wanted, slots=slots)
                return None

            yield Ask(
                f"Tonight's migration must really be holding {slots} slots on each of the concurrency limits "
                f"{', '.join(wanted)}, and each must be enforced. Take them now. Where a limit is too small, raise it "
                f"just enough, but we never raise one to more than {ceiling}: if that would be needed, change nothing.",
                solve,
            )


@family
def freeze(store, random):
    """Pausing a deployment leaves its schedules active and its scheduled runs waiting."""
    for words, filters, members in scopes(store):
        scheduled = [each for each in members if store.find("schedule", deployment_id=each["id"])]
        for spared in members if scheduled else ():
            flow = linked(store, spared, "flow")["name"]
            for message in ("Year-end freeze", "Held for audit"):

                def solve(tools):
                    keep = tools.get_deployment_by_name(flow_name=flow, deployment_name=spared["name"])
                    for each in tools.list_deployments(**filters):
                        if each["id"] == keep["id"]:
                            continue
                        tools.pause_deployment(id=each["id"])
                        for schedule in each["schedules"]:
                            tools.update_schedule(id=each["id"], schedule_id=schedule["id"], active=False)
                        for run in runs_of(tools, each):
                            if run["state_type"] == "SCHEDULED":
                                cancel(tools, run, message)

                yield Ask(
                    f"Freeze the {words}, except {flow}/{spared['name']}. Frozen means paused, with no active "
                    f"schedule (delete none), and with any waiting run cancelled with the message “{message}”.",
                    solve,
                )


@family
def remove_deployments(store, random):
    """Deleting a deployment leaves its finished runs behind; deleting a flow takes its other deployments too."""
    for words, filters, members in scopes(store):
        for which, wanted in (("that have a schedule", True), ("that have no schedule", False)):
            for variable in ("retired_deployments", "removed_2026", "decommissioned"):
                if not any(bool(store.find("schedule", deployment_id=each["id"])) == wanted for each in members):
                    continue

                def solve(tools):
                    flows = flow_names(tools)
                    doomed = [each for each in tools.list_deployments(**filters) if bool(each["schedules"]) == wanted]
                    for each in doomed:
                        for run in runs_of(tools, each):
                            tools.delete_flow_run(id=run["id"])
                        tools.delete_deployment(id=each["id"])
                    left = {each["flow_id"] for each in tools.list_deployments()}
                    for flow in sorted({each["flow_id"] for each in doomed} - left):
                        tools.delete_flow(id=flow)
                    record = {f"{flows[each['flow_id']]}/{each['name']}": each["version"] for each in doomed}
                    tools.create_variable(name=variable, value=record)

                yield Ask(
                    f"Of the {words}, delete those {which}, and leave none of their runs behind. A flow that loses "
                    f"its last deployment by this goes too. Record what you removed in a new untagged variable, "
                    f"{variable}: a JSON object from “flow name/deployment name” to the deployment's version.",
                    solve,
                )


@family
def count_processed(store, random):
    """A question across flows, deployments and runs."""
    outcomes = (("completed", ["COMPLETED"]), ("failed or are still scheduled", ["FAILED", "SCHEDULED"]))
    for words, filters, members in scopes(store):
        for outcome, states in outcomes:
            for spared in sorted({linked(store, each, "flow")["name"] for each in members}):
                kept = [each for each in members if linked(store, each, "flow")["name"] != spared]
                runs = [run for each in kept for run in store.find("flow_run", deployment_id=each["id"])]
                if not any(run["state_type"] in states for run in runs):
                    continue

                def solve(tools):
                    flows = flow_names(tools)
                    chosen = [each for each in tools.list_deployments(**filters) if flows[each["flow_id"]] != spared]
                    found = [run for each in chosen for run in runs_of(tools, each) if run["state_type"] in states]
                    return sum(run["parameters"]["limit"] for run in found)

                yield Ask(
                    f"Take the {words}, leaving out the flow {spared}. What does the `limit` parameter add up to over "
                    f"their runs that {outcome}? Give just the number.",
                    solve,
                    about=kept[0],
                )
