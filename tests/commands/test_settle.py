"""`settle`, from the pool to the verdict, with sheets as people send them back."""

import json
import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from tests.tasks import ROOT, run


class Labelling:
    """A project with a pool whose labels the test knows."""

    def __init__(self, project, skills=(2.0, 2.0), rows=4000, classes=4, **spec):
        self.project, self.out = project, project.folder / "labelling"
        project.task(rows, classes, skills, seed=1)
        self.pool, self.logits = project.rows.assign(id=[f"{index:05}" for index in range(rows)]), project.logits
        self.save_pool()
        project.task(600, classes, skills, **{"data": {"id": "id"}} | spec)

    def save_pool(self):
        self.pool.drop(columns="label").assign(a_says="x").to_csv(self.project.folder / "pool.csv", index=False)
        for name, values in self.logits.items():
            np.save(self.project.folder / f"{name}-pool.npy", values)

    def run(self, budget=200, formats="json", status=0):
        folder = self.project.folder
        files = [f"--predictions={name}={folder / name}-pool.npy" for name in self.logits]
        options = ("--budget", budget, "--out", self.out, "--format", formats)
        result = run("settle", self.project.spec, "--rows", folder / "pool.csv", *files, *options)
        assert result.exit_code == status, result.output
        return result.output

    def sheet(self):
        return pd.read_csv(self.out / "to-label.csv", dtype=str, keep_default_na=False)

    def filled(self):
        sheet = self.sheet()
        return sheet.assign(label=self.pool.set_index("id").label[sheet.id].to_numpy())

    def save(self, sheet, **options):
        sheet.to_csv(self.out / "to-label.csv", index=False, **options)

    def result(self, sheet=None, **options):
        self.save(self.filled() if sheet is None else sheet)
        self.run(**options)
        return json.loads((self.out / "settle.json").read_text())


@pytest.fixture
def job(project):
    job = Labelling(project)
    job.run()
    return job


def test_the_manuals_round_trip(project, monkeypatch):
    job = Labelling(project, skills=(1.8, 2.3), data={})
    for old, new in (("a", "small"), ("b", "large")):
        (project.folder / f"{old}-pool.npy").rename(project.folder / f"{new}-pool.npy")
    project.write(models={"small": {"predictions": "a.npy"}, "large": {"predictions": "b.npy"}})
    monkeypatch.chdir(project.folder)
    command = shlex.split(re.search(r"^reportgen (settle .*)", (ROOT / "docs/settle.md").read_text(), re.M)[1])
    assert "Label the 300 blank lines" in run(*command).output
    sheet = job.sheet()
    assert list(sheet) == ["position", "text", "label", "settle_key"] and set(sheet.label) == {""}
    rows = job.pool.iloc[sheet.position.astype(int)]
    assert sheet.text.tolist() == rows.text.tolist() and abs(np.corrcoef(rows.index, range(300))[0, 1]) < 0.2
    job.save(sheet.assign(label=rows.label.to_numpy()))
    assert "large is the better model" in run(*command).output
    stored = json.loads((job.out / "settle.json").read_text())
    assert (stored["winner"], stored["to_label"], len(job.sheet())) == ("large", 0, 300)
    assert stored["random_labels"] > 600 and (job.out / "settle.pdf").is_file()


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("accuracy", accuracy_score),
        ("macro_f1", lambda *both: f1_score(*both, average="macro")),
        ("balanced_accuracy", balanced_accuracy_score),
        ("f1", lambda *both: f1_score(*both, labels=[1], average="macro")),
    ],
)
def test_with_every_row_labelled_the_gap_is_exact(project, metric, score):
    job = Labelling(project, rows=500, decision={"metric": metric, "positive": "class baly"})
    job.run(budget=500)
    truth = job.pool.label.map(project.labels.index)
    gap = score(truth, job.logits["b"].argmax(axis=1)) - score(truth, job.logits["a"].argmax(axis=1))
    result = job.result()
    assert [result["gap"], *result["ci"]] == pytest.approx([gap] * 3, abs=1e-6)
    assert (result["verdict"], result["state"]) == ("inconclusive", "out_of_rows")
    assert (len(job.sheet()) < 200) == (metric == "accuracy")


def test_an_open_question_gets_new_rows_for_five_looks(job):
    sizes = [
        (result["look"], result["state"], len(job.sheet())) for result in (job.result(budget=30) for _ in range(6))
    ]
    assert sizes == [*((look, "open", 200 + 30 * look) for look in range(1, 5)), *[(5, "out_of_looks", 320)] * 2]
    assert job.sheet().id.is_unique and (job.out / "to-label.round-4.csv").is_file()


def test_running_again_without_labels_changes_nothing_and_takes_no_look(job):
    assert "Label the 200 blank" in job.run() and not (job.out / "settle.json").exists()
    first, sheet = job.result(), (job.out / "to-label.csv").read_bytes()
    job.run()
    assert json.loads((job.out / "settle.json").read_text()) == first and first["to_label"] == 200
    assert (job.out / "to-label.csv").read_bytes() == sheet


def test_a_spreadsheet_may_sort_reformat_and_add_to_it(project):
    clean, other = Labelling(project), Labelling(project)
    other.out = project.folder / "other"
    clean.run(), other.run()
    sheet = other.filled().sort_values("text")
    sheet = sheet.assign(id=sheet.id.astype(int), label=sheet.label.str.upper() + " ", mine="=odd; note")
    other.save(sheet.iloc[:, ::-1].rename(columns={"label": "Label"}), sep=";", lineterminator="\r\n")
    other.run()
    assert json.loads((other.out / "settle.json").read_text()) == clean.result()
    again = other.sheet()
    assert (
        again.mine.tolist() == ["'=odd; note"] * 200 + [""] * 200 and again.Label[:200].tolist() == sheet.label.tolist()
    )
    assert set(again.id) == set(clean.sheet().id)


def test_labels_outlive_their_lines_and_ids_alone_are_enough(job):
    first = job.result(job.filled()[["id", "label"]])
    (job.out / "to-label.csv").unlink()
    job.run()
    assert json.loads((job.out / "settle.json").read_text()) == first and (job.sheet().label != "").sum() == 200


def test_skipped_rows_cannot_make_a_winner(job):
    sheet = job.filled()
    says = {
        name: np.array(job.project.labels)[values.argmax(axis=1)][sheet.id.astype(int)]
        for name, values in job.logits.items()
    }
    favours_a = np.flatnonzero((says["a"] == sheet.label) & (says["b"] != sheet.label))[:45]
    partly = job.result(sheet.assign(label=sheet.label.mask(sheet.index.isin(favours_a), "")))
    whole = job.result(job.sheet().assign(label=[*sheet.label, *[""] * 200]))
    assert (partly["skipped"], partly["winner"], whole["look"]) == (45, None, 1)
    assert partly["ci"][0] < whole["ci"][0] < whole["gap"] < partly["gap"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sheet: sheet.assign(label=["clas ban", *sheet.label[1:]]), "'clas ban'. Did you mean 'class ban'"),
        (lambda sheet: pd.concat([sheet, sheet[:1].assign(label="other")]), "two labels"),
        (lambda sheet: sheet.assign(id=sheet.id.sort_values().to_numpy()), "Sort all columns together"),
        (lambda sheet: sheet.drop(columns="label"), "lost its column 'label'"),
    ],
)
def test_a_faulty_sheet_is_refused_and_left_alone(job, spoil, message):
    job.save(spoil(job.filled()))
    saved = (job.out / "to-label.csv").read_bytes()
    assert message in job.run(status=2) and (job.out / "to-label.csv").read_bytes() == saved


@pytest.mark.parametrize("change", ["pool", "answers", "confidence", "metric", "plan"])
def test_a_change_between_rounds_is_refused(job, change):
    job.save(job.filled())
    job.pool.loc[0, "text"] += "!" * (change == "pool")
    job.logits["b"] = {"answers": job.logits["b"][::-1], "confidence": 2 * job.logits["b"]}.get(change, job.logits["b"])
    job.save_pool()
    job.project.write(data={"id": "id"}, decision={"metric": "accuracy"} if change == "metric" else None)
    if change == "plan":
        (job.out / "settle-plan.json").unlink()
    words = {"pool": "The pool", "metric": "`decision.metric`", "plan": "no settle-plan.json"}
    assert words.get(change, "The predictions of") in job.run(status=2)


@pytest.mark.parametrize("form", ["the sheet", "its rows", "among others"])
def test_chosen_rows_do_not_pass_as_a_table_to_score(job, form):
    sheet = job.filled()
    table = {"the sheet": sheet, "its rows": sheet[["text", "label"]], "among others": job.pool[:2000]}[form]
    table.assign(a=table.label, b=table.label.sample(frac=1, random_state=0).to_numpy()).to_csv(
        job.project.folder / "new.csv"
    )
    models = {name: {"predictions": {"path": "new.csv", "prediction": name}} for name in "ab"}
    job.project.write(data={"eval": "new.csv"}, models=models)
    if form == "among others":
        assert job.project.build().data.rows == 2000
    else:
        assert "no random sample" in job.project.refusal()


def test_too_few_groups_and_other_metrics_are_refused(project):
    assert "too few independent" in Labelling(project, data={"group": "region"}).run(status=2)
    assert "cannot estimate recall" in Labelling(project, decision={"metric": "recall", "positive": "class ban"}).run(
        status=2
    )


def test_an_inconclusive_memo_gives_both_costs(project):
    memo = project.task(rows=1000, skills=(2.5, 2.5)).build(["md"])
    noise = memo.noise_floor
    assert noise.verdict == "inconclusive" and noise.chosen_labels_needed < noise.rows_needed / 2
    advice = f"about {noise.chosen_labels_needed:,} if the tool `reportgen settle` picks"
    assert advice in (project.out / "memo.md").read_text()


def test_a_second_labellers_blanks_erase_nothing_and_a_correction_keeps_the_earlier_label(job):
    filled = job.filled()
    job.save(filled.assign(label=filled.label.where(filled.index < 120, "")))
    job.run()
    second = filled.assign(label=filled.label.where(filled.index >= 120, ""))
    second.loc[0, "label"] = other = next(label for label in job.project.labels if label != filled.label[0])
    assert job.result(second)["labels"] == 200 and job.sheet().label[:200].tolist() == [other, *filled.label[1:]]
    assert json.loads((job.out / "settle-plan.json").read_text())["corrected"] == {"0": [filled.label[0]]}


@pytest.mark.parametrize("keys", ["its own", "those of 0.2.0"])
def test_another_pools_sheet_is_refused(job, keys):
    march = job.filled()
    march = march if keys == "its own" else march.assign(settle_key=march.settle_key.str.partition("-")[0])
    job.pool, job.out = job.pool.assign(id="x" + job.pool.id, text=job.pool.text + "!"), job.out.with_name("april")
    job.save_pool()
    job.run()
    job.save(march)
    assert "another plan" in job.run(status=2) and job.sheet().equals(march)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("killed_at", ["settle-plan.json", "to-label.csv"])
def test_a_kill_between_the_plan_and_the_sheet_loses_no_label(job, killed_at):
    job.save(job.filled())
    script = (
        "import os; from pathlib import Path; from reportgen.commands import app; step = Path.replace\n"
        f"Path.replace = lambda old, new: os.kill(os.getpid(), 9) if new.name == {killed_at!r} else step(old, new)"
        "\napp()"
    )
    files = [f"--predictions={name}={name}-pool.npy" for name in "ab"]
    command = [
        sys.executable,
        "-c",
        script,
        "settle",
        "memo.yaml",
        "--rows=pool.csv",
        *files,
        "--out=labelling",
        "--format=json",
    ]
    assert subprocess.run(command, cwd=job.project.folder).returncode == -9
    job.run()
    assert job.result()["labels"] == 400


def test_what_is_typed_while_the_note_is_made_is_kept(job, monkeypatch):
    from reportgen.workflows import settle

    make = settle.note_files
    monkeypatch.setattr(settle, "note_files", lambda *all: job.save(job.sheet().assign(late="yes")) or make(*all))
    job.result()
    assert job.sheet().late.tolist() == ["yes"] * 200 + [""] * 200


def test_a_sheet_with_only_its_texts_and_labels_sorted_is_refused(job):
    sheet = job.filled()
    sheet[["text", "label"]] = sheet.sort_values("text")[["text", "label"]].to_numpy()
    job.save(sheet)
    assert "Sort all columns" in job.run(status=2)


def test_a_count_under_the_labels_is_no_label(job):
    filled = job.filled()
    job.result(pd.concat([filled, pd.DataFrame({"label": ["=COUNTA(C2:C201)"]})]))
    assert job.sheet().label[:201].tolist() == [*filled.label, "=COUNTA(C2:C201)"]
