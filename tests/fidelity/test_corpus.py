"""The published means hold. One application may lose, so that no rule is kept for its sake alone."""

import json
import runpy

import pytest
from fidelity import thresholds
from fidelity.generated.application import Application
from fidelity.tables import mean_of
from support import corpus
from support.paths import ROOT

SCORES = json.loads((ROOT / "corpus" / "scores.json").read_text("utf-8"))


@pytest.mark.parametrize("part", ["apps", pytest.param("further", marks=pytest.mark.slow)])
def test_the_means_have_not_dropped(part):
    mean = mean_of([corpus.comparison(name) for name, folder in corpus.FOLDERS.items() if folder.parent.name == part])
    assert mean["agree"] >= SCORES[part]["agree"] - thresholds.CORPUS_SLACK, "see: python corpus/score.py"
    assert mean["wrong"] <= SCORES[part]["wrong"] + thresholds.CORPUS_SLACK, "see: python corpus/score.py"


def test_the_table_shows_what_compare_measures(capsys):
    assert runpy.run_path(ROOT / "corpus" / "score.py")["main"](["--only", "json-server"]) == 0
    row = next(line for line in capsys.readouterr().out.splitlines() if "json-server" in line)
    result = corpus.comparison("json-server")
    figures = [float(cell) for cell in row.split("|")[2:7]]
    assert figures == [result[name] for name in ("calls", "agree", "near", "refused", "wrong")]


def test_an_application_with_a_local_path_is_added_only_once_that_is_replaced(tmp_path, capsys):
    add = runpy.run_path(ROOT / "corpus" / "add.py")["main"]
    Application.of(0).write(tmp_path / "shop")
    train = tmp_path / "shop" / "train.har"
    train.write_text(train.read_text().replace("weather", "/home/someone", 1))
    words = [str(tmp_path / "shop"), "extra", "--into", str(tmp_path / "apps")]

    assert add(words) == 1
    assert "train.har holds a local path: /home/someone" in capsys.readouterr().err
    assert not (tmp_path / "apps").exists()

    assert add([*words, "--replace", "/home/someone", "/srv/app"]) == 0
    assert json.loads((tmp_path / "apps" / "shop" / "about.json").read_text())["group"] == "extra"
    assert len(list((tmp_path / "apps" / "shop").glob("*.har.gz"))) == 3
