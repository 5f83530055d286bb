"""A user's own `f(y_true, y_pred)` as a metric. It is called on every resample, so it is slower than the others."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.means import Estimate, effective_groups
from reportgen.stats.permutation import UNSEEN_ROWS, GapInterval
from reportgen.stats.scorers import PairedSample, Scorer

# Permutations and resamples for one interval. They estimate its width to about 5%.
_DRAWS = 200
# Rows that are made right and wrong in turn, to see how far one row moves the score.
_PROBES = 10


@dataclass(frozen=True)
class FunctionScorer(Scorer):
    """`labels` has the value that stands for each class and, last, one for a prediction that is no class.

    `mean_weight` restores the scale of the user's weights, on which a total such as a profit depends.
    """

    function: Callable[..., Any]
    labels: Sequence[Any]
    mean_weight: float = 1.0
    method = "the wider of a paired permutation test and a paired bootstrap"

    def prepare(self, truth: Ints, values: np.ndarray) -> Callable[[Floats], float]:
        """The function sees the weighted confusion matrix: as `sample_weight` if it takes that, or as repeated rows."""
        cells, cell_of_row = np.unique(truth * len(self.labels) + values, return_inverse=True)
        true, predicted = np.divmod(cells, len(self.labels))

        def score(weights: Floats) -> float:
            totals = np.bincount(cell_of_row, weights)
            if "sample_weight" in self._parameters:
                return self._call(
                    true[totals > 0], predicted[totals > 0], sample_weight=self.mean_weight * totals[totals > 0]
                )
            repeats = np.diff(np.rint(np.cumsum(totals)).astype(np.intp), prepend=0)
            return self._call(np.repeat(true, repeats), np.repeat(predicted, repeats))

        return score

    def interval(self, sample: PairedSample, alpha: float, draws: int, rng: np.random.Generator) -> GapInterval:
        gap = float(np.diff(self.scores(sample))[0])
        # With each row listed once for each model, a permutation only chooses which copy gets the row's weight.
        score, weights = self.prepare(np.tile(sample.truth, 2), np.concatenate(sample.values)), sample.sample_weight
        null = []
        for _ in range(_DRAWS):
            swapped = (rng.random(sample.groups.max() + 1) < 0.5)[sample.groups]
            moved, kept = weights * swapped, weights * ~swapped
            null.append(score(np.concatenate([moved, kept])) - score(np.concatenate([kept, moved])))
        resampled = np.diff(self.bootstrap(sample, _DRAWS, rng), axis=0)
        variance = max(np.mean(np.nan_to_num(null) ** 2), np.nanvar(resampled, ddof=1))
        dof = min(max(effective_groups(sample.groups, weights), 2) - 1, _DRAWS)
        half_width = Estimate(gap, float(variance), dof).half_width(alpha)
        half_width = float(np.hypot(half_width, UNSEEN_ROWS * self.row_effect(sample)))
        return GapInterval(gap - half_width, gap + half_width, half_width)

    def row_effect(self, sample: PairedSample) -> float:
        rng, effects, size = np.random.default_rng(0), [], len(sample.truth)
        for row in rng.integers(size, size=_PROBES):
            wrong = (sample.truth[row] + 1) % (len(self.labels) - 1)
            score = self.prepare(
                np.append(sample.truth, [sample.truth[row]] * 2),
                np.append(sample.values[0], [sample.truth[row], wrong]),
            )
            effects.append(np.diff([score(np.append(sample.sample_weight, extra)) for extra in ([1, 0], [0, 1])]))
        return float(np.abs(np.nan_to_num(effects)).mean() * super().row_effect(sample) * size)

    def require_usable(self, truth: Ints, predicted: Ints) -> None:
        """Refuse a function that resampling would misread, or of which less is better."""
        name = function_name(self.function)
        if any("score" in parameter or "prob" in parameter for parameter in self._parameters[1:2]):
            raise InputError(
                f"The metric {name} takes `{self._parameters[1]}`, and a function is given predicted labels. "
                'To judge scores, name a metric: "auc", "average_precision", "log_loss" or "brier".'
            )
        plain, unweighted = self._call(truth, predicted), replace(self, mean_weight=1.0)
        if not np.isclose(plain, unweighted.prepare(truth, predicted)(np.ones(len(truth))), equal_nan=True):
            raise InputError(
                f"The metric {name} gives another score for the same rows in another order, so it cannot be resampled. "
                "It may use only `y_true`, `y_pred` and, if it has that parameter, `sample_weight`."
            )
        if self._call(truth, truth) < plain and not np.isclose(plain, self._call(truth, truth)):
            raise InputError(
                f"The metric {name} scores perfect predictions lower than a model's, and more must be better. "
                "Pass a function that negates it."
            )

    @cached_property
    def _parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    def _call(self, truth: Ints, predicted: Ints, **weights: Floats) -> float:
        labels = np.asarray(self.labels)
        if len(labels) == 3:
            # Of two classes, "no class" becomes the wrong one, so that a function of two classes still applies.
            predicted = np.where(predicted == 2, 1 - truth, predicted)
        # An unused value for "no class" must not change the type of the others, as -1 would that of booleans.
        if predicted.max(initial=0) < len(labels) - 1:
            labels = np.asarray(self.labels[:-1])
        try:
            # A resample may lack a class, of which scikit-learn warns.
            with warnings.catch_warnings(action="ignore"):
                score = float(self.function(labels[truth], labels[predicted], **weights))
        except Exception as error:
            raise InputError(
                f"The metric {function_name(self.function)} failed: {type(error).__name__}: {str(error).rstrip('.')}. "
                "It must take two arrays of labels, `y_true` and `y_pred`, and return one number."
            ) from error
        return score if np.isfinite(score) else np.nan


def function_name(function: Callable[..., Any]) -> str:
    """
    >>> from functools import partial
    >>> function_name(partial(max, 0)), function_name(lambda y_true, y_pred: 0)
    ('max', 'function')
    """
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return "function" if name == "<lambda>" else name
