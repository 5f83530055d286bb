"""How far a right figure can lie from the reference's, given how it was computed and written down."""

from math import ceil, sqrt
from statistics import NormalDist

from reportgen.course.keys import Key, plain
from reportgen.grading.figure_set import FigureSet
from reportgen.grading.reference import Reference

Z95 = NormalDist().inv_cdf(0.975)
# Single precision, summed over thousands of rows.
_ARITHMETIC = 2e-6
# A right bootstrap with another seed fails once in 1,000, over its three means and six ends together.
_Z_ALL = NormalDist().inv_cdf(1 - 0.001 / 9 / 2)
# The standard error of a 2.5th percentile, as a multiple of that of a mean.
_PERCENTILE = sqrt(0.025 * 0.975) / NormalDist().pdf(Z95)
# Each is divided by the root of the rows. Half precision moves rows across the edges of ECE's bins, and a reference
# that does not know its near-ties must allow for a flip in a small class.
_BIN_EDGES, _UNKNOWN_FLIP = 0.06, 0.25


def is_count(key: Key) -> bool:
    return key.part == "class_sizes" or key.field in ("n", "n_tail_examples", "n_tail_errors", "shift_k")


def tolerance(reference: Reference, key: Key, given: float, submitted: FigureSet | None = None) -> float:
    """With the student's `submitted`, an interval may move as far as its own mean has."""
    allowed = reference.assignment.tolerances.more.get(key.figure, 0.0) + flipped(reference, key)
    if is_count(key):
        return allowed
    allowed += rounding(key, given)
    if reference.memo is None:
        # One value that happens to be round does not show that the reference was rounded.
        alike = (value for other, value in reference.expected.figures.items() if other[:2] == key[:2])
        allowed += min((rounding(key, float(value)) for value in alike), default=rounding(key, 0.0001))
    return allowed + (_resampling(reference, key, submitted) if key.part == "bootstrap" else 0.0)


def agrees(reference: Reference, key: Key, given: float | None, expected: float | None) -> bool:
    return given is not None and expected is not None and abs(given - expected) <= tolerance(reference, key, given)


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


def flipped(reference: Reference, key: Key) -> float:
    """How far the figure moves when another device changes as many answers as the assignment allows."""
    flips, rows = reference.assignment.tolerances.flipped_answers, reference.rows
    if not flips:
        return 0.0
    if key.field == "diff" or key == Key("bootstrap", "mean"):
        score = key._replace(field="f1") if key.field == "diff" else key
        return sum(flipped(reference, score._replace(model=model)) for model in reference.pair)
    if key.field.startswith("accuracy"):
        return flips / rows
    if key.field.startswith("ece"):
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
        return _UNKNOWN_FLIP * sqrt(flips / 6 / (rows / 2 if key.part == "calibration" else rows))
    moves = known.held_out if key.part == "calibration" else known.all_rows
    for axis, slices in known.by_slice.items():
        moves = next((in_slice for name, in_slice in slices.items() if (plain(axis), plain(name)) == key[3:5]), moves)
    # Flips go either way, so no more than half of them add up.
    return sum(moves[: ceil(flips / 2)])


def _in_one_class(reference: Reference, key: Key) -> float:
    """One flip. A class that is never found has next to no near-ties."""
    confusion = reference.memo.confusion if reference.memo else None
    if not (confusion and key.model and key.rank):
        return 0.0
    worst = confusion.models[key.model].worst[key.rank - 1]
    return 2 / (worst.rows + 1) if worst.f1 else 0.0


def _resampling(reference: Reference, key: Key, submitted: FigureSet | None) -> float:
    """The error of two independent runs of the bootstrap. Its spread is read from the reference's interval."""
    low, mean, high = (reference.expected.number(key._replace(field=field)) for field in ("low", "mean", "high"))
    if low is None or high is None or low == high:
        return 0.0
    chance = _Z_ALL * sqrt(1 / reference.resamples + 1 / reference.assignment.tolerances.resamples)
    reach, middle = abs(high - low) / 2, key._replace(field="mean")
    if key.field == "mean":
        return chance * reach / Z95
    given_mean = submitted.number(middle) if submitted else None
    moved = 0.0 if given_mean is None or mean is None else min(abs(given_mean - mean), flipped(reference, middle))
    if key.field == "share_positive":
        share = reference.expected.number(key) or 0.0
        return chance * sqrt(max(share * (1 - share), 0.002)) + NormalDist().pdf(0) * moved * Z95 / reach
    if mean is not None:
        # The longer tail of a skewed bootstrap has the less certain end.
        reach = max(reach, abs((low if key.field == "low" else high) - mean))
    return chance * _PERCENTILE * reach / Z95 + moved
