import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from reportgen.stats import metrics
from reportgen.stats.ranking import RocAuc
from reportgen.stats.tally import Tally

CLASSES = 6
answers = st.lists(
    st.tuples(*[st.integers(0, CLASSES - 1)] * 3, st.integers(0, 9), st.integers(1, 4)), min_size=1, max_size=60
)

PEERS = [
    (metrics.ACCURACY, sk.accuracy_score),
    (metrics.BALANCED_ACCURACY, sk.balanced_accuracy_score),
    (metrics.MACRO_F1["true"], lambda y, p, **kw: sk.f1_score(y, p, labels=np.unique(y), average="macro", **kw)),
    (
        metrics.MACRO_F1["true_or_predicted"],
        lambda y, p, **kw: sk.f1_score(y, p, average="macro", zero_division=0, **kw),
    ),
    (metrics.precision(1), lambda y, p, **kw: sk.precision_score(y == 1, p == 1, zero_division=np.nan, **kw)),
    (metrics.recall(1), lambda y, p, **kw: sk.recall_score(y == 1, p == 1, zero_division=np.nan, **kw)),
]


@pytest.mark.parametrize(("metric", "peer"), PEERS)
@given(answers)
def test_scores_agree_with_scikit_learn(metric, peer, rows):
    truth, first, second, groups, weights = np.array(rows).T
    tally = Tally.of(truth, first, second, groups=groups, classes=CLASSES, weights=weights.astype(float))
    with warnings.catch_warnings(action="ignore"):
        assert tally.scores(metric) == pytest.approx(
            [peer(truth, each, sample_weight=weights) for each in (first, second)], nan_ok=True
        )
        assert metric(*metrics.class_counts(truth, first, CLASSES)) == pytest.approx(peer(truth, first), nan_ok=True)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(1, 3)), min_size=2))
def test_auc_agrees_with_scikit_learn(rows):
    score, positive, weights = np.array([*rows, (2, True, 1), (3, False, 1)], dtype=float).T
    expected = sk.roc_auc_score(positive, score, sample_weight=weights)
    assert RocAuc(score, positive > 0).area(weights) == pytest.approx(expected)


def test_auc_variance_is_the_bootstraps():
    rng = np.random.default_rng(0)
    positive = rng.random(400) < 0.3
    ranking = RocAuc(positive + rng.standard_normal(400), positive)
    areas = [ranking.area(rng.multinomial(400, np.full(400, 1 / 400)).astype(float)) for _ in range(3000)]
    assert np.sqrt((ranking.influence(np.ones(400)) ** 2).sum()) == pytest.approx(np.std(areas), rel=0.05)
