import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, softmax

from reportgen import InputError
from reportgen.inputs import Inputs
from reportgen.spec import load_spec


@pytest.fixture
def task(project):
    project.task(rows=200, classes=3)
    project.z = project.logits["b"].astype(float)
    project.p = softmax(project.z, axis=1)
    project.answers = np.array(project.labels, dtype=object)[project.z.argmax(axis=1)]
    return project


def save(task, content, *, data=None, model=None, csv=None, **file):
    """Save the second model's predictions in the form that suits `content`, and name them in the spec."""
    if isinstance(content, pd.DataFrame):
        content.to_csv(path := task.folder / "b.csv", index=False, **(csv or {}))
    elif isinstance(content, dict):
        np.savez(path := task.folder / "b.npz", **content)
    else:
        np.save(path := task.folder / "b.npy", content)
    second = {"predictions": {"path": path.name, **file}, **(model or {})}
    return task.write(data=data or {}, models={"a": {"predictions": "a.npy"}, "b": second})


def second(task):
    return Inputs.open(load_spec(task.spec)).evidence().models[1]


def named(task, values, prefix=""):
    return pd.DataFrame(values, columns=[prefix + name for name in task.labels])


FORMS = {
    "logits": lambda t: save(t, t.z),
    "probabilities": lambda t: save(t, t.p),
    "declared": lambda t: save(t, t.p, kind="probabilities"),
    "log-probabilities": lambda t: save(t, log_softmax(t.z, axis=1)),
    "npz by model": lambda t: save(t, {"a_logits": -t.z, "b_logits": t.z, "b_labels": t.truth}),
    "npz by key": lambda t: save(t, {"x": -t.z, "y": t.z, "labels": np.array(t.labels)}, key="y"),
    "npz by id": lambda t: save(t, {"logits": t.z[::-1], "id": np.array(list(t.rows.id[::-1]))}, data={"id": "id"}),
    "columns in another order": lambda t: save(t, named(t, t.p, "prob_").iloc[:, ::-1]),
    "numbered columns": lambda t: save(t, pd.DataFrame(t.z).add_prefix("logit_").iloc[:, ::-1]),
    "decimal commas": lambda t: save(t, named(t, t.z), csv={"sep": ";", "decimal": ","}),
    "percentages": lambda t: save(t, named(t, t.p).map("{:.5%}".format)),
    "by id": lambda t: save(t, named(t, t.z).assign(ID=t.rows.id, label=t.rows.label)[::-1], data={"id": "id"}),
    "lists": lambda t: save(t, pd.DataFrame({"logits": t.z.tolist()})),
    "top class": lambda t: save(t, pd.DataFrame({"prediction": t.answers, "confidence": t.p.max(axis=1)})),
    "top position": lambda t: save(
        t, pd.DataFrame({"y": t.z.argmax(axis=1) * 1.0, "c": t.p.max(axis=1)}), prediction="y", confidence="c"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_predictions_and_confidence(task, form):
    model = second(FORMS[form](task))
    assert model.predicted.tolist() == task.z.argmax(axis=1).tolist()
    assert model.confidence == pytest.approx(task.p.max(axis=1), abs=1e-5)


def test_columns_named_after_classes_that_are_numbers(task):
    task.labels = ["2", "0", "1"]
    task.rows.assign(label=np.array(task.labels)[task.truth]).to_csv(task.folder / "rows.csv", index=False)
    assert second(save(task, named(task, task.p))).predicted.tolist() == task.z.argmax(axis=1).tolist()


def spoiled(values, value):
    values = values.copy()
    values[3] = value
    return values


FAULTS = {
    "199 rows, but rows.csv has 200": lambda t: save(t, t.z[1:]),
    "2 outputs, but 3 class names": lambda t: save(t, t.z[:, :2]),
    "NaN.* rows 5 of rows.csv": lambda t: save(t, spoiled(t.z, np.nan)),
    "do not add up to 1 in rows 5 ": lambda t: save(t, spoiled(t.p, 0.9)),
    "declared as probabilities": lambda t: save(t, t.z, kind="probabilities"),
    "Name one": lambda t: save(t, {"x": t.z, "y": t.z}),
    "cannot be read as a NumPy array": lambda t: save(t, t.answers),
    "no column named after each class": lambda t: save(t, pd.DataFrame(t.z, columns=list("xyz"))),
    "true labels in b.csv disagree": lambda t: save(t, named(t, t.z).assign(label=t.rows.label)[::-1]),
    "true labels in b.npz disagree": lambda t: save(t, {"scores": t.z[::-1], "targets": t.truth[::-1]}),
    "'id' in different orders": lambda t: save(t, named(t, t.z).assign(id=t.rows.id)[::-1]),
    "'text' in different orders": lambda t: save(t, named(t, t.z).assign(text=t.rows.text)[::-1]),
    "no prediction for the ids of rows 2 ": lambda t: save(
        t, named(t, t.z).assign(id=t.rows.id)[1:], data={"id": "id"}
    ),
    "repeats the ids 'r0'": lambda t: save(t, named(t, t.z).assign(id=spoiled(t.rows.id, "r0")), data={"id": "id"}),
    "not from 0 to 1": lambda t: save(t, pd.DataFrame({"prediction": t.answers, "confidence": 85})),
    "look like scores": lambda t: save(t, pd.DataFrame({"prediction": spoiled(t.p[:, 1], 1)})),
    "No answer in b.csv": lambda t: save(t, pd.DataFrame({"prediction": ["maybe"] * 200})),
    "leads to 'class bann'": lambda t: save(t, pd.DataFrame({"pred": t.answers}), aliases={"x": "class bann"}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_faulty_predictions_are_refused(task, cause):
    with pytest.raises(InputError, match=cause):
        second(FAULTS[cause](task))


def test_the_column_of_true_labels_is_not_taken_for_the_predictions(task):
    task.rows.rename(columns={"label": "answer"}).to_csv(task.folder / "rows.csv", index=False)
    saved = pd.DataFrame({"answer": task.rows.label, "response": task.answers})
    assert "prediction: COLUMN" in save(task, saved, data={"label": "answer"}).refusal()


def test_logits_that_look_like_probabilities_can_be_declared(task):
    assert second(save(task, task.p, kind="logits")).confidence == pytest.approx(softmax(task.p, axis=1).max(axis=1))


@pytest.mark.parametrize("scores", [[0.2, 0.9], [np.log(0.25), np.log(9)]])
def test_one_score_for_each_row_is_the_second_classs(project, scores):
    model = second(save(project.task(rows=2, classes=2), np.array(scores)))
    assert (model.predicted.tolist(), model.confidence.tolist()) == ([0, 1], pytest.approx([0.8, 0.9]))


def test_what_is_saved_for_a_row_that_is_set_aside_is_ignored(task):
    task.rows.assign(label=spoiled(task.rows.label, "")).to_csv(task.folder / "rows.csv", index=False)
    assert second(save(task, spoiled(task.z, np.nan))).predicted.tolist() == np.delete(task.z.argmax(1), 3).tolist()


def test_a_prompted_models_replies(task):
    answers = task.rows.label.to_numpy(dtype=object).copy()
    answers[:5] = ["", "Unsure", "Unsure", f" {answers[3].upper()}", "The Last"]
    memo = save(task, pd.DataFrame({"answer": answers}), model={"aliases": {"the last": task.rows.label[4]}}).json()
    assert (memo["models"]["b"]["accuracy"], memo["models"]["b"]["off_list"]) == (197 / 200, {"": 1})
    assert memo["calibration"]["before"]["verdict"] == "not_testable"
    assert memo["recommendation"]["model"] == "b"


def test_a_probability_of_zero_is_floored_and_counted(task):
    wrong = np.eye(3)[(task.truth[3] + 1) % 3]
    calibration = save(task, spoiled(task.p, wrong)).json()["calibration"]["models"]["b"]
    assert calibration["floored_rows"] == 1
    assert 0.5 < calibration["temperature"] < 3


def test_the_temperature_is_the_optimum_and_bounded(task):
    def temperature(logits):
        return save(task, logits).json()["calibration"]["models"]["b"]["temperature"]

    assert temperature(task.z * 3.87) == pytest.approx(3.87 * temperature(task.z), rel=1e-3)
    all_correct = temperature(np.eye(3)[task.truth] * 5 - 1)
    assert all_correct is None or 0 < all_correct <= 1


def test_a_model_that_predicts_one_class_gets_a_memo_that_says_so(task):
    memo = save(task, np.zeros(200, int)).json()
    assert (memo["health"]["b"]["signature"], memo["noise_floor"]["verdict"]) == ("collapsed", "not_testable")
