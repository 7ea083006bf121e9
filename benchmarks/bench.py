"""The files that the benchmarks work on, each made once, and the `json.load` that commands are held against."""

import functools
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import SOUNDSTAGE, cost_of, side_by_side
from benchmarks.tracker import write_capture

CORPUS = Path(__file__).parents[1] / "corpus" / "apps"
TIMES_LOAD = "times `json.load`"
_APPS = Path(__file__).with_name("apps")
_LABELS = "/api/v1/repos/fernway/trailmap/labels", {"color": "#336699"}, ("fernway", "trailmap")


@dataclass(frozen=True)
class Subject:
    """An environment to call, and a collection in it whose items have an `id` and a `name`."""

    name: str
    bundle: Path
    collection: str
    # What a create sends beside the name. Its number takes the place of any {}.
    fields: dict
    # The path parameters of an item's tool, before its id.
    scope: tuple[str, ...] = ()
    # A short list of the same type's items, which is found by their link and does not grow with the collection.
    linked: str | None = None

    def item(self, number):
        fields = {name: each.format(number) if type(each) is str else each for name, each in self.fields.items()}
        return fields | {"name": f"bench {number}"}


@dataclass
class Bench:
    folder: Path
    entries: int = 10_000
    rounds: int = 3
    # Scales the number of calls, entities and episodes.
    scale: float = 1

    def scaled(self, count):
        return max(round(count * self.scale), 16)

    @functools.cached_property
    def capture(self):
        return write_capture(self.folder / "tracker.har", self.entries)

    @functools.cached_property
    def tenfold(self):
        return write_capture(self.folder / "tenfold.har", 10 * self.entries)

    @functools.cached_property
    def subjects(self):
        return [*self.drafts, self.app]

    @functools.cached_property
    def drafts(self):
        user = {"email": "bench{}@tracker.example", "role": "member", "active": True}
        tracker = Subject("tracker", self.bundle("tracker", self.capture), "/api/v1/users", user)
        return [tracker, Subject("Gitea", self._gitea, *_LABELS)]

    @functools.cached_property
    def app(self):
        return self.labels_app("labels")

    def labels_app(self, name, **modules):
        bundle = with_app(shutil.copytree(self._gitea, self.folder / name), "labels", **modules)
        return Subject("app", bundle, *_LABELS, "/api/v1/repos/fernway/route-api/labels")

    def json_load(self):
        return cost_of(sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1], 'rb'))", self.capture)

    def against_json_load(self, measure, rounds=None):
        """The ratio, and the cost itself."""
        load, cost = side_by_side(rounds or self.rounds, self.json_load, measure)
        return cost.seconds / load.seconds, cost

    def build(self, capture):
        try:
            return cost_of(SOUNDSTAGE, "build", capture, self.folder / "built")
        finally:
            shutil.rmtree(self.folder / "built", ignore_errors=True)

    def bundle(self, name, capture):
        cost_of(SOUNDSTAGE, "build", capture, self.folder / name)
        return self.folder / name

    @functools.cached_property
    def _gitea(self):
        return self.bundle("gitea", CORPUS / "gitea" / "train.har.gz")


def with_app(bundle, name, **modules):
    """The bundle with one of benchmarks/apps in it, and these modules too. `check` has computed its start."""
    (environment,) = (bundle / "envs").iterdir()
    app = shutil.copytree(_APPS / name, environment / "app")
    for module, source in modules.items():
        (app / f"{module}.py").write_text(source, "utf-8")
    # The labels app refuses the rest of Gitea, so some of its lists are wrong.
    cost_of(SOUNDSTAGE, "check", bundle, "--trust-code", statuses=(0, 1))
    return bundle
