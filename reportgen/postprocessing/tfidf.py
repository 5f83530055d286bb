"""The TF-IDF baseline as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class TfidfModel:
    """`rarity` is each word's inverse document frequency.

    `weights` has a row for each word in sorted order, then one of intercepts, and a column for each class.
    """

    rarity: Mapping[str, float]
    weights: NDArray[np.float32]

    def scores(self, texts: Sequence[str]) -> NDArray[np.float32]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        if not len(texts):
            return self.weights[:0]
        words = sorted(self.rarity)
        vectorizer = TfidfVectorizer(vocabulary=words, sublinear_tf=True, dtype=np.float32)
        vectorizer.idf_ = np.array([self.rarity[word] for word in words], np.float32)
        return vectorizer.transform(texts) @ self.weights[:-1] + self.weights[-1]
