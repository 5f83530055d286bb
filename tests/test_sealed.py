import json

import numpy as np
import pandas as pd
import pytest

from tests.tasks import draw_logits, draw_truth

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


def test_choices_are_fixed_on_validation_and_hold(project):
    before, after = with_test(project, (1.5, 2.5)).build(), project.build(final=True)
    own = after.test.final.models["b"]
    assert (after.test.state, after.test.final.outcome, own.temperature_held, own.gate_held) == (
        "opened",
        "confirmed",
        True,
        True,
    )
    assert own.gate.threshold == before.calibration.models["b"].gate.target.threshold
    assert (after.calibration, after.noise_floor) == (before.calibration, before.noise_floor)


def test_a_test_that_disagrees_says_so_and_does_not_choose_again(project):
    memo = with_test(project, (2.5, 1.0), sharpness=8).build(["html"], final=True)
    assert (memo.recommendation.model, memo.test.final.outcome, memo.test.final.models["b"].gate_held) == (
        "b",
        "contradicted",
        False,
    )
    assert "lost on the sealed test" in (project.out / "memo.html").read_text()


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
