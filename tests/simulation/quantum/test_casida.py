import numpy as np
import pytest
from hypothesis import given, strategies as st
from pyscf.data.nist import HARTREE2EV

from insplearn.runtime.errors import ComputationError
from insplearn_sim.quantum.casida import MARGIN_EV, Response, solve_window


def synthetic_problem(seed, occupied=7, empty=9, exchange_scale=0.02):
    """A response, and its A and B matrices written out in full."""
    rng = np.random.default_rng(seed)
    levels = np.sort(rng.uniform(0, 0.4, occupied + empty))
    gaps = levels[occupied:] - levels[:occupied, None] + 0.08
    factors = rng.normal(size=(2, 4, occupied + empty, occupied + empty))
    j, k = (factors + factors.transpose(0, 1, 3, 2)).astype(np.float32) / 2
    o, v = slice(occupied), slice(occupied, None)
    j, k = j[:, o, v] * np.float32(0.02), k * np.float32(exchange_scale)
    response = Response(
        gaps,
        rng.normal(size=(3, occupied, empty)),
        j,
        k[:, o, v].transpose(1, 0, 2).copy(),
        k[:, o, o].transpose(1, 2, 0).copy(),
        k[:, v, v].transpose(1, 0, 2).copy(),
        electrons=100,
    )
    coulomb = 2 * np.einsum("Pia,Pjb->iajb", j, j)
    a = coulomb - np.einsum("Pij,Pab->iajb", k[:, o, o], k[:, v, v])
    b = coulomb - np.einsum("Pib,Pja->iajb", k[:, o, v], k[:, o, v])
    return response, np.diag(gaps.ravel()) + a.reshape(gaps.size, -1), b.reshape(gaps.size, -1)


@given(st.integers(0, 1000), st.floats(1, 9))
def test_every_state_in_the_window_matches_the_full_eigenproblem(seed, top_ev):
    response, a, b = synthetic_problem(seed)
    values, vectors = np.linalg.eig(np.block([[a, b], [-b, -a]]))
    inside = [
        i for i in np.argsort(values.real) if 0 < values[i].real * HARTREE2EV <= top_ev + MARGIN_EV
    ]
    energies, (x, y) = values[inside].real, np.split(vectors[:, inside].real, 2)
    moments = response.dipoles.reshape(3, -1) @ (x + y) * np.sqrt(2 / (x**2 - y**2).sum(axis=0))
    sticks = solve_window(response, top_ev).sticks()
    np.testing.assert_allclose(sticks.energies_ev, energies * HARTREE2EV, atol=1e-3)
    expected = 2 / 3 * energies * (moments**2).sum(axis=0)
    np.testing.assert_allclose(sticks.oscillator_strengths, expected, atol=0.05)


def test_an_unstable_ground_state_is_a_failure_not_a_spectrum():
    with pytest.raises(ComputationError, match="unstable"):
        solve_window(synthetic_problem(0, exchange_scale=0.3)[0], 3.0)
