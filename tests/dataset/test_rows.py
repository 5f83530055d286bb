import json

import pandas as pd
import pytest

from reportgen import InputError, limits
from reportgen.dataset.rows import SetAside
from reportgen.inputs import Inputs
from reportgen.inputs.description import summarise_data
from reportgen.spec import load_spec


@pytest.fixture
def opened(project):
    """Open a table of these labels and columns, with two models that repeat the labels."""

    def opened(label, *, columns=None, files=None, **spec):
        pd.DataFrame({"row": "x", "label": label, **(columns or {})}).to_csv(project.folder / "rows.csv", index=False)
        for name, content in (files or {}).items():
            (project.folder / name).write_bytes(content.encode())
        answers = {"predictions": {"path": "rows.csv", "prediction": "label"}}
        return Inputs.open(load_spec(project.write(models={"a": answers, "b": answers}, **spec).spec))

    return opened


def truth(inputs):
    rows = inputs.dataset.eval
    return [rows.classes[index] for index in rows.truth]


@pytest.mark.parametrize(
    ("written", "labels", "read"),
    [
        (["NA", "None", "null", "nan"], None, ["NA", "None", "null", "nan"]),
        (["001", "01", "1", "1.0"], None, ["001", "01", "1", "1"]),
        (["Spam", "Spam", " spam ", "ham"], None, ["Spam", "Spam", "Spam", "ham"]),
        (["CAN’T  PAY", "Cafe\u0301"], ["Can't pay", "Café"], ["Can't pay", "Café"]),
        (["US", "us"], ["us", "US"], ["US", "us"]),
        (["1", "0.0", "2"], ["x", "y", "z"], ["y", "x", "z"]),
        (["1", "2"], ["2", "1", "0"], ["1", "2"]),
        (["x", "new"], ["x", "y"], ["x", "new"]),
    ],
)
def test_what_a_label_means(opened, written, labels, read):
    assert truth(opened(written, labels=labels)) == read


@pytest.mark.parametrize(
    ("written", "labels", "cause"),
    [
        (["x", "1"], ["x", "y"], "mix class names with positions"),
        (["0", "1"], ["1", "2"], "mix class names with positions"),
        (["1", "3"], ["x", "y"], "nor are they all positions from 0 to 1"),
        (["x", "x"], None, "one class only"),
        (["", ""], None, "No row of rows.csv has a label"),
        (["x", "y"], ["x", "y", "x "], "'x' more than once"),
        (range(limits.CLASSES + 1), None, "over the limit of 5,000"),
    ],
)
def test_labels_that_cannot_be_used(opened, written, labels, cause):
    with pytest.raises(InputError, match=cause):
        opened(written, labels=labels)


def test_rows_are_set_aside_in_order_and_counted(opened):
    inputs = opened(
        ["x", "", "rare", "rare", "old", "y", "", "x"],
        columns={"text": ["a", "", " ", "b", "c", "d", "", "e"], "row": ["x"] * 6 + ["", "x"]},
        files={"merge.json": '{"_why": ["a note"], "old": "y"}'},
        data={"merge": "merge.json", "min_class_count": 2},
    )
    rows = inputs.dataset.eval
    assert rows.set_aside == SetAside(no_label=1, no_text=1, small_class=1)
    assert (truth(inputs), rows.numbers.tolist()) == (["x", "y", "y", "x"], [2, 6, 7, 9])


def test_the_least_class_count_includes_training_rows(opened):
    inputs = opened(
        ["x", "y", "z"], files={"train.csv": "label\nX\ny\ny\n"}, data={"train": "train.csv", "min_class_count": 2}
    )
    assert (truth(inputs), inputs.dataset.training.counts.tolist()) == (["x", "y"], [1, 2])


@pytest.mark.parametrize("merge", [{"x": "y"}, {" X": "y"}, {"x": " Y "}])
def test_a_merge_map_in_another_case_or_spacing(opened, merge):
    inputs = opened(list("xyz"), labels=list("xyz"), files={"m.json": json.dumps(merge)}, data={"merge": "m.json"})
    assert (inputs.dataset.eval.classes, truth(inputs)) == (("y", "z"), ["y", "y", "z"])


def test_a_merge_is_one_look_up(opened):
    inputs = opened(list("xyz"), files={"m.json": '{"x": "y", "y": "z"}'}, data={"merge": "m.json"})
    assert truth(inputs) == ["y", "z", "z"]


@pytest.mark.parametrize(("content", "cause"), [('{"x": "y", "x": "z"}', "two different"), ('["x"]', "JSON object")])
def test_a_faulty_merge_map(opened, content, cause):
    with pytest.raises(InputError, match=cause):
        opened(list("xyz"), files={"m.json": content}, data={"merge": "m.json"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.json", '\ufeff["y, z", "x"]'),
        ("l.json", '{"1": "x", "0": "y, z"}'),
        ("l.json", '{"x": 1, "y, z": 0}'),
        ("l.json", '{"model_type": "bert", "id2label": {"0": "y, z", "1": "x"}}'),
        ("l.csv", "label;name;note\n1;x;\n0;y, z;rare\n"),
        ("l.csv", "Label\ny, z\nx\n"),
        ("l.txt", "\ufeffy, z \r\n\r\nx\r\n"),
        ("l.csv", 'Label,\r\n"y, z",\r\nx,\r\n,\r\n'),
    ],
)
def test_label_lists(opened, name, content):
    assert truth(opened([0, 1], labels=name, files={name: content})) == ["y, z", "x"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.json", '{"y": 7.0, "X": 12000}'),
        ("c.csv", "x,12000\ny,7\n"),
        ("c.csv", ",0\nx,12000\ny,7\n"),
        ("c.csv", "Training\nissue;n;\nx;12.000;\ny;7;\n"),
        ("c.csv", 'Count,share,Label\n"12,000",0.9,x\n7,0.1,y\n'),
    ],
)
def test_training_counts(opened, name, content):
    inputs = opened(["x", "y"], files={name: content}, data={"train_counts": name})
    assert inputs.dataset.training.counts.tolist() == [12000, 7]


def test_shares_are_not_counts(opened):
    with pytest.raises(InputError, match=r"'x' the count 0\.9"):
        opened(["x", "y"], files={"c.json": '{"x": 0.9}'}, data={"train_counts": "c.json"})


def test_groups_come_from_a_column_or_from_repeated_texts(opened):
    columns = {"text": list("abab"), "who": ["7", "", "", "7.0"]}
    assert opened(list("xyxy"), columns=columns).split.groups.tolist() == [0, 1, 0, 1]
    assert opened(list("xyxy"), columns=columns, data={"group": "who"}).split.groups.tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("columns", "data", "cause"),
    [
        ({"id": ["1", "1.0"]}, {"id": "id"}, "repeats the ids '1'"),
        ({"id": ["1", " "]}, {"id": "id"}, "no 'id' in rows 3"),
        ({"text": ["a", "b" * (limits.TEXT_CHARACTERS + 1)]}, {}, "row 3: the text is over"),
        ({"body": ["a", "b"]}, {"text": "bdy"}, "no column 'bdy'.*'body'"),
    ],
)
def test_faulty_columns(opened, columns, data, cause):
    with pytest.raises(InputError, match=cause):
        opened(["x", "y"], columns=columns, data=data)


def test_the_order_of_day_and_month_is_never_guessed(opened):
    def period(*dates):
        inputs = opened(["x", "y"], columns={"on": dates}, data={"date": "on"})
        return summarise_data(inputs).period

    for dates in (
        ("2024-04-27 10:00", "2024-02-01"),
        ("27.04.2024", "01.02.2024"),
        ("4/27/2024", "2/1/2024"),
        ("27 April 2024", "1-Feb-24"),
        ("Apr 27, 2024 10:00", "Thursday, February 1, 2024"),
        ("27/04/24", "01/02/24"),
    ):
        assert period(*dates) == ("2024-02-01", "2024-04-27")
    with pytest.raises(InputError, match="day first or month first"):
        period("01/02/2024", "03/04/2024")
