"""Ways in which tables and models number their classes."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen import InputError
from tests.tasks import draw_logits, draw_texts, draw_truth

NAMES = np.array(["neg", "mid", "pos"])


def accuracy(size, written, answers, **settings):
    """Return the error in a model's accuracy when its predictions and the labels are written in different ways."""
    rng = np.random.default_rng(size)
    truth = draw_truth(200, size, rng)
    logits = draw_logits(truth, size, rng)
    top = logits.argmax(axis=1)
    given = logits if answers is None else np.array(answers)[top]
    memo = reportgen.compare(np.array(written)[truth], {"a": given, "b": given}, sections=[], **settings)
    assert memo.data.rows == 200
    return memo.models["a"].accuracy - np.mean(top == truth)


THREE = [
    [0, 1, 2],
    [1, 2, 3],
    [-1, 0, 1],
    ["LABEL_0", "LABEL_1", "LABEL_2"],
    ["__label__0", "__label__1", "__label__2"],
]
TWO = [[0, 1], [1, 2], [-1, 1], [False, True], ["FALSE", "TRUE"], [0.0, 1.0]]


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("ways", [TWO, THREE], ids=["two", "three"])
def test_every_way_of_numbering_meets_every_other(ways, listed):
    size = len(ways[0])
    names = NAMES[:size].tolist()
    for labels in [*ways, names] if listed else ways:
        for answers in [*ways, None, names] if listed else [*ways, None]:
            assert accuracy(size, labels, answers, labels=names if listed else None) == 0, (labels, answers)


@pytest.mark.parametrize("answers", [[False, True], ["No.", "**Yes**"], [1, 0]])
def test_true_is_yes_in_any_order(answers):
    assert accuracy(2, ["no", "yes"], answers, labels=["yes", "no"]) == 0


def test_a_number_for_no_prediction_does_not_shift_the_others():
    truth = np.resize([0, 1, 2], 90)
    answers = np.where(truth == 0, 3, truth)
    assert reportgen.compare(truth, {"a": truth, "b": answers}, sections=[]).models["b"].accuracy == 2 / 3


def test_training_rows_show_how_classes_are_counted(project):
    project.task(rows=60, classes=3, skills=(9, 9))
    kept = project.truth < 2
    pd.DataFrame({"label": np.where(kept, project.truth + 1, None)}).assign(x=1).to_csv(project.folder / "rows.csv")
    pd.DataFrame({"label": [1, 2, 3]}).to_csv(project.folder / "train.csv")
    assert project.write(data={"train": "train.csv"}).build().models["a"].accuracy == 1


@pytest.mark.parametrize("mark", [-1, -100])
@pytest.mark.parametrize("labels", [None, NAMES])
def test_a_negative_mark_is_no_label_unless_a_model_predicts_it(mark, labels):
    truth = np.resize([0, 1, 2, mark], 80)
    memo = reportgen.compare(truth, {"a": truth.clip(0), "b": np.eye(3)[truth.clip(0)]}, labels=labels, sections=[])
    assert (memo.data.set_aside.no_label, memo.data.reading.no_label, memo.models["a"].accuracy) == (20, [str(mark)], 1)
    memo = reportgen.compare(truth, {"a": truth, "b": truth.clip(0)}, sections=[])
    assert (memo.data.rows, memo.models["b"].accuracy) == (80, 0.75)


@pytest.mark.parametrize(
    "labels", [{"pos": 2, "neg": 0, "mid": 1}, {2: "pos", 0: "neg", 1: "mid"}, {"3": "pos", "1": "neg", "2": "mid"}]
)
def test_a_map_of_labels_gives_their_order(labels):
    assert accuracy(3, NAMES, None, labels=labels) == 0
    assert accuracy(3, NAMES, None, models={name: {"labels": labels} for name in "ab"}) == 0
    with pytest.raises(InputError, match="a set has none"):
        accuracy(3, NAMES, None, labels=set(NAMES))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.txt", "1\tmid\n0\tneg\n2\tpos\n"),
        ("l.txt", "0 neg\n1 mid\n2 pos\n"),
        ("l.txt", "1. neg\n2. mid\n3. pos\n"),
        ("l.txt", "pos: 2\nneg: 0\nmid: 1\n"),
        ("l.tsv", "id\tintent\n2\tpos\n0\tneg\n1\tmid\n"),
        ("l.csv", "0,neg\n2,pos\n1,mid\n"),
        ("l.json", '{"label2id": {"pos": 2, "neg": 0, "mid": 1}}'),
    ],
)
def test_a_numbered_list_of_labels(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert accuracy(3, NAMES, None, labels=tmp_path / name) == 0


def test_numbers_that_are_part_of_the_names_stay(tmp_path):
    names = ["0 - neg", "1 - mid", "2 - pos"]
    (tmp_path / "l.txt").write_text("\n".join(names))
    assert accuracy(3, names, None, labels=tmp_path / "l.txt") == 0


@pytest.mark.parametrize(
    "labels",
    [
        ["x", "y", "x, y"],
        ["x", "y", "y|x"],
        ["0", "3", "0;3"],
        ["['x']", "['y', 'z']", "[]"],
        ["[0, 1, 0]", "[1, 1, 0]", "[1, 0, 0]"],
        [["x"], ["x", "y"], ["y"]],
        ["1", "2", "3", "1 2", "2 3", "1 3"],
        ["x,y", "y,z", "z,x", "y,x"],
    ],
    ids=str,
)
def test_several_labels_in_a_row_are_refused(labels):
    truth = pd.Series(labels * 10)
    with pytest.raises(InputError, match="multi-label"):
        reportgen.compare(truth, {"a": truth.map(str), "b": truth.map(str)}, sections=[])


@pytest.mark.parametrize(
    ("labels", "listed"),
    [
        (["Fees", "Fees, or interest", "Payday loan, title loan, or personal loan"], False),
        (["card|lost", "card|late", "parcel|lost", "parcel|late"], False),
        (["card", "arrival", "card arrival"], False),
        (["(0, 10]", "[10, 20]"], False),
        (["x", "y", "x, y"], True),
    ],
    ids=str,
)
def test_names_that_only_look_like_several_are_classes(labels, listed):
    memo = reportgen.compare(
        labels * 10, dict.fromkeys("ab", labels * 10), labels=labels if listed else None, sections=[]
    )
    assert (memo.data.classes, memo.models["a"].accuracy) == (len(labels), 1)


@pytest.mark.parametrize(
    ("column", "copied", "groups"), [("review", False, 40), ("abc", True, 40), ("abc", False, 120)]
)
def test_copies_of_a_text_that_the_spec_does_not_name_count_once(column, copied, groups):
    rng = np.random.default_rng(0)
    truth, which = np.repeat(draw_truth(40, 3, rng), 3), np.repeat(np.arange(40), 3)
    logits = draw_logits(truth, 3, rng)[3 * which if copied else slice(None)]
    frame = pd.DataFrame({column: np.array(draw_texts(40, rng))[which], "about": "one of very few kinds"})
    assert reportgen.compare(truth, {"a": logits, "b": logits}, frame=frame, sections=[]).data.groups == groups
