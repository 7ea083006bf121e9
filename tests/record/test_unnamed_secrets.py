"""Credentials that only their call or their surroundings give away reach nothing that is shared."""

import base64
import html
import json
import random
import re
import string

import pytest
from support.har import call, write_har

from soundstage._cli.main import main

XML = {"sent_type": "text/xml", "answer_type": "text/xml"}


def rpc(method, params, result):
    sent = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return call("POST", "/rpc", {"jsonrpc": "2.0", "id": 1, "result": result}, sent=sent)


def xml_rpc(method, *values):
    params = "".join(f"<param><value>{each}</value></param>" for each in values)
    return call("POST", "/xml", "<ok/>", sent=f"<methodCall><methodName>{method}</methodName>{params}", **XML)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def shown(value):
    return call("GET", "/api/settings", {"config": value})


def page(text):
    return call("GET", "/api/page", text, answer_type="text/html")


def linked(url):
    return call("GET", "/api/me", {}, answer_headers={"Link": f"<{url}>; rel=next"})


PLACES = {
    "LDAP hash": lambda s: shown(f"{{PBKDF2S5}}250000${s}$i6gsjcl1p0aiFhg037CX"),
    "crypt hash": lambda s: shown(f"$6$rounds=656000$salt${s}"),
    "answer of a password's route": lambda s: call("GET", "/api/users/1/password", {"data": {"data": s}}),
    "positional password": lambda s: rpc("Auth.login", ["ada", s], 1),
    "nested procedure": lambda s: rpc("call", {"method": "authenticate", "args": ["db", "ada", s]}, 1),
    "procedure's result": lambda s: rpc("user.signIn", [], [7, s]),
    "XML-RPC position": lambda s: xml_rpc("user.login", "<string>ada</string>", f"<string>{s}</string>"),
    "XML-RPC member": lambda s: xml_rpc("set", f"<member><name>password</name>\n<value><string>{s}</string></value>"),
    "CDATA": lambda s: call("POST", "/soap", "<ok/>", sent=f"<a:Password><![CDATA[{s}]]></a:Password>", **XML),
    "sign-in's key": lambda s: call("POST", "/api/login/", {"key": s}, sent={"user": "ada"}),
    "sign-in's id": lambda s: call("POST", "/api/users/login", {"id": s * 2}, sent={"user": "ada"}),
    "bare token": lambda s: call("POST", "/api/token", s, answer_type="text/plain"),
    "listed key": lambda s: call("GET", "/api/api-keys", [{"id": 1, "key": s}]),
    "short name": lambda s: call("POST", "/api/session", {}, sent={"user": "ada", "pass": f"{s} !"}),
    "vendor's header": lambda s: call("GET", "/api/me", {}, headers={"X-Shop-Key": s}),
    "subprotocol": lambda s: call("GET", "/api/me", {}, headers={"Sec-WebSocket-Protocol": f"bearer, {s}"}),
    "path parameter": lambda s: call("GET", f"/api/me;jsessionid={s}", {}),
    "path segment": lambda s: call("GET", f"/api/reset-password/{s}", {}),
    "variable": lambda s: call(
        "POST", "/graphql", {}, sent={"query": "mutation($p: String) { in(password: $p) }", "variables": {"p": s}}
    ),
    "connection string": lambda s: shown(f"Server=db;Password={s};"),
    "command line": lambda s: shown(f"run --password {s} -v"),
    "curl's user": lambda s: shown(f"curl -s -u ada:{s} https://shop.example/a"),
    "CSV column": lambda s: call("GET", "/api/export", f"user,api_key\r\nada,{s}\r\n", answer_type="text/csv"),
    "CSV with semicolons": lambda s: call("GET", "/api/export", f'Password;n\n"{s}";1\n', answer_type="text/csv"),
    "numbered key": lambda s: shown({"key2": s}),
    "security answer": lambda s: shown({"securityAnswer": s}),
    "password input": lambda s: page(f'<input type="password" id="p" value="{s}">'),
    "STOMP frame": lambda s: shown(f"CONNECT\nlogin:ada\npasscode:{s}\n"),
    "reset link": lambda s: shown(f"https://shop.example/reset-password/{s}"),
    "bot's address": lambda s: shown(f"https://chat.example/bot123456789:AA{s}{s}/getMe"),
    "webhook's address": lambda s: shown(f"https://chat.example/api/webhooks/123456789012345678/{s}{s}"),
    "uploaded key": lambda s: call(
        "POST",
        "/api/upload",
        {},
        sent=f'--b\r\nContent-Disposition: form-data; name="private_key"; filename="k"\r\n\r\n{s}\r\n--b--\r\n',
        sent_type="multipart/form-data; boundary=b",
    ),
    "INI": lambda s: shown(f"[db]\npassword = {s}\n"),
    "pair": lambda s: shown([["X-Api-Key", s]]),
    "hash": lambda s: shown(f"pbkdf2_sha256$600000$salt${s}"),
    "vendor's key": lambda s: shown({"vendor_key": s}),
    "appid": lambda s: call("GET", f"/api/weather?appid={s}", {}),
    "inside credentials": lambda s: shown({"credentials": {"user": "ada", "stripe": s}}),
    "echoed cookie": lambda s: call("GET", "/api/me", {"trace": s}, headers={"Cookie": f"a=1; visitor={s}"}),
    "half of a cookie": lambda s: call("GET", "/api/me", {"trace": s}, headers={"Cookie": f"sid=s%3A{s}.c2ln"}),
    "echoed bearer": lambda s: call("GET", "/api/me", {s: 1}, headers={"Authorization": f"Bearer {s}"}),
    "Link": lambda s: call("GET", "/api/me", {}, answer_headers={"Link": f'<https://a:{s}@shop.example/>; rel="next"'}),
    "Refresh": lambda s: call("GET", "/api/me", {}, answer_headers={"Refresh": f"0; url=https://{s}@shop.example/"}),
    "inside a header": lambda s: call("GET", "/api/me", {}, headers={"X-Context": f"a=1, token={s}; b=2"}),
    "quoted header": lambda s: call("GET", "/api/me", {}, headers={"X-Original": f"Authorization: Token {s}"}),
    "header's name": lambda s: call("GET", "/api/me", {}, headers={"X-Api-Key": s, f"X-Seen-{s}": "1"}),
    "member's name": lambda s: shown({"tokens": {s: {"user": 1}}}),
    "unusable URL": lambda s: call("GET", "nowhere", {"password": s}),
    "broken userinfo": lambda s: call("GET", f"https://ada:a/{s}@shop.example/x", {}),
    "base64 echo": lambda s: call("GET", "/api/me", {"state": encoded(f"v={s}"), "b": s}, headers={"X-Api-Key": s}),
    "JSON in a string": lambda s: shown(json.dumps([{"Name": "api_key", "Value": s}])),
    "JSON in a stream": lambda s: page(f'data: {{"credentials": {{"aws": {{"a": "{s}"}}}}}}\n\n'),
    "JSON in an attribute": lambda s: page(f'<div data-page="{html.escape(json.dumps({"token": s}))}">'),
    "unquoted attribute": lambda s: page(f"<input name=csrf value={s}>"),
    "inline call": lambda s: page(f'<script>localStorage.setItem("token", "{s}")</script>'),
    "quoted command": lambda s: shown(f'curl -H "X-Api-Key: {s}" shop.example'),
    "link in a link": lambda s: shown(f"/in?next=%2Fa%3Ftoken%3D{s}"),
    "old password": lambda s: shown({"password": {"old": s}}),
    "key by stage": lambda s: shown({"api_key": {"live": s}, "api_key_prod": s[::-1]}),
    "OAuth code": lambda s: call("POST", "/oauth", {}, sent={"grant_type": "authorization_code", "code": s}),
    "variables as text": lambda s: call("GET", f'/graphql?query={{me(token:$t)}}&variables={{"t":"{s}"}}', {}),
    "piece of a cookie": lambda s: call("GET", "/api/me", {"trace": s}, headers={"Cookie": f"state=u=ada&t={s}"}),
    "media type": lambda s: call("GET", "/api/me", "a", answer_type=f"text/plain; token={s}"),
    "Link with no scheme": lambda s: linked(f"//ada:{s}@shop.example/"),
    "Link with an address": lambda s: linked(f"https://ada@a.example:p@{s}@shop.example/"),
    "Link with a slash": lambda s: linked(f"https://ada:p/{s}@shop.example/"),
    "URL with no slashes": lambda s: call("GET", f"http:ada:{s}@shop.example/", {}),
    "echoed header": lambda s: shown(
        {"Authorization": "Basic " + base64.b64encode(f"a:{s}".encode()).decode(), "b": s}
    ),
}


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits, string.ascii_letters, "0123456789abcdef"])
def test_none_survives(tmp_path, alphabet):
    secrets = {place: "".join(random.Random(place).choices(alphabet, k=32)) for place in PLACES}
    capture = write_har(tmp_path / "raw.har", [make(secrets[place]) for place, make in PLACES.items()])
    for command in ("scrub", "report", "openapi"):
        output = tmp_path / f"{command}.json"
        assert main([command, str(capture), "-o", str(output)]) == 0
        text = output.read_text("utf-8")
        assert [place for place, secret in secrets.items() if secret in text] == [], command
    assert main(["build", str(capture), str(tmp_path / "out")]) == 0
    text = "".join(path.read_text("utf-8") for path in tmp_path.glob("out/envs/*/*.json")).lower()
    assert [place for place, secret in secrets.items() if secret.lower() in text] == []
    assert encoded(f"v={secrets['base64 echo']}").lower() not in text


def test_their_look_alikes_stay(tmp_path):
    opaque = "4f9a1c77d2e0b64f9a1c77d2"
    calls = [
        call("POST", "/api/login", {"id": opaque, "user": {"id": opaque * 2}}, sent={"user": "ada"}),
        call("GET", f"/api/secrets/{opaque}", {"key": opaque}, headers={"X-Idempotency-Key": opaque}),
        call("GET", "/api/keys", [{"key": "invoices-2026-first-quarter", "required": ["password", "email"]}]),
        shown(
            {
                "cache_key": opaque,
                "app_id": opaque,
                "sort_key": "createdAtDescending",
                "label_key": "settingsPageTitleText",
            }
        ),
        shown({"avatar_key": f"users/{opaque}.png", "credentials": {"username": "ada", "type": "basic"}}),
        shown({"clone": "ssh://git@shop.example/a.git", "logo": "https://shop.example:8443/logo@2x.png"}),
        page('<script>e.type=n?"password":"text";a=1;token=e.getToken();g({csrf:"X-CSRFToken"})</script>'),
        rpc("Author.list", ["name", "ascending"], opaque),
    ]
    raw, safe = write_har(tmp_path / "raw.har", calls), tmp_path / "safe.har"
    assert main(["scrub", str(raw), "-o", str(safe)]) == 0
    assert json.loads(safe.read_text()) == json.loads(raw.read_text())


@pytest.mark.parametrize(
    ("layout", "password"),
    [
        ('<script>u={password:"%s"};e.type=n?"password":"text"</script>', "hunter22"),
        ('<p data-a="{&quot;password&quot;:&quot;%s&quot;}">', r"hun\&quot;ter2"),
    ],
)
def test_a_page_loses_its_password_and_nothing_else(tmp_path, layout, password):
    capture = write_har(tmp_path / "a.har", [page(layout % password)])
    assert main(["scrub", str(capture), "-o", str(tmp_path / "b.har")]) == 0
    (entry,) = json.loads((tmp_path / "b.har").read_text())["log"]["entries"]
    assert re.fullmatch(re.escape(layout) % r"(?!hun)\w{8}", entry["response"]["content"]["text"])


def test_an_empty_password_does_not_take_what_follows_it(tmp_path):
    query = 'mutation { signUp(password: "", email: "ada@example.test") { id } }'
    capture = write_har(tmp_path / "a.har", [call("POST", "/graphql", {"data": None}, sent={"query": query})])
    assert main(["scrub", str(capture), "-o", str(tmp_path / "b.har")]) == 0
    (entry,) = json.loads((tmp_path / "b.har").read_text())["log"]["entries"]
    assert json.loads(entry["request"]["postData"]["text"])["query"] == query
