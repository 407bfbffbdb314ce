import json

import numpy as np
from hypothesis import given, strategies as st
from hypothesis.extra import numpy as npst

from insplearn import Assumption
from insplearn.storage.encoding import Writer, decode

ARRAYS = npst.arrays(
    st.sampled_from(["f8", "f4", "i8", "u1", "?", "U3"]), npst.array_shapes(min_dims=0, min_side=0)
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | ARRAYS
VALUES = st.recursive(
    LEAVES | ARRAYS.map(np.transpose) | st.floats(width=32).map(np.float32),
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=8,
)


def stored_and_opened(value):
    writer = Writer()
    text = json.dumps(writer.node(value), allow_nan=False)
    assert writer.others == []
    return decode(json.loads(text), writer.arrays, None)


@given(VALUES)
def test_plain_values_come_back_the_same(value):
    found = stored_and_opened(value)
    np.testing.assert_equal(found, value)
    assert repr(found) == repr(value)


def test_assumptions_lose_their_paths_and_those_about_samples_are_dropped():
    general = Assumption("model", "It was left out. OSError: '/home/ann/My Data/t.npy' is missing.")
    found = stored_and_opened([general, Assumption("model", "It failed on s9.", ("s9",))])
    assert found == [Assumption("model", "It was left out.")]
