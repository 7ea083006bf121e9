"""Neither the report nor the OpenAPI document shows a credential, scrubbed or not."""

import base64
import json
from urllib.parse import quote

import pytest
from support.har import call, label_calls, write_har
from support.openapi import assert_valid

import soundstage
from soundstage._cli.main import main

SECRETS = {
    "password": "plum/tree+7 & more",
    "short password": "zebra",
    "one-time code": "739184",
    "token": "9c1f4e7ab2d05863f7e1",
    "webhook secret": "whk5Tq8Zr2Lm9Xv4",
    "short stored secret": "koala",
    "key in a query": "Qm7Lp2Vx9Kd4Rt6Wz8Ny3Hb5",
    "key in a header": "hdr4Jk9Qw2Zx7Lm",
    "key in a path": "ghp_" + "Zq3vN8xK" * 5,
    "key as a member's name": "map6Yt1Bn8Ws3Kd5",
    "setting": "otter",
}
# These travel in headers that a bundle never keeps, so only the capture itself can tell that they are credentials.
ECHOED = {"bearer": "brr8Xc3Vn6Mq1Zt", "cookie": "ck52Hd7Lw9Pf4Gs"}


def calls():
    s = SECRETS
    headers = {"Authorization": f"Bearer {ECHOED['bearer']}", "Cookie": f"sid={ECHOED['cookie']}"}
    hooks = [{"id": 1, "url": "https://a.example/in", "secret": s["webhook secret"]}]
    hooks += [{"id": 2, "url": "https://b.example/in", "secret": s["short stored secret"]}]
    made = {"id": 3, "url": "https://c.example/in", "secret": s["short stored secret"]}
    form = "application/x-www-form-urlencoded"
    encoded = base64.b64encode(f"note {s['token']}".encode()).decode()
    return [
        call("POST", "/api/login", {"token": s["token"]}, sent={"user": "ada", "password": s["password"]}),
        call("POST", "/api/verify", {"ok": True}, sent={"otp": int(s["one-time code"])}),
        call("POST", "/api/session", {"ok": True}, sent=f"user=bo&password={s['short password']}", sent_type=form),
        *label_calls(),
        call("GET", "/api/hooks", hooks, headers={"X-Api-Key": s["key in a header"]}),
        *(call("GET", f"/api/hooks/{each['id']}", each) for each in hooks),
        call("POST", "/api/hooks", made, sent={"url": made["url"]}, status=201),
        call("GET", "/api/hooks/3", made),
        call(
            "GET",
            "/api/settings",
            [{"id": 1, "name": "smtp_password", "value": s["setting"]}, {"id": 2, "name": "theme", "value": "dark"}],
        ),
        call("GET", f"/api/feed?key={s['key in a query']}&q={quote(s['password'])}", {"said": s["key in a header"]}),
        call("GET", f"/api/import/{s['key in a path']}/status", {"blob": encoded}),
        call("GET", "/api/keys", {"api_key": s["key as a member's name"], s["key as a member's name"]: {"uses": 1}}),
        call("GET", "/api/whoami", {"via": ECHOED["bearer"], "from": ECHOED["cookie"]}, headers=headers),
        # Wherever the page cuts this, it cuts through a credential.
        call("GET", "/api/log", {"lines": s["token"] * 4000}),
    ]


def written(source, folder, *options):
    assert main(["report", str(source), "-o", str(folder / "report.html"), *map(str, options)]) == 0
    assert main(["openapi", str(source), "-o", str(folder / "openapi.json")]) == 0
    return (folder / "report.html").read_text("utf-8"), (folder / "openapi.json").read_text("utf-8")


def leaks(text, secrets):
    """A piece of a credential is a leak too."""
    pieces = {name: [value[:8], value[-8:], quote(value)[:10]] for name, value in secrets.items()}
    pieces["base64"] = [base64.b64encode(f"note {SECRETS['token']}".encode()).decode()[8:20]]
    return [name for name, own in pieces.items() if any(piece.lower() in text.lower() for piece in own)]


@pytest.fixture
def capture(tmp_path):
    return write_har(tmp_path / "shop.har", calls())


def test_a_capture_and_its_probe(capture, tmp_path):
    own = {"the probe's": "prb7Nc2Xk5Vd8Lq", "the probe's short one": "lemur"}
    hook = {"id": 1, "url": f"https://a.example/{'x' * 45}{SECRETS['token']}", "secret": own["the probe's short one"]}
    probe = [
        call("GET", "/api/hooks/1", hook),
        call("POST", "/api/unknown?access_token=" + own["the probe's"], {"echo": own["the probe's"]}, sent={"a": 1}),
    ]
    page, document = written(capture, tmp_path, "--probe", write_har(tmp_path / "probe.har", probe))
    assert leaks(page, SECRETS | ECHOED | own) == leaks(document, SECRETS | ECHOED) == []
    assert_valid(json.loads(document))
    assert "request /password" in page and "https://b.example/in" in page
    assert str(tmp_path) not in page + document


@pytest.mark.parametrize("scrub", [True, False])
def test_a_bundle(capture, tmp_path, scrub):
    soundstage.build(capture, tmp_path / "bundle", scrub=scrub)
    page, document = written(tmp_path / "bundle", tmp_path)
    assert leaks(page, SECRETS) == leaks(document, SECRETS) == []
    assert str(tmp_path) not in page + document
