"""Count the runs that each pair of texts shares. The work grows with the pairs that share one."""

import numpy as np
import scipy

from reportgen.dataset.duplicates.runs import JACCARD, Corpus, SearchResult
from reportgen.stats.arrays import Ints
from reportgen.stats.resampling import hash_codes, renumber

_MAX_RUNS = 8_000_000
_MAX_SHARED_RUNS = 200_000_000
_PAIRS_AT_ONCE = 5_000_000


def search(corpus: Corpus) -> SearchResult | None:
    """None where there are too many runs, or too many pairs share them."""
    if np.mean([len(text.split()) for text in corpus.sample]) * len(corpus.trained) > _MAX_RUNS:
        return None
    owners, runs, texts = [], [], 0
    for owner, run, size in corpus.by_blocks(lambda *block: block):
        owners.append(owner + texts)
        runs.append(run)
        texts += size
        if sum(map(len, runs)) > _MAX_RUNS:
            return None
    scored = len(corpus.own)
    wording, matrix = _wordings(np.concatenate(owners), np.concatenate(runs), texts)
    if (twins := _near_pairs(matrix, int(wording[:scored].max()) + 1)) is None:
        return None
    mine = np.bincount(wording[:scored], minlength=twins.shape[0]) > 0
    among_mine = twins * mine[:, None] * mine[None, :]
    among_mine.eliminate_zeros()
    family = scipy.sparse.csgraph.connected_components(among_mine, directed=False)[1]
    seen = np.bincount(wording[corpus.trained], minlength=twins.shape[0]) > 0
    return family[wording[:scored]], (seen | (twins @ seen.astype(float) > 0))[wording[:scored]]


def _wordings(owner: Ints, run: np.ndarray, texts: int) -> tuple[Ints, scipy.sparse.csr_array]:
    """Each text's wording (texts with the same runs have one), and each wording's runs."""
    # A text too short to have a run is near nothing but itself.
    signature = ~hash_codes(np.arange(texts)) * (np.bincount(owner, minlength=texts) == 0)
    np.add.at(signature, owner, run)
    wording = renumber(signature)
    first = np.unique(wording, return_index=True)[1]
    keep = first[wording[owner]] == owner
    column = renumber(run[keep])
    shape = (len(first), int(column.max(initial=0)) + 1)
    matrix = scipy.sparse.csr_array((np.ones(len(column), np.float32), (wording[owner[keep]], column)), shape=shape)
    matrix.data[:] = 1
    return wording, matrix


def _near_pairs(runs: scipy.sparse.csr_array, searched: int) -> scipy.sparse.csr_array | None:
    """The wordings that are near each of the first `searched`."""
    sizes, uses = np.diff(runs.indptr), np.bincount(runs.indices, minlength=runs.shape[1])
    runs = runs[:, np.flatnonzero(uses > 1)]
    work = np.cumsum(runs[:searched] @ uses[uses > 1].astype(float))
    if work[-1] > _MAX_SHARED_RUNS:
        return None
    starts = np.unique(work // _PAIRS_AT_ONCE, return_index=True)[1]
    by_run, pairs, kept_pairs = runs.T.tocsr(), [], 0
    for start, end in zip(starts, [*starts[1:], searched], strict=True):
        shared = (runs[start:end] @ by_run).tocoo()
        near = shared.data >= JACCARD * (sizes[shared.row + start] + sizes[shared.col] - shared.data)
        pairs.append(np.stack([shared.row[near] + start, shared.col[near]]))
        if (kept_pairs := kept_pairs + int(near.sum())) > _PAIRS_AT_ONCE:
            return None
    left, right = np.hstack(pairs)
    return scipy.sparse.csr_array((np.ones(len(left)), (left, right)), shape=(len(sizes), len(sizes)))
