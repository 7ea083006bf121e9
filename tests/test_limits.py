"""Each limit of docs/reference.md, passed in a process that has little memory and little time."""

import gzip
import json
import re
import resource
import sys

import pytest
from support import library
from support.captures import flow, flow_file
from support.cli import run_cli, serving
from support.har import label_calls, write_har
from support.paths import ROOT
from support.served import call_tool, client, message, new_episode, raw
from support.wire import write_body

import soundstage
from soundstage._limits import DEFAULTS, setting

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")

UNITS = {"": 1, "MiB": 2**20, "GiB": 2**30, "hour": 3600}
# Where passing the default would itself take long.
LOWERED = {"episodes": 4, "episode_entities": 3, "trajectory_steps": 5, "tool_output_chars": 50}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def refusal(*words, **options):
    return run_cli(*words, "--json", status=1, preexec_fn=cap, **options).json


def assert_names(error, name):
    assert setting(name) in error["remediation"]["action"], error


def test_the_page_has_every_setting_with_its_default():
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    rows = re.findall(r"^\| `(SOUNDSTAGE_MAX_\w+)` \| ([\d,]+) ?(\w*) \|", page, re.MULTILINE)
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    assert stated == {setting(name): default for name, default in DEFAULTS.items()}


class TestCaptures:
    def test_a_file(self, tmp_path):
        with (tmp_path / "sparse").open("wb") as file:
            file.truncate(DEFAULTS["file_bytes"] + 1)
        assert_names(refusal("inspect", tmp_path / "sparse"), "file_bytes")

    def test_a_record(self, tmp_path):
        (tmp_path / "flows").write_bytes(b"%d:1:a" % DEFAULTS["record_bytes"])
        assert_names(refusal("inspect", tmp_path / "flows"), "record_bytes")

    def test_what_a_build_retains(self, tmp_path):
        capture = write_har(tmp_path / "a.har", label_calls())
        error = refusal("build", capture, tmp_path / "bundle", env={setting("retained_bytes"): "10000"})
        assert_names(error, "retained_bytes")
        assert not (tmp_path / "bundle").exists()

    def test_a_decompressed_body(self, tmp_path):
        four_gigabytes = gzip.compress(bytes(2**20)) * 4096
        capture = write_body(tmp_path / "a", four_gigabytes, headers=[("Content-Encoding", "gzip")], format="saz")
        assert_names(refusal("view", capture, "api-surface"), "decompressed_bytes")

    def test_protobuf_fields(self, tmp_path):
        capture = write_body(tmp_path / "a", b"\x08\x00" * 2**21, format="saz")
        assert_names(refusal("inspect", capture, "--record=0"), "protobuf_fields")

    def test_nesting(self, tmp_path):
        (tmp_path / "a.har").write_bytes(b'{"log": {"entries": [{"a": ' + b"[" * 2**22)
        assert "deeper than 64" in refusal("inspect", tmp_path / "a.har")["message"]

    def test_an_analysis_result(self, tmp_path):
        (tmp_path / "flows").write_bytes(flow_file(flow(body=b"a" * DEFAULTS["analysis_result_bytes"])))
        arguments = {"capture_path": str(tmp_path / "flows")}
        asked = json.dumps(message("tools/call", name="inspect_web_network_capture", arguments=arguments))
        (content,) = run_cli("mcp", input=asked, preexec_fn=cap).json["result"]["content"]
        assert json.loads(content["text"])["error"]["details"]["limit"] == "analysis_result_bytes"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The hand-written library, with a filter language and a GraphQL field."""
    folder = tmp_path_factory.mktemp("limits")
    soundstage.build(write_har(folder / "a.har", label_calls()), folder / "bundle")
    model = json.loads(library.PATH.read_bytes())
    books = next(each for each in model["operations"] if each["name"] == "get_books")
    books["listing"]["roles"] = {"where": {"kind": "expression"}}
    field = {"name": "books", "method": "POST", "template": "/graphql", "style": "graphql", "variant": "books"}
    model["operations"].append(books | field)
    next(folder.glob("bundle/envs/*/model.json")).write_text(json.dumps(model))
    settings = {setting(name): str(value) for name, value in LOWERED.items()}
    with serving(folder / "bundle", env=settings, preexec_fn=cap) as running:
        yield running
        assert running.process.poll() is None
        assert "Traceback" not in running.output(), running.output()


@pytest.fixture
def http(server):
    with client(server.url) as default_episode:
        default_episode.post("/_soundstage/reset").raise_for_status()
        yield default_episode


class TestEnvironments:
    @pytest.mark.parametrize(
        ("line", "name"), [("POST /books", "request_bytes"), ("PUT /_soundstage/state", "state_bytes")]
    )
    def test_a_body_is_refused_before_it_is_sent(self, server, line, name):
        head = (
            f"{line} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {DEFAULTS[name] + 1}\r\n\r\n"
        )
        answer = raw(server.port, head.encode())
        assert (answer.split()[1], setting(name).encode() in answer) == (b"413", True)

    def test_a_compressed_request(self, http):
        answer = http.post("/books", content=gzip.compress(bytes(2**25)), headers={"Content-Encoding": "gzip"})
        assert answer.status_code == 413
        assert_names(answer.json(), "request_bytes")

    @pytest.mark.parametrize("depth", [65, 2**20])
    def test_nesting(self, http, depth):
        body = b'{"title": %b%b}' % (b"[" * depth, b"]" * depth)
        answer = http.post("/books", content=body, headers={"Content-Type": "application/json"})
        assert (answer.status_code, answer.headers["X-Soundstage-Source"]) == (400, "refused")

    @pytest.mark.parametrize("depth", [DEFAULTS["filter_depth"] + 1, 5000])
    def test_a_filter(self, http, depth):
        assert http.get("/books", params={"where": "((id = 1))"}).status_code == 200
        answer = http.get("/books", params={"where": f"{'(' * depth}id = 1{')' * depth}"})
        assert (answer.status_code, setting("filter_depth") in answer.text) == (501, True)

    @pytest.mark.parametrize(
        ("depth", "cause"), [(DEFAULTS["graphql_depth"] + 1, setting("graphql_depth")), (50_000, "too deeply")]
    )
    def test_a_graphql_query(self, http, depth, cause):
        assert http.post("/graphql", json={"query": "{ books { id } }"}).status_code == 200
        answer = http.post("/graphql", json={"query": f"{{ books {'{ a ' * depth}{'}' * depth} }}"})
        assert (answer.status_code, cause in answer.text) == (400, True)

    def test_graphql_fragments_that_multiply(self, http):
        fragments = (f"fragment f{n} on T {{ a {{ ...f{n + 1} }} b {{ ...f{n + 1} }} }}" for n in range(14))
        query = f"{{ books {{ ...f0 }} }} {' '.join(fragments)} fragment f14 on T {{ id }}"
        answer = http.post("/graphql", json={"query": query})
        assert (answer.status_code, "over 20000 fields" in answer.text) == (400, True)

    def test_episodes(self, http):
        episodes = [new_episode(http) for _ in range(LOWERED["episodes"])]
        answer = http.post("/_soundstage/episodes", json={})
        for episode in episodes:
            episode.close()
            http.delete(episode.url)
        assert answer.status_code == 429
        assert_names(answer.json(), "episodes")

    def test_entities(self, http):
        answers = [http.post("/books", json={"title": "a", "author": 1}) for _ in range(9)]
        assert (answers[0].status_code, answers[-1].status_code) == (201, 413)
        assert_names(answers[-1].json(), "episode_entities")
        assert len(http.get("/_soundstage/diff").json()["created"]) <= LOWERED["episode_entities"]

    def test_a_trajectory_keeps_the_latest_calls(self, http):
        for number in range(20):
            http.get(f"/authors/{number}")
        steps = http.get("/_soundstage/trajectory").json()
        assert [step["target"] for step in steps] == [f"/authors/{number}" for number in range(15, 20)]

    def test_a_tools_output_is_cut_and_marked(self, http):
        assert call_tool(http, "get_books")["truncated"]["shown_chars"] == LOWERED["tool_output_chars"]
