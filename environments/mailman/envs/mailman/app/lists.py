"""Domains, mailing lists, their settings and their bans."""

from urllib.parse import quote

import re2

from .main import app
from .people import ensure_user, user_page
from .rest import (
    CONFIG_ENUMS,
    DURATIONS,
    PAGING,
    arguments,
    boolean,
    choice,
    collection,
    crash,
    created,
    email_or_pattern,
    error,
    found,
    invalid_query,
    is_email,
    link,
    now,
    one_of,
    setting,
    strings,
    tagged,
    validate,
)

LIST_ID = {"list_id": "The list's id (team.example.org) or posting address (team@example.org)."}
STYLES = {
    "legacy-default": {},
    "legacy-announce": {"allow_list_posts": False},
    "private-default": {
        "advertised": False,
        "archive_policy": "private",
        "first_strip_reply_to": None,
        "reply_goes_to_list": None,
        "reply_to_address": None,
        "subscription_policy": "confirm_then_moderate",
    },
}
READ_ONLY = {
    "bounces_address",
    "created_at",
    "digest_last_sent_at",
    "fqdn_listname",
    "join_address",
    "last_post_at",
    "leave_address",
    "list_name",
    "mail_host",
    "next_digest_number",
    "no_reply_address",
    "owner_address",
    "post_id",
    "posting_address",
    "request_address",
    "usenet_watermark",
    "volume",
}
LANGUAGES = {
    "ar",
    "ast",
    "bg",
    "ca",
    "cs",
    "da",
    "de",
    "el",
    "en",
    "eo",
    "es",
    "et",
    "eu",
    "fi",
    "fr",
    "gl",
    "he",
    "hr",
    "hu",
    "ia",
    "it",
    "ja",
    "ko",
    "lt",
    "nl",
    "no",
    "pl",
    "pt",
    "pt_BR",
    "ro",
    "ru",
    "sk",
    "sl",
    "sr",
    "sv",
    "tr",
    "uk",
    "vi",
    "zh_CN",
    "zh_TW",
}


@app.get("/3.1/system/versions", ignore=["*"])
def get_versions(call, store):
    """Read the versions of Mailman, Python and the API."""
    return tagged(setting(store, "system/versions") | {"self_link": link(call, "system/versions")})


def domain_of(call, store, parent=False):
    return found(store.get("domain", call.path["mail_host"]), parent)


def domain_view(call, domain):
    fields = {name: domain[name] for name in ("alias_domain", "description", "mail_host", "base_url")}
    return fields | {"self_link": link(call, f"domains/{domain['mail_host']}")}


@app.get("/3.1/domains", parameters=PAGING, ignore=["*"])
def list_domains(call, store):
    """List mail domains, by host name."""
    return collection(call, store.find("domain").sort_by("mail_host"), lambda row: domain_view(call, row))


@app.get("/3.1/domains/{mail_host}", ignore=["*"])
def get_domain(call, store):
    """Read a domain."""
    return tagged(domain_view(call, domain_of(call, store)))


@app.post("/3.1/domains")
def create_domain(call, store):
    """Create the domain `mail_host`, with an optional `description`, `alias_domain` and `owner` (an email)."""
    converters = {"mail_host": str, "description": str, "alias_domain": str, "owner": strings, "base_url": str}
    values = validate(arguments(call), converters, ["mail_host"])
    if store.get("domain", values["mail_host"]):
        raise error(400, f"Duplicate email host: {values['mail_host']}")
    owners = [ensure_user(call, store, email)["user"] for email in values.pop("owner", [])]
    store.put("domain", {"alias_domain": None, "description": None, "base_url": None, "owners": owners} | values)
    return created(call, f"domains/{values['mail_host']}")


@app.patch("/3.1/domains/{mail_host}")
def update_domain(call, store):
    """Change a domain's `description` or `alias_domain`."""
    domain = store.get("domain", call.path["mail_host"])
    if domain is None:  # Mailman goes on after its 404, and crashes.
        raise crash()
    store.update(domain, validate(arguments(call), {"description": str, "alias_domain": str, "base_url": str}))


@app.delete("/3.1/domains/{mail_host}", ignore=["*"])
def delete_domain(call, store):
    """Delete a domain, with all its lists and their memberships."""
    store.delete(domain_of(call, store))


@app.get("/3.1/domains/{mail_host}/owners", parameters=PAGING, ignore=["*"])
def list_domain_owners(call, store):
    """List the users who own a domain."""
    return user_page(call, store, store.follow(domain_of(call, store, True), "owners"))


def list_of(call, store, parent=True):
    return found(store.get("list", call.path["list_id"].replace("@", ".", 1)), parent)


def list_view(call, store, row):
    names = [
        "advertised",
        "display_name",
        "fqdn_listname",
        "list_id",
        "list_name",
        "mail_host",
        "volume",
        "description",
    ]
    count = len(store.find("member", list_id=row["list_id"], role="member"))
    return {name: row[name] for name in names} | {
        "member_count": count,
        "self_link": link(call, f"lists/{row['list_id']}"),
    }


def list_page(call, store, rows):
    flag = call.query.get("advertised", "false")
    if flag in ("true", "True", "t", "yes", "y", "1", "on", ""):
        rows = rows.where(lambda row: row["advertised"])
    elif flag not in ("false", "False", "f", "no", "n", "0", "off"):
        raise invalid_query("advertised", 'The value of the parameter must be "true" or "false".')
    return collection(call, rows.sort_by("list_id"), lambda row: list_view(call, store, row))


@app.get("/3.1/lists", parameters=PAGING, ignore=["*"])
def list_lists(call, store):
    """List mailing lists, by id. `advertised=true` keeps only the advertised ones; `false` does not filter."""
    return list_page(call, store, store.find("list"))


@app.get("/3.1/domains/{mail_host}/lists", parameters=PAGING, ignore=["*"])
def list_domain_lists(call, store):
    """List a domain's mailing lists. `advertised=true` keeps only the advertised ones."""
    return list_page(call, store, store.find("list", mail_host=domain_of(call, store, True)["mail_host"]))


@app.get("/3.1/lists/styles", ignore=["*"])
def list_styles(call, store):
    """List the styles that a new list can have."""
    return tagged(setting(store, "lists/styles"))


@app.get("/3.1/lists/{list_id}", parameters=LIST_ID, ignore=["*"])
def get_list(call, store):
    """Read a list's summary."""
    return tagged(list_view(call, store, list_of(call, store, False)))


def new_list(call, store, name, host):
    address = f"{name}@{host}"
    row = setting(store, "list_defaults") | {
        "list_id": f"{name}.{host}",
        "list_name": name,
        "mail_host": host,
        "fqdn_listname": address,
        "posting_address": address,
        "no_reply_address": f"noreply@{host}",
        "created_at": now(call),
        "display_name": name.capitalize(),
        "subject_prefix": f"[{name.capitalize()}] ",
        "description": "",
        "send_welcome_message": True,
    }
    return row | {
        f"{kind}_address": f"{name}-{kind}@{host}" for kind in ["bounces", "join", "leave", "owner", "request"]
    }


@app.post("/3.1/lists")
def create_list(call, store):
    """Create the list `fqdn_listname` (name@domain) in an existing domain. `style_name` defaults to legacy-default."""
    values = validate(arguments(call), {"fqdn_listname": str, "style_name": str}, ["fqdn_listname"])
    if not is_email(values["fqdn_listname"]):
        raise error(400, f"Invalid list posting address: {values['fqdn_listname']}")
    name, _, host = values["fqdn_listname"].partition("@")
    name = name.lower()
    if not re2.fullmatch(r"[-_.+=!$*{}~0-9a-z]+", name) or "!" in name:
        raise error(400, f"Invalid list name: {name}")
    if not store.get("domain", host):
        raise error(400, f"Domain does not exist: {host}")
    if store.get("list", f"{name}.{host}"):
        raise error(400, "Mailing list exists")
    # An unknown style is accepted, and leaves the list without settings.
    unstyled = {"unstyled": True, "advertised": None, "description": None, "volume": None}
    style = STYLES.get(values.get("style_name", "legacy-default"), unstyled)
    store.put("list", new_list(call, store, name, host) | style)
    return created(call, f"lists/{name}.{host}")


@app.delete("/3.1/lists/{list_id}", parameters=LIST_ID, ignore=["*"])
def delete_list(call, store):
    """Delete a list, with its memberships and bans."""
    store.delete(list_of(call, store, False))


def single_line(value):
    if "\n" in str(value):
        raise ValueError(f"This value must be a single line: {value}")
    return str(value)


def non_negative(value):
    if int(value) < 0:
        raise ValueError(f"Expected a non-negative integer: {value}")
    return int(value)


def duration(value):
    if not re2.fullmatch(r"\d+[dw]", str(value)):
        raise ValueError("")
    return f"{int(value[:-1]) * (7 if value[-1] == 'w' else 1)}d"


def language(value):
    if value not in LANGUAGES:
        raise error(400, "Unexpected parameters: preferred_language")
    return value


def aliases(value):
    for alias in strings(value):
        if "@" not in alias and not alias.startswith("^"):
            raise error(400, alias)
    return sorted(each.lower() for each in strings(value))


def pipeline(value):
    if value not in ("default-posting-pipeline", "default-owner-pipeline", "virgin"):
        raise ValueError(f"Unknown pipeline: {value}")
    return value


def config_converter(name, default):
    special = {
        "description": single_line,
        "max_message_size": non_negative,
        "max_num_recipients": non_negative,
        "max_days_to_hold": non_negative,
        "preferred_language": language,
        "posting_pipeline": pipeline,
        "acceptable_aliases": aliases,
    }
    if name in special:
        return special[name]
    if name in CONFIG_ENUMS:
        return choice(CONFIG_ENUMS[name])
    if name in DURATIONS:
        return duration
    if name.endswith("_these_nonmembers") or name == "dmarc_addresses":
        return lambda value: [email_or_pattern(each) for each in strings(value)]
    return {bool: boolean, int: int, float: float, list: strings}.get(type(default), str)


def config_of(call, store):
    row = list_of(call, store)
    if row.get("unstyled"):
        raise crash()
    return {name: row[name] for name in setting(store, "list_defaults")}


@app.get("/3.1/lists/{list_id}/config", parameters=LIST_ID, ignore=["*"])
def get_list_config(call, store):
    """Read all of a list's settings."""
    return tagged(config_of(call, store))


@app.get("/3.1/lists/{list_id}/config/{name}", parameters=LIST_ID, ignore=["*"])
def get_list_setting(call, store):
    """Read one of a list's settings, by its name."""
    config, name = config_of(call, store), call.path["name"]
    if name not in config:
        raise error(404, f"Unknown attribute: {name}")
    return tagged({name: config[name]})


CONFIG_HELP = {name: one_of(enum) for name, enum in CONFIG_ENUMS.items()} | {
    "max_message_size": "In KB; 0 for no limit.",
    "*": "Any writable setting that get_list_config shows.",
}


@app.patch("/3.1/lists/{list_id}/config", parameters=LIST_ID | CONFIG_HELP)
def update_list_config(call, store):
    """Change some of a list's settings, named as get_list_config shows them. Durations are spelled `7d`."""
    row, values, defaults = list_of(call, store), arguments(call), setting(store, "list_defaults")
    for name in values:
        if name not in defaults:
            raise error(400, f"Unknown attribute: {name}")
        if name in READ_ONLY:
            raise error(400, f"Read-only attribute: {name}")
    if "moderator_password" in values:
        call.refuse("Moderator passwords are not modelled.")
    store.update(row, validate(values, {name: config_converter(name, defaults[name]) for name in values}))


def is_banned(store, list_id, email):
    """Site-wide bans count on every list. A ban that starts with ^ is a pattern."""
    bans = [*store.find("global_ban"), *(store.find("ban", list_id=list_id) if list_id else [])]
    return any(
        text == email or (text.startswith("^") and re2.match("(?i)" + text, email))
        for text in (ban["email"] for ban in bans)
    )


def ban_path(list_id, email):
    spelled = quote(email, safe="") if email.startswith("^") else email
    return f"lists/{list_id}/bans/{spelled}" if list_id else f"bans/{spelled}"


def ban_view(call, list_id, email):
    view = {"email": email, "self_link": link(call, ban_path(list_id, email))}
    return view | {"list_id": list_id} if list_id else view


def ban_scope(call, store):
    return list_of(call, store)["list_id"] if "list_id" in call.path else None


def banned_in_path(call, store):
    list_id, email = ban_scope(call, store), call.path["email"]
    if not is_banned(store, list_id, email):
        raise error(404, f"Email is not banned: {email}")
    return list_id, email


@app.get("/3.1/bans", name="list_global_bans", summary="List the site-wide bans.", parameters=PAGING, ignore=["*"])
@app.get("/3.1/lists/{list_id}/bans", parameters=LIST_ID | PAGING, ignore=["*"])
def list_bans(call, store):
    """List a list's own bans."""
    list_id = ban_scope(call, store)
    bans = store.find("ban", list_id=list_id) if list_id else store.find("global_ban")
    return collection(call, sorted(ban["email"] for ban in bans), lambda email: ban_view(call, list_id, email))


@app.post("/3.1/bans", name="create_global_ban", summary="Ban `email` (or a ^pattern) from every list.")
@app.post("/3.1/lists/{list_id}/bans", parameters=LIST_ID)
def create_ban(call, store):
    """Ban `email` (or a ^pattern) from joining a list. It does not remove a present member."""
    list_id = ban_scope(call, store)
    email = validate(arguments(call), {"email": email_or_pattern}, ["email"])["email"]
    if is_banned(store, list_id, email):
        raise error(400, "Address is already banned")
    if list_id:
        store.put("ban", {"list_id": list_id, "email": email})
    else:
        store.put("global_ban", {"email": email})
    return created(call, ban_path(list_id, email))


@app.get("/3.1/bans/{email}", name="get_global_ban", summary="Read a site-wide ban.", ignore=["*"])
@app.get("/3.1/lists/{list_id}/bans/{email}", parameters=LIST_ID, ignore=["*"])
def get_ban(call, store):
    """Tell whether an address is banned from a list: 404 if not."""
    return tagged(ban_view(call, *banned_in_path(call, store)))


@app.delete("/3.1/bans/{email}", name="delete_global_ban", summary="Lift a site-wide ban.", ignore=["*"])
@app.delete("/3.1/lists/{list_id}/bans/{email}", parameters=LIST_ID, ignore=["*"])
def delete_ban(call, store):
    """Lift a list's ban."""
    list_id, email = banned_in_path(call, store)
    if ban := store.get("ban", list_id, email) if list_id else store.get("global_ban", email):
        store.delete(ban)


@app.route(["PATCH", "PUT", "POST"], "/3.1/lists/{list_id}", tool=False)
def list_method_not_allowed(call, store):
    """Settings are changed under /config."""
    return 405, {"title": "405 Method Not Allowed"}
