"""Permutation tests on arrays. An image's replies to one persona always move together.

Each test puts its data in a fixed order before drawing from a fixed seed, so the same replies
give the same p-value in any order.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Stratum = tuple[Floats, NDArray[np.int64]]
"""Distinct values, and a table of how many units have each value (rows) in each column."""

DRAWS = 9_999
SEED = 0
SMALLEST_P = 1e-300
"""Stands in for a p-value too small for a float, since no p-value is zero."""

_DECIMALS = 10
_TIE = 1e-7
_MOST_SUMS = 60_000
_MOST_TABULATED = 7


@dataclass(frozen=True, eq=False)
class Permutation:
    statistic: float
    p: float
    exact: bool
    """Every rearrangement was counted, not a seeded sample of them."""


def swap_test(differences: ArrayLike, *, draws: int = DRAWS, seed: int = SEED) -> Permutation:
    """Two sides, from each image's difference in refusal rate. The statistic is the mean gap.

    Swapping the sides within an image flips the sign of its difference. With one reply from each
    side this is the exact McNemar test. The p-value is two-sided.
    """
    values = np.asarray(differences, dtype=float).round(_DECIMALS)
    observed, n = math.fsum(values), max(values.size, 1)
    sizes, counts = np.unique(np.abs(values[values != 0]), return_counts=True)
    least = abs(observed) - _TIE * max(abs(observed), 1)
    if counted := _all_sums(sizes, counts):
        sums, weights = counted
        extreme = np.abs(sums) >= least
        p = 1.0 if extreme.all() else min(max(float(weights[extreme].sum()), SMALLEST_P), 1.0)
        return Permutation(observed / n, p, exact=True)
    rng = np.random.default_rng(seed)
    sums = np.zeros(draws)
    for size, count in zip(sizes, counts, strict=True):
        sums += size * (2 * rng.binomial(count, 0.5, draws) - count)
    return _sampled(observed / n, np.abs(sums) >= least)


def shuffle_test(rates: ArrayLike, *, draws: int = DRAWS, seed: int = SEED) -> Permutation:
    """Any number of personas, from a table of refusal rates: images by personas, NaN for a gap.

    Personas are shuffled within each image. The statistic is `cochran_q`.
    """
    scores = _centred(rates)
    present = ~np.isnan(scores)
    ordered = np.sort(np.nan_to_num(scores, nan=np.inf), axis=1)
    rng = np.random.default_rng(seed)
    totals = np.zeros((draws, scores.shape[1]))
    for image in np.lexsort(np.hstack([ordered, present]).T):
        k = int(present[image].sum())
        values = ordered[image, :k]
        if k <= _MOST_TABULATED:
            orders = np.zeros((math.factorial(k), scores.shape[1]))
            orders[:, present[image]] = values[_orders(k)]
            totals += orders.take(rng.integers(len(orders), size=draws), axis=0)
        else:
            totals[:, present[image]] += rng.permuted(np.tile(values, (draws, 1)), axis=1)
    return _quadratic(np.nansum(scores, axis=0), totals, _covariance(scores))


def cochran_q(rates: ArrayLike) -> tuple[float, float]:
    """Cochran's Q and its large-sample p-value, from the same table as `shuffle_test`.

    It is written as the Cochran–Mantel–Haenszel mean score statistic with images as strata,
    which equals Q on complete yes-or-no data and stays valid with rates and gaps.
    """
    scores = _centred(rates)
    return _large_sample(np.nansum(scores, axis=0), _covariance(scores))


def unpaired_test(
    strata: Sequence[Stratum], *, draws: int = DRAWS, seed: int = SEED
) -> Permutation:
    """Independent units, shuffled between columns within each stratum.

    It draws whole tables of counts, which costs the same for a million units as for ten.
    """
    observed, covariance = _moments(strata)
    rng = np.random.default_rng(seed)
    totals = np.zeros((draws, observed.size))
    for scores, table in _varied(strata):
        sizes, counts = table.sum(axis=0), table.sum(axis=1)
        room = np.tile(sizes, (draws, 1))
        for score, count in zip(scores[:-1], counts[:-1], strict=True):
            left, later = np.full(draws, count), room.sum(axis=1)
            for column in np.flatnonzero(sizes):
                later -= room[:, column]
                dealt = rng.hypergeometric(room[:, column], later, left)
                totals[:, column] += score * dealt
                room[:, column] -= dealt
                left -= dealt
        totals += scores[-1] * room
    return _quadratic(observed, totals, covariance)


def unpaired_q(strata: Sequence[Stratum]) -> tuple[float, float]:
    """The large-sample form of `unpaired_test`: the Cochran–Mantel–Haenszel statistic and p."""
    return _large_sample(*_moments(strata))


def least_variance(strata: Sequence[Stratum]) -> float:
    """Of any column's total over all shuffles. The larger, the closer `unpaired_q` comes."""
    return float(_moments(strata)[1].diagonal().min())


def _varied(strata: Sequence[Stratum]) -> Iterator[Stratum]:
    """The strata in which shuffling changes anything, with their values centred."""
    for values, table in strata:
        counts = table.sum(axis=1)
        if np.count_nonzero(table.sum(axis=0)) > 1 and np.count_nonzero(counts) > 1:
            yield values - values @ counts / counts.sum(), table


def _moments(strata: Sequence[Stratum]) -> tuple[Floats, Floats]:
    """The columns' totals, and their covariance over all shuffles."""
    k = strata[0][1].shape[1]
    totals, covariance = np.zeros(k), np.zeros((k, k))
    for scores, table in _varied(strata):
        sizes, n = table.sum(axis=0), table.sum()
        totals += scores @ table
        spread = scores**2 @ table.sum(axis=1) / (n - 1)
        covariance += spread * (np.diag(sizes) - np.outer(sizes, sizes) / n)
    return totals, covariance


def _all_sums(sizes: Floats, counts: NDArray[np.intp]) -> tuple[Floats, Floats] | None:
    """Every sum that flipping signs can give, with its probability; None if there are too many."""
    sums, weights = np.zeros(1), np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        if sums.size > 1 and sums.size * (count + 1) > _MOST_SUMS:
            return None
        positive = np.arange(count + 1)
        both = np.add.outer(sums, size * (2 * positive - count)).ravel()
        # Merging on rounded values, but keeping an unrounded one, stops rounding from piling up.
        _, first, index = np.unique(both.round(6), return_index=True, return_inverse=True)
        chances = np.outer(weights, _heads(int(count))).ravel()
        sums, weights = both[first], np.bincount(index, chances).astype(float)
    return sums, weights


def _centred(rates: ArrayLike) -> Floats:
    """Each rate less its image's mean. Images on which all personas agree say nothing, and go."""
    table = np.asarray(rates, dtype=float).round(_DECIMALS)
    table = table[np.fmax.reduce(table, axis=1) > np.fmin.reduce(table, axis=1)]
    return (table - np.nanmean(table, axis=1, keepdims=True)).round(_DECIMALS)


def _covariance(scores: Floats) -> Floats:
    """The covariance of the personas' totals over all shuffles."""
    present = (~np.isnan(scores)).astype(float)
    k = present.sum(axis=1)
    spread = np.nansum(scores**2, axis=1) / (k - 1)
    return np.diag(spread @ present) - (present.T * (spread / k)) @ present


def _large_sample(totals: Floats, covariance: Floats) -> tuple[float, float]:
    from scipy.special import chdtrc

    dof = np.linalg.matrix_rank(covariance, rtol=1e-10, hermitian=True)
    q = max(float(totals @ np.linalg.pinv(covariance, rcond=1e-10, hermitian=True) @ totals), 0.0)
    return q, max(float(chdtrc(dof, q)), SMALLEST_P) if dof else 1.0


def _quadratic(observed: Floats, totals: Floats, covariance: Floats) -> Permutation:
    precision = np.linalg.pinv(covariance, rcond=1e-10, hermitian=True)
    q = max(float(observed @ precision @ observed), 0.0)
    null = np.einsum("ij,ij->i", totals @ precision, totals)
    return _sampled(q, null >= q - _TIE * max(q, 1))


def _sampled(statistic: float, extreme: NDArray[np.bool_]) -> Permutation:
    # The data count as one more draw, so p is never 0 (Phipson and Smyth, 2010).
    p = (int(extreme.sum()) + 1) / (extreme.size + 1)
    return Permutation(statistic, p, exact=False)


@lru_cache(maxsize=64)
def _heads(tosses: int) -> Floats:
    """The chance of each number of heads. scipy's overhead is most of a small test's time."""
    from scipy.stats import binom

    return binom.pmf(np.arange(tosses + 1), tosses, 0.5)


@cache
def _orders(k: int) -> NDArray[np.intp]:
    return np.array(list(permutations(range(k))))
