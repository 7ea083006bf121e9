"""A small live application on loopback, for the recorders to watch: notes behind a sign-in, and awkward answers.

with live_app() as app:
    httpx.get(f"{app.url}/api/notes", headers={"Authorization": f"Bearer {TOKEN}"})
    app.seen      # each request as (method, target, headers, body)
    app.pages["/x"] = "<script>...</script>"
"""

import contextlib
import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PASSWORD = 'FAKE pass/wörd"1'
TOKEN = "FAKE-token-4f9a1c77d2e0b6"
SESSION = "FAKE-session-91b3e5a7c0d2"
CSRF = "FAKE-csrf-77aa41d9e3"
BINARY = bytes(range(256)) * 4
LARGE = [{"id": number, "text": "é" * 100} for number in range(12_000)]


class App(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.pages = {}
        self.notes = {1: {"id": 1, "title": "First"}, 2: {"id": 2, "title": "Second"}}
        self.done = threading.Event()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status=200, body=b"", media_type="application/json", **headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": media_type, "Content-Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def route(self):
        app, path = self.server, urlsplit(self.path).path
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        app.seen.append((self.command, self.path, self.headers, body))
        match path.split("/")[1:]:
            case _ if path in app.pages:
                self.answer(200, f"<!doctype html><meta charset=utf-8>{app.pages[path]}".encode(), "text/html")
            case ["api", "notes", *_]:
                self.notes(path, body)
            case ["api", "login"] if json.loads(body).get("password") == PASSWORD:
                cookie = f"sid={SESSION}; Path=/; HttpOnly"
                self.answer(200, {"token": TOKEN, "user": {"id": 7}, "csrf": CSRF}, Set_Cookie=cookie)
            case ["api", "login"]:
                self.answer(401, {"message": "wrong password"})
            case ["echo", *_]:
                self.answer(200, body, self.headers.get("Content-Type", "text/plain"))
            case ["binary"]:
                self.answer(200, BINARY, "application/octet-stream")
            case ["large"]:
                self.answer(200, gzip.compress(json.dumps(LARGE).encode()), Content_Encoding="gzip")
            case ["cached"]:
                self.answer(200, {"count": len(app.seen)}, Cache_Control="max-age=600")
            case ["links"]:
                links = {"Link": f'<{app.url}/links?page=2>; rel="next"', "Set-Cookie": "a=1; Domain=x.example; Secure"}
                self.answer(200, {"next": f"{app.url}/links?page=2", "other": f"{app.url}0/x"}, **links)
            case ["moved"]:
                self.answer(302, Location=f"{app.url}/binary", Set_Cookie="moved=1")
            case ["status", status]:
                self.answer(int(status), {"status": status})
            case ["events"]:
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: hello\n\n")
                app.done.wait(120)
                self.close_connection = True
            case ["cut"]:
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n[1,")
                self.close_connection = True
            case ["cut-chunks", *at_once]:
                head = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\n"
                self.wfile.write(head + b"3\r\none\r\n" * (not at_once))
                self.close_connection = True
            case ["chunks"]:
                head = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\n"
                self.wfile.write(head + b"3\r\none\r\n0\r\n\r\n")
            case ["idle"]:
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
                app.done.wait(120)
                self.close_connection = True
            case ["members"]:
                self.answer(200, gzip.compress(b"[1,") + gzip.compress(b"2]"), Content_Encoding="gzip")
            case ["prefixed"]:
                cookie = "__Host-sid=1; Path=/; Secure"
                self.answer(200, {}, Set_Cookie=cookie, Connection="X-Hop", X_Hop="1")
            case ["see-other"]:
                self.answer(303, {"see": "other"}, Location="/binary")
            case ["worker.js"]:
                twice = b"for (const _ of [1, 2]) await (await fetch('/cached?worker')).text(); postMessage(1)"
                self.answer(200, twice, "text/javascript")
            case ["done"]:
                self.answer(200, {})
                app.done.set()
            case _:
                self.answer(404, {"message": "not found"})

    def notes(self, path, body):
        notes = self.server.notes
        key = int(found[0]) if (found := re.search(r"\d+$", path)) else None
        if self.headers.get("Authorization") != f"Bearer {TOKEN}" and SESSION not in self.headers.get("Cookie", ""):
            self.answer(401, {"message": "sign in"})
        elif key is None and self.command == "POST":
            key = max(notes) + 1
            notes[key] = {"id": key, **json.loads(body)}
            self.answer(201, notes[key])
        elif key is None:
            self.answer(200, list(notes.values()))
        elif key not in notes:
            self.answer(404, {"message": "not found"})
        elif self.command == "DELETE":
            del notes[key]
            self.answer(204)
        else:
            notes[key] |= json.loads(body or "{}")
            self.answer(200, notes[key])

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_FROB = route

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def live_app():
    with App() as app:
        threading.Thread(target=app.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield app
        finally:
            app.done.set()
            app.shutdown()
