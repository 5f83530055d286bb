"""How far a right figure can lie from the reference's, given how it was computed and written down."""

from math import ceil, sqrt
from statistics import NormalDist

from reportgen.course.keys import Key, plain
from reportgen.grading.figure_set import FigureSet
from reportgen.grading.reference import Reference

# The half-width of a 95% normal interval, in standard errors.
Z95 = NormalDist().inv_cdf(0.975)
# The error of single-precision arithmetic, summed over thousands of rows.
_ARITHMETIC = 2e-6
# Bonferroni: a right bootstrap with another seed fails once in 1,000, over its three means and six ends together.
_Z_BONFERRONI = NormalDist().inv_cdf(1 - 0.001 / 9 / 2)
# The standard error of a 2.5th percentile, as a multiple of that of a mean.
_PERCENTILE = sqrt(0.025 * 0.975) / NormalDist().pdf(Z95)
# Both allowances are divided by the square root of the rows. Half precision moves rows across the edges of ECE's bins,
# and a reference that does not know its near-ties must allow for a flipped prediction in a small class.
_BIN_EDGES, _UNKNOWN_FLIP = 0.06, 0.25
# The number of flips that `_UNKNOWN_FLIP` allows for.
_USUAL_FLIPS = 6
# Half of single precision's epsilon: a value this near to a round number was rounded to it.
_FLOAT32_ERROR = 6e-8
# A floor on p(1 − p), so that a share of 0 or 1 still has some tolerance.
_MIN_SHARE_VARIANCE = 0.002


def is_count(key: Key) -> bool:
    return key.part == "class_sizes" or key.field in ("n", "n_tail_examples", "n_tail_errors", "shift_k")


def tolerance(reference: Reference, key: Key, given: float, submitted: FigureSet | None = None) -> float:
    """Return how far `given` may be from the reference's figure: rounding, flipped predictions and bootstrap error.

    With the `submitted` figures, an interval's ends may also move as far as its mean has.
    """
    allowed = reference.assignment.tolerances.more.get(key.figure, 0.0) + flipped(reference, key)
    if is_count(key):
        return allowed
    allowed += rounding(key, given)
    if reference.memo is None:
        # One value that happens to be round does not show that the reference was rounded.
        alike = (value for other, value in reference.expected.figures.items() if other.figure == key.figure)
        allowed += min((rounding(key, float(value)) for value in alike), default=rounding(key, 0.0001))
    return allowed + (_bootstrap_error(reference, key, submitted) if key.part == "bootstrap" else 0.0)


def agrees(reference: Reference, key: Key, given: float | None, expected: float | None) -> bool:
    return given is not None and expected is not None and abs(given - expected) <= tolerance(reference, key, given)


def rounding(key: Key, value: float) -> float:
    """Return the error that rounding to the value's decimals can hide. Fewer than three count as trailing zeros.

    >>> [round(rounding(Key("overall", "ece"), value), 5) for value in (0.06, 0.061, 0.0612, 0.061234567)]
    [0.00055, 0.00055, 6e-05, 0.0]
    """
    share = value / key.scale
    decimals = next((digits for digits in range(3, 7) if abs(share - round(share, digits)) < _FLOAT32_ERROR), 7)
    # A little over half a unit, as four decimals may be rounded again to three. A gap of two rounded scores has twice
    # that.
    units = 1.1 if key.field == "diff" else 0.55
    return key.scale * (units * 10**-decimals + _ARITHMETIC)


def flipped(reference: Reference, key: Key) -> float:
    """Return how far the figure moves if another device flips as many predictions as the assignment allows."""
    flips, rows = reference.assignment.tolerances.flipped_answers, reference.rows
    if not flips:
        return 0.0
    if key.is_gap:
        return sum(flipped(reference, key.score_of(model)) for model in reference.pair)
    if key.field.startswith("accuracy"):
        return flips / rows
    if key.field.startswith("ece"):
        # Temperature scaling is judged on half of the rows.
        rows /= 1 if key.part == "overall" else 2
        return flips / rows + _BIN_EDGES / sqrt(rows)
    if key.part == "tail" and key.field != "n_tail_examples":
        size, errors = (
            reference.expected.number(key._replace(field=f"n_tail_{kind}")) for kind in ("examples", "errors")
        )
        # Few of the flips fall among the tail's rows.
        among = ceil(flips * sqrt((size or 0) / rows))
        return among if key.field == "n_tail_errors" else 100 * among / max((errors or 1) - among, 1)
    if key.part == "worst":
        return _in_one_class(reference, key)
    return _of_macro_f1(reference, key, flips) if "f1" in key.field or key.field == "mean" else 0.0


def _of_macro_f1(reference: Reference, key: Key, flips: int) -> float:
    course = reference.memo.course if reference.memo else None
    if not (known := course.flips.get(key.model or "") if course else None):
        rows = reference.expected.number(Key("slices", "n", None, key.axis, key.slice)) or reference.rows
        return _UNKNOWN_FLIP * sqrt(flips / _USUAL_FLIPS / (rows / 2 if key.part == "calibration" else rows))
    moves = known.held_out if key.part == "calibration" else known.all_rows
    for axis, slices in known.by_slice.items():
        moves = next(
            (in_slice for name, in_slice in slices.items() if (plain(axis), plain(name)) == (key.axis, key.slice)),
            moves,
        )
    # Flips go either way, so no more than half of them add up.
    return sum(moves[: ceil(flips / 2)])


def _in_one_class(reference: Reference, key: Key) -> float:
    """Return how far one flip moves a class's F1. A class with F1 0 has next to no near-ties, so it gets nothing."""
    confusion = reference.memo.confusion if reference.memo else None
    if not (confusion and key.model and key.rank):
        return 0.0
    worst = confusion.models[key.model].worst[key.rank - 1]
    return 2 / (worst.rows + 1) if worst.f1 else 0.0


def _bootstrap_error(reference: Reference, key: Key, submitted: FigureSet | None) -> float:
    """Return the Monte Carlo error allowed between two runs of the bootstrap, scaled by the reference's interval."""
    low, mean, high = (reference.expected.number(key._replace(field=field)) for field in ("low", "mean", "high"))
    if low is None or high is None or low == high:
        return 0.0
    monte_carlo_error = _Z_BONFERRONI * sqrt(1 / reference.resamples + 1 / reference.assignment.tolerances.resamples)
    half_width, middle = abs(high - low) / 2, key._replace(field="mean")
    if key.field == "mean":
        return monte_carlo_error * half_width / Z95
    given_mean = submitted.number(middle) if submitted else None
    moved = 0.0 if given_mean is None or mean is None else min(abs(given_mean - mean), flipped(reference, middle))
    if key.field == "share_positive":
        share = reference.expected.number(key) or 0.0
        return (
            monte_carlo_error * sqrt(max(share * (1 - share), _MIN_SHARE_VARIANCE))
            + NormalDist().pdf(0) * moved * Z95 / half_width
        )
    if mean is not None:
        # The longer tail of a skewed bootstrap has the less certain end.
        half_width = max(half_width, abs((low if key.field == "low" else high) - mean))
    return monte_carlo_error * _PERCENTILE * half_width / Z95 + moved
