"""The learner on corpus applications in disguise, and the rewrites themselves."""

import json

import pytest
from fidelity import thresholds
from fidelity.rewritten import application
from fidelity.rewritten.rewrites import NotApplicable
from support import corpus
from support.har import call, har


@pytest.mark.parametrize(("name", "rewrites"), thresholds.REWRITTEN)
def test_a_disguise_costs_little(name, rewrites):
    plain, disguised = corpus.comparison(name), application.compare(name, rewrites.split("+"), seed=0)
    assert disguised["calls"] == plain["calls"]
    assert disguised["agree"] >= plain["agree"] - thresholds.REWRITTEN_MAX_LOSS
    assert disguised["wrong"] <= plain["wrong"] + thresholds.REWRITTEN_MAX_LOSS


def rewritten(calls, rewrite):
    document = har(calls)
    application.rewrite([document], [rewrite], seed=0)
    entries = document["log"]["entries"]
    return [(each["request"]["url"], json.loads(each["response"]["content"]["text"])) for each in entries]


def test_a_word_is_renamed_alike_in_routes_members_and_arguments():
    answer = {"category": {"unitPrice": 1, "category_id": 2}, "name": "tea", "open": True}
    ((url, body),) = rewritten([call("GET", "/categories?sort=-unitPrice", answer)], "rename")
    category, *others = body
    price, reference = body[category]
    assert (category != "category", price != "unitPrice", others) == (True, True, ["name", "open"])
    assert url == f"https://shop.example/{category[:-1]}ies?sort=-{price}"
    assert reference == f"{category}_id"


def test_case_changes_inside_filters_too():
    ((url, body),) = rewritten([call("GET", "/a?due_on__gte=1&q=x%20due_on", {"due_on": 1})], "case")
    assert (url, body) == ("https://shop.example/a?dueOn__gte=1&q=x%20dueOn", {"dueOn": 1})


def test_only_successes_are_wrapped():
    (_, listed), (_, error) = rewritten([call("GET", "/a", [1]), call("GET", "/b", {"no": 1}, status=404)], "wrap")
    assert listed["ok"] is True
    assert error == {"no": 1}


def test_swapped_ids_keep_their_order_and_their_links():
    ids = [f"a{number:023x}" for number in range(20)]
    calls = rewritten([call("GET", f"/a/{id}", {"id": id}) for id in ids], "ids")
    swapped = [body["id"] for _, body in calls]
    assert swapped == sorted(set(swapped) - set(ids)) == [url.rpartition("/")[2] for url, _ in calls]
    with pytest.raises(NotApplicable):
        rewritten([call("GET", "/a/1", {"id": 1})], "ids")
