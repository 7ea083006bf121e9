import json
from urllib.parse import quote

import pytest
from support.har import call
from support.shelf import BOOKS, NEW, names, steps

MISSING = {"message": "no such book", "code": -32004, "data": {"httpStatus": 404, "path": "book.get"}}


def target(procedures, value=None, batch=True):
    query = ["batch=1"] * batch + [f"input={quote(json.dumps(value))}"] * (value is not None)
    return f"/api/trpc/{procedures}?{'&'.join(query)}"


def plain(value):
    return value


def superjson(value):
    """Each `added` is a date."""
    rows = {f"{at}.": each for at, each in enumerate(value)} if isinstance(value, list) else {"": value}
    dates = {f"{path}added": ["Date"] for path, each in rows.items() if "added" in each}
    return {"json": value} | ({"meta": {"values": dates, "v": 1}} if dates else {})


def recorded(group, wrap=plain, batch=True):
    answers = [{"error": wrap(MISSING)} if s.answer is None else {"result": {"data": wrap(s.answer)}} for s in group]
    statuses = {404 if step.answer is None else 200 for step in group}
    inputs = {str(at): wrap(step.arguments) for at, step in enumerate(group) if step.arguments}
    sent, answer = (inputs, answers) if batch else (inputs.get("0"), answers[0])
    procedures, status = ",".join(f"book.{step.verb}" for step in group), statuses.pop() if len(statuses) == 1 else 207
    if group[0].verb in ("get", "list"):
        return call("GET", target(procedures, sent, batch), answer, status=status)
    return call("POST", target(procedures, batch=batch), answer, sent=sent, status=status)


def batched(session, wrap=plain):
    """Each read of a book goes with the list after it."""
    groups = [session[at : at + 1 + (step.verb == "get")] for at, step in enumerate(session) if step.verb != "list"]
    return [recorded(group, wrap) for group in groups]


@pytest.mark.parametrize("calls", [batched(steps()), [recorded([step], batch=False) for step in steps()]])
def test_procedures_are_answered_alone_and_in_any_batch(draft, calls):
    stage = draft(calls)
    assert names(stage) == ["book_create", "book_delete", "book_get", "book_list", "book_update"]
    episode = stage.episode()
    assert episode.request("GET", target("book.get", {"id": 3}, batch=False)).body == {"result": {"data": BOOKS[2]}}
    written = episode.request("POST", target("book.create,book.delete"), json={"0": NEW, "1": {"id": 1}})
    made = written.body[0]["result"]["data"]
    mixed = episode.request("GET", target("book.list%2Cbook.get", {"1": {"id": 1}}))
    assert (mixed.status, mixed.body) == (207, [{"result": {"data": [*BOOKS[1:], made]}}, {"error": MISSING}])
    assert episode.request("GET", target("book.get", {"0": {"id": 1}})).status == 404
    assert episode.call("book_get", {"id": made["id"]}).body == {"result": {"data": made}}


def test_a_batch_with_an_unknown_procedure_changes_nothing(draft):
    episode = draft(batched(steps())).episode()
    assert episode.request("POST", target("book.create,book.burn"), json={"0": NEW}).source == "refused"
    assert episode.call("book_list").body == {"result": {"data": BOOKS}}


@pytest.mark.parametrize("query", ["batch=1&input=%7B", "batch=1&input=3", "input=%5B" + "%5B" * 300])
def test_a_broken_input_is_a_bad_request(draft, query):
    assert draft(batched(steps())).episode().request("GET", f"/api/trpc/book.get?{query}").status == 400


def test_superjson_keeps_its_dates_where_the_list_has_changed(draft):
    session = steps(lambda book: {"added": f"2025-0{book['id']}-01T00:00:00.000Z"})
    episode, books = draft(batched(session, superjson)).episode(), session[1].answer
    assert episode.call("book_delete", {"id": 1}).status == 200
    nothing = {"json": None, "meta": {"values": ["undefined"]}}
    unsent = {"json": {"id": 1, "shelf": None}, "meta": {"values": {"shelf": ["undefined"]}}}
    reply = episode.request("GET", target("book.list,book.get", {"0": nothing, "1": unsent}))
    assert reply.body == [{"result": {"data": superjson(books[1:])}}, {"error": {"json": MISSING}}]


def test_an_input_may_be_a_bare_value(draft):
    calls = [call("GET", target("book", each["id"], False), {"result": {"data": each}}) for each in BOOKS]
    episode = draft(calls).episode()
    assert episode.call("book", {"input": 2}).body == {"result": {"data": BOOKS[1]}}
    assert episode.trajectory()[0]["target"] == "/api/trpc/book?input=2"
