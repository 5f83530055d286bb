"""One test of a gap, one record with its confidence level, and one weight for each row."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import reportgen
from reportgen import compare
from reportgen.decision.policy.rules import as_model, decide_rows
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.gap import Gap
from reportgen.diagnostics.model import health, scores
from reportgen.diagnostics.results import Results
from reportgen.inputs import Inputs
from reportgen.spec import load_spec
from tests.render.pages import soup, words
from tests.tasks import ROOT, draw_logits, draw_truth, with_accuracy

REGION = [{"name": "region", "column": "region"}]


@pytest.mark.parametrize(
    ("low", "high", "greater_is_better", "verdict", "winner"),
    [
        (0.01, 0.05, True, "different", "b"),
        (0.01, 0.05, False, "different", "a"),
        (-0.05, -0.01, True, "different", "a"),
        (-0.01, 0.01, True, "equivalent", None),
        (0.0, 0.05, True, "inconclusive", None),
    ],
)
def test_the_rule_for_a_winner(low, high, greater_is_better, verdict, winner):
    untested = Gap(pair=("a", "b"), gap=(low + high) / 2, margin=0.02)
    gap = untested.with_interval(low, high, 0.01, greater_is_better=greater_is_better)
    assert (gap.verdict, gap.winner, gap.confidence_level) == (verdict, winner, 0.99)
    assert (gap.p_value < 0.0099) == (winner is not None)


def test_intervals_are_labelled_with_their_real_level():
    rng = np.random.default_rng(0)
    truth = draw_truth(800, 3, rng)
    logits = {name: draw_logits(truth, 3, rng, skill) for name, skill in (("a", 1.5), ("b", 2.0))}
    for looks, level in ((1, "95%"), (5, "99%"), (3, "98.3%")):
        memo = compare(truth, logits, decision={"looks": looks}, discover=False)
        assert (
            memo.noise_floor.confidence_level == memo.calibration.before.confidence_level == round(1 - 0.05 / looks, 6)
        )
        page = soup(memo)
        for part in ("#noise_floor .answer", "#noise_floor thead"):
            assert re.findall(r"([\d.]+%) interval", words(page.select_one(part))) == [level]


@pytest.mark.parametrize(("looks", "label"), [(None, "(95% interval"), (5, "(99% interval")])
def test_a_memo_that_stored_no_level_gets_it_from_its_looks(looks, label):
    stored = json.loads((ROOT / "tests/released/v1/memos/course.json").read_text(encoding="utf-8"))
    stored["decision"]["looks"] = looks
    assert label in words(soup(reportgen.Memo.from_stored(stored, "")).select_one("#noise_floor")).replace("Gap ", "(")


def test_a_slice_and_the_same_rows_alone_get_the_same_interval():
    rng = np.random.default_rng(0)
    truth, region = draw_truth(1200, 3, rng), np.repeat(["north", "south"], 600)
    predicted = {name: with_accuracy(truth, 3, accuracy, rng) for name, accuracy in (("a", 0.97), ("b", 0.99))}
    sliced = compare(truth, predicted, frame={"region": region}, slices=REGION, sections=["slices"])
    alone = compare(truth[:600], {name: values[:600] for name, values in predicted.items()}, sections=["noise_floor"])
    # They draw different permutations, which can move an end by one row.
    assert sliced.slices.axes["region"].slices["north"].accuracy_ci == pytest.approx(
        alone.noise_floor.accuracy.ci, abs=1.01 / 600
    )


def test_a_mix_and_a_column_of_the_same_weights_give_the_same_figures():
    rng = np.random.default_rng(0)
    truth, region = draw_truth(2000, 3, rng), np.repeat(["north", "south"], [1600, 400])
    logits = {
        name: draw_logits(truth, 3, rng, np.where(region == "north", 3.0, skill))
        for name, skill in (("a", 1), ("b", 1.5))
    }
    common = {
        "frame": {"region": region},
        "slices": REGION,
        "requirements": {"min_accuracy": 0.88},
        "discover": False,
    }
    mixed = compare(truth, logits, decision={"mix": {"axis": "region", "shares": {"north": 1, "south": 1}}}, **common)
    weights = np.where(region == "north", 1.0, 4.0)
    weighted = compare(truth, logits, weights=weights, **common)
    for memo in (mixed, weighted):
        (requirement,) = memo.recommendation.requirements["a"]
        assert requirement.value == pytest.approx(np.average(logits["a"].argmax(axis=1) == truth, weights=weights))
        assert requirement.status == "failed" and memo.models["a"].accuracy > 0.88
    assert mixed.noise_floor.ci == pytest.approx(weighted.noise_floor.ci)
    assert mixed.remedies.policy.deferral == weighted.remedies.policy.deferral


@pytest.mark.parametrize("mix", [{"0": 1, "1": 1}, {"0": 99, "1": 1}, {"0": 1, "1": 0}])
def test_a_mix_of_classes_does_not_change_what_is_known_of_one_class(mix):
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], [900, 100])
    predicted, floors = {"a": with_accuracy(truth, 2, 0.9, rng)}, {"floors": [{"class": "1", "at_least": 0.8}]}
    plain, mixed = (
        compare(truth, predicted, requirements=floors, decision=decision).recommendation.requirements["a"][0]
        for decision in ({}, {"mix": {"classes": mix}})
    )
    assert (mixed.value, *mixed.ci) == pytest.approx((plain.value, *plain.ci))


def test_a_model_with_its_policy_can_be_judged_like_any_model(project):
    memo = project.task(rows=1500).build()
    evidence, rules = Inputs.open(load_spec(project.spec)).evidence(), memo.remedies.policy
    policy = as_model(evidence, rules, decide_rows(evidence, rules), "policy")
    results = Results(replace(evidence, models=(evidence.model(memo.chosen), policy)))
    deployed = memo.policy().apply(project.logits).prediction
    assert results.of(scores.diagnose)["policy"].accuracy == (deployed == project.rows.label).mean()
    assert results.of(health.diagnose)["policy"].signature == "healthy"
    assert results.of(deciding_comparison).gap.winner == "policy"
