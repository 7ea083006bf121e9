"""One seed's application: its recordings, and how well they are learned."""

import json
import random
import tempfile
from dataclasses import dataclass, fields, replace
from pathlib import Path

from fidelity.generated import calls, frameworks, standards
from fidelity.generated.client import Client
from fidelity.generated.rest import ORIGIN, Rest
from fidelity.generated.schema import make_schema
from fidelity.generated.sessions import Script
from fidelity.generated.store import Store

import soundstage

# Seeds take these in turn.
CONVENTIONS = {
    "django": frameworks.Django,
    "rails": frameworks.Rails,
    "spring": frameworks.Spring,
    "hal": frameworks.Hal,
    "mongo": frameworks.Mongo,
    "stripe": frameworks.Stripe,
    "jsonapi": standards.JsonApi,
    "odata": standards.OData,
    "scim": standards.Scim,
    "postgrest": standards.PostgRest,
    "aip": standards.Aip,
    "relay": calls.Relay,
    "jsonrpc": calls.JsonRpc,
    "verbs": calls.VerbPaths,
    "mixed": Rest,
}
# Each run starts from the same data, an hour after the one before.
RUNS = ("train", "probe-a", "probe-b", "probe-c")
_TRAINING_STARTS = 1_772_442_000  # 2026-03-02, 09:00 UTC


@dataclass(frozen=True)
class Application:
    seed: int
    convention: str

    @classmethod
    def of(cls, seed, convention=None):
        return cls(seed, convention or list(CONVENTIONS)[seed % len(CONVENTIONS)])

    @property
    def name(self):
        return f"{self.seed}-{self.convention}"

    def _rng(self, purpose):
        return random.Random(f"{self.name} {purpose}")

    def _started(self, run):
        rng, spelling = self._rng("design"), CONVENTIONS[self.convention]
        schema = replace(make_schema(rng, spelling.RULES.get("keys")), **spelling.RULES)
        convention = spelling(schema, rng)
        store = convention.store = Store(schema, convention.id_style, self._rng("data"))
        store.rng, store.now, convention.salt = self._rng(run), _TRAINING_STARTS + 3600 * RUNS.index(run), run
        return Client(store, convention)

    def record(self, run):
        """The client after the run, and the probe's tasks."""
        client = self._started(run)
        if run == "train":
            return client, Script(client, self._rng("training script")).train()
        return client, Script(client, self._rng("probe script")).probe()

    def traits(self):
        client = self._started("train")
        rules = {each.name: getattr(client.schema, each.name) for each in fields(client.schema)[6:]}
        return {"holds": [kind.plural for kind in client.schema.resources.values()]} | rules | client.convention.traits

    def write(self, folder, runs=RUNS):
        """In the form that corpus/add.py takes. Gives the probe's tasks."""
        folder.mkdir(parents=True, exist_ok=True)
        for run in runs:
            client, tasks = self.record(run)
            log = {"version": "1.2", "creator": {"name": "generated", "version": "1"}, "entries": client.entries}
            (folder / f"{run}.har").write_text(json.dumps({"log": log}))
        about = {"app": self.name, "api_style": self.convention, "origin": ORIGIN, "traits": self.traits()}
        (folder / "about.json").write_text(json.dumps(about | {"tasks": tasks}, indent=1))
        return tasks

    def compare(self, **options):
        """Learn from the training session alone, and compare with the probe."""
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            tasks = self.write(folder, RUNS[:3])
            stage = soundstage.load(folder / "train.har", **options)
            return soundstage.compare(stage, folder / "probe-a.har", again=folder / "probe-b.har", tasks=tasks)
