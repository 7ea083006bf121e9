"""How Waterline coerces and validates values."""

import re2

from soundstage import Refuse

from .errors import Invalid, WrongType
from .models import MODELS

NUMERIC = re2.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
HEXADECIMAL = re2.compile(r"0[xX][0-9a-fA-F]+")
ATOM = r"[\pL0-9!#$%&'*+/=?^_`{|}~-]+"
EMAIL = re2.compile(rf"{ATOM}(\.{ATOM})*@([\pL0-9]([\pL0-9-]*[\pL0-9])?\.)+\pL{{2,}}")
BASE = {"string": "", "number": 0, "boolean": False, "json": None}
BASE_WORDS = {"string": "`''` (empty string)", "number": "`0` (zero)", "boolean": "`false`"}
KINDS = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "dictionary"}
MAX_SAFE = 2**53 - 1


def tidy(number):
    """JavaScript has one kind of number: 12.0 is 12."""
    return int(number) if isinstance(number, float) and number.is_integer() and abs(number) < 1e21 else number


def to_number(text):
    if HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    return tidy(float(text)) if NUMERIC.fullmatch(text) else None


def inspect(value):
    """Node's util.inspect, for short values."""
    if isinstance(value, str):
        quote = next((each for each in "'\"`" if each not in value), "'")
        return quote + value.replace("\\", "\\\\").replace("\n", "\\n") + quote
    if isinstance(value, list):
        return f"[ {', '.join(map(inspect, value))} ]" if value else "[]"
    if isinstance(value, dict):
        pairs = (f"{key if key.isidentifier() else inspect(key)}: {inspect(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    return "null" if value is None else str(tidy(value)).lower()


def coerce(kind, value):
    """rttc's loose validation."""
    scalar = isinstance(value, (str, int, float))
    if kind == "json":
        return value
    if kind == "string" and scalar:
        return value if isinstance(value, str) else inspect(value)
    if kind == "number" and scalar:
        number = to_number(value) if isinstance(value, str) else tidy(value + 0)
        if number is not None:
            return number
    if kind == "boolean" and value in (True, False, "true", "false", "1", "0"):
        return value in (True, "true", "1")
    raise Invalid(
        f"1 error validating value: \n • Specified value (a {KINDS.get(type(value), 'null')}: {inspect(value)}) "
        f"doesn't match the expected type: '{kind}'"
    )


def primary_key(value):
    if isinstance(value, str):
        if not (value.isascii() and value.isdigit()):
            raise Invalid(
                f"Instead of a number, the provided value (`{inspect(value)}`) is a string, and it cannot be coerced "
                "into a valid primary key value automatically (contains characters other than numerals 0-9).  To "
                "resolve this error, pass in a valid base-10, non-zero, positive integer instead.  (Or if you must "
                "use strings, then change the relevant model's pk attribute from `type: 'number'` to "
                "`type: 'string'`.)"
            )
        value = int(value)
    if type(value) not in (int, float):
        raise Invalid(f"Instead of a number (the expected pk type), got: {inspect(value)}")
    value = tidy(value)
    if value == 0:
        raise Invalid("Cannot use zero (0) as a primary key value.")
    if value < 0:
        raise Invalid(f"Cannot use a negative number ({value}) as a primary key value.")
    if isinstance(value, float):
        raise Invalid(f"Cannot use a floating point number ({value}) as a primary key value.")
    if value > MAX_SAFE:
        raise Refuse("The error for an id this large was never seen.")
    return value


def collection_value(name, value):
    try:
        return [primary_key(each) for each in (value if isinstance(value, list) else [value])]
    except Invalid:
        raise Invalid(
            f"If specified, expected `{name}` to be an array of ids (representing the records to associate).  "
            f"But instead, got: {inspect(value)}"
        ) from None


def link_value(name, spec, value):
    if value is None:
        if spec.get("required"):
            raise Invalid(f"Cannot set `null` for required association (`{name}`).")
        return None
    try:
        return primary_key(value)  # Nothing checks that the row exists.
    except Invalid as error:
        raise Invalid(
            "Expecting an id representing the associated record, or `null` to indicate there will be no associated "
            f"record.  But the specified value is not a valid `{name}`.  {error.details}"
        ) from None


def null_complaint(name, spec):
    note = (
        "Also note: Since this attribute does not define a `defaultsTo`, the base value will be used as an implicit "
        f"default if `{name}` is omitted when creating a record."
    )
    return (
        f"Specified value (`null`) is not a valid `{name}`.  Even though this attribute is optional, it still does "
        f"not allow `null` to be explicitly set, because `null` is not valid vs. the expected type: '{spec['type']}'.  "
        'Instead, to indicate "voidness", please set the value for this attribute to the base value for its type, '
        f"{BASE_WORDS[spec['type']]}.  Or, if you specifically need to save `null`, then change this attribute to "
        f"either `type: 'json'` or `type: 'ref'`.  {'' if 'defaultsTo' in spec else note}"
    )


def broken_rule(spec, value):
    if value == "":  # The empty string passes every rule, even the whitelist.
        return None
    if "isIn" in spec and value not in spec["isIn"]:
        return f"was not in the configured whitelist ({', '.join(spec['isIn'])})"
    if "min" in spec and value < spec["min"]:
        return f"was less than the configured minimum ({spec['min']})"
    if "isEmail" in spec and not (len(value.partition("@")[0]) <= 64 and EMAIL.fullmatch(value)):
        return "was not a valid email address."
    return None


def plain_value(name, spec, value):
    if value is None and (spec.get("allowNull") or spec["type"] == "json"):
        return None
    if value is None and not spec.get("required"):
        raise WrongType(null_complaint(name, spec))
    try:
        value = coerce(spec["type"], value)
    except Invalid as error:
        raise WrongType(f"Specified value is not a valid `{name}`.  {error.details}") from None
    if value == "" and spec.get("required"):
        raise Invalid('Cannot set "" (empty string) for a required attribute.')
    if rule := broken_rule(spec, value):
        raise Invalid(f"Violated one or more validation rules:\n  • Value ({inspect(value)}) {rule}\n")
    return value


def checked_value(name, spec, value):
    if name == "id":
        try:
            return primary_key(value)
        except Invalid as error:
            raise Invalid(f"Invalid primary key value.  {error.details}") from None
    if "collection" in spec:
        return collection_value(name, value)
    return link_value(name, spec, value) if "model" in spec else plain_value(name, spec, value)


def checked_values(model, sent, code):
    """Validate in the order sent. Unknown attributes are dropped."""
    values = {}
    for name, value in sent.items():
        if name in MODELS[model]:
            try:
                values[name] = checked_value(name, MODELS[model][name], value)
            except Invalid as error:
                lead = "Could not use specified"
                if code == "E_INVALID_NEW_RECORD" and isinstance(error, WrongType):
                    lead = "New record contains the wrong type of data for property"
                raise Invalid(f"{lead} `{name}`.  {error.details}", code) from None
    return values


def new_record(model, sent):
    values = checked_values(model, sent, "E_INVALID_NEW_RECORD")
    for name, spec in MODELS[model].items():
        if name in values or name == "id" or "stamp" in spec or "collection" in spec:
            continue
        if spec.get("required"):
            expected = spec["type"] + (f" (the id of a {spec['model']})" if "model" in spec else "")
            raise Invalid(
                f"Missing value for required attribute `{name}`.  Expected a {expected}, but instead, got: undefined",
                "E_INVALID_NEW_RECORD",
            )
        nullable = "model" in spec or spec.get("allowNull")
        values[name] = None if nullable else spec.get("defaultsTo", BASE[spec["type"]])
    return values
