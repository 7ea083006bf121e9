"""The places in answers that hold entities, and the member that is each one's key."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from soundstage._dialects import conventions, tokens
from soundstage._dialects.words import ID_WORDS, folded, last_part, stem, words
from soundstage._learn.study import Op, Seen, Study
from soundstage._model.values import is_scalar, text

# Steps of a site's path: any element of a list, and any value of an object that is keyed by its values' own keys.
ELEMENT, ENTRY = "*", "{}"
# Key fields that no answer has: the end of an entity's own address, and the path arguments above it.
OWN_ADDRESS, SCOPE = "$key", "$scope"
# In place of a key, in an answer that leaves it out: the last path argument.
FROM_PATH = "$path"
# Members that may hold an entity's fields, while its key stands beside them.
SHELLS = ("attribute", "result", "field", "property", "data")
_MOST_SAMPLES = 600
_CORES = ("node", "info", "doc", "metadata", "item", "resource", "data", "record", "source")
_RESOURCE_NAME = re.compile(r"(?:[a-z][A-Za-z]+/[^/\s]+/)*[a-z][A-Za-z]+s/[^/\s]+")


@dataclass(eq=False)
class Site:
    op: Op
    path: tuple[str, ...]
    samples: list[tuple[Seen, dict[str, Any]]] = field(default_factory=list)
    # The lists that its samples stood in.
    rows: list[list[Any]] = field(default_factory=list)
    children: dict[str, Site] = field(default_factory=dict)
    key: tuple[str, ...] = ()
    # Whether the key is an id, and not merely a name that might be one.
    sure: bool = False
    # The member that holds the key, when the entity is wrapped: {"node": {…}, "cursor": …}.
    core: str | None = None
    # The member that holds its fields, where another site of the type has them elsewhere.
    shell: str | None = None
    # The key of the entity with each name, where only the name is shown.
    aliases: dict[str, Any] = field(default_factory=dict)
    # The entity site that it is embedded in.
    holder: Site | None = None
    type: str | None = None
    # One answer showed the same key with different members.
    is_value: bool = False
    # The same place, in the calls where it held a bare pointer to the entity.
    stub: Site | None = None

    @property
    def in_list(self) -> bool:
        return ELEMENT in self.path or ENTRY in self.path

    @property
    def name(self) -> str:
        """The member that holds it, unless that is only an envelope's."""
        own = self.path[len(self.holder.path) :] if self.holder else self.path
        named = [step for step in own if step not in (ELEMENT, ENTRY) and folded(step) not in _ENVELOPES]
        return named[-1] if named else ""

    @cached_property
    def nouns(self) -> list[str]:
        own = ["_".join(words(self.name))] if words(self.name) else []
        return own if self.holder else own + self.op.nouns[:2]

    def inner(self, sample: dict[str, Any]) -> dict[str, Any]:
        inner = sample.get(self.core) if self.core else sample
        return inner if isinstance(inner, dict) else {}

    def flat(self, sample: dict[str, Any]) -> dict[str, Any]:
        """Its members, and those of its shell."""
        inner = self.inner(sample)
        shell = inner.get(self.shell) if self.shell else None
        return shell | inner if isinstance(shell, dict) else inner

    def key_values(self, seen: Seen, sample: dict[str, Any]) -> list[Any] | None:
        inner = self.inner(sample)
        if self.key == (FROM_PATH,):
            return path_values(seen)[-1:]
        if self.aliases:
            return [self.aliases[name]] if (name := text(inner.get(self.key[0]))) in self.aliases else None
        if len(self.key) == 1 and is_scalar(value := inner.get(self.key[0])):
            return [value]
        values = [
            _virtual(name, seen, inner, self) if name in (OWN_ADDRESS, SCOPE) else inner.get(name) for name in self.key
        ]
        return values if all(map(is_scalar, values)) else None

    def key_of(self, seen: Seen, sample: dict[str, Any]) -> str | None:
        values = self.key_values(seen, sample)
        return None if values is None else "/".join(map(text, values))


# Members that are part of their holder, whatever they contain.
_PARTS = ("attribute", "link", "meta", "relationship", "field", "property", "self", "pagination", "pageinfo")
_ENVELOPES = conventions.GENERIC - {"admin"} | {"expand", "relationship", "included", "info"}


def find_sites(study: Study) -> dict[Op, Site]:
    """Each operation's tree of places. Those that may hold entities have a key, and are listed in `study.sites`."""
    addressed: dict[str, set[str]] = defaultdict(set)
    for seen in study.calls:
        for name, value in seen.arguments.items():
            if is_scalar(value) and (name[:1] == "{" or not seen.op.writes or seen.op.operation.method == "DELETE"):
                addressed["" if name[:1] == "{" else folded(last_part(name))].add(text(value))
    roots = {}
    for op in study.ops:
        roots[op] = root = Site(op, ())
        for seen in op.successes:
            _collect(root, seen, seen.document)
        with study.locally(op):
            _choose_keys(study, root, None, addressed)
    _share_keys(study, list(roots.values()))
    _widen_keys(study.sites)
    _prefer_lasting_keys(study.sites, addressed[""])
    values = [site for root in roots.values() for site in all_below(root) if site.is_value and not site.key]
    study.sites = [site for site in study.sites if not any(_is_like(site, other) for other in values)]
    return roots


def all_below(site: Site) -> list[Site]:
    return [site, *(each for child in site.children.values() for each in all_below(child))]


def _is_like(site: Site, other: Site) -> bool:
    own, theirs = site.samples[0][1].keys(), other.samples[0][1].keys()
    return site.holder is not None and site.name == other.name and own == theirs


def _prefer_lasting_keys(sites: list[Site], addressed: set[str]) -> None:
    """Where a thing gets a new `id` with each version, it is known by the token that routes address it by."""
    ids: dict[tuple[str, str], set[str]] = defaultdict(set)
    for site in [each for each in sites if each.holder is None and len(each.key) == 1]:
        for _, sample in site.samples:
            inner = site.inner(sample)
            for name, value in inner.items():
                is_own = (
                    name != site.key[0] and type(value) is str and value in addressed and tokens.looks_random(value)
                )
                if (
                    is_own
                    and text(inner.get(site.key[0])) not in addressed
                    and all(len({text(site.inner(e).get(name)) for e in row}) == len(row) for row in site.rows)
                ):
                    ids[name, value].add(text(inner.get(site.key[0])))
    for name in sorted({name for (name, _), own in ids.items() if len(own) > 1 and folded(name).endswith("id")}):
        for site in sites:
            if len(site.key) == 1 and not tokens.looks_random(text(site.inner(site.samples[0][1]).get(site.key[0]))):
                site.key = (name,) if all(name in site.inner(each) for _, each in site.samples[:20]) else site.key


def _share_keys(study: Study, roots: list[Site]) -> None:
    """A site whose few samples show no key, or only a doubtful one, takes that of a site with the same members."""
    keyed = [site for site in study.sites if site.holder is None and len(site.key) == 1 and not site.core]
    keyed.sort(key=lambda site: (not site.sure, -len(site.samples)))
    for site in [each for root in roots for each in all_below(root) if each.samples and each.holder is None]:
        members, own = site.samples[0][1].keys(), site.key
        alike = (
            other
            for other in keyed
            if len(members & other.samples[0][1].keys()) >= max(0.85 * len(members | other.samples[0][1].keys()), 4)
        )
        other = next(alike, None) if not site.sure and not site.core and len(own) < 2 else None
        if (
            other is None
            or other.key == own
            or (own and not other.sure)
            or any(map(_holds_sites, site.children.values()))
        ):
            continue
        site.key = other.key
        if not _identifies(site):
            site.key = own
        elif not own:
            study.sites.append(site)
        site.sure = other.sure and site.key == other.key


def _holds_sites(site: Site) -> bool:
    return any(each.key for each in all_below(site))


def _widen_keys(sites: list[Site]) -> None:
    """A site with few samples cannot show that a name alone is too little; another of the same shape can."""
    for wide in [site for site in sites if len(site.key) == 2 and site.key[0] != SCOPE]:
        members = wide.inner(wide.samples[0][1]).keys()
        for site in sites:
            own = site.inner(site.samples[0][1]).keys()
            if (
                len(site.key) == 1
                and site.key[0] in wide.key
                and own >= set(wide.key)
                and len(own & members) >= 0.7 * len(own | members)
            ):
                site.key = wide.key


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


def _choose_keys(study: Study, site: Site, holder: Site | None, addressed: dict[str, set[str]]) -> None:
    site.holder = holder
    if holder is not None and site.op.operation.style == "rest":
        _set_stubs_apart(site)
    is_hypermedia = any({"rel", "ref"} & each.keys() for _, each in site.samples[:5]) and site.name.endswith("links")
    if site.samples and not (
        _is_envelope(site) or is_hypermedia or _is_echo(site) or (site.path and folded(site.path[-1]) in _PARTS)
    ):
        _choose_key(site, addressed)
        if _repeats_inner_key(site) or _is_captions(site) or _is_shell(site):
            site.key, site.sure = (), False
        for core in [] if site.sure else _cores(site):
            plain = site.key
            site.core = core
            _choose_key(site, addressed)
            if site.key:
                break
            site.core, site.key = None, plain
    if site.key:
        study.sites.append(site)
    for step, child in site.children.items():
        for each in child.children.values() if step == site.core else [child]:
            # In some calls the entity may stand one level down, as {"deleted": true, "previous": {…}}.
            is_beside = (
                site.key and not site.path and not any(site.key_of(*own) for own in site.samples if step in own[1])
            )
            _choose_keys(study, each, site if site.key and not is_beside else holder, addressed)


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


def is_stub(sample: dict[str, Any]) -> bool:
    """Such as {"__type": "Pointer", "className": "Book", "objectId": "x"}."""
    has_id = any(folded(name) in conventions.ID_NAMES for name in sample)
    is_named = any(folded(name) in conventions.LABELS for name in sample)
    return has_id and not is_named and len(sample) <= 3 and all(map(is_scalar, sample.values()))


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


def _choose_key(site: Site, addressed: dict[str, set[str]]) -> None:
    inners = [site.inner(sample) for _, sample in site.samples]
    candidates = _candidates(inners)
    scored = [(score, name) for name in candidates if (score := _score(site, name, inners, addressed))]
    if not any(score >= 9 for score, _ in scored) and 2 * sum(map(bool, map(_own_address, inners))) > len(inners):
        scored.append((9, OWN_ADDRESS))
    site.key, site.sure = (), False
    ends = [name for name in candidates if len(words(name)) > 1 and words(name)[-1] in ID_WORDS]
    if (
        len(ends) == 2
        and len(inners[0]) <= 5
        and all(score < 10.2 or name in ends for score, name in scored)
        and site.holder is None
        and all(stem(name) in "".join(site.nouns[:1]).replace("_", "") for name in ends)
    ):
        # A row of a join table is known by the two things that it joins.
        site.key, site.sure = tuple(ends), True
        return
    for score, name in sorted(scored, key=lambda each: -each[0])[:3]:
        others = [other for other in candidates if other != name]
        versioned = [(name, other) for other in others if folded(other) in ("version", "number")]
        owned = [(other, name) for other in others if score >= 3 and _names_a_parent(site, other)]
        nested = site.holder is None and "{" in site.op.operation.template
        for key in [(name,), *versioned, *owned[:3], *([(SCOPE, name)] if nested else [])]:
            site.key = key
            if _identifies(site):
                site.sure = score >= 9
                return
    site.key = ()


def _names_a_parent(site: Site, name: str) -> bool:
    echoed = sum(text(site.inner(each).get(name)) in path_values(seen) for seen, each in site.samples)
    return (
        site.holder is None
        and words(name)[-1:] != ()
        and 3 * echoed > len(site.samples)
        and words(name)[-1] in (*ID_WORDS, "name", "key")
    )


def _candidates(inners: list[dict[str, Any]]) -> list[str]:
    counts: dict[str, int] = defaultdict(int)
    penalty = -len(inners) // 8 - 1
    for inner in inners:
        for name, value in inner.items():
            counts[name] += 1 if type(value) is int or (type(value) is str and 0 < len(value) < 300) else penalty
    return [name for name, count in counts.items() if 2 * count > len(inners) or (folded(name) == "id" and count > 0)]


def _score(site: Site, name: str, inners: list[dict[str, Any]], addressed: dict[str, set[str]]) -> float:
    spelled, values = folded(name), {text(inner[name]) for inner in inners if name in inner}
    is_id = bool(words(name)) and words(name)[-1] in ID_WORDS
    in_path, by_name = bool(values & addressed[""]), bool(values & addressed[spelled])
    if spelled in conventions.LIMIT | conventions.OFFSET | conventions.PAGE and spelled != "number":
        return 0
    if {"total", "count"} & set(words(name)) and not is_id:
        return 0
    if (
        site.holder
        and is_id
        and spelled not in conventions.ID_NAMES
        and len(words(name)) > 1
        and len(inners[0]) <= 4
        and not site.core
        and all(stem(name) not in folded(noun) for noun in (*site.nouns, *site.path[-2:]))
    ):
        return 0  # The key of something else, in a small value.
    if spelled in conventions.ID_NAMES:
        return 12 if spelled == "id" else 10.1 if spelled in ("uuid", "guid") else 11
    nouns = [noun.replace("_", "") for noun in site.nouns + (site.op.nouns[:2] if site.core or not site.holder else [])]
    nouns += [folded(step) for step in site.path[-2:] if site.holder and folded(step)]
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
                site.holder is None
                and len(values) > 3
                and site.rows
                and not any(folded(each) == "id" for each in inners[0])
            )
        )
    ):
        return 9
    if OWN_ADDRESS != name == "name" and all(map(_RESOURCE_NAME.fullmatch, values)):
        return 0
    natural = conventions.NATURAL_KEYS
    own = next((key for key in natural if spelled == key or any(spelled == noun + key for noun in nouns)), None)
    if own:
        return 3 + 3 * (in_path or by_name) - natural.index(own) / 20
    # Structure before names: whatever it is called, a member that requests are addressed by is a key.
    random = all(map(tokens.looks_random, values))
    if len(values) > 1 and (is_id or random) and any(len(row) > 1 for row in site.rows):
        return 2 + 3 * in_path + random + (next(iter(inners[0]), None) == name)
    echoed = sum(text(site.inner(each).get(name)) in path_values(seen) for seen, each in site.samples)
    if site.holder is None and not site.in_list and 2 * echoed > len(inners):
        return 5
    return 1 + len(values & addressed[""]) / len(values) if in_path and site.holder is None and len(values) > 2 else 0


def path_values(seen: Seen) -> list[str]:
    return [value for name, value in seen.tree.items() if name[:1] == "{" and name not in seen.call.body]


def _identifies(site: Site) -> bool:
    """Distinct within each list, and standing for the same content wherever it recurs."""
    contents: dict[tuple[int, str], list[dict[str, Any]]] = defaultdict(list)
    key_by_sample = {}
    in_answer: dict[tuple[int, str], dict[str, Any]] = {}
    for seen, sample in site.samples:
        if (key := site.key_of(seen, sample)) is not None:
            key_by_sample[id(sample)] = key
            if site.holder and not site.core and _differ(in_answer.setdefault((seen.at, key), sample), sample):
                site.is_value = True
                return False  # Its members say something about the holder, as a line's quantity does.
            if not seen.op.writes and len(contents[seen.session, key]) < 3:
                contents[seen.session, key].append(site.inner(sample))
    keys = [[key_by_sample[id(each)] for each in row if id(each) in key_by_sample] for row in site.rows]
    if not key_by_sample or any(len(set(row)) < len(row) for row in keys):
        return False
    recurring = [samples for samples in contents.values() if len(samples) > 1]
    clashes = sum(any(_clash(samples[0], other, site.key) for other in samples[1:]) for samples in recurring)
    if site.holder is None and site.key[0] != SCOPE:
        # At the top of an answer, a write between two reads explains a difference, and another parent does not.
        places: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for seen, sample in site.samples:
            places[key_by_sample.get(id(sample), "")].add(tuple(path_values(seen)))
        if all(len(each) < 2 for each in places.values()):
            return True
    return clashes < 2 or 5 * clashes < 2 * len(recurring) if len(recurring) > 2 else not clashes or site.holder is None


def _differ(a: dict[str, Any], b: dict[str, Any]) -> bool:
    return a is not b and any(
        b.get(name, value) != value for name, value in a.items() if type(value) not in (dict, list)
    )


def _clash(a: dict[str, Any], b: dict[str, Any], key: tuple[str, ...]) -> bool:
    shared = [name for name in a if name in b and name not in key and type(a[name]) not in (dict, list)]
    is_unlike = not shared and min(len(a.keys() - b.keys()), len(b.keys() - a.keys())) > 1
    return is_unlike or 3 * sum(a[name] != b[name] for name in shared) >= max(len(shared), 1)


def _virtual(name: str, seen: Seen, inner: dict[str, Any], site: Site) -> Any:
    if name == OWN_ADDRESS:
        return _own_address(inner)
    values, own = path_values(seen), text(inner.get(site.key[-1]))
    return "/".join(values[:-1] if values[-1:] == [own] and not site.in_list else values)


def _own_address(inner: dict[str, Any]) -> Any:
    """The last segment of a HAL self link, a hyperlinked `url`, or an AIP resource name."""
    links = inner.get("_links")
    own = links.get("self") if isinstance(links, dict) else None
    address = own.get("href") if isinstance(own, dict) else inner.get("@id") or inner.get("self") or inner.get("url")
    if isinstance(address, str) and "/" in address and "?" not in address.partition("{")[0]:
        last = address.partition("{")[0].rstrip("/").rsplit("/", 1)[-1]
        return last if last.isdigit() or tokens.looks_random(last) else None
    name = inner.get("name")
    return name.rsplit("/", 1)[1] if isinstance(name, str) and _RESOURCE_NAME.fullmatch(name) else None
