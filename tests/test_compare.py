import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import reportgen


def test_arrays_give_the_memo_of_the_same_files(project):
    built = project.task(rows=150).build()
    memo = reportgen.compare(project.rows.label, project.logits, texts=project.rows.text, labels=project.labels)
    assert (memo.noise_floor, memo.calibration) == (built.noise_floor, built.calibration)
    assert memo.slices.axes == built.slices.axes


def test_lists_series_and_frames(project):
    project.task(rows=80, skills=(1.5, 1.5))
    logits, labels = project.logits["a"], np.array(project.labels)
    top, shuffled = logits.argmax(axis=1), np.arange(80)[::-1]
    for first, second in [
        (logits.tolist(), top),
        (pd.Series(list(logits), shuffled), pd.Series(labels[top], shuffled, "category")),
        (pd.DataFrame(softmax(logits, axis=1), columns=labels).iloc[:, ::-1], pd.DataFrame(logits)),
    ]:
        memo = reportgen.compare(project.truth, {"a": first, "b": second}, labels=labels, sections=[])
        assert memo.models["a"].accuracy == memo.models["b"].accuracy == np.mean(top == project.truth)


def test_columns_of_a_frame(project):
    frame = project.task(rows=80).rows.assign(old=list(project.logits["a"]), new=[None, *project.rows.label[1:]])
    before = frame.copy()
    memo = reportgen.compare(
        "label",
        {"old": "old", "new": "new"},
        frame=frame,
        groups=np.arange(80) // 2,
        labels=project.labels,
        slices=[{"name": "region", "column": "region"}],
        models={"old": {"latency_ms": 5, "kind": "logits"}},
        out=project.out,
        formats=["json"],
    )
    assert (memo.models["new"].accuracy, memo.data.groups, memo.models["old"].source.latency_ms) == (79 / 80, 40, 5)
    assert list(memo.slices.axes["region"].slices) == ["north", "south"]
    assert reportgen.Memo.load(project.out / "memo.json").models == memo.models
    assert frame.equals(before)


def test_booleans_with_one_score_for_each_row():
    truth = np.arange(40) % 2 == 0
    memo = reportgen.compare(truth, {"a": truth * 0.8 + 0.1, "b": truth}, labels=[False, True], sections=[])
    assert memo.models["a"].accuracy == memo.models["b"].accuracy == 1


@pytest.mark.parametrize(
    ("truth", "predictions", "settings", "cause"),
    [
        ([0, 1], [[0, 1], [0, 1]], {}, "must name the two models"),
        ("label", {"a": [0], "b": [0]}, {}, "column of `frame`"),
        ([0, 1], {"a": [0, 1]}, {}, "exactly two"),
        ([0, 1], {"a": [0, 1], "b": [0]}, {}, "b has 1 rows"),
        ([0, 1], {"a": [0, 1], "b": [[0, 1], [0]]}, {}, "not an array"),
        (np.eye(2), {"a": [0, 1], "b": [0, 1]}, {}, "one label for each"),
        ([0, 1], {"a": [0, 1], "b": [0, 1]}, {"sead": 1}, "'seed'"),
    ],
)
def test_unusable_arguments(truth, predictions, settings, cause):
    with pytest.raises(reportgen.InputError, match=cause):
        reportgen.compare(truth, predictions, **settings)
