"""A quick seeded part of `make verdicts`. A rate fails when its 95% interval is wholly on the wrong side."""

from functools import partial

import numpy as np
import pytest

from benchmarks.verdicts import answers, confidence, discovery, drift, gaps, health, metrics, settling, slices
from benchmarks.verdicts.memos import tables
from benchmarks.verdicts.memos.judges import JUDGES, Case
from benchmarks.verdicts.memos.measure import Counts, measure
from benchmarks.verdicts.memos.simulated import SIMULATED, twins
from benchmarks.verdicts.memos.truth import Truth
from benchmarks.verdicts.rates import Rate, misses
from benchmarks.verdicts.worlds import World, population, silent_on_rare
from reportgen.diagnostics.claim import FAMILIES

LONG, TEN = World(113), World(10)
QUICK = {
    "twins": (partial(gaps.interval, "", partial(population, TEN), 1600), 400),
    "repeated rows": (partial(gaps.interval, "", partial(population, TEN), 1600, repeated=True), 200),
    "different kinds": (
        partial(gaps.interval, "", partial(population, LONG, 0.0, (0.0, 0.5)), 1600, one_kind=False),
        150,
    ),
    "at the margin": (partial(gaps.at_margin, "", partial(population, World(2, False, 0.95), -0.02), 1600), 300),
    "silent on rare classes": (partial(gaps.at_margin, "", partial(silent_on_rare, LONG, -0.02, True), 1600), 100),
    "equal MCC": (partial(metrics.false_winners, "mcc", World(2), 300), 300),
    "equal log loss": (partial(metrics.false_winners, "log_loss", World(2), 300), 300),
    "noise axes": (partial(slices.signals, "", partial(population, TEN), 1600, harder=True), 150),
    "a planted slice": (partial(slices.signals, "", partial(population, TEN), 6430, planted=True), 60),
    "equal calibration": (partial(confidence.ranking, "", World(2), 1600, skills=(0.8, 1.8)), 100),
    "unequal calibration": (partial(confidence.ranking, "", TEN, 6430, errors=(0.03, 0.08)), 40),
    "the gate": (partial(confidence.promise, None, 1600), 200),
    "the bug hunt": (partial(health.hunt, "", health.simulated, 1600), 140),
    "scores of noise": (partial(answers.needs_threshold, 300, 0), 200),
    "unread answers": (partial(answers.unread, 1600, 0.03, 0.3), 20),
    "a planted word": (partial(discovery.search, World(2, False), 0.15), 24),
    "settling equal models": (partial(settling.rounds, "", partial(twins, TEN, 0), "macro_f1", 200, equal=True), 120),
    "no drift": (partial(drift.alarms, "", partial(population, TEN), None, 300), 200),
}


@pytest.mark.parametrize("name", QUICK)
def test_the_rate_holds(name):
    measure, samples = QUICK[name]
    row = measure(samples, np.random.default_rng(0))
    assert misses(row) == [], {key: str(cell) for key, cell in row.items()}


def test_a_wrong_rate_is_a_miss():
    assert misses(
        {"low": Rate([True] * 4 + [False] * 96, at_most=0.06), "high": Rate([True] * 15 + [False] * 85, at_most=0.06)}
    ) == ["high"]


def test_every_kind_of_claim_has_a_judge_and_every_topic_a_row():
    # No build makes this claim. It is only read from the memos of earlier versions.
    assert FAMILIES.keys() - {"cascade_verdict"} == JUDGES.keys()
    assert {judge.topic for judge in JUDGES.values()} == tables.POWER.keys()


@pytest.mark.parametrize(
    "name",
    [
        tables.CLEAR,
        tables.BY_GROUP,
        "99.5% against 98.5%, 2,000 rows",
        "3% positives, one misses far more",
        "balanced rows of skewed traffic, a smaller loss",
        "300 unequal groups, a collapse on 8%",
        "just short of the required accuracy",
        "5 equal models, one in production",
        "one model, just short of its requirement",
        "one model, with the cost of a miss",
        "form letters in declared groups",
        "out-of-scope rows, six times as many on test",
    ],
)
def test_whole_memos(name):
    counts = measure(name, 20, np.random.default_rng(0))
    row = tables.of_population(name, counts)
    assert misses(row) == [], {key: str(cell) for key, cell in row.items()}


def test_the_rows_advised_for_a_protected_class_are_enough():
    counts = measure("equal models, with a small protected class", 40, np.random.default_rng(0))
    assert counts.asserted["settle_check"] >= 3 and not counts.false["settle_check"]


def test_the_judges_reject_a_memo_of_another_population(tmp_path):
    rng, population, counts = np.random.default_rng(0), SIMULATED[tables.OVERCONFIDENT](), Counts()
    mirror = Truth(population.but(outputs=population.outputs[::-1]))
    counts.add(Case.of(*population.memo(tmp_path, rng), mirror, rng))
    expected = "choice proven_gap certainty gap gap_bound release_check rescale calibration_ranking trust_at_gate"
    assert counts.false.keys() >= set(expected.split())
    assert counts.outcomes.keys() >= {"wrong model", "false on page one"}
