"""Small HAR files that pass the strict 1.2 schema, written from a list of calls.

write_har(tmp_path / "shop.har", [
    call("GET", "/api/labels?page=1", [{"id": 1, "name": "bug"}]),
    call("POST", "/api/labels", {"id": 2, "name": "ui"}, sent={"name": "ui"}, status=201),
    call("DELETE", "/api/labels/1", status=204),
])
"""

import base64
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

ORIGIN = "https://shop.example"
START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def call(
    method,
    target,
    answer=None,
    *,
    sent=None,
    status=200,
    headers=None,
    answer_headers=None,
    sent_type="application/json",
    answer_type="application/json",
):
    """One HAR entry, as a dict that a test may edit further.

    `target` is a path, or a whole URL. `answer` and `sent` are the bodies: None for none, a string as it is,
    bytes (an answer only) as base64, anything else as JSON. Headers are a dict, or a list of pairs.
    """
    url = ORIGIN + target if target.startswith("/") else target
    request = _message(headers, sent, sent_type) | {
        "method": method,
        "url": url,
        "queryString": _pairs(parse_qsl(urlsplit(url).query, keep_blank_values=True)),
    }
    if sent is not None:
        request["postData"] = {"mimeType": sent_type, "text": _text(sent)}
    response = _message(answer_headers, answer, answer_type) | {
        "status": status,
        "statusText": "",
        "redirectURL": "",
        "content": _content(answer, answer_type),
    }
    timings = {"send": 1, "wait": 8, "receive": 1}
    return {"time": 10, "request": request, "response": response, "cache": {}, "timings": timings}


def har(calls):
    """The HAR document. Calls start one second apart."""
    entries = [
        {"startedDateTime": (START + timedelta(seconds=index)).isoformat(), **entry}
        for index, entry in enumerate(calls)
    ]
    return {"log": {"version": "1.2", "creator": {"name": "tests", "version": "1"}, "entries": entries}}


def write_har(path, calls):
    path.write_text(json.dumps(har(calls)))
    return path


def label_calls(origin=ORIGIN):
    """A whole small application: labels are listed, read, created, renamed and deleted, and each write is read back."""
    labels = f"{origin}/api/labels"
    bug, docs = {"id": 1, "name": "bug", "color": "ee0701"}, {"id": 2, "name": "docs", "color": "0052cc"}
    idea, chore = {"id": 3, "name": "idea", "color": "84b6eb"}, {"id": 4, "name": "chore", "color": "cccccc"}
    renamed = idea | {"name": "proposal"}
    return [
        call("GET", labels, [bug, docs]),
        call("GET", f"{labels}/1", bug),
        call("GET", f"{labels}/2", docs),
        call("POST", labels, idea, sent={"name": "idea", "color": "84b6eb"}, status=201),
        call("GET", f"{labels}/3", idea),
        call("POST", labels, chore, sent={"name": "chore", "color": "cccccc"}, status=201),
        call("GET", labels, [bug, docs, idea, chore]),
        call("PATCH", f"{labels}/3", renamed, sent={"name": "proposal"}),
        call("GET", f"{labels}/3", renamed),
        call("DELETE", f"{labels}/4", status=204),
        call("GET", f"{labels}/4", {"message": "not found"}, status=404),
        call("GET", labels, [bug, docs, renamed]),
    ]


def _message(headers, body, media_type):
    pairs = list(headers.items() if isinstance(headers, dict) else headers or ())
    if body is not None and media_type:
        pairs.append(("Content-Type", media_type))
    return {"httpVersion": "HTTP/1.1", "cookies": [], "headers": _pairs(pairs), "headersSize": -1, "bodySize": -1}


def _content(body, media_type):
    if body is None:
        return {"size": 0, "mimeType": "", "text": ""}
    if isinstance(body, bytes):
        text = base64.b64encode(body).decode()
        return {"size": len(body), "mimeType": media_type, "text": text, "encoding": "base64"}
    text = _text(body)
    return {"size": len(text.encode(errors="surrogatepass")), "mimeType": media_type, "text": text}


def _text(body):
    return body if isinstance(body, str) else json.dumps(body)


def _pairs(pairs):
    return [{"name": name, "value": value} for name, value in pairs]
