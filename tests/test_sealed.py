import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.tasks import ROOT, draw_logits, draw_texts, draw_truth

MODELS = {name: {"predictions": f"{name}.npy", "test_predictions": f"{name}-test.npy"} for name in "ab"}


def with_test(project, skills, sharpness=2.0):
    project.task(rows=3000, skills=(1.5, 2.5), models=MODELS, data={"test": "test.csv"}, slices=[])
    np.save(project.folder / "b.npy", 2 * project.logits["b"])
    rng = np.random.default_rng(5)
    truth = draw_truth(1500, 4, rng)
    pd.DataFrame({"label": np.array(project.labels)[truth]}).to_csv(project.folder / "test.csv", index=False)
    for name, skill in zip("ab", skills, strict=True):
        np.save(project.folder / f"{name}-test.npy", sharpness * draw_logits(truth, 4, rng, skill))
    return project


def test_an_ordinary_build_never_opens_the_test(project):
    with_test(project, (1.5, 2.5))
    (project.folder / "b-test.npy").unlink()
    test = project.build().test
    assert (test.state, test.final, (project.folder / "reportgen-ledger.json").exists()) == ("sealed", None, False)
    assert "b-test.npy" in project.refusal("--final")
    assert not (project.folder / "reportgen-ledger.json").exists()


def test_choices_are_fixed_on_validation_and_confirmed_on_the_test(project):
    before, after = with_test(project, (1.5, 2.5)).build(), project.build(final=True)
    scores = after.test.final.models["b"]
    assert (after.test.state, after.test.final.outcome, scores.temperature_held, scores.gate_held) == (
        "opened",
        "confirmed",
        True,
        True,
    )
    assert scores.gate.threshold == before.calibration.models["b"].gate.target.threshold
    assert (after.calibration, after.noise_floor) == (before.calibration, before.noise_floor)


def test_a_test_that_disagrees_says_so_and_does_not_choose_again(project):
    memo = with_test(project, (2.5, 1.0), sharpness=8).build(["html"], final=True)
    assert (memo.recommendation.model, memo.test.final.outcome, memo.test.final.models["b"].gate_held) == (
        "b",
        "contradicted",
        False,
    )
    assert "the sealed test contradicts it" in (project.out / "memo.html").read_text()


@pytest.mark.parametrize(
    ("change", "state"),
    [({"title": "Again"}, "opened"), ({"decision": {"metric": "accuracy"}}, "stale"), ({}, "stale")],
)
def test_other_models_or_choices_make_the_test_stale(project, change, state):
    with_test(project, (1.5, 2.5)).build(final=True)
    if not change:
        np.save(project.folder / "a.npy", project.logits["b"])
    (project.folder / "test.csv").rename(project.folder / "renamed.csv")
    project.write(models=MODELS, data={"test": "renamed.csv"}, slices=[], **change)
    assert project.build(["html"]).test.state == state
    assert ("no longer fresh" in (project.out / "memo.html").read_text()) == (state == "stale")
    assert project.build(final=True).test.state == state
    assert len(json.loads((project.folder / "reportgen-ledger.json").read_text())) == 2


class Opened:
    """A small task with texts, whose test has been scored once."""

    def __init__(self, project, columns=("id", "text", "label")):
        self.project, self.folder, rng = project.task(skills=(1.5, 2.5)), project.folder, np.random.default_rng(5)
        self.draw(rng, columns)
        self.state(final=True)

    def draw(self, rng, columns):
        truth = draw_truth(200, 4, rng)
        rows = {"id": rng.permutation(10**4)[:200], "text": draw_texts(200, rng), "region": "north"}
        self.rows = pd.DataFrame(rows | {"label": np.array(self.project.labels)[truth]})[list(columns)]
        self.logits = {name: draw_logits(truth, 4, rng) for name in "ab"}
        self.save(self.rows)

    def save(self, rows, write=lambda rows, folder: rows.to_csv(folder / "test.csv", index=False)):
        write(rows, self.folder)
        for name, logits in self.logits.items():
            np.save(self.folder / f"{name}-test.npy", logits[rows.index])

    def state(self, final=False, a=(), data=(), **spec):
        models = MODELS | {"a": MODELS["a"] | dict(a)}
        self.project.write(
            **{"models": models, "slices": [], "sections": []} | spec, data={"test": "test.csv", **dict(data)}
        )
        return self.project.build(final=final).test.state


@pytest.mark.parametrize(
    "change",
    [
        {"a": {"in_production": True}},
        {"a": {"properties": ["on premises"]}},
        {"a": {"aliases": {"x": "class ban"}}},
        {"a": {"labels": ["class baly", "class ban", "class bast", "class ben"]}},
        {"a": {"predictions": ["a.npy", "b.npy"]}},
        {"a": {"precision": "bf16"}},
        {"precision": "bf16"},
        {"check": {"candidate": "b"}},
        {"decision": {"requirements": {"min_accuracy": 0.5}}},
        {"data": {"group": "region"}},
        {"resamples": 2000},
    ],
    ids=str,
)
def test_all_that_decides_counts(project, change):
    assert Opened(project).state(**change) == "stale"


def test_a_key_that_no_rule_names_counts(project):
    from reportgen.inputs import Inputs
    from reportgen.spec import load_spec
    from reportgen.workflows.final_test.choices import choices_key

    inputs = Inputs.open(spec := load_spec(project.task().spec))
    evidence = inputs.evidence()
    models = spec.models | {"a": spec.models["a"].model_copy(update={"threshold": 0.3})}
    tuned = replace(inputs, spec=spec.model_copy(update={"models": models}))
    assert choices_key(tuned, evidence) != choices_key(inputs, evidence)


def test_styling_names_and_paths_do_not_count(project):
    task = Opened(project)
    np.save(project.folder / "moved.npy", project.logits["a"].astype(float))
    project.rows.rename(columns={"label": "y"}).to_parquet(project.folder / "rows.parquet")
    task.save(task.rows.rename(columns={"label": "y"}))
    changes = {
        "models": {"old": MODELS["a"] | {"predictions": {"path": "moved.npy", "kind": "logits"}}, "new": MODELS["b"]},
        "data": {"eval": "rows.parquet", "label": "y", "about": "Tickets."},
        "sections": [{"slices": {"notes": "Mine."}}],
    }
    assert [task.state(final, title="New", quotes=True, seed=42, **changes) for final in (False, True)] == [
        "opened"
    ] * 2


RESAVED = {
    "test.parquet": lambda rows, folder: rows.to_parquet(folder / "test.parquet", index=False),
    "test.jsonl": lambda rows, folder: rows.to_json(folder / "test.jsonl", orient="records", lines=True),
    "test.xlsx": lambda rows, folder: rows.to_excel(folder / "test.xlsx", index=False),
    "test.csv": lambda rows, folder: rows.to_csv(folder / "test.csv", sep=";", lineterminator="\r\n"),
}


@pytest.mark.parametrize("name", RESAVED)
@pytest.mark.parametrize("columns", [("id", "text", "label"), ("label", "region")])
def test_a_test_that_is_saved_again_is_the_same_test(project, name, columns):
    task = Opened(project, columns)
    task.save(task.rows.iloc[::-1, ::-1].assign(more=1), RESAVED[name])
    assert [task.state(data={"test": name}, seed=seed) for seed in (42, 7)] == ["opened", "stale"]
    assert task.state(True, data={"test": name}) == "opened"


@pytest.mark.parametrize("kept", [199, 60])
def test_dropping_rows_does_not_make_a_new_test(project, kept):
    task = Opened(project)
    task.save(task.rows[:kept])
    assert task.state(final=True) == "stale"


@pytest.mark.parametrize("columns", [("text", "label"), ("id", "label")])
def test_other_rows_are_a_new_test(project, columns):
    task = Opened(project, columns)
    task.draw(np.random.default_rng(6), columns)
    assert [task.state(final, seed=7) for final in (False, True)] == ["sealed", "opened"]


def test_other_test_predictions_count_and_missing_ones_do_not(project):
    task = Opened(project)
    (project.folder / "a-test.npy").unlink()
    assert task.state() == "opened"
    np.save(project.folder / "a-test.npy", task.logits["b"])
    assert [task.state(final) for final in (False, True)] == ["stale", "stale"]


def test_going_back_to_the_first_choice_is_a_choice(project):
    task = Opened(project)
    assert [task.state(seed=7), task.state(), task.state(final=True)] == ["stale", "opened", "opened"]
    assert [task.state(final=True, seed=7), task.state(), task.state(final=True)] == ["stale"] * 3
    ledger = (project.folder / "reportgen-ledger.json").read_text()
    assert not any(text[:12] in ledger for text in task.rows.text) and str(project.folder) not in ledger


def test_an_ordinary_build_needs_no_readable_test(project, caplog):
    assert Opened(project).state(data={"test": {"hub": "./absent", "split": "test"}}) == "sealed"
    assert "cannot be compared" in caplog.text


def test_a_folder_of_shards_has_a_key_that_follows_its_files(tmp_path):
    from reportgen.spec import TableSource
    from reportgen.workflows.final_test.identity import source_key

    keys = set()
    for name in ("0.csv", "1.csv"):
        (tmp_path / name).write_text(name)
        keys.add(source_key(TableSource(path=tmp_path)))
    assert len(keys) == 2


def test_an_opening_of_version_1_follows_its_rows_once_they_are_recorded(project):
    shutil.copytree(ROOT / "tests/released/v1/project", project.folder, dirs_exist_ok=True)
    before = json.loads((project.folder / "reportgen-ledger.json").read_text())
    project.spec.write_text(project.spec.read_text() + "seed: 7\n")
    project.build(final=True)
    pd.read_csv(project.folder / "test.csv").to_csv(project.folder / "test.csv", sep=";", index=False)
    test = project.build().test
    assert (test.state, test.other_openings) == ("stale", 1)
    assert json.loads((project.folder / "reportgen-ledger.json").read_text())[:1] == before


def test_a_choice_that_lost_on_the_test_is_blocked_and_fails_its_check(project):
    with_test(project, (2.5, 1.0)).write(models=MODELS, data={"test": "test.csv"}, check={"candidate": "b"})
    assert project.build().check.passed
    memo = project.build(final=True)
    assert memo.recommendation.hold == ["test_contradicts", "promise_failed", "check_failed"]
    assert {clause.name for clause in memo.check.clauses if not clause.passed} == {"test_contradicts", "promise_failed"}


def test_the_test_groups_its_near_duplicates_as_validation_does(project):
    """Thirty form letters of fifty copies each. One model is right on three more of the letters."""
    data, rng = {"test": "test.csv"}, np.random.default_rng(0)
    project.task(models=MODELS, data=data, slices=[], decision={"metric": "accuracy"})
    letter, letters = np.repeat(np.arange(30), 50), [" ".join(draw_texts(4, rng)) for _ in range(30)]
    texts = [f"{letters[code]} {index}" for index, code in enumerate(letter)]
    truth = letter % 4
    pd.DataFrame({"text": texts, "label": np.array(project.labels)[truth]}).to_csv(
        project.folder / "test.csv", index=False
    )
    for name, right in (("a", 20), ("b", 23)):
        np.save(
            project.folder / f"{name}-test.npy", 5 * np.eye(4)[np.where(letter < right, truth, (truth + 1) % 4)] - 1
        )
    assert project.build(final=True).test.final.gap.verdict == "inconclusive"
    project.write(
        models=MODELS, data=data | {"group_near_duplicates": False}, slices=[], decision={"metric": "accuracy"}
    )
    assert project.build(final=True).test.final.gap.winner == "b"


def test_a_choice_that_a_requirement_forced_does_not_lose_on_the_gap(project):
    models = {name: MODELS[name] | {"latency_ms": speed} for name, speed in (("a", 10), ("b", 90))}
    limits = {"requirements": {"max_latency_ms": 50, "min_accuracy": 0.5}}
    with_test(project, (1.5, 2.5), sharpness=1).write(
        models=models, data={"test": "test.csv"}, slices=[], decision=limits
    )
    memo = project.build(final=True)
    final = memo.test.final
    assert (memo.recommendation.model, final.gap.winner) == ("a", "b")
    assert (final.outcome, final.rests_on, memo.recommendation.hold) == ("confirmed", "requirements", [])


def test_a_guarantee_that_fails_on_the_test_is_on_page_one_and_blocks_the_release(project):
    with_test(project, (1.0, 1.6), sharpness=3)
    project.write(models=MODELS, data={"test": "test.csv"}, slices=[], gate={"target_accuracy": 0.97})
    memo = project.build(final=True)
    on_page_one = {claim.kind for claim in memo.claims if claim.place.startswith("summary.")}
    assert (memo.test.final.outcome, memo.recommendation.hold) == ("confirmed", ["promise_failed"])
    assert "promise_failed" in on_page_one and not {"gate", "release"} & on_page_one
