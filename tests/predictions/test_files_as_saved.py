"""Files that other tools write: each is read rightly, or refused with a fix that leads to the right figures."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import softmax

from tests.tasks import ROOT, run
from tests.test_doors import FILES


@pytest.fixture
def task(project):
    project.task(sections=["calibration"], slices=[])
    project.shares = softmax(project.logits["a"].astype(float), axis=1)
    project.said = np.array(project.labels)[project.shares.argmax(axis=1)]
    project.accuracy = np.mean(project.said == project.rows.label)
    return project


def read(task, file, **spec):
    return task.write(models={"m": {"predictions": file}}, sections=["calibration"], **spec)


@pytest.mark.parametrize("mark", ["-", "?", "1:?", "—"])
def test_a_sign_for_no_label_is_no_class(task, mark):
    task.rows.assign(label=task.rows.label.mask(task.rows.index < 30, mark)).to_csv(
        task.folder / "rows.csv", index=False
    )
    memo = task.build()
    assert (memo.data.rows, memo.data.classes, memo.data.reading.no_label) == (270, 4, [mark])


@pytest.mark.parametrize("classes", [["-", "+", "0"], ["-", "spam"], ["?", "yes", "no"]])
def test_a_sign_that_a_model_predicts_is_a_class(project, classes):
    pd.DataFrame({"label": classes * 40, "m": classes * 39 + classes[::-1]}).to_csv(
        project.folder / "rows.csv", index=False
    )
    data = read(project, {"path": "rows.csv", "prediction": "m"}).build().data
    assert (data.rows, data.classes) == (40 * len(classes), len(classes))


def test_ludwigs_named_columns_outrank_its_list(task):
    named = {f"label_probabilities_{name}": task.shares[:, index] for index, name in enumerate(task.labels)}
    columns = {"label_predictions": task.said, "label_probabilities": task.shares[:, ::-1].tolist(), **named}
    pd.DataFrame(columns).assign(label_probability=task.shares.max(axis=1)).to_csv(task.folder / "m.csv", index=False)
    wanted = task.build().calibration.models["a"].nll
    for labels in (task.labels, None):
        assert read(task, "m.csv", labels=labels).build().calibration.models["m"].nll == pytest.approx(wanted)


def test_mlr3s_response_is_the_prediction(task):
    pd.DataFrame({"row_ids": range(1, 301), "truth": task.rows.label, "response": task.said}).to_csv(
        task.folder / "m.csv", index=False
    )
    assert read(task, "m.csv").build().models["m"].accuracy == task.accuracy


def test_texts_in_a_nested_field_show_another_order_and_the_fix_works(task):
    lines = [
        json.dumps({"instance": {"text": text}, "prediction": {"displayNames": task.labels, "confidences": shares}})
        for text, shares in zip(task.rows.text, task.shares.tolist(), strict=True)
    ]
    (task.folder / "m.jsonl").write_text("\n".join(lines[::-1]))
    assert "`id: text` under `data` and {path: m.jsonl, id: instance.text}" in read(task, "m.jsonl").refusal()
    memo = read(task, {"path": "m.jsonl", "id": "instance.text"}, data={"id": "text"}).build()
    assert memo.models["m"].accuracy == task.accuracy


def test_the_nested_paths_that_a_refusal_names_give_the_figures(project):
    shutil.copy(ROOT / "tests/cases/label_studio_export/export.json", project.folder)
    label, answer = (f"{part}.0.result.0.value.choices.0" for part in ("annotations", "predictions"))
    assert answer in read(project, "export.json", data={"eval": "export.json", "label": label}).refusal()
    memo = read(project, {"path": "export.json", "prediction": answer}, data={"eval": "export.json", "label": label})
    assert memo.build().models["m"].accuracy == 0.76


@pytest.mark.parametrize("above", [[], ["Loading the model"], ["Loading the model", "", "done in 3 s, on cpu"]])
@pytest.mark.parametrize("name", ["m.txt", "output"])
def test_lines_above_the_predictions_and_no_extension(task, above, name):
    (task.folder / name).write_text("\n".join([*above, *task.said]) + "\n")
    assert read(task, name).build().models["m"].accuracy == task.accuracy


def test_a_last_line_too_many_is_not_blamed_on_a_header(task):
    (task.folder / "m.txt").write_text("\n".join([*task.said, "accuracy 0.8"]))
    message = read(task, "m.txt").refusal()
    assert "last line" in message and "header: true" not in message


@pytest.mark.parametrize("identified", [True, False])
def test_stacked_models_are_refused_and_a_column_of_sources_is_not(task, identified):
    rows = task.rows[["id", "label"] if identified else ["label"]].assign(prediction=task.said)
    pd.concat([rows.assign(model="v1"), rows.assign(model="v2")]).to_csv(task.folder / "rows.csv", index=False)
    assert "once for each 'model'" in read(task, "rows.csv").refusal()
    rows.assign(model=["v1", "v2"] * 150).to_csv(task.folder / "rows.csv", index=False)
    assert task.build().models["m"].accuracy == task.accuracy


def arrow_stream(frame, path):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table, max_chunksize=100)


@pytest.mark.parametrize("kind", [".csv.zst", ".csv.zip", ".jsonl.gz", ".json", ".parquet", ".xlsx", ".arrow"])
@pytest.mark.parametrize("lost", [8, 2000])
def test_a_file_that_is_cut_off_is_refused(task, kind, lost):
    path = task.folder / f"rows{kind}"
    FILES.get(kind, arrow_stream)(task.rows.assign(prediction=task.said), path)
    read(task, path.name, data={"eval": path.name}).build()
    path.write_bytes(path.read_bytes()[:-lost])
    assert path.name in task.refusal()


def test_a_negative_id_stays_a_number(task):
    task.rows.assign(id=-np.arange(1, 301)).to_csv(task.folder / "rows.csv", index=False)
    task.write(data={"id": "id"}, disagreements={"export": True}).build(["rows", "policy"])
    files = [f"--predictions={name}={task.folder / name}.npy" for name in "ab"]
    run("apply", task.out / "policy", "--rows", task.folder / "rows.csv", *files, "--out", task.out)
    for name in ("rows.csv", "disagreements.csv", "answers.csv"):
        assert (pd.read_csv(task.out / name).id < 0).all()


def test_piped_output_is_utf_8_whatever_the_code_page(task):
    command = [sys.executable, "-m", "reportgen", "build", "--format", "json"]
    done = subprocess.run(command, cwd=task.folder, env=os.environ | {"PYTHONIOENCODING": "cp437"}, capture_output=True)
    assert "labels from “label”" in done.stdout.decode()
