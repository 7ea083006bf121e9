"""Answers as Express and Sails shape them."""

import base64
import hashlib
import json
from urllib.parse import urlsplit

from soundstage import Fail, Refuse

ADVICE = (
    "The server could not fulfill this request (`{}`) due to a problem with the parameters that were sent.  "
    "See the `details` for more info.  **The following additional tip will not be shown in production**:  "
    "Tip: Check your client-side code to make sure that the request data it sends matches the expectations of the "
    "corresponding attributes in your model.  Also check that your client-side code sends data for every required "
    "attribute."
)


class Invalid(Exception):
    """A Waterline usage error: a 400 with this code and these details."""

    def __init__(self, details, code=None):
        super().__init__(details)
        self.details = details
        self.code = code


class WrongType(Invalid):
    """A value of the wrong type, which `create` words in its own way."""


class Unhandled(Exception):
    """An error that the blueprints do not catch: a 500 with a stack trace."""


def etag(text):
    data = text.encode()
    return f'W/"{len(data):x}-{base64.b64encode(hashlib.sha1(data).digest()).decode()[:27]}"'


def json_headers(body):
    return {"ETag": etag(json.dumps(body, indent=2, ensure_ascii=False))}


def not_found():
    return Fail(404, "Not Found", {"Content-Type": "text/plain; charset=utf-8", "ETag": etag("Not Found")})


def bad_request(call, error):
    request = f"{call.method} {urlsplit(call.url).path}"
    body = {"code": error.code, "details": error.details, "message": ADVICE.format(request)}
    return Fail(400, body, json_headers(body))


def not_unique(model, names):
    body = {
        "code": "E_UNIQUE",
        "message": "Would violate uniqueness constraint-- a record already exists with conflicting value(s).",
        "modelIdentity": model,
        "attrNames": names,
    }
    return Fail(400, body, json_headers(body))


def split_trace(text):
    message, mark, frames = text.partition("\n    at ")
    return message, mark + frames


def trace_key(method, target, message):
    """What decides a stack trace: the action, the kind of error, and which id in the path is no number."""
    segments = urlsplit(target).path.strip("/").split("/")
    shape = "/".join("id" if each.isdigit() else "text" for each in segments[:3])
    return f"{method} {shape} {len(segments)} {message[:28]}"


def server_error(call, store, message):
    trace = store.get("trace", trace_key(call.method, call.url, message))
    if trace is None:
        raise Refuse("The application answers 500 here, with a stack trace that was never seen.")
    body = message + trace["frames"]
    return Fail(500, body, {"Content-Type": "text/html; charset=utf-8", "ETag": etag(body)})
