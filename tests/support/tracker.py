"""A live issue tracker on loopback, with much that a short recording does not show.

Lists come in pages of five, leave out closed issues by default and lack each issue's description. It answers REST
calls, and GraphQL by a real schema.

with tracker() as app:
    app.seen          # each request as (method, target, headers, body)
    app.trouble = lambda method, target: (503, {}, {})     # status, body and headers, or None to answer as usual
    app.record(path, [("GET", "/api/projects"), ("PATCH", "/api/issues/1", {"title": "New"})])
"""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import graphql
import httpx

from support.har import call, write_har

TOKEN = "FAKE-token-7c1e90d4b2aa53"
PAGE = 5
NOT_FOUND = 404, {"message": "not found"}
THINGS = ("kettle", "lamp", "ladder", "boiler", "window", "printer", "bicycle")
THINGS += ("gutter", "fridge", "piano", "router", "carpet", "mirror", "shelf")
SCHEMA = graphql.build_schema("""
    enum State { open closed all }
    type Issue { id: Int, title: String, state: String, description: String }
    type Issues { total: Int, items: [Issue] }
    type Query { issues(state: State, page: Int): Issues, issue(id: Int!): Issue }
    type Mutation { rename(id: Int!, title: String!): Issue }
""")


class Tracker(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.token, self.trouble = [], TOKEN, lambda method, target: None
        self.projects = {n: {"id": n, "name": name} for n, name in enumerate(("Home", "Office", "Shed"), 1)}
        self.issues = {
            100 + n: {
                "id": 100 + n,
                "project_id": 1 + n % 3,
                "title": f"Mend the {thing}",
                "state": "closed" if n % 5 == 3 else "open",
                "description": f"Reported in week {n}.",
            }
            for n, thing in enumerate(THINGS, 1)
        }
        self.comments = [{"id": 500 + n, "issue_id": 101 + n % 9, "text": f"Remark {n}"} for n in range(15)]

    def record(self, path, calls):
        """Make the calls, write them as a HAR file, and forget them."""
        entries, headers = [], {"Authorization": f"Bearer {self.token}", "Accept": "application/json"}
        with httpx.Client(headers=headers, trust_env=False, timeout=120) as client:
            for method, target, *sent in calls:
                body = sent[0] if sent else None
                got = client.request(method, self.url + target, json=body)
                link = {"Link": got.headers["link"]} if "link" in got.headers else {}
                both = {"headers": headers, "answer_headers": link}
                entries.append(call(method, self.url + target, got.json(), sent=body, status=got.status_code, **both))
        self.seen.clear()
        return write_har(path, entries)

    def listed(self, state="open", page=1, project_id=None, q=""):
        found = [
            {name: value for name, value in issue.items() if name != "description"}
            for issue in self.issues.values()
            if state in ("all", issue["state"])
            and project_id in (None, str(issue["project_id"]))
            and q in issue["title"]
        ]
        return {"total": len(found), "items": found[(int(page) - 1) * PAGE :][:PAGE]}

    def answer(self, method, path, query, body):
        match method, *path.split("/")[2:]:
            case "GET", "projects":
                return 200, list(self.projects.values())
            case "GET", "issues":
                return 200, self.listed(**query)
            case _, "issues", key, *_ if not key.isdigit() or int(key) not in self.issues:
                return NOT_FOUND
            case "GET", "issues", key:
                return 200, self.issues[int(key)]
            case "GET", "issues", key, "comments":
                return 200, [each for each in self.comments if each["issue_id"] == int(key)]
            case "GET", "issues", key, "close":
                return 200, self.change(int(key), state="closed")
            case "PATCH", "issues", key:
                return 200, self.change(int(key), **body)
            case "POST", "graphql":
                root = {
                    "issues": lambda _, **arguments: self.listed(**arguments),
                    "issue": lambda _, id: self.issues.get(id),
                    "rename": lambda _, id, title: self.change(id, title=title),
                }
                result = graphql.graphql_sync(SCHEMA, body["query"], root, variable_values=body.get("variables"))
                return 200, result.formatted
        return NOT_FOUND

    def change(self, key, **fields):
        self.issues[key] |= fields
        return self.issues[key]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def route(self):
        app, url = self.server, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        app.seen.append((self.command, self.path, self.headers, sent))
        if trouble := app.trouble(self.command, self.path):
            status, body, headers = trouble
        elif self.headers.get("Authorization") != f"Bearer {app.token}":
            status, body, headers = 401, {"message": "sign in"}, {}
        else:
            status, body = app.answer(self.command, url.path, dict(parse_qsl(url.query)), json.loads(sent or "{}"))
            headers = {}
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = route

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def tracker():
    with Tracker() as app:
        threading.Thread(target=app.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield app
        finally:
            app.shutdown()
