"""Ways to rewrite an application's recordings that leave its behaviour as it was.

Each takes the HAR entries of all the recordings together and a random generator, and edits the entries in place.
Names are replaced wherever they occur, so that sorts, filter expressions, links and error messages follow.
"""

import json
import re
import string
import uuid
from urllib.parse import urlsplit

# Words that conventions, JSON, GraphQL and URLs give a meaning to. All others belong to the application.
CONVENTIONAL = """
    true false null http https localhost json html form urlencoded query mutation fragment variables operation typename
    jsonrpc method params result data items edges node meta info list detail type kind input options
    string boolean float name title slug label key code number uuid guid self link href path
    page pagination size limit offset skip take start first last next prev previous before after since until from
    cursor token more total count sort order ordering orderby direction desc ascending descending
    filter where search find like contains equal between exclude include expand embed fields select view
    create update delete remove destroy restore force bulk batch move copy
    created updated modified deleted time date timestamp version revision
    error message status state open closed success login logout auth session password secret
"""
_VOWELS, _CONSONANTS = "aeiou", "bcdfghklmnprtvz"
# An escape, or a run of letters and digits.
_PIECE = re.compile(r"%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\[a-z]|[A-Za-z0-9]+")
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+")
_SNAKE, _CAMEL = re.compile(r"[a-z]+(?:_[a-z]+)+"), re.compile(r"[a-z]+(?:[A-Z][a-z]+)+")
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_OPAQUE_ID = re.compile(rf"{_UUID}|(?=.*\d)(?=.*[a-z])[0-9a-z]{{15,32}}")


class NotApplicable(Exception):
    """The application has nothing for this rewrite to change."""


def rename(entries, rng):
    """Make nonsense of the application's own words. Two letters stay, to keep orders, and so does a plural's ending."""
    names = _member_names(entries) | {urlsplit(entry["request"]["url"]).path for entry in api_calls(entries)}
    stems = {_stem(word.lower()) for name in names for word in _WORD.findall(name) if len(word) > 3}
    stems -= {_stem(word) for word in CONVENTIONAL.split()}
    cipher = _derangement(_VOWELS, rng) | _derangement(_CONSONANTS, rng)

    def word(found):
        stem = _stem(found[0].lower())
        if stem not in stems:
            return found[0]
        return found[0][:2] + found[0][2 : len(stem)].translate(cipher) + found[0][len(stem) :]

    def piece(found):
        is_random = len(found[0]) > 7 and re.search(r"\d", found[0])
        return found[0] if found[0][0] in "%\\" or is_random else _WORD.sub(word, found[0])

    _edit_text(entries, lambda text: _PIECE.sub(piece, text))


def change_case(entries, rng):
    """snake_case becomes camelCase, or the other way round."""
    names = _member_names(entries) - {"operationName"}
    to_camel = {name: re.sub("_(.)", lambda found: found[1].upper(), name) for name in filter(_SNAKE.fullmatch, names)}
    to_snake = {name: re.sub("([A-Z])", r"_\1", name).lower() for name in filter(_CAMEL.fullmatch, names)}
    spellings = max(to_camel, to_snake, key=len)
    _replace(entries, {old: new for old, new in spellings.items() if new not in names})


def wrap(entries, rng):
    """Put every successful answer in an envelope."""
    calls = [entry for entry in api_calls(entries) if entry["response"]["status"] < 300]
    if any(re.search(r'"query":\s*"(query|mutation)|"jsonrpc"', _sent(entry)) for entry in calls):
        raise NotApplicable("its protocol fixes the envelope")
    outer, inner = rng.sample(["payload", "response", "result", "body", "output"], 2)
    is_double = rng.random() < 0.5
    for entry in calls:
        content = entry["response"]["content"]
        if (body := _parsed(content.get("text"))) is not None:
            content["text"] = json.dumps({"ok": True, outer: {inner: body} if is_double else body})


def swap_ids(entries, rng):
    """Give opaque ids another style, in the same order. A serial number cannot be told from any other number."""
    ids = sorted(
        {
            value
            for name, value in _members(entries)
            if re.fullmatch(r"id|\w+_id|\w+Id", name) and isinstance(value, str) and _OPAQUE_ID.fullmatch(value)
        }
    )
    if len(ids) < 20:
        raise NotApplicable("its ids are not opaque")
    styles = [
        lambda: "ob_" + "".join(rng.choices(string.ascii_lowercase + string.digits, k=18)),
        lambda: f"{rng.getrandbits(80):020x}" if "-" in ids[0] else str(uuid.UUID(int=rng.getrandbits(128), version=4)),
    ]
    style = rng.choice(styles)
    _replace(entries, dict(zip(ids, sorted(style() for _ in ids), strict=True)))


REWRITES = {"rename": rename, "case": change_case, "wrap": wrap, "ids": swap_ids}


def api_calls(entries):
    return [entry for entry in entries if "json" in (entry["response"]["content"].get("mimeType") or "")]


def _stem(word):
    return re.sub("(?:ies|[esy])+$", "", word)


def _derangement(letters, rng):
    ring = "".join(rng.sample(letters, len(letters)))
    turned = ring[1:] + ring[0]
    return str.maketrans(ring + ring.upper(), turned + turned.upper())


def _sent(entry):
    return (entry["request"].get("postData") or {}).get("text") or ""


def _parsed(text):
    try:
        return json.loads(text or "")
    except ValueError:
        return None


def _members(entries):
    texts = [text for entry in entries for text in (_sent(entry), entry["response"]["content"].get("text"))]
    pending = list(map(_parsed, texts))
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield from value.items()
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)


def _member_names(entries):
    return {name for name, _ in _members(entries)}


def _replace(entries, spellings):
    if not spellings:
        raise NotApplicable("it has no such names")
    whole = "|".join(map(re.escape, sorted(spellings, key=lambda old: (-len(old), old))))
    pattern = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{{2}})|(?<=\\n))(?:{whole})(?![A-Za-z0-9])")
    _edit_text(entries, lambda text: pattern.sub(lambda found: spellings[found[0]], text))


def _edit_text(entries, edit):
    for entry in entries:
        request, response = entry["request"], entry["response"]
        request["url"] = edit(request["url"])
        if _sent(entry):
            request["postData"]["text"] = edit(_sent(entry))
        for header in request["headers"] + response["headers"]:
            if header["name"].lower() in {"link", "location", "referer", ":path"}:
                header["value"] = edit(header["value"])
    for content in (entry["response"]["content"] for entry in api_calls(entries)):
        content["text"] = edit(content.get("text") or "")
