"""From recorded exchanges to a model, pass by pass. docs/architecture.md says what each pass is for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from soundstage._captures.exchange import Exchange
from soundstage._draft import (
    answers,
    births,
    calls,
    deaths,
    derived,
    facets,
    facts,
    guards,
    inverses,
    joining,
    lending,
    links,
    lists,
    locators,
    parameters,
    proof,
    reaching,
    relations,
    secrets,
    sightings,
    start,
    survey,
    sweeps,
    switches,
    tallies,
    transient,
    typing,
    unseen_errors,
    validation,
    views,
    writes,
)
from soundstage._draft.study import Study, report_failure
from soundstage._draft.timeline import Timeline
from soundstage._rules.model import FORMAT_VERSION, Model
from soundstage._store.tables import row_for_file
from soundstage._wire.templates.grouping import Grouping, group_routes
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
    exchanges = secrets.without_credentials([exchange for recording in recordings for exchange in recording])
    grouping = group_routes(exchanges, DEFAULT_BUILD_RULES if rules is None else rules, origins)
    if not grouping.operations:
        remedy = "Record the application while it calls its API, or choose the API's host with --origin."
        raise SoundstageError("The capture holds no API calls.", remedy)
    timeline = list(zip(sessions, exchanges, strict=True))
    study = _study_of(grouping, timeline, name)
    _run(study)
    with study.locally():
        parameters.describe_operations(study)
    return study.model


def _study_of(grouping: Grouping, timeline: Sequence[tuple[int, Exchange]], name: str) -> Study:
    ops, seen = calls.calls_of(grouping, timeline)
    origin, *others = grouping.origins
    model = Model(format="soundstage-model", version=FORMAT_VERSION, name=name, origin=origin, other_origins=others)
    model.operations, model.dialect = [op.operation for op in ops], grouping.dialect
    return Study(model, seen, ops, strict=bool(os.environ.get("SOUNDSTAGE_DEBUG")))


def _run(study: Study) -> None:
    try:
        _run_passes(study)
    except Exception:
        if study.strict:
            raise
        report_failure("the whole recording, so only its first reads are replayed")
        proof.keep_only_recordings(study)


def _run_passes(study: Study) -> None:
    values = _learn_schema(study)
    _learn_history(study, values)
    timeline = Timeline(study)
    if sweeps.find_swept(study, timeline):
        timeline = Timeline(study)
    if lists.find_memberships(study, timeline):
        timeline = Timeline(study)
    _learn_programs(study, timeline, values)
    proof.prove(study, timeline, values)
    start.set_counters(study)
    tables = start.starting_rows(study, timeline)
    proof.run_through(study, timeline, tables)
    with study.locally():
        transient.find_transient(study)
        transient.forget_at_start(study, tables)
    study.model.entities = {name: {key: row_for_file(row) for key, row in own.items()} for name, own in tables.items()}


def _learn_schema(study: Study) -> links.Values:
    with study.locally():
        reaching.set_reached_apart(study)
    typing.find_types(study, survey.find_sites(study))
    shapes = sightings.extract(study).shapes
    switches.find_switches(study, shapes)
    facts.note_facts(study, list(shapes.values()))
    study.views = views.build_views(study, shapes)
    facts.note_borrowed_absences(study, list(shapes.values()))
    values = links.Values(study)
    with study.locally():
        links.find_links(study, values)
    return values


def _learn_history(study: Study, values: links.Values) -> None:
    locators.find_locators(study, values)
    births.Births(study, values).find()
    with study.locally():
        births.note_receipts(study)
        deaths.find_renames(study, values)
    relations.find_relations(study)
    facets.find_facets(study)
    with study.locally():
        births.find_side_births(study)
    deaths.find_deaths(study)


def _learn_programs(study: Study, timeline: Timeline, values: links.Values) -> None:
    tallies.find_tallies(study, timeline)
    derived.find_derived(study, timeline)
    inverses.find_inverses(study, timeline)
    lists.find_lists(study, timeline)
    sweeps.lend_listings(study)
    plans = writes.find_writes(study, timeline, values)
    joining.find_joinings(study, plans)
    lending.lend(study, plans)
    derived.fill_constants(study, timeline)
    answers.find_answers(study, timeline, plans)
    guards.find_guards(study, timeline, values)
    unseen_errors.refuse_unseen_errors(study)
    validation.refuse_unusual_writes(study, timeline, values, plans)
    guards.drop_contradicted(study, timeline)
