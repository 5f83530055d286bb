"""Figures from printed outputs, a platform's zip, and a class as it is really handed in."""

import io
import json
import zipfile

import pandas as pd
import pytest

from reportgen.grading import folders, notebook
from tests.course import notebooks, student
from tests.course.student import HOMEWORK, hand_in
from tests.course.test_grade import page
from tests.tasks import ROOT

FORMS = {
    "work.ipynb": json.dumps,
    "lab.html": notebooks.exported,
    "classic.html": lambda book: notebooks.exported(book, "classic"),
}


@pytest.fixture
def outputs(course):
    return notebooks.printed(course.homework, course.lab)


@pytest.fixture
def written(course):
    return student.answers(course.homework, course.lab)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("show", [None, pd.DataFrame, pd.DataFrame.to_string, lambda table: table.iloc[::-1, ::-1]])
def test_a_notebook_alone_gives_its_printed_figures(course, mark, outputs, written, name, show):
    outputs[1] = show(pd.DataFrame(course.homework["slice_table"])) if show else outputs[1]
    graded = mark(FORMS[name](notebooks.notebook(written, outputs)), name=name)
    assert (graded.outcome, len(graded.marks)) == ("matches", 101)


@pytest.mark.parametrize("slip", student.SLIPS)
def test_each_slip_is_named_from_the_print(course, mark, written, slip):
    outputs = notebooks.printed(student.homework(course.task, 5, slip), course.lab)
    assert mark(notebooks.notebook(written, outputs), name="a.ipynb").slips == [slip]


def test_a_cell_that_was_not_run_is_missing_and_code_is_no_output(mark, outputs, written):
    book = notebooks.notebook(written, outputs[:-1])
    book["cells"].insert(0, notebooks.code(outputs[-1]))
    graded = mark(notebooks.exported(book), name="a.html")
    assert {(mark.key.part, mark.status) for mark in graded.wrong} == {("bootstrap", "missing")}


@pytest.mark.parametrize(
    ("spoil", "outcome"),
    [
        (lambda html: html[: len(html) // 2], "unreadable"),
        (lambda html: html.replace("<body>", "<body>" + "<div>" * 5000), "unreadable"),
        (lambda html: html.replace("<body>", "<body>" + "<i>" * 1_000_000), "unreadable"),
        (lambda html: html.replace("<body>", "<body><h1>Week 3 Homework: LoRA</h1>"), "other_assignment"),
        (lambda html: html.replace("MEMO SECTION 4: A question", "Musings"), "section_missing"),
        (lambda html: html.replace("It leaves out training noise.", "Scaling raised macro F1."), "contradicted"),
        (lambda html: html.encode("utf-16"), "matches"),
    ],
)
def test_what_is_wrong_with_a_notebook_is_its_outcome(grade, tmp_path, outputs, written, spoil, outcome):
    html = spoil(notebooks.exported(notebooks.notebook(written, outputs)))
    result, rows = grade(hand_in(tmp_path, {"ann.html": html}) / "ann.html")
    assert (rows["ann.html"]["outcome"], result.exit_code) == (outcome, outcome != "matches")


@pytest.mark.parametrize(
    ("html", "paragraphs"),
    [
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", ["a | b", "1 | 2"]),
        ("<h3>Slices</h2>One</br>two", ["Slices", "One two"]),
        ("<head><title>Mine</title><body><p>One<!-- note --><p>two", ["One", "two"]),
        ('<pre><span class="n">x</span> <span class="o">&lt;</span> <span class="mi">1</span></pre>', ["x < 1"]),
        ("<?xml version='1.0'?><p>One\ud800</p>", ["One?"]),
    ],
)
def test_careless_html_is_read_as_a_browser_reads_it(html, paragraphs):
    assert [paragraph.text for paragraph in notebook.from_html(html).prose] == paragraphs


def test_a_notebook_on_something_else_gets_its_own_row(grade, tmp_path, outputs, written):
    other = notebooks.of_cells([notebooks.prose("# House prices\n## Results"), notebooks.code("fit()", "RMSE 3.2")])
    files = {"ann.html": notebooks.exported(notebooks.notebook(written, outputs)), "bob.ipynb": other}
    _, rows = grade(hand_in(tmp_path / "class", files))
    assert [(name, row["outcome"]) for name, row in rows.items()] == [("bob", "other_assignment"), ("ann", "matches")]


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["Ann Lee_12_assignsubmission_file_/a.html", "Bø_7_assignsubmission_file/a.html"], ["Ann Lee_12", "Bø_7"]),
        (["Ann_12_assignsubmission_file_/a.html", "Ann_12_assignsubmission_onlinetext_/b.txt"], ["Ann_12"]),
        (["leeann_31_907_week4.html", "rayb_LATE_32_908_work.zip"], ["leeann_31", "rayb_32"]),
        (["Week 4_alee_attempt_2026-10-01-09-00-00_a.html"], ["alee"]),
        (["class/ann.html", "class/bob.html", "__MACOSX/class/._ann.html"], ["ann", "bob"]),
        (["../../ann/a.html", "/bob/a.html", "cy\\a.html"], ["ann", "bob", "cy"]),
    ],
)
def test_a_platforms_zip_is_read_as_it_is_downloaded(grade, tmp_path, outputs, written, names, students):
    html = notebooks.exported(notebooks.notebook(written, outputs))
    content = {".zip": zipped({"work/a.html": html}), ".txt": "Sorry, late."}
    hand_in(tmp_path, {"all.zip": zipped({name: content.get(name[-4:], html) for name in names})})
    result, rows = grade(tmp_path / "all.zip")
    assert (result.exit_code, sorted(rows)) == (0, students)
    assert {path.name for path in tmp_path.iterdir()} == {"all.zip", "graded"}


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"PK\x03\x04 cut off", "damaged"),
        (zipped({"a.html": "<p>"}, zipfile.ZIP_BZIP2), "unusual way"),
        (zipped({"a.zip": zipped({"b.zip": zipped({})})}), "unusual way"),
        (zipped({f"{index}.txt": "" for index in range(11)}), "too many files"),
        (zipped({"a.json": " " * 2001}), "too much"),
    ],
    ids=["cut", "bzip2", "nested twice", "entries", "size"],
)
def test_a_zip_past_its_limits_is_unreadable(grade, tmp_path, monkeypatch, content, says):
    monkeypatch.setattr(folders, "MAX_ENTRIES", 10)
    monkeypatch.setattr(folders, "MAX_UNPACKED", 2000)
    result, rows = grade(hand_in(tmp_path, {"all.zip": content}) / "all.zip")
    assert [row["outcome"] for row in rows.values()] == ["unreadable"] and says in " ".join(result.output.split())


def test_a_printed_figure_must_be_right_beside_a_right_file(course, grade, tmp_path, outputs, written):
    outputs[0] = outputs[0].replace("F1 0.", "F1 1.")
    files = {HOMEWORK: course.homework, "work.ipynb": notebooks.notebook(written, outputs)}
    assert grade(hand_in(tmp_path / "ann", files))[1]["ann"]["differing"] == "2"


def test_the_class_as_it_was_handed_in(shared, grade, tmp_path):
    result, rows = grade(shared / "class/handed-in", reference=ROOT / "out/reference/course")
    assert result.exit_code == 1
    assert [(name, row["outcome"]) for name, row in rows.items()] == [
        ("blank-section", "section_missing"),
        ("wrong-claims", "contradicted"),
        ("interval-90", "differs"),
        *((name, "matches") for name in ("copied", "correct", "own-headings")),
    ]
    assert (rows["blank-section"]["sections_missing"], rows["copied"]["same_text_as"]) == ("4", "correct; own-headings")
    assert rows["interval-90"]["likely_slips"] == "90% interval in place of 95%"
    against = page(tmp_path, "feedback/wrong-claims.html").select(".written .contradicted")
    for words in ("every slice", "improved the decoder", "stays better", "stay in the tail", "excludes zero"):
        assert sum(words in span.get_text() for span in against) == 1
    assert not any(span.select(".known") for span in against)
    assert "own-headings" not in page(tmp_path, "feedback/copied.html").get_text()
