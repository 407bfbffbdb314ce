import numpy as np
import pytest

from insplearn.data import suits_logarithm


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (np.geomspace(1e-3, 10, 30), True),
        (np.geomspace(1, 50, 30), False),
        (np.r_[0, np.geomspace(1e-3, 10, 30)], False),
        (np.r_[1e-3, 1e-3, 1e-3, np.linspace(1, 100, 27)], False),
        (np.ones(5), False),
    ],
)
def test_only_a_target_spread_over_decades_suits_a_logarithm(target, expected):
    assert suits_logarithm(target) is expected
