import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.metrics import brier_score_loss, log_loss

from reportgen.stats import ece
from reportgen.stats.softmax import TEMPERATURE_BOUNDS, Scores
from tests.tasks import draw_logits, draw_truth


def task(rows=2000, classes=300):
    rng = np.random.default_rng(0)
    truth = draw_truth(rows, classes, rng)
    return truth, draw_logits(truth, classes, rng, 3.0).astype(float)


@pytest.mark.parametrize("factor", [0.1, 0.8, 1.3, 3.87])
def test_temperature_is_the_optimum(factor):
    truth, logits = task(classes=5)
    best = minimize_scalar(lambda t: log_loss(truth, softmax(factor * logits / t, axis=1)), bounds=(0.06, 8))
    assert Scores(factor * logits, np.arange(2000)).fit_temperature(truth) == pytest.approx(best.x, rel=1e-3)


def test_rows_that_are_all_right_stop_at_the_bound():
    _, logits = task(classes=5)
    assert Scores(logits, np.arange(2000)).fit_temperature(logits.argmax(1)) == TEMPERATURE_BOUNDS[0]


def test_losses_over_several_blocks_agree_with_scikit_learn():
    truth, logits = task()
    result, shares = Scores(logits, np.arange(2000)).at(1.5, truth), softmax(logits / 1.5, axis=1)
    assert result.loss.mean() == pytest.approx(log_loss(truth, shares, labels=range(300)))
    assert result.brier.mean() == pytest.approx(brier_score_loss(truth, shares, labels=range(300)))
    assert result.confidence == pytest.approx(shares.max(axis=1))


def test_derivatives_match_finite_differences():
    truth, logits = task(50, 4)
    index, near = (Scores(logits, np.arange(50)).at(1 / beta, truth) for beta in (0.8, 0.8 + 1e-6))
    odds = [np.log(softmax_at.confidence / (1 - softmax_at.confidence)) for softmax_at in (index, near)]
    assert index.gradient == pytest.approx((near.loss - index.loss) / 1e-6, abs=1e-3)
    assert index.curvature == pytest.approx((near.gradient - index.gradient) / 1e-6, abs=1e-3)
    assert index.log_odds_slope == pytest.approx((odds[1] - odds[0]) / 1e-6, abs=1e-2)


def test_the_noise_floor_of_ece_is_what_perfect_calibration_shows():
    rng = np.random.default_rng(1)
    confidence = rng.uniform(0.2, 1, 3000)
    outcomes = [rng.random(3000) < confidence for _ in range(300)]
    assert ece.perfect_ece(confidence) == pytest.approx(
        np.mean([ece.ece(confidence, outcome) for outcome in outcomes]), rel=0.05
    )
    debiased = [ece.Residuals(confidence, outcome, np.arange(3000)).debiased(np.ones(3000)) for outcome in outcomes]
    assert np.mean(debiased) < ece.perfect_ece(confidence) / 2


def test_smooth_ece_finds_a_constant_offset():
    rng = np.random.default_rng(2)
    confidence = rng.uniform(0.3, 1, 100_000)
    assert ece.smooth_ece(confidence, rng.random(100_000) < confidence - 0.1) == pytest.approx(0.1, abs=0.005)
