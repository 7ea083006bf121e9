"""The walk over every answer that finds its sites, and tells entities from envelopes and parts."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.keys import choose_key, prefer_lasting_keys, share_keys, widen_keys
from soundstage._draft.study import ELEMENT, ENTRY, SHELLS, Op, Recording, Seen, Site, all_below, is_stub
from soundstage._values import is_scalar, text
from soundstage._wire import conventions, tokens
from soundstage._wire.words import folded, last_part, words

_MOST_SAMPLES = 600
_CORES = ("node", "info", "doc", "metadata", "item", "resource", "data", "record", "source")
# Members that are part of their holder, whatever they contain.
_PARTS = ("attribute", "link", "meta", "relationship", "field", "property", "self", "pagination", "pageinfo")


def find_sites(recording: Recording) -> tuple[dict[Op, Site], list[Site]]:
    """Each operation's tree of sites, and those in any tree that may hold entities, which have a key."""
    keyed: list[Site] = []
    addressed: dict[str, set[str]] = defaultdict(set)
    for seen in recording.calls:
        for name, value in seen.arguments.items():
            if is_scalar(value) and (name[:1] == "{" or not seen.op.writes or seen.op.operation.method == "DELETE"):
                addressed["" if name[:1] == "{" else folded(last_part(name))].add(text(value))
    roots = {}
    for op in recording.ops:
        roots[op] = root = Site(op, ())
        for seen in op.examples:
            _collect(root, seen, seen.document)
        with contained(op):
            _choose_keys(keyed, root, None, addressed)
    share_keys(keyed, list(roots.values()))
    widen_keys(keyed)
    prefer_lasting_keys(keyed, addressed[""])
    values = [site for root in roots.values() for site in all_below(root) if site.is_value and not site.key]
    return roots, [site for site in keyed if not any(_is_like(site, other) for other in values)]


def _is_like(site: Site, other: Site) -> bool:
    own, theirs = site.samples[0][1].keys(), other.samples[0][1].keys()
    return site.holder is not None and site.name == other.name and own == theirs


def is_keyed_map(value: dict[str, Any]) -> bool:
    if not value or type(next(iter(value.values()))) is not dict:
        return False
    repeats = all(type(each) is dict and name in map(text, each.values()) for name, each in value.items())
    return repeats and (len(value) > 1 or any(name.isdigit() or tokens.looks_random(name) for name in value))


def _collect(site: Site, seen: Seen, value: Any) -> None:
    if type(value) is dict and not is_keyed_map(value):
        # Later calls still get a few samples in, so that entities made late are among them.
        if len(site.samples) < _MOST_SAMPLES or (seen.op.writes and len(site.samples) < 2 * _MOST_SAMPLES):
            site.samples.append((seen, value))
            for name, member in value.items():
                if member and type(member) in (dict, list):
                    _collect(_child(site, name), seen, member)
    elif type(value) in (dict, list):
        elements = [each for each in (value.values() if type(value) is dict else value) if type(each) is dict]
        if elements:
            child = _child(site, ENTRY if type(value) is dict else ELEMENT)
            if len(child.samples) < _MOST_SAMPLES:
                child.rows.append(elements[:200])
                for each in elements[:200]:
                    _collect(child, seen, each)


def _child(site: Site, step: str) -> Site:
    if step not in site.children:
        site.children[step] = Site(site.op, (*site.path, step))
    return site.children[step]


def _choose_keys(keyed: list[Site], site: Site, holder: Site | None, addressed: dict[str, set[str]]) -> None:
    site.holder = holder
    if holder is not None and site.op.operation.style == "rest":
        _set_stubs_apart(site)
    is_hypermedia = any({"rel", "ref"} & each.keys() for _, each in site.samples[:5]) and site.name.endswith("links")
    if site.samples and not (
        _is_envelope(site) or is_hypermedia or _is_echo(site) or (site.path and folded(site.path[-1]) in _PARTS)
    ):
        choose_key(site, addressed)
        if _repeats_inner_key(site) or _is_captions(site) or _is_shell(site):
            site.key, site.sure = (), False
        for core in [] if site.sure else _cores(site):
            plain = site.key
            site.core = core
            choose_key(site, addressed)
            if site.key:
                break
            site.core, site.key = None, plain
    if site.key:
        keyed.append(site)
    for step, child in site.children.items():
        for each in child.children.values() if step == site.core else [child]:
            # In some calls the entity may stand one level down, as {"deleted": true, "previous": {…}}.
            is_beside = (
                site.key and not site.path and not any(site.key_of(*own) for own in site.samples if step in own[1])
            )
            _choose_keys(keyed, each, site if site.key and not is_beside else holder, addressed)


def _is_echo(site: Site) -> bool:
    """A write's answer that gives back just what was sent, in a member, perhaps beside the key."""
    inner = site.children.get("result") or site.children.get("data") if not site.path else site
    pairs = inner.samples if inner and site.op.writes and len(inner.path) == 1 else []
    return bool(pairs) and all(sample == seen.call.body and "id" not in sample for seen, sample in pairs)


def _repeats_inner_key(site: Site) -> bool:
    """An envelope that names the entity inside it: {"id": 7, "result": {"id": 7, …}}."""
    for name in [each for each in site.children if folded(each) in SHELLS] if site.sure and not site.path else ():
        pairs = [
            (own.get(site.key[0]), own[name].get(site.key[0])) for _, own in site.samples if type(own.get(name)) is dict
        ]
        if 2 * sum(a == b for a, b in pairs) > len(site.samples):
            return True
    return False


def _is_captions(site: Site) -> bool:
    """A table's headings: {"id": "Id", "name": "Name"}."""
    held = (each[name] for name in site.key[:1] for _, each in site.samples if name in each)
    return {folded(text(each)) for each in held} == set(map(folded, site.key[:1])) != set()


def _is_shell(site: Site) -> bool:
    holder = site.holder
    is_inside = holder is not None and holder.sure and site.path[:-1] == holder.path
    return is_inside and not site.sure and folded(site.path[-1]) in SHELLS


def _set_stubs_apart(site: Site) -> None:
    stubs = [pair for pair in site.samples if is_stub(pair[1])]
    whole = [pair for pair in site.samples if not is_stub(pair[1])]
    is_by_call = {seen for seen, _ in stubs}.isdisjoint(seen for seen, _ in whole)
    if stubs and whole and is_by_call and min(len(sample) for _, sample in whole) > len(stubs[0][1]) + 1:
        site.samples, site.stub = whole, Site(site.op, site.path, stubs, holder=site.holder)


def _is_envelope(site: Site) -> bool:
    """Something with a name and a list of results, such as a search with its id, is not what a read is about."""
    lists = [name for name, child in site.children.items() if ELEMENT in child.children]
    if _is_about_paging(site.samples[0][1]):
        return True
    generic = any(folded(name) in ("result", "item", "data", "hit", "resource", "row") for name in lists)
    counted = any(conventions.TOTAL_WORDS & set(words(name)) for name in site.samples[0][1])
    paging = conventions.LIMIT | conventions.OFFSET | conventions.PAGE | conventions.CURSOR
    scalars = [name for name, value in site.samples[0][1].items() if is_scalar(value)]
    generic = generic or (
        bool(lists) and all(folded(n) in paging or conventions.TOTAL_WORDS & set(words(n)) for n in scalars)
    )
    return not site.path and generic and counted and not site.op.operation.template.rstrip("/").endswith("}")


def _is_about_paging(sample: dict[str, Any]) -> bool:
    paging = conventions.LIMIT | conventions.OFFSET | conventions.PAGE
    return len(sample) > 1 and all(folded(name) in paging or "total" in words(name) for name in sample)


def _cores(site: Site) -> list[str]:
    always = [name for name in site.children if all(type(each.get(name)) is dict for _, each in site.samples)]
    wraps = (site.in_list and site.path[-1] in (ELEMENT, ENTRY)) or (site.path and len(site.samples[0][1]) > 1)
    named = [name for name in always if folded(name) in _CORES and (wraps or folded(name) in ("metadata", "info"))]
    is_payload = site.op.operation.style != "rest" and len(site.path) == 1
    return [
        name for name in named if not (folded(name) in ("data", "record", "item") and (is_payload or not site.in_list))
    ]
