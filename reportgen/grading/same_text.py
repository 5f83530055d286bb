"""Find submissions with the same written answers, by word shingles. It shows that texts agree, and not why."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

from reportgen.grading.results import Graded

# Texts are compared as sets of runs of this many consecutive words.
_SHINGLE_WORDS = 5
# A short right answer can be written alike by chance.
_MIN_SHINGLES = 20
# The share of a text's shingles that another must have, to count as the same text.
_MIN_OVERLAP = 0.8

Shingles = set[tuple[str, ...]]


def with_same_text(results: Sequence[Graded]) -> list[Graded]:
    shingles = [
        {answer.section: _shingles(statement.text for statement in answer.statements) for answer in result.answers}
        for result in results
    ]
    same: list[list[str]] = [[] for _ in results]
    shared: list[dict[str, list[int]]] = [{} for _ in results]
    for one, other in combinations(range(len(results)), 2):
        pairs = {index: (mine, shingles[other].get(index, set())) for index, mine in shingles[one].items()}
        sections = [
            index for index, pair in pairs.items() if _alike(*pair, min) and min(map(len, pair)) >= _MIN_SHINGLES
        ]
        is_same = sum(map(len, shingles[one].values())) >= _MIN_SHINGLES and all(
            _alike(*pair, max) for pair in pairs.values()
        )
        for index, theirs in ((one, other), (other, one)):
            if is_same:
                same[index].append(results[theirs].name)
            elif sections:
                shared[index][results[theirs].name] = sections
    return [
        result.model_copy(update={"same_text": same[index], "shared_text": shared[index]})
        for index, result in enumerate(results)
    ]


def _shingles(texts: Iterable[str]) -> Shingles:
    words = re.findall(r"\w+", " ".join(texts).casefold())
    return set(zip(*(words[index:] for index in range(_SHINGLE_WORDS)), strict=False))


def _alike(one: Shingles, other: Shingles, of: Callable[[int, int], int]) -> bool:
    """Whether most shingles of the longer text (`of=max`) or of the shorter (`of=min`) are in both."""
    return len(one & other) >= _MIN_OVERLAP * of(len(one), len(other))
