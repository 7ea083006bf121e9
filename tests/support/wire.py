"""Small qlog files, protobuf bytes and the captures that carry them."""

import base64
import json
import zipfile

import soundstage
from support.har import call, write_har
from support.paths import ROOT

RECORDINGS = ROOT / "tests" / "wire" / "recordings"
FORMATS = ("har", "mitmproxy", "saz")


def result(path, **options):
    return soundstage.inspect(path, **options)["normalized_result"]


def page(source, kind, **members):
    return soundstage.view(source, kind, **members)["normalized_result"]


def everything_in(evidence):
    """The Evidence as bytes, followed by each sidecar with up to two layers of base64 undone."""
    found = [json.dumps(evidence, ensure_ascii=False).encode()]
    for record in evidence["normalized_result"]["records"]:
        for sidecar in record["binary_fields"]:
            found.append(base64.b64decode(sidecar["content_base64"] or ""))
        text = ((record["reported"].get("response") or {}).get("content") or {}) if record["reported"] else {}
        if isinstance(text, dict) and text.get("text"):
            found.append(text["text"].encode())
    inner = [_lenient_base64(chunk) for each in found[1:] for chunk in each.split(b"=")]
    return b"\n".join(found) + b"\n" + b"".join(inner)


def _lenient_base64(chunk):
    try:
        return base64.b64decode(chunk + b"==")
    except ValueError:
        return b""


def stream(offset=0, length=1, *, stream_id=0, fin=False):
    return {"frame_type": "stream", "stream_id": stream_id, "offset": offset, "length": length, "fin": fin}


def packet(*frames, name="transport:packet_sent"):
    return event(name, frames=list(frames))


def event(name, **data):
    return {"name": name, "time": 1.5, "data": data}


def qlog(*traces):
    """A qlog 0.3 document with one trace for each list of events."""
    about = {"common_fields": {"ODCID": "0dc1d0"}, "vantage_point": {"type": "server"}}
    return {"qlog_format": "JSON", "qlog_version": "0.3", "traces": [about | {"events": each} for each in traces]}


def write_json(path, document):
    """A string such as "<1e3>" is written bare, for numbers that Python would spell another way."""
    path.write_text(json.dumps(document).replace('"<', "").replace('>"', ""))
    return path


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, value):
    """A varint field for an integer, and a length-delimited one for bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def frame(payload, flag=0):
    return bytes([flag]) + len(payload).to_bytes(4, "big") + payload


def write_body(path, body, content_type="application/x-protobuf", *, headers=(), format="har"):
    """A capture of one GET that was answered with `body`."""
    headers = [*([("Content-Type", content_type)] if content_type else []), *headers]
    if format == "har":
        entry = call("GET", "/rpc", body, answer_type="", answer_headers=headers)
        entry["response"]["content"]["mimeType"] = content_type or ""
        return write_har(path, [entry])
    if format == "mitmproxy":
        path.write_bytes(tnetstring(flow(body, headers)))
        return path
    head = "".join(f"{name}: {value}\r\n" for name, value in headers)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("raw/1_c.txt", "GET https://shop.example/rpc HTTP/1.1\r\n\r\n")
        archive.writestr("raw/1_s.txt", f"HTTP/1.1 200 OK\r\n{head}\r\n".encode() + body)
    return path


def flow(body, headers):
    request = {"method": b"GET", "scheme": b"https", "host": "shop.example", "path": b"/rpc", "content": b""}
    listed = [[name.encode(), value if isinstance(value, bytes) else value.encode()] for name, value in headers]
    response = {"status_code": 200, "headers": listed, "content": body}
    return {"version": 21, "type": "http", "request": request | {"headers": []}, "response": response}


def tnetstring(value):
    if isinstance(value, dict):
        payload, kind = b"".join(tnetstring(each) for pair in value.items() for each in pair), b"}"
    elif isinstance(value, list):
        payload, kind = b"".join(map(tnetstring, value)), b"]"
    elif isinstance(value, bytes):
        payload, kind = value, b","
    else:
        payload, kind = str(value).encode(), b";" if isinstance(value, str) else b"#"
    return b"%d:%s%s" % (len(payload), payload, kind)
