import json

import numpy as np
import pytest
import yaml

from tests.predictions import tiny
from tests.tasks import run


@pytest.fixture
def task(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.task(rows=400, classes=6, skills=(3, 3))
    (project.folder / "labels.json").write_text(json.dumps(project.labels))
    return project


def suggested(result, name):
    assert result.exit_code == 1, result.output
    return yaml.safe_load(result.stdout[result.stdout.index("models:") :])["models"][name]


def test_sound_models_exit_0(task):
    result = run("diagnose")
    assert (result.exit_code, result.output.count("is healthy")) == (0, 2)


@pytest.mark.parametrize(("order", "says"), [([4, 5, 0, 1, 2, 3], "shifted by 2"), ([3, 0, 5, 4, 1, 2], "permuted")])
@pytest.mark.parametrize("arguments", [["memo.yaml"], ["b.npy", "--data", "rows.csv", "--labels", "labels.json"]])
def test_the_printed_lines_restore_the_accuracy(task, arguments, order, says):
    sound = task.build().models["b"].accuracy
    np.save("b.npy", task.logits["b"][:, order])
    result = run("diagnose", *arguments)
    assert says in result.output
    task.write(models={"a": {"predictions": "a.npy"}, "b": {"predictions": "b.npy", **suggested(result, "b")}})
    assert task.build().models["b"].accuracy == sound
    assert run("diagnose").exit_code == 0


def test_awkward_class_names_survive_the_printed_lines(task):
    names = ["no", "001", "a: *b*, [c]", 'it\'s "d" # e', "<f> & `g`", "ü_ñ\\"]
    task.rows.assign(label=np.array(names)[task.truth]).to_csv("rows.csv", index=False)
    np.save("b.npy", np.roll(task.logits["b"], 1, axis=1))
    task.write(labels=names)
    assert suggested(run("diagnose"), "b") == {"labels": names[-1:] + names[:-1]}


def test_an_adapter_with_a_rolled_head_is_diagnosed_from_its_folder(task):
    sound = tiny.adapter("qwen2", classes=6)
    folder = tiny.copy(sound, task)
    # Labelling the rows with the model's own predictions makes a random model a perfect one.
    texts = task.rows.text.str[-24:]
    predictions = tiny.plain_logits(sound, texts, 20, classes=6).argmax(1)
    task.rows.assign(text=texts, label=np.array(task.labels)[predictions]).to_csv("rows.csv", index=False)
    tiny.edit_weights(
        folder, lambda saved: {key: weight.roll(2, 0) if "score" in key else weight for key, weight in saved.items()}
    )
    options = ["--data", "rows.csv", "--labels", "labels.json", "--max-length", 20, "--base", tiny.base("qwen2")]
    result = run("diagnose", "model", *options)
    assert "shifted by 2" in result.output
    tiny.write(task, {"checkpoint": "model", "max_length": 20, **suggested(result, "model")})
    assert task.build().models["a"].accuracy == 1


def test_one_model_of_a_spec_with_files(task):
    task.write(models={"a": {"predictions": "gone.npy"}, "b": {"predictions": "b.npy"}})
    assert run("diagnose", "--model", "b", "--out", "found").exit_code == 0
    assert json.loads((task.folder / "found/diagnosis.json").read_text())["health"]["b"]["signature"] == "healthy"
    assert "is healthy" in (task.folder / "found/diagnosis.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["b.npy"], "add --data"),
        (["--model", "c"], "no model 'c'"),
        (["--data", "rows.csv"], "A spec takes only"),
        (["memo.yaml", "--max-length", 8], "A spec takes only"),
        (["b.npy", "--data", "rows.csv"], "labels"),
        (["b.npy", "--data", "gone.csv"], "does not exist"),
        (["b.npy", "--data", "rows.csv", "--max-length", 0], "max_length"),
    ],
)
def test_unusable_arguments_exit_2(task, arguments, says):
    result = run("diagnose", *arguments)
    assert result.exit_code == 2
    assert says in result.output
