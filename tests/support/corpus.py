"""The recorded applications in corpus/apps. Each is learned at most once in a test process.

@pytest.mark.parametrize("name", corpus.EACH)
def test_something(name):
    episode = corpus.stage(name).episode()
"""

import functools
import gzip
import json

import pytest

import soundstage
from support.paths import ROOT

APPS = ROOT / "corpus" / "apps"
NAMES = sorted(path.parent.name for path in APPS.glob("*/about.json"))
# For `parametrize`: the quick tests take one, and the slow ones the rest.
EACH = [pytest.param(name, marks=() if name == "json-server" else pytest.mark.slow) for name in NAMES]
# With those in corpus/further, which are there only to be scored.
FOLDERS = {path.parent.name: path.parent for path in sorted(APPS.parent.glob("*/*/about.json"))}


def path(name, recording="train"):
    """A gzipped HAR, which Soundstage opens as it is. `recording` is train, probe-a or probe-b."""
    return FOLDERS[name] / f"{recording}.har.gz"


def har(name, recording="train"):
    """The HAR document, which the caller may edit."""
    return json.loads(gzip.decompress(path(name, recording).read_bytes()))


def about(name):
    return json.loads((FOLDERS[name] / "about.json").read_text("utf-8"))


@functools.cache
def stage(name):
    return soundstage.load(path(name))


def compare(name, source=None):
    """The application's probes against `source`: a Stage, a capture or a bundle; by default, its own stage."""
    probes = {"probe": path(name, "probe-a"), "again": path(name, "probe-b"), "tasks": about(name)["tasks"]}
    return soundstage.compare(stage(name) if source is None else source, **probes)


@functools.cache
def comparison(name):
    return compare(name)
