"""What is being predicted: the classes, each row's true class and weight, and the positive class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from reportgen.evidence.rows import Axis
from reportgen.spec.settings import Decision, Mix
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.counts import safe_divide
from reportgen.stats.means import effective_weights
from reportgen.tables.names import Names, by_truth

# One of two classes is rare under this share of the rows.
RARE = 0.2


@dataclass(frozen=True)
class Task:
    """Resolved once for each table, and read by every diagnostic.

    `truth` holds each row's index in `classes`. `out_of_scope` is the index of `decision.out_of_scope`, if it has one.
    `weights` combine `data.weight` and `decision.mix`, and add up to the effective sample size.
    A metric function is given the user's own `label_values`, and weights with the user's own `mean_weight`.
    """

    classes: tuple[str, ...]
    truth: Ints
    positive: int
    weights: Floats | None = None
    out_of_scope: int | None = None
    label_values: Sequence[Any] = ()
    mean_weight: float = 1.0

    @classmethod
    def of(
        cls,
        classes: tuple[str, ...],
        truth: Ints,
        decision: Decision,
        *,
        axes: Sequence[Axis] = (),
        weights: Floats | None = None,
        positive: int | None = None,
        label_values: Sequence[Any] = (),
    ) -> Self:
        """`weights` are those of `data.weight`. Any other table than the eval table is given that one's `positive`."""
        if positive is None:
            positive = positive_class(classes, np.bincount(truth, minlength=len(classes)), decision.positive)
        mean_weight = 1.0 if weights is None else float(np.sum(weights / len(weights)))
        if decision.mix and truth.min() >= 0:
            weights = _under_mix(decision.mix, truth, len(classes), axes, weights)
        out_of_scope = classes.index(decision.out_of_scope) if decision.out_of_scope in classes else None
        weights = None if weights is None else effective_weights(weights)
        return cls(classes, truth, positive, weights, out_of_scope, label_values, mean_weight)

    @cached_property
    def support(self) -> Ints:
        return np.bincount(self.truth, minlength=len(self.classes))

    @property
    def is_imbalanced_binary(self) -> bool:
        return len(self.classes) == 2 and 0 < self.support.min() < RARE * len(self.truth)

    def weights_within(self, rows: Ints | Bools) -> Floats | None:
        """The weights for a figure of these rows alone, such as one class's recall. Their total does not matter."""
        return None if self.weights is None else effective_weights(self.weights[rows])

    @property
    def function_labels(self) -> list[Any]:
        """What a metric function is given for each class and, last, for a prediction that is no class."""
        values: list[Any] = (
            list(self.label_values) if len(self.label_values) == len(self.classes) else list(self.classes)
        )
        return [*values, "" if isinstance(values[0], str) else min(*values, 0) - 1]

    @property
    def sample_weight(self) -> Floats:
        """`weights`, or ones where the rows have none."""
        return np.ones(len(self.truth)) if self.weights is None else self.weights


def poststratified(shares: Floats, strata: Ints, weights: Floats | None = None) -> Floats:
    """Row weights under which each stratum has its share of the total."""
    weights = np.ones(len(strata)) if weights is None else weights
    return safe_divide(weights * shares[strata], np.bincount(strata, weights)[strata])


def _under_mix(mix: Mix, truth: Ints, classes: int, axes: Sequence[Axis], weights: Floats | None) -> Floats | None:
    """Tables that are not sliced, such as a sample of training rows, have no use for a mix of slices."""
    if axis := next((axis for axis in axes if axis.name == mix.axis), None):
        return poststratified(np.array([mix.shares.get(name, 0.0) for name in axis.slices]), axis.member, weights)
    if isinstance(mix.classes, dict):
        return poststratified(np.pad([*mix.classes.values()], (0, classes - len(mix.classes))), truth, weights)
    return weights


def positive_class(classes: Sequence[str], support: Ints, declared: str | None) -> int:
    """The declared class; else, of two, the one that means yes; else a rare one; else the last.

    >>> [positive_class(classes, np.array([5, 95]), None) for classes in (["no", "yes"], ["fraud", "ok"])]
    [1, 0]
    >>> positive_class(["cat", "dog"], np.array([40, 60]), None), positive_class(["a", "b"], np.array([5, 95]), "B")
    (1, 1)
    """
    if declared is not None and (position := Names(classes).index(declared)) is not None:
        return position
    among = [0, 1] if len(classes) == 2 else np.flatnonzero(support).tolist()
    if len(among) == 2 and (name := by_truth("yes", [classes[index] for index in among])):
        return classes.index(name)
    return among[0] if len(among) == 2 and support[among[0]] < RARE * support.sum() else among[-1]
