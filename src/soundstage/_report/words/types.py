"""What holds of each field of a type."""

from __future__ import annotations

from collections.abc import Iterator

from soundstage._captures.scrub.hiding import Hider
from soundstage._report.words.expressions import Wording, path
from soundstage._report.words.phrases import a, noun, nouns, sentence
from soundstage._rules.model import Model

_ON_DELETE = {"cascade": ", and is deleted with it", "clear": ", and is cleared when that is deleted"}


def field_rule(model: Model, type_name: str, field: str, hide: Hider) -> str:
    """Empty for a field that is only stored."""
    rules = list(_rules(model, type_name, field, Wording(model, hide, field=field)))
    return sentence("; ".join(rules)) if rules else ""


def _rules(model: Model, type_name: str, field: str, say: Wording) -> Iterator[str]:
    entity_type = model.types[type_name]
    if field in entity_type.key:
        yield "the key" if len(entity_type.key) == 1 else "part of the key"
    if inverse := entity_type.inverses.get(field):
        yield f"lists the {nouns(inverse.child)} whose {path([inverse.via])} is this {noun(type_name)}"
    elif link := entity_type.links.get(field):
        target = nouns(link.type) if link.many else a(noun(link.type))
        by = f" by {path([link.by])}" if link.by else ""
        yield f"refers to {target}{by}{'' if link.many else _ON_DELETE.get(link.on_delete, '')}"
    if tally := entity_type.tallies.get(field):
        verb = f"sums the {path([tally.sum])} of" if tally.sum else "counts"
        yield f"{verb} its {nouns(tally.child)}" + (f" whose {say.test(tally.where)}" if tally.where else "")
    # A tally or an inverse list has a derived rule too, which says the same.
    if (rule := entity_type.derived.get(field)) and not (tally or inverse):
        yield f"always {say(rule)}"
    for cause, reactions in entity_type.reactions.items():
        if field in reactions:
            yield f"when {path([cause])} changes, becomes {say(reactions[field])}"
