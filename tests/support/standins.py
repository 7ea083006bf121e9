"""Stand-ins that give prepared answers, to test the measure apart from the learner."""

import json
from types import SimpleNamespace

from soundstage._captures.exchanges import exchanges_of
from soundstage._captures.sources import open_evidence
from soundstage._judge.comparison import Probe, comparison
from soundstage._judge.fallout import Span
from soundstage._runtime.messages import Reply
from soundstage._store.rows import Rows

REFUSAL = Reply(501, {"content-type": "application/json"}, {"message": "Never recorded."}, "refused")


class Prepared:
    """Gives `replies` in turn, whatever it is asked, and keeps the `requests`."""

    base_url = None

    def __init__(self, replies):
        self._replies = iter(replies)
        self.requests = []
        self._steps = [(None,)]

    def _send(self, request):
        self.requests.append(request)
        return next(self._replies)


def reply(body, status=200, headers=None):
    return Reply(status, {"content-type": "application/json"} | (headers or {}), body, "state")


def replies_in(entries):
    """The answers of HAR entries, as replies."""
    replies = []
    for response in (entry["response"] for entry in entries):
        text = response["content"].get("text") or ""
        headers = {header["name"].lower(): header["value"] for header in response["headers"]}
        try:
            replies.append(reply(json.loads(text), response["status"], headers | {"content-type": "application/json"}))
        except ValueError:
            replies.append(Reply(response["status"], headers, text.encode(), "state"))
    return replies


def exchanges(path):
    return exchanges_of(open_evidence(path))


def judged(stand_in, first, second=None, tasks=(), *, clock=None, taught=""):
    """Compare with probe runs given as exchanges. `taught` is text that the stand-in's starting state holds."""
    start = Rows({"taught": {"1": {"text": taught}}})
    clock = int(first[0].started - 600 if clock is None else clock)
    world = SimpleNamespace(
        name="prepared", origins=[first[0].origin], callers=[], clock=clock, tables=start.tables, start=start
    )
    return comparison(world, stand_in, Probe(first, second, [Span(task["first"], task["last"]) for task in tasks]))
