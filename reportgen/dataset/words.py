"""Split texts into words, and find the words and phrases that many rows share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from reportgen.dataset.texts import by_blocks
from reportgen.stats.arrays import Bools, Ints

# Stop words. A slice of rows that contain one is little more than the long texts.
_FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can could did do does
    for from had has have he her here him his how i if in into is it its me my of off on once only or our out over she
    so than that the their them then there these they this those to up us was we were what when where which while who
    will with would you your""".split()
)


def split_words(texts: Sequence[str], *, digits: bool = True) -> tuple[Ints, Ints, list[str]]:
    """Tokenize the texts. Case, punctuation and `XXXX` are ignored.

    Return each token's text index, each token's word number, and the words that those numbers stand for.
    """
    pieces = pc.utf8_split_whitespace(pa.array(list(texts), pa.large_string()))
    spelled = pc.dictionary_encode(pc.list_flatten(pieces))
    # Cleaning each distinct piece once is several times as fast as cleaning the texts.
    letters = r"\p{L}\p{M}\p{N}" if digits else r"\p{L}\p{M}"
    cleaned = pc.utf8_lower(pc.replace_substring_regex(spelled.dictionary, f"[^{letters}]+|X{{2,}}|x{{4,}}", ""))
    words = pc.dictionary_encode(cleaned)
    piece = spelled.indices.to_numpy()
    real = (pc.utf8_length(cleaned).to_numpy() > 0)[piece]
    owner = pc.list_parent_indices(pieces).to_numpy()
    return owner[real], words.indices.to_numpy()[piece[real]].astype(np.intp), words.dictionary.to_pylist()


def contains_words(texts: Sequence[str], *phrases: str) -> Bools:
    """Return a matrix with a row for each phrase, which marks the texts that contain it.

    >>> contains_words(["A late fee!", "fee, late"], "Late fee", "fee").tolist()
    [[True, False], [True, True]]
    """

    def of_block(block: list[str]) -> Bools:
        owner, word, _ = split_words([*block, *phrases])
        matches = np.zeros((len(phrases), len(block) + len(phrases)), bool)
        for index, row in enumerate(matches):
            wanted = word[owner == len(block) + index]
            starts = np.arange(len(word) - len(wanted) + 1 if len(wanted) else 0)
            for offset, word_number in enumerate(wanted):
                starts = starts[(word[starts + offset] == word_number) & (owner[starts + offset] == owner[starts])]
            row[owner[starts]] = True
        return matches[:, : len(block)]

    return np.hstack([np.empty((len(phrases), 0), bool), *by_blocks(of_block, texts)])


def common_terms(texts: Sequence[str], groups: Ints, least: int) -> tuple[list[str], scipy.sparse.csc_array]:
    """Return the words and bigrams that occur in at least `least` groups, and which rows contain each."""
    owner, word, words = split_words(texts)
    # A number may be someone's account or address, however often it occurs.
    frequent = (
        (np.bincount(word, minlength=len(words)) >= least) & ~np.array([spelling.isdigit() for spelling in words], bool)
    )[word]
    paired = frequent[:-1] & frequent[1:] & (owner[:-1] == owner[1:])
    size = len(words) + 1
    term, keys = pd.factorize(np.concatenate([word[frequent], (word[:-1][paired] + 1) * size + word[1:][paired]]))
    rows = np.concatenate([owner[frequent], owner[:-1][paired]])

    def marks(members: Ints) -> scipy.sparse.csc_array:
        return scipy.sparse.csc_array((np.ones(len(term), bool), (members, term)), shape=(len(texts), len(keys)))

    common = np.flatnonzero(np.diff(marks(groups[rows]).indptr) >= least)
    names = [words[key] if key < size else f"{words[key // size - 1]} {words[key % size]}" for key in keys[common]]
    telling = [index for index, name in enumerate(names) if not _FUNCTION_WORDS.issuperset(name.split())]
    return [names[index] for index in telling], marks(rows)[:, common[telling]].astype(float)
