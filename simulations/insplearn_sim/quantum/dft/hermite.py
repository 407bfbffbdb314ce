"""Three-centre Coulomb integrals by the McMurchie-Davidson scheme, for many fitting sets at once.

A fitting set is the s, sp or spd functions that share one atom and one exponent. Sets run along
the innermost loops, which the compiler turns into vector instructions. That makes this several
times quicker than libcint, which takes one triple of shells at a time.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyscf import gto
from scipy.special import hyp1f1

from insplearn.data import Array
from insplearn.runtime import compiled

__all__ = ["FittingSets", "Shells", "fill_integrals", "fitting_sets", "shell_arrays", "tables"]

_LANES = 64
_HIGHEST_MOMENTUM = 4
_BOYS_STEP, _BOYS_LIMIT = 0.05, 25.0
_SMALLEST_PRIMITIVE = 1e-8

Indices = NDArray[np.int64]


class Shells(NamedTuple):
    centres: Array
    momenta: Indices
    first_primitive: Indices
    exponents: Array
    weights: Array
    first_function: Indices


class FittingSets(NamedTuple):
    """Sets in batches of one highest momentum. A batch's columns run set by set for each of its
    components in turn, and `functions` gives each column's index in the PySCF molecule.
    """

    centres: Array
    exponents: Array
    scales: Array
    momenta: Indices
    counts: Indices
    functions: Indices


class Tables(NamedTuple):
    """Hermite and Cartesian functions share one index, in order of total degree."""

    powers: Indices
    index_of: Indices
    spherical: Array
    boys: Array


@cache
def tables() -> Tables:
    top = 2 * _HIGHEST_MOMENTUM + 2
    powers = np.array(
        [
            (x, y, degree - x - y)
            for degree in range(top + 1)
            for x in range(degree, -1, -1)
            for y in range(degree - x, -1, -1)
        ]
    )
    index_of = np.zeros((top + 1,) * 3, dtype=np.int64)
    index_of[tuple(powers.T)] = np.arange(len(powers))
    spherical = np.zeros((_HIGHEST_MOMENTUM + 1, 2 * _HIGHEST_MOMENTUM + 1, len(powers)))
    for momentum, rows in enumerate(spherical):
        rows[: 2 * momentum + 1, powers.sum(axis=1) == momentum] = gto.cart2sph(momentum).T
    order, grid = np.arange(top + 5), np.arange(0, _BOYS_LIMIT + 2 * _BOYS_STEP, _BOYS_STEP)
    boys = hyp1f1(order + 0.5, order + 1.5, -grid[:, None]) / (2 * order + 1)
    return Tables(powers, index_of, spherical, boys)


def shell_arrays(mol: Any) -> Shells:
    """One shell for each contraction of a PySCF molecule, in the order of its functions."""
    centres, momenta, exponents, weights = [], [], [], []
    for shell in range(mol.nbas):
        momentum, primitives = mol.bas_angular(shell), mol.bas_exp(shell)
        for contraction in mol.bas_ctr_coeff(shell).T:
            centres.append(mol.bas_coord(shell))
            momenta.append(momentum)
            exponents.append(primitives)
            weights.append(contraction * gto.gto_norm(momentum, primitives))
    if max(momenta) > _HIGHEST_MOMENTUM:
        raise NotImplementedError("The basis goes beyond g functions.")
    return Shells(
        np.array(centres),
        np.array(momenta, dtype=np.int64),
        np.cumsum([0, *map(len, exponents)]),
        np.concatenate(exponents),
        np.concatenate(weights),
        np.cumsum([0, *(2 * momentum + 1 for momentum in momenta)]),
    )


def fitting_sets(auxiliary: Any) -> FittingSets:
    """Group the uncontracted shells of a PySCF molecule into sets."""
    functions_of: dict[tuple[int, float], list[int]] = {}
    starts = auxiliary.ao_loc
    for shell in sorted(range(auxiliary.nbas), key=auxiliary.bas_angular):
        key = auxiliary.bas_atom(shell), auxiliary.bas_exp(shell).item()
        functions_of.setdefault(key, []).extend(range(starts[shell], starts[shell + 1]))
    batches = []
    for momentum in range(3):
        keys = [key for key, found in functions_of.items() if len(found) == (momentum + 1) ** 2]
        batches += [(momentum, keys[i : i + _LANES]) for i in range(0, len(keys), _LANES)]
    atoms, exponents = np.transpose(
        [np.resize(keys, (_LANES, 2)) for _, keys in batches], (2, 0, 1)
    )
    norms = [
        gto.gto_norm(momentum, exponents) / (2 * exponents) ** momentum for momentum in range(3)
    ]
    return FittingSets(
        auxiliary.atom_coords()[atoms.astype(int)].transpose(0, 2, 1).copy(),
        exponents.copy(),
        np.stack(norms, axis=1) * (np.pi / exponents[:, None]) ** 1.5,
        np.array([momentum for momentum, _ in batches]),
        np.array([len(keys) for _, keys in batches]),
        np.concatenate(
            [np.transpose([functions_of[k] for k in keys]).ravel() for _, keys in batches]
        ),
    )


@compiled(inline="always")
def _count_up_to(degree: int) -> int:
    return (degree + 1) * (degree + 2) * (degree + 3) // 6


@compiled(nogil=True, fastmath=True, error_model="numpy")
def fill_integrals(
    block: Array, pairs: Indices, shells: Shells, sets: FittingSets, table: Tables, blur: float
) -> None:
    """Write (μν|P) into `block`. A row of `pairs` is two shells and their place in it.

    `blur` is 1/ω² for the operator erf(ωr)/r, and zero for 1/r.
    """
    top = 2 * shells.momenta.max()
    widest = (top + 1) ** 2
    longest = np.diff(shells.first_primitive).max() ** 2
    products = np.empty((longest, 4))
    expansions = np.empty((longest, widest, _count_up_to(top)))
    fields = np.empty(((top + 3) * _count_up_to(top + 2), _LANES))
    offsets = np.empty((5, _LANES))
    sums = np.empty((widest * 10, _LANES))
    shifted = np.empty((10, _count_up_to(top)), dtype=np.int64)
    for fit in range(10):
        for hermite in range(_count_up_to(top)):
            a, b = table.powers[fit], table.powers[hermite]
            shifted[fit, hermite] = table.index_of[a[0] + b[0], a[1] + b[1], a[2] + b[2]]

    for pair in range(len(pairs)):
        first, second, row, column = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2], pairs[pair, 3]
        kept = _expand_products(shells, first, second, table, products, expansions)
        degree = shells.momenta[first] + shells.momenta[second]
        height, width = 2 * shells.momenta[first] + 1, 2 * shells.momenta[second] + 1
        start = 0
        for batch in range(len(sets.counts)):
            momentum, count = sets.momenta[batch], sets.counts[batch]
            fits = _count_up_to(momentum)
            for place in range(height * width * fits):
                for lane in range(_LANES):
                    sums[place, lane] = 0
            for product in range(kept):
                _fields(
                    products[product], sets, batch, degree + momentum, blur, table, offsets, fields
                )
                for function in range(height * width):
                    for hermite in range(_count_up_to(degree)):
                        weight = expansions[product, function, hermite]
                        if weight != 0:
                            for fit in range(fits):
                                place, source = function * fits + fit, shifted[fit, hermite]
                                for lane in range(_LANES):
                                    sums[place, lane] += weight * fields[source, lane]
            for function in range(height * width):
                target = block[row + function // width, column + function % width, start:]
                _to_spherical(
                    sums[function * fits :], sets.scales[batch], momentum, count, table, target
                )
            start += (momentum + 1) ** 2 * count


@compiled(fastmath=True, error_model="numpy", inline="always")
def _to_spherical(
    sums: Array, scales: Array, highest: int, count: int, table: Tables, target: Array
) -> None:
    """A solid-harmonic Gaussian is the same combination of derivatives by its centre."""
    for momentum in range(highest + 1):
        for m in range(2 * momentum + 1):
            out = target[(momentum**2 + m) * count :]
            for lane in range(count):
                out[lane] = 0
            for fit in range(_count_up_to(momentum - 1), _count_up_to(momentum)):
                weight = table.spherical[momentum, m, fit] * (1 - 2 * (momentum % 2))
                if weight != 0:
                    for lane in range(count):
                        out[lane] += weight * sums[fit, lane] * scales[momentum, lane]


@compiled(fastmath=True, error_model="numpy", inline="always")
def _fields(
    product: Array,
    sets: FittingSets,
    batch: int,
    degree: int,
    blur: float,
    table: Tables,
    offsets: Array,
    fields: Array,
) -> None:
    """Derivatives, up to `degree`, of the Coulomb energy of two unit Gaussian charges."""
    stride = _count_up_to(degree)
    for axis in range(3):
        centre = product[axis]
        for lane in range(_LANES):
            offsets[axis, lane] = centre - sets.centres[batch, axis, lane]
    spread = 1 / product[3] + blur
    for lane in range(_LANES):
        square = offsets[0, lane] ** 2 + offsets[1, lane] ** 2 + offsets[2, lane] ** 2 + 1e-20
        offsets[3, lane] = square
        fields[0, lane] = 1 / np.sqrt(square)
        offsets[4, lane] = fields[0, lane] ** 2
    for order in range(degree):  # Point charges, which is right unless the Gaussians overlap.
        for lane in range(_LANES):
            fields[(order + 1) * stride, lane] = (
                -(2 * order + 1) * fields[order * stride, lane] * offsets[4, lane]
            )
    for lane in range(sets.counts[batch]):
        exponent = sets.exponents[batch, lane]
        if offsets[3, lane] * exponent < _BOYS_LIMIT * (1 + spread * exponent):
            alpha = exponent / (1 + spread * exponent)
            node = int(alpha * offsets[3, lane] / _BOYS_STEP + 0.5)
            step = node * _BOYS_STEP - alpha * offsets[3, lane]
            scale = np.sqrt(alpha * (4 / np.pi))
            for order in range(degree + 1):
                tail = table.boys[node, order + 3] + step / 4 * table.boys[node, order + 4]
                tail = table.boys[node, order + 2] + step / 3 * tail
                tail = table.boys[node, order + 1] + step / 2 * tail
                fields[order * stride, lane] = scale * (table.boys[node, order] + step * tail)
                scale *= -2 * alpha
    for order in range(degree - 1, -1, -1):
        for hermite in range(1, _count_up_to(degree - order)):
            x, y, z = table.powers[hermite, 0], table.powers[hermite, 1], table.powers[hermite, 2]
            axis = 0 if x else 1 if y else 2
            times = table.powers[hermite, axis] - 1
            dx, dy, dz = int(axis == 0), int(axis == 1), int(axis == 2)
            base, place = (order + 1) * stride, order * stride + hermite
            once = base + table.index_of[x - dx, y - dy, z - dz]
            twice = base + table.index_of[x - 2 * dx, y - 2 * dy, z - 2 * dz] if times else once
            for lane in range(_LANES):
                fields[place, lane] = (
                    offsets[axis, lane] * fields[once, lane] + times * fields[twice, lane]
                )


@compiled(fastmath=True, error_model="numpy")
def _expand_products(
    shells: Shells, first: int, second: int, table: Tables, products: Array, expansions: Array
) -> int:
    """The centre, exponent and Hermite expansion of each product of primitives that matters."""
    left, right = shells.momenta[first], shells.momenta[second]
    a, b = shells.centres[first], shells.centres[second]
    square = (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2
    axes = np.zeros((3, left + 1, right + 1, left + right + 3))
    kept = 0
    for i in range(shells.first_primitive[first], shells.first_primitive[first + 1]):
        for j in range(shells.first_primitive[second], shells.first_primitive[second + 1]):
            alpha, beta = shells.exponents[i], shells.exponents[j]
            total = alpha + beta
            charge = shells.weights[i] * shells.weights[j] * (np.pi / total) ** 1.5
            charge *= np.exp(-alpha * beta / total * square)
            if abs(charge) * (1 + square) ** ((left + right) / 4) < _SMALLEST_PRIMITIVE:
                continue
            products[kept, 3] = total
            for axis in range(3):
                centre = products[kept, axis] = (alpha * a[axis] + beta * b[axis]) / total
                _expand_axis(axes[axis], centre - a[axis], centre - b[axis], total)
            _combine_axes(axes, left, right, charge, table, expansions[kept])
            kept += 1
    return kept


@compiled(fastmath=True, error_model="numpy")
def _expand_axis(terms: Array, from_a: float, from_b: float, exponent: float) -> None:
    """terms[i, j, t + 1] is the coefficient of Hermite function t in x_Aⁱ x_Bʲ."""
    terms[0, 0, 1] = 1
    for i in range(terms.shape[0]):
        for j in range(int(i == 0), terms.shape[1]):
            k, m, shift = (i, j - 1, from_b) if j else (i - 1, j, from_a)
            for t in range(1, i + j + 2):
                terms[i, j, t] = (
                    terms[k, m, t - 1] / (2 * exponent)
                    + shift * terms[k, m, t]
                    + t * terms[k, m, t + 1]
                )


@compiled(fastmath=True, error_model="numpy")
def _combine_axes(
    axes: Array, left: int, right: int, charge: float, table: Tables, expansion: Array
) -> None:
    width = 2 * right + 1
    expansion[: (2 * left + 1) * width, : _count_up_to(left + right)] = 0
    for i in range(_count_up_to(left - 1), _count_up_to(left)):
        for j in range(_count_up_to(right - 1), _count_up_to(right)):
            for hermite in range(_count_up_to(left + right)):
                term = charge
                for axis in range(3):
                    t = table.powers[hermite, axis] + 1
                    term *= axes[axis, table.powers[i, axis], table.powers[j, axis], t]
                if term != 0:
                    for m in range(2 * left + 1):
                        for n in range(width):
                            weight = table.spherical[left, m, i] * table.spherical[right, n, j]
                            expansion[m * width + n, hermite] += weight * term
