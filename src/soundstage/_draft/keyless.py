"""Objects that show an entity without its key: the one that the path names, or one that a name gives away."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from soundstage._draft.entity_schema import Schema
from soundstage._draft.routes import route_of
from soundstage._draft.study import ELEMENT, ENTRY, FROM_PATH, Op, Recording, Site, all_below, path_values
from soundstage._values import text
from soundstage._wire import conventions
from soundstage._wire.words import folded

# Members that hold another entity of their holder's own type.
KIN = {"parent", "child", "subtask", "ancestor", "reply", "previous", "next"}
# For each member of a type, the keys of the entities that had each text.
_Index = dict[str, dict[str, set[Any]]]


def find_keyless(recording: Recording, schema: Schema, roots: dict[Op, Site]) -> None:
    indexes = _indexes(schema)
    for op, root in roots.items():
        if op.site is None and route_of(op)[-1:] == ("{}",):
            _find_named_by_path(recording, schema, root, indexes)
    for root in roots.values():
        for site in all_below(root):
            if site.type is None and site.samples and _is_a_member(site):
                _find_named_by_member(schema, site, indexes)


def _indexes(schema: Schema) -> dict[str, _Index]:
    indexes: dict[str, _Index] = defaultdict(lambda: defaultdict(lambda: defaultdict(set)))
    for site in [each for each in schema.sites if len(each.key) == 1 and each.type]:
        for seen, sample in site.samples:
            key = site.key_values(seen, sample)
            for name, value in site.flat(sample).items() if key else ():
                holders = indexes[site.type or ""][name]
                if key and type(value) is str:
                    holders[value].add(key[0])
    return indexes


def _find_named_by_path(recording: Recording, schema: Schema, root: Site, indexes: dict[str, _Index]) -> None:
    op = root.op
    beside = (each.site for each in recording.ops if each.site and route_of(each) == route_of(op))
    other = next((each for each in beside if not each.in_list and _is_addressed_by_key(each)), None)
    nodes = [root, *(child for name, child in root.children.items() if folded(name) in conventions.GENERIC)]
    for node in nodes if other else ():
        members = {name for _, sample in node.samples for name in sample}
        is_steady = all(2 * len(sample) > len(members) for _, sample in node.samples)
        known = indexes[other.type or ""].keys() if other else set()
        if other and is_steady and len(members & known) >= max(0.8 * len(members), 0.3 * len(known), 1):
            node.key, node.type, node.core, node.holder, op.site = (FROM_PATH,), other.type, None, None, node
            for child in node.children.values():
                for each in all_below(child):
                    each.holder = each.holder or node
            schema.sites.append(node)
            return


def _is_addressed_by_key(site: Site) -> bool:
    keys = [(site.key_of(seen, sample), path_values(seen)[-1]) for seen, sample in site.samples]
    return all(key in (None, sent) for key, sent in keys)


def _is_a_member(site: Site) -> bool:
    holder = site.holder
    if holder is None or holder.type is None or not site.name or site.path[-1] == ENTRY:
        return False
    steps = site.path[len(holder.path) : -1]
    return ELEMENT not in steps and ENTRY not in steps and not site.children


def _find_named_by_member(schema: Schema, site: Site, indexes: dict[str, _Index]) -> None:
    members = {name for _, sample in site.samples for name in sample}
    options = []
    for type_name, index in indexes.items():
        for name in sorted(members) if members <= index.keys() else ():
            named = {
                text(sample.get(name)): index[name].get(sample[name], ())
                for _, sample in site.samples
                if type(sample.get(name)) is str
            }
            is_whole = len(named) > 1 and all(type(sample.get(name)) is str for _, sample in site.samples)
            if is_whole and all(len(keys) == 1 for keys in named.values()):
                options.append((type_name, name, {value: next(iter(keys)) for value, keys in named.items()}))
                break
    is_own = len(options) == 1 and site.holder and options[0][0] == site.holder.type and folded(site.name) not in KIN
    if len(options) == 1 and not is_own:
        site.type, name, site.aliases = options[0]
        site.key, site.core = (name,), None
        schema.sites.append(site)
