"""`build --sample N`."""

import numpy as np
import pytest

from reportgen import Memo
from tests.tasks import run


def test_a_preview_is_marked_and_is_about_its_own_rows(project):
    task = project.task(rows=600, classes=5)
    result = run("build", task.spec, "--out", task.out, "--sample", 100, "--format", "json,md,html,rows")
    memo = Memo.load(task.out / "memo.json")
    assert (memo.data.rows, memo.data.sampled_from) == (100, 600) and "preview" in result.output
    for name in ("memo.md", "memo.html"):
        assert "This is a preview, on 100 random rows of 600" in " ".join((task.out / name).read_text().split())
    picked = np.loadtxt(task.out / "rows.csv", delimiter=",", skiprows=1, usecols=0, dtype=int)
    assert picked.max() > 500
    assert memo.models["b"].accuracy == np.mean(task.logits["b"].argmax(axis=1)[picked] == task.truth[picked])


def test_a_sample_of_all_rows_is_the_whole_memo(project):
    task = project.task(rows=60)
    assert task.build(sample=60) == task.build()


@pytest.mark.parametrize(
    "options", [("--sample", 5), ("--sample", 50, "--final"), ("--sample", 50, "--format", "policy")]
)
def test_a_preview_spends_no_test_and_hands_over_no_policy(project, options):
    assert "preview" in project.task().refusal(*options)
