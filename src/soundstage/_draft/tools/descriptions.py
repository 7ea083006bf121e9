"""A sentence on what each operation does: from its program, or else from the words of its route."""

from __future__ import annotations

import re

from soundstage._draft.recording.operations import RecordedOperation
from soundstage._rules.model import Effect
from soundstage._wire import conventions
from soundstage._wire.words import plural, singular, split

_METHOD_VERBS = {"GET": "Get", "HEAD": "Check", "PUT": "Set", "PATCH": "Change", "DELETE": "Delete"}
_SESSION_VERBS = {"login": "Sign in", "signin": "Sign in", "logout": "Sign out", "signout": "Sign out"}
_VERBS = conventions.READ_VERBS | conventions.WRITE_VERBS


def description_of(op: RecordedOperation) -> str:
    operation = op.operation
    last = "".join(split(op.literals[-1])) if op.literals else ""
    said = _SESSION_VERBS.get(last) or _from_program(op) or _from_route(op)
    said = re.sub(r" a (?=[aeio])", " an ", said)
    return f"{said} ({operation.variant or f'{operation.method} {operation.template}'})."


def spoken(name: str) -> str:
    return name.strip("$<").partition("@")[0].replace("_", " ").replace(":", " ").rstrip(" 0123456789")


def _from_program(op: RecordedOperation) -> str | None:
    operation = op.operation
    effects = [program.effects for program in operation.programs if program.effects]
    subject = spoken(operation.locate[-1].type) if operation.locate else ""
    if operation.listing and not op.writes:
        listed = f"{'List' if op.position else 'Count'} {plural(spoken(operation.listing.type))}"
        return f"{listed} of a {subject}" if subject else listed
    if effects and not operation.withheld:
        return _of_write([next((each for each in own if each.kind == "delete"), own[0]) for own in effects], subject)
    return f"Get a {spoken(op.position.type)}" if op.position and op.position.type and not op.writes else None


def _of_write(effects: list[Effect], subject: str) -> str:
    """`effects` has the main one of each program."""
    main, noun = effects[0], spoken(effects[0].type)
    if {each.kind for each in effects if each.type == main.type} == {"create", "update"}:
        return f"Create or change a {noun}"
    if main.kind == "create":
        return f"Create a {noun}" + (f" in a {subject}" if subject not in ("", noun) else "")
    if main.kind == "delete":
        return f"Delete a {noun}"
    names = (*main.sets, *(name for each in main.takes.values() for name in each))
    # A field's arguments, as GraphQL has them, and its marks of revision tell an agent nothing.
    plain = (spoken(name.partition("(")[0]) for name in names if not re.search("updat|etag", name))
    fields = list(dict.fromkeys(filter(None, plain)))
    return f"Change a {noun}" + (f": its {', '.join(fields)}" if main.kind == "update" and 0 < len(fields) <= 3 else "")


def _from_route(op: RecordedOperation) -> str:
    operation = op.operation
    parts = [word for each in [name for name in op.literals if name not in op.mount][-2:] for word in split(each)]
    verb = next((word for word in reversed(parts) if word in _VERBS and word in op.verbs), None)
    nouns = [word for word in parts if word != verb and word != "api"] or ["API's root"]
    is_item = operation.template.rstrip("/").endswith("}") and len(parts) > 0
    subject = " ".join(["a", *nouns[:-1], singular(nouns[-1])] if is_item else ["the", *nouns])
    if verb:
        return " ".join([verb.capitalize(), *(word for word in parts if word != verb)])
    if operation.variant or operation.method not in _METHOD_VERBS:
        return f"Run {' '.join(nouns)}, which may change data" if op.writes else f"Get {subject}"
    return f"{_METHOD_VERBS[operation.method]} {subject}"
