import numpy as np
import pytest

from reportgen import InputError
from reportgen.dataset.labels import Merge
from reportgen.predictions.outputs import Outputs, name_outputs

XY, YX = ("x", "y"), ("y", "x")


def names(stored=None, declared=None, shared=None, labels=XY, count=2):
    return name_outputs([Outputs("m", count, stored, declared)], shared, dict.fromkeys(labels, 1), Merge())[0][0]


def test_which_names_apply():
    assert names(shared=YX) == YX
    assert names(stored=YX, shared=XY) == YX
    assert names(stored=XY, declared=YX, shared=XY) == YX
    assert names(stored=("neg", "pos"), shared=XY) == XY
    assert names(labels=("1", "0")) == ("0", "1")


def test_the_order_of_unnamed_outputs_is_never_guessed():
    with pytest.raises(InputError, match="no class names"):
        names()


def own_labels(project, columns):
    np.save(project.folder / "b.npy", project.logits["a"][:, columns])
    second = {"predictions": "b.npy", "labels": [project.labels[index] for index in columns]}
    return {"a": {"predictions": "a.npy"}, "b": second}


def test_models_with_different_orders_are_joined_by_name(project):
    models = own_labels(project.task(rows=100), [2, 0, 3, 1])
    scores = project.write(models=models).build().models
    assert scores["a"].macro_f1 == scores["b"].macro_f1 > 0.6

    project.rows.assign(label=project.truth).to_csv(project.folder / "rows.csv", index=False)
    models["a"]["labels"] = project.labels
    assert "order their classes differently" in project.write(models=models, labels=None).refusal()


def test_a_class_that_a_model_cannot_output_is_its_error(project):
    project.task(rows=100, skills=(9, 9))
    scores = project.write(models=own_labels(project, [0, 1, 2])).build().models["b"]
    assert (scores.unknown_classes, scores.accuracy) == ([project.labels[3]], np.mean(project.truth != 3))


def test_a_class_with_no_rows_does_not_lower_macro_f1(project):
    project.task(rows=100, classes=3, skills=(9, 9))
    for name, logits in project.logits.items():
        np.save(project.folder / f"{name}.npy", np.column_stack([logits, np.full(100, -np.inf)]))
    memo = project.write(labels=[*project.labels, "absent"]).build()
    assert (memo.data.classes, memo.models["a"].macro_f1) == (4, 1)


def test_merged_outputs_add_their_probabilities(project):
    (project.folder / "rows.csv").write_text("label\nx\nz\n")
    (project.folder / "merge.json").write_text('{"x": "y"}')
    for name in "ab":
        np.save(project.folder / f"{name}.npy", [[0.3, 0.3, 0.4], [0.1, 0.1, 0.8]])
    assert project.write(labels=list("xyz"), data={"merge": "merge.json"}).build().models["a"].accuracy == 1
