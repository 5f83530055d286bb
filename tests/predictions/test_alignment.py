"""Rows are joined, or any sign of another order is refused with lines that then give the right result."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen import InputError
from tests.predictions.files import Task

BY_ID = {"data": {"id": "id"}}


@pytest.fixture
def task(project):
    task = Task(project, ["x", "y", "z"])
    task.rows["region"] = np.resize(["north", "south", "east"], 120)
    return task


def shuffled(task, **columns):
    return pd.DataFrame(task.columns() | columns).iloc[task.shuffled]


SIGNS = {
    "an id under another name": (lambda t: t.save(shuffled(t, ticket=t.rows.id)), "'ticket' in different orders"),
    "a text under another name": (lambda t: t.save(shuffled(t, input=t.rows.text)), "'input' in different orders"),
    "a column of few values": (lambda t: t.save(shuffled(t, region=t.rows.region)), "'region' in different orders"),
    "ids in an array": (
        lambda t: t.save({"logits": t.z[::-1], "ids": t.rows.id.to_numpy(str)[::-1]}, "b.npz"),
        "'ids' in different orders",
    ),
    "ids with no header": (
        lambda t: t.save(shuffled(t, x0=t.rows.id), csv={"header": False}),
        "'column 4' in different orders",
    ),
    "two rows exchanged": (
        lambda t: t.save(pd.DataFrame(t.columns() | {"id": t.rows.id}).iloc[[1, 0, *range(2, 120)]]),
        "'id' in different orders",
    ),
    "pandas' index": (lambda t: t.save(shuffled(t), csv={"index": True}), "row: index"),
    "pandas' index in Parquet": (lambda t: t.save(shuffled(t), "b.parquet"), "row: index"),
    "numbered requests": (
        lambda t: t.save(shuffled(t, custom_id=[f"request-{index}" for index in range(1, 121)])),
        "row: custom_id",
    ),
    "row numbers under any name": (lambda t: t.save(shuffled(t, doc=range(120))), "row: doc"),
    "a text within a prompt": (
        lambda t: t.save(shuffled(t, prompt="Sort this: " + t.rows.text)),
        "'prompt' in different orders",
    ),
    "a text that was cut": (
        lambda t: t.save(shuffled(t, text=t.rows.text.str[:30].str.lower())),
        "'text' in different orders",
    ),
    "other ids": (lambda t: t.save(t.columns() | {"id": "t" + t.rows.id}), "may be for other rows"),
    "labels under another name": (lambda t: t.save(shuffled(t, gold=t.rows.label)), "another order"),
    "ids numbered afresh": (
        lambda t: t.save(shuffled(t, text=t.rows.text).assign(id=t.rows.id.tolist()), spec=BY_ID),
        "'text' in different orders",
    ),
}


@pytest.mark.parametrize("sign", SIGNS)
def test_a_sign_of_another_order_is_refused(task, sign):
    save, cause = SIGNS[sign]
    with pytest.raises(InputError, match=cause):
        save(task).read()


LINED_UP = {
    "by an id under another name": lambda t: t.save(shuffled(t, ticket=t.rows.id), spec=BY_ID),
    "by a named id": lambda t: t.save(shuffled(t, ticket=t.rows.id, id=range(120)), spec=BY_ID, id="ticket"),
    "by row numbers": lambda t: t.save(shuffled(t), csv={"index": True}, row="index"),
    "by numbered requests": lambda t: t.save(
        shuffled(t, custom_id=[f"q-{index}" for index in range(1, 121)]), row="custom_id"
    ),
    "an index to ignore": lambda t: t.save(pd.DataFrame(t.columns(), t.shuffled), csv={"index": True}, ignore="index"),
    "an index that the texts outweigh": lambda t: t.save(
        pd.DataFrame(t.columns() | {"text": t.rows.text.tolist()}, t.shuffled), csv={"index": True}
    ),
    "the index of a split": lambda t: t.save(pd.DataFrame(t.columns(), 7 * t.shuffled), csv={"index": True}),
    "texts within prompts": lambda t: t.save(t.columns() | {"prompt": "Sort this: " + t.rows.text}),
    "ids that only count": lambda t: t.save(t.columns() | {"id": range(120)}),
    "texts that were cleaned": lambda t: t.save(t.columns() | {"text": t.rows.text.str.lower()}),
}


@pytest.mark.parametrize("form", LINED_UP)
def test_rows_that_line_up(task, form):
    LINED_UP[form](task).assert_read()


def test_a_table_with_only_some_of_the_ids_is_refused_unless_it_is_meant(task):
    saved, task.rows = task.columns() | {"id": task.rows.id}, task.rows[:70]
    np.save(task.folder / "a.npy", task.z[:70])
    with pytest.raises(InputError, match=r"120 ids.*only 70.*subset: true"):
        task.save(saved, spec=BY_ID).read()
    task.save(saved, spec={"data": {"id": "id", "subset": True}})
    assert task.assert_read(answers=task.said[:70], confidence=task.sure[:70]).source.readings[0].extra_rows == 50


def test_blank_lines_are_blank_predictions(task):
    answers = task.said.copy()
    answers[[0, 7, 119]] = ""
    task.save("\n".join(answers) + "\n\n", "b.txt").assert_read(answers=answers, scores=False, confidence=False)


def test_a_missing_row_is_not_made_up_from_the_header(task):
    with pytest.raises(InputError, match="119 rows"):
        task.save({"reply": task.said[1:]}).read()


def test_a_series_in_another_order_than_the_labels_is_refused(task):
    truth, answers = task.rows.label, pd.Series(task.said).iloc[task.shuffled]
    with pytest.raises(InputError, match="index in another order"):
        reportgen.compare(truth, {"a": answers, "b": task.said}, sections=[])
    memo = reportgen.compare(truth, {"a": answers.loc[truth.index], "b": task.said}, sections=[])
    assert memo.models["a"].accuracy == memo.models["b"].accuracy
