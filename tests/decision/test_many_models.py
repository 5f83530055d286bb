"""Three or more models."""

import json

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen import InputError, Memo, compare
from reportgen.render.forms import make_forms
from tests.tasks import draw_logits, draw_truth, run, with_accuracy

TRUTH = np.arange(4000) % 4


def right_on(share, start=0):
    """Answers that are wrong on one run of rows, so that models from one start err alike."""
    wrong = (np.arange(4000) - start) % 4000 < round(4000 * (1 - share))
    return np.where(wrong, (TRUTH + 1) % 4, TRUTH)


# `first` and `second` cannot be told apart, and `weak` is far behind.
FIELD = {"weak": right_on(0.7), "second": right_on(0.895, 1000), "first": right_on(0.9)}


def standings(memo):
    return {claim.model: claim.verdict for claim in memo.claims if claim.kind == "standing"}


def test_a_clear_winner_is_proven_against_its_closest_rival():
    memo = compare(TRUTH, {"b": right_on(0.8), "c": right_on(0.9), "a": right_on(0.7), "d": right_on(0.85)})
    assert [(ranked.model, ranked.contender) for ranked in memo.ranking] == [
        ("c", True),
        *((name, False) for name in "dba"),
    ]
    assert [ranked.score for ranked in memo.ranking] == pytest.approx([0.9, 0.85, 0.8, 0.7])
    assert (memo.pair, memo.recommendation.model, memo.recommendation.basis) == (("c", "d"), "c", "proven")
    assert memo.ranking[1].behind_ci == memo.recommendation.lead_ci
    assert memo.calibration.models.keys() == memo.confusion.models.keys() == memo.models.keys()


def test_a_lead_that_would_do_for_two_does_not_for_ten():
    answers = {f"m{index}": right_on(0.9, 400 * index) for index in range(10)} | {"m0": right_on(0.9155)}
    assert compare(TRUTH, {name: answers[name] for name in ("m0", "m1")}).recommendation.basis == "proven"
    memo = compare(TRUTH, answers)
    assert (memo.recommendation.basis, len(memo.recommendation.contenders)) == ("provisional", 10)


@pytest.mark.parametrize(
    ("settings", "model", "rule"),
    [
        ({}, "first", "higher_score"),
        ({"prior": "second"}, "second", "prior"),
        ({"prior": "weak"}, "first", "higher_score"),
        ({"production": "second"}, "second", "keep_production"),
        ({"production": "weak"}, "first", "higher_score"),
        (
            {"models": {"first": {"latency_ms": 90}, "second": {"latency_ms": 30}, "weak": {"latency_ms": 1}}},
            "second",
            "faster",
        ),
        (
            {"production": "second", "models": {"first": {"cost_per_1k": 1}, "second": {"cost_per_1k": 2}}},
            "first",
            "replace_production",
        ),
        ({"requirements": {"max_latency_ms": 50}, "models": {"first": {"latency_ms": 90}}}, "second", "proven_gap"),
        ({"requirements": {"properties": "small"}, "models": {"weak": {"properties": "small"}}}, "weak", "other_fails"),
        ({"requirements": {"min_accuracy": 0.95}}, None, "neither_usable"),
    ],
)
def test_requirements_and_ties_work_as_for_two(settings, model, rule):
    memo = compare(TRUTH, FIELD, **settings)
    assert (memo.recommendation.model, memo.recommendation.rule) == (model, rule)
    assert [ranked.contender for ranked in memo.ranking] == [True, True, False]
    assert all(name in make_forms(memo, ["md"], None)["memo.md"] for name in FIELD)


def test_a_tie_with_one_contender_does_not_prove_a_choice_over_another():
    answers = {"a": right_on(0.9), "copy": right_on(0.9), "far": right_on(0.899, 1000)}
    assert compare(TRUTH, {name: answers[name] for name in ("a", "copy")}, margin=0.01).recommendation.basis == "proven"
    memo = compare(TRUTH, answers, margin=0.01)
    assert (memo.noise_floor.verdict, memo.recommendation.basis) == ("equivalent", "provisional")
    assert "release" not in {claim.kind for claim in memo.claims}


def test_a_broken_model_is_named_and_the_others_are_ranked():
    memo = compare(TRUTH, {"shifted": (right_on(0.99) + 1) % 4, "a": right_on(0.8), "b": right_on(0.9)})
    assert standings(memo) == {"b": "contender", "a": "behind", "shifted": "broken"}
    assert (memo.recommendation.model, memo.noise_floor.winner) == ("b", "b")
    assert "What is broken" in make_forms(memo, ["md"], None)["memo.md"]


def test_unparsed_replies_keep_a_model_in_the_running():
    answers = {"a": right_on(0.9).astype(str), "b": right_on(0.85).astype(str)}
    answers["prompted"] = np.where(np.arange(4000) < 1000, "unsure", TRUTH.astype(str))
    memo = compare(TRUTH.astype(str), answers)
    assert (memo.pair, memo.recommendation.hold) == (("a", "prompted"), ["unread_answers"])


def test_the_frontier_names_the_dominated_models():
    sizes = {"weak": 10, "second": 900, "first": 400}
    memo = compare(TRUTH, FIELD, models={name: {"measures": {"memory": size}} for name, size in sizes.items()})
    (frontier,) = memo.frontiers
    assert [(offer.model, offer.dominated_by) for offer in frontier.offers] == [
        ("weak", None),
        ("first", None),
        ("second", "first"),
    ]
    assert "charts/frontier-0.svg" in make_forms(memo, ["charts"], None)


@pytest.mark.parametrize(
    ("candidate", "production", "against", "passed"),
    [("second", "weak", "weak", True), ("weak", None, "first", False), ("weak", "second", "second", False)],
)
def test_a_candidate_is_checked_against_production_or_the_best_other(candidate, production, against, passed):
    check = compare(TRUTH, FIELD, production=production, check={"candidate": candidate}).check
    assert (check.against, check.passed) == (against, passed)


def test_sorted_keys_change_nothing():
    memo = compare(TRUTH, FIELD)
    again = Memo.from_stored(json.loads(json.dumps(json.loads(memo.to_json()), sort_keys=True)), "memo.json")
    assert make_forms(again, ["html", "csv"], None) == make_forms(memo, ["html", "csv"], None)


def test_too_many_models_are_refused():
    with pytest.raises(InputError, match="one to 20 models, and this names 21"):
        compare(TRUTH, {f"m{index}": TRUTH for index in range(21)})


@pytest.fixture
def three(project):
    """a and b are equal and c is a little behind them; on the test rows, c is far ahead."""
    project.task(rows=400)
    rng = np.random.default_rng(1)
    truth = draw_truth(1500, 4, rng)
    pd.DataFrame({"label": np.array(project.labels)[truth]}).to_csv(project.folder / "test.csv", index=False)
    for name, share, skill in (("a", 0.8, 2), ("b", 0.8, 2), ("c", 0.79, 3)):
        wrong = (np.arange(400) - 100 * ord(name)) % 400 >= 400 * share
        np.save(
            project.folder / f"{name}.npy", 3 * np.eye(4)[np.where(wrong, (project.truth + 1) % 4, project.truth)] - 1
        )
        np.save(project.folder / f"{name}-test.npy", draw_logits(truth, 4, rng, skill))
    models = {name: {"predictions": f"{name}.npy", "test_predictions": f"{name}-test.npy"} for name in "abc"}
    return project.write(models=models, data={"test": "test.csv"}, decision={"metric": "accuracy"})


def test_the_sealed_test_hears_every_contender(three):
    memo = three.build(["html"], final=True)
    assert (memo.pair, memo.test.final.outcome, memo.test.final.gap.winner) == (("a", "b"), "contradicted", "c")


def test_monitor_watches_the_deciding_pair(three):
    three.build()
    rng, labels = np.random.default_rng(2), np.array(three.labels)
    new = {name: labels[with_accuracy(TRUTH[:500], 4, 0.5, rng)] for name in "ab"}
    pd.DataFrame(new).to_csv(three.folder / "new.csv", index=False)
    files = ("--memo", three.out / "memo.json", "--rows", three.folder / "new.csv", "--out", three.out)
    result = run("monitor", three.spec, *files, "--format", "json")
    assert result.exit_code == 1 and "disagree more" in result.output


@pytest.mark.parametrize("names", ["a", "abc"])
def test_init_takes_any_number_of_models(three, names):
    spec = three.folder / "first.yaml"
    (three.folder / "labels.txt").write_text("\n".join(three.labels))
    assert (
        run(
            "init", three.folder / "rows.csv", *(three.folder / f"{name}.npy" for name in names), "--spec", spec
        ).exit_code
        == 0
    )
    assert list(reportgen.build(spec, out=three.out, formats=["json"]).models) == list(names)


def test_five_real_models(shared, tmp_path):
    memo = reportgen.build(shared / "tasks/banking77/five.yaml", out=tmp_path, formats=["json"])
    assert (memo.recommendation.model, memo.recommendation.basis) == ("minilm", "proven")
    assert {ranked.model: round(ranked.score, 4) for ranked in memo.ranking} == {
        "minilm": 0.93,
        "svm": 0.9157,
        "pooled": 0.914,
        "tfidf": 0.8977,
        "fewshot": 0.7993,
    }


def test_a_folder_of_many_models_is_rebuilt_with_its_tags_and_without_its_hidden_file(three):
    models = {name: {"predictions": f"{name}.npy", "latency_ms": ord(name)} for name in "abc"}
    export = {"export": True, "tags": "out/disagreements.csv"}
    three.write(models=models, disagreements={"export": True}).build(["json", "md", "csv", "charts"])
    sheet = pd.read_csv(three.out / "disagreements.csv")
    sheet.assign(tag="slang").to_csv(three.out / "disagreements.csv", index=False)
    (three.out / ".reportgen-files.json").unlink()
    memo = three.write(models=models, disagreements=export, title="Again").build(["json", "md", "csv", "charts"])
    assert "c answer" in sheet and list(memo.disagreements.tags) == ["slang"]
