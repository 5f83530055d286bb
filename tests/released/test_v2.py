"""What 0.2.0 stored opens whole."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reportgen
from tests.released.stored import digest_of, leaves, stored
from tests.tasks import run

V2 = Path(__file__).with_name("v2")


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def inside(tmp_path, monkeypatch):
    return lambda name: monkeypatch.chdir(shutil.copytree(V2 / name, tmp_path / name))


def test_the_files_are_as_they_were_written():
    assert digest_of(V2) == "0c352150280365ddd8bc19b8401ddb06c7578e26b2df3b8d3c6c99da0b35c005"


@pytest.mark.parametrize("path", sorted(V2.glob("memos/*.json")), ids=lambda path: path.stem)
def test_a_memo_keeps_every_value_and_renders(path, tmp_path):
    assert run("render", path, "--out", tmp_path, "--format", "html,json,md,csv,charts").exit_code == 0
    before, after = leaves(stored(path)), leaves(stored(tmp_path / "memo.json"))
    assert {place: after.get(place, "lost") for place in before} == before
    assert 'id="summary"' in (tmp_path / "memo.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("folder", sorted(V2.glob("policies/*")), ids=lambda folder: folder.name)
def test_a_policy_gives_the_predictions_that_it_gave(folder):
    policy, wanted = reportgen.Policy.load(folder), pd.read_csv(folder / "predictions.csv")
    files = {name: next(folder.glob(f"{name}.*")) for name in policy.models}
    scores = {name: np.load(path) if path.suffix == ".npy" else pd.read_csv(path) for name, path in files.items()}
    answers = policy.apply(scores, read(folder / "texts.csv").text if policy.needs_texts else None)
    assert answers.prediction.tolist() == wanted.prediction.tolist()
    assert answers.accepted.tolist() == wanted.accepted.tolist()
    assert answers.confidence.tolist() == pytest.approx(wanted.confidence.tolist(), abs=1e-6)


def test_a_project_keeps_its_figures_tags_policy_and_opening(inside):
    inside("project")
    before, policy = reportgen.Memo.load("out/memo.json"), reportgen.Policy.load("out/policy")
    typed = read("out/disagreements.csv").query("tag != ''")[["id", "tag", "note"]]
    memo = reportgen.build(formats=["json", "md"])
    assert [model.accuracy for model in memo.models.values()] == [model.accuracy for model in before.models.values()]
    assert (memo.test.state, memo.chosen) == ("opened", before.chosen)
    assert read("out/disagreements.csv").query("tag != ''")[["id", "tag", "note"]].equals(typed) and len(typed) == 5
    assert reportgen.Policy.load("out/policy").rules == policy.rules
    Path("memo.yaml").write_text(Path("memo.yaml").read_text().replace("export: true", "export: false"))
    shutil.copytree(V2 / "project/out", "out", dirs_exist_ok=True)
    reportgen.build(formats=["json"])
    assert read("out/disagreements.csv").query("tag != ''")[["id", "tag", "note"]].equals(typed)


def test_a_round_of_labelling_is_finished(inside):
    inside("settle")
    command = "settle memo.yaml --rows pool.csv --predictions a=a-pool.npy --predictions b=b-pool.npy --out labelling"
    command = [*command.split(), "--format", "json"]
    assert "Label the 40 blank" in run(*command).output
    sheet = read("labelling/to-label.csv")
    sheet["label"] = sheet.id.map(read("pool-labels.csv").set_index("id").label)
    sheet.assign(id=sheet.id.astype(int)).to_csv("labelling/to-label.csv", index=False)
    assert run(*command).exit_code == 0
    wanted, result = leaves(stored(Path("second-look.json"))), leaves(stored(Path("labelling/settle.json")))
    assert {place: result[place] for place in wanted} == pytest.approx(wanted)
    assert read("labelling/to-label.csv").note[3] == "hard one"


def test_an_assignment_grades_and_its_gradebook_keeps_its_marks(inside):
    inside("grading")
    for _ in range(2):
        assert run("grade", "reference.json", "class", "--assignment", "assignment.yaml", "--out", "graded").exit_code
        book = read("graded/gradebook.csv").set_index("submission").sort_index()
        assert book[["mark Ranking (of 4)", "comment", "late", "differing"]].to_numpy().tolist() == [
            ["3", "likely_slips: see me", "", "0"],
            ["4", "", "2 days", "0"],
            ["1,5", "Très proche", "", "2"],
        ]
