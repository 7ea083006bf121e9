"""A small model that was written by hand, for tests that must not move when the learner does."""

from pathlib import Path

import soundstage
from soundstage._rules.files import parse_model

PATH = Path(__file__).with_suffix(".json")


def library(**modes):
    """Borges's year of birth is unknown, the list of authors is partial, and `lend_book` is withheld."""
    return soundstage.Stage(parse_model(PATH.read_bytes(), PATH.name), **modes)
