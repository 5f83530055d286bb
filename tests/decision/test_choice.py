from dataclasses import replace
from typing import get_args

import pytest

from reportgen.decision.choice import Choice, Rule, RuleInputs, choose
from reportgen.decision.findings import Finding
from reportgen.decision.recommendation import confidence_change
from reportgen.decision.requirements import Requirement
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.pair.price import Price


def gap(value, half):
    scores = {"a": 0.5, "b": 0.5 + value}
    untested = ScoreGap(pair=("a", "b"), metric="accuracy", rows=1, scores=scores, gap=value, margin=0.02)
    return untested.with_interval(value - half, value + half, 0.05)


def price(kind, lower, ratio):
    return {kind: Price(kind=kind, lower=lower, ratio=ratio, clear=True)}


def failing(*names, status="failed", other="not_testable"):
    statuses = {name: status if name in names else other for name in "ab"}
    return {"requirements": {name: [Requirement(kind="ece", status=status)] for name, status in statuses.items()}}


B_WINS, EQUIVALENT, OPEN, NO_WORSE = gap(0.05, 0.01), gap(0.001, 0.01), gap(0.005, 0.04), gap(0.015, 0.03)
ALONE = ScoreGap(pair=("a",), metric="accuracy", rows=1, scores={"a": 0.5}, gap=None, margin=0.02)
PLAIN = RuleInputs(OPEN, (), {"a": [], "b": []}, None, None, None, None, None)
TABLE = [
    ({"broken": ("a", "b")}, None, "neither_usable", True),
    ({"broken": ("a",), **failing("b")}, None, "neither_usable", True),
    (failing("a", "b"), None, "neither_usable", True),
    (failing("a", "b", status="open"), "b", "higher_score", False),
    (failing("b", status="open", other="met"), "a", "meets_requirements", False),
    ({"broken": ("b",), "earlier_pick": "b"}, "a", "other_broken", True),
    ({"gap": B_WINS, **failing("b")}, "a", "other_fails", True),
    ({"gap": B_WINS, **failing("b", status="open", other="met")}, "b", "proven_gap", True),
    ({"gap": B_WINS, "production": "a", **price("cost", "a", 10), **failing()}, "b", "proven_gap", True),
    ({"production": "a", **price("cost", "b", 10)}, "a", "keep_production", False),
    ({"gap": EQUIVALENT, "production": "a", "earlier_pick": "b"}, "a", "keep_production", True),
    (
        {"gap": NO_WORSE, "production": "a", **price("cost", "a", 2), **price("latency", "b", 2)},
        "a",
        "keep_production",
        False,
    ),
    ({"gap": NO_WORSE, "production": "a", **price("cost", "b", 1.1)}, "b", "replace_production", True),
    ({**price("cost", "a", 1.5), **price("latency", "b", 9), "earlier_pick": "b"}, "a", "cheaper", False),
    ({"gap": EQUIVALENT, **price("cost", "b", 1.4), **price("latency", "a", 3)}, "a", "faster", True),
    ({**price("latency", "b", 1.4), "steadier": "a", "earlier_pick": "b"}, "a", "steadier", False),
    ({"earlier_pick": "a"}, "a", "prior", False),
    ({"gap": ALONE}, "a", "only_model", False),
    ({"gap": ALONE, **failing("a", status="met")}, "a", "only_model", True),
    ({}, "b", "higher_score", False),
    ({"gap": gap(0, 0.04)}, "a", "tie", False),
]


@pytest.mark.parametrize(("facts", "model", "rule", "proven"), TABLE)
def test_each_branch(facts, model, rule, proven):
    assert choose(replace(PLAIN, **facts)) == Choice(model, rule, proven)


def test_the_table_covers_every_rule():
    assert {rule for _, _, rule, _ in TABLE} == set(get_args(Rule))


@pytest.mark.parametrize(
    ("prior", "proven", "condition", "change"),
    [
        (None, True, False, None),
        ("a", True, False, "up"),
        ("a", True, True, "sideways"),
        ("a", False, False, "down"),
        ("b", True, False, "down"),
    ],
)
def test_confidence_in_the_earlier_pick(prior, proven, condition, change):
    assert (
        confidence_change(
            prior, Choice("a", "proven_gap", proven), [Finding(kind="needs_threshold", condition=condition)]
        )
        == change
    )
