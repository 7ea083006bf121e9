"""An error is put down only to a cause that it supports. Any other call is served, or refused."""

from support.answers import table
from support.har import call

SHELVES = table(
    "id name floor state", *((at, f"shelf-number-{at}", at, ["open", "shut"][at % 2]) for at in range(1, 7))
)
NEW = {"name": "north-corner", "floor": 2, "state": "open"}
OTHER = {"name": "south-corner", "floor": 3, "state": "shut"}
SHOWN = [
    call("GET", "/api/shelves", SHELVES),
    call("GET", "/api/shelves/1", SHELVES[0]),
    call("POST", "/api/shelves", {"id": 7, **NEW}, sent=NEW, status=201),
    call("POST", "/api/shelves", {"id": 8, **OTHER}, sent=OTHER, status=201),
]


def after_failure(learn, sent, status, message):
    """The status that each create then gets."""
    stage = learn([*SHOWN, call("POST", "/api/shelves", {"message": message}, sent=sent, status=status)])
    return lambda body: stage.episode().request("POST", "/api/shelves", json=body).status


def test_a_name_with_bad_characters_teaches_no_least_length_and_never_succeeds(learn):
    status_of = after_failure(learn, NEW | {"name": "Bad_Name"}, 422, "name Bad_Name must be lower case characters")
    assert status_of(NEW | {"name": "attic"}) == 201
    assert status_of(NEW | {"name": "Bad_Name"}) == 422
    assert status_of(OTHER | {"name": "Bad_Name"}) == 501


def test_a_key_that_is_taken_teaches_no_range(learn):
    status_of = after_failure(learn, NEW | {"id": 1, "name": "west-corner"}, 500, "Insert failed, duplicate id")
    assert status_of(NEW | {"id": 4}) == 500
    assert status_of(NEW | {"id": 40}) == 501


def test_a_name_taken_by_an_unseen_entity_makes_no_other_argument_required(learn):
    status_of = after_failure(learn, {"name": "cellar"}, 400, "The name 'cellar' is already in use")
    assert status_of({"name": "shelf-number-2", "floor": 1, "state": "open"}) == 400
    assert status_of({"name": "attic"}) == 501


def test_an_unexpected_argument_makes_no_other_required(learn):
    status_of = after_failure(learn, {"name": "west-corner", "state": "open", "flor": 2}, 400, "Unexpected flor")
    assert status_of({"name": "attic", "state": "open"}) == 501


def test_the_choices_are_those_that_the_error_lists_and_not_the_words_around_them(learn):
    message = "state must be one of 'open', 'shut' or 'locked' for shelves"
    status_of = after_failure(learn, NEW | {"name": "west-corner", "state": "ajar"}, 400, message)
    assert [status_of(NEW | {"state": each}) for each in ("locked", "of", "shelves")] == [201, 400, 400]


def test_an_error_gives_the_id_of_the_entity_that_this_call_clashes_with(learn):
    clash = {"message": "That name already exists.", "data": {"holder_id": 3}, "also": [3]}
    sent = NEW | {"name": "shelf-number-3"}
    episode = learn([*SHOWN, call("POST", "/api/shelves", clash, sent=sent, status=400)]).episode()
    reply = episode.request("POST", "/api/shelves", json=NEW | {"name": "shelf-number-5"})
    assert reply.body == clash | {"data": {"holder_id": 5}, "also": [5]}
