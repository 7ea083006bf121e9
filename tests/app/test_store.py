"""The store, as an app's handlers use it."""

import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.apps import desk_stage

SOURCE = """
app = App()
app.table("bucket", key="name")
app.table("record", key=("bucket", "id"), links={"bucket": "bucket"}, on_delete={"bucket": "cascade"})
app.table("tag", links={"buckets": "bucket"}, on_delete={"buckets": "clear"})
app.table("session", key="token", hidden=True)

@app.start
def start(recorded, store):
    for name in "ab":
        store.put("bucket", {"name": name})
    store.put("record", {"bucket": "a", "id": "1", "n": 2, "secret": UNKNOWN})
    store.put("record", {"bucket": "a", "id": "2", "n": 1}, partial=True)
    store.put("tag", {"id": "7", "buckets": ["a", "b"]})
    store.forget("record", bucket="b")

@app.post("/run")
def run(call, store):
    return [eval(call.json["code"], {"store": store, "value": call.json.get("value"), "UNKNOWN": UNKNOWN})]

@app.get("/swallow")
def swallow(call, store):
    try:
        return [store.get("record", "a", 1)["secret"]]
    except Exception:
        return ["invented"]
"""


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return desk_stage(tmp_path_factory.mktemp("store"), SOURCE)


def run(episode, code, value=None):
    reply = episode.request("POST", "/run", json={"code": code, "value": value})
    return "refused" if reply.source == "refused" else reply.body[0]


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("store.get('record', 'a', 1)['n']", 2),
        ("store.get('record', ('a', 9))", None),
        ("[each['id'] for each in store.find('record', bucket='a').sort_by('n')]", ["2", "1"]),
        ("store.find('record', bucket='a').where(lambda r: r['n'] > 0).page(1, 5).first().key", "a/2"),
        ("[each.key for each in store.follow(store.get('tag', 7), 'buckets')]", ["a", "b"]),
        ("store.create('tag', buckets=[store.get('bucket', 'a')])", {"id": "8", "buckets": ["a"]}),
        ("[store.next('x'), store.next('x'), store.next('tag')]", [1, 2, 8]),
        ("store.get('record', 'a', 1).get('other', 5)", 5),
        ("store.get('record', 'a', 1).known()", {"bucket": "a", "id": "1", "n": 2}),
        ("store.get('record', 'a', 1).knows('secret')", False),
        ("store.unset(store.get('record', 'a', 1), 'secret', 'n')", {"bucket": "a", "id": "1"}),
        ("store.fill('record', {'bucket': 'a', 'id': '1', 'n': 9, 'secret': 3})['n']", 2),
        ("[store.peek('record', 'b', 1), store.is_whole('record'), store.is_whole('bucket')]", [None, False, True]),
        ("store.mark_whole('record', bucket='b') or store.find('record', bucket='b')", []),
        ("store.get('record', 'a', 1)", "refused"),
        ("dict(store.get('record', 'a', 2))", "refused"),
        ("store.get('record', 'a', 2).get('other')", "refused"),
        ("store.get('bucket', 'a')['other']", "refused"),
        ("store.get('record', 'b', 1)", "refused"),
        ("store.find('record')", "refused"),
        ("store.find('record', bucket='a', secret=1)", "refused"),
        ("store.update(store.get('bucket', 'a'), x=UNKNOWN)['x']", "refused"),
        ("store.forget('bucket') or store.find('bucket')", "refused"),
    ],
)
def test_reads_and_writes(stage, code, result):
    assert run(stage.episode(), code) == result


def test_code_cannot_swallow_a_refusal(stage):
    assert stage.episode().request("GET", "/swallow").status == 501


def test_deleting_follows_the_links_rules(stage):
    episode = stage.episode()
    run(episode, "[store.delete(store.get('bucket', 'a')), store.create('session', token='t')]")
    diff = episode.diff()
    assert [each["key"] for each in diff["deleted"]] == ["a", "a/1", "a/2"]
    assert (diff["changed"][0]["fields"]["buckets"]["after"], diff["created"]) == (["b"], [])


def test_ids_come_from_the_seed(stage):
    drawn = [run(stage.episode(seed), "[store.uuid(), store.uuid(), store.token(5, 'xy')]") for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert drawn[0][0] != drawn[0][1] and set(drawn[0][2]) <= {"x", "y"}


NAMES = st.sampled_from(["$absent", "$unknown", "$partial", "$$x", "a.b", ""]) | st.text(max_size=3)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**60), 2**60) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@given(fields=st.dictionaries(NAMES, JSON, max_size=4))
def test_any_json_survives_states_and_snapshots(stage, fields):
    episode, row = stage.episode(), {**fields, "name": "c"}
    run(episode, "store.put('bucket', value)", row)
    loaded, restored = stage.episode(), stage.episode()
    loaded.load_state(json.loads(json.dumps(episode.state())))
    restored.restore(json.loads(json.dumps(episode.snapshot())))
    for other in (loaded, restored, episode.fork()):
        assert json.dumps(run(other, "store.get('bucket', 'c')")) == json.dumps(row)
        assert (other.diff(), run(other, "store.get('record', 'a', 2)")) == (episode.diff(), "refused")


@given(moves=st.lists(st.tuples(st.integers(1, 5), st.sampled_from(["a", "b", None])), max_size=12))
def test_an_indexed_search_finds_what_a_scan_finds_in_the_same_order(stage, moves):
    episode = stage.episode()
    for key, bucket in moves:
        put = "store.put('tag', {'id': value[0], 'buckets': [value[1]]})"
        run(episode, put if bucket else "(it := store.get('tag', value[0])) and store.delete(it)", [key, bucket])
        scanned = run(episode, "store.find('tag').where(lambda tag: 'a' in tag['buckets'])")
        assert run(episode, "store.find('tag', buckets='a')") == scanned


def test_episodes_are_isolated_and_travel(stage):
    episode = stage.episode()
    run(episode, "store.get('tag', 7)['buckets'].append('z') or store.create('bucket', name='c')")
    assert run(stage.episode(), "[store.get('tag', 7)['buckets'], store.get('bucket', 'c')]") == [["a", "b"], None]
    sent = pickle.loads(pickle.dumps(episode))
    assert (run(sent, "store.get('bucket', 'c')"), sent.snapshot()["varied"]) == ({"name": "c"}, False)
