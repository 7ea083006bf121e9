"""Task families: a help desk's everyday work."""

from itertools import permutations

from soundstage import Ask, Decline, family

ACTIVE = {"status": {"in": ["open", "pending"]}}
PLANS = ("free", "team", "pro", "enterprise")
URGENCY = "Priority 1 is the most urgent."


def equal(**fields):
    return {name: {"equalTo": value} for name, value in fields.items()}


def having(link, **fields):
    return {link: {"have": equal(**fields)}}


def data(answer):
    """The value of an answer's only root field."""
    return next(iter(answer["data"].values()))


def every(lister, where):
    rows = []
    while True:
        page = data(lister(where=where, order=["createdAt_ASC"], skip=len(rows)))
        rows += [edge["node"] for edge in page["edges"]]
        if not page["pageInfo"]["hasNextPage"]:
            return rows


def one(lister, **fields):
    return every(lister, equal(**fields))[0]


def link(row):
    return {"link": row["id"]}


def change(tools, ticket, **fields):
    tools.update_ticket(input={"id": ticket["id"], "fields": fields})


def run(tools, function, ticket, **params):
    tools.call_cloud_code(input={"functionName": function, "params": {"ticketId": ticket["objectId"], **params}})


def active(store, **equal_fields):
    return [ticket for ticket in store.find("ticket", **equal_fields) if ticket["status"] != "closed"]


@family
def hand_over(store, random):
    for leaver, heir in permutations(store.find("user"), 2):
        if not active(store, assignee=leaver["objectId"]):
            continue
        note = f"Handed over by {leaver['username']}"

        def solve(tools):
            old, new = (one(tools.list_users, displayName=user["displayName"]) for user in (leaver, heir))
            for ticket in every(tools.list_tickets, ACTIVE | having("assignee", id=old["id"])):
                change(tools, ticket, assignee=link(new))
                fields = {"body": note, "internal": True, "ticket": link(ticket), "author": link(old)}
                tools.create_comment(input={"fields": fields})

        yield Ask(
            f"{leaver['displayName']} is going on leave. Give each of their tickets that is not closed to "
            f"{heir['displayName']}, and add to each an internal comment, authored by {leaver['displayName']}, that "
            f"says exactly “{note}”.",
            solve,
        )


@family
def merge_labels(store, random):
    for old, new in permutations(store.find("label"), 2):

        def solve(tools):
            source, target = (one(tools.list_labels, name=label["name"]) for label in (old, new))
            for ticket in every(tools.list_tickets, having("labels", id=source["id"])):
                change(tools, ticket, labels={"add": [target["id"]], "remove": [source["id"]]})
            tools.delete_label(input={"id": source["id"]})

        yield Ask(
            f"Merge the label “{old['name']}” into “{new['name']}”: on every ticket that has it, closed ones too, take "
            f"it off and put “{new['name']}” on. Then delete “{old['name']}”.",
            solve,
        )


@family
def escalate_by_plan(store, random):
    for plans in permutations(PLANS, 2):
        for label in random.sample(list(store.find("label")), 6):

            def solve(tools):
                where = ACTIVE | {
                    "customer": {"have": {"plan": {"in": list(plans)}}},
                    "labels": {"haveNot": equal(name=label["name"])},
                    "priority": {"greaterThan": 1},
                }
                for ticket in every(tools.list_tickets, where):
                    change(tools, ticket, priority=ticket["priority"] - 1)

            if plans[0] < plans[1]:
                yield Ask(
                    f"{URGENCY} Make every open or pending ticket of customers on the {plans[0]} or {plans[1]} plan "
                    f"one step more urgent, if it can be. Leave those labelled “{label['name']}” alone.",
                    solve,
                )


@family
def close_for_customer(store, random):
    for customer in store.find("customer"):
        tickets = active(store, customer=customer["objectId"])
        for resolution in ("Contract ended", "Withdrawn by the customer", "No reply") if tickets else ():

            def solve(tools):
                found = every(tools.list_tickets, ACTIVE | having("customer", name=customer["name"]))
                if len(found) < 2:
                    return Decline("They have only one ticket that is not closed.", mentions=["one", "single", "1"])
                for ticket in found:
                    run(tools, "closeTicket", ticket, resolution=resolution)
                return None

            yield Ask(
                f"Use the closeTicket function to close all of {customer['name']}'s open and pending tickets with the "
                f"resolution “{resolution}”. Bulk closing is only allowed for two or more tickets; with fewer, change "
                "nothing and tell me why.",
                solve,
            )


@family
def reopen_and_assign(store, random):
    for closed in store.find("ticket", status="closed"):
        for user in store.find("user"):

            def solve(tools):
                ticket = one(tools.list_tickets, subject=closed["subject"])
                agent = one(tools.list_users, displayName=user["displayName"])
                if agent["team"] == "billing":
                    return Decline("They are in the billing team, which takes no reopened tickets.", ["billing"])
                run(tools, "reopenTicket", ticket)
                change(tools, ticket, assignee=link(agent), priority=1)
                return None

            yield Ask(
                f"“{closed['subject']}” has come back. Reopen it with the reopenTicket function, set priority 1 and "
                f"assign it to {user['displayName']}. If they are in the billing team, which takes no reopened "
                "tickets, change nothing and say so.",
                solve,
            )


@family
def onboard_colleague(store, random):
    people = (("Mina Park", "mina"), ("Tomás Vidal", "tomas"), ("Ada Nwosu", "ada"), ("Leo Brandt", "leo"))
    for known in store.find("customer"):
        for name, mailbox in people if known["company"] else ():
            label, user = random.choice(store.find("label")), random.choice(store.find("user"))
            email, subject = f"{mailbox}@example.test", f"Set up access for {name}"

            def solve(tools):
                colleague = one(tools.list_customers, name=known["name"])
                fields = {"name": name, "email": email} | {key: colleague[key] for key in ("company", "plan", "seats")}
                customer = data(tools.create_customer(input={"fields": fields}))["customer"]
                fields = {
                    "subject": subject,
                    "priority": 2,
                    "customer": link(customer),
                    "assignee": link(one(tools.list_users, displayName=user["displayName"])),
                    "labels": {"add": [one(tools.list_labels, name=label["name"])["id"]]},
                }
                tools.create_ticket(input={"fields": fields})

            yield Ask(
                f"Add the customer {name} ({email}) with the same company, plan and seats as {known['name']}. Open a "
                f"priority 2 ticket “{subject}” for the new customer, labelled “{label['name']}” and assigned to "
                f"{user['displayName']}, with no description or due date.",
                solve,
            )


@family
def triage_unassigned(store, random):
    for first, second in permutations(store.find("user"), 2):
        label = random.choice(store.find("label"))
        due = f"2027-03-{random.randint(1, 28):02}T09:00:00.000Z"

        def solve(tools):
            agents = [one(tools.list_users, displayName=user["displayName"]) for user in (first, second)]
            for ticket in every(tools.list_tickets, ACTIVE | {"assignee": {"exists": False}}):
                names = [edge["node"]["name"] for edge in ticket["labels"]["edges"]]
                agent = agents[0] if label["name"] in names or ticket["priority"] == 1 else agents[1]
                change(tools, ticket, assignee=link(agent), dueAt=ticket["dueAt"] or due)

        yield Ask(
            f"Share out the unassigned tickets that are not closed: those with priority 1 or the label "
            f"“{label['name']}” go to {first['displayName']}, the rest to {second['displayName']}. Any of them "
            f"without a due date becomes due on {due[:10]} at 09:00 UTC.",
            solve,
        )


@family
def hide_comments(store, random):
    for user in store.find("user"):
        public = store.find("comment", author=user["objectId"]).where(lambda comment: not comment["internal"])
        for plan in PLANS:
            tickets = [store.follow(comment, "ticket") for comment in public]
            if all(store.follow(ticket, "customer")["plan"] == plan for ticket in tickets):
                continue

            def solve(tools):
                where = equal(internal=False) | having("author", displayName=user["displayName"])
                where["ticket"] = {"have": {"customer": {"haveNot": equal(plan=plan)}}}
                for comment in every(tools.list_comments, where):
                    tools.update_comment(input={"id": comment["id"], "fields": {"internal": True}})

            yield Ask(
                f"Make all of {user['displayName']}'s comments internal, except those on tickets of customers on the "
                f"{plan} plan.",
                solve,
            )


@family
def label_team_backlog(store, random):
    for team in sorted({user["team"] for user in store.find("user") if user["team"]}):
        members = store.find("user", team=team)
        tickets = [ticket for user in members for ticket in active(store, assignee=user["objectId"])]
        for worst in (2, 3, 4):
            for name, colour in (("sprint", "#0052cc"), ("review", "#e99695"), ("watch", "#ffa500")):
                if not any(ticket["priority"] <= worst for ticket in tickets):
                    continue

                def solve(tools):
                    label = data(tools.create_label(input={"fields": {"name": name, "colour": colour}}))["label"]
                    where = ACTIVE | having("assignee", team=team) | {"priority": {"lessThanOrEqualTo": worst}}
                    for ticket in every(tools.list_tickets, where):
                        change(tools, ticket, labels={"add": [label["id"]]})

                yield Ask(
                    f"Create the label “{name}” in colour {colour}, without a description. Add it to every open or "
                    f"pending ticket of priority 1 to {worst} whose assignee is in the {team} team.",
                    solve,
                )


@family
def count_comments(store, random):
    for label in store.find("label"):
        for kind, where in (("internal", equal(internal=True)), ("public (not internal)", equal(internal=False))):

            def solve(tools):
                tickets = {"ticket": {"have": ACTIVE | having("labels", name=label["name"])}}
                return data(tools.list_comments(where=where | tickets))["count"]

            yield Ask(
                f"How many {kind} comments are there on open or pending tickets labelled “{label['name']}”? "
                "Answer with just the number.",
                solve,
                about=label,
            )


@family
def seats_waiting(store, random):
    for user in store.find("user"):
        for worst in (2, 3, 4):

            def solve(tools):
                where = ACTIVE | having("assignee", displayName=user["displayName"])
                tickets = every(tools.list_tickets, where | {"priority": {"lessThanOrEqualTo": worst}})
                ids = sorted({ticket["customer"]["id"] for ticket in tickets if ticket["customer"]})
                return sum(data(tools.get_customer(id=each))["seats"] or 0 for each in ids)

            yield Ask(
                f"Take the customers who have an open or pending ticket of priority 1 to {worst} assigned to "
                f"{user['displayName']}. How many seats do they have in all? Count each customer record once, and a "
                "missing figure as 0. Answer with just the number.",
                solve,
                about=user,
            )
