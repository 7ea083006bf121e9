"""The files that the benchmarks work on, each made once, and the floor that they are held against."""

import functools
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import SOUNDSTAGE, cost_of, side_by_side
from benchmarks.tracker import write_capture

CORPUS = Path(__file__).parents[1] / "corpus" / "apps"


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

    def draft(self, number):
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
        user = {"email": "bench{}@tracker.example", "role": "member", "active": True}
        gitea, labels = CORPUS / "gitea" / "train.har.gz", "/api/v1/repos/fernway/trailmap/labels"
        return [
            Subject("tracker", self._bundle("tracker", self.capture), "/api/v1/users", user),
            Subject("Gitea", self._bundle("gitea", gitea), labels, {"color": "#336699"}, ("fernway", "trailmap")),
        ]

    def floor(self):
        return cost_of(sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1], 'rb'))", self.capture)

    def in_floors(self, measure, rounds=None):
        """The ratio, and the cost itself."""
        floor, cost = side_by_side(rounds or self.rounds, self.floor, measure)
        return cost.seconds / floor.seconds, cost

    def build(self, capture):
        try:
            return cost_of(SOUNDSTAGE, "build", capture, self.folder / "built")
        finally:
            shutil.rmtree(self.folder / "built", ignore_errors=True)

    def _bundle(self, name, capture):
        cost_of(SOUNDSTAGE, "build", capture, self.folder / name)
        return self.folder / name
