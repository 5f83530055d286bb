import json

import numpy as np
import pandas as pd
import pytest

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
