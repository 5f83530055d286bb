import json

import numpy as np
import pandas as pd
import pytest

from reportgen import InputError
from reportgen.spec import load_spec
from tests.tasks import run


@pytest.fixture
def folder(project, monkeypatch):
    project.task(rows=80).spec.unlink()
    monkeypatch.chdir(project.folder)
    return project.folder


def test_the_spec_that_init_writes_builds(project, folder):
    project.rows.rename(columns={"text": 'What "they" said: #1', "label": "Topic"}).to_csv("my rows.csv", index=False)
    (folder / "labels.json").write_text(json.dumps(project.labels))
    assert "Before it builds" not in run("init", "my rows.csv", "a.npy", "b.npy").output
    data, memo = load_spec(project.spec).data, project.build()
    assert (data.text, data.label, data.id) == (('What "they" said: #1',), "Topic", "id")
    assert memo.models["b"].accuracy == np.mean(project.logits["b"].argmax(axis=1) == project.truth)
    assert "region" in memo.slices.axes


def test_a_spec_in_another_folder_and_files_of_one_name(project, folder):
    for name in ("old", "new"):
        (folder / name).mkdir()
        pd.DataFrame({"prediction": project.rows.label}).to_csv(f"{name}/answers.csv", index=False)
    run("init", "rows.csv", "old/answers.csv", "new/answers.csv", "--spec", "new/memo.yaml")
    assert run("build", "new/memo.yaml", "--format", "json").exit_code == 0
    assert list(load_spec(folder / "new/memo.yaml").models) == ["first", "second"]


def test_init_says_what_is_missing_and_overwrites_nothing(project, folder):
    first = run("init", "rows.csv", "a.npy", "b.npy")
    assert (first.exit_code, "Add `labels`" in first.output) == (0, True)
    project.spec.write_text("mine")
    for arguments in (["rows.csv", "a.npy", "b.npy"], ["--example", "."], ["rows.csv"]):
        assert run("init", *arguments).exit_code == 2
    assert project.spec.read_text() == "mine"


def test_the_example_is_copied_with_all_that_it_names(tmp_path):
    assert run("init", "--example", tmp_path / "demo").exit_code == 0
    spec = load_spec(tmp_path / "demo/memo.yaml")
    adapters = [spec.folder / model.checkpoint[0] / "adapter_model.safetensors" for model in spec.models.values()]
    for path in (spec.data.eval.path, spec.data.train_counts, spec.labels.path, *adapters):
        assert path.is_file()
        assert path.is_relative_to(tmp_path)


def initialised(project, *files):
    """The spec that `init` writes, which must build, and what it said."""
    said = run("init", *files).output
    assert "Before it builds" not in said, said
    return load_spec(project.spec), project.build(), said


def test_the_label_is_the_column_that_the_predictions_follow(project, folder):
    rng = np.random.default_rng(1)
    others = {
        "label": [f"Item {index}" for index in range(80)],
        "class": rng.integers(4, size=80),
        "target": rng.random(80),
    }
    pd.DataFrame({"city_code": rng.integers(4, size=80), "Ergebnis": project.truth, **others}).to_csv(
        "t.csv", index=False
    )
    spec, memo, said = initialised(project, "t.csv", "a.npy", "b.npy")
    assert spec.data.label == "Ergebnis" and "Took 'Ergebnis' for the label (4 values), which the predictions" in said
    assert memo.models["b"].accuracy == np.mean(project.logits["b"].argmax(axis=1) == project.truth)


@pytest.mark.parametrize("headers", [("bert", "gpt"), ("pred_bert", "pred_gpt")])
@pytest.mark.parametrize("files", [["all.csv", "all.csv"], ["all.csv", "all.csv", "all.csv"], ["rows.csv", "own.csv"]])
def test_a_file_with_a_column_for_each_model(project, folder, headers, files):
    predictions = [np.array(project.labels)[logits.argmax(axis=1)] for logits in project.logits.values()]
    project.rows.assign(**dict(zip(headers, predictions, strict=True))).to_csv("all.csv", index=False)
    pd.read_csv("all.csv")[["id", *headers]].to_csv("own.csv", index=False)
    _, memo, said = initialised(project, *files)
    assert [(name, scores.accuracy) for name, scores in memo.models.items()] == [
        (name, np.mean(predicted == project.rows.label))
        for name, predicted in zip(["bert", "gpt"], predictions, strict=True)
    ]
    assert f"for a model: {headers[0]!r}, {headers[1]!r}." in said


def test_files_in_another_order_are_joined(project, folder):
    rows = project.rows.rename(columns={"id": "ticket"})
    rows.to_csv("rows.csv", index=False)
    rows[["ticket"]].assign(prediction=rows.label)[::-1].to_csv("m.csv", index=False)
    spec, memo, _ = initialised(project, "rows.csv", "m.csv")
    assert (spec.data.id, memo.models["m"].accuracy) == ("ticket", 1)


@pytest.mark.parametrize("mark", ["\u2028", "\u2029", "\x85", "\n"])
def test_a_header_cannot_break_out_of_a_comment(project, folder, mark):
    header = f"shift{mark}quotes: true #"
    project.rows.assign(label=project.truth, **{header: ["early", "late"] * 40}).to_csv("rows.csv", index=False)
    assert not initialised(project, "rows.csv", "a.npy")[0].quotes and "shift" in project.spec.read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize("rare", ["alarm", "urgent"])
def test_scores_with_no_names_get_the_order_that_fits_the_labels(project, folder, rare):
    is_rare, rng = project.truth == 0, np.random.default_rng(0)
    scores = {name: 1 / (1 + np.exp(2 - 4 * is_rare + rng.normal(size=80))) for name in ("old", "new")}
    pd.DataFrame({"label": np.where(is_rare, rare, "other"), **scores}).to_csv("all.csv", index=False)
    spec, memo, said = initialised(project, "all.csv", "all.csv")
    assert spec.labels.names == ("other", rare) and "which fits the labels" in said
    assert memo.models["new"].accuracy == np.mean((scores["new"] > 0.5) == is_rare)


def test_a_header_outweighs_a_weak_label_that_the_model_follows(project, folder):
    rng = np.random.default_rng(0)
    truth = rng.choice(project.labels, 400)
    weak = np.where(rng.random(400) < 0.5, rng.choice(project.labels, 400), truth)
    pd.DataFrame({"rule_based": weak, "gold_label": truth}).to_csv("val.csv", index=False)
    pd.DataFrame({"pred": weak}).to_csv("m.csv", index=False)
    run("init", "val.csv", "m.csv")
    assert project.build().models["m"].accuracy == np.mean(weak == truth)


def test_replies_beside_true_labels_that_are_called_answer(project, folder):
    truth, other = np.tile(["billing", "refund", "tech"], 100), np.tile(["billing", "refund", "refund"], 100)
    replies = [f"Reason {index}.\nFinal answer: {label}" for index, label in enumerate(other)]
    rows = pd.DataFrame({"answer": truth, "brief": [f"{label.title()}." for label in other[::-1]], "long": replies})
    rows.to_csv("val.csv", index=False)
    run("init", "val.csv", "val.csv")
    accuracies = {name: model.accuracy for name, model in project.build().models.items()}
    assert accuracies == pytest.approx({"brief": 1 / 3, "long": 2 / 3})
    with pytest.raises(InputError, match="name the column of answers"):
        project.write(
            data={"eval": "val.csv", "label": "answer"}, labels=None, models={"m": {"predictions": "val.csv"}}
        ).build()
