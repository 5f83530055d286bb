"""Random draws that move whole groups."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.stats.arrays import Floats, Ints

# The values of one batch of draws: 16 MB.
_CHUNK_VALUES = 2_000_000


def renumber(values: np.ndarray | pd.Series) -> Ints:
    """Number values from 0 in order of first appearance, which no renaming can change."""
    return pd.factorize(values)[0]


def hash_codes(codes: Ints) -> np.ndarray:
    """64 random bits for each code, so that a sum of them tells one multiset from another.

    An integer hash such as pandas' will not do: twice its value for one code can be its value for another.
    """
    return np.random.PCG64(0).random_raw(codes.max(initial=0) + 1)[codes]


def chunks(draws: int, width: int) -> Iterator[int]:
    """Sizes of batches of draws that each fit in a few megabytes."""
    step = max(_CHUNK_VALUES // max(width, 1), 1)
    for start in range(0, draws, step):
        yield min(step, draws - start)


def split_halves(groups: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    sizes = np.bincount(groups)
    order = rng.permutation(len(sizes))
    first = np.zeros(len(sizes), bool)
    first[order[np.cumsum(sizes[order]) - sizes[order] / 2 < len(groups) / 2]] = True
    return np.flatnonzero(first[groups]), np.flatnonzero(~first[groups])


def stratified_group_folds(groups: Ints, truth: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold. Whole groups are dealt out class by class, so that a rare class is in every fold."""
    classes = renumber(truth[np.unique(groups, return_index=True)[1]])
    order = np.lexsort((rng.random(len(classes)), classes))
    return (np.argsort(order) % folds)[groups]


def bootstrap_weights(groups: Ints, rng: np.random.Generator) -> Floats:
    """How often each row is drawn in one resample of whole groups (the cluster bootstrap)."""
    count = groups.max() + 1
    return np.bincount(rng.integers(count, size=count), minlength=count).astype(float)[groups]


def coin_flips(repeats: Ints, draws: int, rng: np.random.Generator) -> Floats:
    """The number of heads in each of `repeats` fair flips, with a column for each draw.

    Counting random bits is ten times as fast as drawing from a binomial distribution.
    """
    heads, unused = np.empty((len(repeats), draws)), (64 - np.minimum(repeats, 64)).astype(np.uint64)[:, None]
    # A few patterns at a time stay in the processor's cache.
    for start in range(0, len(repeats), 32):
        part = slice(start, start + 32)
        np.bitwise_count(
            rng.bit_generator.random_raw(heads[part].shape) >> unused[part], out=heads[part], casting="unsafe"
        )
    many = repeats > 64
    heads[many] = rng.binomial(repeats[many, None], 0.5, (many.sum(), draws))
    return heads
