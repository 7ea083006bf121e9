"""The benchmark capture: a browser's session with a made-up issue tracker, at about 3 kB an entry.

Every answer agrees with the writes before it, so the learner has as much to find as in a real recording.
"""

import base64
import itertools
import json
import random
import uuid
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http import HTTPStatus
from urllib.parse import urlencode

ORIGIN = "https://tracker.example"
_FIRST_ROWS, _PAGE = 40, 12
_WORDS = [
    *("audit", "branch", "crème", "dashboard", "estimate", "feedback", "handover", "incident", "label", "metrics"),
    *("notes", "outage", "patch", "quota", "rollback", "schema", "sprint", "triage", "upgrade", "webhook", "設定"),
]
_BROWSER = {
    "User-Agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Accept": "application/json, */*",
    "Accept-Language": "de-CH,en;q=0.7",
    "Accept-Encoding": "gzip, deflate, br",
    "Authorization": "Bearer made-up-for-timing",
    "Cookie": "session=made-up-for-timing",
}
_SERVER = {"Cache-Control": "no-store", "Vary": "Accept-Encoding, Authorization", "Server": "caddy"}


def write_capture(path, entries, origin=ORIGIN):
    return _write(path, itertools.islice(_Session(origin), entries))


def write_api_calls(path, calls):
    """With no downloads, and with every row listed before the first write, as an app's `start` needs."""
    session = _Session(ORIGIN)
    entries = (each for each in itertools.chain(session.survey(), session) if "/api/" in each["request"]["url"])
    return _write(path, itertools.islice(entries, calls))


def _write(path, entries):
    """One entry at a time, so any size fits in memory."""
    with open(path, "w", encoding="utf-8") as file:
        file.write('{"log":{"version":"1.2","creator":{"name":"benchmarks","version":"1"},"entries":[\n')
        for index, entry in enumerate(entries):
            file.write(",\n" * bool(index) + _json(entry))
        file.write("\n]}}\n")
    return path


class _Session:
    def __init__(self, origin):
        self._origin, self._random = origin, random.Random(0)
        self._now = datetime(2026, 3, 2, 8, tzinfo=UTC)
        self._numbers = itertools.count(1001)
        self._forms = {"users": self._user, "projects": self._project, "issues": self._issue, "comments": self._comment}
        self._tables = {name: [] for name in self._forms}
        for name, form in self._forms.items():
            for _ in range(_FIRST_ROWS):
                self._store(name, form())

    def __iter__(self):
        shares = {self._list: 33, self._read: 44, self._download: 8, self._create: 5, self._edit: 5, self._delete: 5}
        while True:
            (step,) = self._random.choices(list(shares), list(shares.values()))
            yield from step(self._random.choice(list(self._tables)))

    def survey(self):
        for name, page in itertools.product(self._tables, range(_FIRST_ROWS // _PAGE + 1)):
            yield from self._list(name, page + 1)

    def _list(self, name, page=None):
        page, rows = page or self._random.randint(1, 3), self._tables[name]
        answer = {"items": rows[(page - 1) * _PAGE : page * _PAGE], "page": page, "total": len(rows)}
        yield self._entry("GET", f"/api/v1/{name}", answer, query={"page": str(page), "limit": str(_PAGE)})

    def _read(self, name, row=None):
        row = row or self._any(name)
        yield self._entry("GET", f"/api/v1/{name}/{row['id']}", row)

    def _download(self, _):
        number = self._random.randint(1, 500)
        yield self._entry("GET", f"/attachments/{number}", random.Random(number).randbytes(1000 + 9 * number))

    def _create(self, name):
        sent = self._forms[name]()
        row = self._store(name, sent)
        yield self._entry("POST", f"/api/v1/{name}", row, status=201, sent=sent)
        yield from self._read(name, row)

    def _edit(self, name):
        row, sent = self._any(name), {"text" if name == "comments" else "name": self._text(4)}
        row |= sent | {"updated_at": self._stamp()}
        yield self._entry("PATCH", f"/api/v1/{name}/{row['id']}", row, sent=sent)
        yield from self._read(name, row)

    def _delete(self, name):
        if len(self._tables[name]) <= _FIRST_ROWS:
            yield from self._edit(name)
            return
        self._tables[name].remove(row := self._any(name))
        yield self._entry("DELETE", f"/api/v1/{name}/{row['id']}", None, status=204)
        yield self._entry("GET", f"/api/v1/{name}/{row['id']}", {"error": "not_found"}, status=404)

    def _user(self):
        person = {"name": self._text(2).title(), "email": f"{self._random.getrandbits(32):08x}@tracker.example"}
        return person | {"role": self._random.choice(["admin", "member", "guest"]), "active": self._chance(0.9)}

    def _project(self):
        about = {"name": self._text(2).title(), "description": self._text(12), "owner_id": self._any("users")["id"]}
        return about | {"budget": {"amount": self._random.randrange(10**4, 10**6) / 100, "currency": "CHF"}}

    def _issue(self):
        return {
            "name": self._text(5),
            "description": f'{self._text(12)}\n"{self._text(3)}"',
            "project_id": self._any("projects")["id"],
            "assignee_id": self._any("users")["id"] if self._chance(0.7) else None,
            "state": self._random.choice(["open", "started", "closed"]),
            "labels": self._random.sample(_WORDS, self._random.randint(0, 3)),
        }

    def _comment(self):
        return {"text": self._text(20), "issue_id": self._any("issues")["id"], "author_id": self._any("users")["id"]}

    def _store(self, name, fields):
        number = next(self._numbers)
        key = number if name in ("users", "issues") else self._uuid()
        self._tables[name].append({"id": key, **fields, "created_at": self._stamp(), "updated_at": self._stamp()})
        return self._tables[name][-1]

    def _entry(self, method, path, answer, *, status=200, sent=None, query=None):
        spans = {"send": (50, 500), "wait": (4000, 120_000), "receive": (100, 4000)}
        timings = {name: self._random.randint(*span) / 1000 for name, span in spans.items()}
        entry = {
            "startedDateTime": self._stamp(),
            "time": round(sum(timings.values()), 3),
            "request": self._request(method, path, query or {}, sent),
            "response": self._response(status, _content(answer)),
            "cache": {},
            "timings": dict.fromkeys(("blocked", "dns", "connect", "ssl"), -1) | timings,
            "serverIPAddress": "192.0.2.80",
        }
        self._now += timedelta(milliseconds=entry["time"] + self._random.randint(5, 400))
        return entry

    def _request(self, method, path, query, sent):
        headers = {"Host": self._origin.partition("//")[2], **_BROWSER, "Referer": f"{self._origin}/app"}
        url = f"{self._origin}{path}?{urlencode(query)}".removesuffix("?")
        request = {"method": method, "url": url, "queryString": _pairs(query)}
        cookies, text = {"session": "made-up-for-timing"}, "" if sent is None else _json(sent)
        if text:
            headers["Content-Type"] = "application/json"
            request["postData"] = {"mimeType": "application/json", "text": text}
        return request | _message(headers, cookies, len(text.encode()))

    def _response(self, status, content):
        headers = {"Date": format_datetime(self._now, usegmt=True), **_SERVER, "X-Request-Id": self._uuid()}
        if content["size"]:
            headers |= {"Content-Type": content["mimeType"], "Content-Length": str(content["size"])}
        line = {"status": status, "statusText": HTTPStatus(status).phrase}
        return line | _message(headers, {}, content["size"]) | {"content": content, "redirectURL": ""}

    def _any(self, name):
        return self._random.choice(self._tables[name])

    def _chance(self, share):
        return self._random.random() < share

    def _text(self, words):
        return " ".join(self._random.choices(_WORDS, k=words))

    def _uuid(self):
        return str(uuid.UUID(bytes=self._random.randbytes(16), version=4))

    def _stamp(self):
        return f"{self._now:%Y-%m-%dT%H:%M:%S}.{self._now.microsecond // 1000:03}Z"


def _content(answer):
    if isinstance(answer, bytes):
        text = base64.b64encode(answer).decode()
        return {"size": len(answer), "mimeType": "application/octet-stream", "text": text, "encoding": "base64"}
    text = "" if answer is None else _json(answer)
    return {"size": len(text.encode()), "mimeType": text and "application/json", "text": text}


def _message(headers, cookies, size):
    listed = {"cookies": _pairs(cookies), "headers": _pairs(headers)}
    return {"httpVersion": "HTTP/1.1", **listed, "headersSize": -1, "bodySize": size}


def _pairs(values):
    return [{"name": name, "value": value} for name, value in values.items()]


def _json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
