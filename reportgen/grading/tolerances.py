"""How far a right figure can lie from the reference's, given how it was computed and written down."""

from math import sqrt
from statistics import NormalDist

from reportgen.course.conventions import RESAMPLES
from reportgen.grading.reference import Reference
from reportgen.grading.results import Key

Z95 = NormalDist().inv_cdf(0.975)
# Single precision, summed over thousands of rows.
_ARITHMETIC = 2e-6
# The course's optimiser stops short of the optimum.
_ALLOWED = {"T": 0.005, "ece_post": 0.002}
# A right bootstrap with another seed fails once in 1,000, over its three means and six ends together.
_Z_ALL = NormalDist().inv_cdf(1 - 0.001 / 9 / 2)
# The standard error of a 2.5th percentile, as a multiple of that of a mean.
_PERCENTILE = sqrt(0.025 * 0.975) / NormalDist().pdf(Z95)


def is_count(key: Key) -> bool:
    return key.part == "class_sizes" or key.field in ("n", "n_tail_examples", "n_tail_errors", "shift_k")


def tolerance(reference: Reference, key: Key, given: float) -> float:
    if is_count(key):
        return 0.0
    written = rounding(key, given)
    if reference.memo is None:
        # One value that happens to be round does not show that the reference was rounded.
        alike = (value for other, value in reference.sheet.figures.items() if other[:2] == key[:2])
        written += min((rounding(key, float(value)) for value in alike), default=rounding(key, 0.0001))
    return written + _ALLOWED.get(key.field, 0.0) + (monte_carlo(reference, key) if key.part == "bootstrap" else 0.0)


def rounding(key: Key, value: float) -> float:
    """What rounding to the value's own decimals can hide; fewer than three are taken as trailing zeros.

    >>> [round(rounding(Key("overall", "ece"), value), 5) for value in (0.06, 0.061, 0.0612, 0.061234567)]
    [0.00055, 0.00055, 6e-05, 0.0]
    """
    share = value / (scale := 100 if key.field.startswith("pct_") else 1)
    decimals = next((digits for digits in range(3, 7) if abs(share - round(share, digits)) < 6e-8), 7)
    # Over a half, as four decimals may be rounded again to three. A gap may be made from two rounded scores.
    units = 1.1 if key.field == "diff" else 0.55
    return scale * (units * 10**-decimals + _ARITHMETIC)


def monte_carlo(reference: Reference, key: Key) -> float:
    """The error of two independent runs of the bootstrap. Its spread is read from the reference's interval."""
    low, mean, high = (reference.sheet.number(key._replace(field=field)) for field in ("low", "mean", "high"))
    if low is None or high is None:
        return 0.0
    reach = abs(high - low) / 2
    if key.field != "mean" and mean is not None:
        # The longer tail of a skewed bootstrap has the less certain end.
        reach = _PERCENTILE * max(reach, abs((low if key.field == "low" else high) - mean))
    elif key.field != "mean":
        reach *= _PERCENTILE
    return _Z_ALL * reach / Z95 * sqrt(1 / reference.resamples + 1 / RESAMPLES)


def agrees(reference: Reference, key: Key, given: float | None, expected: float | None) -> bool:
    return given is not None and expected is not None and abs(given - expected) <= tolerance(reference, key, given)
