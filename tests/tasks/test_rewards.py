"""What earns a reward, on tasks written by hand for the labels application."""

import pytest
from support.har import label_calls, write_har

import soundstage

LABELS = "/api/labels"


def failed(task, episode, answer=None):
    return [check.id for check in task.score(episode, answer=answer).checks if not check.passed]


@pytest.fixture
def rename(own_task, step):
    return own_task(
        prompt="Rename the label “bug” to “defect”.", solution=[step("PATCH", f"{LABELS}/1", name="defect")]
    )


@pytest.fixture
def create(own_task, step):
    return own_task(prompt="Add a red label “ui”.", solution=[step("POST", LABELS, name="ui", color="ff0000")])


def test_the_final_state_counts_and_not_the_path(rename):
    episode = rename.episode()
    for key, name in ((2, "oops"), (1, "fault"), (2, "docs"), (1, "defect")):
        episode.request("PATCH", f"{LABELS}/{key}", json={"name": name})
    episode.request("GET", "/never/recorded")
    score = rename.score(episode)
    assert (score.reward, score.refusals) == (1.0, 1)


def test_each_check_reports_for_itself(rename):
    episode = rename.episode()
    assert failed(rename, episode) == ["changed-label"]
    episode.request("PATCH", f"{LABELS}/2", json={"name": "defect"})
    assert failed(rename, episode) == ["changed-label", "nothing-else"]
    episode.reset()
    episode.request("PATCH", f"{LABELS}/1", json={"name": "defect"})
    episode.request("DELETE", f"{LABELS}/2")
    score = rename.score(episode).to_json()
    assert (score["reward"], [check["reason"] for check in score["checks"]]) == (0, [None, "Also label 2 was deleted."])


def test_a_new_entity_may_have_any_id_but_must_be_the_only_one(create):
    episode = create.episode()
    mistake = episode.request("POST", LABELS, json={"name": "ux", "color": "ff0000"}).body
    assert failed(create, episode) == ["created-label", "nothing-else"]
    episode.request("POST", LABELS, json={"name": "ui", "color": "ff0000"})
    assert failed(create, episode) == ["nothing-else"]
    episode.request("DELETE", f"{LABELS}/{mistake['id']}")
    assert failed(create, episode) == []


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (
            "docs",
            ["docs", "“Docs”.", "It is docs, not bug.", "I saw bug and docs.\n**Answer:** docs", ["docs"]],
            [
                None,
                "",
                "bug",
                "docs or bug",
                ["bug", "docs"],
                "doc",
                "docstring",
                "not docs",
                "docs " + "hm " * 200,
                {},
            ],
        ),
        (2, [2, 2.0, "2", "There are two.", "2 labels, such as “v1.5”"], [None, True, 3, "12", "2.5", "-2", "1 or 2"]),
        (1250.5, ["1,250.50", "$1250.5"], ["1250", "1,250"]),
        (["bug", "docs"], ["docs and bug", ["docs", "bug"]], ["bug"]),
    ],
)
def test_an_answer_is_read_as_a_person_would_but_may_not_hedge(own_task, step, expected, right, wrong):
    task = own_task(prompt="What about “v1.5”?", solution=[step("GET", LABELS)], answer=expected)
    rewards = [task.score(task.episode(), answer=answer).reward for answer in (*right, *wrong)]
    assert rewards == [1] * len(right) + [0] * len(wrong)
    assert str(expected) not in str(task.score(task.episode(), answer="no idea").to_json())


def test_a_longer_name_is_not_the_shorter_one_inside_it(own_task):
    def task(expected):
        check = {"kind": "answer", "equals": expected, "rivals": ["Tea", "Green tea"]}
        return own_task(prompt="Which?", solution=[], answer=expected, checks=[check])

    rewards = [
        task(one).score(task(one).episode(), other).reward
        for one in ("Tea", "Green tea")
        for other in ("tea", "green tea")
    ]
    assert rewards == [1, 0, 0, 1]


def test_a_question_allows_no_change(own_task, step):
    task = own_task(prompt="How many labels are there?", solution=[step("GET", LABELS)], answer=2)
    episode = task.episode()
    episode.request("DELETE", f"{LABELS}/1")
    assert failed(task, episode, 2) == ["nothing-else"]


def test_an_episode_of_another_model_or_start_is_not_scored(rename, stage, labels, tmp_path):
    other = soundstage.load(write_har(tmp_path / "other.har", label_calls("https://other.example")))
    for episode, cause in (
        (other.episode(), "another model"),
        (stage.episode(vary=True), "did not start"),
        ({}, "dict"),
    ):
        with pytest.raises(soundstage.SoundstageError, match=cause):
            rename.score(episode)
    assert rename.score(soundstage.load(labels).episode()).reward == 0
