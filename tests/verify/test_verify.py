"""`soundstage verify`, against a real server."""

import json
import shutil

import httpx
import pytest
from support.bookshop import APP, bookshop
from support.cli import serving

import soundstage
from soundstage._bundle import reading, verified
from soundstage._cli.main import main
from soundstage._judge.replay import replay

FAULTS = {
    "a filter is ignored": ('if "genre" in call.query:', "if False:"),
    "a search minds case": ('in each["title"].lower()', 'in each["title"]'),
    "a sort is never turned": ('reverse=sort[0] == "-"', "reverse=False"),
    "a page starts one late": ("books[offset : offset +", "books[offset + bool(offset) : offset +"),
    "a total counts one page": ('"total": len(books)', '"total": min(len(books), number(call, "limit", 50))'),
    "an update is not stored": ('return store.put("book", changed)', "return changed"),
    "a delete does nothing": ("store.delete(book_of(call, store))", "book_of(call, store)"),
    "a default is wrong": ('"price": 10', '"price": 9'),
    "a duplicate is accepted": ('each["id"] != book["id"]', "False"),
    "an error has other words": ("No such book.", "Not found."),
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bookshop")
    with bookshop(folder) as shop:
        soundstage.build(shop.record(folder / "shop.har"), folder / "draft", name="shop")
        yield shop, folder / "draft"


@pytest.fixture
def shop(recorded):
    recorded[0].resets = 0
    recorded[0].restore()
    recorded[0].methods.clear()
    return recorded[0]


@pytest.fixture
def bundle(recorded, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return shutil.copytree(recorded[1], tmp_path / "bundle")


@pytest.fixture
def verify(shop, bundle, capsys):
    def run(*words, app=APP, mode=("--reset", shop.reset_command), status=0):
        if app:
            (bundle / "envs/shop/app").mkdir(exist_ok=True)
            (bundle / "envs/shop/app/main.py").write_text(app)
        live = ["--live", shop.url, "--rate", "9000", *mode]
        assert main(["verify", str(bundle), "--trust-code", "--calls", "100", *live, *map(str, words)]) == status
        said = capsys.readouterr()
        return json.loads(said.out) if "--json" in words else said.out + said.err

    return run


def test_a_faithful_app_agrees_on_everything_and_its_runs_replay(verify, bundle):
    result = verify("--json", "--seed", 1)
    assert (result["agree"], result["edge"]["agree"], result["mismatches"], result["untried"]) == (100, 100, [], {})
    assert result["calls"] >= 100
    assert 85 < result["interval"][0] < result["interval"][1] == 100
    assert len(result["operations"]) == 5
    assert result["resets"] <= 2
    outcomes = replay(soundstage.load(bundle, trust_code=True)._world, reading.read_runs(bundle))
    assert {each.verdict for each in outcomes if each.run.endswith("verify")} == {"agree"}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_a_planted_fault_is_caught_and_shrunk(verify, fault):
    assert FAULTS[fault][0] in APP
    result = verify("--json", "--seed", 1, app=APP.replace(*FAULTS[fault]))
    assert min(result["agree"], result["edge"]["agree"]) < 100
    assert any(each["confirmed"] and len(each["script"]) <= 4 for each in result["mismatches"])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_a_recorded_form_of_an_argument_is_never_left_to_chance(verify, seed):
    result = verify("--json", "--seed", seed, "--calls", 16, app=APP.replace(*FAULTS["a sort is never turned"]))
    assert any("sort=-" in each["script"][-1]["target"] for each in result["mismatches"])


def test_a_refused_write_spoils_no_other_task(verify):
    result = verify("--json", "--seed", 2, app=APP.replace("store.delete(book_of(call, store))", 'call.refuse("No.")'))
    deletes = next(row for row in result["operations"] if row["operation"] == "delete_book")
    assert deletes["refused"] == 100
    assert 65 < result["agree"] <= 100 - 100 * deletes["calls"] / result["calls"]


def test_the_sentence_is_measured_stale_or_never(verify, bundle):
    assert verified.sentence_of(bundle, "any") == verified.NEVER
    assert verified.NEVER in (bundle / "README.md").read_text()
    said = verify("--min-agree", 100, app=None, status=1)
    assert "under --min-agree 100" in said
    sentence = verified.sentence_of(bundle, soundstage.load(bundle).model_id)
    assert "agrees with the live application on" in sentence
    assert sentence in said
    assert sentence in (bundle / "README.md").read_text()
    for mode, shown in (((), sentence), (("--fill-gaps",), "Fidelity: stale")):
        with serving(bundle, *mode) as server:
            httpx.get(f"{server.url}/books", trust_env=False)
            assert shown in server.output()
    verified.update_readme(bundle, "another id")
    assert (bundle / "README.md").read_text().count("Fidelity: ") == 1
    assert "Fidelity: stale" in (bundle / "README.md").read_text()


@pytest.mark.parametrize(("content", "words"), [("{", "not a whole result"), ('{"version": 2}', "Upgrade")])
def test_a_damaged_or_newer_result_is_named(bundle, content, words):
    (bundle / "envs/shop/verified.json").write_text(content)
    with pytest.raises(soundstage.SoundstageError, match=words):
        verified.read_verified(bundle)
    assert "cannot be read" in verified.sentence_of(bundle, "any")


def test_with_no_reset_only_reads_are_sent_and_each_run_has_its_own_seed(verify, shop):
    first, second = (verify("--json", "--calls", 20, mode=()) for _ in range(2))
    assert shop.methods == {"GET"}
    assert (first["agree"], first["writes"], first["seed"] == second["seed"]) == (100, False, False)
    assert "Writes were not measured" in verify("--calls", 20, mode=())


def test_a_disposable_instance_is_followed_from_where_it_stands(verify):
    for seed in (1, 2):
        result = verify("--json", "--calls", 40, "--seed", seed, mode=("--disposable",))
        assert (result["runs"], result["resets"], result["writes"]) == (1, 0, True)
        # One run cannot tell that the order of a set varies, and nothing else is amiss.
        assert all("/formats/" in each["cause"] for each in result["mismatches"])


def test_a_call_that_crashes_the_instance_is_named_and_the_rest_goes_on(verify, shop):
    shop.dies_on = "PATCH"
    result = verify("--json", "--calls", 60, "--seed", 1)
    assert "PATCH /books/" in result["crashes"][0]
    assert (result["agree"], result["calls"] >= 60) == (100, True)
