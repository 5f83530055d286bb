"""How alike two labels' words are."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from reportgen.dataset.disclosure import STAND_IN

_FILLER = frozenset(
    """a an and are at be by for from i in into is it my of on or other our s the their this to was were when with
    you your""".split()
)
# These turn one label into its opposite or its neighbour on a scale.
_DISTINGUISHING = frozenset("no non not nt un very somewhat slightly high low more less".split())
_FUNCTION = frozenset(
    """about after all any been before being but can cannot could did doe does don get got had has have how its may out
    over own should than that them then there they what where which who why will without won would""".split()
)
_VAGUE = frozenset({"problem", "issue", "trouble", "class", "label", "category", "type"})


@lru_cache(maxsize=20_000)
def words(label: str) -> tuple[str, ...]:
    """Return the label's words that carry meaning, without plural and tense endings.

    >>> words("Struggling to pay your bills")
    ('struggl', 'pay', 'bill')
    """
    if STAND_IN.fullmatch(label):
        return ()
    tokens = re.findall(r"[^\W\d_]+|\d+|[+#]+", label.casefold().replace("’", "'").replace("n't", " nt"))
    # A lone letter at the end is a name, as in "Class A".
    kept = [
        word
        for index, word in enumerate(tokens)
        if word not in _FILLER or (len(word) == 1 and index == len(tokens) - 1)
    ]
    return tuple(re.sub(r"(?<=\w{3})(ing|ed|(?<!s)s)$", "", word) for word in kept)


def near_duplicates(one: str, other: str) -> bool:
    """Whether two labels have nearly the same words (Jaccard of 0.75 or more), or one only adds words at its end.

    >>> near_duplicates("Advertising", "Advertising and marketing"), near_duplicates("spam", "not spam")
    (True, False)
    """
    short, long = sorted((words(one), words(other)), key=len)
    differing = set(short) ^ set(long)
    if not set(short) - _VAGUE or any(
        word in _DISTINGUISHING or not word.isalpha() or len(word) == 1 for word in differing
    ):
        return False
    return long[: len(short)] == short or len(set(short) & set(long)) >= 0.75 * len({*short, *long})


def related(one: str, other: str, labels: Sequence[str]) -> bool:
    """Whether two labels share a content word that most of the other labels lack."""
    shared = set(words(one)) & set(words(other)) - _VAGUE - _DISTINGUISHING - _FUNCTION
    return any(
        word.isalpha() and len(word) > 2 and sum(word in words(label) for label in labels) <= max(len(labels) / 2, 2)
        for word in shared
    )


def near_duplicate_pairs(labels: Sequence[str]) -> Iterator[tuple[int, int]]:
    by_word = defaultdict(list)
    for index, label in enumerate(labels):
        # Near-duplicates have the same numbers, and share one of their first two words.
        numbers = tuple(word for word in words(label) if not word.isalpha())
        for word in set(words(label)[:2]):
            by_word[word, numbers].append(index)
    candidates = {pair for indices in by_word.values() for pair in combinations(indices, 2)}
    return (pair for pair in sorted(candidates) if near_duplicates(labels[pair[0]], labels[pair[1]]))


def changed_words(old: str, new: str) -> tuple[set[str], set[str]]:
    """Return the meaningful words that a merge drops, and those that it adds."""
    before, after = set(words(old)) - _VAGUE, set(words(new)) - _VAGUE
    return before - after, after - before
