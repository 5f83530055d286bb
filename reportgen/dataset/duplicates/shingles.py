"""Texts as sets of five-word shingles. Two are near-duplicates if their Jaccard similarity is at least a half."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.dataset.texts import by_blocks, some_of
from reportgen.dataset.words import split_words
from reportgen.stats.arrays import Bools, Ints

# The length of a shingle, and the least Jaccard similarity of near-duplicates.
SHINGLE_WORDS = 5
JACCARD = 0.5
# Boilerplate is looked for in a sample of this many texts, and not at all in fewer than the minimum.
_SAMPLE, _MIN_SAMPLE = 400, 100

# For each scored text: its family of near-duplicates, and whether a training text is near it.
SearchResult = tuple[Ints, Bools]


@dataclass(frozen=True)
class Corpus:
    """Distinct texts: the `scored` ones, then the `others`.

    `trained` marks those of either that are in the training table.
    """

    scored: Sequence[str]
    others: Sequence[str]
    trained: Bools

    @cached_property
    def sample(self) -> list[str]:
        return list(some_of(self.scored, np.unique(np.linspace(0, len(self.scored) - 1, _SAMPLE).astype(np.intp))))

    def by_blocks[Result](self, work: Callable[[Ints, np.ndarray, int], Result]) -> Iterator[Result]:
        """Call `work` on each block with each shingle's text index, each shingle's hash, and the number of texts."""
        common = self._boilerplate()

        def of_block(texts: list[str]) -> Result:
            owner, shingle = _shingles(texts)
            if len(common):
                kept = ~pd.Index(shingle).isin(common)
                owner, shingle = owner[kept], shingle[kept]
            return work(owner, shingle, len(texts))

        return by_blocks(of_block, self.scored, self.others)

    def _boilerplate(self) -> np.ndarray:
        """Return the shingles that most texts share. Such a footer or prompt does not make two texts duplicates."""
        if len(self.sample) < _MIN_SAMPLE:
            return np.empty(0, np.uint64)
        counts = (
            pd.DataFrame(dict(zip(("owner", "shingle"), _shingles(self.sample), strict=True)))
            .drop_duplicates()
            .shingle.value_counts()
        )
        return counts.index[counts > len(self.sample) / 2].to_numpy()


def _shingles(texts: list[str]) -> tuple[Ints, np.ndarray]:
    """Return each shingle's text index and its polynomial hash."""
    owner, word, words = split_words(texts, digits=False)
    hashes = pd.util.hash_array(np.array(words, dtype=object), categorize=False)[word]
    count = max(len(word) - SHINGLE_WORDS + 1, 0)
    shingle = np.zeros(count, np.uint64)
    for offset in range(SHINGLE_WORDS):
        shingle *= np.uint64(1_000_003)
        shingle += hashes[offset : offset + count]
    whole = owner[:count] == owner[SHINGLE_WORDS - 1 :]
    # Without mixing the bits, a sum of runs would not change when words in the middle change places.
    return owner[:count][whole], pd.util.hash_array(shingle[whole])
