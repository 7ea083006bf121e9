"""From recorded exchanges to a model, stage by stage.

A stage is given what it reads, returns what later stages need, and writes the rules that it finds into the model.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from soundstage._captures.exchange import Exchange
from soundstage._draft.answers import find_answers
from soundstage._draft.births import find_creations, find_side_births, note_receipts
from soundstage._draft.calls import read_calls
from soundstage._draft.deaths import find_deaths, find_renames
from soundstage._draft.derived import fill_constants, find_derived
from soundstage._draft.entity_schema import Schema
from soundstage._draft.facets import find_facets
from soundstage._draft.facts import note_borrowed_absences, note_facts
from soundstage._draft.failures import contained, report_failure
from soundstage._draft.field_facts import Facts
from soundstage._draft.guards import drop_contradicted, find_guards
from soundstage._draft.inverses import find_inverses
from soundstage._draft.joining import find_joinings
from soundstage._draft.lending import lend
from soundstage._draft.lifetimes import Lifetimes
from soundstage._draft.links import Values, find_links
from soundstage._draft.lists import find_lists, find_memberships
from soundstage._draft.locators import find_locators
from soundstage._draft.parameters import describe_operations
from soundstage._draft.proof import keep_only_recordings, prove, run_through
from soundstage._draft.reaching import set_reached_apart
from soundstage._draft.relations import find_relations
from soundstage._draft.secrets import without_credentials
from soundstage._draft.sightings import find_shapes
from soundstage._draft.start import find_clock, set_counters, starting_rows
from soundstage._draft.study import Recording, Site
from soundstage._draft.survey import find_sites
from soundstage._draft.sweeps import find_swept, lend_listings
from soundstage._draft.switches import find_switches
from soundstage._draft.tallies import find_tallies
from soundstage._draft.timeline import Timeline
from soundstage._draft.transient import find_transient, forget_at_start
from soundstage._draft.typing import find_types
from soundstage._draft.unseen_errors import refuse_unseen_errors
from soundstage._draft.validation import refuse_unusual_writes
from soundstage._draft.views import build_views
from soundstage._draft.writes import find_writes
from soundstage._rules.model import FORMAT_VERSION, Model
from soundstage._store.tables import row_for_file
from soundstage._wire.templates.grouping import group_routes
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES
from soundstage.errors import SoundstageError


def learn(
    recordings: Sequence[Sequence[Exchange]],
    *,
    name: str,
    rules: Iterable[str] | None = None,
    origins: Sequence[str] = (),
) -> Model:
    sessions = [number for number, recording in enumerate(recordings) for _ in recording]
    exchanges = without_credentials([exchange for recording in recordings for exchange in recording])
    grouping = group_routes(exchanges, DEFAULT_BUILD_RULES if rules is None else rules, origins)
    if not grouping.operations:
        remedy = "Record the application while it calls its API, or choose the API's host with --origin."
        raise SoundstageError("The capture holds no API calls.", remedy)
    recording = read_calls(grouping, list(zip(sessions, exchanges, strict=True)))
    origin, *others = grouping.origins
    model = Model(format="soundstage-model", version=FORMAT_VERSION, name=name, origin=origin, other_origins=others)
    model.operations, model.dialect = [op.operation for op in recording.ops], grouping.dialect
    try:
        facts = _learn_behaviour(model, recording)
    except Exception as error:
        report_failure("the whole recording, so only its first reads are replayed", error)
        keep_only_recordings(model, recording)
        facts = Facts()
    describe_operations(model, recording, facts)
    return model


def _learn_behaviour(model: Model, recording: Recording) -> Facts:
    # Schema: which entities there are, and what the answers showed of them.
    schema = _learn_types(model, recording)
    facts, views = _learn_fields(model, recording, schema)
    values = Values(model, facts)
    with contained("the links between types"):
        find_links(model, schema, facts, values)

    # History: which entities each call named, made and deleted, and the state around it.
    addressed_by = find_locators(model, recording, schema, facts, values)
    lifetimes = _learn_lifetimes(model, recording, schema, facts, values)
    timeline = _learn_timeline(model, recording, schema, facts, lifetimes)

    # Invariants: what holds of every entity.
    find_tallies(model, recording, schema, facts, lifetimes, timeline)
    find_derived(model, recording, facts, lifetimes, timeline)
    find_inverses(model, recording, facts, timeline)

    # Reads.
    find_lists(model, recording, facts, lifetimes, timeline)
    lend_listings(model, recording)

    # Writes.
    plans = find_writes(model, recording, schema, facts, lifetimes, timeline, values)
    find_joinings(model, recording, facts, plans)
    lend(model, recording, facts, addressed_by, plans)
    # Only now, since no write is learned to set a field that has a rule.
    assumed = fill_constants(model, facts, lifetimes, timeline)

    # Answers.
    find_answers(model, recording, schema, facts, lifetimes, views, timeline, plans)

    # Errors.
    find_guards(model, recording, facts, lifetimes, timeline, values)
    refuse_unseen_errors(model, recording)
    refuse_unusual_writes(model, recording, facts, lifetimes, timeline, values, plans)
    drop_contradicted(recording, timeline)

    # Verification: each call on the state that it met, then all of them from the starting state.
    prove(model, recording, schema, facts, timeline, values)
    model.clock = find_clock(recording)
    set_counters(model, recording, facts, lifetimes)
    tables = starting_rows(model, recording, facts, assumed, timeline)
    run_through(model, recording, facts, timeline, tables)
    with contained("the states that pass by themselves"):
        find_transient(model, recording, facts, lifetimes)
        forget_at_start(model, tables)
    model.entities = {name: {key: row_for_file(row) for key, row in own.items()} for name, own in tables.items()}
    return facts


def _learn_types(model: Model, recording: Recording) -> Schema:
    with contained("field lists that go through a link"):
        set_reached_apart(model, recording)
    roots, keyed = find_sites(recording)
    return find_types(model, recording, roots, keyed)


def _learn_fields(model: Model, recording: Recording, schema: Schema) -> tuple[Facts, dict[Site, str]]:
    shapes = find_shapes(model, recording, schema)
    find_switches(recording, shapes)
    facts = note_facts(model, recording, list(shapes.values()))
    views = build_views(model, recording, facts, shapes)
    note_borrowed_absences(recording, facts, list(shapes.values()))
    return facts, views


def _learn_lifetimes(model: Model, recording: Recording, schema: Schema, facts: Facts, values: Values) -> Lifetimes:
    lifetimes = find_creations(model, recording, schema, facts, values)
    with contained("receipts and renamed keys"):
        note_receipts(model, recording, facts)
        find_renames(model, recording, facts, lifetimes, values)
    find_relations(model, recording, facts)
    find_facets(model, recording, schema, facts)
    with contained("the entities that are made as a side effect"):
        find_side_births(model, recording, schema, facts, lifetimes)
    find_deaths(model, recording, schema, facts, lifetimes)
    return lifetimes


def _learn_timeline(model: Model, recording: Recording, schema: Schema, facts: Facts, lifetimes: Lifetimes) -> Timeline:
    """Two stages need a timeline, and may find what it lacks."""
    timeline = Timeline(model, recording, facts, lifetimes)
    if find_swept(model, recording, lifetimes, timeline):
        timeline = Timeline(model, recording, facts, lifetimes)
    if find_memberships(model, recording, schema, facts, timeline):
        timeline = Timeline(model, recording, facts, lifetimes)
    return timeline
