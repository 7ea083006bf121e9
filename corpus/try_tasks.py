"""Run generated tasks' reference solutions on the real application, and count those that do what the task claims.

    python corpus/try_tasks.py corpus/apps/gitea/train.har.gz --url http://localhost:3000 --reset ./restart.sh

The application at --url must be a copy that you can lose. --reset is a
command that returns once it is up, in the state that the recording began in.

A write is judged by the task's own checks, on the difference between the real lists before and after it. A question
holds if its solution's real replies show the same entities and values as the stand-in's, but for generated ones.
"""

import argparse
import json
import subprocess
from collections import Counter

import httpx

import soundstage
from soundstage._generation.drafting.calls import entity_at
from soundstage._generation.drafting.writes import generated_fields
from soundstage._runtime.tools import request_for
from soundstage._tasks.judging import judge, spelling
from soundstage._tasks.proving import generated_values, swapped
from soundstage._tasks.running import state_of, touched, without_repeats
from soundstage._tasks.sightings import key_in, shown_in
from soundstage._tasks.survey import Survey
from soundstage._values import text
from soundstage._wire import clocks


class Trial:
    def __init__(self, stage, http, reset):
        self.world, self.model, self.http, self.command = stage._world, stage._model, http, reset
        self.generated = generated_fields(self.model)
        self.survey = Survey(self.world.start, stage.episode)
        self.reset()
        found = (entity for own in self.survey.found.values() for entity in own.values())
        reads = without_repeats(step for entity in found for each in self.survey.sights(entity) for step in each.steps)
        self.before = {spelled(step): self.entities(step, self.send(step)[1]) for step in reads}

    def reset(self):
        subprocess.run(self.command, shell=True, check=True)

    def send(self, step, moved=None):
        arguments = swapped(step.arguments, moved or {})
        request = request_for(self.world.operations[step.tool], arguments)
        target = f"{request.path}?{request.query}".removesuffix("?")
        response = self.http.request(request.method, target, content=request.body, headers=dict(request.headers))
        is_json = response.content and "json" in response.headers.get("content-type", "")
        return response.status_code, response.json() if is_json else None

    def entities(self, step, body):
        found = {}
        for type_name, values, _ in shown_in(self.model, self.world.operations[step.tool], body):
            if (key := key_in(self.model, type_name, values)) is not None:
                found.setdefault((type_name, key), {}).update(values)
        return found

    def question_faults(self, task):
        episode = task.episode()
        for step in task.solution:
            ours = self.entities(step, episode.call(step.tool, step.arguments).body)
            real = self.entities(step, self.send(step)[1])
            if ours.keys() != real.keys():
                yield f"{step.tool} shows other entities: {sorted(ours.keys() ^ real.keys())[:5]}"
            for (type_name, key), values in ours.items():
                for name in sorted(values.keys() - self.generated[type_name] - self.stamps(type_name, values)):
                    if (type_name, key) in real and spelling(values[name]) != spelling(real[type_name, key].get(name)):
                        yield f"{type_name} {key} has {name} {real[type_name, key].get(name)!r}, not {values[name]!r}"

    def stamps(self, type_name, values):
        """The application was seeded anew, so whatever it stamped with the day of seeding is different."""
        moments = {name: clocks.read(value) for name, value in values.items()}
        return {name for name, moment in moments.items() if moment and abs(moment[0] - self.model.clock) < 86_400}

    def write_results(self, task):
        episode, moved, receipts = task.episode(), {}, {}
        for step in task.solution:
            ours, (status, real) = episode.call(step.tool, step.arguments), self.send(step, moved)
            if status >= 400:
                return [
                    {"id": "calls", "passed": False, "reason": f"{step.tool} answered {status}: {text(real)[:200]}"}
                ]
            if self.world.operations[step.tool].writes:
                receipts |= self.entities(step, real)
                made = {text(value) for entry in episode.diff()["created"] for value in entry["fields"].values()}
                moved |= {old: new for old, new in generated_values(ours.body, real).items() if old in made}
        return judge(task.checks, self.real_diff(episode, moved, receipts), task.answer)

    def real_diff(self, episode, moved, receipts):
        """`receipts` are the entities in the replies to the writes, which may be all there is of a new one."""
        rows, later = state_of(episode), Survey(state_of(episode), episode.fork)
        reads = [step for survey in (self.survey, later) for shelf in survey.shelves for step in shelf.steps]
        for survey, state in ((self.survey, self.world.start), (later, rows)):
            concerned = filter(None, (entity_at(state, *each) for each in touched(episode.diff())))
            reads += [step for entity in concerned for sight in survey.sights(entity) for step in sight.steps]
        known = {each: values for found in self.before.values() for each, values in found.items()}
        was, changes = set(), {}
        now = {each: values for each, values in receipts.items() if each not in known}
        for step in without_repeats(reads):
            old = self.before.get(spelled(step))
            new = self.entities(step, self.send(step, None if old is not None else moved)[1])
            was |= set(old or ())
            for each, values in new.items():
                now.setdefault(each, {}).update(values)
                earlier = (old or {}).get(each) or known.get(each, {}) if each in known else values
                derived = self.model.types[each[0]].derived
                for name in (values.keys() | (old or {}).get(each, {}).keys()) - derived.keys():
                    is_comparable = each in (old or {}) or name in earlier
                    if is_comparable and spelling(earlier.get(name)) != spelling(values.get(name)):
                        changes.setdefault(each, {})[name] = {"before": earlier.get(name), "after": values.get(name)}
        self.add_memberships(later, now, changes, moved)
        parts = {
            "created": {each: now[each] for each in now.keys() - known.keys()},
            "changed": changes,
            "deleted": dict.fromkeys(was - now.keys(), {}),  # noqa: RUF024
        }
        return {kind: [{"type": t, "key": k, "fields": v} for (t, k), v in own.items()] for kind, own in parts.items()}

    def add_memberships(self, later, now, changes, moved):
        """No reply shows some links but by listing the entity under its parent."""
        for shelf in later.shelves:
            if shelf.via and shelf.path and len(shelf.path) == 1:
                for step in shelf.steps:
                    for each in self.entities(step, self.send(step, moved)[1]) if shelf.path[0][0] == "$" else ():
                        if each[0] == shelf.listing.type:
                            now.setdefault(each, {}).setdefault(shelf.path[0], shelf.via.key)


def spelled(step):
    return json.dumps([step.tool, step.arguments], sort_keys=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a capture or a bundle")
    parser.add_argument("--reset", required=True, metavar="COMMAND")
    parser.add_argument("--url", required=True, help="where your copy of the application listens")
    parser.add_argument("--header", action="append", default=[], metavar="'NAME: VALUE'")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    stage = soundstage.load(arguments.source)
    headers = dict(each.split(": ", 1) for each in arguments.header)
    totals = Counter()
    with httpx.Client(base_url=arguments.url, headers=headers, timeout=120, trust_env=False) as http:
        trial = Trial(stage, http, arguments.reset)
        for task in sorted(stage.tasks(arguments.count, arguments.seed), key=lambda each: each.answer is None):
            if task.answer is not None:
                faults, others = list(trial.question_faults(task)), []
                totals.update({"questions": 1, "with the same facts": not faults})
            else:
                failed = [each for each in trial.write_results(task) if not each["passed"]]
                faults = [each["reason"] for each in failed if each["id"] != "nothing-else"]
                others = [each["reason"] for each in failed if each["id"] == "nothing-else"]
                totals.update({"writes": 1, "with the claimed effect": not faults, "and no other": not failed})
                trial.reset()
            print("FAILS" if faults else "holds", task.id, task.prompt, *faults[:3], *others, sep="  ", flush=True)
    print(", ".join(f"{count} {name}" for name, count in totals.items()))


if __name__ == "__main__":
    main()
