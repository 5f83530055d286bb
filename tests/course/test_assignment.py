"""An assignment is a file. The second bundled one compares several models."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

import reportgen
from reportgen.locations import ASSETS
from reportgen.output.names import HOMEWORK, LAB
from tests.course import notebooks, student
from tests.course.conftest import WEEK_4
from tests.course.test_grade import page
from tests.tasks import run

CLASSES = [f"intent {name}" for name in "abcdefgh"]
SKILLS = {"tf-idf": 1.2, "minilm": 2.6, "small bert": 2.0, "setfit": 1.6}
ANSWERS = ["MiniLM has the highest macro F1, and setfit beats tf-idf overall.", "They share none.", "Ship minilm."]


@pytest.fixture(scope="module")
def shortlist(tmp_path_factory):
    rng, out = np.random.default_rng(0), tmp_path_factory.mktemp("shortlist")
    truth = rng.integers(len(CLASSES), size=900)
    logits = {name: rng.standard_normal((900, 8)) + skill * np.eye(8)[truth] for name, skill in SKILLS.items()}
    reportgen.compare(truth, logits, labels=CLASSES).save(out, ["json"])
    rows, lines = [], []
    for name, values in logits.items():
        said, scores = values.argmax(axis=1), f1_score(truth, values.argmax(axis=1), average=None)
        figures = accuracy_score(truth, said), scores.mean(), student.ece(values, truth)
        rows.append({"model": name} | dict(zip(["accuracy", "macro F1", "ECE"], figures, strict=True)))
        lines += [
            f"Weakest classes of {name}",
            *(f"  F1 {scores[index]:.3f}  {CLASSES[index]}" for index in scores.argsort()[:3]),
        ]
    return out, pd.DataFrame(rows).round(4), "\n".join(lines)


def book(table, lines, answers=ANSWERS):
    cells = [notebooks.prose("# From a shortlist to one model"), notebooks.code("", table), notebooks.code("", lines)]
    cells += [
        notebooks.prose(f"## Question {letter}\nWhy?\n\nAnswer: {text}")
        for letter, text in zip("ABC", answers, strict=True)
    ]
    return notebooks.exported(notebooks.of_cells(cells))


def test_several_models_are_graded_from_the_file_alone(shortlist, course, grade, tmp_path):
    reference, table, lines = shortlist
    files = {
        "ann.html": book(table, lines),
        "bob.html": book(table.rename(columns={"macro F1": "macro_f1"}).to_string(index=False), lines),
        "cy.html": book(table.set_index("model"), lines, ["Small BERT has the best accuracy.", *ANSWERS[1:]]),
        "di.html": book(table.assign(accuracy=table.accuracy + 0.01), lines),
        "ed.ipynb": notebooks.notebook(["Text."] * 5, notebooks.printed(course.homework, course.lab)),
    }
    _, rows = grade(student.hand_in(tmp_path / "class", files), "--assignment", "shortlist", reference=reference)
    assert {name: (row["outcome"], row["matching"]) for name, row in rows.items()} == {
        "ed": ("other_assignment", "0"),
        "cy": ("contradicted", "36"),
        "di": ("differs", "32"),
        "ann": ("matches", "36"),
        "bob": ("matches", "36"),
    }
    assert (rows["ann"]["claims_confirmed"], rows["ann"]["mark Weak classes (of 3)"]) == ("1", "")
    assert "Every other model is shown to be worse" in page(tmp_path, "answer-key.html").get_text()


def test_week_4_refuses_a_reference_of_several_models(shortlist, course, tmp_path):
    result = run("grade", shortlist[0], course.reference, "--out", tmp_path)
    assert result.exit_code == 2 and "--assignment" in result.output


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("points: 4", "piont: 4", "points"),
        ("overall.ece", "overall.ecee", "overall.ece"),
        ("{worst.f1}", "{f1}", "is no figure"),
        ("title: Choice", "title: Ranking", "same title"),
    ],
)
def test_a_mistake_in_an_assignment_is_named(shortlist, tmp_path, old, new, says):
    text = (ASSETS / "assignments/shortlist.yaml").read_text(encoding="utf-8")
    (tmp_path / "own.yaml").write_text(text.replace(old, new), encoding="utf-8")
    result = run("grade", shortlist[0], shortlist[0], "--assignment", tmp_path / "own.yaml", "--out", tmp_path / "out")
    assert result.exit_code == 2 and "own.yaml" in result.output and says in " ".join(result.output.split())


def test_the_output_folder_knows_the_files_that_week_4_writes():
    assert list(WEEK_4.files) == [HOMEWORK, LAB]
