"""Prefect's own validators, which its schemas do not show. Each gives the value or raises ValueError."""

import re2

from soundstage import Refuse

CRON_ALIASES = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
CRON_FIELDS = ((0, 59, ()), (0, 23, ()), (1, 31, ("l",)), (1, 12, MONTHS), (0, 7, WEEKDAYS), (0, 59, ()))
FREQUENCIES = "YEARLY|MONTHLY|WEEKLY|DAILY|HOURLY|MINUTELY|SECONDLY"


class Mistyped(Exception):
    """One of pydantic's own errors: its type, message and context."""


def prepared(model, value):
    """What the validators that run first make of a body."""
    if model == "DeploymentCreate":
        return {"parameters": {}} | value
    if model in ("DeploymentFlowRunCreate", "FlowRunCreate") and not value.get("name"):
        return {name: each for name, each in value.items() if name != "name"}  # One is generated.
    return value


def not_blank(name, store):
    if not name.strip("' \""):
        raise ValueError("name cannot be an empty string")
    return name


def variable_name(name, store):
    if not re2.fullmatch("[a-z0-9_-]*", name):
        raise ValueError("Variable name must only contain lowercase letters, numbers, and dashes or underscores.")
    return name


def is_cron_part(part, low, high, names):
    match = re2.fullmatch(r"(?:[*?]|(\w+)(?:-(\w+))?)(?:/0*[1-9]\d*|#[1-5])?", part)
    return bool(match) and all(
        each is None or each in names or (each.isdigit() and low <= int(each) <= high) for each in match.groups()
    )


def cron(text, store):
    fields = text.lower().split()
    valid = len(fields) in (5, 6) and all(
        is_cron_part(part, *bounds)
        for field, bounds in zip(fields, CRON_FIELDS, strict=False)
        for part in field.split(",")
    )
    if not valid and text.lower() not in CRON_ALIASES:
        raise ValueError(f'Invalid cron string: "{text}"')
    return text


def interval(value, store):
    """Seconds, from a number or an ISO 8601 duration."""
    if isinstance(value, str):
        match = re2.fullmatch(r"P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?", value)
        if not match and not re2.search(r"^[+-]?[P\d]", value):
            problem = "invalid digit in duration" if value else "input is too short"
            raise Mistyped("time_delta_parsing", f"Input should be a valid timedelta, {problem}", {"error": problem})
        if not match:
            raise Refuse("How this interval is read is not known.")
        value = sum(
            int(each or 0) * unit for each, unit in zip(match.groups(), (604800, 86400, 3600, 60, 1), strict=False)
        )
    if not isinstance(value, (int, float)):
        raise Mistyped("time_delta_type", "Input should be a valid timedelta", {})
    if value <= 0:
        raise ValueError("interval must be positive")
    return float(value)


def rrule(text, store):
    if re2.search(f"FREQ=({FREQUENCIES})(;|$|\\s)", text):
        return text
    if not text.strip():
        raise ValueError(f'Invalid RRule string "{text}": empty string')
    if not re2.search("[=:]", text):
        raise ValueError(f'Invalid RRule string "{text}": not enough values to unpack (expected 2, got 1)')
    raise Refuse("How this recurrence rule is read is not known.")


def known_timezone(schedule, store):
    zones = dict(store.get("schema", "RRuleSchedule")["schema"]["fields"])["timezone"]["anyOf"][0]["pattern"]
    zone = schedule.get("timezone")
    if zone and zone not in zones.split("|"):
        raise ValueError(f'Invalid timezone: "{zone}" (specify in IANA tzdata format, for example, America/New_York)')


FIRST = {("WorkPoolCreate", "name"): not_blank}  # These run before the schema's own checks.
FIELDS = {
    ("VariableCreate", "name"): variable_name,
    ("VariableUpdate", "name"): variable_name,
    ("CronSchedule", "cron"): cron,
    ("IntervalSchedule-Input", "interval"): interval,
    ("RRuleSchedule", "rrule"): rrule,
}
MODELS = {"CronSchedule": known_timezone, "IntervalSchedule-Input": known_timezone}
# Members that older clients send, and that are dropped without complaint.
DROPPED = {"StateCreate": ("id", "timestamp")}
