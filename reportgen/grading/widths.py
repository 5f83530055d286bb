"""The widths of a student's intervals. Another seed or device barely changes them, and a slip does."""

from math import hypot, log
from statistics import NormalDist, fmean

from reportgen.course.keys import Key
from reportgen.grading.figure_set import FigureSet
from reportgen.grading.reference import Reference
from reportgen.grading.tolerances import Z95

# About four standard errors of the ratio of two widths from 1,000 resamples each.
_SAME_WIDTH = 0.16
# The log of the ratio of a 90% interval's width to a 95% one's.
_OF_90_PERCENT = log(NormalDist().inv_cdf(0.95) / Z95)
# Intervals are taken for 90% ones if their mean log ratio is between these multiples of that.
_NEAR_90_PERCENT = (0.55, 1.6)
# An interval that is wider or narrower than the reference's by this factor is wrong, wherever its ends are.
_MAX_WIDTH_RATIO = 1.25


def width(figures: FigureSet, model: str | None) -> float | None:
    low, high = (figures.number(Key("bootstrap", end, model)) for end in ("low", "high"))
    return None if low is None or high is None else high - low


def is_90_percent(reference: Reference, submitted: FigureSet) -> bool:
    """Whether the three intervals, taken together, are nearer to the width of 90% ones than to the reference's."""
    pairs = [(width(submitted, model), width(reference.expected, model)) for model in (*reference.pair, None)]
    ratios = [log(given / right) for given, right in pairs if given and right and given > 0 and right > 0]
    least, most = _NEAR_90_PERCENT
    return len(ratios) == 3 and max(ratios) < 0 and least < fmean(ratios) / _OF_90_PERCENT < most


def is_unpaired(reference: Reference, submitted: FigureSet) -> bool:
    """Whether the gap's interval is as wide as an unpaired bootstrap's, in which the two models' variances add."""
    given, paired = width(submitted, None), width(reference.expected, None)
    singles = [width(reference.expected, model) or 0 for model in reference.pair]
    if not (given and paired and all(singles)):
        return False
    return abs(given / hypot(*singles) - 1) <= _SAME_WIDTH and given > paired * (1 + _SAME_WIDTH / 2)


def is_other_width(reference: Reference, submitted: FigureSet, model: str | None) -> bool:
    given, right = width(submitted, model), width(reference.expected, model)
    return bool(given and right and not 1 / _MAX_WIDTH_RATIO < given / right < _MAX_WIDTH_RATIO) or is_90_percent(
        reference, submitted
    )
