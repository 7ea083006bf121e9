"""How people ask for a change. In a template, {it} is the entity and {its} is the field of it."""

from __future__ import annotations

import re
from typing import Any

from soundstage._generation.drafting.traits import Trait
from soundstage._tasks import wording
from soundstage._values import text

OPPOSITES = {
    "pin": "unpin", "star": "unstar", "archive": "unarchive", "lock": "unlock", "publish": "unpublish",
    "follow": "unfollow", "watch": "stop watching", "enable": "disable", "activate": "deactivate", "block": "unblock",
}  # fmt: skip
# By the word that a route has for it.
VERBS = {
    **{verb: verb for verb in (*OPPOSITES, *OPPOSITES.values())},
    **{verb: verb for verb in ("restore", "approve", "reject", "cancel", "close", "reopen", "resolve", "complete")},
    "starred": "star",
    "pinned": "pin",
    "following": "follow",
    "delete": "delete",
    "trash": "delete",
}
_STATE_VERBS = {
    "closed": "close", "published": "publish", "publish": "publish", "cancelled": "cancel", "canceled": "cancel",
    "archived": "archive", "approved": "approve", "locked": "lock",
}  # fmt: skip
_ACCESS = ("private", "public", "visible", "hidden", "sticky", "exclusive", "active", "inactive")


def to_set(trait: Trait, value: Any, *, is_label: bool = False, is_new: bool = False) -> list[str]:
    name, said = wording.field_name(trait), wording.said(trait, value)
    if trait.kind == "flag":
        return [_to_switch(name, value)]
    if is_label and trait.kind == "name" and name in ("name", "title", "subject") and not wording.is_person(trait.type):
        return [f"rename {{it}} to {said}", f"change {{its}} to {said}"]
    if trait.kind == "choice" and name in ("state", "status"):
        word = text(value).lower()
        if word in _STATE_VERBS or word == "open":
            return (
                [f"{_STATE_VERBS.get(word, 'reopen')} {{it}}"]
                if name == "state" or word != "open"
                else [f"set {{its}} to {said}"]
            )
        if wording.is_adjective(word):
            return [f"mark {{it}} as {word}", f"set {{its}} to {said}"]
    if is_new:
        return (
            [f"give {{it}} the {name} {said}"] if trait.kind not in ("number", "moment") else [f"set {{its}} to {said}"]
        )
    if trait.kind == "text":
        return [f"change {{its}} to {said}", f"replace {{its}} with {said}"]
    return [f"{verb} {{its}} to {said}" for verb in ("move" if trait.kind == "moment" else "set", "change", "update")]


def _to_switch(name: str, value: bool) -> str:
    if name in ("private", "public") or (value and name in _ACCESS):
        return f"make {{it}} {name if value else 'public' if name == 'private' else 'private'}"
    if name == "visible":
        return "hide {it}"
    if name == "enabled":
        return f"{'enable' if value else 'disable'} {{it}}"
    if name in ("admin", "administrator"):
        return "make {it} an admin" if value else "take admin rights away from {it}"
    if value and name in _STATE_VERBS:
        return f"{_STATE_VERBS[name]} {{it}}"
    if wording.is_adjective(name):
        return f"mark {{it}} as {name if value else f'not {name}'}"
    return f"turn {'on' if value else 'off'} {wording.quoted(name)} for {{it}}"


def to_link(
    trait: Trait, other: str, other_type: str | None, *, is_plain: bool, is_removal: bool, had_some: bool
) -> str:
    """`other` names what is linked. A plain link's name says no more than that thing's type does."""
    role = wording.one_of_field(trait)
    if is_removal:
        if role == "assignee":
            return f"unassign {other} from {{it}}"
        return f"remove {other} from {'{it}' if is_plain else '{its}'}"
    if trait.kind != "link":
        if role == "assignee" and not had_some:
            return f"assign {{it}} to {other}"
        return f"add {other} to {{it}}" if is_plain else f"add {other} to {{its}}"
    if role == "assignee":
        return f"{'reassign' if had_some else 'assign'} {{it}} to {other}"
    # "Make the order status “paid” its status" says one thing twice.
    if other_type and wording.noun(other_type).endswith(f" {role}"):
        return f"change {{its}} to {re.sub(f'^the {re.escape(wording.noun(other_type))} (?=“)', '', other)}"
    if not is_plain:
        return f"make {other} {{its}}"
    if other_type and wording.is_container(other_type):
        return f"move {{it}} to {other}" if had_some else f"put {{it}} in {other}"
    return f"change {{its}} to {other.removeprefix(f'the {role} ') if other.startswith(f'the {role} “') else other}"
