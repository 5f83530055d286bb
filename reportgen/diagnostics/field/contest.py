"""Which of several models could be the best? Multiple comparisons with the best, stepping down."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from reportgen.diagnostics.about import about
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.model import health
from reportgen.evidence import Evidence
from reportgen.stats.arrays import Floats
from reportgen.stats.means import ALPHA, critical_z

# Simulated draws from which the critical value is estimated.
_DRAWS = 4000


@dataclass(frozen=True)
class MultipleComparison:
    """The result of multiple comparisons with the best. `scores` run from the highest down.

    Each model but the first has its gap to the first, and the alpha of that test.
    """

    scores: dict[str, float | None]
    contenders: list[str]
    gaps: dict[str, ScoreGap]
    alphas: dict[str, float]


@about("data", health_of=health.diagnose)
def contest(evidence: Evidence, health_of: Mapping[str, health.Health]) -> MultipleComparison | None:
    """Compare the models that are not broken, where there are three or more in all."""
    return (
        among(evidence, [name for name in evidence.names if not health_of[name].broken]) if len(health_of) > 2 else None
    )


def score_of(evidence: Evidence, name: str) -> float | None:
    score = deciding_comparison(evidence, evidence.pair(name)).scores[0]
    return None if np.isnan(score) else float(score)


def among(evidence: Evidence, names: Sequence[str]) -> MultipleComparison:
    """Drop each model that is further behind the leader than chance explains, and repeat on those that are left."""
    measured = {name: score_of(evidence, name) for name in names}
    scores = dict(sorted(measured.items(), key=lambda item: (item[1] is None, -(item[1] or 0))))
    left, gaps, alphas = list(scores), {}, dict[str, float]()
    noise = dict(zip(scores, _noise_draws(evidence, list(scores)), strict=True)) if len(scores) > 1 else {}
    while True:
        behind = []
        for name in left[1:]:
            alpha = _alpha(np.array([noise[other] - noise[name] for other in left if other != name]))
            if alphas.get(name) != alpha:
                alphas[name] = alpha
                gaps[name], is_behind = _against_leader(evidence, name, left[0], alpha)
                behind += [name] * is_behind
        if not behind:
            return MultipleComparison(scores, left, gaps, alphas)
        left = [name for name in left if name not in behind]


def _noise_draws(evidence: Evidence, names: Sequence[str]) -> Floats:
    """Draws of each model's sampling error, correlated as the models' results on the rows are. Their scale is free."""
    scorer, sums = evidence.scorer, []
    for model in map(evidence.model, names):
        values = model.values_for(scorer, evidence.truth)
        scores = scorer.row_scores(evidence.truth, model.predicted, model.predicted if values is None else values)
        sums.append(np.bincount(evidence.groups, scores - scores.mean()))
    covariance = np.cov(sums, bias=True)
    return evidence.rng("contest").multivariate_normal(np.zeros(len(names)), covariance, _DRAWS, check_valid="ignore").T


def _alpha(deficits: Floats) -> float:
    """The two-sided alpha at which a model's largest studentised deficit is exceeded by chance one time in twenty."""
    spread = deficits.std(axis=1, keepdims=True)
    largest = (deficits / np.maximum(spread, 1e-6 * spread.max() + 1e-300)).max(axis=0)
    return round(float(2 * scipy.special.ndtr(-max(np.quantile(largest, 1 - ALPHA), critical_z(ALPHA)))), 3)


def _against_leader(evidence: Evidence, name: str, leader: str, alpha: float) -> tuple[ScoreGap, bool]:
    """A model's gap to the leader, and whether it is behind even if all its unparsed replies were correct."""
    pair = evidence.pair(name, leader, alpha=alpha)
    gap = deciding_comparison(evidence, pair).gap
    if gap.winner == leader and (corrected := evidence.model(name).with_unparsed_correct(evidence.truth)):
        best = replace(pair, first=corrected, second=evidence.model(leader))
        return gap, deciding_comparison(evidence, best).gap.winner == leader
    return gap, gap.winner == leader
