"""Estimate the shared shingles from a sketch of each text, and compare only texts whose sketches agree in part.

A sketch is a one-permutation MinHash: shingles are dealt into bins, and each bin keeps a byte of its least hash.
"""

import numpy as np

from reportgen.dataset.duplicates.shingles import JACCARD, Corpus, SearchResult
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.graph import components

# Locality-sensitive hashing: two texts are compared if they agree in all the bins of any one random band.
_BINS, _BANDS, _IN_A_BAND = 128, 96, 4
# Bounds the memory of one comparison of sketches.
_PAIRS_AT_ONCE = 100_000
# The low seven bits of a bin are its hash. The high one says that a shingle filled it, so it is not borrowed.
_FILLED = 128


def search(corpus: Corpus) -> SearchResult:
    scored, trained = len(corpus.scored), corpus.trained
    sketches, done = np.empty((len(trained), _BINS), np.uint8), 0
    for block in corpus.by_blocks(_sketches):
        sketches[done : (done := done + len(block))] = block
    texts = np.flatnonzero(sketches.max(axis=1) >= _FILLED)
    # In each bucket, the texts that were trained on come last.
    texts = texts[np.argsort(trained[texts], kind="stable")]
    family, near_training, rng = np.arange(scored), trained[:scored].copy(), np.random.default_rng(0)
    for _ in range(_BANDS):
        left, right = _candidates(sketches, texts, rng.choice(_BINS, _IN_A_BAND, replace=False))
        left, right = np.minimum(left, right), np.maximum(left, right)
        left, right = left[left < scored], right[left < scored]
        both, other = right < scored, np.minimum(right, scored - 1)
        is_news = (trained[right] & ~near_training[left]) | (both & (family[left] != family[other]))
        is_news |= both & trained[left] & ~near_training[other]
        left, right = left[is_news], right[is_news]
        near = _are_near(sketches, left, right)
        left, right = left[near], right[near]
        both = right < scored
        near_training[left[trained[right]]] = near_training[right[both & trained[left]]] = True
        family = components(family[left[both]], family[right[both]], scored)[family]
    return family, near_training


def _sketches(owner: Ints, shingle: np.ndarray, texts: int) -> np.ndarray:
    empty = np.iinfo(np.uint64).max
    least = np.full((texts, _BINS), empty, np.uint64)
    np.minimum.at(least.ravel(), owner * _BINS + (shingle % np.uint64(_BINS)).astype(np.intp), shingle)
    filled = least != empty
    # An empty bin borrows from the last one before it that is not, round the circle.
    source = np.maximum.accumulate(np.where(filled, np.arange(_BINS), -1), axis=1)
    source = np.where(source < 0, source[:, -1:], source)
    bits = (np.take_along_axis(least, source, axis=1) >> np.uint64(8)).astype(np.uint8) % _FILLED
    return bits + _FILLED * filled.astype(np.uint8)


def _candidates(sketches: np.ndarray, texts: Ints, bins: Ints) -> tuple[Ints, Ints]:
    """Pair each text with the next and the last of those that agree in these bins. All pairs would be quadratic."""
    band = np.ascontiguousarray(sketches[:, bins] % _FILLED).view(np.uint32)[texts, 0].astype(np.uint64)
    keys = np.sort(band << np.uint64(32) | np.arange(len(texts), dtype=np.uint64))
    ordered, bucket = texts[keys.astype(np.uint32)], keys >> np.uint64(32)
    index = np.flatnonzero(bucket[:-1] == bucket[1:])
    last = np.searchsorted(bucket, bucket[index], side="right") - 1
    far = last > index + 1
    return ordered[np.concatenate([index, index[far]])], ordered[np.concatenate([index + 1, last[far]])]


def _are_near(sketches: np.ndarray, left: Ints, right: Ints) -> Bools:
    near = np.empty(len(left), bool)
    for start in range(0, len(left), _PAIRS_AT_ONCE):
        one, other = (sketches[side[start : start + _PAIRS_AT_ONCE]] for side in (left, right))
        shared = np.count_nonzero((one == other) & (one >= _FILLED), axis=1)
        near[start : start + _PAIRS_AT_ONCE] = shared >= JACCARD * np.count_nonzero((one | other) >= _FILLED, axis=1)
    return near
