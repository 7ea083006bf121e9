"""A small ticket tracker on loopback, with several kinds of sign-in, a reset command and a call that kills it.

with ticket_app(tmp_path, "bearer") as app:
    app.record(tmp_path / "app.har")
    app.seen    # each request as (method, target, headers, body)
"""

import base64
import contextlib
import json
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx

from soundstage._runtime.messages import Request
from support.har import call, write_har

PASSWORDS = {"ann": "FAKE-pass-71c9e2b4", "bob": "FAKE-pass-0d3fa865"}
KEY = "FAKE-key-5be2c8a1f3d7409b"
HOOK = "https://hooks.example/ci"
PAGE = 2


class TicketApp(ThreadingHTTPServer):
    def __init__(self, folder, sign_in):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.sign_in = f"http://127.0.0.1:{self.server_port}", sign_in
        self.flag = folder / f"reset-{self.server_port}"
        self.reset_command = f"touch {shlex.quote(str(self.flag))}"
        self.seen, self.issued, self.resets = [], [], 0
        self.restore()

    def restore(self):
        self.is_down, self.sessions = False, {}
        self.users = {1: "ann", 2: "bob", 3: "cy"}
        self.projects = {"web": [1, 2, 3, 4, 5], "app": [6, 7], "ops": [8]}
        self.tickets = {number: {"id": number, "title": f"Ticket {number}"} for number in range(1, 9)}

    def issue(self, user):
        self.issued.append(token := f"FAKE{len(self.issued):02}x9c41e7b02d6a58f3{user}")
        self.sessions[token] = user
        return token

    def record(self, path, *more):
        """Record a short session, with `more` calls at its end, and put the starting state back."""
        entries = []
        with httpx.Client(base_url=self.url) as client:

            def send(method, target, body=None):
                got = client.request(method, target, json=body)
                sides = {"headers": got.request.headers.multi_items(), "answer_headers": got.headers.multi_items()}
                entries.append(call(method, self.url + target, got.json(), sent=body, status=got.status_code, **sides))
                return got

            self._sign(client, send, "ann")
            for each in [*SESSION, *more]:
                self._sign(client, send, each) if isinstance(each, str) else send(*each)
        self.restore()
        self.seen.clear()
        return write_har(path, entries)

    def _sign(self, client, send, user):
        pair = {"username": user, "password": PASSWORDS[user]}
        if self.sign_in == "basic":
            client.auth = (user, PASSWORDS[user])
        elif self.sign_in == "key":
            client.headers["x-api-key"] = KEY
        elif self.sign_in == "bearer":
            client.headers["authorization"] = f"Bearer {send('POST', '/api/login', pair).json()['token']}"
        elif self.sign_in == "graphql":
            query = (
                "mutation($username: String!, $password: String!) { login(username: $username, password: $password) }"
            )
            got = send("POST", "/graphql", {"query": query, "variables": pair})
            client.headers["authorization"] = f"Bearer {got.headers['auth-token']}"
        elif self.sign_in == "cookie":
            send("POST", "/api/login", pair)
            client.headers["x-csrf-token"] = send("GET", "/api/csrf").json()["result"]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


SESSION = [
    ("GET", "/api/me"),
    ("GET", "/api/projects"),
    ("GET", "/api/users"),
    ("GET", "/api/users/2"),
    ("GET", "/api/projects/web/tickets"),
    ("GET", "/api/projects/web/tickets/1"),
    ("GET", "/api/projects/app/tickets/6"),
    ("POST", "/api/tickets/search", {"text": "1"}),
    ("POST", "/api/projects/web/tickets", {"title": "New", "callback": HOOK}),
    ("GET", "/api/projects/web/tickets/9"),
    ("PATCH", "/api/projects/web/tickets/2", {"title": "Renamed"}),
    ("PATCH", "/api/users/2", {"name": "bobby"}),
]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def route(self):
        app = self.server
        if app.flag.exists():
            app.flag.unlink()
            app.resets += 1
            app.restore()
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        app.seen.append((self.command, self.path, self.headers, content))
        app.is_down = app.is_down or b"explode" in content
        if app.is_down:
            self.close_connection = True
            return
        status, answer, *headers = self.answer(urlsplit(self.path).path.split("/")[1:], json.loads(content or "{}"))
        content = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in [("Content-Type", "application/json"), ("Content-Length", len(content)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def user(self):
        app, scheme = self.server, self.headers.get("Authorization", "").split()
        if app.sign_in == "basic" and scheme:
            user, _, password = base64.b64decode(scheme[-1]).decode(errors="replace").partition(":")
            return user if PASSWORDS.get(user) == password else None
        if app.sign_in == "key":
            return "ann" if self.headers.get("x-api-key") == KEY else None
        token = scheme[-1] if scheme else self.headers.get("Cookie", "").removeprefix("sid=")
        return "ann" if app.sign_in == "none" else app.sessions.get(token)

    def answer(self, route, sent):
        app, user = self.server, self.user()
        if any(each.get("title") == "wedge" for each in app.tickets.values()):
            return 400, {"message": "An error occurred."}
        if route == ["api", "login"] or "login(" in sent.get("query", ""):
            return self.login(sent.get("variables", sent))
        if user is None:
            return 401, {"message": "sign in"}
        csrf = f"csrf{self.headers.get('Cookie', '')[:7:-1]}{len(app.issued)}"
        if app.sign_in == "cookie" and self.command != "GET" and self.headers.get("x-csrf-token") != csrf:
            return 403, {"message": "CSRF token is wrong"}
        match self.command, *route[1:]:
            case "GET", "csrf":
                return 200, {"result": csrf}
            case "GET", "me":
                return 200, {"id": list(PASSWORDS).index(user) + 1, "username": user}
            case "GET", "users":
                return 200, [{"id": key, "username": name} for key, name in app.users.items()]
            case _, "users", key if key.isdigit() and int(key) in app.users:
                return 200, {"id": int(key), "username": app.users[int(key)], **sent}
            case "GET", "projects":
                return 200, {"data": [{"id": name} for name in app.projects]}
            case "POST", "tickets", "search":
                return 200, {"data": [each for each in app.tickets.values() if sent.get("text", "") in each["title"]]}
            case _, "projects", project, "tickets", *rest if project in app.projects:
                return self.tickets(app.projects[project], rest, sent)
            case _, "echo":
                return 200, {"sent": sent, "signed": self.headers.get("Authorization")}
        return app.extra(self.command, self.path, sent)

    def login(self, sent):
        if PASSWORDS.get(sent.get("username")) != sent.get("password"):
            return 401, {"message": "wrong password"}
        token = self.server.issue(sent["username"])
        if self.server.sign_in == "graphql":
            return 200, {"data": {"login": True}}, ("auth-token", token)
        if self.server.sign_in == "cookie":
            return 200, {"ok": True}, ("Set-Cookie", f"sid={token}; Path=/")
        return 200, {"token": token}

    def tickets(self, keys, rest, sent):
        app = self.server
        if not rest and self.command == "POST":
            keys.append(key := max(app.tickets) + 1)
            app.tickets[key] = {"id": key, **sent}
            return 201, app.tickets[key]
        if not rest:
            url = urlsplit(self.path)
            start = int(parse_qs(url.query).get("from_here", [0])[0])
            more = f"{app.url}{url.path}?from_here={start + PAGE}" if start + PAGE < len(keys) else None
            return 200, {"data": [app.tickets[key] for key in keys[start : start + PAGE]], "next": more}
        if len(rest) > 1 or rest[0] not in map(str, keys):
            return 404, {"message": "not found"}
        app.tickets[int(rest[0])] |= sent
        return 200, app.tickets[int(rest[0])] | {"text": "In full"}

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = route

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def ticket_app(folder, sign_in="basic", extra=lambda method, target, sent: (404, {"message": "not found"})):
    """`extra` answers every other route."""
    with TicketApp(folder, sign_in) as app:
        app.extra = extra
        threading.Thread(target=app.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield app
        finally:
            app.shutdown()


def request(method, target, body=None, *, caller=None, **headers):
    path, _, query = target.partition("?")
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if body is None:
        return Request(method, path, query, headers, caller=caller)
    return Request(
        method, path, query, {"content-type": "application/json"} | headers, json.dumps(body).encode(), caller
    )
