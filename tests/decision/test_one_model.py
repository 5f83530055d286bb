"""One model: is it good enough, and where is it weak?"""

import re

import numpy as np
import pandas as pd
import pytest

from reportgen import InputError, Memo, compare
from reportgen.render.forms import make_forms
from tests.render.pages import soup, words
from tests.tasks import draw_logits, draw_texts, draw_truth, run, with_accuracy

OF_A_SECOND = re.compile(
    r"\b(both|either|neither(?! wording)|two models|the two|the other model|models|gap|rival|pair)\b", re.I
)
ALONE = {"a": {"predictions": "a.npy"}}


def assert_speaks_of_one(memo):
    page = soup(memo)
    assert [section["id"] for section in page.select("section")][-len(page.select(".appendix")) - 5 :][:5] == [
        "slices",
        "calibration",
        "confusion",
        "noise_floor",
        "recommendation",
    ]
    assert [text for node in page.select("p, li, dd, h2, h3, caption") if OF_A_SECOND.search(text := words(node))] == []
    assert Memo.model_validate_json(memo.to_json()).pair is None
    assert make_forms(memo, ["html", "md", "csv"], None)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    truth, region = draw_truth(2000, 12, rng, zipf=1.2), rng.choice(["north", "south"], 2000)
    return truth, region, draw_logits(truth, 12, rng, np.where(region == "north", 2.0, 3.0))


@pytest.mark.parametrize(
    ("requirements", "model", "basis", "hold", "verdict"),
    [
        (None, "m", "provisional", [], "unjudged"),
        ({"min_accuracy": 0.6}, "m", "proven", [], "meets"),
        ({"max_latency_ms": 5}, "m", "provisional", ["requirement_unsure", "check_failed"], "held"),
        ({"min_accuracy": 0.95}, None, "proven", [], "misses"),
    ],
)
def test_it_is_judged_by_the_requirements(rows, requirements, model, basis, hold, verdict):
    memo = compare(rows[0], {"m": rows[2]}, requirements=requirements, check={"candidate": "m"})
    recommendation = memo.recommendation
    assert (recommendation.model, recommendation.basis, recommendation.hold, memo.claims[0].verdict) == (
        model,
        basis,
        hold,
        verdict,
    )
    assert memo.check.passed == (verdict in ("unjudged", "meets"))
    assert_speaks_of_one(memo)


def test_its_weak_slice_is_named(rows):
    truth, region, logits = rows
    frame = pd.DataFrame({"region": region, "text": draw_texts(2000, np.random.default_rng(1))})
    memo = compare(truth, {"m": logits}, frame=frame, slices=["opener", {"name": "region", "column": "region"}])
    assert [(claim.axis, claim.slice) for claim in memo.claims if claim.kind == "weak_spot"] == [("region", "north")]
    assert memo.ranking[0].score == pytest.approx(memo.models["m"].macro_f1)
    assert_speaks_of_one(memo)


def test_a_model_that_loses_to_the_commonest_class_is_held():
    rng = np.random.default_rng(0)
    truth = (rng.random(2000) < 0.1).astype(int)
    memo = compare(
        truth, {"m": with_accuracy(truth, 2, 0.8, rng)}, metric="accuracy", requirements={"min_accuracy": 0.7}
    )
    assert (memo.recommendation.basis, memo.recommendation.hold) == ("provisional", ["no_better_than_guessing"])
    assert_speaks_of_one(memo)


@pytest.mark.parametrize("metric", ["auc", "recall", "balanced_accuracy"])
def test_any_metric(metric):
    rng = np.random.default_rng(0)
    truth = (rng.random(1000) < 0.15).astype(int)
    memo = compare(truth, {"m": draw_logits(truth, 2, rng)}, metric=metric, positive=1)
    assert memo.noise_floor.against_guessing.winner == "m" and memo.ranking[0].score > 0.85
    assert_speaks_of_one(memo)


def test_a_broken_model_is_not_shipped(rows):
    memo = compare(rows[0], {"m": np.roll(rows[2], 1, axis=1)})
    assert (memo.recommendation.model, memo.claims[0].verdict) == (None, "broken")
    assert_speaks_of_one(memo)


def test_with_a_baseline_and_a_sealed_test(project):
    project.task(rows=400)
    project.rows["text"] += " " + project.rows.label
    for name in ("rows", "train", "test"):
        project.rows.to_csv(project.folder / f"{name}.csv", index=False)
    models = {"a": ALONE["a"] | {"test_predictions": "b.npy"}}
    data, decision = {"train": "train.csv", "test": "test.csv"}, {"requirements": {"min_accuracy": 0.5}}
    memo = project.write(models=models, data=data, baseline=True, decision=decision).build(final=True)
    assert (memo.baseline.against["a"].winner, memo.test.final.outcome) == ("baseline", "confirmed")
    assert "baseline_unbeaten" in {finding.kind for finding in memo.recommendation.findings}
    assert_speaks_of_one(memo)


def test_what_needs_a_second_model_says_so(project):
    with pytest.raises(InputError, match="need a second model"):
        project.task(models=ALONE, check={"candidate": "a", "rule": "better"}).build()
    project.write(models=ALONE).build()
    result = run(
        "monitor",
        project.spec,
        "--memo",
        project.out / "memo.json",
        "--rows",
        project.folder / "rows.csv",
        "--format",
        "json",
    )
    assert result.exit_code == 2 and "this memo has one" in result.output


def test_a_miss_that_unparsed_replies_could_correct_is_a_blocker():
    truth = (np.arange(600) % 4).astype(str)
    memo = compare(truth, {"m": np.where(np.arange(600) < 200, "unsure", truth)}, requirements={"min_accuracy": 0.9})
    assert (memo.recommendation.hold, memo.claims[0].verdict) == (["unread_answers"], "held")
    assert_speaks_of_one(memo)
