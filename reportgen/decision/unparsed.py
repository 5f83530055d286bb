"""Answers that name no class count as mistakes. What would follow if they were all right?"""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.diagnostics.about import about
from reportgen.diagnostics.comparison import Comparison, deciding_comparison
from reportgen.evidence import Evidence, Pair


@about("pair")
def if_unparsed_correct(evidence: Evidence, pair: Pair) -> dict[str, Comparison]:
    """For each model that has unread answers, the deciding comparison in which every one of them is right."""
    return {name: deciding_comparison(evidence, mended) for name, mended in _mended(pair) if not pair.broken}


def _mended(pair: Pair) -> Iterator[tuple[str, Pair]]:
    for model in pair.models:
        if best := model.with_unparsed_correct(pair.truth):
            first, second = (best if each is model else each for each in (pair.first, pair.second))
            yield model.name, replace(pair, first=first, second=second)
