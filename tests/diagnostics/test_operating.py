"""Two classes at an operating point, and weighted rows, against scikit-learn."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve, precision_score

from reportgen import InputError, compare
from reportgen.stats.ranking import AveragePrecision

RNG = np.random.default_rng(0)
TRUTH = (RNG.random(4000) < 0.08).astype(int)
# The second ranks better, and seldom passes a half.
SCORES = {
    name: expit(apart * (apart * (TRUTH - 0.5) + RNG.standard_normal(4000)) + offset).round(4)
    for name, apart, offset in (("a", 2.2, -1), ("b", 3.2, -8))
}
WEIGHTS = RNG.integers(1, 6, 4000)
COSTS = {"costs": {"miss": 9, "false_alarm": 2}}


def recall_at(scores, weights):
    precision, recall, _ = precision_recall_curve(TRUTH, scores, sample_weight=weights)
    return recall[precision >= 0.9].max()


EXPECTED = {
    "average_precision": lambda scores, weights: average_precision_score(TRUTH, scores, sample_weight=weights),
    "f1": lambda scores, weights: f1_score(TRUTH, scores > 0.5, sample_weight=weights),
    "recall_at_precision": recall_at,
    "cost": lambda scores, weights: -np.average(np.where(TRUTH, 9, 2) * ((scores > 0.5) != TRUTH), weights=weights),
}


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("metric", EXPECTED)
def test_each_metric_is_scikit_learns(metric, weights, tmp_path):
    options = {"metric": metric, "positive": 1, "weights": weights, "gate": COSTS}
    noise = compare(TRUTH, SCORES, **options, out=tmp_path, formats=["md", "csv"]).noise_floor
    assert noise.scores == pytest.approx({name: EXPECTED[metric](values, weights) for name, values in SCORES.items()})
    assert noise.ci[0] < noise.gap < noise.ci[1]


def test_a_rows_influence_on_average_precision_is_its_derivative():
    curve, weights = AveragePrecision(SCORES["a"], TRUTH == 1), WEIGHTS.astype(float)
    for row in np.argsort(-SCORES["a"])[[0, 50, 200, 201, 900]]:
        nudged = weights * (1 + 1e-6 * (np.arange(4000) == row))
        slope = (curve.score(nudged) - curve.score(weights)) / 1e-6
        assert curve.influence(weights)[row] == pytest.approx(slope, rel=1e-3, abs=1e-8)


def test_the_better_ranker_wins_at_its_own_cut_and_that_threshold_works_in_a_spec():
    memo = compare(TRUTH, SCORES, metric="cost", positive=1, gate=COSTS)
    operating = memo.operating
    assert (memo.recommendation.model, operating.tuned.winner) == ("a", "b")
    assert [cost.gap.winner for cost in operating.costs] == ["b", "b"]
    assert {"order_flips", "set_threshold"} <= {
        claim.kind for claim in memo.claims if claim.place.startswith("summary")
    }
    models = {name: {"threshold": analysis.threshold} for name, analysis in operating.models.items()}
    again = compare(TRUTH, SCORES, metric="cost", positive=1, gate=COSTS, models=models)
    cheapest = max(EXPECTED["cost"](SCORES["b"] >= cut, None) for cut in np.unique(SCORES["b"]))
    assert (again.recommendation.model, again.noise_floor.scores["b"]) == ("b", pytest.approx(cheapest))


def test_costs_are_never_called_equal_without_a_declared_margin():
    copies = {"a": SCORES["a"], "b": SCORES["a"]}
    verdicts = [
        compare(TRUTH, copies, metric="cost", positive=1, gate=COSTS, margin=margin).noise_floor.verdict
        for margin in (None, 2)
    ]
    assert verdicts == ["inconclusive", "equivalent"]


def test_a_required_precision_is_kept_for_the_traffic_that_the_weights_describe():
    weights = np.where(TRUTH, 1, 4)
    options = {"metric": "recall_at_precision", "decision": {"required_precision": 0.8}}
    plain, weighted = (
        compare(TRUTH, {"b": SCORES["b"]}, weights=given, **options).policy().apply(SCORES).prediction == "1"
        for given in (None, weights)
    )
    assert precision_score(TRUTH, plain, sample_weight=weights) < 0.8 <= precision_score(TRUTH, plain)
    assert precision_score(TRUTH, weighted, sample_weight=weights) >= 0.8 and weighted.sum() > 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "cost", "positive": 1}, "cost needs"),
        ({"decision": {"required_precision": 0.8}}, "goes with"),
        ({"margin": 2}, "less than 1"),
        ({"weights": -WEIGHTS}, "missing or negative in rows"),
        ({"weights": 0 * WEIGHTS}, "is 0"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(TRUTH, SCORES, **options)


RANKED = logit(SCORES["b"].clip(1e-4, 1 - 1e-4))
FORMS = {
    "two columns": (lambda first: np.c_[SCORES["b"], 1 - SCORES["b"]][:, :: 1 if first else -1], {}),
    "the rare class's probability": (lambda first: SCORES["b"], {"class": "fraud"}),
    "the common class's probability": (lambda first: 1 - SCORES["b"], {"class": "ok"}),
    "the common class's percentage": (lambda first: 100 - 100 * SCORES["b"], {"class": "ok", "kind": "probabilities"}),
    "the rare class's logit": (lambda first: RANKED, {"class": "fraud", "kind": "logits"}),
    "the common class's logit": (lambda first: -RANKED, {"class": "ok", "kind": "logits"}),
    "the common class's rank": (lambda first: 600 - 9 * RANKED, {"class": "ok", "kind": "scores", "threshold": 600}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("labels", "positive"), [(["fraud", "ok"], None), (["ok", "fraud"], None), (["fraud", "ok"], "fraud")]
)
def test_the_advised_threshold_does_what_the_memo_said(form, labels, positive):
    scores, keys = FORMS[form][0](labels[0] == "fraud"), FORMS[form][1]

    def memo(**more):
        truth = np.array(["ok", "fraud"])[TRUTH]
        return compare(
            truth, {"m": scores}, labels=labels, positive=positive, models={"m": keys | more}, sections=["confusion"]
        )

    advice = memo().operating
    followed = memo(threshold=advice.models["m"].threshold).models["m"].detection
    assert advice.positive == followed.label == "fraud"
    assert followed.recall == pytest.approx(advice.models["m"].tuned.recall, abs=0.05) and followed.precision > 0.7
