"""An author's slips: each names the file, the line and the remedy, and costs no more than it must."""

import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.apps import desk_bundle, desk_stage
from support.cli import serving

import soundstage


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("app = App(\n", "syntax error at line 2 of main.py"),
        (
            "app = App()\napp.get('/a/{x}')(lambda c, s: 1)\napp.get('/a/{y}/')(lambda c, s: 2)",
            "line 4 of main.py: GET",
        ),
        ("app = App()\napp.get('/a?x=1')", "line 3 of main.py: '/a?x=1' is not a path template"),
        ("app = App()\napp.get('/a', ignores=1)", "no option 'ignores'"),
        ("app = App()\napp.get('/a')(lambda call: 1)", "two arguments"),
        ("app = App()\napp.table('a', links={'b': 'b'})", "line 3 of main.py, links to 'b'. Declare"),
        ("app = App()\napp.start(lambda recorded, store: store.put('a', {}))", "line 3 of main.py: there is no table"),
        ("app = App()\nimport helper", "Write `from .MODULE import NAME`"),
        ("app = App()\napp.get('/a', when='x')", "line 3 of main.py: the option when cannot be 'x'"),
        ("app = App()\napp.get('/a', parameters={'x': int})", "line 3 of main.py: a type is not JSON"),
        ("app = App()\napp.rpc('/a').method(lambda c, s: 1)", "line 3 of main.py: the decorator was given no name"),
        ("app = App()\napp.override('a')(lambda c, s: 1)\napp.override('a')", "has an override, at line 3 of main.py"),
        ("app = App()\napp.override('a')(lambda c, s: 1)", "at line 3 of main.py, names no tool"),
        ("x = 1", "make 0 apps"),
    ],
)
def test_a_faulty_app_is_not_loaded(tmp_path, source, said):
    with pytest.raises(soundstage.SoundstageError) as refusal:
        desk_stage(tmp_path, source, helper__py="")
    assert said in str(refusal.value)


SLIPS = """
import asyncio, datetime, re, time
from .main import app

@app.post("/{slip}")
def slip(call, store):
    store.create("note")
    match call.path["slip"]:
        case "crash": return 1 / 0
        case "table": return store.get("notes", 1)
        case "stored": return store.create("note", at=datetime.date.min)
        case "answered": return {"tags": {1}}
        case "exit": raise SystemExit
        case "pattern": return re.match("(a+)+b", "a" * 60)
        case "cancel": raise asyncio.CancelledError
        case "wait": time.sleep(600)
    while call.path["slip"] == "loop":
        try: sum(range(1000))
        except Exception: pass
"""


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOUNDSTAGE_MAX_HANDLER_SECONDS", "1")
        return desk_stage(tmp_path_factory.mktemp("slips"), "app = App()\napp.table('note')", slips__py=SLIPS)


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ("crash", "ZeroDivisionError at line 9 of slips.py"),
        ("table", "line 10 of slips.py: there is no table 'notes'; it has note. Declare"),
        ("stored", "line 11 of slips.py: a date is not JSON"),
        ("answered", "line 5 of slips.py: a set is not JSON"),
        ("exit", "SystemExit at line 13"),
        ("pattern", "line 14 of slips.py: it ran for over 1 s"),
        ("cancel", "CancelledError at line 15"),
        pytest.param("wait", "line 16 of slips.py: it ran for over 1 s", marks=pytest.mark.slow),
    ],
)
def test_a_slip_costs_one_call(stage, slip, said):
    episode = stage.episode()
    with pytest.raises(soundstage.SoundstageError, match=said):
        episode.request("POST", f"/{slip}")
    assert (episode.diff()["created"], episode.request("POST", "/none").status) == ([], 204)


def test_a_loop_is_stopped_in_any_thread(stage):
    episode = stage.episode()
    with ThreadPoolExecutor(1) as pool:
        assert "of slips.py: it ran for over" in str(pool.submit(episode.request, "POST", "/loop").exception())
        assert pool.submit(episode.request, "POST", "/none").result().status == 204
    assert len(episode.diff()["created"]) == 1


@pytest.mark.slow
def test_a_server_stops_each_late_handler_and_no_other(tmp_path):
    bundle = desk_bundle(tmp_path, "app = App()\napp.table('note')", slips__py=SLIPS)
    with serving(bundle, "--trust-code", env={"SOUNDSTAGE_MAX_HANDLER_SECONDS": "1"}) as server:
        for slip in ("pattern", "wait", "loop", "pattern"):
            assert "it ran for over 1 s" in httpx.post(f"{server.url}/{slip}", timeout=60).text
            assert httpx.post(f"{server.url}/none").status_code == 204
    assert server.process.returncode == 128 + signal.SIGTERM  # And not the timer's signal.
