"""Checkpoints on rows beyond the eval table: a training sample, the sealed test, and new rows."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.predictions import tiny
from tests.tasks import draw_texts, run


def other_rows(task, name, size):
    rows = pd.DataFrame({"text": draw_texts(size, np.random.default_rng(size)), "label": np.resize(task.labels, size)})
    rows.to_csv(task.folder / name, index=False)
    return rows


def answers(folder, task, rows):
    return np.array(task.labels)[tiny.plain_logits(folder, rows.text.tolist()).argmax(1)]


def test_a_checkpoints_gap_from_training_to_validation(task):
    train, model = other_rows(task, "train.csv", 100), tiny.whole("bert")
    memo = tiny.write(task, model, data={"train": "train.csv"}, baseline={"checkpoint_rows": 500}).build()
    accuracy = np.mean(answers(model, task, train) == train.label)
    assert {name: (gap.rows, gap.gap) for name, gap in memo.baseline.checkpoints.items()} == {
        "a": (100, pytest.approx(accuracy - memo.models["a"].accuracy))
    }


def test_only_a_final_build_runs_checkpoints_on_the_test_rows(task, scored):
    test, models = other_rows(task, "test.csv", 40), (tiny.whole("bert"), tiny.whole("gpt2"))
    tiny.write(task, *models, data={"test": "test.csv"}).build()
    # The second checkpoint is first tried on one row.
    assert sum(scored) == 2 * len(task.rows) + 1
    scored.clear()
    final = task.build(final=True).test.final
    assert sum(scored) == 2 * 40 + 1
    assert [result.accuracy for result in final.models.values()] == [
        np.mean(answers(model, task, test) == test.label) for model in models
    ]


def test_monitor_runs_the_memos_checkpoints_and_no_others(task):
    new, models = other_rows(task, "new.csv", 50), (tiny.whole("bert"), tiny.whole("gpt2"))
    new.drop(columns="label").to_csv(task.folder / "new.csv", index=False)
    tiny.write(task, *models).build()
    command = (
        "monitor",
        task.spec,
        "--memo",
        task.out / "memo.json",
        "--rows",
        task.folder / "new.csv",
        "--out",
        task.out,
    )
    run(*command, "--format", "json")
    drift = json.loads((task.out / "monitor.json").read_text())
    assert drift["disagreement_now"] == np.mean(answers(models[0], task, new) != answers(models[1], task, new))
    tiny.write(task, tiny.whole("bert", 1), models[1])
    assert "not the one in the memo" in run(*command).output
