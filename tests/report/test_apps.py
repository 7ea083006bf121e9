"""Both outputs, for bundles that hold an app."""

import json
from urllib.parse import quote

import pytest
from support.apps import HEAD
from support.described import verified_desk
from support.har import call, label_calls, write_har
from support.here import run_here
from support.openapi import assert_valid, misfit_requests, misfits, operation_for

import soundstage

APP = """
app = App()
app.table("note", label="text")
api, rpc = app.graphql("/graphql"), app.rpc("/rpc")

@app.post("/notes")
def add_note(call, store):
    return 201, {"id": store.create("note", text=call.json["text"])["id"]}

@app.get("/notes/{id}")
def read_note(call, store):
    return store.get("note", call.path["id"])

@app.get("/files/{rest:path}")
def read_file(call, store):
    return {"name": call.path["rest"]}

@app.get("/do", when={"action": "count"})
def count(call, store):
    return {"count": 1}

@app.get("/do", when={"action": "ping"})
def ping(call, store):
    return ["pong"]

@app.get("/trpc/shelf.size")
def size(call, store):
    return {"result": {"data": 4}}

@app.get("/trpc/shelf.owner")
def owner(call, store):
    return {"result": {"data": "ada"}}

@api.query("me")
def me(call, store):
    return {"name": "ada"}

@rpc.method("sum", read_only=True)
def add_up(call, store):
    return 3
"""
SIZE, OWNER = {"result": {"data": 4}}, {"result": {"data": "ada"}}
CALLS = [
    call("POST", "/notes", {"id": 1}, sent={"text": "Milk"}, status=201),
    call("GET", "/notes/1", {"id": 1, "text": "Milk"}),
    call("GET", "/files/a/b/c.txt", {"name": "a/b/c.txt"}),
    call("GET", "/do?action=count", {"count": 1}),
    call("GET", "/do?action=ping", ["pong"]),
    call("GET", "/trpc/shelf.size?batch=1", [SIZE]),
    call("GET", f"/trpc/shelf.size,shelf.owner?batch=1&input={quote('{}')}", [SIZE, OWNER]),
    call("POST", "/graphql", {"data": {"me": {"name": "ada"}}}, sent={"query": "{ me { name } }"}),
    call("GET", f"/graphql?query={quote('{ me { name } }')}", {"data": {"me": {"name": "ada"}}}),
    call("POST", "/graphql", {"errors": [{"message": "Syntax"}]}, sent={"query": "{ me {"}, status=400),
    call("POST", "/rpc", {"jsonrpc": "2.0", "id": 1, "result": 3}, sent={"jsonrpc": "2.0", "id": 1, "method": "sum"}),
]


def page_of(bundle):
    run_here("report", bundle, "--trust-code", "-o", path := bundle.parent / "report.html")
    return path.read_text("utf-8")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("described")
    soundstage.build(write_har(folder / "shop.har", CALLS), folder / "shop", name="shop")
    (folder / "shop/envs/shop/app").mkdir()
    (folder / "shop/envs/shop/app/main.py").write_text(HEAD + APP)
    return folder / "shop"


@pytest.fixture(scope="module")
def document(bundle):
    return json.loads(run_here("openapi", bundle, "--trust-code"))


def test_every_recorded_call_fits_whatever_its_kind_of_route(document):
    assert_valid(document)
    assert misfits(document, CALLS) == (len(CALLS), [])
    assert misfit_requests(document, CALLS) == []


@pytest.mark.parametrize(
    ("method", "path", "tools"),
    [
        ("GET", "/files/x/y", ["read_file"]),
        ("GET", "/do", ["count", "ping"]),
        ("GET", "/trpc/shelf.owner,shelf.size", ["size", "owner"]),
        ("POST", "/graphql", ["me"]),
        ("POST", "/rpc", ["add_up"]),
    ],
)
def test_a_route_names_its_tools(document, method, path, tools):
    operation = operation_for(document, method, path)
    assert list(operation["x-soundstage-tools"]) == operation["x-soundstage-written"] == tools


def test_schemas_and_links_come_from_what_calls_were_seen_to_do(document):
    read = operation_for(document, "GET", "/notes/1")["responses"]["200"]["content"]["application/json"]
    assert read["schema"] == {"$ref": "#/components/schemas/Note"}
    links = operation_for(document, "POST", "/notes")["responses"]["201"]["links"]
    assert links == {"read_note": {"operationId": "read_note", "parameters": {"id": "$response.body#/id"}}}


def test_a_report_says_that_fidelity_was_never_measured(bundle):
    page = page_of(bundle)
    assert "Never measured" in page and "Creates note" in page and 'id="next"' not in page


def test_an_edit_makes_the_verified_figure_stale(tmp_path):
    bundle = verified_desk(tmp_path)
    assert "60–86%, 40 calls" in (page := page_of(bundle)) and 'id="mismatch-0"' in page
    assert "1 live call" in page and "GET /api/agents" in page
    with (bundle / "envs/desk/app/main.py").open("a") as file:
        file.write("\nEDITED = True\n")
    assert "An earlier version agreed on 75% of 40 fresh calls" in (page := page_of(bundle))
    assert "60–86%" not in page and 'id="mismatch-0"' not in page


def test_a_damaged_result_is_told(tmp_path):
    path = (bundle := verified_desk(tmp_path)) / "envs/desk/verified.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"mismatches": [{"count": "many"}]}))
    assert "verify again" in run_here("report", bundle, "--trust-code", "-o", tmp_path / "report.html", status=1)
    assert not (tmp_path / "report.html").exists()


def test_a_report_says_which_tasks_are_verified(tmp_path):
    soundstage.build(write_har(tmp_path / "shop.har", label_calls()), bundle := tmp_path / "shop", name="shop")
    first, second = (each.to_json() for each in soundstage.load(bundle).tasks(2))
    lines = [json.dumps(first | {"verified": True}), json.dumps(second)]
    (bundle / "envs/shop/tasks.jsonl").write_text("\n".join(lines))
    page = page_of(bundle)
    assert "1 of 2 tasks" in page and page.count('"pill verified"') == page.count('"pill unverified"') == 1
