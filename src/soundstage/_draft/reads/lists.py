"""Each list's program, what lists have in common, and which collections are known in full."""

from __future__ import annotations

import copy
from collections import defaultdict

from soundstage._draft.failures import contained
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.locators import is_about_one
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.reads import default_filters, filters, implied_values, pagination, sorting
from soundstage._draft.reads.samples import Sample, samples_of
from soundstage._draft.recording.operations import EntityId, RecordedOperation, Recording
from soundstage._draft.recording.routes import route_of
from soundstage._draft.recording.totals import may_be_first_page, tells_of_more
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.occurrences import values_at
from soundstage._draft.synthesis.sort_keys import choose_collation
from soundstage._rules.criteria import PAGING_KINDS, criteria_of
from soundstage._rules.model import EntityType, Listing, Model, Role
from soundstage._rules.paging import OWN_CURSOR
from soundstage._rules.paths import link_at, readings
from soundstage._rules.predicates import passes, tests_in
from soundstage._values import Predicate, leaves, text
from soundstage._wire.words import folded, words

_FIELDS_OF_A_PATTERN = 3


def find_memberships(model: Model, recording: Recording, schema: Schema, facts: Facts, timeline: Timeline) -> bool:
    """A first run over the lists that have no parent. True when it added hidden fields, which outdates the timeline."""
    before = sum(len(each.fields) for each in model.types.values())
    for op in recording.ops:
        if op.position and op.position.type and not is_about_one(op) and not op.writes and not op.relation:
            with contained(f"the members of {op.operation.name}"):
                listing = _listing_of(op, op.position.type)
                own = samples_of(op, listing, timeline)
                pagination.find_pagination(listing, own)
                sorting.find_sort_roles(listing, own)
                default_filters.find_membership(model, recording, schema, facts, op, listing, own)
    return before < sum(len(each.fields) for each in model.types.values())


def find_lists(model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes, timeline: Timeline) -> None:
    samples: dict[RecordedOperation, list[Sample]] = {}
    for op in recording.ops:
        if (
            op.position
            and op.position.type
            and not is_about_one(op)
            and not (op.creates or op.operation.each or op.filters_as)
        ):
            with contained(op):
                op.operation.listing = _listing_of(op, op.position.type)
                op.counting = _counting_argument(op)
                samples[op] = samples_of(op, op.operation.listing, timeline)
    choose_collation(model, [(each.scope, each.shown) for own in samples.values() for each in own])
    first_page = _first_page(samples)
    for op, own in samples.items():
        with contained(op):
            if listing := op.operation.listing:
                listing.first_page = first_page
                pagination.find_pagination(listing, own)
                if listing.first_page != first_page:
                    listing.first_page = first_page
                    pagination.mark_whole(listing, own)
                sorting.find_sort_roles(listing, own)
                implied_values.from_named_filters(model, timeline, listing, own)
                filters.find_filters(model, listing, own)
                default_filters.find_default_filters(model, op, listing, own)
                implied_values.from_tests(timeline, own)
                sorting.find_orders(model, facts, lifetimes, listing, own)
    with contained("what lists have in common"):
        _share(model, samples)
    for op, own in samples.items():
        with contained(op):
            _note_complete(model, op, own)
    for type_name in model.types:
        with contained(f"whether every {type_name} is known"):
            _infer_complete(model, facts, lifetimes, timeline, type_name)
    for op in recording.ops:
        if not op.writes and op.position is None and op.examples:
            with contained(op):
                _borrow_listing(op, list(samples))


def _counting_argument(op: RecordedOperation) -> str | None:
    path = op.position.path[:-1] if op.position else ()
    counts = [seen for seen in op.examples if any(map(_is_a_count, values_at(seen.body, path)))]
    listed_with = {name for seen in op.examples if seen not in counts for name in seen.arguments}
    shared = [
        name for name in (counts[0].arguments if counts else ()) if all(name in seen.arguments for seen in counts)
    ]
    return next((name for name in shared if name not in listed_with), None)


def _is_a_count(value: object) -> bool:
    return not isinstance(value, dict | list) and text(value).isdecimal()


def _first_page(samples: dict[RecordedOperation, list[Sample]]) -> int:
    """An API numbers all its pages alike, though only one list may show how."""
    transitions = [(Listing(op.position.type or ""), own) for op, own in samples.items() if op.position]
    for listing, own in transitions:
        with contained(f"the page numbers of the list of {listing.type}"):
            pagination.find_pagination(listing, own)
    if any(_starts_at_one(listing, each) for listing, own in transitions for each in own):
        return 1
    return min((listing.first_page for listing, _ in transitions), default=1)


def _starts_at_one(listing: Listing, sample: Sample) -> bool:
    """A second page comes after a full one, so a page 1 that shows all that there is must be the first."""
    return pagination.paging_of(listing, sample).get("page") == "1" and 0 < len(sample.shown) == len(sample.pool)


def _listing_of(op: RecordedOperation, type_name: str) -> Listing:
    relation = op.relation
    if relation is None or relation.child_type != type_name:
        return Listing(type_name)
    if relation.listed_in:
        return Listing(type_name, source=(relation.parent, relation.listed_in))
    return Listing(type_name, within=(list(relation.path), relation.parent))


def _share(model: Model, samples: dict[RecordedOperation, list[Sample]]) -> None:
    listings = [(op, op.operation.listing) for op in samples if op.operation.listing and not op.writes]
    originals = {op: copy.deepcopy(listing) for op, listing in listings}
    for op, listing in listings:
        listing.patterns = _patterns_of(model, listing)
        sent = {name for each in samples[op] for name in each.arguments}
        for other in sorted(originals, key=lambda each: (originals[each].type != listing.type, -len(samples[each]))):
            if other is not op and other.operation.method == op.operation.method:
                _borrow(listing, originals[other], sent, samples[op])


def _patterns_of(model: Model, listing: Listing) -> list[str]:
    """Spellings by which this list was seen to filter on so many fields that it likely does on any."""
    fields: dict[str, set[str]] = defaultdict(set)
    for name, role in listing.roles.items():
        for pattern, path, operator in readings(model, listing.type, name) if role.kind == "filter" else ():
            if [path] == role.paths and role.operator in (operator, "spelled"):
                for each in {pattern, f"{pattern}=op" if role.operator == "spelled" else pattern}:
                    fields[each].add(path[0])
            elif [path] == role.paths and operator == "eq" and role.operator == "contains" and pattern != "{}":
                fields[f"{pattern}=contains"].add(path[0])
    return sorted(pattern for pattern, own in fields.items() if len(own) >= _FIELDS_OF_A_PATTERN)


def _borrow(listing: Listing, other: Listing, sent: set[str], samples: list[Sample]) -> None:
    is_kin = other.type == listing.type
    _borrow_roles(listing, other, sent, is_kin)
    longest = max((len(each.shown) for each in samples if not pagination.paging_of(listing, each)), default=0)
    if listing.page_size is None and other.page_size and longest < other.page_size:
        listing.page_size = other.page_size
    listing.paged_size = listing.paged_size or other.paged_size
    if not is_kin:
        return
    listing.aliases = other.aliases | listing.aliases
    if not listing.order and not listing.recorded_order and listing.source is None:
        listing.order, listing.newest_first = other.order, other.newest_first
    for default in [each for each in other.defaults if listing.source is None and each.test[1][0][0] != "$"]:
        free = [each for each in samples if not each.arguments.keys() & set(default.unless) and not each.tests]
        # Where every call has a filter, those on other fields show just as well that nothing is hidden.
        free = free or [
            each
            for each in samples
            if all(t[1] != default.test[1] for own in each.tests.values() for t in tests_in(own))
        ]
        if not listing.defaults and all(each.is_sound(default.test) for each in free):
            listing.defaults.append(default)


def _borrow_roles(listing: Listing, other: Listing, sent: set[str], is_kin: bool) -> None:
    for name, role in other.roles.items():
        is_general = role.kind in (*PAGING_KINDS, "direction", "sort", "expression")
        is_taken = role.kind in PAGING_KINDS and any(each.kind == role.kind for each in listing.roles.values())
        is_taken = is_taken or any(each.startswith(f"{name}.") for each in listing.roles)
        if name not in sent and name not in listing.roles and is_general and not is_taken:
            listing.roles[name] = copy.deepcopy(role)
            if not is_kin and role.kind == "sort":
                listing.roles[name].cases = {}
            listing.first_page = other.first_page if role.kind == "page" else listing.first_page
        elif (
            role.kind == "cursor"
            and name in listing.roles
            and listing.roles[name].operator == OWN_CURSOR
            and not listing.cursors
        ):
            listing.roles[name].operator = role.operator
        elif (is_kin or role.kind == "limit") and name in listing.roles and role.kind == listing.roles[name].kind:
            listing.roles[name].cases = role.cases | listing.roles[name].cases


def _note_complete(model: Model, op: RecordedOperation, samples: list[Sample]) -> None:
    listing = op.operation.listing
    if listing is None or listing.source is not None:
        return
    clauses = model.types[listing.type].complete
    runs: dict[str, list[Sample]] = defaultdict(list)
    tests_of: dict[str, list[Predicate]] = {}
    for sample in samples:
        roles = listing.roles
        if all(
            n in sample.tests or (n in roles and roles[n].kind in (*PAGING_KINDS, "sort", "direction"))
            for n in sample.arguments
        ):
            tests = criteria_of(sample.scope, listing).tests
            runs[text(tests)].append(sample)
            tests_of[text(tests)] = tests
    for spelled, own in runs.items():
        if any(_saw_all(listing, each, own, tests_of[spelled]) for each in own) and tests_of[spelled] not in clauses:
            clauses.append(tests_of[spelled])


def _saw_all(listing: Listing, sample: Sample, run: list[Sample], tests: list[Predicate]) -> bool:
    if sample.is_whole:
        is_sized = listing.page_size or pagination.paging_of(listing, sample)
        return not tells_of_more(sample.seen) and bool(is_sized or not may_be_first_page(sample.seen))
    if sample.total is not None and sample.total > len(sample.shown):
        return (
            sum(passes(sample.scope.rows, each, ["and", *tests]) is not False for each in sample.pool) >= sample.total
        )
    # With no total, the pages must have been read from the first to a short one.
    pages = [each for each in run if each.seen.at <= sample.seen.at]
    paging = pagination.paging_of(listing, sample)
    size = int(paging["limit"]) if paging.get("limit", "").isdecimal() else listing.paged_size or listing.page_size
    keys = {entity.key for each in pages for entity in each.shown}
    page = int(paging["page"]) - listing.first_page if paging.get("page", "").isdecimal() else 0
    skipped = page * (size or 0) + (int(paging["offset"]) if paging.get("offset", "").isdecimal() else 0)
    is_last = len(sample.shown) < (size or max(len(each.shown) for each in pages)) or _has_no_cursor(sample, pages)
    return is_last and len(pages) > 1 and len(keys) >= skipped + len(sample.shown)


def _has_no_cursor(sample: Sample, pages: list[Sample]) -> bool:
    def onward(each: Sample) -> bool:
        outside = (
            {n: v for n, v in each.seen.body.items() if not isinstance(v, list)}
            if isinstance(each.seen.body, dict)
            else {}
        )
        return any(value and {"next", "more"} & set(words(str(path[-1]))) for path, value in leaves(outside))

    return onward(pages[0]) and not onward(sample)


def _infer_complete(model: Model, facts: Facts, lifetimes: Lifetimes, timeline: Timeline, type_name: str) -> None:
    entity_type, entities = model.types[type_name], facts.entities(type_name)
    clauses = entity_type.complete
    _join_halves(facts, entity_type, entities, clauses)
    numbers = {int(key) for _, key in entities if key.isdecimal() and len(key) < 12}
    born = [int(key) for _, key in entities if key.isdecimal() and lifetimes.get((type_name, key), [(0, False)])[0][1]]
    if born and len(numbers) == len(entities):
        entity_type.key_ceiling = min(born)
        if numbers >= set(range(1, min(min(born), 100_000))):
            clauses.append([])
    for parent_name, parent_type in model.types.items():
        _complete_by_inverses(model, facts, type_name, clauses, parent_name, parent_type)
        _complete_by_counters(model, facts, timeline, type_name, clauses, parent_name, parent_type)
    # Where some entity's parent is unknown, it matters which parents' lists were read.
    is_placed = all(
        name in facts[each]
        for each in entities
        for name, link in entity_type.links.items()
        if not link.many and any(t[1] == [name] for c in clauses for t in c if t[0] == "test")
    )
    entity_type.complete = (
        [[]] if [] in clauses and is_placed else list({text(each): each for each in clauses}.values())
    )


def _complete_by_counters(
    model: Model,
    facts: Facts,
    timeline: Timeline,
    type_name: str,
    clauses: list[list[Predicate]],
    parent_name: str,
    parent_type: EntityType,
) -> None:
    """A parent has no more children than it counts."""
    for name, tally in parent_type.tallies.items():
        for parent in facts.entities(parent_name) if tally.child == type_name and not tally.sum else ():
            for at, value in facts[parent].get(name, ())[:1]:
                rows, link = timeline.at(at), link_at(model, type_name, tally.via)
                end = facts.latest(parent, link.by, at) if link and link.by else parent[1]
                tests = [["test", tally.via, "eq", end], *([tally.where] if tally.where else [])]
                own = [each for key, _ in rows.items(type_name) if (each := timeline.entity((type_name, key), at))]
                if [] not in clauses and value == sum(passes(rows, each, ["and", *tests]) is True for each in own):
                    clauses.append(tests)


def _complete_by_inverses(
    model: Model,
    facts: Facts,
    type_name: str,
    clauses: list[list[Predicate]],
    parent_name: str,
    parent_type: EntityType,
) -> None:
    """A parent's list shows all its children."""
    for name, inverse in parent_type.inverses.items():
        by = model.types[inverse.child].links[inverse.via].by
        for parent in facts.entities(parent_name) if inverse.child == type_name else ():
            if name in facts[parent]:
                clauses.append([["test", [inverse.via], "eq", facts.latest(parent, by, 0) if by else parent[1]]])


def _join_halves(
    facts: Facts, entity_type: EntityType, entities: list[EntityId], clauses: list[list[Predicate]]
) -> None:
    # Both halves of a flag, or every state that was ever seen, make the whole.
    for clause in list(clauses):
        for test in [each for each in clause if each[0] == "test" and each[2] == "eq" and len(each[1]) == 1]:
            rest = [each for each in clause if each is not test]
            held = {text(value) for each in entities for _, value in facts[each].get(test[1][0], ())}
            covered = {
                text(t[3]) for c in clauses for t in c if t[:3] == test[:3] and [e for e in c if e is not t] == rest
            }
            if len(covered) > 1 and held <= covered and test[1][0] not in entity_type.links and rest not in clauses:
                clauses.append(rest)


def _borrow_listing(op: RecordedOperation, lists: list[RecordedOperation]) -> None:
    """A count, or a list of keys alone, runs as the list beside it does."""
    is_head = op.operation.method == "HEAD"
    located = [each.type for each in op.operation.locate]
    lists = sorted(lists, key=lambda each: (route_of(each) != route_of(op)[:-1], -len(each.verbs & op.verbs)))
    for other in lists if is_head or op.verbs & {"count", "total", "search", "id"} else ():
        listing = other.operation.listing
        is_beside = route_of(other) == route_of(op) if is_head else other.nouns[:1] == op.nouns[:1]
        is_sibling = not op.operation.variant and route_of(other)[:-1] == route_of(op)[:-1] and "filter" in other.verbs
        is_beside = is_beside or (is_sibling and not is_head)
        if listing and is_beside and not other.writes and [each.type for each in other.operation.locate] == located:
            op.operation.listing = own = copy.deepcopy(listing)
            own.roles = {name.removeprefix("filter."): role for name, role in own.roles.items()} | own.roles
            for name in sorted({name for seen in op.examples for name in seen.tree} - own.roles.keys()):
                own.roles |= {name: Role("expression")} if folded(name) in ("where", "filter") else {}
            return
