"""How numbers are written. Given its interval, a figure keeps only the digits that the interval supports."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from reportgen.stats.metrics import Metric

MISSING = "–"
Bounds = Sequence[float] | None


def count(value: float | None) -> str:
    return _fixed(value, 0)


def score(value: float | None, ci: Bounds = None) -> str:
    """
    >>> score(0.21463), score(0.21463, (0.1, 0.3))
    ('0.215', '0.21')
    """
    return _fixed(value, 0 if value and abs(value) >= 1000 else _digits(ci))


def signed(value: float | None, ci: Bounds = None) -> str:
    """
    >>> signed(-0.0312), signed(-0.0001)
    ('−0.031', '0.000')
    """
    return _fixed(value, _digits(ci), sign=True)


def interval(ci: Bounds) -> str:
    return MISSING if ci is None else " to ".join(_bound(end, _digits(ci)) for end in ci)


def points(value: float | None, ci: Bounds = None) -> str:
    return _fixed(value, max(_digits(ci) - 2, 0), scale=100)


def fine_points(value: float, scale: int = 100) -> str:
    """
    >>> fine_points(0.02), fine_points(0.00041)
    ('2.0', '0.041')
    """
    return points(value) if value >= 0.01 and scale == 100 else figure(scale * value, 2)


def in_unit(value: float | None, metric: Metric, ci: Bounds = None) -> str:
    """A score or a gap, at the scale at which page one shows this metric."""
    return points(value, ci) if metric.unit.scale == 100 else figure(value, 2 if ci else 3)


def unnegated(score: float | None, metric: Metric) -> str:
    """A score as page one shows it. It is stored negated where less is better."""
    return in_unit(score if score is None or metric.greater_is_better else -score, metric)


def confidence(level: float) -> str:
    """
    >>> confidence(0.95), confidence(1 - 0.05 / 3), confidence(0.99988)
    ('95%', '98.3%', '99.988%')
    """
    return f"{100 - float(f'{100 * (1 - level):.2g}'):g}%"


def signed_points(value: float | None, ci: Bounds = None) -> str:
    return _fixed(value, max(_digits(ci) - 2, 0), scale=100, sign=True)


def points_interval(ci: Bounds) -> str:
    return MISSING if ci is None else " to ".join(_bound(end, max(_digits(ci) - 2, 0), 100) for end in ci)


def percent(value: float | None, digits: int = 0) -> str:
    """A share that is neither none nor all is never written as either.

    >>> percent(0.324), percent(0.9996), percent(0.002)
    ('32%', '99.96%', '0.2%')
    """
    if value is None:
        return MISSING
    while 0 < value < 1 and round(100 * value, digits) in (0, 100) and digits < 3:
        digits += 1
    return f"{_fixed(value, digits, scale=100)}%"


def per_thousand(value: float | None) -> str:
    """
    >>> per_thousand(0.5244), per_thousand(0.0003)
    ('524', '0.3')
    """
    return _fixed(value, 1 if value and abs(value) < 0.0005 else 0, scale=1000)


def mistakes(accuracy: float | None) -> str:
    """In 1,000.

    >>> mistakes(0.632)
    '368'
    """
    return per_thousand(None if accuracy is None else 1 - accuracy)


def figure(value: float | None, significant: int = 3) -> str:
    """
    >>> figure(186.4), figure(1.1464), figure(0.9), figure(12345.6)
    ('186', '1.15', '0.9', '12,346')
    """
    if not value:
        return _fixed(value, 0)
    text = _fixed(value, max(significant - 1 - math.floor(math.log10(abs(value))), 0))
    return text.rstrip("0").rstrip(".") if "." in text else text


def cut_off(value: float | None) -> str:
    """With the digits that it takes to use it.

    >>> cut_off(0.083172), cut_off(0.9999123), cut_off(-2.5)
    ('0.08317', '0.9999123', '−2.5')
    """
    return figure(value, max(2 - math.floor(math.log10(1 - value)), 4) if value and 0.9 < value < 1 else 4)


def rounds_to_zero(value: float, ci: Bounds = None) -> bool:
    """As `points` would write it."""
    return not round(100 * value, max(_digits(ci) - 2, 0))


def _digits(ci: Bounds) -> int:
    half = (ci[1] - ci[0]) / 2 if ci else 0.01
    return 0 if half >= 5 else 2 if half >= 0.05 else 3 if half >= 0.002 else 4 if half >= 0.0002 else 5


def _bound(value: float, digits: int, scale: int = 1) -> str:
    """Which side of 0 an end is on decides the verdict, so rounding must not hide it."""
    while value and round(value * scale, digits) == 0 and digits < 5:
        digits += 1
    return _fixed(value, digits, scale=scale, sign=True)


def _fixed(value: float | None, digits: int, *, scale: int = 1, sign: bool = False) -> str:
    if value is None:
        return MISSING
    rounded = round(value * scale, digits)
    return f"{'−' if rounded < 0 else '+' if sign and rounded > 0 else ''}{abs(rounded):,.{digits}f}"


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        score,
        signed,
        interval,
        points,
        fine_points,
        in_unit,
        unnegated,
        confidence,
        signed_points,
        points_interval,
        percent,
        per_thousand,
        mistakes,
        figure,
        cut_off,
    )
} | {"number": count}
