"""One URL for every operation, with an argument or a header that names it."""

from urllib.parse import urlencode

import pytest
from support.har import call
from support.shelf import BOOKS, NEW, names, properties, rest, steps

FORM = "application/x-www-form-urlencoded"


def answer(step):
    return {"error": "no such book"} if step.answer is None else {"result": step.answer}


def in_query(step):
    return call("GET", "/index.php?" + urlencode({"do": f"{step.verb}Book", **step.arguments}), answer(step))


def in_form(step):
    sent = urlencode({"Action": f"{step.verb.title()}Book", "Version": "2016-11-15", **step.arguments})
    return call("POST", "/", answer(step), sent=sent, sent_type=FORM)


def in_json(step):
    return call("POST", "/gateway", answer(step), sent={"kind": f"{step.verb}_book", **step.arguments})


def in_two_arguments(step):
    return call("POST", f"/ajax.php?module=book&op={step.verb}", answer(step), sent=step.arguments)


def in_amazon_header(step):
    headers, kind = {"X-Amz-Target": f"Shelf_2020.{step.verb.title()}Book"}, "application/x-amz-json-1.1"
    return call("POST", "/", answer(step), sent=step.arguments, headers=headers, sent_type=kind, answer_type=kind)


def in_own_header(step):
    return call("POST", "/rpc", answer(step), sent=step.arguments, headers={"X-Operation": f"{step.verb}Book"})


@pytest.mark.parametrize("spell", [in_query, in_form, in_json, in_amazon_header, in_own_header])
def test_each_operation_is_a_tool_with_state(draft, spell):
    stage = draft([spell(step) for step in steps()])
    assert names(stage) == ["create_book", "delete_book", "get_book", "list_book", "update_book"]
    assert set(properties(stage, "get_book")) - {"Version"} == {"id"}
    episode = stage.episode()
    made = episode.call("create_book", NEW).body["result"]
    assert made["title"] == NEW["title"]
    assert episode.call("get_book", {"id": 1}).body == {"result": BOOKS[0]}
    episode.call("delete_book", {"id": 1})
    assert episode.call("list_book").body == {"result": [*BOOKS[1:], made]}
    assert episode.call("get_book", {"id": 1}).body == {"error": "no such book"}


def test_two_arguments_may_name_it_together(draft):
    pings = [call("POST", "/ajax.php?module=shop&op=get", {"open": True}, sent={})]
    stage = draft([*pings, *map(in_two_arguments, steps())])
    assert stage.episode().call("shop_get").body == {"open": True}
    assert stage.episode().call("book_get", {"id": 2}).body == {"result": BOOKS[1]}
    assert stage.episode().request("POST", "/ajax.php?module=book&op=burn", json={}).body["kind"] == "route"


@pytest.mark.parametrize("version", ["1.1", "1.2"])
def test_soap_reads_with_one_body_are_told_apart(draft, version):
    def headers(action):
        if version == "1.1":
            return {"SOAPAction": f'"urn:shelf#{action}"', "Content-Type": "text/xml"}
        return {"Content-Type": f'application/soap+xml; action="urn:shelf#{action}"'}

    calls = [
        call("POST", "/Shelf.asmx", f"<{action}/>", sent="<Envelope/>", answer_type="text/xml", headers=headers(action))
        for action in ("GetHours", "GetFees")
    ]
    for each in calls:
        each["request"]["postData"]["mimeType"] = each["request"]["headers"][-2]["value"]
        each["request"]["headers"].pop()
    episode = draft(calls).episode()
    for action in ("GetHours", "GetFees"):
        assert (
            episode.request("POST", "/Shelf.asmx", data="<Envelope/>", headers=headers(action)).body == f"<{action}/>"
        )
    assert episode.call("get_fees", {"body": "<Envelope/>"}).body == "<GetFees/>"


def test_a_stored_field_called_action_names_no_operation(draft):
    sent = [{"action": "create", "what": "a"}, {"action": "delete"}, {"action": "update", "why": "b"}] * 9
    log = [call("POST", "/api/audit", {"id": at + 1, **each}, sent=each, status=201) for at, each in enumerate(sent)]
    assert "post_audit" in names(draft([*rest(), *log]))
