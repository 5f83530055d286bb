import numpy as np
import pytest

REGION = [{"name": "region", "column": "region"}]


@pytest.mark.parametrize(
    "requirements",
    [
        {"max_latency_ms": 20},
        {"max_cost_per_1k": 2},
        {"max_ece": 0.035},
        {"properties": ["Interpretable"]},
        {"floors": [{"class": "class ban", "at_least": 0.7}]},
    ],
)
def test_a_hard_requirement_outranks_a_proven_gap(project, requirements):
    models = {
        "a": {"predictions": "a.npy", "latency_ms": 10, "cost_per_1k": 1, "properties": ["interpretable"]},
        "b": {"predictions": "b.npy", "latency_ms": 30, "cost_per_1k": 3},
    }
    project.task(rows=3000, classes=10, skills=(2.5, 4), models=models, decision={"requirements": requirements})
    logits = 5 * project.logits["b"]
    logits[np.flatnonzero(project.truth == 0)[::2], 0] -= 500
    np.save(project.folder / "b.npy", logits)
    memo = project.build()
    assert (memo.noise_floor.winner, memo.recommendation.model, memo.recommendation.rule) == ("b", "a", "other_fails")


def test_a_floor_on_a_slice_is_that_slices_accuracy(project):
    floors = [{"axis": "region", "slice": "North", "at_least": 0.99}]
    recommendation = (
        project.task(slices=REGION, decision={"requirements": {"floors": floors, "max_latency_ms": 5}})
        .build()
        .recommendation
    )
    latency, floor = recommendation.requirements["a"]
    right = project.logits["a"].argmax(1) == project.truth
    assert (floor.value, floor.status) == (pytest.approx(right[project.rows.region == "north"].mean()), "failed")
    assert (latency.status, recommendation.model, recommendation.rule) == ("not_testable", None, "neither_usable")
    assert len(recommendation.findings) >= 2
