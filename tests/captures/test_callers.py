"""Who made each call, and the scrubber of live calls."""

import base64
import json
from urllib.parse import parse_qs

import pytest
from support.har import call, label_calls, write_har

import soundstage
from soundstage._bundle.inputs import learn_from
from soundstage._bundle.reading import read_model, read_recordings
from soundstage._captures.callers import identify
from soundstage._captures.live_calls import LiveCall
from soundstage._captures.scrub.live import LiveScrubber

ANN, ANN_AGAIN, BOB, STALE = (f"FAKE{number}q7Zr2Lm9Xv4Tq8Kd5w" for number in range(4))
PASSWORD = 'FAKE pass/word"&1'
JSON = ("Content-Type", "application/json")


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


def me(status=200, **headers):
    return call("GET", "/api/me", {"id": 1}, status=status, headers=headers)


def sign_in(user, answer, **more):
    return call("POST", "/api/login", answer, sent={"username": user, "password": PASSWORD}, **more)


def with_tokens(ann=ANN):
    return [
        me(401, Authorization=f"Bearer {STALE}"),
        sign_in("ann", {"token": ann}),
        me(Authorization=f"Bearer {ann}"),
        sign_in("bob", {"token": BOB}),
        me(Authorization=f"Bearer {BOB}"),
        call("POST", "/api/refresh", {"token": ANN_AGAIN}, headers={"Authorization": f"Bearer {BOB}"}),
        me(Authorization=f"Bearer {ANN_AGAIN}"),
    ]


SESSIONS = {
    "tokens": (with_tokens(), [3, 0, 1, 0, 2, 2, 2], ["ann", "bob", "caller-3"]),
    "basic": (
        [
            me(401, Authorization=basic("bob:wrong")),
            me(Authorization=basic("ann:ann")),
            me(),
            me(Authorization=basic("bob:b")),
        ],
        [3, 1, 0, 2],
        ["ann", "bob", "caller-3"],
    ),
    "keys": (
        [me(**{"X-Api-Key": ANN}), me(Authorization=basic(f"{BOB}:")), me(**{"X-Api-Key": ANN})],
        [1, 2, 1],
        ["caller-1", "caller-2"],
    ),
    "cookies": (
        [
            me(Cookie="lang=en; csrftoken=FAKE0123456789abcdef"),
            me(Cookie=f"sid={STALE}"),
            sign_in("ann", {}, headers={"Cookie": f"sid={STALE}"}, answer_headers={"Set-Cookie": f"sid={ANN}; Path=/"}),
            call(
                "GET", "/api/x", {}, headers={"Cookie": f"sid={ANN}"}, answer_headers={"Set-Cookie": f"sid={ANN_AGAIN}"}
            ),
            me(Cookie=f"lang=en; sid={ANN_AGAIN}"),
            me(Cookie=f"sid={BOB}"),
        ],
        [0, 1, 1, 1, 1, 2],
        ["ann", "caller-2"],
    ),
}


@pytest.mark.parametrize("kind", SESSIONS)
def test_callers_are_numbered_and_named_in_a_bundle(tmp_path, kind):
    calls, numbers, names = SESSIONS[kind]
    capture = write_har(tmp_path / "a.har", calls)
    soundstage.build(capture, tmp_path / "out")
    callers, [stored] = read_model(tmp_path / "out").callers, read_recordings(tmp_path / "out")
    assert [each.caller for each in stored] == numbers
    assert [each.name for each in callers] == names
    assert [identify(each.headers, callers) for each in callers] == callers
    assert "FAKE" not in repr(callers)
    model, [learned] = learn_from([capture], [])
    assert (model.callers, learned) == (callers, stored)
    again, [reread] = learn_from([next(tmp_path.glob("out/envs/*/evidence.json"))], [])
    assert ([each.headers for each in again.callers], reread) == ([each.headers for each in callers], stored)


def test_a_request_is_identified_by_the_dummy_that_its_sign_in_gave(tmp_path):
    model, [recorded] = learn_from([write_har(tmp_path / "a.har", with_tokens())], [])
    ann, bob, _ = model.callers

    def bearing(index):
        return {"authorization": f"Bearer {json.loads(recorded[index].response.body)['token']}"}

    assert ann.headers == bearing(1)
    assert identify(bearing(3), model.callers) == identify(bearing(5), model.callers) == bob
    assert identify({"authorization": basic("bob:anything")}, model.callers) == bob
    assert identify({"authorization": "Bearer nobody"}, model.callers) == ann
    assert identify({"accept": "*/*", "cookie": "lang=en"}, model.callers) is None
    assert identify({"x-api-key": "k"}, []).name == "caller-1"


def test_live_calls_get_the_bundles_dummies_and_new_secrets_get_new_ones(tmp_path):
    capture = write_har(tmp_path / "a.har", with_tokens())
    model, [recorded] = learn_from([capture], [])
    scrubber = LiveScrubber([capture], callers=model.callers)
    headers = [*model.callers[1].headers.items(), JSON]
    real = scrubber.reveal(LiveCall("POST", "https://shop.example/api/x", headers, recorded[1].request.body))
    assert real.request_headers[0] == ("authorization", f"Bearer {BOB}")
    assert json.loads(real.request_body)["password"] == PASSWORD

    fresh = "FAKE9q7Zr2Lm9Xv4Tq8Kd5w"
    real.status, real.response_headers = 200, [JSON]
    real.response_body = json.dumps({"seen": ANN, "token": fresh}).encode()
    exchange = scrubber.scrub(real)
    answer = json.loads(exchange.response.body)
    assert (exchange.caller, exchange.request.body) == (2, recorded[1].request.body)
    assert f"Bearer {answer['seen']}" == model.callers[0].headers["authorization"]
    assert "FAKE" not in repr(exchange) and answer["token"] not in repr((recorded, model.callers))
    password = json.loads(recorded[1].request.body)["password"]
    url = scrubber.reveal(LiveCall("GET", f"https://shop.example/?a={answer['token']}&b={password}")).url
    assert parse_qs(url.partition("?")[2]) == {"a": [fresh], "b": [PASSWORD]}


@pytest.mark.parametrize("by_header", [False, True])
def test_other_credentials_than_the_bundles_stand_behind_its_dummies(tmp_path, by_header):
    model, _ = learn_from([write_har(tmp_path / "a.har", with_tokens())], [])
    today = "FAKE-today-7Zr2Lm9Xv4Tq8Kd5w"
    later = write_har(tmp_path / "b.har", [*label_calls(), *with_tokens(today)])
    given = ([], {"Authorization": f"Bearer {today}"}) if by_header else ([later],)
    scrubber = LiveScrubber(*given, callers=model.callers)
    real = scrubber.reveal(LiveCall("GET", "https://shop.example/api/me", [*model.callers[0].headers.items()]))
    assert dict(real.request_headers) == scrubber.real_headers() == {"authorization": f"Bearer {today}"}
    real.status, real.response_body = 200, f"Bearer {today}".encode()
    exchange = scrubber.scrub(real)
    assert (exchange.caller, exchange.response.body.decode()) == (1, model.callers[0].headers["authorization"])
