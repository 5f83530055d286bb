import numpy as np
import pytest

from tests.tasks import run, with_accuracy

ROWS = 12_000


def check(project, accuracy, rows=ROWS, **settings):
    """`accuracy` is the candidate's, as a number or a function of the project; the other model's is 0.7."""
    project.task(
        rows=rows, slices=[{"name": "region", "column": "region"}], sections=[], check={"candidate": "b", **settings}
    )
    rng = np.random.default_rng(1)
    for name, level in (("a", 0.7), ("b", accuracy(project) if callable(accuracy) else accuracy)):
        np.save(project.folder / f"{name}.npy", with_accuracy(project.truth, 4, level, rng))
    result = run("check", project.spec, "--out", project.out, "--format", "json")
    assert (project.out / "memo.json").exists()
    return result.exit_code, result.output


@pytest.mark.parametrize(
    ("accuracy", "rows", "rule", "status", "says"),
    [
        (0.705, ROWS, "no_worse", 0, "passes"),
        (0.75, ROWS, "better", 0, "passes"),
        (0.7, ROWS, "better", 1, "Failed: better in macro F1"),
        (0.66, ROWS, "no_worse", 1, "falls short by 0.0"),
        (0.7, 200, "no_worse", 1, "falls short by"),
        (1.0, 12, "no_worse", 1, "too little evidence"),
        (0.25, ROWS, "no_worse", 1, "b is broken"),
    ],
)
def test_exit_status_and_reason(project, accuracy, rows, rule, status, says):
    outcome, output = check(project, accuracy, rows, rule=rule)
    assert (outcome, says in output) == (status, True), output


def test_a_protected_class_needs_its_own_proof(project):
    def worse_on_one_class(project):
        return np.where(project.truth == 0, 0.66, 0.8)

    assert check(project, worse_on_one_class)[0] == 0
    status, output = check(project, worse_on_one_class, protect=["class ban", "north"])
    assert status == 1
    assert "Failed: no worse in recall on “class ban”" in output and "Passed: no worse in accuracy on" in output


def test_any_slice_that_is_shown_to_be_worse_stops_a_better_model(project):
    status, output = check(project, lambda project: np.where(project.rows.region == "north", 0.62, 0.9))
    assert (status, "“north”" in output, "Passed: no worse in macro F1" in output) == (1, True, True)


def test_without_a_rule_the_input_is_unusable(project):
    result = run("check", project.task().spec, "--out", project.out)
    assert (result.exit_code, "has no `check`" in result.output) == (2, True)
