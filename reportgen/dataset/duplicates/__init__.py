"""Find texts that repeat or nearly repeat one another: form letters, and leaks from training."""

from collections.abc import Sequence

import numpy as np

from reportgen.dataset.duplicates import exact, sketched
from reportgen.dataset.duplicates.shingles import Corpus
from reportgen.dataset.texts import hashes_of, some_of
from reportgen.evidence.rows import Overlap
from reportgen.stats.arrays import Ints
from reportgen.stats.graph import components
from reportgen.stats.resampling import renumber


def find_overlap(texts: Sequence[str], training: Sequence[str] | None, *, sketch: bool = False) -> Overlap:
    """Find exact and near-duplicates.

    The search is exact where that is quick, and by MinHash otherwise or with `sketch`.
    """
    rows = len(texts)
    text = renumber(np.concatenate([hashes_of(texts), hashes_of(training or ())]))
    first = np.unique(text, return_index=True)[1]
    trained = np.bincount(text[rows:], minlength=len(first)) > 0
    corpus = Corpus(some_of(texts, first[first < rows]), some_of(training or (), first[first >= rows] - rows), trained)
    family, near_training = (None if sketch else exact.search(corpus)) or sketched.search(corpus)
    text_of_row = text[:rows]
    return Overlap(
        text,
        renumber(family[text_of_row]),
        trained[text_of_row] if training else None,
        near_training[text_of_row] if training else None,
    )


def join_groups(groups: Ints, others: Ints) -> Ints:
    """Merge two groupings: rows are together if either grouping, or a chain through both, puts them together."""
    size = groups.max() + others.max() + 2
    return renumber(components(groups, groups.max() + 1 + others, size)[groups])
