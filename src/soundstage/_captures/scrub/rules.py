"""What makes a value a credential: the name it goes by, or its shape.

A name is judged by its last word, since that is the noun: `api_token` is a credential and `token_type` is not.
ETags, revisions, ids, page tokens and cursors are not credentials: an environment needs them to work.
"""

from __future__ import annotations

import base64
import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Literal

Strength = Literal["certain", "possible", "if random", "none"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Endings, not words, so that `csrfmiddlewaretoken` and `_wpnonce` count.
_CREDENTIAL_ENDINGS = (
    *("token", "secret", "password", "passwd", "pwd", "passphrase", "passcode", "jwt", "csrf", "xsrf", "nonce"),
    *("cookie", "authorization", "apikey", "accesskey", "secretkey", "privatekey", "authkey", "sesskey"),
    *("jsessionid", "phpsessid", "samlresponse", "codeverifier", "clientassertion", "recoverycode", "recoverycodes"),
    *("backupcodes", "connectionstring", "masterkey", "keymaterial", "securityanswer", "totpseed", "otpseed"),
    *("seedphrase", "recoveryphrase"),
)
_CREDENTIAL_WORDS = frozenset({"pw", "otp", "totp", "bearer", "sessionid", "secrets", "passwords", "cvv", "cvc"})
# Keys that address data. Any other kind of key, with a long random value, is taken for a credential.
_ADDRESSING_KEYS = frozenset(
    {"idempotency", "idempotence", "dedup", "dedupe", "cache", "partition", "routing", "shard", "sort", "range", "row"}
    | {"primary", "foreign", "unique", "natural", "surrogate", "lookup", "index", "start", "end", "next", "evaluated"}
    | {"object", "storage", "file", "blob", "image", "asset", "upload", "s", "public", "pub", "page", "cursor"}
    | {"parent", "item", "entity", "record", "node", "issue", "project", "group", "field", "column", "request"}
)
# One of a pair that take turns, so that either can be replaced.
_NUMBERED_KEY = re.compile(r"(?i)key_?[12]")
# As often an entity or a setting as a credential, so the value decides.
_POSSIBLE_WORDS = frozenset(
    {"session", "sid", "sig", "signature", "auth", "authentication", "credential", "credentials", "tokens", "pass"}
    | {"access", "refresh", "salt", "hmac", "pat", "assertion", "cookies"}
)
_POSSIBLE_PAIRS = frozenset({"sessionid", "authcode", "authorizationcode", "accesscode"})
# Words after the noun that leave it the same thing: `password_confirmation`.
_TRAILERS = frozenset(
    {"confirm", "confirmation", "confirmed", "again", "repeat", "new", "old", "current", "hash", "digest", "value"}
    | {"plain", "plaintext", "raw", "string", "base", "b", "v", "pem"}
    | {"prod", "production", "staging", "dev", "sandbox"}
)
_PLACE_KEEPING_TOKEN = re.compile(
    r"(page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|skip|scroll|resume|resumption"
    r"|start|starting|after|before|forward|backward|change|version|revision|concurrency|idempotency|lock)token$"
)

_NOT_A_VALUE = re.compile(
    r"(?i)true|false|null|none|undefined|[01]|[*•x.\s]*|(\[(\w+ )?)?(redacted|filtered|hidden)\b.*"
    r"|<\w+>|\$?\{\{?[\w .]+\}\}?"
)
_COMPLAINT = re.compile(
    r"(?i)([a-z]{1,20}[_.-]){0,3}(required|invalid|missing|blank|expired|incorrect|mismatch|taken|too.?(short|long))"
    r"([_.-][a-z]{1,20}){0,3}\.?"
)
_CURSOR = re.compile(
    r'(?i)\{(?!.*(?:pass|secret|token"|key"))'
    r'(?:.*[,{])? ?"(?:offset|cursor|after|skip|page|last_?(?:object|id|row|seen))":'
)
_STORE = re.compile(r"(?i)(?:credentials?|secrets|passwords|tokens|api.?keys?)$")
_LABEL = re.compile(
    r"(?i:user|login|mail|name|id|type|kind|ur[il]|link|href|host|port|region|domain|provider|scheme|method|mode|status"
    r"|state|scopes?|role|title|label|description|version|date|time|created|updated|expires|etag|rev|cursor)$|(?:_a|A)t$"
)
_OPAQUE = re.compile(r"(?!\d{4}-\d\d-\d\dT)[\w+/=.~%:|-]{16,}")
_MIXED = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])")
_CLASS_CHANGE = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_PATH_OR_FILE = re.compile(r"^/?[a-z_-]{4,}/[\w-]*(?:/|$)|://|\.[a-z]{2,4}$")
_RANDOM_RUN = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z0-9]{12}")
_RARE_IN_WORDS = re.compile("(?i)[jqxz]|[^aeiouy]{5}|[bcfghkmpvw][bdfgkmvw]|[hiuwy][uwy]")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# How a stored password starts, as crypt and LDAP spell it.
CRYPT_START = re.compile(r"\$(?:[156y]|apr1|scrypt)\$")
_LDAP_SCHEME = r"(?:S?SHA(?:256|384|512)?|S?MD5|CRYPT|PBKDF2[\w-]{0,10})"
# Each shape is (text that it must hold, pattern). Group 1, if there is one, is the secret part.
# The prefixes are those that the issuers give their keys so that scanners can find them.
_SHAPES = tuple(
    (needle, re.compile(pattern))
    for needle, pattern in (
        ("eyJ", r"eyJ(?<![A-Za-z]eyJ)[\w-]{8,}+\.[\w-]*+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?"),
        ("_", r"gh(?<![A-Za-z]gh)[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"),
        ("glpat-", r"glpat-[\w-]{20,}"),
        ("xox", r"xox[abeoprs]-[A-Za-z0-9-]{10,}"),
        ("k_", r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
        ("_", r"\b(?:whsec|npm|hf|shpat|dop_v1)_[A-Za-z0-9]{30,}"),
        ("sk-", r"\bsk-(?=[\w-]{0,40}[A-Z])(?=[\w-]{0,40}\d)[\w-]{20,}"),
        ("IA", r"\bA[KS]IA[A-Z0-9]{16}\b"),
        ("AIza", r"\bAIza[\w-]{35}"),
        ("ya29.", r"ya29\.[\w-]{20,}"),
        ("SG.", r"\bSG\.[\w-]{20,}\.[\w-]{20,}"),
        ("$2", r"\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}"),
        ("$argon2", r"\$argon2(?:id|i|d)\$v=\d+\$[\w=,]{1,64}\$([A-Za-z0-9+/]{8,}\$[A-Za-z0-9+/]{16,})"),
        ("pbkdf2", r"pbkdf2[\w:-]{1,24}\$(?:\d+\$)?([\w./+]{1,64}\$[\w./+]{16,}=*)"),
        ("$", CRYPT_START.pattern + r"(?:rounds=\d+\$)?([\w./=,+]{1,64}\$[\w./+$]{20,})"),
        ("}", rf"\{{{_LDAP_SCHEME}\}}(?:\d+\$)?([\w./+$]{{20,}}=*)"),
        ("hooks.slack.com", r"hooks\.slack\.com/services/\w+/\w+/(\w{16,})"),
        ("/api/webhooks/", r"/api/webhooks/\d{17,20}/([\w-]{30,})"),
        ("reset", r"/(?:reset[_-]?password|password[_-]?reset)/([A-Za-z0-9]{20,}[\w-]*)"),
        ("passcode:", r"\npasscode:([^\r\n]{4,256})"),
        ("/bot", r"/bot\d{6,12}:([\w-]{30,})"),
        ("curl ", r"""\bcurl [^\n]{0,256}?(?<= )(?:-u|--user) ["']?[^\s:"']{0,128}:(?![$<])([^\s"']{8,256})"""),
        ("PRIVATE KEY", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*+([A-Za-z0-9+/=\s\\]{16,})"),
        ("earer ", r"\b[Bb]earer ((?=[\w.~+/-]{0,64}\d|[A-Za-z]{24})[\w.~+/-]{12,}=*)"),
        ("@", r"://[^\s/:@\"'<>]{0,128}:([^\s/@\"'<>]{1,256})@"),
    )
)
# One pass that nearly all text fails, before the shapes are tried in turn.
_MAY_HAVE_SHAPE = re.compile(
    r"eyJ|gh[pousr]_|github_pat_|glpat-|xox|k_live_|k_test_|whsec_|npm_|hf_|shpat_|dop_v1_|sk-|A[KS]IA|AIza|ya29\."
    r"|SG\.|\$2|\$argon2|pbkdf2|hooks\.slack|PRIVATE KEY|earer |://[^/@\s]{1,400}@"
    r"|/api/webhooks/\d{17}|/bot\d{6}|curl |passcode:|/reset[_-]?password/|/password[_-]?reset/"
    rf"|{CRYPT_START.pattern}|\{{{_LDAP_SCHEME}\}}"
)

# For `is_telling_word`: a piece of each shape, and a word of each name, that any module here takes for a credential's.
_SHAPE_WORD = re.compile(
    r"eyJ|gh[pousr]_|github_pat_|glpat-|xox|k_live_|k_test_|whsec_|npm_|hf_|shpat_|dop_v1_|sk-|A[KS]IA|AIza|ya29"
    r"|SG$|^2[aby]$|argon2|pbkdf2|^slack$|(?i:app[_-]?id)|/api/webhooks/\d{17}|/bot\d{6}|^curl$"
    rf"|^{_LDAP_SCHEME}$"
)
_TELLING_ENDINGS = (*_CREDENTIAL_ENDINGS, "key", "keys", "tokens", "bearer", "basic")
_TELLING_WORDS = (
    _CREDENTIAL_WORDS
    | _POSSIBLE_WORDS
    | _POSSIBLE_PAIRS
    | {"saml", "verifier", "codes", "connection", "word", "wd", "phrase", "code", "ticket", "protocol", "security"}
    | {"method", "reset", "confirm", "verify", "activate", "invite", "magic", "magiclink"}
)


def is_secret_name(name: str) -> bool:
    """Whether a header, parameter or member of this name holds a credential, whatever its value."""
    return name_strength(name) == "certain"


def looks_secret(text: str) -> bool:
    """Whether `text` holds something shaped like a credential: a JWT, an issuer's key, a password in a URL."""
    return next(shaped_secrets(text), None) is not None


@functools.lru_cache(maxsize=16384)
def name_strength(name: str) -> Strength:
    words = [word.lower() for word in _WORD.findall(name[-96:])]
    while len(words) > 1 and words[-1] in _TRAILERS:
        words.pop()
    if not words:
        return "none"
    last, pair = words[-1], "".join(words[-2:])
    if _PLACE_KEEPING_TOKEN.search(pair) or words[0] in ("has", "is", "requires"):
        return "none"
    if last.endswith(_CREDENTIAL_ENDINGS) or pair in _CREDENTIAL_ENDINGS or last in _CREDENTIAL_WORDS:
        return "certain"
    if last in _POSSIBLE_WORDS or pair in _POSSIBLE_PAIRS:
        return "possible"
    kind = re.fullmatch(r"(.+?)keys?", pair if last in ("key", "keys") else last)
    is_key = (kind and kind[1] not in _ADDRESSING_KEYS) or _NUMBERED_KEY.fullmatch(name)
    return "if random" if is_key or "appid" in (last, pair) else "none"


def holds_secret(name: str, value: str, *, answered: bool = False) -> bool:
    """Whether `value` is a credential, going by `name`. `answered` says that the server wrote it."""
    strength = name_strength(name)
    if strength == "none" or _NOT_A_VALUE.fullmatch(value):
        return False
    if strength == "if random":
        # `app_id` and `appId` refer to an app. In one word, it is what some services call their key.
        return _is_key(value) and not (name.lower().endswith("id") and name not in ("appid", "APPID") and is_id(value))
    # Sent under this very name it is a password, whatever it looks like. In an answer it is as often a result.
    if strength == "possible" and (name != "pass" or answered or len(value) < 6):
        return is_opaque(value) and not (name.lower().endswith("id") and _UUID.fullmatch(value))
    return not (answered and _is_prose(value))


def holds_inner_secret(parent: str, name: str, value: str, direct: bool) -> bool:
    """A member of `"credentials": {...}` is a secret unless it is a label. In a list of them, only a random one is."""
    if name == parent or not is_store(parent) or _LABEL.search(name) or _NOT_A_VALUE.fullmatch(value) or is_id(value):
        return False
    return is_random(value) or (
        direct and not parent.lower().endswith(("key", "keys", "tokens")) and not _is_prose(value)
    )


def is_opaque(value: str) -> bool:
    """Long, and made by a machine."""
    return _OPAQUE.fullmatch(value) is not None and (_MIXED.match(value) is not None or _has_random_letters(value))


def is_random(value: str) -> bool:
    """Opaque, and not merely words and numbers joined, as a slug or a storage key is."""
    return len(value) >= 20 and is_opaque(value) and bool(_RANDOM_RUN.search(value) or _has_random_letters(value))


def is_id(value: str) -> bool:
    """A UUID, or an id as MongoDB makes them."""
    return bool(_UUID.fullmatch(value) or re.fullmatch("[0-9a-f]{24}", value))


def is_cursor(text: str) -> bool:
    """Whether this JSON, or the JSON that this base64 holds, says where a page starts."""
    if text.startswith("eyJ") and "." not in text:
        with contextlib.suppress(ValueError):
            text = base64.urlsafe_b64decode(text + "==").decode()
    return _CURSOR.match(text) is not None


def is_telling_word(word: str) -> bool:
    """Whether this run of letters, digits and `+/_-` could be part of any name or shape that marks a credential."""
    if _SHAPE_WORD.search(word):
        return True
    return any(
        each in _TELLING_WORDS or each.endswith(_TELLING_ENDINGS) for each in map(str.lower, _WORD.findall(word))
    )


@functools.lru_cache(maxsize=1024)
def is_store(name: str) -> bool:
    return _STORE.search(name) is not None


def _is_key(value: str) -> bool:
    """A path, a file's name or words that are joined make no key, whatever random part they have."""
    if value.isdecimal():
        return len(value) >= 24  # No 64-bit id is as long.
    if not is_opaque(value) or _PATH_OR_FILE.search(value):
        return False
    is_jumbled = _MIXED.match(value) and not value.islower() and len(_CLASS_CHANGE.findall(value)) >= len(value) / 5
    return bool(is_jumbled or _RANDOM_RUN.search(value) or _UUID.fullmatch(value) or _has_random_letters(value))


def _has_random_letters(value: str) -> bool:
    """Words, even run together, have a vowel in every few letters, and no capital in every other."""
    letters = "".join(re.findall("[A-Za-z]{8,}", value))
    if len(letters) < 16:
        return False
    vowels, humps = sum(map(letters.lower().count, "aeiouy")), len(re.findall("[a-z][A-Z]|[A-Z]{2}[a-z]", letters))
    unspeakable = len(re.findall("(?i)[^aeiouy]{5}|q[^u]|[jvz][^aeiouy]", letters))
    is_one_case = re.fullmatch("[a-f]+|[A-F]+|[a-z]{24,}|[A-Z]{24,}", value) is not None
    signs = (
        (vowels < len(letters) * 0.28) + (humps >= len(letters) / 6) + (humps >= len(letters) / 4) + min(unspeakable, 2)
    )
    return is_one_case or signs >= 2 or len(_RARE_IN_WORDS.findall(letters)) >= len(letters) / 7


def may_have_shape(text: str) -> bool:
    return _MAY_HAVE_SHAPE.search(text) is not None


def shaped_secrets(text: str) -> Iterator[str]:
    if not may_have_shape(text):
        return
    for needle, shape in _SHAPES:
        if needle in text:
            for match in shape.finditer(text):
                if not _NOT_A_VALUE.fullmatch(value := match[match.lastindex or 0]):
                    yield value


def _is_prose(value: str) -> bool:
    # Servers file a complaint under the member at fault: {"password": ["This field is required."]}.
    words = value.split()
    if len(words) == 2 and words[0] == "Basic" and re.fullmatch(r"(?=.+[A-Z\d=])(?:[A-Za-z\d+/=]{4})+", words[1]):
        return False
    is_sentence = len(words) > 1 and words[0].isalpha() and not any(map(is_opaque, words))
    is_label = value.isalpha() and value.istitle() and name_strength(value) != "none"
    return is_sentence or is_label or _COMPLAINT.fullmatch(value) is not None
