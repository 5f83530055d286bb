"""Texts as sets of runs of five words. Two are near-duplicates when they share half of their runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.dataset.texts import by_blocks, some_of
from reportgen.dataset.words import split_words
from reportgen.stats.arrays import Bools, Ints

RUN = 5
JACCARD = 0.5
_SAMPLE, _MIN_SAMPLE = 400, 100

# For each of the corpus's own texts: its family of near-duplicates, and whether one in training is near it.
SearchResult = tuple[Ints, Bools]


@dataclass(frozen=True)
class Corpus:
    """Distinct texts: `own`, then the `others`. `trained` marks those of either that are in the training table."""

    own: Sequence[str]
    others: Sequence[str]
    trained: Bools

    @cached_property
    def sample(self) -> list[str]:
        return list(some_of(self.own, np.unique(np.linspace(0, len(self.own) - 1, _SAMPLE).astype(np.intp))))

    def by_blocks[Result](self, work: Callable[[Ints, np.ndarray, int], Result]) -> Iterator[Result]:
        """`work` gets a block's runs, as each one's text and hash, and its number of texts."""
        common = self._boilerplate()

        def of_block(texts: list[str]) -> Result:
            owner, run = _runs(texts)
            if len(common):
                kept = ~pd.Index(run).isin(common)
                owner, run = owner[kept], run[kept]
            return work(owner, run, len(texts))

        return by_blocks(of_block, self.own, self.others)

    def _boilerplate(self) -> np.ndarray:
        """A footer or a prompt that most texts share says nothing of whether two are the same text."""
        if len(self.sample) < _MIN_SAMPLE:
            return np.empty(0, np.uint64)
        counts = (
            pd.DataFrame(dict(zip(("owner", "run"), _runs(self.sample), strict=True)))
            .drop_duplicates()
            .run.value_counts()
        )
        return counts.index[counts > len(self.sample) / 2].to_numpy()


def _runs(texts: list[str]) -> tuple[Ints, np.ndarray]:
    owner, word, words = split_words(texts, digits=False)
    hashes = pd.util.hash_array(np.array(words, dtype=object), categorize=False)[word]
    count = max(len(word) - RUN + 1, 0)
    run = np.zeros(count, np.uint64)
    for offset in range(RUN):
        run *= np.uint64(1_000_003)
        run += hashes[offset : offset + count]
    whole = owner[:count] == owner[RUN - 1 :]
    # Without mixing the bits, a sum of runs would not change when words in the middle change places.
    return owner[:count][whole], pd.util.hash_array(run[whole])
