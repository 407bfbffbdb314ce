"""Weights for the members, from their held-out residuals alone."""

import numpy as np

from insplearn.folds import Codes
from insplearn.spectrum import Array

MAX_MEMBERS = 32

_ROUNDS = 200
_PICKS_PER_ROUND = 5
_OFFERED_SHARE = 0.3
_HUBER_SIGMAS = 1.5
_CONSENSUS_SIZE = 20
# Standard errors by which the average must beat the mean: to count at all, and to count in full.
_DOUBTED, _TRUSTED = 1.0, 2.5


def member_weights(
    residuals: Array, groups: Codes, rng: np.random.Generator
) -> tuple[Array, float]:
    """Weights that sum to one, and the trust, from 0 to 1, that the average earns over the mean.

    This is bagged ensemble selection (Caruana et al., 2004): each round sees half of the groups
    and a random share of the members, and picks a few of them greedily. The last row of `residuals`
    is the mean's. Trust comes from the groups that each round did not see, because the best of
    many members always looks good on the rows that chose it.
    """
    members, of_mean = residuals[:-1], residuals[-1]
    damped = members * _outlier_damping(members)
    n_groups = groups.max() + 1
    emphasis = rng.exponential(size=(_ROUNDS, n_groups))[:, groups]
    weights = _select(damped, emphasis, rng).sum(axis=0)
    weights[np.argsort(-weights, kind="stable")[MAX_MEMBERS:]] = 0
    folds = rng.permuted(np.tile(np.arange(n_groups) % 5, (_ROUNDS // 5, 1)), axis=1)[:, groups]
    is_unseen = np.concatenate([folds == fold for fold in range(5)])
    unseen = np.average(_select(damped, emphasis * ~is_unseen, rng) @ members, 0, is_unseen)
    gains = np.bincount(groups, of_mean**2 - unseen**2)
    evidence = gains.mean() / (gains.std(ddof=1) / np.sqrt(n_groups) or np.inf)
    return (
        weights / weights.sum(),
        float(np.interp(evidence, [_DOUBTED, _TRUSTED], [0, 1])),
        evidence,
        np.mean(unseen**2) / np.mean(of_mean**2),
    )


def _outlier_damping(members: Array) -> Array:
    """Huber's weights for rows that every good member gets wrong, as with a bad label."""
    errors = np.mean(members**2, axis=1)
    consensus = np.median(members[np.argsort(errors, kind="stable")[:_CONSENSUS_SIZE]], axis=0)
    limit = _HUBER_SIGMAS * np.sqrt(errors.min()) or np.inf
    return 1 / np.sqrt(np.maximum(1, np.abs(consensus) / limit))


def _select(members: Array, emphasis: Array, rng: np.random.Generator) -> Array:
    """One row of weights for each round."""
    rounds = np.arange(len(emphasis))
    draws = rng.random((len(emphasis), len(members)))
    is_offered = draws <= np.maximum(_OFFERED_SHARE, draws.min(axis=1, keepdims=True))
    alone = np.where(is_offered, emphasis @ (members**2).T, np.inf)
    picked = np.zeros_like(alone)
    for _ in range(_PICKS_PER_ROUND):
        picked[
            rounds, np.argmin(2 * (picked @ members * emphasis) @ members.T + alone, axis=1)
        ] += 1
    return picked / _PICKS_PER_ROUND
