"""Habits that real APIs have, one a test: ways to spell a filter, to name a link, and to say that nothing is there."""

import base64
from collections import Counter

import pytest
from support.answers import answer, is_refused, table
from support.har import call

VANS = table(
    "id plate fuel mileage",
    (1, "AB12", "diesel", 900),
    (2, "CD34", "electric", 150),
    (3, "EF56", "diesel", 400),
    (4, "GH78", "petrol", 700),
)
MISSING = {"error": "not found"}


def vans(*ids):
    return [VANS[each - 1] for each in ids]


@pytest.mark.parametrize("spelling", ["{}||${}||{}", "{}:{}:{}", "{},{},{}"])
def test_a_filter_may_be_a_field_an_operator_and_a_value_between_marks(learn, spelling):
    episode = learn(
        [
            call("GET", "/api/vans", VANS),
            call("GET", "/api/vans?filter=" + spelling.format("fuel", "eq", "diesel"), vans(1, 3)),
        ]
    ).episode()
    assert answer(episode, "GET", "/api/vans?filter=" + spelling.format("mileage", "gt", 500)) == (200, vans(1, 4))


def test_a_short_word_may_give_the_direction(learn):
    episode = learn(
        [call("GET", "/api/vans", VANS), call("GET", "/api/vans?order_by=mileage&dir=b", vans(1, 4, 3, 2))]
    ).episode()
    assert answer(episode, "GET", "/api/vans?order_by=mileage&dir=f") == (200, vans(2, 3, 4, 1))


def test_an_empty_answer_about_one_entity_says_that_it_is_gone(learn):
    episode = learn(
        [
            call("GET", "/api/vans", VANS),
            call("GET", "/api/vans/2", VANS[1]),
            call("DELETE", "/api/vans/2", status=204),
            call("GET", "/api/vans/2", {"value": []}),
        ]
    ).episode()
    assert answer(episode, "DELETE", "/api/vans/3")[0] == 204
    assert answer(episode, "GET", "/api/vans/3") == (200, {"value": []})
    assert answer(episode, "GET", "/api/vans") == (200, vans(1, 2, 4))


def test_a_number_is_a_link_when_the_field_beside_it_names_the_target(learn):
    people = table("id name", (1, "Ada"), (2, "Bo"), (3, "Cy"))
    runs = table("id title lead lead_name", (1, "Smoke", 2, "Bo"), (2, "Load", 3, "Cy"), (3, "Soak", 2, "Bo"))
    episode = learn(
        [
            call("GET", "/api/testers", people),
            call("GET", "/api/runs", runs),
            call("PATCH", "/api/testers/1", {"id": 1, "name": "Adah"}, sent={"name": "Adah"}),
            call("PATCH", "/api/runs/1", runs[0] | {"lead": 3, "lead_name": "Cy"}, sent={"lead": 3}),
        ]
    ).episode()
    assert answer(episode, "PATCH", "/api/runs/2", {"lead": 1}) == (200, runs[1] | {"lead": 1, "lead_name": "Ada"})


def test_a_name_that_finds_entities_and_that_none_shows_is_no_false_404(learn):
    users = table("id name", ("7f3a9c1e5b2d4f60", "Ada"), ("1c9e7a3f0d5b4e28", "Bo"), ("9b5d1f7c3e0a4d62", "Cy"))
    episode = learn(
        [
            call("GET", "/api/users", users),
            call("GET", "/api/users/7f3a9c1e5b2d4f60", users[0]),
            call("GET", "/api/users/ada@example.com", users[0]),
            call("GET", "/api/users/bo@example.com", users[1]),
            call("GET", "/api/users/0e4c8a2b6d1f3e57", MISSING, status=404),
        ]
    ).episode()
    assert is_refused(episode, "GET", "/api/users/cy@example.com")
    assert answer(episode, "GET", "/api/users/5a7c9e1b3d2f4a68") == (404, MISSING)


def test_what_is_sent_takes_the_format_of_its_field(learn):
    fees = table("id reason fee", (1, "ECG", "120.00"), (2, "Cough", "45.50"), (3, "Jab", "9.99"), (4, "Mole", "25.00"))
    episode = learn(
        [
            call("GET", "/api/visits", fees),
            call("PATCH", "/api/visits/1", fees[0] | {"fee": "64.90"}, sent={"fee": "64.90"}),
        ]
    ).episode()
    assert answer(episode, "PATCH", "/api/visits/2", {"fee": "82.5"}) == (200, fees[1] | {"fee": "82.50"})


def test_a_text_made_of_two_arguments_keeps_nothing_of_the_example(learn):
    people = table("id first last shown", (1, "Ada", "Byron", "Countess"), (2, "Bo", "Ek", "Skipper"))
    made = {"id": 3, "first": "Lena", "last": "Gross", "shown": "Lena Gross"}
    episode = learn(
        [
            call("GET", "/api/people", people),
            call("POST", "/api/people", made, sent={"first": "Lena", "last": "Gross"}, status=201),
        ]
    ).episode()
    assert answer(episode, "POST", "/api/people", {"first": "Rui", "last": "Sol"})[1]["shown"] == "Rui Sol"


def test_relay_ids_sort_by_their_numbers(learn):
    def book(number, title):
        return {"id": base64.b64encode(f"Book:{number}".encode()).decode(), "title": title}

    books = [book(number, title) for number, title in zip((2, 9, 10, 11), ("Owl", "Ant", "Yak", "Elk"), strict=True)]
    episode = learn(
        [call("GET", "/api/books?sort=title", [books[at] for at in (1, 3, 0, 2)]), call("GET", "/api/books", books)]
    ).episode()
    assert answer(episode, "GET", "/api/books?sort=-id") == (200, books[::-1])


def test_a_resource_may_be_called_lists_and_keyed_by_dotted_names(learn):
    lists = table(
        "list_id title", ("news.example.org", "News"), ("choir.example.org", "Choir"), ("go.example.org", "Go")
    )
    stage = learn(
        [
            call("GET", "/api/lists", lists),
            call("GET", "/api/lists/news.example.org", lists[0]),
            call("GET", "/api/lists/choir.example.org", lists[1]),
        ]
    )
    assert answer(stage.episode(), "GET", "/api/lists/go.example.org") == (200, lists[2])
    assert list(stage.episode().state()["entities"]) == ["list"]


def test_new_ids_keep_the_prefix_of_their_type(learn):
    tails = ("01HX4K9QZ2B7", "01HX4M3TD8F1", "01HX4N6WG5J9", "01HX4P2YK7M3")
    carts = table("id owner", *zip((f"cart_{each}" for each in tails), ("Ada", "Bo", "Cy", "Di"), strict=True))
    episode = learn(
        [call("GET", "/api/carts", carts[:3]), call("POST", "/api/carts", carts[3], sent={"owner": "Di"}, status=201)]
    ).episode()
    made = answer(episode, "POST", "/api/carts", {"owner": "Eve"})[1]["id"]
    assert (made[:5], len(made)) == ("cart_", len(carts[0]["id"]))


def test_a_field_list_may_reach_through_a_link(learn):
    people = table("id name town", (1, "Ada", "Bath"), (2, "Bo", "Lund"), (3, "Cy", "Graz"))
    posts = table("id title author", (1, "Owls", 2), (2, "Ants", 3), (3, "Yaks", 2), (4, "Elks", 1))

    def reached(field):
        return [{"title": each["title"], "author": {field: people[each["author"] - 1][field]}} for each in posts]

    episode = learn(
        [
            call("GET", "/items/authors", people),
            call("GET", "/items/posts", posts),
            call("GET", "/items/posts?fields=id,title", [{"id": each["id"], "title": each["title"]} for each in posts]),
            call("GET", "/items/posts?fields=title,author.name", reached("name")),
        ]
    ).episode()
    assert answer(episode, "GET", "/items/posts?fields=title,author.town") == (200, reached("town"))


def test_counts_appear_when_the_call_asks_for_them(learn):
    both = {"total_count": 4, "filter_count": 2}
    episode = learn(
        [
            call("GET", "/api/vans", {"data": VANS}),
            call("GET", "/api/vans?fuel=diesel&meta=total_count,filter_count", {"meta": both, "data": vans(1, 3)}),
        ]
    ).episode()
    counted = {"meta": {"filter_count": 1}, "data": vans(4)}
    assert answer(episode, "GET", "/api/vans?fuel=petrol&meta=filter_count") == (200, counted)
    assert answer(episode, "GET", "/api/vans?fuel=petrol") == (200, {"data": vans(4)})


def test_an_envelope_may_count_the_matches_by_a_field(learn):
    def counted(*ids):
        return {"vans": vans(*ids), "fuelCounts": dict(Counter(each["fuel"] for each in vans(*ids)))}

    episode = learn(
        [
            call("GET", "/api/vans", counted(1, 2, 3, 4)),
            call("GET", "/api/vans?fuel=diesel", counted(1, 3)),
            call("GET", "/api/vans?plate=CD34", counted(2)),
        ]
    ).episode()
    assert answer(episode, "GET", "/api/vans?fuel=petrol") == (200, counted(4))


def test_a_list_of_keys_sent_beside_a_list_joins_it(learn):
    depots = table("id town", (1, "Bath"), (2, "Lund"))
    episode = learn(
        [
            call("GET", "/api/vans", VANS),
            call("GET", "/api/depots", depots),
            call("GET", "/api/depots/1/vans", vans(1)),
            call("GET", "/api/depots/2/vans", vans(1, 2)),
            call("POST", "/api/depots/1/vans", {"ok": True}, sent={"ids": [3]}),
            call("GET", "/api/depots/1/vans", vans(1, 3)),
        ]
    ).episode()
    answer(episode, "POST", "/api/depots/2/vans", {"ids": [3, 4]})
    assert answer(episode, "GET", "/api/depots/2/vans") == (200, VANS)


def test_an_rpc_may_call_its_parameters_args_and_take_an_id_or_a_name(learn):
    def sent(method, **arguments):
        return {"id": 1, "method": method, "args": arguments}

    def result(value):
        return {"id": 1, "result": value, "error": None}

    repos = table("repo_id repo_name stars", (1, "atlas", 4), (2, "borealis", 9), (3, "comet", 6))
    episode = learn(
        [
            call("POST", "/_admin/api", result(repos), sent=sent("get_repos")),
            call("POST", "/_admin/api", result(repos[0]), sent=sent("get_repo", repoid=1)),
            call("POST", "/_admin/api", result(repos[1]), sent=sent("get_repo", repoid="borealis")),
        ]
    ).episode()
    for name in (3, "comet"):
        assert answer(episode, "POST", "/_admin/api", sent("get_repo", repoid=name)) == (200, result(repos[2]))
