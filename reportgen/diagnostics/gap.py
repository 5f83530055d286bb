"""The record of every test of a difference between two models, and the one rule that names a winner."""

from statistics import NormalDist
from typing import Literal, Self

from reportgen.record import Interval, Record, Verdict
from reportgen.stats.means import critical_z
from reportgen.stats.metrics import MetricName

GapReason = Literal[
    "broken_model",
    "one_model",
    "too_few_rows",
    "no_scores",
    "no_confidence",
    "no_errors",
    "undefined",
    "one_class",
    "one_run",
    "many_slices",
]


class Gap(Record):
    """A figure of the second model of `pair` less that of the first. `reason` says why it could not be tested.

    `ci` is its confidence interval at `confidence_level`, and `half_width` the part of that which is sampling error.
    `margin` is the smallest gap that matters, and `supported_margin` the smallest within which the models are shown
    to be equivalent. `unseen_share` is the share of the classes that have no row, and so could hide a difference.
    """

    pair: tuple[str, ...] = ()
    gap: float | None = None
    margin: float = 0.0
    ci: Interval | None = None
    confidence_level: float | None = None
    verdict: Verdict = "not_testable"
    winner: str | None = None
    reason: GapReason | None = None
    half_width: float | None = None
    under_margin: bool = False
    unseen_share: float = 0.0
    supported_margin: float | None = None

    def with_interval(self, low: float, high: float, alpha: float, *, greater_is_better: bool = True) -> Self:
        """A model wins if the interval excludes 0. Otherwise they are equivalent if it lies within the margin."""
        first, second = self.pair if greater_is_better else self.pair[::-1]
        winner = second if low > 0 else first if high < 0 else None
        supported = float(max(-low, high) + self.unseen_share)
        within = supported < self.margin
        return self.model_copy(
            update={
                "ci": (float(low), float(high)),
                "confidence_level": round(1 - alpha, 6),
                "verdict": "different" if winner is not None else "equivalent" if within else "inconclusive",
                "winner": winner,
                "supported_margin": supported,
                "under_margin": winner is not None and within,
            }
        )

    @property
    def p_value(self) -> float:
        """Two-sided, from the interval by the normal approximation. It is for correcting many gaps together."""
        if not (self.gap and self.ci and self.confidence_level):
            return 1.0
        towards_zero = abs(self.gap - self.ci[self.gap < 0])
        return 2 * NormalDist().cdf(-abs(self.gap) / towards_zero * critical_z(1 - self.confidence_level))

    def lead(self, model: str) -> float | None:
        """The gap, signed so that it is positive where this model is ahead."""
        return None if self.gap is None else -self.gap if model == self.pair[0] else self.gap

    def lead_ci(self, model: str) -> Interval | None:
        return (-self.ci[1], -self.ci[0]) if self.ci and model == self.pair[0] else self.ci

    def worst_lead(self, model: str) -> float | None:
        """The lower confidence bound of the lead, counting classes without a row as lost."""
        return None if (ci := self.lead_ci(model)) is None else ci[0] - self.unseen_share

    def is_non_inferior(self, model: str) -> bool:
        """Whether the model is shown to lose by less than the margin, if at all."""
        return (worst := self.worst_lead(model)) is not None and worst > -self.margin

    def is_inferior(self, model: str) -> bool:
        """Whether the model is shown to lose, and possibly by the margin or more."""
        return self.winner not in (None, model) and not self.is_non_inferior(model)


class ScoreGap(Gap):
    """A gap in a metric. `scores` are negated where less is better, so the higher one is always the better."""

    metric: MetricName
    rows: int
    scores: dict[str, float | None]
    guesses_rare_classes: str | None = None
