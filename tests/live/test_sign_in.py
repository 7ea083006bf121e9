"""Credentials are added and renewed, and never kept or shown."""

import base64
import shutil

import pytest
from support.ticket_app import KEY, PASSWORDS, Handler, request, ticket_app

from soundstage import SoundstageError
from soundstage._captures.runs import run_bytes, zstd
from soundstage._live.instance import NOBODY, ForbiddenCallError

ME = request("GET", "/api/me")
WRITE = request("PATCH", "/api/projects/web/tickets/1", {"title": "Changed"})


def kept(desk):
    return b"".join(zstd.decompress(run_bytes(run)) for run in desk.runs).decode()


@pytest.mark.parametrize("sign_in", ["basic", "key", "bearer", "cookie", "graphql"])
def test_each_kind_of_sign_in_outlasts_a_reset_and_an_expiry(make_desk, sign_in):
    desk = make_desk(sign_in)
    with desk.writing() as live:
        replies = [live.send(WRITE)]
        live.reset()
        replies.append(live.send(WRITE))
        desk.app.sessions.clear()
        replies += [live.send(WRITE), live.send(request("POST", "/api/echo", {}))]
        assert live.send(request("GET", "/api/me", caller=NOBODY)).status == 401
    issued = len(desk.app.issued)
    with desk.open() as live:
        replies.append(live.send(request("POST", "/api/echo", {})))
    assert [each.status for each in replies] == [200] * 5 and len(desk.app.issued) == issued
    assert [(each.status, each.caller) for run in desk.runs for each in run.exchanges].count((401, 0)) == 1
    basic = base64.b64encode(f"ann:{PASSWORDS['ann']}".encode()).decode()
    for secret in (KEY, basic, *PASSWORDS.values(), *desk.app.issued):
        assert secret not in kept(desk) + repr(replies)


@pytest.mark.parametrize("sign_in", ["basic", "bearer"])
def test_other_callers_by_name_or_by_dummy_and_a_wrong_credential(make_desk, sign_in):
    desk = make_desk(sign_in, "bob", ("GET", "/api/me"), ("GET", "/api/projects"))
    bob = desk.model.callers[1]
    with desk.writing() as live:
        assert live.send(ME).body["username"] == "ann"
        assert live.send(request("GET", "/api/me", caller=bob.name)).body["username"] == "bob"
        assert live.send(request("GET", "/api/me", **bob.headers)).body["username"] == "bob"
        assert live.send(request("GET", "/api/me", authorization="Bearer d3Jvbmc=")).status == 401
        with pytest.raises(ForbiddenCallError, match="no credential of eve"):
            live.send(request("GET", "/api/me", caller="eve"))
    assert [each.caller for each in desk.runs[0].exchanges] == [1, 2, 2, 0]


def test_a_token_from_one_command_works_in_the_next_as_its_dummy(make_desk):
    desk = make_desk("bearer")
    with desk.writing() as live:
        token = live.send(request("POST", "/api/login", {"username": "bob", "password": PASSWORDS["bob"]})).body[
            "token"
        ]
    with desk.open() as live:
        assert live.send(request("POST", "/api/echo", {"title": token})).body["sent"] == {"title": token}
        assert live.send(request("GET", "/api/me", authorization=f"Bearer {token}")).body["username"] == "bob"
    assert token not in desk.app.issued and not any(each in kept(desk) for each in desk.app.issued)


def test_a_rejected_sign_in_names_the_remedy_and_a_header_mends_it(make_desk):
    desk = make_desk("key")
    for words in ([], ["--header", "X-Api-Key: FAKE-stale-0000"]):
        with desk.open("--live", desk.app.url, *words) as live, pytest.raises(SoundstageError, match="--credentials"):
            live.send(ME)
    assert desk.runs == []
    with desk.open("--header", f"X-Api-Key: {KEY}") as live:
        assert live.send(ME).status == 200


def test_another_origin_speaks_as_the_recorded_one_and_inherits_nothing(desk, tmp_path):
    with desk.writing("--allow-new-addresses"), ticket_app(tmp_path) as other:
        with desk.open("--live", other.url) as live, pytest.raises(SoundstageError, match="needs a sign-in"):
            live.send(ME)
        assert not live.can_write and not any("Authorization" in headers for _, _, headers, _ in other.seen)
        with desk.open("--credentials", desk.capture, "--disposable") as live:
            link = live.send(request("GET", "/api/projects/web/tickets")).body["next"]
            assert link.startswith(f"{desk.app.url}/")
            assert live.send(request("POST", "/api/echo", {"link": link})).body["sent"] == {"link": link}
        assert other.url.encode() in other.seen[-1][3] and other.url not in kept(desk)


def test_settings_are_private_absolute_and_for_one_bundle(desk, make_desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with desk.open("--live", desk.app.url, "--credentials", "app.har", "--reset", f"touch {desk.app.flag.name}"):
        monkeypatch.chdir(desk.bundle)
    with desk.open() as live:
        assert live.send(WRITE).status == 200 and desk.app.resets == 1
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "state").rglob("*"))
    with desk.open("--read", "*/logout") as live:
        assert live.is_read(request("GET", "/api/logout"))
    with desk.open("--live", desk.app.url) as live:
        assert not live.can_write and live.send(ME).status == 200 and not live.is_read(request("GET", "/api/logout"))

    other = make_desk(name="other")
    shutil.rmtree(desk.bundle / "envs" / "app")
    (other.bundle / "envs" / "other").rename(desk.bundle / "envs" / "app")
    with desk.open(required=False) as live:
        assert live is None


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "--live URL"),
        (["--reset", "true"], "--reset needs an instance"),
        (["--live", "ftp://localhost"], "not an HTTP"),
        (["--live", "localhost:1", "--credentials", "absent.har"], "absent.har"),
        (["--live", "localhost:1", "--header", "FAKE"], "--header"),
    ],
)
def test_bad_options_are_not_remembered(desk, words, cause):
    with pytest.raises(SoundstageError, match=cause), desk.open(*words):
        pass
    with desk.open(required=False) as live:
        assert live is None


def test_an_expiry_is_noticed_where_reads_are_public_and_a_write_gets_403(make_desk, monkeypatch):
    desk, answer = make_desk("bearer"), Handler.answer

    def lenient(handler, route, sent):
        status, *rest = answer(handler, route, sent)
        return (status, *rest) if status != 401 else (200, []) if handler.command == "GET" else (403, {})

    monkeypatch.setattr(Handler, "answer", lenient)
    with desk.writing() as live:
        live.send(ME)
        desk.app.sessions.clear()
        assert live.send(WRITE).status == 200
