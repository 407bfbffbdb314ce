"""Finds the rows that are one specimen, from their names, their targets and their spectra.

A model that meets a specimen again in a held-out fold only has to remember its label.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.stats import binom, f, mannwhitneyu
from sklearn.neighbors import NearestNeighbors

from insplearn.channels.likeness import heights, shapes
from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset, joined_codes
from insplearn.data.folds import FOUND_GROUP, Codes, codes_of, evenly_spaced_rows, linked_groups
from insplearn.data.labels import REPLICATE_WORDS
from insplearn.data.spectrum import Array
from insplearn.runtime.errors import InputError, listing

_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_MOST_TOKENS = 12
_CHANCE = 0.01
_FEWEST_NAMED, _FEWEST_UNNAMED = 2, 6
_LARGEST_UNLABELLED, _NEAREST = 6, 0.35
_MOST_PAIRS = 2000
_NEARER = 0.7
_TIES_OVER_CHANCE = 4
_MOST_NEIGHBOURS = 25
_GAP = 3.0
_CLUSTERED_SHARE = 0.75


def with_specimens(data: Dataset, y: Array) -> tuple[Dataset, list[Assumption]]:
    """The data with one more group, if it has replicates that its own groups would part."""
    if data.provenance.get("independent"):
        return data, []
    given = linked_groups(data)
    specimens, evidence = _specimens(data, y)
    if joined_codes([given, specimens]).max() == given.max():
        return data, []
    if specimens.max() == 1:
        raise InputError(
            f"These rows look like replicates of two specimens, as {evidence[0]} show, and two are "
            "too few to test a model on. If they are separate samples, add --group none."
        )
    is_repeated = np.bincount(specimens)[specimens] > 1
    example = data.index[specimens == specimens[is_repeated.argmax()]]
    message = (
        f"{is_repeated.sum()} rows are replicates of {len(set(specimens[is_repeated]))} specimens, "
        f"as {' and '.join(evidence)} show: {listing(example, 6)} are one. Each specimen stays in "
        "one fold."
    )
    grouped = data.assign(**{FOUND_GROUP: specimens})
    grouped.roles = data.roles | {FOUND_GROUP: "group"}
    samples = tuple(map(str, data.index[is_repeated]))
    return grouped, [Assumption("replicates", message, samples, "--group none")]


def _specimens(data: Dataset, y: Array) -> tuple[Codes, list[str]]:
    """A code for each row, which replicates share, and the evidence that joined any."""
    codes = codes_of(data.index, len(y))
    if not (channels := data.having("channel")):
        return codes, []
    sampled = [heights(list(data[channel])) for channel in channels]
    views = [_side_by_side(sampled), _side_by_side([shapes(rows) for rows in sampled])]
    evidence = []
    for what, find in (
        ("their names, targets and spectra", _by_names),
        ("their equal targets and like spectra", _by_equal_targets),
        ("their nearly equal spectra and targets", _by_clusters),
    ):
        # Rows that are joined already count once, or they would vouch for the others.
        first = np.unique(codes, return_index=True)[1]
        if len(first) < _FEWEST_UNNAMED:
            break
        names = [str(name) for name in data.index[first]]
        found = joined_codes(
            [np.arange(len(first)), *find(names, y[first], [v[first] for v in views])]
        )
        if _FEWEST_NAMED <= found.max() + 1 < len(first):
            codes = found[codes]
            evidence.append(what)
    return codes, evidence


def _side_by_side(channels: list[Array]) -> Array:
    return np.hstack([rows / (np.sqrt(rows.var(axis=0).sum()) or 1) for rows in channels])


def _by_names(names: list[str], y: Array, views: list[Array]) -> Iterator[Codes]:
    """Names that differ in one counter or word, with equal targets or with close ones."""
    tokens = [_TOKEN.findall(name.casefold()) for name in names]
    are_labelled = np.mean([bool(REPLICATE_WORDS.intersection(own[1:])) for own in tokens]) > 0.5
    tokens = [own[:1] + [t for t in own[1:] if t not in REPLICATE_WORDS] for own in tokens]
    for end in (0, -1):  # A running number or a time, which no two names share.
        if min(map(len, tokens)) > 3 and len({own[end] for own in tokens}) == len(tokens):
            tokens = [own[1:] if end == 0 else own[:-1] for own in tokens]
    longest = min(max(map(len, tokens)), _MOST_TOKENS)
    levels = codes_of(y, 0)
    tie_share = np.mean(np.bincount(levels)[levels] - 1) / (len(y) - 1)
    for position in range(-longest, longest):
        codes = _families(tokens, position)
        sizes = np.bincount(codes)
        families = np.flatnonzero(sizes > 1)
        if not len(families) or len(sizes) < _FEWEST_NAMED:
            continue
        with_target = pd.MultiIndex.from_arrays([codes, y]).factorize()[0]
        most_alike = np.zeros(len(sizes), dtype=np.intp)
        np.maximum.at(most_alike, codes, np.bincount(with_target)[with_target])
        agreeing = np.sum(2 * most_alike[families] > sizes[families])
        # That so many of a set tie by chance, with either of its first two members.
        own, tied = sizes[families], np.maximum(most_alike[families], sizes[families] // 2 + 1)
        by_chance = np.mean(np.minimum(binom.sf(tied - 2, own - 1, tie_share) * (1 + (own > 2)), 1))
        if (
            2 * agreeing > len(families)
            and binom.sf(agreeing - 1, len(families), by_chance) < _CHANCE
        ):
            is_whole = (2 * most_alike > sizes)[codes]
            yield np.where(is_whole, codes, len(codes) + with_target)
        elif 2 * sizes[families].sum() > len(y) and _share_targets(codes, y):
            # Large sets may be batches of separate samples, which are less alike than replicates.
            is_small = are_labelled or np.median(sizes[families]) <= _LARGEST_UNLABELLED
            if _share_spectra(codes, y, views, _NEARER if is_small else _NEAREST):
                yield codes


def _families(tokens: list[list[str]], position: int) -> Codes:
    """A code for the names that are equal but for this token, which one of them may lack."""
    members: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, own in enumerate(tokens):
        if len(own) > 1 and -len(own) <= position < len(own):
            members[(*own[:position], *own[position % len(own) + 1 :])].append(row)
    codes = np.arange(len(tokens))
    bare = {tuple(own): row for row, own in enumerate(tokens)}
    heads = {bare[stem] for stem in members if stem in bare}
    for stem, rows in members.items():
        rows = [row for row in rows if row not in heads]
        numbers = [tokens[row][position] for row in rows if tokens[row][position].isdecimal()]
        if rows and _could_count([int(number[-18:]) for number in numbers]):
            codes[rows] = bare.get(stem, rows[0])
    codes[:] = [codes[bare[tuple(own)]] for own in tokens]  # "S1" and "S1 repeat".
    return codes_of(codes, 0)


def _could_count(numbers: list[int]) -> bool:
    """A counter runs on, and a date or time is long. Other numbers are settings."""
    return not numbers or max(numbers) - min(numbers) <= 2 * len(numbers) or max(numbers) > 9999


def _by_equal_targets(names: list[str], y: Array, views: list[Array]) -> Iterator[Codes]:
    """Far more ties than the targets' rounding explains, between rows with like spectra."""
    levels, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    # A value that many rows have is a limit or a class, and no one specimen's.
    sizes = np.where(_FEWEST_UNNAMED * counts <= len(y), counts, 1)
    if len(levels) < _FEWEST_UNNAMED or np.sum(sizes > 1) < 2:
        return
    steps = np.diff(levels)
    are_adjacent = steps < 1.5 * steps.min()
    # Rounding gives half as many pairs at one value as at two neighbouring ones.
    by_chance = np.sum((counts[1:] * counts[:-1])[are_adjacent]) / 2
    codes = codes_of(np.where(sizes[codes] > 1, codes, -1 - np.arange(len(y))), 0)
    is_rounded = np.sum(are_adjacent) > 1
    ties = np.sum(sizes * (sizes - 1)) / 2
    if ties > _TIES_OVER_CHANCE * by_chance * is_rounded and _share_spectra(codes, y, views):
        yield codes


def _by_clusters(names: list[str], y: Array, views: list[Array]) -> Iterator[Codes]:
    """Spectra that lie in small, tight and well-parted clusters, each with one target."""
    count = min(len(y) // _FEWEST_UNNAMED, _MOST_NEIGHBOURS)
    for view in views if count > 1 else ():
        search = NearestNeighbors(n_neighbors=count + 1, algorithm="brute").fit(view)
        probes = view[evenly_spaced_rows(len(y), 300)]
        if np.mean(_before_gap(search.kneighbors(probes)[0]).any(axis=1)) < _CLUSTERED_SHARE:
            continue
        distances, neighbours = search.kneighbors(view)
        is_near = np.column_stack([np.ones(len(y), bool), _before_gap(distances)])
        codes = codes_of(np.where(is_near, neighbours[:, :-1], len(y)).min(axis=1), 0)
        if codes.max() + 1 >= _FEWEST_UNNAMED and _share_targets(codes, y):
            yield codes
            return


def _before_gap(distances: Array) -> np.ndarray:
    """For each neighbour but a row itself and the last, whether a wide gap comes after it."""
    gaps = distances[:, 2:] > _GAP * distances[:, 1:-1]
    return np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]


def _share_targets(codes: Codes, y: Array) -> bool:
    """Whether ranks of the target vary less within the sets than over all rows, beyond chance."""
    ranks = pd.Series(y).rank()
    freedom = len(y) - codes.max() - 1
    within = np.sum((ranks - ranks.groupby(codes).transform("mean")) ** 2) / max(freedom, 1)
    between = (np.sum((ranks - ranks.mean()) ** 2) - within * freedom) / max(codes.max(), 1)
    is_clear = within < 0.6 * ranks.var()
    return bool(freedom and is_clear and between > within * f.isf(_CHANCE, codes.max(), freedom))


def _share_spectra(codes: Codes, y: Array, views: Sequence[Array], nearer: float = _NEARER) -> bool:
    """Whether a set's spectra are nearer each other than those of other sets with like targets.

    Where they are not, their likeness is what the model is meant to learn.
    """
    by_set = np.lexsort((np.random.default_rng(0).random(len(y)), codes))
    inside = np.column_stack([by_set[:-1], by_set[1:]])[np.diff(codes[by_set]) == 0]
    by_target = np.lexsort((codes, y))
    across = np.column_stack([by_target[:-1], by_target[1:]])[np.diff(codes[by_target]) != 0]
    for view in views if len(inside) and len(across) else ():
        near, far = (_distances(view, pairs) for pairs in (inside, across))
        is_beyond_chance = mannwhitneyu(near, far, alternative="less").pvalue < _CHANCE
        if is_beyond_chance and np.median(near) < nearer * np.median(far):
            return True
    return False


def _distances(view: Array, pairs: Codes) -> Array:
    some = pairs[evenly_spaced_rows(len(pairs), _MOST_PAIRS)]
    return np.linalg.norm(view[some[:, 0]] - view[some[:, 1]], axis=1)
