import base64
import gzip
import html
import json
import re
import uuid
import zipfile
from urllib.parse import quote, quote_plus, unquote

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.har import call, label_calls, write_har
from support.paths import shared

from soundstage._captures.exchanges import exchanges_of
from soundstage._captures.sources import open_evidence
from soundstage._cli.main import main

TOKEN = "FAKEb7/Kq+9xW2mZ4rT8vL0="
PASSWORD = 'FAKE pass/wörd"&1'


def b64(text):
    return base64.b64encode(text.encode()).decode()


def b64url(document):
    return base64.urlsafe_b64encode(json.dumps(document).encode()).decode().rstrip("=")


class Scrubbed:
    def __init__(self, path, report):
        self.report, self.text = report, path.read_text()
        self.entries = json.loads(self.text)["log"]["entries"]
        self.exchanges = exchanges_of(open_evidence(path))

    def answer(self, index=0):
        return json.loads(self.exchanges[index].response.body)

    def sent(self, index=0):
        return json.loads(self.exchanges[index].request.body)

    def header(self, name, index=0, side="request"):
        return next(each["value"] for each in self.entries[index][side]["headers"] if each["name"].lower() == name)

    @property
    def everything(self):
        bodies = [message.body or b"" for each in self.exchanges for message in (each.request, each.response)]
        return self.text + json.dumps(self.report) + b"".join(bodies).decode(errors="replace")


@pytest.fixture
def scrub(tmp_path, capsys):
    def scrub(capture, *options):
        source = write_har(tmp_path / "raw.har", capture) if isinstance(capture, list) else capture
        before, output = source.read_bytes(), tmp_path / "safe.har"
        assert main(["scrub", str(source), "-o", str(output), "--json", "--force", *map(str, options)]) == 0, (
            capsys.readouterr()
        )
        assert source.read_bytes() == before
        return Scrubbed(output, json.loads(capsys.readouterr().out))

    return scrub


def test_a_token_has_one_stand_in_wherever_and_however_it_is_spelled(scrub):
    spellings = [
        TOKEN,
        f"see x{TOKEN}y",
        quote(TOKEN, safe=""),
        quote(quote(TOKEN, safe=""), safe=""),
        json.dumps({"a": TOKEN}).replace("/", "\\/"),
        TOKEN.replace("+", "&#43;").replace("=", "&#x3D;"),
        b64(f"v1:{TOKEN}"),
        b64(b64(f"v1:{TOKEN}")),
    ]
    result = scrub(
        [
            call("GET", f"/files/{quote(TOKEN, safe='')}?from={quote_plus(TOKEN)}", spellings),
            call("GET", "/me", {"id": 1}, headers={"Authorization": f"Bearer {TOKEN}", "X-Trace": f"t={TOKEN}"}),
        ]
    )
    new = result.header("authorization", 1).removeprefix("Bearer ")
    assert re.fullmatch(r"\w{6}/\w\w\+\w{13}=", new) and new != TOKEN
    assert result.answer() == [
        new,
        f"see x{new}y",
        quote(new, safe=""),
        quote(quote(new, safe=""), safe=""),
        json.dumps({"a": new}).replace("/", "\\/"),
        new.replace("+", "&#43;").replace("=", "&#x3D;"),
        b64(f"v1:{new}"),
        b64(b64(f"v1:{new}")),
    ]
    assert unquote(result.exchanges[0].path) == f"/files/{new}"
    assert "FAKE" not in result.everything


def test_passwords_cookies_and_keys_go_from_every_place(scrub):
    form = "application/x-www-form-urlencoded"
    upload = '--x\r\nContent-Disposition: form-data; name="api_key"\r\n\r\nFAKE-1\r\n--x--'
    socket = call("GET", "/live", status=101) | {
        "_webSocketMessages": [{"type": "send", "opcode": 1, "data": '{"token": "FAKE-2"}'}],
        "_initiator": {"url": "https://shop.example/?access_token=FAKE-3"},
    }
    odd = call("GET", "/odd")
    odd["request"] |= {"headers": {"Cookie": "a=FAKE-4"}, "cookies": [{"name": "b", "value": "FAKE-5"}]}
    odd["response"]["headers"] = [["Set-Cookie", "c=FAKE-6"], {"name": "X-Api-Key", "value": ["FAKE-7"]}]
    result = scrub(
        [
            call("POST", "/in", f"<p>{html.escape(PASSWORD)}", sent=f"password={quote_plus(PASSWORD)}", sent_type=form),
            call("GET", "/a", {"echo": PASSWORD}, headers={"Authorization": f"Basic {b64(f'ada:{PASSWORD}')}"}),
            call("GET", "/b", headers={"Cookie": "sid=FAKE-8; lang=FAKE"}),
            call("GET", "/c", answer_headers={"Set-Cookie": "sid=FAKE-8; Path=/; Expires=Wed, 21 Oct 2026 07:28 GMT"}),
            call(
                "GET", "/d", status=302, answer_headers={"Location": "https://FAKE:FAKE2@shop.example/#id_token=FAKE3"}
            ),
            call("POST", "/e", sent=upload, sent_type="multipart/form-data; boundary=x"),
            call("GET", "/f?sig=FAKE0123456789abcdef&token=FAKE%ff", {"state": b64('{"secret": "FAKE-9"}')}),
            call("GET", "/g", gzip.compress(b'{"token": "FAKE-10"}'), answer_headers={"Content-Encoding": "gzip"}),
            call("GET", "/h", '{"token": "FAKE-11"}'.encode("utf-16")),
            call("GET", "/i", headers={"Authorization": 'Digest username="FAKE", response="FAKE-12"'}),
            socket,
            odd,
        ]
    )
    assert "FAKE" not in result.everything
    assert "emptied" not in str(result.report)
    password = result.answer(1)["echo"]
    assert result.exchanges[0].request.body.decode() == f"password={password}"
    assert base64.b64decode(result.header("authorization", 1)[6:]).decode().endswith(f":{password}")
    session = result.header("cookie", 2).partition(";")[0]
    assert result.header("set-cookie", 3, "response") == f"{session}; Path=/; Expires=Wed, 21 Oct 2026 07:28 GMT"
    assert b"FAKE" not in base64.b64decode(result.answer(6)["state"])
    assert result.answer(7).keys() == result.answer(8).keys() == {"token"}


def test_what_an_environment_needs_is_left_alone(scrub):
    page = {"next_page_token": "eyJvZmZzZXQiOiA0fQ==", "_rev": "3-917fa2381192822767f010b9", "id": str(uuid.uuid4())}
    cursor = b64(json.dumps({"last_object": {"id": 4}, "nonce": "page-7f3a9c1d"}))
    page |= {"last_access": "2026-01-05T09:00:00.000Z", "next": f"/x?_token={cursor}", "password": "[password hidden]"}
    calls = [*label_calls(), call("GET", "/x?cursor=Y3Vyc29yOjQy", page, answer_headers={"ETag": 'W/"5d41402abc4b"'})]
    result = scrub(calls)
    assert [{name: entry[name] for name in calls[0]} for entry in result.entries] == calls
    assert result.report["replaced"] == result.report["caveats"] == []


def test_data_that_a_cookie_repeats_stays_data(scrub):
    user = {"id": str(uuid.UUID(int=7**40)), "email": "ada1984@shop.example", "home": "/projects/12/issues"}
    cookie = f"user_id={user['id']}; email={user['email']}; back={user['home']}"
    result = scrub([call("GET", user["home"], user, headers={"Cookie": cookie})])
    assert (result.exchanges[0].path, result.answer()) == (user["home"], user)


def test_dummies_keep_their_form_and_owe_nothing_to_the_value(scrub):
    jwt = f"{b64url({'alg': 'HS256'})}.{b64url({'sub': 'FAKE-ada', 'exp': 1900000000})}.FAKEsignature0123"
    secrets = {
        "token": str(uuid.uuid4()),
        "api_key": "0123456789abcdef" * 2,
        "otp": 493817,
        "password": "$6$rounds=5000$" + "xB1" * 9,
        "jwt": jwt,
    }
    calls = [call("GET", "/keys", secrets | {"note": "ghp_" + "xB1" * 12})]
    first = scrub(calls).answer()
    assert uuid.UUID(first["token"]).version == 4
    assert re.fullmatch("[0-9a-f]{32}", first["api_key"])
    assert re.fullmatch(r"\$6\$rounds=5000\$\w{27}", first["password"])
    assert 100_000 <= first["otp"] <= 999_999
    assert re.fullmatch(r"ghp_\w{36}", first["note"])
    claims = json.loads(base64.urlsafe_b64decode(first["jwt"].split(".")[1] + "=="))
    assert claims["exp"] == 4102444800 and claims["sub"] != "FAKE-ada"
    assert all(first[name] != value for name, value in secrets.items())
    others = secrets | {"api_key": "fedcba9876543210" * 2, "otp": 718394, "note": "ghp_" + "zY9" * 12}
    assert scrub([call("GET", "/keys", others)]).answer() == first


def test_a_common_word_is_replaced_only_as_the_password_and_the_report_says_so(scrub):
    sent = {"user": "admin", "password": "admin", "role": "admin"}
    result = scrub([call("POST", "/admin/login", b"\x89PNG\xff", sent=sent, answer_type="image/png")])
    assert result.sent() | {"password": "admin"} == sent != result.sent()
    assert result.exchanges[0].path == "/admin/login"
    assert result.report["replaced"] == [{"place": "request body /password", "records": [0]}]
    assert {caveat["code"]: caveat["places"][0]["place"] for caveat in result.report["caveats"]} == {
        "binary-body": "response body",
        "ordinary-value": "request body",
    }


def test_a_known_value_leaves_a_binary_body_without_moving_its_bytes(scrub):
    body = b"\x0a\x18" + TOKEN.encode() + b"\xff\x00"
    result = scrub([call("GET", "/x", body, headers={"X-Api-Key": TOKEN}, answer_type="application/x-protobuf")])
    assert result.exchanges[0].response.body == body.replace(TOKEN.encode(), result.header("x-api-key").encode())
    assert "FAKE" not in result.everything


def test_personal_data_and_listed_values_go_only_when_asked(scrub, tmp_path):
    people = [
        {"email": "Ada.L@fake-corp.com", "tel": "030 1234567", "note": "Ring +44 20 7946 0958\nbo@fake-corp.com"},
        {"to": "+442079460958", "us": "(202) 555-0143", "org": "Fernway", "slug": "fernway", "street": "Zoë Lane"},
        {"icon": "logo@2x.png", "at": "2026-01-05T09:00:00+01:00", "total": 1234567890, "version": "1.2.3+20260105"},
    ]
    calls = [call("GET", "/people?email=ada.l%40fake-corp.com", people)]
    assert scrub(calls).answer() == people

    listed = tmp_path / "names.txt"
    listed.write_text("Zoë Lane\r\n\r\n", encoding="utf-16")
    result = scrub(calls, "--personal", "--value", "Fernway", "--values-file", listed)
    first, second, third = result.answer()
    assert not re.search(r"(?i)fake-corp|ada\.l|7946 ?0958|030 1234567|555-0143|fernway|Lane\b", result.everything)
    assert result.exchanges[0].query == f"email={quote(first['email'])}"
    assert first["note"].endswith("@" + first["email"].partition("@")[2]) and first["email"].endswith(".example")
    assert second["to"] in first["note"].replace(" ", "")
    assert second["slug"] == second["org"].lower()
    assert third == people[2]


def test_captures_scrubbed_together_share_their_dummies(scrub, tmp_path):
    probe = write_har(tmp_path / "probe.har", [call("GET", "/x", {"seen": TOKEN})])
    result = scrub([call("GET", "/x", {"token": TOKEN})], "--also", probe, tmp_path / "safe-probe.har")
    assert Scrubbed(tmp_path / "safe-probe.har", {}).answer()["seen"] == result.answer()["token"] != TOKEN


def test_many_secrets_are_all_replaced(scrub):
    tokens = [f"FAKE{uuid.UUID(int=number * 7919**9 % 2**128).hex}" for number in range(1, 200)]
    result = scrub([call("GET", "/a", [{"token": token} for token in tokens]), call("GET", "/b", tokens)])
    assert [each["token"] for each in result.answer(0)] == result.answer(1)
    assert len(set(result.answer(1)) - set(tokens)) == len(tokens)


def test_a_fiddler_archive_becomes_a_har(scrub, tmp_path):
    body = gzip.compress(json.dumps({"seen": TOKEN}).encode())
    with zipfile.ZipFile(tmp_path / "raw.saz", "w") as archive:
        archive.writestr(
            "raw/1_c.txt", f"GET https://shop.example/me HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"
        )
        head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Encoding: gzip\r\n\r\n"
        archive.writestr("raw/1_s.txt", head.encode() + body)
    result = scrub(tmp_path / "raw.saz")
    assert result.header("authorization") == f"Bearer {result.answer()['seen']}"
    assert "FAKE" not in result.everything


@pytest.mark.parametrize("name", ["web/web.mitm", "web/web.har", "browser/playwright-attach.har.zip"])
def test_captures_of_real_producers(scrub, name):
    source = shared(f"captures/made/{name}")
    result = scrub(source)
    assert not re.search(r"FAKE-(bearer|cookie|setcookie|user|pass|proxy|ws|browser)", result.everything)
    assert b64("FAKE-basic-user:FAKE-basic-pass") not in result.text

    def outline(exchanges):
        return [(each.method, each.path, each.status, len(each.response.body or b"")) for each in exchanges]

    assert outline(result.exchanges) == outline(exchanges_of(open_evidence(source)))


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8"), max_size=12), st.booleans())
@example("\\", False)
@example('"\\\\\\', False)
def test_any_password_goes_and_json_stays_json(scrub, tail, ascii_only):
    password = f"FAKE1234{tail}"
    echoes = {"raw": password, "url": quote_plus(password), "json": json.dumps([password], ensure_ascii=ascii_only)}
    answer = json.dumps(echoes, ensure_ascii=ascii_only)
    result = scrub([call("POST", "/in", answer, sent={"password": password})])
    new = result.sent()["password"]
    assert result.answer() == {"raw": new, "url": new, "json": json.dumps([new])}
    assert "FAKE" not in result.everything


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["raw.har", "-o", "raw.har"], "never changes an original"),
        (["raw.har", "-o", "link.har"], "never changes an original"),
        (["raw.har", "-o", "a.har", "--also", "link.har", "a.har"], "named twice"),
        (["raw.har", "-o", "a.saz"], ".har"),
        (["raw.har", "-o", "."], "not the name of a file"),
        (["raw.har", "-o", "none/a.har"], "Cannot write"),
        (["raw.har", "-o", "a.har", "--value", "x"], "fewer than 3"),
        (["raw.har", "-o", "a.har", "--values-file", "none.txt"], "Cannot read"),
        (["none.har", "-o", "a.har"], "none.har"),
        (["cut.har", "-o", "a.har"], "cut.har"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    original = write_har(tmp_path / "raw.har", label_calls()).read_bytes()
    (tmp_path / "link.har").hardlink_to(tmp_path / "raw.har")
    (tmp_path / "cut.har").write_bytes(original[:-40])
    assert main(["scrub", *words]) == 1
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.har", "link.har", "raw.har"]
    assert (tmp_path / "raw.har").read_bytes() == original
