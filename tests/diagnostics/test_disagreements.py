from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reportgen import compare
from reportgen.diagnostics.pair import disagreements
from reportgen.diagnostics.results import Results
from reportgen.evidence.models import Source
from reportgen.inputs import Inputs
from reportgen.spec import load_spec
from tests.tasks import draw_logits, draw_truth


def test_who_is_right_adds_up_and_planted_label_errors_are_found():
    rng = np.random.default_rng(0)
    truth = draw_truth(2000, 8, rng)
    first, second = draw_logits(truth, 8, rng, 3.2), draw_logits(truth, 8, rng, 3.5)
    labels = np.where((truth == 1) & (np.arange(2000) < 400), 2, truth)
    found = compare(labels, {"a": first, "b": second}, sections=[], tiers={"head": 2, "mid": 3}).disagreements
    one, other = first.argmax(1), second.argmax(1)
    assert found.right == {
        "a": ((one != other) & (one == labels)).sum(),
        "b": ((one != other) & (other == labels)).sum(),
    }
    assert found.rows == (one != other).sum() == sum(tier.rows for tier in found.by_tier.values())
    assert (found.suspects[0].label, found.suspects[0].answer, found.suspects[0].quote) == ("2", "1", None)
    assert all(truth[number - 1] == 1 for number in found.suspects[0].row_numbers)


def test_a_cascade_starts_with_the_fast_model_and_beats_both():
    rng = np.random.default_rng(1)
    truth = draw_truth(4000, 5, rng)
    answers = {"slow": draw_logits(truth, 5, rng, 2.2), "fast": draw_logits(truth, 5, rng, 2.0)}
    assert compare(truth, answers, sections=[]).disagreements.cascade_reason == "no_speeds"
    cascade = compare(
        truth, answers, sections=[], models={"slow": {"latency_ms": 50}, "fast": {"latency_ms": 5}}
    ).disagreements.cascade
    assert (cascade.first, cascade.best_alone, cascade.helps) == ("fast", "slow", True)
    assert cascade.relative_cost == pytest.approx(1 + 10 * cascade.escalated)


def test_timing_noise_does_not_change_the_cascade(project):
    inputs = Inputs.open(load_spec(project.task(rows=600).spec))
    evidence = inputs.evidence()
    models = evidence.models

    def cascade(*latencies):
        timed = (
            replace(model, source=Source(latency_ms=latency, hardware="CPU, 2 threads"))
            for model, latency in zip(models, latencies, strict=True)
        )
        return Results(replace(evidence, models=tuple(timed))).of(disagreements.diagnose).cascade

    assert cascade(100, 103) == cascade(101, 100)
    assert (cascade(101, 100).first, cascade(150, 100).first) == ("a", "b")


def test_tags_are_read_back_and_survive_a_rebuild(project):
    memo = project.task(data={"id": "id"}, disagreements={"export": True}).build()
    path = project.out / "disagreements.csv"
    exported = pd.read_csv(path, keep_default_na=False)
    assert (exported.why == "models differ").sum() == memo.disagreements.rows
    assert "text" not in exported and set(exported.tag) == {""}
    exported.loc[:2, "tag"] = ["=ambiguous", "Label wrong", "label wrong "]
    exported.to_csv(path, index=False)

    settings = {"export": True, "tags": "out/disagreements.csv"}
    for _ in range(2):
        tags = project.write(data={"id": "id"}, disagreements=settings, quotes=True).build().disagreements.tags
        assert {tag: each.rows for tag, each in tags.items()} == {"Label wrong": 2, "=ambiguous": 1}
    again = pd.read_csv(path, keep_default_na=False)
    assert again.tag[:3].tolist() == ["'=ambiguous", "Label wrong", "Label wrong"]
    assert again.text[0] == project.rows.set_index("id").text[again.id[0]]
