"""What a handler sees of a call, and what it can answer."""

import httpx
import pytest
from support.apps import desk_bundle, desk_stage, manual_examples
from support.cli import serving
from support.served import call_tool, client

import soundstage


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    return desk_stage(tmp_path_factory.mktemp("manual"), manual_examples())


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return desk_stage(tmp_path_factory.mktemp("calls"), SOURCE)


SOURCE = """
app = App(ignore="_", headers={"X-Version": "3"})
app.table("note")

@app.post("/echo/{word}/issue{number}.json")
def echo(call, store):
    return {"path": call.path, "tags": call.query.getlist("tag"), "agent": call.headers["User-Agent"],
            "cookies": call.cookies, "sent": call.json, "caller": call.caller, "url": call.url}

@app.post("/upload")
def upload(call, store):
    file = call.files["file"]
    return 200, file.content, {"Content-Type": file.content_type, "X-Name": [call.form["title"], file.filename]}

@app.get("/files/{rest:path}")
def any_file(call, store):
    return 200, call.path["rest"], {"Content-Type": "text/plain", "Set-Cookie": ["a=1", "b=2"]}

@app.delete("/files/readme")
def drop_readme(call, store):
    return None

@app.get("/api.php", when={"action": "show"})
def show(call, store):
    return ["shown", call.query["id"]]

@app.get("/api.php", when_header={"X-Target": "List"})
def listing(call, store):
    return ["listed"]

@app.post("/notes")
def add_note(call, store):
    if call.json["data"]["text"] == "":
        store.create("note", text="tried")
        store.keep()
        store.create("note", text="lost")
        raise Fail(422, {"error": "blank"})
    return store.create("note", text=call.json["data"]["text"])

@app.post("/batch")
def batch(call, store):
    replies = [call.send("POST", "/notes", json=each) for each in call.json]
    return [[each.status, each.body] for each in replies]

@app.before
def members_only(call, store):
    if call.url.endswith("/private") and call.caller is None:
        return 401, {"error": "sign in"}

@app.get("/private")
def private(call, store):
    return {"caller": call.caller}
"""


def test_the_manuals_app_answers_calls_that_nobody_recorded(manual):
    episode = manual.episode(base_url="http://here")
    made = episode.call("create_ticket", {"title": "Cable", "queue": 2})
    assert (made.status, made.headers["location"]) == (201, "http://here/api/tickets/4")
    closed = episode.request("POST", "/api/tickets/4/close").body
    assert (closed["status"], closed["closed_at"][:10]) == ("closed", "2026-01-05")
    assert [each["id"] for each in episode.request("GET", "/api/tickets?queue=2&format=x").body["results"]] == [4, 2]
    assert episode.request("POST", "/api/tickets/3/close").body["unknown"] == "The field body of ticket 3 is not known."


def test_tools_come_from_routes_with_inferred_schemas(manual):
    tools = {tool.name: tool for tool in manual.tools}
    assert list(tools) == ["list_tickets", "create_ticket", "close_ticket", "get_ticket"]
    assert (tools["close_ticket"].description, tools["list_tickets"].read_only) == ("Close a ticket.", True)
    assert tools["list_tickets"].input_schema["properties"]["limit"]["type"] == "integer"
    assert tools["create_ticket"].input_schema["properties"]["title"]["examples"] == ["No sound"]


def test_a_handler_sees_the_whole_request(stage):
    headers = {"User-Agent": "me", "Cookie": "a=1; b=x=y", "Authorization": "Bearer any"}
    reply = stage.episode().request("POST", "/echo/a%2Fb/issue7.json?tag=x&tag=y", json=[{"a": 1}], headers=headers)
    assert reply.body == {
        "path": {"word": "a/b", "number": "7"},
        "tags": ["x", "y"],
        "agent": "me",
        "cookies": {"a": "1", "b": "x=y"},
        "sent": [{"a": 1}],
        "caller": "caller-1",
        "url": "https://shop.example/echo/a%2Fb/issue7.json?tag=x&tag=y",
    }
    assert reply.headers["x-version"] == "3"


def test_uploads_and_bytes(stage):
    sent = httpx.Request(
        "POST", "http://x", data={"title": "Logo"}, files={"file": ("a.png", b"\x89\r\n", "image/png")}
    )
    reply = stage.episode().request("POST", "/upload", data=sent.read(), headers=sent.headers)
    assert (reply.content, reply.content_type, reply.headers["x-name"]) == (b"\x89\r\n", "image/png", "Logo, a.png")


def test_a_literal_route_does_not_hide_a_general_one(stage):
    episode = stage.episode()
    assert episode.request("DELETE", "/files/readme").status == 204
    assert episode.request("GET", "/files/readme").content == b"readme"
    reply = episode.call("any_file", {"rest": "a/b.txt"})
    assert (reply.content, reply.cookies) == (b"a/b.txt", ("a=1", "b=2"))


def test_routes_told_apart_by_an_argument_or_a_header(stage):
    episode = stage.episode()
    assert episode.request("GET", "/api.php?action=show&id=3").body == episode.call("show", {"id": 3}).body
    assert episode.call("listing").body == ["listed"]
    assert episode.request("GET", "/api.php?action=drop").status == 501


@pytest.mark.parametrize(
    ("target", "sent", "headers", "unread"),
    [
        ("/notes?dry_run=1", {"data": {"text": "a"}}, {}, "dry_run"),
        ("/notes", {"data": {"text": "a"}, "pinned": True}, {}, "pinned"),
        ("/notes", {"data": {"text": "a", "colour": "red"}}, {}, "data.colour"),
        ("/notes", {"data": {"text": "a"}}, {"If-Match": '"1"'}, "if-match"),
    ],
)
def test_an_argument_that_was_not_read_refuses_the_call(stage, target, sent, headers, unread):
    episode = stage.episode()
    reply = episode.request("POST", target, json=sent, headers=headers)
    assert (reply.status, reply.body["record"], episode.diff()["created"]) == (501, f"Leave out {unread}.", [])
    assert episode.request("POST", "/notes?_=123", json={"data": {"text": "a"}}).status == 200


def test_an_error_keeps_only_what_the_handler_kept(stage):
    episode = stage.episode()
    assert episode.request("POST", "/notes?unread=1", json={"data": {"text": ""}}).status == 422
    assert [each["fields"] for each in episode.diff()["created"]] == [{"id": 1, "text": "tried"}]


def test_a_batch_route_makes_calls_in_its_own_transaction(stage):
    episode, note = stage.episode(), lambda text: {"data": {"text": text}}
    reply = episode.request("POST", "/batch", json=[note("a"), note("")])
    assert reply.body == [[200, {"id": 1, "text": "a"}], [422, {"error": "blank"}]]
    before = episode.diff()
    assert episode.request("POST", "/batch", json=[note("b"), note("c") | {"x": 1}]).status == 501
    assert episode.diff() == before


def test_a_body_that_is_not_json_is_refused(stage):
    reply = stage.episode().request("POST", "/notes", data="{", headers={"Content-Type": "application/json"})
    assert (reply.status, reply.source) == (400, "refused")


def test_permissions_can_depend_on_the_caller(stage):
    assert stage.episode().request("GET", "/private").status == 401
    assert stage.episode().call("private").body == {"caller": "caller-1"}
    assert stage.episode(caller="caller-1").request("GET", "/private").status == 200
    with pytest.raises(soundstage.SoundstageError, match="Choose one of: caller-1"):
        stage.episode(caller="nobody")


def test_an_app_takes_over_part_of_the_draft(tmp_path):
    source = """
        app = App(draft=True)

        @app.post("/api/tickets/{id}/star")
        def star(call, store):
            return {"starred": store.update(store.get("ticket", call.path["id"]), starred=True)["starred"]}

        @app.get("/api/tickets/{id}")
        def read_ticket(call, store):
            status, body, headers = call.learned()
            return status, body | {"starred": store.get("ticket", call.path["id"]).get("starred", False)}, headers
    """
    stage = desk_stage(tmp_path, source)
    episode = stage.episode()
    assert episode.call("star", {"id": 1}).body == {"starred": True}
    assert [episode.call("read_ticket", {"id": key}).body["starred"] for key in (1, 2)] == [True, False]
    assert episode.request("GET", "/api/queues").body["count"] == 2
    assert [tool.name for tool in stage.tools if tool.path_template.endswith("}")] == ["read_ticket"]
    stage.episode().load_state(episode.state())


def test_json_that_a_handler_spells_itself_reaches_an_agent_as_json(tmp_path):
    answer = '200, b"null", {"Content-Type": "application/json"}'
    source = f'app = App()\napp.get("/a", name="a")(lambda call, store: ({answer}))'
    with serving(desk_bundle(tmp_path, source), "--trust-code") as server, client(server.url) as http:
        assert call_tool(http, "a")["body"] is None
