"""From recorded exchanges to a model, stage by stage.

A stage is given what it reads, returns what later stages need, and writes the rules that it finds into the model.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from soundstage._captures.exchange import Exchange
from soundstage._draft.answers.envelopes import find_answers
from soundstage._draft.errors.guards import drop_contradicted, find_guards
from soundstage._draft.errors.unseen_errors import refuse_unseen_errors
from soundstage._draft.errors.unusual_writes import refuse_unusual_writes
from soundstage._draft.failures import contained, report_failure
from soundstage._draft.history.creations import find_creations, find_side_effect_creations, note_receipts
from soundstage._draft.history.deletions import find_deletions, find_renames
from soundstage._draft.history.filtered_writes import copy_list_filters, find_filtered_writes
from soundstage._draft.history.keyless_documents import find_keyless_documents
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.locators import find_locators
from soundstage._draft.history.relations import find_relations
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.invariants.counters import find_counters
from soundstage._draft.invariants.derived_fields import find_constants, find_derived
from soundstage._draft.invariants.inverse_links import find_inverses
from soundstage._draft.reads.lists import find_lists, find_memberships
from soundstage._draft.recording.credentials import without_credentials
from soundstage._draft.recording.operations import Position, Recording
from soundstage._draft.recording.reading import read_calls
from soundstage._draft.schema.entity_types import find_types
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.fields import find_facts, note_borrowed_absences
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.links import ValueIndex, find_links
from soundstage._draft.schema.member_options import find_member_options
from soundstage._draft.schema.nested_selections import set_nested_selections_apart
from soundstage._draft.schema.occurrences import find_shapes
from soundstage._draft.schema.positions import find_positions
from soundstage._draft.schema.representations import find_representations
from soundstage._draft.tools.parameters import describe_operations
from soundstage._draft.verification.checks import keep_only_recordings, verify_each_call, verify_from_start
from soundstage._draft.verification.replay import Replayer
from soundstage._draft.verification.starting_state import find_clock, set_sequences, starting_rows
from soundstage._draft.verification.transient_states import find_transient, forget_at_start
from soundstage._draft.writes.list_membership import find_membership_writes
from soundstage._draft.writes.programs import find_writes
from soundstage._draft.writes.shared_rules import share_rules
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
    facts, representations = _learn_fields(model, recording, schema)
    values = ValueIndex(model, facts)
    with contained("the links between types"):
        find_links(model, schema, facts, values)

    # History: which entities each call named, made and deleted, and the state around it.
    addressed_by = find_locators(model, recording, schema, facts, values)
    lifetimes = _learn_lifetimes(model, recording, schema, facts, values)
    timeline = _learn_timeline(model, recording, schema, facts, lifetimes)

    # Invariants: what holds of every entity.
    find_counters(model, recording, schema, facts, lifetimes, timeline)
    find_derived(model, recording, facts, lifetimes, timeline)
    find_inverses(model, recording, facts, timeline)

    # Reads.
    find_lists(model, recording, facts, lifetimes, timeline)
    copy_list_filters(model, recording)

    # Writes.
    plans = find_writes(model, recording, schema, facts, lifetimes, timeline, values)
    find_membership_writes(model, recording, facts, plans)
    share_rules(model, recording, facts, addressed_by, plans)
    # Only now, since no write is learned to set a field that has a rule.
    assumed = find_constants(model, facts, lifetimes, timeline)

    # Answers.
    find_answers(model, recording, schema, facts, lifetimes, representations, timeline, plans)

    # Errors.
    find_guards(model, recording, facts, lifetimes, timeline, values)
    refuse_unseen_errors(model, recording)
    refuse_unusual_writes(model, recording, facts, lifetimes, timeline, values, plans)
    drop_contradicted(recording, timeline)

    # Verification: each call on the state that it met, then all of them from the starting state.
    replayer = Replayer(facts, timeline)
    verify_each_call(model, recording, schema, timeline, replayer, values)
    model.clock = find_clock(recording)
    set_sequences(model, recording, facts, lifetimes)
    tables = starting_rows(model, recording, facts, assumed, timeline)
    verify_from_start(model, recording, timeline, replayer, tables)
    with contained("the states that pass by themselves"):
        find_transient(model, recording, facts, lifetimes)
        forget_at_start(model, tables)
    model.entities = {name: {key: row_for_file(row) for key, row in own.items()} for name, own in tables.items()}
    return facts


def _learn_types(model: Model, recording: Recording) -> Schema:
    with contained("field lists that go through a link"):
        set_nested_selections_apart(model, recording)
    roots, keyed = find_positions(recording)
    return find_types(model, recording, roots, keyed)


def _learn_fields(model: Model, recording: Recording, schema: Schema) -> tuple[Facts, dict[Position, str]]:
    shapes = find_shapes(model, recording, schema)
    find_member_options(recording, shapes)
    facts = find_facts(model, recording, list(shapes.values()))
    representations = find_representations(model, recording, facts, shapes)
    note_borrowed_absences(recording, facts, list(shapes.values()))
    return facts, representations


def _learn_lifetimes(model: Model, recording: Recording, schema: Schema, facts: Facts, values: ValueIndex) -> Lifetimes:
    lifetimes = find_creations(model, recording, schema, facts, values)
    with contained("receipts and renamed keys"):
        note_receipts(model, recording, facts)
        find_renames(model, recording, facts, lifetimes, values)
    find_relations(model, recording, facts)
    find_keyless_documents(model, recording, schema, facts)
    with contained("the entities that are made as a side effect"):
        find_side_effect_creations(model, recording, schema, facts, lifetimes)
    find_deletions(model, recording, schema, facts, lifetimes)
    return lifetimes


def _learn_timeline(model: Model, recording: Recording, schema: Schema, facts: Facts, lifetimes: Lifetimes) -> Timeline:
    """Two stages need a timeline, and may find what it lacks."""
    timeline = Timeline(model, recording, facts, lifetimes)
    if find_filtered_writes(model, recording, lifetimes, timeline):
        timeline = Timeline(model, recording, facts, lifetimes)
    if find_memberships(model, recording, schema, facts, timeline):
        timeline = Timeline(model, recording, facts, lifetimes)
    return timeline
