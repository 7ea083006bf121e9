"""A bundle's code runs only with consent."""

import shutil

import pytest
from support.apps import desk_bundle, desk_draft
from support.here import run_here
from support.paths import ROOT

import soundstage

TELLTALE = "app = App(draft=True)\nimport pathlib\npathlib.Path(__file__).with_name('.ran').touch()"


def is_trusted(bundle):
    try:
        soundstage.load(bundle)
    except soundstage.SoundstageError as error:
        assert "main.py" in error.message and "--trust-code" in error.remedy
        return False
    return True


@pytest.mark.parametrize(
    "words",
    [
        ["check"],
        ["refine"],
        ["tasks"],
        ["serve", "--port", "0"],
        ["digest", "--bundle"],
        ["send", "GET /", "--bundle"],
        ["openapi"],
        ["report", "-o", "page.html"],
    ],
)
def test_no_command_runs_code_that_was_already_there(tmp_path, monkeypatch, words):
    bundle = desk_bundle(tmp_path, TELLTALE)
    monkeypatch.chdir(tmp_path)
    assert "--trust-code" in run_here(*words, bundle, status=1)
    assert not is_trusted(bundle) and not list(bundle.rglob(".ran"))


def test_whoever_created_an_app_may_edit_and_run_it(tmp_path):
    bundle = desk_draft(tmp_path)
    before = soundstage.load(bundle).model_id
    run_here("refine", bundle)
    assert soundstage.load(bundle).model_id == before
    (bundle / "envs/desk/app/more.py").write_text("")
    assert is_trusted(bundle)
    assert not is_trusted(shutil.copytree(bundle, tmp_path / "copy"))


@pytest.mark.parametrize("part", [".", "envs/desk/app"])
@pytest.mark.parametrize("is_emptied", [True, False])
def test_trust_lapses_when_the_folder_is_replaced(tmp_path, part, is_emptied):
    bundle = desk_draft(tmp_path)
    run_here("refine", bundle)
    other = shutil.copytree(bundle, tmp_path / "other")
    if is_emptied:
        shutil.rmtree(bundle / part)
    shutil.copytree(other / part, bundle / part, dirs_exist_ok=True)
    assert not is_trusted(bundle)
    run_here("refine", bundle, "--trust-code")
    assert is_trusted(bundle)


def test_a_bundle_of_format_1_gets_a_package_that_can_run_its_app(tmp_path):
    bundle = shutil.copytree(ROOT / "tests/promises/format-1", tmp_path / "old")
    run_here("refine", bundle)
    (wheel,) = bundle.glob("envs/*/package/*.whl")
    assert b"soundstage/_app/app.py" in wheel.read_bytes()
    stage = soundstage.load(bundle)
    assert len(stage.load_tasks(next(bundle.glob("envs/*/tasks.jsonl")))) == 4
