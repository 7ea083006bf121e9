"""Keeping declared sensitive values out of decoded facts.

A body whose bytes hold one was excluded before it got here. What is left is the text that decoding makes: a number
in decimal, a name from the schema, a reason for an error.
"""

from __future__ import annotations

from soundstage._captures.protobuf.fields import Fact
from soundstage._captures.sensitive import Sensitive

# Each of these gives the others away.
_VALUES = ("value", "text", "schema_value", "schema_enum_values")
_WITHHELD = "Some decoded values or names are left out, since they hold a declared value."


def withhold(body: Fact, sensitive: Sensitive) -> None:
    withheld = _withhold_values(body, sensitive)
    if withheld:
        body.update(status="partial", limitations=[*body["limitations"], _WITHHELD])
    body["limitations"] = sensitive.allowed(body["limitations"])
    for fact in (body, *body["frames"], *body["fields"]):
        if _holds(error := fact.get("error") or fact.get("schema_error") or {}, sensitive):
            error["reason"] = ""
    for name, value in body.get("schema", {}).items():
        if name != "decoder" and _holds(value, sensitive):
            body["schema"][name] = None


def _withhold_values(body: Fact, sensitive: Sensitive) -> bool:
    withheld = False
    for field in body["fields"]:
        for members in (_VALUES, ("schema_name",), ("schema_type",)):
            if any(_holds(field.get(name), sensitive) for name in members):
                withheld = True
                for name in members:
                    field.pop(name, None)
    for frame in body["frames"]:
        if _holds(frame.get("trailers"), sensitive):
            withheld = True
            del frame["trailers"]
    return withheld


def _holds(value: object, sensitive: Sensitive) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(item, sensitive) for item in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and sensitive.in_text(value)
