import pytest
from support import served
from support.har import call, write_har
from support.shelf import rest

import soundstage
from soundstage._serve.sources import pages_of

SECRET = "k3j4h5g6f7d8s9a0q1w2"


def test_a_call_sets_and_removes_the_cookies_that_it_did(tmp_path):
    given = [("Set-Cookie", f"XSRF-TOKEN={SECRET}; Secure"), ("Set-Cookie", f"sid={SECRET[::-1]}; Path=/; HttpOnly")]
    calls = [
        call("GET", "/sanctum/csrf-cookie", status=204, answer_headers=given),
        call("GET", "/api/leave", {}, answer_headers={"Set-Cookie": "sid=x; Expires=Thu, 01 Jan 1970 00:00:00 GMT"}),
    ]
    soundstage.build(write_har(tmp_path / "shop.har", [*calls, *rest()]), tmp_path / "shop")
    assert not any(SECRET.encode() in each.read_bytes() for each in (tmp_path / "shop").rglob("*") if each.is_file())
    with served.running(soundstage.load(tmp_path / "shop")) as url, served.client(url) as http:
        assert "set-cookie" not in http.get("/api/books").headers
        http.get("/sanctum/csrf-cookie")
        assert sorted(http.cookies) == ["XSRF-TOKEN", "sid"]
        http.get("/api/leave")
        assert list(http.cookies) == ["XSRF-TOKEN"]


@pytest.mark.parametrize("replay_only", [False, True])
def test_a_page_sets_its_cookies_for_a_client_that_is_no_browser(tmp_path, replay_only):
    calls = [
        call("GET", "/login", "<form></form>", answer_type="text/html", answer_headers={"Set-Cookie": f"a={SECRET}"}),
        call("GET", "/api/me", {"name": "Ann"}, answer_headers={"Set-Cookie": f"b={SECRET}"}),
    ]
    stage = soundstage.load(capture := write_har(tmp_path / "shop.har", calls), replay_only=replay_only)
    with served.running(stage, pages=pages_of(stage, [str(capture)])) as url, served.client(url) as http:
        assert [list(http.get(path).cookies) for path in ("/login", "/api/me")] == [["a"], ["b"]]
