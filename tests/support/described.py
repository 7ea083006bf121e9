"""A bundle with a small app, a live run and a result of `verify`, for the report and the OpenAPI document."""

import json

import soundstage
from soundstage._bundle.layout import RUNS
from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.runs import SUFFIX, Run, run_bytes
from support.apps import TICKETS, desk_bundle
from support.har import ORIGIN

MARKUP = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>\"'><b id=injected>"
APP = """
app = App(draft=True)

@app.patch("/api/tickets/{id}", summary="Close a ticket.")
def close_ticket(call, store):
    ticket = store.get("ticket", call.path["id"])
    store.update(ticket, status=call.json["status"])
    return {"ok": True}

@app.delete("/api/tickets/{id}")
def never_recorded(call, store):
    return 204, None
"""


def figure(calls, agree, interval, **more):
    return {"calls": calls, "agree": agree, "near": 0, "refused": 0, "wrong": 100 - agree, "interval": interval, **more}


def verified_desk(folder):
    bundle = desk_bundle(folder, APP)
    sent, got = (Message((), "application/json", each) for each in (b'{"status": "closed"}', b'{"ok": true}'))
    exchange = Exchange(0, "PATCH", ORIGIN, f"/api/tickets/{TICKETS[0]['id']}", "", sent, 200, got)
    (bundle / "envs/desk" / RUNS).mkdir()
    (bundle / "envs/desk" / RUNS / f"0001-verify{SUFFIX}").write_bytes(
        run_bytes(Run("0001-verify", "verify", [exchange]))
    )
    step = {"method": "PATCH", "target": "/api/tickets/1", "body": json.dumps({"status": MARKUP})}
    miss = {"kind": "ordinary", "operation": "close_ticket", "verdict": "wrong", "count": 10, "confirmed": True}
    absent = figure(3, 0, [0, 56], operation="GET /api/agents")
    result = {
        "format": "soundstage-verification",
        "version": 1,
        "environment": soundstage.load(bundle, trust_code=True).model_id,
        "writes": True,
        **figure(40, 75, [60, 86], operations=[figure(20, 50, [30, 70], operation="close_ticket"), absent]),
        "edge": figure(10, 50, [20, 80], operations=[]),
        "mismatches": [miss | {"run": "0001-verify", "ordinal": 0, "script": [step], "lines": [MARKUP]}],
    }
    (bundle / "envs/desk/verified.json").write_text(json.dumps(result))
    return bundle
