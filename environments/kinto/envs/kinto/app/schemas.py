"""JSON Schema validation, in the words of Python's `jsonschema`."""

import operator

import re2

from soundstage import Refuse

from .errors import invalid
from .jsonb import rank

TYPES = {
    "object": dict,
    "array": list,
    "string": str,
    "boolean": bool,
    "null": type(None),
    "number": (int, float),
    "integer": int,
}
BOUNDS = {
    "minimum": (operator.lt, "less than the minimum"),
    "maximum": (operator.gt, "greater than the maximum"),
    "exclusiveMinimum": (operator.le, "less than or equal to the minimum"),
    "exclusiveMaximum": (operator.ge, "greater than or equal to the maximum"),
}
SIZES = {"minLength": str, "maxLength": str, "minItems": list, "maxItems": list}
UNSUPPORTED = {
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "contains",
    "dependencies",
    "patternProperties",
    "propertyNames",
    "multipleOf",
    "minProperties",
    "maxProperties",
    "additionalItems",
}
OWN_FIELDS = ("id", "last_modified", "schema")


def listed(value):
    return value if isinstance(value, list) else [value]


def is_type(value, name):
    if isinstance(value, bool):
        return name == "boolean"
    if name == "integer" and isinstance(value, float):
        return value.is_integer()
    return isinstance(value, TYPES[name])


def size_complaint(word, rule, value):
    if word.startswith("min") and len(value) < rule:
        return f"{value!r} " + ("should be non-empty" if rule == 1 else "is too short")
    if word.startswith("max") and len(value) > rule:
        return f"{value!r} " + ("is expected to be empty" if rule == 0 else "is too long")
    return None


def object_complaint(word, rule, value, schema):
    if word == "required":
        return next((f"{name!r} is a required property" for name in rule if name not in value), None)
    extra = sorted(set(value) - set(schema.get("properties", {})))
    if word == "additionalProperties" and rule is False and extra:
        verb = "was" if len(extra) == 1 else "were"
        return f"Additional properties are not allowed ({', '.join(map(repr, extra))} {verb} unexpected)"
    return None


def complaint(word, rule, value, schema):
    """What one keyword has against the value itself, if anything."""
    if word in UNSUPPORTED:
        raise Refuse(f"The JSON Schema keyword {word} is not modelled.")
    if word == "type" and not any(is_type(value, name) for name in listed(rule)):
        return f"{value!r} is not of type {', '.join(map(repr, listed(rule)))}"
    if word == "enum" and rank(value) not in map(rank, rule):
        return f"{value!r} is not one of {rule!r}"
    if word == "const" and rank(value) != rank(rule):
        return f"{rule!r} was expected"
    if word in BOUNDS and is_type(value, "number") and BOUNDS[word][0](value, rule):
        return f"{value!r} is {BOUNDS[word][1]} of {rule!r}"
    if word in SIZES and isinstance(value, SIZES[word]):
        return size_complaint(word, rule, value)
    if word == "pattern" and isinstance(value, str) and not re2.search(rule, value):
        return f"{value!r} does not match {rule!r}"
    if word == "uniqueItems" and rule and isinstance(value, list):
        return f"{value!r} has non-unique elements" if any(value.count(each) > 1 for each in value) else None
    return object_complaint(word, rule, value, schema) if isinstance(value, dict) else None


def members(word, rule, value, schema):
    """The (name, value, schema) of the parts that a keyword descends to."""
    if word == "properties" and isinstance(value, dict):
        return [(name, value[name], rule[name]) for name in rule if name in value]
    if word == "additionalProperties" and isinstance(value, dict) and isinstance(rule, dict):
        return [(name, value[name], rule) for name in value if name not in schema.get("properties", {})]
    if word == "items" and isinstance(value, list):
        return [(index, each, rule) for index, each in enumerate(value)]
    return []


def validate(value, schema, name=None):
    """Fail on the first error, in the schema's stored order."""
    if not isinstance(schema, dict):
        raise Refuse("Only object schemas are modelled.")
    for word, rule in schema.items():
        if description := complaint(word, rule, value, schema):
            if name is None:  # At the top, Kinto blames the rule's last item, whichever one is at fault.
                name = rule[-1] if rule and isinstance(rule, (list, str)) else word
            raise invalid("body", name, description)
        for member, part, subschema in members(word, rule, value, schema):
            validate(part, subschema, member)


def validate_object(data, schema):
    if "required" in schema:
        schema = schema | {"required": [name for name in schema["required"] if name not in OWN_FIELDS]}
    validate({name: value for name, value in data.items() if name not in OWN_FIELDS}, schema)


def schema_fault(schema, path=()):
    """What is wrong with a schema itself, after the last step of the path to it."""
    if isinstance(schema, bool):
        return None
    if not isinstance(schema, dict):
        return f"{path[-1]}{schema!r} is not of type 'object', 'boolean'"
    for word, kind in (("required", "array"), ("properties", "object")):
        if word in schema and not is_type(schema[word], kind):
            return f"{word}{schema[word]!r} is not of type {kind!r}"
    parts = list(schema.get("properties", {}).items())
    if isinstance(schema.get("items"), dict):
        parts.append(("items", schema["items"]))
    for name, part in parts:
        if fault := schema_fault(part, (*path, name)):
            return fault
    if not all(isinstance(name, str) and name in TYPES for name in listed(schema.get("type", []))):
        return f"type{schema['type']!r} is not valid under any of the given schemas"
    return None
