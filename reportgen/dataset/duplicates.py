"""Find texts that repeat or nearly repeat one another: form letters, and leaks from training."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from reportgen.dataset.words import split_words
from reportgen.evidence.rows import Overlap
from reportgen.stats.arrays import Ints
from reportgen.stats.links import components
from reportgen.stats.resampling import hash_codes, renumber

RUN = 5
JACCARD = 0.5
# The search is exact, so its work grows with the pairs that share a run. Beyond these it is left out.
_MOST_CHARACTERS = 200_000_000
_MOST_SHARED_RUNS = 2_000_000_000
_PAIRS_AT_ONCE = 10_000_000


def find_overlap(texts: Sequence[str], training: Sequence[str] | None) -> Overlap:
    rows = len(texts)
    text, distinct = pd.factorize(np.array([*texts, *(training or ())], dtype=object))
    own = int(text[:rows].max()) + 1
    trained = np.bincount(text[rows:], minlength=len(distinct)) > 0
    in_training = trained[text[:rows]] if training else None
    if sum(map(len, distinct)) > _MOST_CHARACTERS or (pairs := _near_pairs(distinct.tolist(), own)) is None:
        return Overlap(text, None, in_training, None)
    wording, twins = pairs
    mine = np.bincount(wording[:own], minlength=twins.shape[0]) > 0
    among_mine = twins * mine[:, None] * mine[None, :]
    among_mine.eliminate_zeros()
    family = scipy.sparse.csgraph.connected_components(among_mine, directed=False)[1]
    seen = np.bincount(wording[trained], minlength=twins.shape[0]) > 0
    near_training = (seen | (twins @ seen.astype(float) > 0))[wording[text[:rows]]] if training else None
    return Overlap(text, renumber(family[wording[text[:rows]]]), in_training, near_training)


def join_groups(groups: Ints, others: Ints) -> Ints:
    """Rows are together when either grouping, or a chain of both, puts them together."""
    size = groups.max() + others.max() + 2
    return renumber(components(groups, groups.max() + 1 + others, size)[groups])


def _near_pairs(texts: list[str], own: int) -> tuple[Ints, "scipy.sparse.csr_array"] | None:
    """Each text's wording (texts with the same runs have one), and the wordings near those of the first `own`."""
    owner, word, _ = split_words(texts, digits=False)
    count = max(len(word) - RUN + 1, 0)
    hashes = hash_codes(word)
    run = np.zeros(count, np.uint64)
    for offset in range(RUN):
        run = run * np.uint64(1_000_003) + hashes[offset : offset + count]
    whole = owner[:count] == owner[RUN - 1 :]
    owner, run = owner[:count][whole], run[whole]

    # A text too short to have a run is near nothing but itself.
    signature = ~hash_codes(np.arange(len(texts))) * (np.bincount(owner, minlength=len(texts)) == 0)
    # Without mixing the bits, a sum of runs would not change when words in the middle change places.
    np.add.at(signature, owner, pd.util.hash_array(run))
    wording = renumber(signature)
    first = np.unique(wording, return_index=True)[1]
    keep = first[wording[owner]] == owner
    column = renumber(run[keep])
    shape = (len(first), int(column.max(initial=0)) + 1)
    runs = scipy.sparse.csr_array((np.ones(len(column), np.float32), (wording[owner[keep]], column)), shape=shape)
    runs.data[:] = 1
    sizes, uses = np.diff(runs.indptr), np.bincount(runs.indices, minlength=shape[1])
    runs = runs[:, np.flatnonzero(uses > 1)]

    searched = int(wording[:own].max()) + 1
    work = np.cumsum(runs[:searched] @ uses[uses > 1].astype(float))
    if work[-1] > _MOST_SHARED_RUNS:
        return None
    starts = np.unique(work // _PAIRS_AT_ONCE, return_index=True)[1]
    by_run, found, kept_pairs = runs.T.tocsr(), [], 0
    for start, end in zip(starts, [*starts[1:], searched], strict=True):
        shared = (runs[start:end] @ by_run).tocoo()
        near = shared.data >= JACCARD * (sizes[shared.row + start] + sizes[shared.col] - shared.data)
        found.append(np.stack([shared.row[near] + start, shared.col[near]]))
        if (kept_pairs := kept_pairs + int(near.sum())) > 5 * _PAIRS_AT_ONCE:
            return None
    left, right = np.hstack(found)
    return wording, scipy.sparse.csr_array((np.ones(len(left)), (left, right)), shape=(len(first), len(first)))
