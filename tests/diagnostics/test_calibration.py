import numpy as np
import pytest
from scipy.special import softmax

from reportgen import compare
from tests.tasks import draw_logits, draw_truth

RNG = np.random.default_rng(0)
TRUTH = draw_truth(6000, 5, RNG)
A, B = draw_logits(TRUTH, 5, RNG), draw_logits(TRUTH, 5, RNG)


def calibration(first, second, truth=TRUTH, **options):
    return compare(truth, {"a": first, "b": second}, sections=["calibration"], **options).calibration


def test_a_temperature_is_recovered_and_the_lead_that_it_gave_vanishes():
    result = calibration(A, 2.5 * B)
    figures = result.models["b"]
    assert figures.temperature == pytest.approx(2.5, rel=0.06)
    assert figures.ece_after < 0.03 < 0.1 < figures.ece_before
    assert figures.macro_f1_before == figures.macro_f1_after
    assert (result.before.winner, result.after.verdict, result.ranking) == ("a", "inconclusive", "vanishes")
    assert (result.models["a"].worth_rescaling, figures.worth_rescaling) == (False, True)


def test_two_calibrated_models_are_not_ranked():
    assert calibration(A, B).ranking == "none"


def test_a_fault_that_no_temperature_mends_survives():
    sure = softmax(B, axis=1).max(axis=1, keepdims=True) > 0.7
    assert calibration(A, np.where(sure, 0.2 * B, 12 * B)).ranking == "survives"


def test_the_gate_counts_held_out_rows_and_keeps_its_guarantee():
    result = calibration(A, 2.5 * B, gate={"target_accuracy": 0.95})
    gate = result.models["b"].gate
    assert gate.before.accuracy < 0.9 < gate.after.accuracy
    assert gate.before.coverage == gate.before.rows / result.held_out_rows > gate.after.coverage
    assert gate.target.accuracy >= 0.95
    assert (gate.coverage[-1], gate.risk[0] < gate.risk[-1]) == (1, True)


def test_the_cheapest_threshold_is_where_a_review_pays_for_itself():
    cheapest = calibration(A, B, gate={"costs": {"wrong": 10, "review": 2}}).models["a"].gate.cheapest
    assert cheapest.threshold == pytest.approx(0.8, abs=0.06)
    assert cheapest.cost_per_1k == pytest.approx(1000 * (10 * cheapest.wrong + 2 * cheapest.held) / 6000)
    assert cheapest.cost_per_1k < cheapest.cost_per_1k_without_gate


def test_costly_misses_lower_the_threshold_for_the_positive_class():
    truth = draw_truth(6000, 2, np.random.default_rng(1))
    logits = draw_logits(truth, 2, np.random.default_rng(2), 1.2)
    options = {"gate": {"costs": {"miss": 9, "false_alarm": 1}}, "decision": {"positive": "1"}}
    cheapest = calibration(logits, logits, truth, **options).models["a"].gate.cheapest
    assert cheapest.threshold == pytest.approx(0.1, abs=0.04)
    assert cheapest.cost_per_1k == pytest.approx(1000 * (9 * cheapest.missed + cheapest.wrong) / 6000)
