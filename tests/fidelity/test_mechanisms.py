"""One mechanism a test: a few calls are recorded, and the answers to others are asserted."""

import itertools
import json
from urllib.parse import quote

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.answers import answer, is_refused, table
from support.har import call

JOBS = table(
    "id name state queue",
    (1, "backup", "done", "slow"),
    (2, "mail", "waiting", "fast"),
    (3, "index", "failed", "slow"),
    (4, "resize", "done", "fast"),
    (5, "report", "waiting", "slow"),
    (6, "sweep", "failed", "fast"),
    (7, "export", "running", "slow"),
)


def jobs(*ids, **changes):
    return [JOBS[each - 1] | changes for each in ids]


JOB_READS = [
    call("GET", "/api/jobs", JOBS),
    call("GET", "/api/jobs?state=done", jobs(1, 4)),
    call("GET", "/api/jobs?state=failed", jobs(3, 6)),
    call("GET", "/api/jobs?queue=fast", jobs(2, 4, 6)),
]


def test_a_patch_by_filter_changes_and_answers_what_the_filter_chooses(learn):
    episode = learn(
        [
            *JOB_READS,
            call("PATCH", "/api/jobs?state=done", jobs(1, 4, queue="old"), sent={"queue": "old"}),
            call("PATCH", "/api/jobs?state=running", jobs(7, queue="busy"), sent={"queue": "busy"}),
            call(
                "GET",
                "/api/jobs",
                [*jobs(1, queue="old"), *jobs(2, 3), *jobs(4, queue="old"), *jobs(5, 6), *jobs(7, queue="busy")],
            ),
        ]
    ).episode()
    assert answer(episode, "PATCH", "/api/jobs?state=failed", {"queue": "retry"}) == (200, jobs(3, 6, queue="retry"))
    assert answer(episode, "GET", "/api/jobs?queue=retry") == (200, jobs(3, 6, queue="retry"))
    assert answer(episode, "GET", "/api/jobs?queue=fast") == (200, jobs(2, 4))


def test_a_patch_by_filter_counts_what_it_changed(learn):
    episode = learn(
        [
            *JOB_READS,
            call("PATCH", "/api/jobs?state=done", {"updated": 2}, sent={"queue": "old"}),
            call("GET", "/api/jobs?state=done", jobs(1, 4, queue="old")),
            call("PATCH", "/api/jobs?state=running", {"updated": 1}, sent={"queue": "busy"}),
            call("GET", "/api/jobs?state=running", jobs(7, queue="busy")),
        ]
    ).episode()
    assert answer(episode, "PATCH", "/api/jobs?state=waiting", {"queue": "next"}) == (200, {"updated": 2})
    assert answer(episode, "PATCH", "/api/jobs?state=lost", {"queue": "next"}) == (200, {"updated": 0})
    assert answer(episode, "GET", "/api/jobs?queue=next") == (200, jobs(2, 5, queue="next"))


@pytest.mark.parametrize("told", [lambda gone: gone, lambda gone: {"deleted": len(gone)}], ids=["items", "count"])
def test_a_delete_by_filter_takes_any_filter_of_the_list(learn, told):
    episode = learn(
        [
            *JOB_READS,
            call("DELETE", "/api/jobs?state=done", told(jobs(1, 4))),
            call("GET", "/api/jobs", jobs(2, 3, 5, 6, 7)),
            call("DELETE", "/api/jobs?state=running", told(jobs(7))),
            call("GET", "/api/jobs", jobs(2, 3, 5, 6)),
        ]
    ).episode()
    assert answer(episode, "DELETE", "/api/jobs?queue=fast") == (200, told(jobs(2, 4, 6)))
    assert answer(episode, "DELETE", "/api/jobs?state=failed") == (200, told(jobs(3)))
    assert answer(episode, "GET", "/api/jobs") == (200, jobs(1, 5, 7))


def test_a_delete_of_what_is_missing_may_succeed_with_a_count_of_none(learn):
    episode = learn(
        [
            call("GET", "/api/jobs", JOBS),
            call("GET", "/api/jobs/2", JOBS[1]),
            call("DELETE", "/api/jobs/2", {"count": 1}),
            call("DELETE", "/api/jobs/2", {"count": 0}),
            call("DELETE", "/api/jobs/7", {"count": 1}),
            call("GET", "/api/jobs", jobs(1, 3, 4, 5, 6)),
        ]
    ).episode()
    assert answer(episode, "DELETE", "/api/jobs/3") == (200, {"count": 1})
    assert answer(episode, "DELETE", "/api/jobs/3") == (200, {"count": 0})
    assert answer(episode, "DELETE", "/api/jobs/99") == (200, {"count": 0})


def test_a_word_that_is_a_route_of_one_collection_is_no_missing_key_of_another(learn):
    pets, owners = table("id name", (1, "Rex"), (2, "Tom"), (3, "Kit")), table("id name", (1, "Ada"), (2, "Bo"))
    episode = learn(
        [
            call("GET", "/api/pets", pets),
            call("GET", "/api/pets/1", pets[0]),
            call("GET", "/api/pets/count", {"count": 3}),
            call("GET", "/api/owners", owners),
            call("GET", "/api/owners/1", owners[0]),
            call("GET", "/api/owners/9", {"error": "not found"}, status=404),
        ]
    ).episode()
    assert answer(episode, "GET", "/api/owners/8") == (404, {"error": "not found"})
    reply = episode.request("GET", "/api/owners/count")
    assert (reply.status, reply.source) == (501, "refused")


def test_a_put_creates_under_the_key_that_the_client_chose(learn):
    beta, dark, chat, maps = table("key note", ("beta", "Early"), ("dark", "Night"), ("chat", "Talk"), ("maps", "Go"))
    episode = learn(
        [
            call("GET", "/api/flags", [beta, dark]),
            call("GET", "/api/flags/beta", beta),
            call("GET", "/api/flags/chat", {"error": "not found"}, status=404),
            call("PUT", "/api/flags/chat", chat, sent={"note": "Talk"}, status=201),
            call("GET", "/api/flags/chat", chat),
            call("PUT", "/api/flags/maps", maps, sent={"note": "Go"}, status=201),
            call("PUT", "/api/flags/beta", beta | {"note": "Late"}, sent={"note": "Late"}),
            call("GET", "/api/flags", [beta | {"note": "Late"}, dark, chat, maps]),
        ]
    ).episode()
    assert answer(episode, "PUT", "/api/flags/zoom", {"note": "Near"}) == (201, {"key": "zoom", "note": "Near"})
    assert answer(episode, "PUT", "/api/flags/zoom", {"note": "Far"}) == (200, {"key": "zoom", "note": "Far"})
    assert answer(episode, "GET", "/api/flags") == (200, [beta, dark, {"key": "zoom", "note": "Far"}])


PEOPLE = table("id name", (11, "Ada"), (12, "Bo"), (13, "Cy"))
BOOKS = table("id title author editor", (1, "Dunes", 11, 12), (2, "Tides", 12, 13), (3, "Peaks", 13, 11))


def test_an_include_that_was_recorded_for_one_link_embeds_only_that(learn):
    episode = learn(
        [
            call("GET", "/api/users", PEOPLE),
            call("GET", "/api/books", BOOKS),
            call("GET", "/api/books/1", BOOKS[0]),
            call("GET", "/api/books/1?include=author", BOOKS[0] | {"author": PEOPLE[0]}),
            call("GET", "/api/books/2?include=author", BOOKS[1] | {"author": PEOPLE[1]}),
        ]
    ).episode()
    assert answer(episode, "GET", "/api/books/3?include=author") == (200, BOOKS[2] | {"author": PEOPLE[2]})
    assert is_refused(episode, "GET", "/api/books/3?include=editor")


def found(count, *ids):
    return {"count": count, "result": jobs(*ids)}


@pytest.fixture(scope="module")
def rison(learn):
    return learn(
        [
            call("GET", "/api/jobs", found(7, 1, 2, 3, 4, 5, 6, 7)),
            call("GET", "/api/jobs?q=(page:0,page_size:3)", found(7, 1, 2, 3)),
            call("GET", "/api/jobs?q=(page:1,page_size:3)", found(7, 4, 5, 6)),
            call("GET", "/api/jobs?q=(filters:!((col:state,opr:eq,value:done)))", found(2, 1, 4)),
            call("GET", "/api/jobs?q=(filters:!((col:name,opr:eq,value:mail)))", found(1, 2)),
        ]
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("(page:2,page_size:2)", found(7, 5, 6)),
        ("(filters:!((col:name,opr:eq,value:'index')))", found(1, 3)),
        ("(page:1,page_size:2,filters:!((col:queue,opr:eq,value:slow)))", found(4, 5, 7)),
        ("(filters:!((col:queue,opr:eq,value:fast),(col:state,opr:eq,value:failed)))", found(1, 6)),
    ],
)
def test_a_rison_query_pages_and_filters(rison, query, expected):
    assert answer(rison.episode(), "GET", f"/api/jobs?q={query}") == (200, expected)


RISON_WORDS = ["page", "page_size", "filters", "col", "opr", "value", "name", "eq", "!t", "!n", "-1", "2.5", "''", "²"]
RISON_NOISE = st.lists(st.sampled_from([*RISON_WORDS, *"(),:!' ", "!(", "9" * 5000, "!(" * 2000]) | st.text(max_size=2))
RISON_VALUES = st.recursive(
    st.sampled_from(RISON_WORDS),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"!({','.join(items)})")
        | st.lists(st.tuples(st.sampled_from(RISON_WORDS), inner).map(":".join), max_size=3).map(
            lambda members: f"({','.join(members)})"
        )
    ),
    max_leaves=8,
)
RISON_FILTERS = st.tuples(RISON_VALUES, st.just("eq") | RISON_VALUES, RISON_VALUES).map(
    lambda parts: "(filters:!((col:{},opr:{},value:{})))".format(*parts)
)


@settings(max_examples=300)
@given(RISON_NOISE.map(lambda parts: f"({''.join(parts)})") | RISON_VALUES | RISON_FILTERS)
def test_any_rison_query_is_answered_or_refused(rison, query):
    assert rison.episode().request("GET", f"/api/jobs?q={quote(query)}").status in (200, 400, 501)


def test_fields_under_attributes_in_one_answer_are_those_at_the_top_of_another(learn):
    def wrapped(job):
        return {"data": {"id": job["id"], "attributes": {name: job[name] for name in ("name", "state", "queue")}}}

    episode = learn(
        [
            call("GET", "/api/jobs", JOBS),
            call("GET", "/api/jobs/1", wrapped(JOBS[0])),
            call("GET", "/api/jobs/2", wrapped(JOBS[1])),
            call("PATCH", "/api/jobs/2", wrapped(JOBS[1] | {"name": "post"}), sent={"name": "post"}),
            call("GET", "/api/jobs", [JOBS[0], JOBS[1] | {"name": "post"}, *JOBS[2:]]),
        ]
    ).episode()
    assert answer(episode, "GET", "/api/jobs/5") == (200, wrapped(JOBS[4]))
    assert answer(episode, "PATCH", "/api/jobs/7", {"name": "dump"}) == (200, wrapped(JOBS[6] | {"name": "dump"}))
    assert answer(episode, "GET", "/api/jobs") == (200, [*JOBS[:6], JOBS[6] | {"name": "dump"}])


def test_an_accept_header_chooses_the_envelope(learn):
    paged = "application/vnd.shop.paged+json"
    episode = learn(
        [
            *JOB_READS,
            call("GET", "/api/jobs", {"total": 7, "items": JOBS}, headers={"Accept": paged}),
            call("GET", "/api/jobs?state=done", {"total": 2, "items": jobs(1, 4)}, headers={"Accept": paged}),
        ]
    ).episode()
    assert answer(episode, "GET", "/api/jobs?queue=slow") == (200, jobs(1, 3, 5, 7))
    assert answer(episode, "GET", "/api/jobs?queue=slow", accept=paged) == (
        200,
        {"total": 4, "items": jobs(1, 3, 5, 7)},
    )
    assert answer(episode, "GET", "/api/jobs?queue=slow", accept="application/json") == (200, jobs(1, 3, 5, 7))


def test_an_if_match_that_one_write_checks_is_refused_by_another(learn):
    def tagged(method, note, **more):
        return call(method, f"/api/notes/{note['id']}", note, answer_headers={"ETag": f'"{note["version"]}"'}, **more)

    notes, stale = (
        table("id text version", (1, "milk", 3), (2, "eggs", 5), (3, "rice", 2), (4, "salt", 8)),
        {"error": "stale"},
    )
    oats, figs = table("id text version", (1, "oats", 4), (2, "figs", 6))
    episode = learn(
        [
            call("GET", "/api/notes", notes),
            tagged("GET", notes[0]),
            tagged("GET", notes[1]),
            tagged("PATCH", oats, sent={"text": "oats"}, headers={"If-Match": '"3"'}),
            call("PATCH", "/api/notes/1", stale, sent={"text": "tea"}, headers={"If-Match": '"3"'}, status=412),
            tagged("PATCH", figs, sent={"text": "figs"}, headers={"If-Match": '"5"'}),
            call("DELETE", "/api/notes/4", status=204),
            call("GET", "/api/notes", [oats, figs, notes[2]]),
        ]
    ).episode()
    assert answer(episode, "PATCH", "/api/notes/3", {"text": "nuts"}, if_match='"1"') == (412, stale)
    assert episode.request("DELETE", "/api/notes/3", headers={"If-Match": '"1"'}).status == 501


def test_a_delete_answers_with_the_children_that_went_with_it(learn):
    boards = table("id name", (1, "Home"), (2, "Work"), (3, "Trip"))
    cards = table(
        "id text board_id", (21, "Paint", 1), (22, "Plan", 2), (23, "Mow", 1), (24, "Pack", 3), (25, "Book", 3)
    )

    def whole(board):
        return board | {"cards": [card for card in cards if card["board_id"] == board["id"]]}

    episode = learn(
        [
            call("GET", "/api/boards", boards),
            call("GET", "/api/cards", cards),
            call("DELETE", "/api/boards/1", whole(boards[0])),
            call("DELETE", "/api/boards/2", whole(boards[1])),
            call("GET", "/api/boards", boards[2:]),
            call("GET", "/api/cards", cards[3:]),
        ]
    ).episode()
    assert answer(episode, "DELETE", "/api/boards/3") == (200, whole(boards[2]))
    assert answer(episode, "GET", "/api/cards") == (200, cards[:3])


def test_json_rpc_arguments_may_be_positional(learn):
    numbers = itertools.count(1)

    def recorded(method, params, result):
        head = {"jsonrpc": "2.0", "id": next(numbers)}
        return call("POST", "/rpc", head | {"result": result}, sent=head | {"method": method, "params": params})

    def result(method, *params):
        sent = {"jsonrpc": "2.0", "id": 99, "method": method, "params": params}
        return answer(episode, "POST", "/rpc", sent)[1]["result"]

    ada, bo, cy, di, ed = table(
        "id name city",
        *zip(range(1, 6), ["Ada", "Bo", "Cy", "Di", "Ed"], ["Rome", "Oslo", "Lima", "Bern", "Kyiv"], strict=True),
    )
    episode = learn(
        [
            recorded("user.list", [], [ada, bo, cy]),
            recorded("user.get", [1], ada),
            recorded("user.get", [2], bo),
            recorded("user.create", ["Di", "Bern"], di),
            recorded("user.create", ["Ed", "Kyiv"], ed),
            recorded("user.update", [2, {"city": "Riga"}], bo | {"city": "Riga"}),
            recorded("user.delete", [4], True),
            recorded("user.list", [], [ada, bo | {"city": "Riga"}, cy, ed]),
        ]
    ).episode()
    assert result("user.get", 3) == cy
    created = result("user.create", "Flo", "Graz")
    assert created == {"id": created["id"], "name": "Flo", "city": "Graz"}
    assert result("user.update", 3, {"city": "Cork"}) == cy | {"city": "Cork"}
    assert result("user.delete", 1) is True
    assert result("user.list") == [bo, cy | {"city": "Cork"}, created]
    episode.call("user_create", {"param2": "Oslo"})
    assert json.loads(episode.trajectory()[-1]["body"])["params"] == [None, "Oslo"]


def nested(depth, wrap):
    value = {}
    for _ in range(depth):
        value = wrap(value)
    return value


ODD_NAMES = st.sampled_from(
    [
        "",
        " ",
        "<i>",
        "<job:id",
        "0",
        "12",
        "²",
        "a.b",
        ".",
        "a.",
        ".id",
        "@id",
        "@",
        "$",
        "$ref",
        "$absent",
        "$rest",
        "{id}",
        "a[0]",
        "_id",
        "id",
        "a/b",
        "a=b",
        "*",
    ]
)
DEEP = [nested(40, lambda inner: {"a": inner}), nested(40, lambda inner: [inner])]
ODD_VALUES = st.recursive(
    st.sampled_from([None, True, 1, 2, "", "mail", {}, [], [[]], [{}], *DEEP]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(ODD_NAMES, inner, max_size=2),
    max_leaves=4,
)
ODD_MEMBERS = st.dictionaries(ODD_NAMES, ODD_VALUES, min_size=1, max_size=3)


@settings(max_examples=60, phases=[Phase.generate])  # Shrinking a recording takes minutes.
@given(ODD_MEMBERS, ODD_MEMBERS, st.none() | ODD_NAMES)
def test_no_name_or_shape_of_a_member_crashes_the_learner(learn, usual, other, envelope):
    def told(value):
        return value if envelope is None else other | {envelope: value}

    one, two, new = usual | JOBS[0], other | JOBS[1], usual | JOBS[2]
    stage = learn(
        [
            call("GET", "/api/jobs", told([one, two])),
            call("GET", "/api/jobs/1", told(one)),
            call("POST", "/api/jobs", told(new), sent=usual | {"name": "index"}, status=201),
            call("PATCH", "/api/jobs/1", told(other | one), sent=other),
            call("DELETE", "/api/jobs/2", other),
            call("GET", "/api/jobs/2", usual, status=404),
            call("GET", "/api/jobs", told([other | one, new])),
        ]
    )
    episode = stage.episode()
    for method, target, sent in [
        ("POST", "/api/jobs", other),
        ("PATCH", "/api/jobs/2", usual),
        ("GET", "/api/jobs", None),
    ]:
        episode.request(method, target, json=sent)
