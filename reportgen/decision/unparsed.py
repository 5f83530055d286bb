"""Unparsed replies count as mistakes. What would follow if they were all correct?"""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.diagnostics.about import about
from reportgen.diagnostics.comparison import Comparison, deciding_comparison
from reportgen.evidence import Evidence, Pair


@about("pair")
def if_unparsed_correct(evidence: Evidence, pair: Pair) -> dict[str, Comparison]:
    """For each model with unparsed replies, the deciding comparison in which all of them are correct."""
    return {
        name: deciding_comparison(evidence, corrected)
        for name, corrected in _with_one_corrected(pair)
        if not pair.broken
    }


def _with_one_corrected(pair: Pair) -> Iterator[tuple[str, Pair]]:
    for model in pair.models:
        if best := model.with_unparsed_correct(pair.truth):
            first, second = (best if member is model else member for member in (pair.first, pair.second))
            yield model.name, replace(pair, first=first, second=second)
