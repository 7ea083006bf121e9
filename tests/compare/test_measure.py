"""The rules of the measure, each on a few calls with prepared answers."""

import base64
import json
from datetime import timedelta

import pytest
from support.har import ORIGIN, START, call, write_har
from support.standins import REFUSAL, Prepared, exchanges, judged, reply

from soundstage import SoundstageError

FIRST, SECOND, OURS = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abc")
WIDE = {f"field{number}": number for number in range(30)}


@pytest.fixture
def judge(tmp_path):
    """Compare `replies` with a probe. Its second run is the same as the first, unless given; None leaves it out."""

    def run(calls, replies, again=..., **options):
        first = exchanges(write_har(tmp_path / "a.har", calls))
        second = first if again is ... else again and exchanges(write_har(tmp_path / "b.har", again))
        stand_in = Prepared(replies)
        return judged(stand_in, first, second, **options) | {"requests": stand_in.requests}

    return run


def verdicts(result):
    missed = {miss["ordinal"]: miss["verdict"] for miss in result["misses"]}
    return [missed.get(ordinal, "agree") for ordinal in range(result["calls"])]


@pytest.mark.parametrize(
    ("real", "ours", "verdict", "reason"),
    [
        (WIDE, WIDE | {"field3": 4}, "near", "/body/field3: expected 3, got 4"),
        (WIDE, WIDE | {"field3": 4, "field4": 5}, "wrong", "/body/field3: expected 3, got 4 (and 1 more)"),
        (WIDE, WIDE | {"a/b": 1}, "near", "/body/a~1b: not expected, got 1"),
        (WIDE | {"tags": [1]}, WIDE | {"tags": []}, "wrong", "/body/tags: expected 1 item, got 0"),
        (WIDE | {"user": {"id": 1}}, WIDE, "wrong", '/body/user: missing, expected {"id": 1}'),
        ({"open": True}, {"open": 1}, "wrong", "/body/open: expected true, got 1"),
        ([], {}, "wrong", "/body: expected [], got {}"),
    ],
)
def test_a_miss_has_a_verdict_and_a_reason(judge, real, ours, verdict, reason):
    (miss,) = judge([call("GET", "/things/1", real)], [reply(ours)])["misses"]
    assert (miss["verdict"], miss["reason"], miss["real"]["body"], miss["ours"]["body"]) == (
        verdict,
        reason,
        real,
        ours,
    )


def test_status_and_total_headers_count_and_other_headers_do_not(judge):
    calls = [call("GET", "/things", [], answer_headers={"X-Total-Count": "0", "Server": "real"})] * 3
    replies = [reply([], 200, {"x-total-count": "0"}), reply([], 200, {"x-total-count": "1"}), reply([], 404)]
    reasons = [miss["reason"] for miss in judge(calls, replies)["misses"]]
    assert reasons == ['/headers/x-total-count: expected "0", got "1"', "/status: expected 200, got 404"]


def test_losing_what_the_probe_wrote_is_never_near(judge):
    calls = [call("PATCH", "/things/1", WIDE | {"name": "new"}, sent={"name": "new"})]
    assert verdicts(judge(calls, [reply(WIDE | {"name": "old"})])) == ["wrong"]


def create_and_read(id):
    return [
        call("POST", "/things", {"id": id}, sent={"name": "x"}, status=201),
        call("GET", f"/things/{id}?of={id}", {"id": id, "url": f"{ORIGIN}/things/{id}"}),
        call("POST", "/notes", {}, sent={"thing": id}),
    ]


@pytest.mark.parametrize("again", [create_and_read(SECOND), None], ids=["two runs", "one run"])
class TestGeneratedIds:
    def test_later_requests_carry_ours(self, judge, again):
        replies = [reply({"id": OURS}, 201), reply({"id": OURS, "url": f"{ORIGIN}/things/{OURS}"}), reply({})]
        result = judge(create_and_read(FIRST), replies, again)
        _, read, note = result["requests"]
        assert result["agree"] == 100
        assert (read.path, read.query, json.loads(note.body)) == (f"/things/{OURS}", f"of={OURS}", {"thing": OURS})

    def test_ours_must_keep_their_form(self, judge, again):
        assert verdicts(judge(create_and_read(FIRST), [reply({"id": 7}, 201)] * 3, again))[0] == "wrong"

    def test_ours_must_stay_the_same(self, judge, again):
        replies = [reply({"id": OURS}, 201), reply({"id": FIRST, "url": f"{ORIGIN}/things/{OURS}"}), reply({})]
        assert verdicts(judge(create_and_read(FIRST), replies, again)) == ["agree", "wrong", "agree"]


def test_one_run_still_demands_the_ids_that_were_taught_or_sent(judge):
    calls = [call("GET", "/things", [{"id": FIRST}]), call("POST", "/things", {"id": SECOND}, sent={"id": SECOND})]
    result = judge(calls, [reply([{"id": OURS}]), reply({"id": OURS})], None, taught=FIRST)
    assert verdicts(result) == ["wrong", "wrong"]


def test_one_run_tells_clocks_from_dates_that_are_data(judge):
    real = {"at": "2026-01-05T10:00:01+01:00", "epoch": int(START.timestamp()), "created_ago": "2 minutes"}
    ours = {"at": "2026-01-05T08:12:00+01:00", "epoch": int(START.timestamp()) - 99, "created_ago": "now"}
    calls = [call("GET", "/a", real), call("GET", "/b", {"at": "2025-03-01T09:00:00Z"})]
    assert verdicts(judge(calls, [reply(ours), reply({"at": "2025-03-01T09:00:01Z"})], None)) == ["agree", "wrong"]


def packed(text):
    return base64.urlsafe_b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("real", "ours", "verdict"),
    [
        ("2026-01-05.09:00:01", "2026-01-05.08:50:03", "agree"),
        ("Mon, 05 Jan 2026 09:00:01 GMT", "Mon, 05 Jan 2026 08:50:03 GMT", "agree"),
        ("saved Jan 5, 2026 9:00 AM", "saved Jan 5, 2026 8:50 AM", "agree"),
        ("export-20260105T090001.csv", "export-20260105T085003.csv", "agree"),
        ('"1767603601123"', '"1767603003000"', "agree"),
        ("2026-01-12T09:00:01Z", "2026-01-12T08:50:03Z", "agree"),
        ("2026-01-12T09:00:01Z", "2026-01-05T08:50:03Z", "wrong"),
        ("2026-01-05T09:00:01Z", "2026-01-05 08:50:03", "wrong"),
        (f"No thing {FIRST} here.", f"No thing {OURS} here.", "agree"),
        (f"No thing {FIRST} here.", f"No item {OURS} here.", "wrong"),
        (f"/things/{FIRST}/a", f"/things/{OURS}/b", "wrong"),
        ("x7Kp2-mQ9_vB4nR8tY", "Zq3_8LwP0aX5c-D1eF", "agree"),
        (packed("after:1767603601123"), packed("after:1767603003000"), "agree"),
        (packed("after:page:2"), packed("after:page:3"), "wrong"),
        ("<1767603601.4342117.GDQWXKPLMZ7A4B.note@x>", "<1767603003.52.QZ3PWK8LMDX5CB.note@x>", "agree"),
        ("my-first-post", "my_first_post", "wrong"),
        ("release-2025", "release-2026", "wrong"),
    ],
)
def test_one_run_finds_what_is_generated_inside_text(judge, real, ours, verdict):
    assert verdicts(judge([call("GET", "/a", {"value": real})], [reply({"value": ours})], None)) == [verdict]


def test_one_run_allows_for_keys_and_orders_that_generated_ids_decide(judge):
    def answers(id):
        return [{"id": id}, sorted([{"id": id}, {"id": SECOND}], key=str), {id: 1}]

    calls = [call("GET", "/a", each) for each in answers(FIRST)]
    assert judge(calls, map(reply, answers(OURS)), None, taught=SECOND)["agree"] == 100


def test_a_dummy_may_stand_for_a_stored_password(judge):
    real, dummy = (f"$2b$12${each * 20}/.9" for each in ("a1", "B2"))
    calls = [call("GET", "/me", {"password": real}), call("GET", "/me", {"motto": real[:-1]})]
    assert verdicts(judge(calls, [reply({"password": dummy}), reply({"motto": dummy[:-1]})])) == ["agree", "wrong"]


def test_a_dummy_may_stand_for_a_secret_of_its_length(judge):
    secret, dummy = "k9f8e7d6c5b4a3210ffe00", "x1x1x1x1x1x1x1x1x1x1x1"
    calls = [call("GET", "/me", {"api_key": secret}), call("GET", "/hint", {"text": f"use {secret}"})] * 2
    replies = [{"api_key": dummy}, {"text": f"use {dummy}"}, {"api_key": dummy + "1"}, {"text": "use it"}]
    assert verdicts(judge(calls, map(reply, replies))) == ["agree", "agree", "wrong", "wrong"]


@pytest.mark.parametrize(
    ("path", "sent", "kind"),
    [
        ("/alarms", {"name": "x", "query": "sum:stock{shelf:a} < 9"}, "writes"),
        ("/accounts", {"name": "x"}, "writes"),
        ("/things/findMany", {}, "reads"),
        ("/graphql", {"query": '{ posts(about: "mutation") { id } }'}, "reads"),
        ("/graphql", [{"query": "{ a }"}, {"query": "mutation { b }"}], "writes"),
    ],
)
def test_reads_are_told_from_writes(judge, path, sent, kind):
    assert list(judge([call("POST", path, {}, sent=sent)], [reply({})])["kinds"]) == [kind]


def test_a_probe_recorded_weeks_later_is_held_to_the_episodes_own_day(judge):
    calls = [call("GET", "/a", {"at": "2026-01-05T09:00:00Z", "day": "2026-01-05"})] * 2
    replies = [reply({"at": f"{day}T17:00:00Z", "day": day}) for day in ("2025-12-15", "2025-12-01")]
    assert verdicts(judge(calls, replies, None, clock=(START - timedelta(21)).timestamp())) == ["agree", "wrong"]


def test_another_serial_number_is_carried_only_to_its_own_kind(judge):
    calls = [
        call("POST", "/labels", {"id": 5}, sent={"name": "x"}),
        call("GET", "/labels/5", {"id": 5}),
        call("GET", "/users/5?label_id=5", {}),
    ]
    result = judge(calls, [reply({"id": 9}), reply({"id": 9}), reply({})])
    assert result["agree"] == 100
    assert [(each.path, each.query) for each in result["requests"][1:]] == [
        ("/labels/9", ""),
        ("/users/5", "label_id=9"),
    ]


def test_a_wrong_read_renumbers_nothing(judge):
    calls = [call("POST", "/labels/search", {"id": 5}, sent={}), call("GET", "/labels/search?id=5", {})]
    result = judge(calls, [reply({"id": 9}), reply({})])
    assert (verdicts(result), result["requests"][1].query) == (["wrong", "agree"], "id=5")


class TestAfterARefusedWrite:
    CALLS = (
        call("POST", "/api/labels", {"id": 3, "name": "urgent"}, sent={"name": "urgent"}),
        call("GET", "/api/labels", [{"id": 3}]),
        call("GET", "/api/users", [{"id": 1}]),
        call("GET", "/api/feed", [{"text": "urgent"}]),
        *[call("GET", "/api/users", [])] * 6,
        call("GET", "/api/labels", [{"id": 3}]),
    )

    def missed(self, judge, calls=CALLS, **options):
        result = judge(list(calls), [REFUSAL, *[reply([])] * 10], **options)
        return [(miss["verdict"], miss["after_refused_write"]) for miss in result["misses"][1:]]

    def test_misses_in_the_rest_of_its_task_count_as_refused(self, judge):
        tasks = [{"first": 0, "last": 2}, {"first": 3, "last": 10}]
        assert self.missed(judge, tasks=tasks) == [("refused", 0), ("refused", 0), ("wrong", None), ("wrong", None)]

    def test_without_tasks_only_nearby_misses_that_concern_it_do(self, judge):
        assert self.missed(judge) == [("refused", 0), ("wrong", None), ("refused", 0), ("wrong", None)]

    def test_a_write_that_really_failed_excuses_nothing(self, judge):
        calls = [call("POST", "/api/labels", {}, sent={}, status=422), *self.CALLS[1:]]
        assert self.missed(judge, calls) == [("wrong", None)] * 4


def test_a_browsers_noise_is_left_out_and_counted(judge):
    calls = [
        call("GET", "/", "<html>", answer_type="text/html", headers={"Sec-Fetch-Dest": "document"}),
        call("GET", "https://fonts.example/list", []),
        call("OPTIONS", "/things", status=204, headers={"Access-Control-Request-Method": "PUT"}),
        call("GET", "/things", []),
    ]
    result = judge(calls[::-1], [reply([])])
    assert (result["calls"], result["agree"]) == (1, 100)
    assert result["skipped"] == {"page-or-asset": 1, "other-origin": 1, "preflight": 1}


def test_the_result_repeats_no_credential(judge):
    password, token, key = "correct horse battery", "tok_4eC39HqLyjWDarjtT1zdp7dc", "k9f8e7d6c5b4a3210ffe"
    answer = {"access_token": token, "note": f"send {token}", "name": "ana"}
    calls = [call("POST", f"/login?api_key={key}", answer, sent={"password": password})]
    result = judge(calls, [reply({"access_token": "", "note": "", "name": ""})])
    printed = json.dumps(result["misses"])
    assert [secret for secret in (password, token, key) if secret in printed] == []
    assert result["misses"][0]["real"]["body"]["name"] == "ana"


@pytest.mark.parametrize(
    ("again", "words"),
    [([call("DELETE", "/a")], "part ways: record 0"), ([call("GET", "/a", {})] * 2, "1 call and 2")],
)
def test_runs_of_different_scripts_are_refused(judge, again, words):
    with pytest.raises(SoundstageError, match=words):
        judge([call("GET", "/a", {})], [], again)
