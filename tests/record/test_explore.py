import copy
import json
import os
import re
import signal
import subprocess
import threading
import time
from email.utils import formatdate
from urllib.parse import parse_qsl

import httpx
import pytest
from support.cli import command, free_port, listening, run_cli
from support.har import call, write_har
from support.tracker import TOKEN, tracker

import soundstage
from soundstage._cli.main import main

SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}
GLANCE = [
    ("GET", "/api/projects"),
    ("GET", "/api/issues"),
    ("GET", "/api/issues?page=2"),
    ("GET", "/api/issues?state=all"),
    ("GET", "/api/issues?state=closed"),
    ("GET", "/api/issues?project_id=1"),
    ("GET", "/api/issues?q=lamp"),
    ("GET", "/api/issues/101"),
    ("GET", "/api/issues/102"),
    ("GET", "/api/issues/101/comments"),
    ("GET", "/api/issues/102/comments"),
    ("PATCH", "/api/issues/101", {"title": "Descale the kettle"}),
    ("GET", "/api/issues/101"),
    ("GET", "/api/projects"),
]


@pytest.fixture
def app():
    with tracker() as running:
        yield running


@pytest.fixture
def glance(app, tmp_path):
    return app.record(tmp_path / "glance.har", GLANCE)


@pytest.fixture
def explore(app, tmp_path, capsys):
    def run(capture, *words, status=0, url=app.url):
        words = ["record", url, "--explore", "--from", capture, "-o", run.output, "--rate", 5000, "--json", *words]
        assert main(list(map(str, words))) == status, capsys.readouterr()
        return json.loads(capsys.readouterr().out)

    run.output = tmp_path / "explored.har"
    return run


def entries(path):
    return json.loads(path.read_text())["log"]["entries"]


def targets(app):
    return [target for _, target, _, _ in app.seen]


def test_what_a_glance_missed_is_answered_as_the_application_did_at_the_start(app, glance, explore):
    original, data = glance.read_bytes(), copy.deepcopy(app.issues)
    report = explore(glance)

    assert report["end"] == "done" and report["requests"] == len(app.seen) and not report["warnings"]
    assert {method for method, *_ in app.seen} == {"GET"} and app.issues == data
    assert glance.read_bytes() == original and entries(explore.output)[: len(GLANCE)] == entries(glance)
    assert report["calls"] == len(entries(explore.output)) == len(GLANCE) + sum(report["added"].values())

    questions = [f"/api/issues/{key}{rest}" for key in [*app.issues, 777] for rest in ("", "/comments")]
    questions += ["/api/issues?state=all&page=3", "/api/issues?project_id=3&state=all"]
    before, after = soundstage.load(glance).episode(), soundstage.load(explore.output).episode()
    assert sum(before.request("GET", each).source == "refused" for each in questions) > len(questions) / 2
    with tracker() as fresh, httpx.Client(base_url=fresh.url, headers=SIGNED_IN, trust_env=False) as client:
        for target in questions:
            real, ours = client.get(target), after.request("GET", target)
            assert (ours.status, ours.body) == (real.status_code, real.json()), target
    # Its search minds case, which the exploring shows and the model cannot say.
    assert after.request("GET", "/api/issues?q=piano").source == "refused"


def test_a_spent_budget_is_taken_up_again_where_it_ended(app, glance, explore):
    assert explore(glance, "--budget", 12)["end"] == "budget"
    assert len(app.seen) == 12 and "/api/issues?state=all&page=3" in targets(app)
    first = set(targets(app)[1:])

    app.seen.clear()
    assert explore(explore.output)["end"] == "done"
    assert first.isdisjoint(targets(app)[1:]) and "/api/issues/114" in first | set(targets(app))


def test_calls_keep_to_the_rate(app, glance, explore):
    began = time.monotonic()
    explore(glance, "--budget", 6, "--rate", 5)
    assert time.monotonic() - began >= 1  # A lower bound, which a busy machine cannot break.


def test_a_dry_run_sends_nothing_writes_nothing_and_shows_no_credential(app, tmp_path, explore):
    keyed = [(method, f"{target}{'&' if '?' in target else '?'}api_key={TOKEN}") for method, target in GLANCE[7:11]]
    capture = app.record(tmp_path / "keyed.har", [*GLANCE[:3], *keyed])
    report = explore(capture, "--dry-run")
    assert not app.seen and not explore.output.exists() and TOKEN not in json.dumps(report)
    assert "/api/issues/107?api_key=[REDACTED]" in [each["target"] for each in report["planned"]]
    assert "Nothing was sent" in run_cli("record", app.url, "--explore", "--from", capture, "--dry-run").stdout


def test_a_get_that_acts_and_a_skipped_path_are_never_called(app, tmp_path, explore):
    acts = [
        ("GET", "/api/issues/104/close"),
        ("GET", "/api/issues/105/close"),
        ("GET", "/api/issues/106?_method=DELETE"),
    ]
    capture = app.record(tmp_path / "acts.har", GLANCE + acts)
    report = explore(capture, "--skip", "*/comments", "--skip", "/api/issues/11?")
    assert "/api/issues/109" in targets(app)
    assert not [each for each in targets(app) if any(word in each for word in ("/close", "_method", "comments", "/11"))]
    assert "--skip names it" in [each["why"] for each in report["left_alone"]]


@pytest.mark.parametrize("key", ["..", ".", "../projects", "%2e%2e", "logout", "101/close"])
def test_a_key_in_the_data_cannot_lead_to_another_route(app, tmp_path, explore, key):
    pages = [{"id": name, "title": name.title()} for name in ("ab-1", "cd-2", "ef-3", key)]
    calls = [call("GET", f"{app.url}/api/pages", pages)]
    calls += [call("GET", f"{app.url}/api/pages/{page['id']}", page | {"text": "x"}) for page in pages[:2]]
    planned = explore(write_har(tmp_path / "pages.har", calls), "--dry-run")["planned"]
    assert [each["target"] for each in planned if each["purpose"] == "item"] == ["/api/pages/ef-3"]


def test_redirects_and_links_to_another_origin_are_not_followed(app, glance, explore):
    with tracker() as other:

        def elsewhere(method, target):
            if target.endswith("/comments"):
                return 302, {}, {"Location": other.url + target}
            link = {"Link": f'<{other.url}/api/issues?page=2>; rel="next"'}
            return (200, app.listed(), link) if target == "/api/issues" else None

        app.trouble = elsewhere
        assert "no request to the origin" in explore(glance, url=other.url, status=1)["message"]
        report = explore(glance)
        assert not other.seen
    assert "/api/issues?page=2" in targets(app) and "redirects" in report["warnings"][0]
    assert sum(each.endswith("/comments") for each in targets(app)) < 6
    assert {each["response"]["status"] for each in entries(explore.output)} == {200, 404}


def test_a_limit_is_waited_out_and_never_recorded(app, glance, explore):
    arrivals = []

    def limited(method, target):
        arrivals.append(time.monotonic())
        return (429, {}, {"Retry-After": "1"}) if len(arrivals) == 3 else None

    app.trouble = limited
    explore(glance, "--budget", 8)
    assert arrivals[3] - arrivals[2] >= 1 and targets(app)[3] == targets(app)[2] and len(arrivals) == 8
    assert {each["response"]["status"] for each in entries(explore.output)} == {200}


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ((429, {}, {"Retry-After": "86400"}), "lower --rate"),
        ((401, {}, {}), "--header"),
        ((403, {}, {}), "--header"),
        ((302, {}, {"Location": "/login"}), "--header"),
        ((500, {}, {}), "is failing"),
    ],
)
def test_lasting_trouble_stops_it_and_keeps_what_was_fetched(app, glance, explore, trouble, cause):
    app.trouble = lambda method, target: trouble if len(app.seen) > 5 else None
    error = explore(glance, status=1)
    assert cause in error["message"] + error["remediation"]["action"] and len(app.seen) <= 7
    assert [each["response"]["status"] for each in entries(explore.output)] == [200] * (len(GLANCE) + 4)


def test_an_expired_sign_in_is_renewed_by_a_header(app, glance, explore):
    app.token = "FAKE-renewed"
    assert "expired" in explore(glance, status=1)["message"]
    assert len(app.seen) == 1 and not explore.output.exists()
    assert explore(glance, "--header", "Authorization: Bearer FAKE-renewed", "--budget", 5)["added"]


def test_an_application_that_has_changed_since_gets_a_warning(app, glance, explore):
    app.projects[4] = {"id": 4, "name": "Attic"}
    assert "has changed" in explore(glance, "--budget", 2)["warnings"][0]


def test_graphql_queries_are_valid_and_mutations_are_never_sent(app, tmp_path, explore):
    def query(document, **variables):
        return "POST", "/api/graphql", {"query": document, "variables": variables}

    listing = "query($page: Int) { found: issues(state: all, page: $page) { total items { id title state } } }"
    calls = [query(listing, page=1), query(listing, page=2)]
    calls += [query(f"{{ issue(id: {key}) {{ id title state description }} }}") for key in (101, 102)]
    calls += [query('mutation { rename(id: 101, title: "New") { id title } }')]
    explore(app.record(tmp_path / "graph.har", calls))

    assert not [body for *_, body in app.seen if b"mutation" in body]
    assert not [each for each in entries(explore.output) if "errors" in each["response"]["content"]["text"]]
    asked = query("{ issue(id: 114) { description } }")[2]
    reply = soundstage.load(explore.output).episode().request("POST", "/api/graphql", json=asked)
    assert reply.body == {"data": {"issue": {"description": "Reported in week 14."}}}


def test_it_follows_a_recording_and_ctrl_c_ends_each_in_turn(app, tmp_path):
    output, port, reached = tmp_path / "app.har", free_port(), threading.Event()
    app.trouble = lambda method, target: reached.set() if len(app.seen) > len(GLANCE) + 4 else None
    with listening(command("record", app.url, "-o", output, "--port", port, "--explore", "--rate", 2), port) as server:
        for method, target, *sent in GLANCE:
            body = sent[0] if sent else None
            httpx.request(method, server.url + target, json=body, headers=SIGNED_IN, trust_env=False, timeout=120)
        server.process.send_signal(signal.SIGINT)
        assert reached.wait(120), server.output()
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(120) == 0 and "Stopped" in server.output()
    assert len(entries(output)) >= len(GLANCE) + 3 and os.listdir(tmp_path) == ["app.har"]
    assert output.stat().st_mode & 0o077 == 0


def test_a_killed_run_is_recovered_with_the_capture_that_it_extended(app, glance, tmp_path):
    output, reached = tmp_path / "more.har", threading.Event()
    app.trouble = lambda method, target: reached.set() if len(app.seen) > 4 else None
    words = command("record", app.url, "--explore", "--from", glance, "-o", output, "--rate", 2)
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        reached.wait(120)
        process.kill()
    assert main(["record", "--recover", "-o", str(output)]) == 0
    assert entries(output)[: len(GLANCE)] == entries(glance) and len(entries(output)) >= len(GLANCE) + 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--budget", "0"], "above zero"),
        (["--rate", "nan"], "above zero"),
        (["--header", "Bearer FAKE-secret"], "--header"),
        (["--header", "Host: elsewhere.example"], "--header"),
        (["--proxy"], "record nothing"),
        (["--skip", "*"], "no successful read"),
        (["--from", "absent.har"], "absent.har"),
    ],
)
def test_bad_input_sends_nothing(app, glance, explore, words, cause):
    error = explore(glance, *words, status=1)
    assert cause in error["message"] and "FAKE-secret" not in json.dumps(error)
    assert not app.seen and not explore.output.exists()


def thing(number):
    return {"id": f"th_{number:03}", "name": f"Thing {number}"}


def paged_things(style, query, url):
    """Eleven things, three to a page. Gives the body and the headers."""
    query = dict(parse_qsl(query))
    cursor = query.get("page_token") or query.get("starting_after") or "th_000"
    start = int(query.get("offset") or 3 * (int(query.get("page", 1)) - 1) + int(cursor[3:]))
    items = [thing(number) for number in range(1, 12)][start : start + 3]
    more, following = start + 3 < 11, f"{url}/api/things?page={start // 3 + 2}"
    return {
        "link header": (items, {"Link": f'<{following}>; rel="next"'} if more else {}),
        "next url": ({"count": 11, "next": following if more else None, "results": items}, {}),
        "token": ({"things": items} | ({"next_page_token": f"at_{start + 3}"} if more else {}), {}),
        "last key": ({"data": items, "has_more": more}, {}),
        "offset": (items, {}),
        "ignored": ([thing(1), thing(2), thing(3)], {}),
    }[style]


@pytest.mark.parametrize(
    ("style", "second_page", "shown"),
    [
        ("link header", "", 11),
        ("next url", "", 11),
        ("token", "page_token=at_3", 11),
        ("last key", "starting_after=th_003", 11),
        ("offset", "offset=3", 11),
        ("ignored", "page=2", 3),
    ],
)
def test_a_list_is_followed_to_its_end_and_no_further(app, tmp_path, explore, style, second_page, shown):
    app.trouble = lambda method, target: (200, *paged_things(style, target.partition("?")[2], app.url))
    capture = app.record(tmp_path / "things.har", [("GET", "/api/things"), ("GET", f"/api/things?{second_page}")])
    explore(capture)
    assert len(set(re.findall(r"Thing \d+", explore.output.read_text()))) == shown and len(app.seen) <= 4


def test_children_are_asked_of_their_own_parent_in_the_recorded_form(app, tmp_path, explore):
    shops = [{"id": f"shop-{name}", "name": name} for name in ("north", "south", "east")]
    tills = [{"id": 70 + n, "shop_id": shops[n % 3]["id"], "name": f"Till {n}"} for n in range(6)]
    api = f"{app.url}/api"
    calls = [call("GET", f"{api}/shops", shops), call("GET", f"{api}/tills", tills)]
    calls += [call("GET", f"{api}/shops/{t['shop_id']}/tills/{t['id']}", t | {"cash": 5}) for t in tills[:2]]
    calls += [call("POST", f"{api}/tills/search", tills[n::3], sent={"shop_ids": [shops[n]["id"]]}) for n in range(2)]
    planned = explore(write_har(tmp_path / "shops.har", calls), "--dry-run")["planned"]
    items = {each["target"] for each in planned if each["purpose"] == "item"}
    assert items == {f"/api/shops/{till['shop_id']}/tills/{till['id']}" for till in tills[2:]}
    assert '{"shop_ids": ["shop-east"]}' in [each["body"] for each in planned]


def test_a_child_that_no_field_links_to_its_parent_is_asked_where_it_was_listed(app, tmp_path, explore):
    shelves = {"north": {"jam": ["fig", "plum"], "tea": ["mint", "sage"]}, "south": {"oil": ["nut", "seed"]}}
    api = f"{app.url}/api/shops"
    calls = [call("GET", api, [{"id": shop, "open": True} for shop in shelves])]
    for shop, own in shelves.items():
        calls += [call("GET", f"{api}/{shop}/shelves", [{"id": shelf, "width": 1} for shelf in own])]
        for shelf, jars in own.items():
            calls += [call("GET", f"{api}/{shop}/shelves/{shelf}/jars", [{"id": jar, "size": 1} for jar in jars])]
            calls += [call("GET", f"{api}/{shop}/shelves/{shelf}/jars/{jars[0]}", {"id": jars[0], "size": 1, "n": 2})]
    planned = explore(write_har(tmp_path / "shops.har", calls), "--dry-run")["planned"]
    assert {each["target"].removeprefix("/api/shops/") for each in planned if each["purpose"] != "missing item"} == {
        f"{shop}/shelves/{shelf}/jars/{jars[1]}" for shop, own in shelves.items() for shelf, jars in own.items()
    }


@pytest.mark.parametrize(
    ("target", "answer"),
    [
        ("/api/orders/{}/ship", lambda order: order | {"ship": True}),
        ("/api/orders/{}/frobnicate", lambda order: {"ok": True, "errors": []}),
        ("/api/orders/{}/dispatch", lambda order: {"id": 900 + order["id"], "order_id": order["id"]}),
        ("/api/orders/{}/bump", lambda order: [order]),
        ("/api/orders/{}/label", lambda order: order | {"label": "printed"}),
        ("/api/orders/{}/label", lambda order: {"ok": True, "message": "Printed"}),
        ("/api/ship/{}", lambda order: order | {"shipped": True}),
        ("/api/orders/{}?expedite=1", lambda order: order | {"fast": True}),
    ],
)
def test_only_what_the_recording_shows_to_be_a_read_is_repeated(app, tmp_path, explore, target, answer):
    orders = [{"id": key, "subject": f"Order {key}", "label": "none"} for key in range(1, 6)]
    calls = [call("GET", f"{app.url}/api/orders", orders)]
    calls += [call("GET", f"{app.url}/api/orders/{each['id']}", each) for each in orders[:2]]
    calls += [call("GET", app.url + target.format(each["id"]), answer(each)) for each in orders[:2]]
    capture = write_har(tmp_path / "orders.har", calls)
    planned = {each["target"] for each in explore(capture, "--dry-run")["planned"]}
    assert "/api/orders/4" in planned and planned.isdisjoint(map(target.format, range(1, 6)))


def test_a_doubted_get_is_listed_and_can_be_vouched_for(app, tmp_path, explore):
    orders = [{"id": key, "subject": f"Order {key}"} for key in range(1, 6)]
    calls = [call("GET", f"{app.url}/api/orders", orders)]
    calls += [call("GET", f"{app.url}/api/orders/{key}/invoice", {"sum": key}) for key in (1, 2)]
    capture = write_har(tmp_path / "orders.har", calls)
    (left,) = explore(capture, "--dry-run")["left_alone"]
    planned = explore(capture, "--dry-run", "--read", left["tool"])["planned"]
    assert "/api/orders/4/invoice" in [each["target"] for each in planned]


@pytest.mark.parametrize("spell", [lambda at: time.asctime(time.gmtime(at)), lambda at: formatdate(at, usegmt=True)])
def test_a_date_to_retry_after_is_in_utc(app, glance, tmp_path, spell):
    app.trouble = lambda *_: (429, {}, {"Retry-After": spell(time.time() - 60)}) if len(app.seen) == 1 else None
    words = ["record", app.url, "--explore", "--from", glance, "-o", tmp_path / "more.har", "--budget", 3]
    run_cli(*words, env={"TZ": "WEST+8"})
    assert len(app.seen) == 3
