"""An app's handlers get the recorded application's dialect without asking for it."""

import json
from urllib.parse import quote

import pytest
from support.har import call, write_har
from support.shelf import rest

import soundstage

APP = """
from soundstage import App

app = App()

@app.get("/api/books/{id}")
def get_book(call, store):
    return {"id": int(call.path["id"])}

@app.get("/api/books")
def raw(call, store):
    return 200, b"[]", {"content-type": "application/json"}

@app.get("/api/box{box}.d/{rest:path}")
def read_file(call, store):
    return {"name": call.path["rest"]}

@app.get("/trpc/shelf.size")
def size(call, store):
    return {"result": {"data": 4}}

@app.get("/trpc/shelf.owner")
def owner(call, store):
    return 403, {"error": {"code": -32003}}

@app.post("/api.php", when={"action": "echo"})
def echo(call, store):
    return 200, {"a": call.arguments["a"]}, [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]

@app.graphql("/graphql").query("Shelf")
def shelf(call, store):
    return {"shelf": call.arguments["id"]}

app.table("seen")

@app.start
def start(recorded, store):
    for each in [*recorded.reads("/api/theme"), *recorded.reads("/trpc", "shelf.size")]:
        store.create("seen", answer=each.json)

@app.get("/api/theme")
def theme(call, store):
    return store.get("seen", 1)["answer"]
"""


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dialect")
    calls = rest(
        lambda at: f"?api_key=k9f8e7d6c5b4a392&_={1767600000000 + at}", spell=lambda body: "for(;;);" + json.dumps(body)
    )
    hashed = {"operationName": "Shelf", "variables": {"id": 1}, "doc_id": "17"}
    calls = [
        call("GET", "/api/theme", {"dark": True}, status=304, headers={"If-None-Match": '"1"'}),
        call("GET", "/trpc/shelf.size?batch=1", [{"result": {"data": 4}}]),
        *calls,
        call("POST", "/api.php?action=echo", {"a": 1}, sent={"a": 1}),
        call("POST", "/graphql", {"data": {"shelf": 1}}, sent=hashed),
    ]
    soundstage.build(write_har(folder / "shop.har", calls), folder / "shop", name="shop")
    (folder / "shop/envs/shop/app").mkdir()
    (folder / "shop/envs/shop/app/main.py").write_text(APP)
    return soundstage.load(folder / "shop", trust_code=True)


def test_a_handler_need_not_read_credentials_and_its_json_gets_the_prefix(stage):
    assert stage.episode().request("GET", "/api/books/7?api_key=mine&_=1").content == b'for(;;);{"id":7}'
    assert stage.episode().request("GET", "/api/books").content == b"[]"


def test_plain_handlers_answer_a_trpc_batch(stage):
    reply = stage.episode().request("GET", f"/trpc/shelf.size,shelf.owner?batch=1&input={quote('{}')}")
    assert (reply.status, json.loads(reply.content)) == (207, [{"result": {"data": 4}}, {"error": {"code": -32003}}])


def test_a_catch_all_keeps_its_slashes_in_a_tool_call(stage):
    episode = stage.episode()
    assert episode.call("read_file", {"box": 3, "rest": "a b/c"}).body == {"name": "a b/c"}
    assert episode.trajectory()[0]["target"] == "/api/box3.d/a%20b/c"


def test_the_start_sees_a_cached_body_and_a_batched_procedure(stage):
    assert [row["answer"] for row in stage.episode().state()["entities"]["seen"].values()] == [{"dark": True}, 4]


def test_a_cached_body_is_judged_as_a_success(stage, tmp_path):
    cached = call("GET", "/api/theme", {"dark": True}, status=304, headers={"If-None-Match": '"1"'})
    assert soundstage.compare(stage, write_har(tmp_path / "probe.har", [cached]))["agree"] == 100


def test_a_tool_names_its_operation_as_the_recorded_clients_did(stage):
    episode = stage.episode()
    assert episode.call("shelf", {"id": 2}).body == {"data": {"shelf": 2}}
    assert episode.call("echo", {"a": 2}).cookies == ("a=1", "b=2")
    assert [episode.trajectory()[1][name] for name in ("target", "body")] == ["/api.php?action=echo", '{"a": 2}']


@pytest.mark.parametrize(("kind", "body"), [("json", b'{"a": "\xe9"}'), ("x-www-form-urlencoded", b"a=%E9")])
def test_a_handler_reads_a_body_in_its_declared_charset(stage, kind, body):
    headers = {"Content-Type": f"application/{kind}; charset=ISO-8859-1"}
    assert stage.episode().request("POST", "/api.php?action=echo", data=body, headers=headers).body == {"a": "é"}
