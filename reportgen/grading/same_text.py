"""Which submissions have the same written answers. That is a fact about the texts, and says nothing of how."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

from reportgen.grading.results import Graded

_RUN = 5
# A short right answer can be written alike by chance.
_MIN_RUNS = 20
_MAX_OF_IT = 0.8

Runs = set[tuple[str, ...]]


def with_same_text(results: Sequence[Graded]) -> list[Graded]:
    runs = [
        {answer.section: _runs(statement.text for statement in answer.statements) for answer in result.answers}
        for result in results
    ]
    same: list[list[str]] = [[] for _ in results]
    shared: list[dict[str, list[int]]] = [{} for _ in results]
    for one, other in combinations(range(len(results)), 2):
        pairs = {index: (shingles, runs[other].get(index, set())) for index, shingles in runs[one].items()}
        sections = [index for index, pair in pairs.items() if _alike(*pair, min) and min(map(len, pair)) >= _MIN_RUNS]
        is_same = sum(map(len, runs[one].values())) >= _MIN_RUNS and all(_alike(*pair, max) for pair in pairs.values())
        for index, theirs in ((one, other), (other, one)):
            if is_same:
                same[index].append(results[theirs].name)
            elif sections:
                shared[index][results[theirs].name] = sections
    return [
        result.model_copy(update={"same_text": same[index], "shared_text": shared[index]})
        for index, result in enumerate(results)
    ]


def _runs(texts: Iterable[str]) -> Runs:
    words = re.findall(r"\w+", " ".join(texts).casefold())
    return set(zip(*(words[index:] for index in range(_RUN)), strict=False))


def _alike(one: Runs, other: Runs, of: Callable[[int, int], int]) -> bool:
    """Most runs of words of the longer text, or of the shorter, are in both."""
    return len(one & other) >= _MAX_OF_IT * of(len(one), len(other))
