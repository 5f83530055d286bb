"""Count the shingles that each pair of texts shares. The work grows with the number of pairs that share one."""

import numpy as np
import scipy

from reportgen.dataset.duplicates.shingles import JACCARD, Corpus, SearchResult
from reportgen.stats.arrays import Ints
from reportgen.stats.resampling import hash_codes, renumber

# Limits on memory and time: the shingles held, the matches between them, and the pairs in one product. Beyond them,
# MinHash is used.
_MAX_SHINGLES = 8_000_000
_MAX_SHARED_SHINGLES = 200_000_000
_PAIRS_AT_ONCE = 5_000_000


def search(corpus: Corpus) -> SearchResult | None:
    """Search exactly, or return None if there are too many shingles or too many pairs share them."""
    if np.mean([len(text.split()) for text in corpus.sample]) * len(corpus.trained) > _MAX_SHINGLES:
        return None
    owners, shingles, texts = [], [], 0
    for owner, shingle, size in corpus.by_blocks(lambda *block: block):
        owners.append(owner + texts)
        shingles.append(shingle)
        texts += size
        if sum(map(len, shingles)) > _MAX_SHINGLES:
            return None
    scored = len(corpus.scored)
    wording, matrix = _wordings(np.concatenate(owners), np.concatenate(shingles), texts)
    if (neighbours := _near_pairs(matrix, int(wording[:scored].max()) + 1)) is None:
        return None
    is_scored = np.bincount(wording[:scored], minlength=neighbours.shape[0]) > 0
    among_scored = neighbours * is_scored[:, None] * is_scored[None, :]
    among_scored.eliminate_zeros()
    family = scipy.sparse.csgraph.connected_components(among_scored, directed=False)[1]
    seen = np.bincount(wording[corpus.trained], minlength=neighbours.shape[0]) > 0
    return family[wording[:scored]], (seen | (neighbours @ seen.astype(float) > 0))[wording[:scored]]


def _wordings(owner: Ints, shingle: np.ndarray, texts: int) -> tuple[Ints, scipy.sparse.csr_array]:
    """Return each text's wording, and a matrix of each wording's shingles.

    Texts with the same shingles share a wording.
    """
    # A text too short to have a shingle is near nothing but itself.
    signature = ~hash_codes(np.arange(texts)) * (np.bincount(owner, minlength=texts) == 0)
    np.add.at(signature, owner, shingle)
    wording = renumber(signature)
    first = np.unique(wording, return_index=True)[1]
    keep = first[wording[owner]] == owner
    column = renumber(shingle[keep])
    shape = (len(first), int(column.max(initial=0)) + 1)
    matrix = scipy.sparse.csr_array((np.ones(len(column), np.float32), (wording[owner[keep]], column)), shape=shape)
    matrix.data[:] = 1
    return wording, matrix


def _near_pairs(shingles: scipy.sparse.csr_array, searched: int) -> scipy.sparse.csr_array | None:
    """Return the adjacency matrix of wordings near each of the first `searched`, or None if that is too much work."""
    sizes, uses = np.diff(shingles.indptr), np.bincount(shingles.indices, minlength=shingles.shape[1])
    shingles = shingles[:, np.flatnonzero(uses > 1)]
    work = np.cumsum(shingles[:searched] @ uses[uses > 1].astype(float))
    if work[-1] > _MAX_SHARED_SHINGLES:
        return None
    starts = np.unique(work // _PAIRS_AT_ONCE, return_index=True)[1]
    by_shingle, pairs, kept_pairs = shingles.T.tocsr(), [], 0
    for start, end in zip(starts, [*starts[1:], searched], strict=True):
        shared = (shingles[start:end] @ by_shingle).tocoo()
        near = shared.data >= JACCARD * (sizes[shared.row + start] + sizes[shared.col] - shared.data)
        pairs.append(np.stack([shared.row[near] + start, shared.col[near]]))
        if (kept_pairs := kept_pairs + int(near.sum())) > _PAIRS_AT_ONCE:
            return None
    left, right = np.hstack(pairs)
    return scipy.sparse.csr_array((np.ones(len(left)), (left, right)), shape=(len(sizes), len(sizes)))
