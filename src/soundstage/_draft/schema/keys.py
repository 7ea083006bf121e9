"""The member that is the key of each position's entities."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Any

from soundstage._draft.recording.operations import (
    OWN_ADDRESS,
    RESOURCE_NAME,
    SCOPE,
    Position,
    all_below,
    own_address,
    path_values,
)
from soundstage._values import text
from soundstage._wire import conventions, tokens
from soundstage._wire.words import ID_WORDS, folded, stem, words


def choose_key(position: Position, addressed: dict[str, set[str]]) -> None:
    inners = [position.inner(sample) for _, sample in position.samples]
    candidates = _candidates(inners)
    scored = [(score, name) for name in candidates if (score := _score(position, name, inners, addressed))]
    if not any(score >= 9 for score, _ in scored) and 2 * sum(map(bool, map(own_address, inners))) > len(inners):
        scored.append((9, OWN_ADDRESS))
    position.key, position.sure = (), False
    ends = [name for name in candidates if len(words(name)) > 1 and words(name)[-1] in ID_WORDS]
    if (
        len(ends) == 2
        and len(inners[0]) <= 5
        and all(score < 10.2 or name in ends for score, name in scored)
        and position.holder is None
        and all(stem(name) in "".join(position.nouns[:1]).replace("_", "") for name in ends)
    ):
        # A row of a join table is known by the two things that it joins.
        position.key, position.sure = tuple(ends), True
        return
    for score, name in sorted(scored, key=lambda each: -each[0])[:3]:
        others = [other for other in candidates if other != name]
        versioned = [(name, other) for other in others if folded(other) in ("version", "number")]
        owned = [(other, name) for other in others if score >= 3 and _names_a_parent(position, other)]
        nested = position.holder is None and "{" in position.op.operation.template
        for key in [(name,), *versioned, *owned[:3], *([(SCOPE, name)] if nested else [])]:
            position.key = key
            if _identifies(position):
                position.sure = score >= 9
                return
    position.key = ()


def _names_a_parent(position: Position, name: str) -> bool:
    echoed = sum(text(position.inner(each).get(name)) in path_values(seen) for seen, each in position.samples)
    return (
        position.holder is None
        and words(name)[-1:] != ()
        and 3 * echoed > len(position.samples)
        and words(name)[-1] in (*ID_WORDS, "name", "key")
    )


def _candidates(inners: list[dict[str, Any]]) -> list[str]:
    counts: dict[str, int] = defaultdict(int)
    penalty = -len(inners) // 8 - 1
    for inner in inners:
        for name, value in inner.items():
            counts[name] += 1 if type(value) is int or (type(value) is str and 0 < len(value) < 300) else penalty
    return [name for name, count in counts.items() if 2 * count > len(inners) or (folded(name) == "id" and count > 0)]


def _score(position: Position, name: str, inners: list[dict[str, Any]], addressed: dict[str, set[str]]) -> float:
    spelled, values = folded(name), {text(inner[name]) for inner in inners if name in inner}
    is_id = bool(words(name)) and words(name)[-1] in ID_WORDS
    if spelled in conventions.LIMIT | conventions.OFFSET | conventions.PAGE and spelled != "number":
        return 0
    if {"total", "count"} & set(words(name)) and not is_id:
        return 0
    if (
        position.holder
        and is_id
        and spelled not in conventions.ID_NAMES
        and len(words(name)) > 1
        and len(inners[0]) <= 4
        and not position.core
        and all(stem(name) not in folded(noun) for noun in (*position.nouns, *position.path[-2:]))
    ):
        return 0  # The key of something else, in a small value.
    if spelled in conventions.ID_NAMES:
        return 12 if spelled == "id" else 10.1 if spelled in ("uuid", "guid") else 11
    nouns = _nouns_about(position)
    about = any(noun.endswith(stem(name)) or noun.startswith(stem(name) + "info") for noun in nouns)
    if is_id and about:
        return 10 + (words(name)[-1] == "id") / 2 + (1 if any(noun == stem(name) for noun in nouns) else 0) / 4
    is_first = next(iter(inners[0]), None) == name
    if (
        is_id
        and is_first
        and len(words(name)) > 1
        and (
            any(stem(name)[-4:] in noun for noun in nouns)
            or (
                position.holder is None
                and len(values) > 3
                and position.rows
                and not any(folded(each) == "id" for each in inners[0])
            )
        )
    ):
        return 9
    return _score_as_name(position, name, inners, addressed, values, is_id, nouns)


def _nouns_about(position: Position) -> list[str]:
    nouns = [
        noun.replace("_", "")
        for noun in position.nouns + (position.op.nouns[:2] if position.core or not position.holder else [])
    ]
    nouns += [folded(step) for step in position.path[-2:] if position.holder and folded(step)]
    return nouns


def _score_as_name(
    position: Position,
    name: str,
    inners: list[dict[str, Any]],
    addressed: dict[str, set[str]],
    values: set[str],
    is_id: bool,
    nouns: list[str],
) -> float:
    """For a member whose name does not say that it is the id."""
    in_path = bool(values & addressed[""])
    spelled = folded(name)
    by_name = bool(values & addressed[spelled])
    if OWN_ADDRESS != name == "name" and all(map(RESOURCE_NAME.fullmatch, values)):
        return 0
    natural = conventions.NATURAL_KEYS
    own = next((key for key in natural if spelled == key or any(spelled == noun + key for noun in nouns)), None)
    if own:
        return 3 + 3 * (in_path or by_name) - natural.index(own) / 20
    # Structure before names: whatever it is called, a member that requests are addressed by is a key.
    random = all(map(tokens.looks_random, values))
    if len(values) > 1 and (is_id or random) and any(len(row) > 1 for row in position.rows):
        return 2 + 3 * in_path + random + (next(iter(inners[0]), None) == name)
    echoed = sum(text(position.inner(each).get(name)) in path_values(seen) for seen, each in position.samples)
    if position.holder is None and not position.in_list and 2 * echoed > len(inners):
        return 5
    return (
        1 + len(values & addressed[""]) / len(values) if in_path and position.holder is None and len(values) > 2 else 0
    )


def _identifies(position: Position) -> bool:
    """Distinct within each list, and standing for the same content wherever it recurs."""
    contents: dict[tuple[int, str], list[dict[str, Any]]] = defaultdict(list)
    key_by_sample = {}
    in_answer: dict[tuple[int, str], dict[str, Any]] = {}
    for seen, sample in position.samples:
        if (key := position.key_of(seen, sample)) is not None:
            key_by_sample[id(sample)] = key
            if position.holder and not position.core and _differ(in_answer.setdefault((seen.at, key), sample), sample):
                position.is_value = True
                return False  # Its members say something about the holder, as a line's quantity does.
            if not seen.op.writes and len(contents[seen.session, key]) < 3:
                contents[seen.session, key].append(position.inner(sample))
    keys = [[key_by_sample[id(each)] for each in row if id(each) in key_by_sample] for row in position.rows]
    if not key_by_sample or any(len(set(row)) < len(row) for row in keys):
        return False
    recurring = [samples for samples in contents.values() if len(samples) > 1]
    clashes = sum(any(_clash(samples[0], other, position.key) for other in samples[1:]) for samples in recurring)
    if position.holder is None and position.key[0] != SCOPE:
        # At the top of an answer, a write between two reads explains a difference, and another parent does not.
        places: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for seen, sample in position.samples:
            places[key_by_sample.get(id(sample), "")].add(tuple(path_values(seen)))
        if all(len(each) < 2 for each in places.values()):
            return True
        if _differs_by_parent(position):
            return False
    return (
        clashes < 2 or 5 * clashes < 2 * len(recurring)
        if len(recurring) > 2
        else not clashes or position.holder is None
    )


def _differs_by_parent(position: Position) -> bool:
    """Whether lists under two parents hold things with one key that have nothing else in common."""
    first: dict[str | None, dict[tuple[str, ...], dict[str, Any]]] = defaultdict(dict)
    for seen, sample in position.samples if position.in_list else ():
        first[position.key_of(seen, sample)].setdefault(tuple(path_values(seen)), position.inner(sample))
    pairs = (pair for key, own in first.items() if key is not None for pair in itertools.pairwise(own.values()))
    return any(_share_nothing(a, b, position.key) for a, b in pairs)


def _share_nothing(a: dict[str, Any], b: dict[str, Any], key: tuple[str, ...]) -> bool:
    others = [[name for name in each if name not in key] for each in (a, b)]
    return min(map(len, others)) > 1 and not any(name in b and a[name] == b[name] for name in others[0])


def _differ(a: dict[str, Any], b: dict[str, Any]) -> bool:
    return a is not b and any(
        b.get(name, value) != value for name, value in a.items() if type(value) not in (dict, list)
    )


def _clash(a: dict[str, Any], b: dict[str, Any], key: tuple[str, ...]) -> bool:
    shared = [name for name in a if name in b and name not in key and type(a[name]) not in (dict, list)]
    is_unlike = not shared and min(len(a.keys() - b.keys()), len(b.keys() - a.keys())) > 1
    return is_unlike or 3 * sum(a[name] != b[name] for name in shared) >= max(len(shared), 1)


def share_keys(keyed: list[Position], roots: list[Position]) -> None:
    """A position whose few samples show no key, or a doubtful one, takes that of another with the same members."""
    tops = [position for position in keyed if position.holder is None and len(position.key) == 1 and not position.core]
    tops.sort(key=lambda position: (not position.sure, -len(position.samples)))
    for position in [each for root in roots for each in all_below(root) if each.samples and each.holder is None]:
        members, own = position.samples[0][1].keys(), position.key
        alike = (
            other
            for other in tops
            if len(members & other.samples[0][1].keys()) >= max(0.85 * len(members | other.samples[0][1].keys()), 4)
        )
        other = next(alike, None) if not position.sure and not position.core and len(own) < 2 else None
        if (
            other is None
            or other.key == own
            or (own and not other.sure)
            or any(map(_holds_positions, position.children.values()))
        ):
            continue
        position.key = other.key
        if not _identifies(position):
            position.key = own
        elif not own:
            keyed.append(position)
        position.sure = other.sure and position.key == other.key


def _holds_positions(position: Position) -> bool:
    return any(each.key for each in all_below(position))


def widen_keys(positions: list[Position]) -> None:
    """A position with few samples cannot show that a name alone is too little; another of the same shape can."""
    for wide in [position for position in positions if len(position.key) == 2 and position.key[0] != SCOPE]:
        members = wide.inner(wide.samples[0][1]).keys()
        for position in positions:
            own = position.inner(position.samples[0][1]).keys()
            if (
                len(position.key) == 1
                and position.key[0] in wide.key
                and own >= set(wide.key)
                and len(own & members) >= 0.7 * len(own | members)
            ):
                position.key = wide.key


def prefer_lasting_keys(positions: list[Position], addressed: set[str]) -> None:
    """Where a thing gets a new `id` with each version, it is known by the token that routes address it by."""
    ids: dict[tuple[str, str], set[str]] = defaultdict(set)
    for position in [each for each in positions if each.holder is None and len(each.key) == 1]:
        for _, sample in position.samples:
            inner = position.inner(sample)
            for name, value in inner.items():
                is_own = (
                    name != position.key[0] and type(value) is str and value in addressed and tokens.looks_random(value)
                )
                if (
                    is_own
                    and text(inner.get(position.key[0])) not in addressed
                    and all(len({text(position.inner(e).get(name)) for e in row}) == len(row) for row in position.rows)
                ):
                    ids[name, value].add(text(inner.get(position.key[0])))
    for name in sorted({name for (name, _), own in ids.items() if len(own) > 1 and folded(name).endswith("id")}):
        for position in positions:
            if len(position.key) == 1 and not tokens.looks_random(
                text(position.inner(position.samples[0][1]).get(position.key[0]))
            ):
                position.key = (
                    (name,) if all(name in position.inner(each) for _, each in position.samples[:20]) else position.key
                )
