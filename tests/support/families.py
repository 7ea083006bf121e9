"""The help desk as an app with revisions and a history, and some task families for it."""

HEAD = "from soundstage import Ask, Decline, family\n"
APP = """
app = App()
app.table("queue", key="id", label="name")
app.table("ticket", key="id", label="title", links={"queue": "queue"})
app.table("ticket_history", key="id")

@app.start
def start(recorded, store):
    for queue in recorded.reads("/api/queues")[0].json["results"]:
        store.put("queue", queue)
    for ticket in recorded.reads("/api/tickets")[0].json["results"][::-1]:
        store.put("ticket", ticket | {"body": "", "status": "open", "rev": 1, "touched": "2020-01-01T00:00:00+00:00"})

def shown(ticket, names=("id", "title", "queue", "body", "status")):
    return {name: ticket[name] for name in names}

@app.get("/api/queues")
def list_queues(call, store):
    return {"count": len(store.find("queue")), "results": store.find("queue")}

@app.get("/api/tickets", parameters={"offset": {"type": "integer"}})
def list_tickets(call, store):
    found = store.find("ticket", {"queue": call.query["queue"]} if "queue" in call.query else {}).sort_by("-id")
    page = found.page(int(call.query.get("offset", 0)), int(call.query.get("limit", 20)))
    return {"count": len(found), "results": [shown(each, ("id", "title", "queue")) for each in page]}

@app.get("/api/tickets/{id}")
def get_ticket(call, store):
    ticket = store.get("ticket", call.path["id"])
    return shown(ticket) if ticket else (404, {"detail": "Not found."})

@app.post("/api/tickets")
def create_ticket(call, store):
    fields = {"body": "", "status": "open", "rev": 1, "touched": call.now.isoformat(), "key": store.uuid()}
    return 201, shown(store.create("ticket", fields | dict(call.json)))

def changed(call, store, **fields):
    ticket = store.get("ticket", call.path["id"])
    store.create("ticket_history", ticket=ticket["id"], what=fields)
    return shown(store.update(ticket, fields, rev=ticket["rev"] + 1, touched=call.now.isoformat()))

@app.post("/api/tickets/{id}/close")
def close_ticket(call, store):
    return changed(call, store, status="closed")

@app.patch("/api/tickets/{id}", parameters={"status": "open or closed", "body": "The text."})
def edit_ticket(call, store):
    return changed(call, store, **call.json)
"""
WORK = """
@family
def follow_up(store, random):
    def solve(tools):
        made = tools.create_ticket(title="Call back", queue=tools.list_queues()["results"][1]["id"])
        tools.edit_ticket(id=made["id"], body="About the refund")
    yield Ask("Open the ticket “Call back” in Hardware, and say that it is about the refund.", solve,
              free={"ticket.body": "refund"})

@family
def close(store, random):
    yield Ask("Close “Printer jams”.", lambda tools: tools.close_ticket(id=tools.list_tickets()["results"][1]["id"]))

@family
def ask(store, random):
    yield Ask("How many tickets are there?", lambda tools: tools.list_tickets()["count"])
"""
