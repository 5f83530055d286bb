"""Would the gap survive retraining? A second verdict, over training runs and rows together."""

from dataclasses import replace

import numpy as np

from reportgen.diagnostics.comparison import Comparison
from reportgen.diagnostics.gap import Gap
from reportgen.record import Interval, Record
from reportgen.stats.means import Estimate, critical_z


class Runs(Record):
    scores: list[float]
    mean: float
    spread: float | None

    @property
    def span(self) -> Interval:
        return min(self.scores), max(self.scores)


class RetrainingGap(Gap):
    """The gap between the mean scores of each model's training runs.

    Spreads are standard deviations. `steadier` names a model whose runs vary less than half as much as the other's.
    """

    models: dict[str, Runs]
    gap: float
    spread_over_rows: float
    spread_over_runs: float | None = None
    steadier: str | None = None


def compare_retrained(comparison: Comparison) -> RetrainingGap | None:
    pair, shipped = comparison.pair, comparison.gap
    runs = [(model, *model.other_runs) for model in pair.models]
    if shipped.ci is None or max(map(len, runs)) == 1:
        return None
    pairs = [
        replace(pair, first=runs[0][index % len(runs[0])], second=runs[1][index % len(runs[1])])
        for index in range(1, max(map(len, runs)))
    ]
    gaps = [shipped, *(replace(comparison, pair=pair).gap for pair in pairs)]
    if any(gap.ci is None for gap in gaps):
        return None
    scores = {
        model_runs[0].name: np.array([gap.scores[model_runs[0].name] for gap in gaps[: len(model_runs)]], dtype=float)
        for model_runs in runs
    }
    models = {
        name: Runs(scores=values.tolist(), mean=values.mean(), spread=values.std(ddof=1) if len(values) > 1 else None)
        for name, values in scores.items()
    }
    first, second = models.values()
    # Each pair's interval also contains its runs' own noise on these rows, so this errs on the wide side.
    half_width = np.abs(np.array([gap.ci for gap in gaps]) - np.array([[gap.gap] for gap in gaps])).mean(axis=0)
    known = RetrainingGap(
        **shipped.model_dump(include={"pair", "margin", "unseen_share"}),
        models=models,
        gap=second.mean - first.mean,
        spread_over_rows=(shipped.half_width or 0) / critical_z(pair.alpha),
    )
    if first.spread is None or second.spread is None:
        return known.model_copy(update={"reason": "one_run"})

    variances = np.array([values.var(ddof=1) / len(values) for values in scores.values()])
    dofs = np.array([len(values) - 1 for values in scores.values()])
    dof = variances.sum() ** 2 / (variances**2 / dofs).sum() if variances.any() else dofs.sum()
    below, above = np.hypot(half_width, Estimate(known.gap, variances.sum(), float(dof)).half_width(pair.alpha))
    calm, wild = sorted(scores, key=lambda name: scores[name].std(ddof=1))
    steadier = calm if 2 * scores[calm].std(ddof=1) < scores[wild].std(ddof=1) else None
    over_runs = {"spread_over_runs": float(np.hypot(first.spread, second.spread)), "steadier": steadier}
    return known.model_copy(update=over_runs).with_interval(known.gap - below, known.gap + above, pair.alpha)
