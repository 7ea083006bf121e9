"""The report, in a real browser."""

import itertools
import json

import pytest
from support import corpus
from support.described import MARKUP, verified_desk
from support.har import call, label_calls, write_har

from soundstage._cli.main import main

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::UserWarning")]


def report(source, folder, *options):
    assert main(["report", str(source), "-o", str(folder / "report.html"), *map(str, options)]) == 0
    return folder / "report.html"


def listed(page):
    return page.locator("#call-list > details .ordinal").all_inner_texts()


def test_an_operation_has_its_effect_and_leads_to_its_records_by_keyboard(show, labels_har, tmp_path):
    page = show(report(labels_har, tmp_path))
    create = page.locator(".operation", has_text="Create a label")
    create.locator("summary").focus()
    page.keyboard.press("Enter")
    assert "Creates label" in create.inner_text()
    assert create.locator(".record").all_inner_texts() == ["3", "5"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert '"name": "idea"' in page.locator("#record-3 pre").first.inner_text()
    assert page.evaluate("document.activeElement.parentNode.id") == "record-3"

    create.get_by_text("All in the timeline").click()
    page.wait_for_function("document.querySelectorAll('#call-list > details').length === 2")
    page.get_by_label("Search the calls").fill("")
    page.get_by_label("Search the calls").blur()
    page.keyboard.press("/")
    page.keyboard.type("PROPOSAL get")
    assert listed(page) == ["8", "11"]
    page.get_by_label("Search the calls").fill("")
    page.get_by_label("Errors").check()
    assert listed(page) == ["10"]
    page.get_by_label("Filter operations").fill("delete a")
    assert page.locator(".operation:visible").count() == 1


def test_a_miss_stands_beside_the_real_answer(show, labels_har, tmp_path):
    probe = [
        call("GET", "/api/labels/2", {"id": 2, "name": "docs", "color": "0052cc"}),
        call("GET", "/api/labels/1", {"id": 1, "name": "defect", "color": "ee0701"}),
        call("GET", "/api/milestones", []),
    ]
    page = show(report(labels_har, tmp_path, "--probe", write_har(tmp_path / "probe.har", probe)))
    assert page.locator(".figure b").first.inner_text() == "33%"
    assert page.locator("#miss-list .pill").all_inner_texts() == ["wrong", "refused"]
    page.locator("#miss-list summary").first.click()
    page.wait_for_selector(".differs")
    assert [each.strip() for each in page.locator(".differs").all_inner_texts()] == [
        '"name": "defect",',
        '"name": "bug",',
    ]


def test_captured_markup_stays_text(show, tmp_path):
    calls = json.loads(json.dumps(label_calls()).replace("bug", json.dumps(json.dumps(MARKUP)[1:-1])[1:-1]))
    calls += [
        call("GET", f"/api/<b id=injected>?{MARKUP[:30]}=1", {MARKUP: MARKUP, f"{MARKUP}_token": "abc123def456"}),
        call("GET", "/page", MARKUP, answer_type="text/html"),
    ]
    capture = write_har(tmp_path / "shop.har", json.loads(json.dumps(calls).replace("color", "a<i id=injected>")))
    probe = write_har(tmp_path / "probe.har", [call("GET", "/api/labels/2", {MARKUP: MARKUP})])
    page = show(report(capture, tmp_path, "--probe", probe))
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    page.wait_for_function("[...document.querySelectorAll('.list > details')].every((each) => each.children[1])")
    assert page.locator("#injected, img").count() == 0
    assert page.locator("#record-13 pre").inner_text() == MARKUP
    assert "<i id=injected>" in page.locator("#operations").inner_text()


def test_a_real_application_is_laid_out_in_light_and_dark_and_on_a_phone(show, tmp_path):
    path = report(corpus.path("redmine"), tmp_path)
    page = show(path, color_scheme="dark", viewport={"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    boxes = page.evaluate("[...document.querySelectorAll('.type rect')].map((each) => each.getBoundingClientRect())")
    assert len(boxes) > 3 and page.locator(".arrow").count() > 3 and page.locator("#tasks .task").count() > 0
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    links = page.evaluate("[...document.querySelectorAll('a')].map((each) => each.getAttribute('href'))")
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map((each) => '#' + each.id)")
    assert {each for each in links if not each.startswith(("#record-", "#calls-"))} <= set(ids)

    def brightness():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].partition(",")[0])

    assert brightness() < 50
    page.get_by_label("Switch between light and dark").click()
    assert brightness() > 200
    assert show(path, java_script_enabled=False).locator(".operation:visible").count() > 10


def test_ten_thousand_records_are_all_searched_and_few_are_drawn(show, tmp_path):
    assets = [
        call("GET", f"https://cdn.example/{n}.css", f"/* sheet{n}. */" + "a " * 500, answer_type="text/css")
        for n in range(10_000)
    ]
    path = report(write_har(tmp_path / "long.har", label_calls() + assets), tmp_path)
    page = show(path)
    assert path.stat().st_size < 9_000_000 and page.locator("*").count() < 3000
    page.get_by_label("Search the calls").fill("sheet9876.")
    assert listed(page) == ["9888"]
    page.evaluate("location.hash = '#record-5000'")
    assert "cut; 1,016 bytes" in page.locator("#record-5000 .pane").inner_text()


def test_an_app_shows_who_answers_each_operation_and_how_well(show, tmp_path):
    bundle = verified_desk(tmp_path)
    page = show(report(bundle, tmp_path, "--trust-code"), viewport={"width": 390, "height": 800})
    first = page.locator(".cards .card").first.inner_text()
    assert "75%" in first and "60–86%, 40 calls" in first and "20–80%, 10 calls" in first
    page.get_by_label("Written").check()
    assert page.locator(".operation:visible summary .route").all_inner_texts() == ["/tickets/{id}"] * 2
    change = page.locator(".operation", has_text="close_ticket")
    change.locator("summary").click()
    assert "Updates ticket: status" in change.inner_text() and "50%" in change.locator(".measured").inner_text()
    change.get_by_text("Mismatch 1").click()
    page.wait_for_selector("#mismatch-0[open]")
    assert page.locator("#mismatch-0 .told").inner_text() == MARKUP and page.locator("#injected, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.locator(".type", has_text="ticket").click()
    assert "→ queue" in page.locator("details[id^=type][open]").inner_text()
