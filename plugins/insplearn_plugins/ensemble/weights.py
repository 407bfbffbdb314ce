"""Weights for the members, from their held-out residuals alone."""

import numpy as np

from insplearn.data import Array, Codes

_MAX_MEMBERS = 32
_ROUNDS = 200
_PICKS_PER_ROUND = 3
_HUBER_SIGMAS = 0.5
_CONSENSUS_SIZE = 20
_CHECK_FOLDS = 5
# Standard errors by which the average must beat the mean to count in full.
_FULL_TRUST = 1.5


def member_weights(
    residuals: Array,
    of_mean: Array,
    chances: Array,
    groups: Codes,
    plenty: float,
    rng: np.random.Generator,
) -> tuple[Array, float, float]:
    """Weights that sum to one, the trust that they earn, and the share of variance they leave.

    This is bagged ensemble selection (Caruana et al., 2004). Each round weights the groups at
    random, is offered each member by its chance, and picks a few greedily. The last two come from
    groups that a round did not see, as the best of many always looks good on those that chose it.
    """
    damped = residuals * _outlier_damping(residuals, plenty)
    n_groups = groups.max() + 1
    emphasis = rng.exponential(size=(_ROUNDS, n_groups))[:, groups]
    weights = _select(damped, emphasis, chances, rng).sum(axis=0)
    weights[np.argsort(-weights, kind="stable")[_MAX_MEMBERS:]] = 0

    dealt = np.tile(np.arange(n_groups) % _CHECK_FOLDS, (_ROUNDS // _CHECK_FOLDS, 1))
    folds = rng.permuted(dealt, axis=1)[:, groups]
    is_unseen = np.concatenate([folds == fold for fold in range(_CHECK_FOLDS)])
    blind = _select(damped, emphasis * ~is_unseen, chances, rng) @ residuals
    squared_errors = np.average(blind, axis=0, weights=is_unseen) ** 2
    gains = np.bincount(groups, of_mean**2 - squared_errors)
    evidence = gains.mean() / (gains.std(ddof=1) / np.sqrt(n_groups) or np.inf)
    trust = float(np.clip(evidence / _FULL_TRUST, 0, 1))
    unexplained = float(squared_errors.sum() / (np.sum(of_mean**2) or np.inf))
    return weights / weights.sum(), trust, min(unexplained, 1)


def _outlier_damping(residuals: Array, plenty: float) -> Array:
    """Huber's weights for rows that every good member gets wrong, as with a bad label.

    The limit grows as the root of `plenty`, or the weights would never learn a real heavy tail.
    """
    errors = np.mean(residuals**2, axis=1)
    consensus = np.median(residuals[np.argsort(errors, kind="stable")[:_CONSENSUS_SIZE]], axis=0)
    limit = _HUBER_SIGMAS * np.sqrt(plenty * errors.min()) or np.inf
    return 1 / np.sqrt(np.maximum(1, np.abs(consensus) / limit))


def _select(residuals: Array, emphasis: Array, chances: Array, rng: np.random.Generator) -> Array:
    """One row of weights for each round."""
    rounds = np.arange(len(emphasis))
    draws = rng.random((len(emphasis), len(residuals))) / chances
    is_offered = draws <= np.maximum(1, draws.min(axis=1, keepdims=True))
    alone = np.where(is_offered, emphasis @ (residuals**2).T, np.inf)
    picked = np.zeros_like(alone)
    for _ in range(_PICKS_PER_ROUND):
        with_picked = 2 * (picked @ residuals * emphasis) @ residuals.T
        picked[rounds, np.argmin(with_picked + alone, axis=1)] += 1
    return picked / _PICKS_PER_ROUND
