import json

import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from soundstage._evidence.canonical import canonical_bytes

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
# Characters on which UTF-16 order and code point order disagree, and text that looks like a float's end.
TEXT = st.text() | st.text('a\x7f\x1f"\\\ud7ff\ue000\uffff\U00010000\U0001f600', max_size=3) | st.just("1.0,2e5]")
SCALARS = st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | FLOATS | TEXT
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=15)


@settings(max_examples=300)
@given(VALUES)
@example({"\uffff": 1, "\U00010000": 2})
def test_any_value_is_written_as_an_independent_library_writes_it(value):
    assert canonical_bytes(value) == rfc8785.dumps(value)


def test_floats_of_every_magnitude_are_spelled_as_javascript_spells_them():
    for exponent in range(-324, 309):
        for digits in ("1", "-1.5", "1.2345678901234567"):
            value = [float(f"{digits}e{exponent}")]
            assert canonical_bytes(value) == rfc8785.dumps(value)


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ({"\udc00": "a\ud800"}, b'{"\\udc00":"a\\ud800"}'),
        ([2**64 + 1, 1.0], b"[18446744073709551617,1]"),
    ],
)
def test_what_the_rfc_refuses_is_written_without_loss(value, written):
    assert canonical_bytes(value) == written
    assert json.loads(written) == value
