"""Small mitmproxy and Fiddler captures, and ways to look into Evidence."""

import base64
import io
import json
import zipfile

import pytest

import soundstage
from soundstage._captures.exchanges import exchanges_of


def tnetstring(value):
    if isinstance(value, dict):
        payload, mark = b"".join(tnetstring(part) for pair in value.items() for part in pair), b"}"
    elif isinstance(value, list):
        payload, mark = b"".join(map(tnetstring, value)), b"]"
    elif isinstance(value, bytes):
        payload, mark = value, b","
    elif value is None:
        payload, mark = b"", b"~"
    else:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        payload, mark = text.encode(), {bool: b"!", int: b"#", float: b"^", str: b";"}[type(value)]
    return b"%d:%b%b" % (len(payload), payload, mark)


def flow(
    path=b"/api/items", body=b"[]", *, headers=(), answer_headers=((b"Content-Type", b"application/json"),), **more
):
    """The state of one HTTP flow, as mitmproxy 12 saves it."""
    request = {"method": b"GET", "scheme": b"https", "host": "shop.example", "port": 443, "path": path, "content": b""}
    response = {"status_code": 200, "content": body, "timestamp_end": 1700000000.75}
    return {
        "version": 21,
        "type": "http",
        "request": request | {"headers": [list(each) for each in headers], "timestamp_start": 1700000000.5},
        "response": response | {"headers": [list(each) for each in answer_headers]},
        **more,
    }


def flow_file(*flows):
    return b"".join(map(tnetstring, flows))


def zipped(members):
    """A ZIP archive of a dict, or of a list of names and contents."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def session(stem="1", body=b"[]", *, headers=b"", answer_headers=b"", url=b"https://shop.example/api/items"):
    """The two members of one Fiddler session. Each header line brings its own CRLF."""
    return {
        f"raw/{stem}_c.txt": b"GET %b HTTP/1.1\r\nHost: shop.example\r\n%b\r\n" % (url, headers),
        f"raw/{stem}_s.txt": b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n%b\r\n%b" % (answer_headers, body),
    }


class Capture:
    """A file to fill and inspect, again and again: `capture.records(b"...")`. Anything but bytes is written as JSON."""

    def __init__(self, path):
        self.path = path

    def write(self, content):
        self.path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return self.path

    def inspect(self, content, **options):
        return soundstage.inspect(self.write(content), **options)

    def records(self, content, **options):
        return self.inspect(content, **options)["normalized_result"]["records"]

    def exchanges(self, content, **options):
        return exchanges_of(self.inspect(content, **options))

    def refusal(self, content, **options):
        with pytest.raises(soundstage.SoundstageError) as refused:
            self.exchanges(content, **options)
        return refused.value


def sidecars(record):
    """The bytes at each pointer; None where they were redacted."""
    return {
        each["pointer"]: None if each["content_base64"] is None else base64.b64decode(each["content_base64"])
        for each in record["binary_fields"]
    }


def everything_in(evidence):
    """All that a reader of the Evidence could get at, as bytes: its text, its sidecars and its decoded bodies."""
    result = evidence["normalized_result"]
    parts = [json.dumps(evidence, ensure_ascii=False).encode(errors="surrogatepass")]
    parts += [content for record in result["records"] for content in sidecars(record).values()]
    if result["format"] != "qlog":
        parts += [message.body for each in exchanges_of(evidence) for message in (each.request, each.response)]
    return b"\n".join(filter(None, parts))
