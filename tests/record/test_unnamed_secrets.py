"""Credentials that only their call or their surroundings give away reach nothing that is shared."""

import base64
import json

from support.har import call, write_har

from soundstage._cli.main import main

XML = {"sent_type": "text/xml", "answer_type": "text/xml"}


def rpc(method, params, result):
    sent = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return call("POST", "/rpc", {"jsonrpc": "2.0", "id": 1, "result": result}, sent=sent)


def xml_rpc(method, *values):
    params = "".join(f"<param><value>{each}</value></param>" for each in values)
    return call("POST", "/xml", "<ok/>", sent=f"<methodCall><methodName>{method}</methodName>{params}", **XML)


def shown(value):
    return call("GET", "/api/settings", {"config": value})


PLACES = {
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
    "INI": lambda s: shown(f"[db]\npassword = {s}\n"),
    "pair": lambda s: shown([["X-Api-Key", s]]),
    "hash": lambda s: shown(f"pbkdf2_sha256$600000$salt${s}"),
    "echoed header": lambda s: shown(
        {"Authorization": "Basic " + base64.b64encode(f"a:{s}".encode()).decode(), "b": s}
    ),
}


def test_none_survives(tmp_path):
    secrets = {place: f"FAKE{index:02}q7Zr2Lm9Xv4Tq8Kd5" for index, place in enumerate(PLACES)}
    capture = write_har(tmp_path / "raw.har", [make(secrets[place]) for place, make in PLACES.items()])
    for command in ("scrub", "report", "openapi"):
        output = tmp_path / f"{command}.json"
        assert main([command, str(capture), "-o", str(output)]) == 0
        text = output.read_text("utf-8")
        assert [place for place, secret in secrets.items() if secret in text] == [], command


def test_their_look_alikes_stay(tmp_path):
    random = "4f9a1c77d2e0b64f9a1c77d2"
    calls = [
        call("POST", "/api/login", {"id": random, "user": {"id": random * 2}}, sent={"user": "ada"}),
        call("GET", f"/api/secrets/{random}", {"key": random}, headers={"X-Idempotency-Key": random}),
        call("GET", "/api/keys", [{"key": "invoices-2026-first-quarter", "required": ["password", "email"]}]),
        rpc("Author.list", ["name", "ascending"], random),
    ]
    raw, safe = write_har(tmp_path / "raw.har", calls), tmp_path / "safe.har"
    assert main(["scrub", str(raw), "-o", str(safe)]) == 0
    assert json.loads(safe.read_text()) == json.loads(raw.read_text())
