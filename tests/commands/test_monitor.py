import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from tests.tasks import ROOT, draw_logits, draw_texts, draw_truth, run


def monitor(project, skill, *options, rows=800, columns=False):
    project.task(rows=2000, skills=(2.5, 2.5)).build()
    rng = np.random.default_rng(7)
    truth, frame = draw_truth(rows, 4, rng), pd.DataFrame({"text": [f"XXXX {text}" for text in draw_texts(rows, rng)]})
    for name in "ab":
        np.save(project.folder / f"new-{name}.npy", logits := draw_logits(truth, 4, rng, skill))
        if columns:
            frame[name] = np.array(project.labels)[logits.argmax(1)]
        else:
            options += ("--predictions", f"{name}={project.folder / f'new-{name}.npy'}")
    frame.to_csv(project.folder / "new.csv", index=False)
    files = ("--memo", project.out / "memo.json", "--rows", project.folder / "new.csv", "--out", project.out)
    return run("monitor", project.spec, *files, *options)


@pytest.mark.parametrize(("skill", "status"), [(2.5, 0), (3.5, 0), (1.7, 1)])
@pytest.mark.parametrize("columns", [False, True])
def test_only_a_rise_in_disagreement_raises_the_alarm(project, skill, status, columns):
    result = monitor(project, skill, "--format", "json", columns=columns)
    assert (result.exit_code, "fools both models alike" in result.output) == (status, True)


def test_the_note_is_one_page_with_the_shifts_beside_the_alarm(project):
    monitor(project, 1.7)
    drift = json.loads((project.out / "monitor.json").read_text())
    assert (drift["slices"][0]["within"], drift["slices"][0]["now"] in (0, 1)) == ("redaction", True)
    assert all(change["now"] < change["then"] for change in drift["confidence"])
    (page,) = PdfReader(project.out / "monitor.pdf").pages
    assert "Alarm" in page.extract_text()


def test_too_few_rows_are_refused(project):
    result = monitor(project, 1.7, rows=10)
    assert (result.exit_code, "too few independent rows" in result.output) == (2, True)


def watch(project, rows, *options):
    rows.to_csv(project.folder / "new.csv", index=False)
    files = ("--memo", project.out / "memo.json", "--rows", project.folder / "new.csv", "--out", project.out)
    result = run("monitor", project.spec, *files, *(options or ("--format", "json")))
    assert result.exit_code != 2, result.output
    return result, json.loads((project.out / "monitor.json").read_text())


@pytest.mark.parametrize("reply", ["", "Error 429"])
@pytest.mark.parametrize(("models", "share"), [("ab", 0.9), ("ab", 1.0), ("b", 0.1), ("a", 1.0)])
def test_unparsed_replies_raise_the_alarm_against_a_released_memo(project, reply, models, share):
    shutil.copytree(ROOT / "tests/released/v1/project", project.folder, dirs_exist_ok=True)
    rows = pd.read_csv(project.folder / "test.csv").assign(a=lambda rows: rows.label, b=lambda rows: rows.label)
    rows.loc[rows.index < share * len(rows), list(models)] = reply
    result, drift = watch(project, rows)
    assert (result.exit_code, "blank or off the list" in result.output, f"{share:.1%}" in result.output) == (
        1,
        True,
        True,
    )
    assert {name: (change["then"], change["now"], change["rose"]) for name, change in drift["unanswered"].items()} == (
        dict.fromkeys(models, (0, share, True))
    )


@pytest.mark.parametrize(("every", "status"), [(5, 0), (10, 0), (2, 1)])
def test_the_share_of_blank_replies_is_compared_with_that_on_validation(project, every, status):
    def with_blanks(every):
        predictions = project.rows.label.where(project.rows.index % every > 0, "")
        return project.rows.assign(a=predictions, b=predictions)

    project.task(models={name: {"predictions": {"path": "old.csv", "prediction": name}} for name in "ab"}, sections=[])
    with_blanks(5).to_csv(project.folder / "old.csv", index=False)
    project.build()
    result, drift = watch(project, with_blanks(every), "--format", "json,pdf")
    assert (result.exit_code, drift["disagreement_rose"], drift["unanswered"]["a"]["then"]) == (status, False, 0.2)
    (page,) = PdfReader(project.out / "monitor.pdf").pages
    assert ("failed requests" in " ".join(page.extract_text().split())) == bool(status)


def test_rows_that_are_out_of_scope_are_part_of_the_baseline(project):
    rng = np.random.default_rng(0)
    truth = rng.choice(["x", "y", "z", "oos"], 600)
    predictions = {
        name: np.where((truth == "oos") | (rng.random(600) < 0.1), rng.choice([*"xyz"], 600), truth) for name in "ab"
    }
    pd.DataFrame({"label": truth, **predictions}).to_csv(project.folder / "rows.csv", index=False)
    pd.DataFrame(predictions).to_csv(project.folder / "new.csv", index=False)
    models = {name: {"predictions": {"path": "rows.csv", "prediction": name}} for name in "ab"}
    project.write(data={"eval": "rows.csv"}, models=models, decision={"out_of_scope": "oos"}).build()
    files = ("--memo", project.out / "memo.json", "--rows", project.folder / "new.csv", "--out", project.out)
    result = run("monitor", project.spec, *files, "--format", "json")
    assert (result.exit_code, result.output.count(f"{np.mean(predictions['a'] != predictions['b']):.1%}")) == (0, 2)
