"""The arguments that sort a list, and the order that it has without them."""

from __future__ import annotations

from collections.abc import Sequence

from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.reads.samples import Sample
from soundstage._draft.schema.facts import Facts
from soundstage._draft.synthesis.sort_keys import Pair, keys_for, pairs_of, ties_under
from soundstage._rules.criteria import criteria_of
from soundstage._rules.model import Listing, Model, Role, SortKey
from soundstage._rules.paths import resolve
from soundstage._values import text
from soundstage._wire import conventions
from soundstage._wire.filters import is_domain
from soundstage._wire.sorting import direction_of, read_sort
from soundstage._wire.words import affinity, folded, last_part, words

# Short words for a direction, and whether each descends.
_WAYS = {"a": False, "d": True, "f": False, "b": True, "forward": False, "backward": True, "up": False, "down": True}


def find_sort_roles(listing: Listing, samples: Sequence[Sample]) -> None:
    for name in dict.fromkeys(name for sample in samples for name in sample.arguments if name not in listing.roles):
        own = [sample for sample in samples if name in sample.arguments]
        spelled, rows = folded(last_part(name)), own[0].scope.rows
        values = [sample.arguments[name] for sample in own]
        is_flag = spelled in conventions.DIRECTION and all(text(each) in ("true", "false") for each in values)
        if is_flag:
            listing.roles[name] = Role("direction", cases={"true": "asc" not in spelled, "false": "asc" in spelled})
        elif spelled in conventions.DIRECTION - conventions.SORT and all(text(each) in _WAYS for each in values):
            listing.roles[name] = Role("direction", cases=dict(_WAYS))
        elif last_part(name) in rows.model.types[listing.type].links:
            continue  # A filter on a link that is called `order`.
        elif all(direction_of(word) is not None for each in values for word in text(each).split(",")):
            if spelled in conventions.DIRECTION | conventions.SORT or not text(values[0]).lstrip("-").isdigit():
                listing.roles[name] = Role("direction")
        elif spelled in conventions.SORT | conventions.DIRECTION:
            listing.roles[name] = Role("sort", operator="desc" if words(name)[-1:] == ("desc",) else "")
        elif all(
            isinstance(v, str | list)
            and v
            and not is_domain(v)
            and all(resolve(rows, listing.type, f) for f, _ in read_sort(v))
            for v in values
        ):
            listing.roles[name] = Role("sort")
            if not all(_ties(listing, each) is not None and len(each.shown) > 2 for each in own):
                del listing.roles[name]


def find_orders(model: Model, facts: Facts, lifetimes: Lifetimes, listing: Listing, samples: Sequence[Sample]) -> None:
    sorting = {name for name, role in listing.roles.items() if role.kind in ("sort", "direction")}
    sorted_ones = [each for each in samples if sorting & each.arguments.keys()]
    searches = {name for name, role in listing.roles.items() if role.kind == "search"}
    plain = [each for each in samples if each not in sorted_ones]
    listing.order, left = keys_for(model, facts, listing.type, _pairs(plain))
    if left and searches:
        # A search may rank by relevance.
        plain = [each for each in plain if not searches & each.arguments.keys()]
        listing.order, left = keys_for(model, facts, listing.type, _pairs(plain))
    if left or not listing.order:
        _keep_recorded_order(lifetimes, listing, plain)
    directions = [sum(_ties(listing, s) is not None for s in sorted_ones) for listing.descends in (False, True)]
    listing.descends = directions[1] > directions[0]
    for sample in sorted_ones:
        if _ties(listing, sample) is None:
            _learn_value(model, facts, listing, sample, sorted_ones)
    ties = [pair for sample in sorted_ones for pair in _ties(listing, sample) or ()]
    base = [SortKey(["$arrival"], listing.newest_first)]
    if ties and (listing.recorded_order or ties_under(ties, base[0]) is None):
        fits = bool(listing.order) and all(ties_under(ties, key) is not None for key in listing.order[:1])
        listing.ties = listing.order if fits else keys_for(model, facts, listing.type, ties, 1)[0]


def _pairs(samples: Sequence[Sample]) -> list[Pair]:
    return pairs_of([(each.scope, each.shown) for each in samples])


def _ties(listing: Listing, sample: Sample) -> list[Pair] | None:
    """None when the answer does not stand in the order that its arguments seem to ask for."""
    only_sorts = {name: role for name, role in listing.roles.items() if role.kind in ("sort", "direction")}
    own = Listing(
        listing.type, roles=only_sorts, aliases=listing.aliases, order=listing.order, descends=listing.descends
    )
    keys, pairs = criteria_of(sample.scope, own).order, _pairs([sample])
    for key in keys:
        if (ties := ties_under(pairs, key)) is None:
            return None
        pairs = ties
    return pairs if keys else None


def _learn_value(model: Model, facts: Facts, listing: Listing, sample: Sample, samples: Sequence[Sample]) -> None:
    """A word such as `newest`, or a field under another name."""
    name = next((n for n, role in listing.roles.items() if role.kind == "sort" and n in sample.arguments), None)
    if name is None:
        return
    spelled, named = text(sample.arguments[name]), read_sort(sample.arguments[name])
    alike = [each for each in samples if text(each.arguments.get(name)) == spelled]
    model.nulls_first = not model.nulls_first
    if all(_ties(listing, each) is not None for each in alike):
        return
    model.nulls_first = not model.nulls_first
    for field, _ in named:
        for path in _paths_like(model, listing.type, field) if field not in listing.aliases else ():
            listing.aliases[field] = path
            if (
                all(_ties(listing, each) is not None for each in alike)
                and len(_ties(listing, sample) or ()) < len(sample.shown) - 1
            ):
                return
            del listing.aliases[field]
    has_direction = any(role.kind == "direction" and n in sample.arguments for n, role in listing.roles.items())
    keys, _ = keys_for(model, facts, listing.type, _pairs([sample] if has_direction else alike))
    is_field = all(field in model.types[listing.type].fields for field, _ in named)
    if keys and not (is_field and len(_pairs(alike)) < 5):
        spelled_keys = [{"path": key.path} | ({} if has_direction else {"descending": key.descending}) for key in keys]
        listing.roles[name].cases[spelled] = spelled_keys[:1] if has_direction else spelled_keys
    else:
        listing.roles[name].cases[spelled] = None


def _paths_like(model: Model, type_name: str, word: str) -> list[list[str]]:
    entity_type, scored = model.types[type_name], []
    for name in entity_type.fields:
        if (named := affinity(word, name)) >= 0.4 or (
            folded(word) in ("name", "title", "alpha") and name == entity_type.label
        ):
            scored.append((named, [name]))
            link = entity_type.links.get(name)
            label = model.types[link.type].label if link else None
            scored += [(named - 0.01, [name, label])] if label else []
    return [path for _, path in sorted(scored, key=lambda each: -each[0])]


def _keep_recorded_order(lifetimes: Lifetimes, listing: Listing, samples: Sequence[Sample]) -> None:
    order: list[str] = []
    firsts = lasts = 0
    for sample in samples:
        keys = [each.key for each in sample.shown]
        for at, key in enumerate(keys):
            if key not in order:
                later = next((order.index(each) for each in keys[at + 1 :] if each in order), len(order))
                order.insert(order.index(keys[at - 1]) + 1 if at and later == len(order) else later, key)
        is_new = [(listing.type, key) in lifetimes and lifetimes[listing.type, key][0][1] for key in keys]
        if True in is_new and False in is_new:
            firsts, lasts = firsts + is_new[0], lasts + is_new[-1]
    listing.newest_first = firsts > lasts or (firsts == lasts and bool(listing.order) and listing.order[0].descending)
    old = [key for key in order if not any(born for _, born in lifetimes.get((listing.type, key), ()))]
    listing.recorded_order = old if len(old) > 1 else []
