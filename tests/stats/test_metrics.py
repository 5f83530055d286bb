"""What is true of every metric of the registry."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics as sk

from benchmarks.verdicts import worlds
from benchmarks.verdicts.metrics import BY_SCIKIT_LEARN, settings_for
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.evidence import Conventions
from reportgen.stats.metrics import METRICS
from reportgen.stats.ranking import RocAuc


def draw(metric, seed, rows, classes, *, weighted=False, grouped=False):
    """Evidence of two models, whose rounded logits tie. With few rows, some classes are only predicted."""
    rng, classes = np.random.default_rng(seed), 2 if METRICS[metric].requires == "two_classes" else classes
    classes = 2 if METRICS[metric].requires == "costs" else classes
    truth = np.append([0, 1], rng.integers(classes, size=rows))
    logits = [
        np.round(rng.standard_normal((len(truth), classes)) + skill * np.eye(classes)[truth]) for skill in (0.7, 1.4)
    ]
    logits = [values - values[:, :1] + np.arange(classes) / 8 for values in logits]
    models = [worlds.scoring(name, values) for name, values in zip("ab", logits, strict=True)]
    weights = rng.integers(1, 4, len(truth)).astype(float) if weighted else None
    groups = np.arange(len(truth)) // 3 if grouped else None
    evidence = worlds.evidence(
        truth, models, classes, rng, groups=groups, weights=weights, settings=settings_for(metric)
    )
    return evidence, [special.softmax(values, axis=1) for values in logits], weights


def compared(evidence):
    return deciding_comparison(evidence, worlds.pair_of(evidence))


def test_every_metric_has_its_counterpart_in_scikit_learn():
    assert BY_SCIKIT_LEARN.keys() == METRICS.keys()


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(0, 60), st.integers(2, 6), st.booleans(), st.booleans())
def test_scores_agree_with_scikit_learn(metric, seed, rows, classes, weighted, grouped):
    evidence, probabilities, weights = draw(metric, seed, rows, classes, weighted=weighted, grouped=grouped)
    with warnings.catch_warnings(action="ignore"):
        expected = [BY_SCIKIT_LEARN[metric](evidence.truth, shares, weights) for shares in probabilities]
    assert compared(evidence).scores == pytest.approx(expected, nan_ok=True, abs=1e-9)


def test_macro_f1_over_predicted_classes_too_is_scikit_learns_default():
    evidence, probabilities, _ = draw("macro_f1", 0, 5, 6)
    expected = [sk.f1_score(evidence.truth, shares.argmax(axis=1), average="macro") for shares in probabilities]
    with_predicted = replace(evidence, conventions=Conventions(class_set="true_or_predicted"))
    assert compared(with_predicted).scores == pytest.approx(expected) != compared(evidence).scores


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_the_interval_finds_the_better_model_and_is_about_as_wide_as_the_bootstraps(metric, grouped):
    comparison = compared(draw(metric, 1, 1500, 3, weighted=True, grouped=grouped)[0])
    gap, resampled = comparison.gap, np.diff(comparison.bootstrap(), axis=0)
    assert (gap.winner, gap.confidence_level) == ("b", 0.95)
    assert resampled.mean() == pytest.approx(gap.gap, abs=resampled.std())
    assert 0.85 < gap.half_width / (1.96 * resampled.std()) < 1.5


@pytest.mark.parametrize("metric", METRICS)
def test_a_model_never_beats_its_own_copy(metric):
    evidence = draw(metric, 2, 300, 3)[0]
    gap = compared(replace(evidence, models=(evidence.models[0], replace(evidence.models[0], name="b")))).gap
    assert (gap.gap, gap.winner) == (0, None) and gap.ci[0] <= 0 <= gap.ci[1]


def test_auc_variance_is_the_bootstraps():
    rng = np.random.default_rng(0)
    positive = rng.random(400) < 0.3
    ranking = RocAuc(positive + rng.standard_normal(400), positive)
    areas = [ranking.score(rng.multinomial(400, np.full(400, 1 / 400)).astype(float)) for _ in range(3000)]
    assert np.sqrt((ranking.influence(np.ones(400)) ** 2).sum()) == pytest.approx(np.std(areas), rel=0.05)
