"""A small real server with random ids, a real clock and a set's order; and the same behaviour written as an app."""

import contextlib
import json
import random
import shlex
import threading
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx

from support.har import call, write_har

GENRES = ["crime", "poetry", "travel"]
NAMES = [
    "Salt",
    "Winter",
    "Harbour",
    "Letters",
    "Orchard",
    "Night",
    "Maps",
    "Glass",
    "Rivers",
    "Ashes",
    "Tides",
    "Owls",
]
MISSING = 404, {"error": "No such book."}

APP = """
from soundstage import App, Fail

app = App()
app.table("book", key="id", label="title")


@app.start
def start(recorded, store):
    for book in recorded.reads("/books")[0].json["items"]:
        store.put("book", book)


def book_of(call, store):
    book = store.get("book", call.path["id"])
    if book is None:
        raise Fail(404, {"error": "No such book."})
    return book


def checked(call, store, book):
    sent = json_of(call)
    book = book | {name: sent[name] for name in ("title", "genre", "price") if name in sent}
    if not isinstance(book.get("title"), str) or not book["title"]:
        raise Fail(422, {"error": "A title is required."})
    if any(each["title"] == book["title"] and each["id"] != book["id"] for each in store.find("book")):
        raise Fail(409, {"error": "That title is taken."})
    return book | {"changed": call.now.strftime("%Y-%m-%dT%H:%M:%S.%fZ")}


def json_of(call):
    try:
        return call.json if isinstance(call.json, dict) else {}
    except ValueError:
        return {}


def number(call, name, default):
    return int(call.query[name]) if call.query.get(name, "").isdecimal() else default


@app.get("/books", ignore="*")
def list_books(call, store):
    books = [each for each in store.find("book") if call.query.get("q", "").lower() in each["title"].lower()]
    if "genre" in call.query:
        books = [each for each in books if each["genre"] == call.query["genre"]]
    sort = call.query.get("sort", "")
    if sort.lstrip("-") in ("title", "price"):
        books.sort(key=lambda each: str(each[sort.lstrip("-")]), reverse=sort[0] == "-")
    offset = number(call, "offset", 0)
    return {"total": len(books), "items": books[offset : offset + number(call, "limit", 50)]}


@app.post("/books", ignore="*")
def create_book(call, store):
    new = {"id": store.uuid(), "genre": "crime", "price": 10, "formats": ["paper", "audio", "ebook"]}
    return 201, store.put("book", checked(call, store, new))


@app.get("/books/{id}", ignore="*")
def get_book(call, store):
    return book_of(call, store)


@app.patch("/books/{id}", ignore="*")
def update_book(call, store):
    changed = checked(call, store, dict(book_of(call, store)))
    return store.put("book", changed)


@app.delete("/books/{id}", ignore="*")
def delete_book(call, store):
    store.delete(book_of(call, store))
"""


class Bookshop(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.flag = f"http://127.0.0.1:{self.server_port}", folder / "reset"
        self.reset_command = f"touch {shlex.quote(str(self.flag))}"
        self.methods, self.dies_on, self.resets = set(), None, 0
        self.restore()

    def restore(self):
        self.resets += 1  # Each run varies in its own way, and a test's runs always alike.
        self.is_down, self.books, self.chance = False, {}, random.Random(self.resets)
        for at, name in enumerate(NAMES):
            key = str(uuid.uuid5(uuid.NAMESPACE_DNS, name))
            fields = {"title": f"The {name} Book", "genre": GENRES[at % 3], "price": 11 + at * 7 % 12}
            self.books[key] = {"id": key, **fields, "formats": ["paper"], "changed": "2025-01-02T03:04:05.000000Z"}

    def answer(self, method, path, query, sent):
        key = path.removeprefix("/books").removeprefix("/")
        if not key:
            new = {"id": str(uuid.uuid4()), "genre": "crime", "price": 10}
            new["formats"] = self.chance.sample(["paper", "audio", "ebook"], 3)
            return self.save(new, sent, 201) if method == "POST" else (200, self.listed(query))
        if key not in self.books:
            return MISSING
        if method == "DELETE":
            del self.books[key]
            return 204, None
        return self.save(self.books[key], sent, 200) if method == "PATCH" else (200, self.books[key])

    def save(self, book, sent, status):
        book = book | {name: sent[name] for name in ("title", "genre", "price") if name in sent}
        if not isinstance(book.get("title"), str) or not book["title"]:
            return 422, {"error": "A title is required."}
        if any(each["title"] == book["title"] and each["id"] != book["id"] for each in self.books.values()):
            return 409, {"error": "That title is taken."}
        self.books[book["id"]] = book | {"changed": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
        return status, self.books[book["id"]]

    def listed(self, query):
        books = [each for each in self.books.values() if query.get("q", "").lower() in each["title"].lower()]
        books = [each for each in books if each["genre"] == query.get("genre", each["genre"])]
        if (field := query.get("sort", "").lstrip("-")) in ("title", "price"):
            books.sort(key=lambda each: str(each[field]), reverse=query["sort"][0] == "-")
        offset, limit = (
            int(query[n]) if query.get(n, "").isdecimal() else d for n, d in (("offset", 0), ("limit", 50))
        )
        return {"total": len(books), "items": books[offset : offset + limit]}

    def record(self, path):
        entries = []
        with httpx.Client(base_url=self.url) as client:

            def send(method, target, body=None):
                got = client.request(method, target, json=body)
                answer = got.json() if got.content else None
                entries.append(call(method, self.url + target, answer, sent=body, status=got.status_code))
                return answer

            books = send("GET", "/books")["items"]
            for query in ("genre=poetry", "q=sal", "sort=-price&limit=3", "sort=title", "limit=4&offset=4"):
                send("GET", f"/books?{query}")
            for book in books[:3]:
                send("GET", f"/books/{book['id']}")
            for body in ({"title": "A New Start"}, {"title": "Far Away", "genre": "travel", "price": 14}):
                made = send("POST", "/books", body)
                send("GET", f"/books/{made['id']}")
            send("PATCH", f"/books/{made['id']}", {"price": 12, "genre": "poetry"})
            send("PATCH", f"/books/{books[4]['id']}", {"title": "Second Edition"})
            send("DELETE", f"/books/{made['id']}")
            send("GET", f"/books/{made['id']}")
        self.restore()
        self.methods.clear()
        return write_har(path, entries)

    def handle_error(self, request, client_address):
        """A call that kills it gets no answer."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def route(self):
        shop, url = self.server, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if shop.flag.exists():
            shop.flag.unlink()
            shop.restore()
        shop.methods.add(self.command)
        if self.command == shop.dies_on:
            shop.is_down, shop.dies_on = True, None
        if shop.is_down:
            self.close_connection = True
            return
        sent = {}
        with contextlib.suppress(ValueError):
            sent = found if isinstance(found := json.loads(content), dict) else {}
        status, body = shop.answer(self.command, url.path, dict(parse_qsl(url.query, keep_blank_values=True)), sent)
        content = b"" if body is None else json.dumps(body).encode()
        head = f"HTTP/1.1 {status} \r\nContent-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        self.wfile.write(head.encode() + content)

    do_GET = do_POST = do_PATCH = do_DELETE = route


@contextlib.contextmanager
def bookshop(folder):
    with Bookshop(folder) as shop:
        threading.Thread(target=shop.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield shop
        finally:
            shop.shutdown()
