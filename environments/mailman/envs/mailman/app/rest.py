"""What all resources share: errors, validation, pages and etags."""

import hashlib
from datetime import datetime, timedelta
from pprint import pformat

import re2

from soundstage import Fail

from .main import app

TITLES = {400: "400 Bad Request", 401: "401 Unauthorized", 404: "404 Not Found", 409: "409 Conflict"}
PAGING = {"count": "Page size. Send both count and page, or neither for all.", "page": "Page number, from 1."}

# Mailman's enumerations: class name, first value, and members.
ACTION = ("Action", 0, "hold reject discard accept defer")
DELIVERY_MODE = ("DeliveryMode", 1, "regular plaintext_digests mime_digests summary_digests")
DELIVERY_STATUS = ("DeliveryStatus", 1, "enabled by_user by_bounces by_moderator unknown")
ROLE = ("MemberRole", 1, "member owner moderator nonmember")
RESPONSE = ("ResponseAction", 0, "none respond_and_discard respond_and_continue")
POLICY = ("SubscriptionPolicy", 0, "open confirm moderate confirm_then_moderate")
CONFIG_ENUMS = {
    "archive_policy": ("ArchivePolicy", 0, "never private public"),
    "archive_rendering_mode": ("ArchiveRenderingMode", 1, "text markdown"),
    "autorespond_owner": RESPONSE,
    "autorespond_postings": RESPONSE,
    "autorespond_requests": RESPONSE,
    "default_member_action": ACTION,
    "default_nonmember_action": ACTION,
    "digest_volume_frequency": ("DigestFrequency", 0, "yearly monthly quarterly weekly daily"),
    "dmarc_mitigate_action": ("DMARCMitigateAction", 0, "no_mitigation munge_from wrap_message reject discard"),
    "filter_action": ("FilterAction", 0, "hold reject discard accept defer forward preserve"),
    "forward_unrecognized_bounces_to": ("UnrecognizedBounceDisposition", 0, "discard administrators site_owner"),
    "member_roster_visibility": ("RosterVisibility", 0, "public members moderators"),
    "newsgroup_moderation": ("NewsgroupModeration", 0, "none open_moderated moderated"),
    "personalize": ("Personalization", 0, "none individual full"),
    "reply_goes_to_list": ("ReplyToMunging", 0, "no_munging point_to_list explicit_header explicit_header_only"),
    "subscription_policy": POLICY,
    "unsubscription_policy": POLICY,
}
ENUMS = CONFIG_ENUMS | {
    "delivery_mode": DELIVERY_MODE,
    "delivery_status": DELIVERY_STATUS,
    "moderation_action": ACTION,
    "subscription_mode": ("SubscriptionMode", 1, "as_user as_address"),
}
CLOCKS = {"created_on", "created_at", "registered_on", "verified_on", "last_warning_sent"}
DURATIONS = {"autoresponse_grace_period", "bounce_info_stale_after", "bounce_you_are_disabled_warnings_interval"}


def error(status, description=None):
    return Fail(
        status, {"title": TITLES[status], "description": TITLES[status] if description is None else description}
    )


def crash():
    return Fail(500, {"title": "500 Internal Server Error"})


def no_route():
    """A missing parent stops the routing, and that 404 has no description."""
    return Fail(404, {"title": TITLES[404]})


def found(entity, parent=False):
    if entity is None:
        raise no_route() if parent else error(404)
    return entity


@app.before
def authenticate(call, store):
    if call.caller is None:
        raise error(401, "REST API authorization failed")


def link(call, path):
    return f"{call.origin}/3.1/{path}"


def created(call, path):
    return 201, b"", {"Location": link(call, path.replace(" ", "%20")), "Content-Type": "application/json"}


def now(call):
    return call.now.replace(tzinfo=None).isoformat(timespec="microseconds")


def setting(store, name):
    return store.get("setting", name)["value"]


class Verbatim:
    """Prints as the given text."""

    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return self.text


def native(name, value):
    """A JSON member as Mailman holds it in Python."""
    if value is None:
        return None
    if name == "entries":
        return [{key: native(key, item) for key, item in each.items()} for each in value]
    if name in ENUMS:
        kind, first, members = ENUMS[name]
        return Verbatim(f"<{kind}.{value}: {first + members.split().index(value)}>")
    if name in CLOCKS:
        return datetime.fromisoformat(value)
    if name in DURATIONS and value[:-1].isdigit():
        return timedelta(days=int(value[:-1]))
    return value


def tagged(resource):
    """The etag is a hash of the pretty-printed Python resource."""
    text = pformat({name: native(name, value) for name, value in resource.items()})
    return resource | {"http_etag": f'"{hashlib.sha1(text.encode("raw-unicode-escape")).hexdigest()}"'}


def invalid_query(name, why):
    return Fail(400, {"title": "Invalid parameter", "description": f'The "{name}" parameter is invalid. {why}'})


def query_integer(call, name):
    try:
        return int(call.query[name]) if name in call.query else None
    except ValueError:
        raise invalid_query(name, "The value must be an integer.") from None


def page_bounds(call):
    count, page = query_integer(call, "count"), query_integer(call, "page")
    if count is None and page is None:
        return 0, None
    if count is not None and count < 0:
        raise invalid_query("count should be a positive integer.", count)
    if count is not None and page is not None and page < 1:
        raise invalid_query("page should be greater than 0.", page)
    if count is None or page is None:  # Mailman crashes when given only one of them.
        raise crash()
    return (page - 1) * count, page * count


def collection(call, rows, view):
    """One page of rows. An empty page has no `entries`."""
    rows = list(rows)
    start, end = page_bounds(call)
    body = {"start": start, "total_size": len(rows)}
    if rows[start:end]:
        body["entries"] = [tagged(view(row)) for row in rows[start:end]]
    return tagged(body)


def arguments(call):
    """The query with the form or JSON body. A repeated name gives a list."""
    if "json" in call.headers.get("content-type", ""):
        try:
            return dict(call.json or {})
        except (ValueError, TypeError):
            call.refuse("The answer to a body that is not a JSON object is not known.")
    values = {}
    for name, value in [*call.query.pairs(), *call.form.pairs()]:
        values.setdefault(name, []).append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}


def validate(values, converters, required=(), prefix=""):
    """Convert the values. Unexpected names are reported first, then bad values, then missing ones."""
    if extra := sorted(set(values) - set(converters)):
        raise error(400, f"{prefix}Unexpected parameters: {', '.join(extra)}")
    result, problems = {}, []
    for name in sorted(values):
        try:
            result[name] = converters[name](values[name])
        except (ValueError, TypeError) as problem:
            problems.append(f'Invalid Parameter "{name}": {problem}.')
    if problems:
        raise error(400, prefix + " ".join(problems))
    if missing := sorted(set(required) - set(values)):
        raise error(400, f"{prefix}Missing Parameter: {', '.join(missing)}")
    return result


def boolean(value):
    if str(value).lower() in ("true", "yes", "on", "enabled", "enable"):
        return True
    if str(value).lower() in ("false", "no", "off", "disabled", "disable"):
        return False
    raise ValueError(f"Invalid boolean value: {value}")


def choice(enum, blank=False):
    def convert(value):
        if blank and value == "":
            return None
        if isinstance(value, list):
            raise ValueError("unhashable type: 'list'")
        if value not in enum[2].split():
            raise ValueError(f"Accepted Values are: {', '.join(enum[2].split())}")
        return value

    return convert


def one_of(enum, description=""):
    return {"type": "string", "enum": enum[2].split(), "description": description}


def strings(value):
    return value if isinstance(value, list) else [value] if value else []


def is_email(text):
    pattern = r"[-0-9a-zA-Z!#$%&'*+./=?_`{}~]+@[^\]\[()<>|:;^,\\\"\x00-\x20\x7f-\xff@.][^\]\[()<>|:;^,\\\"\x00-\x20@]*"
    return bool(re2.fullmatch(pattern, text)) and "." in text.partition("@")[2]


def email_or_pattern(value):
    value = str(value)
    if value.startswith("^"):
        try:
            re2.compile(value)
            return value
        except re2.error:
            pass
    elif is_email(value):
        return value
    raise ValueError(f"Expected a valid email address or regular expression, got {value or 'empty'}")


def email_address(value):
    if not is_email(str(value)):
        raise ValueError(f"Expected a valid email address, got {value}")
    return value


def email_or_user_id(value):
    value = str(value)
    if is_email(value):
        return value
    if re2.fullmatch("[0-9a-fA-F]{32}", value.replace("-", "")):
        return value.replace("-", "").lower()
    raise ValueError("")


def like(pattern, text):
    """SQLite's LIKE: `%` and `_` are wild, and only ASCII letters fold."""

    def fold(word):
        return "".join(letter.lower() if letter.isascii() else letter for letter in word)

    parts = [{"%": ".*", "_": "."}.get(letter) or re2.escape(letter) for letter in fold(pattern)]
    return bool(re2.fullmatch("".join(parts), fold(text)))
