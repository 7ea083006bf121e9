"""Pydantic's validation of request bodies, driven by the schemas that the application describes."""

import json
from datetime import UTC, datetime

import re2

from soundstage import Fail, Refuse

from . import rules
from .main import as_uuid, parse_time, time_text

BOOLEANS = dict.fromkeys(("1", "on", "t", "true", "y", "yes"), True)
BOOLEANS |= dict.fromkeys(("0", "off", "f", "false", "n", "no"), False)
BOUNDS = (
    ("minimum", "greater_than_equal", "ge", "greater than or equal to", lambda a, b: a >= b),
    ("exclusiveMinimum", "greater_than", "gt", "greater than", lambda a, b: a > b),
    ("maximum", "less_than_equal", "le", "less than or equal to", lambda a, b: a <= b),
)
SCHEDULE_LABELS = {
    "IntervalSchedule-Input": "function-after[validate_timezone(), IntervalSchedule]",
    "CronSchedule": "function-after[validate_timezone(), CronSchedule]",
    "RRuleSchedule": "RRuleSchedule",
}
NOT_AN_OBJECT = "Input should be a valid dictionary or object to extract fields from"


def reference(name):
    return {"$ref": name}


def invalid(errors, body):
    detail = {"exception_message": "Invalid request received.", "exception_detail": errors, "request_body": body}
    return Fail(422, detail)


def uuid_problem(text):
    """The words of Rust's uuid crate."""
    if len(text) > 45:
        return f"invalid length: found {len(text)}"
    for index, character in enumerate(text):
        if character not in "0123456789abcdefABCDEF-":
            return f"invalid character: found `{character}` at {index}"
    groups = text.split("-")
    if len(groups) == 1:
        return f"invalid length: found {len(text)}"
    if len(groups) != 5:
        return f"invalid group count: expected 5, found {len(groups)}"
    for index, (group, size) in enumerate(zip(groups, (8, 4, 4, 4, 12), strict=False)):
        if len(group) != size:
            return f"invalid group length in group {index}: expected {size}, found {len(group)}"
    return None


class Validator:
    """Gives each value in its coerced form, with only the members that were sent, and collects `errors`."""

    def __init__(self, store):
        self.store = store
        self.errors = []

    def fail(self, kind, loc, message, value, **context):
        error = {"type": kind, "loc": loc, "msg": message, "input": value}
        self.errors.append(error | ({"ctx": context} if context else {}))

    def check(self, schema, value, loc):
        if "$ref" in schema:
            name = schema["$ref"].split("/")[-1]
            schema = self.store.get("schema", name)["schema"]
            if "enum" not in schema:
                return self.model(name, schema, value, loc)
        if "anyOf" in schema:
            return self.union(schema["anyOf"], value, loc)
        if "enum" in schema:
            return self.choice(schema, value, loc)
        if "type" not in schema:
            return value
        kind = {"uuid": "uuid", "date-time": "moment"}.get(schema.get("format"), schema["type"])
        return getattr(self, kind)(schema, value, loc)

    def union(self, options, value, loc):
        kinds = [each for each in options if each.get("type") != "null"]
        if value is None and len(kinds) < len(options):
            return None
        if len(kinds) == 1:
            return self.check(kinds[0], value, loc)
        if "$ref" not in kinds[0]:
            return value  # Any JSON, or an interval, which has a rule of its own.
        errors = []
        for kind in kinds:
            attempt = Validator(self.store)
            result = attempt.check(kind, value, [*loc, SCHEDULE_LABELS[kind["$ref"].split("/")[-1]]])
            if not attempt.errors:
                return result
            errors += attempt.errors
        self.errors += errors
        return None

    def model(self, name, schema, value, loc):
        embedded = name.startswith("Body_")  # Separate FastAPI parameters.
        if embedded and not isinstance(value, dict):  # Each is then missing, and `limit` is a dependency, so first.
            for field in sorted(dict(schema["fields"]), key=lambda field: field != "limit"):
                self.fail("missing", [*loc, field], "Field required", None)
            return None
        if not isinstance(value, dict):
            return self.fail("model_attributes_type", loc, NOT_AN_OBJECT, value)
        value = rules.prepared(name, value)
        fields, result, before = dict(schema["fields"]), {}, len(self.errors)
        for field, field_schema in fields.items():
            if field in value:
                result[field] = self.field(name, field, field_schema, value[field], [*loc, field])
            elif field in schema.get("required", ()):
                self.fail("missing", [*loc, field], "Field required", None if embedded else value)
        if schema.get("additionalProperties") is False:
            for field in value:
                if field not in fields and field not in rules.DROPPED.get(name, ()):
                    self.fail("extra_forbidden", [*loc, field], "Extra inputs are not permitted", value[field])
        if len(self.errors) == before and name in rules.MODELS:
            self.apply(rules.MODELS[name], result, value, loc)
        return {field: each for field, each in result.items() if not (embedded and each is None)}

    def labels(self, labels, loc):
        """A label is a scalar; anything else fails each member of the union."""
        for key, value in labels.items():
            if not isinstance(value, (str, int, float)):
                for kind, label in (("boolean", "bool"), ("integer", "int"), ("number", "float"), ("string", "str")):
                    self.check({"type": kind}, value, [*loc, key, label])

    def field(self, model, field, schema, value, loc):
        before = len(self.errors)
        if field == "labels" and isinstance(value, dict):
            self.labels(value, loc)
        if (model, field) in rules.FIRST and isinstance(value, str):
            self.apply(rules.FIRST[model, field], value, value, loc)
            if len(self.errors) > before:
                return None
        result = self.check(schema, value, loc)
        present = result is not None or field == "interval"
        if len(self.errors) == before and present and (model, field) in rules.FIELDS:
            return self.apply(rules.FIELDS[model, field], result, value, loc)
        return result

    def apply(self, rule, result, value, loc):
        try:
            return rule(result, self.store)
        except rules.Mistyped as error:
            self.fail(error.args[0], loc, error.args[1], value, **error.args[2])
        except ValueError as error:
            self.fail("value_error", loc, f"Value error, {error}", value, error={})

    def choice(self, schema, value, loc):
        if value in schema["enum"]:
            return value
        *first, last = map(repr, schema["enum"])
        expected = f"{', '.join(first)} or {last}"
        kind = "enum" if "fields" in schema else "literal_error"
        self.fail(kind, loc, f"Input should be {expected}", value, expected=expected)
        return None

    def string(self, schema, value, loc):
        longest, pattern = schema.get("maxLength"), schema.get("pattern")
        if not isinstance(value, str):
            self.fail("string_type", loc, "Input should be a valid string", value)
        elif longest and len(value) > longest:
            message = f"Value should have at most {longest} items after validation, not {len(value)}"
            context = {"field_type": "Value", "max_length": longest, "actual_length": len(value)}
            self.fail("too_long", loc, message, value, **context)
        elif pattern and not re2.search(pattern, value):
            message = f"String should match pattern '{pattern}'"
            self.fail("string_pattern_mismatch", loc, message, value, pattern=pattern)
        return value

    def boolean(self, schema, value, loc):
        if isinstance(value, (int, float)) and value in (0, 1):
            return bool(value)
        if isinstance(value, str) and value.lower() in BOOLEANS:
            return BOOLEANS[value.lower()]
        if isinstance(value, (str, int)):
            return self.fail("bool_parsing", loc, "Input should be a valid boolean, unable to interpret input", value)
        self.fail("bool_type", loc, "Input should be a valid boolean", value)
        return None

    def integer(self, schema, value, loc):
        words = "Input should be a valid integer"
        if not isinstance(value, (str, int, float)):
            return self.fail("int_type", loc, words, value)
        if isinstance(value, str) and not re2.fullmatch(r"\s*[+-]?\d+(\.0+)?\s*", value):
            return self.fail("int_parsing", loc, f"{words}, unable to parse string as an integer", value)
        if isinstance(value, float) and not value.is_integer():
            return self.fail("int_from_float", loc, f"{words}, got a number with a fractional part", value)
        return self.bounded(schema, int(value.split(".")[0] if isinstance(value, str) else value), value, loc)

    def number(self, schema, value, loc):
        words = "Input should be a valid number"
        try:
            return self.bounded(schema, float(value), value, loc)
        except TypeError:
            self.fail("float_type", loc, words, value)
        except ValueError:
            self.fail("float_parsing", loc, f"{words}, unable to parse string as a number", value)

    def bounded(self, schema, number, value, loc):
        for key, kind, name, words, holds in BOUNDS:
            if key in schema and not holds(number, schema[key]):
                bound = type(number)(schema[key])
                self.fail(kind, loc, f"Input should be {words} {int(bound)}", value, **{name: bound})
        return number

    def array(self, schema, value, loc):
        if not isinstance(value, list):
            return self.fail("list_type", loc, "Input should be a valid list", value)
        if schema.get("minItems") and not value:
            message = "List should have at least 1 item after validation, not 0"
            return self.fail("too_short", loc, message, value, field_type="List", min_length=1, actual_length=0)
        return [self.check(schema["items"], each, [*loc, index]) for index, each in enumerate(value)]

    def object(self, schema, value, loc):
        if not isinstance(value, dict):
            self.fail("dict_type", loc, "Input should be a valid dictionary", value)
        return value

    def uuid(self, schema, value, loc):
        if not isinstance(value, str):
            return self.fail("uuid_type", loc, "UUID input should be a string, bytes or UUID object", value)
        if problem := None if as_uuid(value) else uuid_problem(value):
            return self.fail("uuid_parsing", loc, f"Input should be a valid UUID, {problem}", value, error=problem)
        return as_uuid(value)

    def moment(self, schema, value, loc):
        if isinstance(value, (int, float)) and not isinstance(value, bool):
            return time_text(datetime.fromtimestamp(value, UTC))
        if not isinstance(value, str):
            return self.fail("datetime_type", loc, "Input should be a valid datetime", value)
        try:
            return time_text(parse_time(value))
        except ValueError:
            if not re2.search(r"\d", value):
                return self.fail("value_error", loc, f"Value error, Unable to parse string [{value}]", value, error={})
            raise Refuse("How this time is read is not known.") from None


def sent_json(call):
    try:
        return json.loads(call.body) if call.body else None
    except json.JSONDecodeError as error:
        detail = {"type": "json_invalid", "loc": ["body", error.pos], "msg": "JSON decode error", "input": {}}
        raise invalid([detail | {"ctx": {"error": error.msg}}], error.doc) from None


def body(call, store, model, many=False):
    """The request's validated body: one `model`, or a list of them."""
    sent, validator = sent_json(call), Validator(store)
    if model.startswith("Body_"):
        result = validator.check(reference(model), {} if sent is None else sent, ["body"])
    elif sent is None:
        result = validator.fail("missing", ["body"], "Field required", None)
    else:
        schema = {"type": "array", "items": reference(model)} if many else reference(model)
        result = validator.check(schema, sent, ["body"])
    if validator.errors:
        raise invalid(validator.errors, sent)
    return result
