"""The gradebook's order, the same text, and the teacher's marks."""

import csv

import pandas as pd
import pytest

from tests.course import notebooks, student
from tests.course.student import LAB, hand_in
from tests.tasks import WORDS, run

MARK = "mark Slices (of 20)"


def essay(start):
    return [" ".join(WORDS[start + 30 * index :][:30]) for index in range(5)]


def edit(tmp_path, change, **saving):
    path = tmp_path / "graded/gradebook.csv"
    change(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False, **saving)


@pytest.fixture
def folder(course, tmp_path):
    return hand_in(tmp_path / "class", {f"{name}/{LAB}": course.lab for name in ("007", "ann", "bob")})


def test_the_same_text_is_stated_and_sorted_up_and_fails_nobody(course, grade, tmp_path):
    texts = {"ann": essay(15), "bob": essay(0), "cy": [answer.upper() for answer in essay(0)]}
    texts |= {"di": [essay(0)[0], *["Too close."] * 4], "ed": ["No."] * 5, "flo": ["No."] * 5}
    outputs = notebooks.printed(course.homework, course.lab)
    files = {f"{name}.ipynb": notebooks.notebook(answers, outputs) for name, answers in texts.items()}
    result, rows = grade(hand_in(tmp_path / "class", files))
    assert (result.exit_code, list(rows)) == (0, ["bob", "cy", "di", "ann", "ed", "flo"])
    assert [row["same_text_as"] for row in rows.values()] == ["cy", "bob", "", "", "", ""]
    assert rows["di"]["shares_text_with"] == "bob (section 1); cy (section 1)"


@pytest.mark.parametrize("saving", [{}, {"sep": ";", "encoding": "utf-8-sig", "lineterminator": "\r\n"}])
def test_marks_outlast_sorting_and_a_run_that_changes_the_order(course, grade, tmp_path, folder, saving):
    assert {row[MARK] for row in grade(folder)[1].values()} == {""}
    typed = {MARK: ["17,5", "0", "-1"], "comment": ["", "Très bien", ""], "late": ["", "", "2 days"]}
    edit(tmp_path, lambda book: book.assign(**typed).iloc[::-1, ::-1], **saving)
    hand_in(folder, {f"bob/{LAB}": student.lab(course.task, "weighted_for_macro_f1")})
    for _ in range(2):
        rows = grade(folder)[1]
        assert list(rows) == ["bob", "007", "ann"]
        assert {column: [rows[name][column] for name in sorted(rows)] for column in typed} == typed


def test_a_count_that_is_saved_with_a_point_was_not_typed(grade, tmp_path, folder):
    grade(folder)
    edit(tmp_path, lambda book: book.assign(figures=book.figures.astype(float), **{MARK: "12"}))
    assert {(row[MARK], row["comment"]) for row in grade(folder)[1].values()} == {("12", "")}


def test_nothing_typed_is_lost(grade, tmp_path, folder):
    grade(folder)
    own_row = pd.DataFrame([{"submission": "zoe", "outcome": "on paper", MARK: "9"}])
    typed = {MARK: ["", "12", ""], "likely_slips": ["", "", "see me"]}
    edit(tmp_path, lambda book: pd.concat([book.assign(**typed), own_row]))
    for _ in range(2):
        rows = grade(folder / "bob")[1]
        assert [(name, row["outcome"], row[MARK], row["comment"]) for name, row in rows.items()] == [
            ("bob", "matches", "", "likely_slips: see me"),
            ("ann", "not_in_this_run", "12", ""),
            ("zoe", "on paper", "9", ""),
        ]
    assert grade(folder)[1]["ann"][MARK] == "12"


@pytest.mark.parametrize("spoil", [lambda book: book.drop(columns="row_key"), lambda book: book])
def test_a_gradebook_whose_marks_cannot_be_carried_over_is_left_alone(course, grade, tmp_path, folder, spoil):
    grade(folder)
    edit(tmp_path, lambda book: spoil(book.assign(comment="Très bien")), encoding="cp1252")
    before = (tmp_path / "graded/gradebook.csv").read_bytes()
    result = run("grade", course.reference, folder, "--out", tmp_path / "graded")
    assert result.exit_code == 2 and (tmp_path / "graded/gradebook.csv").read_bytes() == before


@pytest.mark.parametrize("name", [f"hw/{LAB}", "hw"])
def test_two_students_work_of_one_name_keeps_two_rows(course, grade, tmp_path, name):
    slipped = student.lab(course.task, "weighted_for_macro_f1")
    hand_in(tmp_path, {f"first/hw/{LAB}": course.lab, f"second/hw/{LAB}": slipped})
    for who, mark in (("first", "20"), ("second", "5")):
        rows = grade(tmp_path / who / name)[1]
        assert [row[MARK] for row in rows.values() if row["outcome"] != "not_in_this_run"] == [""]
        edit(tmp_path, lambda book, mark=mark: book.assign(**{MARK: book[MARK].replace("", mark)}))
    hand_in(tmp_path, {f"second/hw/{LAB}": course.lab})
    for who, mark in (("first", "20"), ("second", "5")):
        rows = grade(tmp_path / who / name)[1]
        assert {row["outcome"]: row[MARK] for row in rows.values()} == {
            "matches": mark,
            "not_in_this_run": "5" if who == "first" else "20",
        }
        assert len(list((tmp_path / "graded/feedback").iterdir())) == 2
    assert sorted(row[MARK] for row in grade(*(tmp_path / who / name for who in ("first", "second")))[1].values()) == [
        "20",
        "5",
    ]


def test_a_title_stays_and_a_formula_follows_its_row(course, tmp_path, folder):
    def graded():
        assert run("grade", course.reference, folder, "--out", tmp_path / "graded").exit_code != 2
        return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))

    path = tmp_path / "graded/gradebook.csv"
    header, *lines = graded()
    totals = [[*line, f'=IF(A{row}="D9",0,SUM(D{row}:H{row})*$B$1)'] for row, line in enumerate(lines, 3)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["Week 4", "0.5"], [*header, "total"], *totals])
    hand_in(folder, {f"bob/{LAB}": student.lab(course.task, "weighted_for_macro_f1")})
    for _ in range(2):
        title, header, *lines = graded()
        assert (title[:3], lines[0][0]) == (["Week 4", "0.5", ""], "bob")
        assert [line[header.index("total")] for line in lines] == [
            f'=IF(A{row}="D9",0,SUM(D{row}:H{row})*$B$1)' for row in (3, 4, 5)
        ]


@pytest.mark.parametrize("paths", [["clas"], ["empty"], ["class/ann", "clas/bob"]])
def test_a_mistyped_path_removes_no_feedback(course, grade, tmp_path, folder, paths):
    grade(folder)
    (tmp_path / "empty").mkdir()
    pages = set((tmp_path / "graded/feedback").iterdir())
    assert run("grade", course.reference, *(tmp_path / path for path in paths), "--out", tmp_path / "graded").exit_code
    assert set((tmp_path / "graded/feedback").iterdir()) >= pages


def test_a_formula_follows_the_other_rows_that_it_names(course, grade, tmp_path, folder):
    grade(folder)
    added = pd.DataFrame({"submission": ["Weight", "Mean"], MARK: ["10", "=AVERAGE(D2:D4)"]})
    edit(tmp_path, lambda book: pd.concat([book.assign(comment=[f"=D{row}*$D$5" for row in (2, 3, 4)]), added]))
    rows = grade(hand_in(folder, {f"abe/{LAB}": course.lab}))[1]
    assert list(rows) == ["007", "abe", "ann", "bob", "Weight", "Mean"]
    assert (rows["bob"]["comment"], rows["Mean"][MARK]) == ("=D5*$D$6", "=AVERAGE(D2:D5)")


def test_a_gradebook_with_only_some_columns_sorted_is_refused(grade, tmp_path, folder):
    grade(folder)
    edit(tmp_path, lambda book: book.assign(submission=book.submission[::-1].tolist(), **{MARK: ["1", "2", "3"]}))
    result, rows = grade(folder)
    assert (result.exit_code, "Sort all columns" in result.output, rows["bob"][MARK]) == (2, True, "1")


def test_a_row_that_was_copied_for_another_student_takes_nobodys_place(grade, tmp_path, folder):
    grade(folder)
    edit(tmp_path, lambda book: pd.concat([book[-1:].assign(submission="abe"), book]).assign(**{MARK: [*"0123"]}))
    for _ in range(2):
        assert {name: row[MARK] for name, row in grade(folder)[1].items()} == {
            "007": "1",
            "ann": "2",
            "bob": "3",
            "abe": "0",
        }


def attempt(student, day):
    return f"Week_4_Lab_{student}_attempt_2026-03-0{day}-10-11-12_{LAB}"


@pytest.mark.parametrize(
    ("first", "then", "marks"),
    [
        ([attempt("a_lee", 1)], [attempt("b_lee", 2)], {"b_lee": ""}),
        ([attempt("ann", 1)], [attempt("ann", 1), attempt("ann", 2)], {"ann": "7", attempt("ann", 2): ""}),
        ([f"Jos\u00e9/{LAB}"], [f"Jose\u0301/{LAB}"], {"Jos\u00e9": "7"}),
    ],
)
def test_a_mark_stays_with_its_student_in_a_later_download(course, grade, tmp_path, first, then, marks):
    grade(hand_in(tmp_path / "on time", dict.fromkeys([*first, attempt("kim", 1)], course.lab)))
    edit(tmp_path, lambda book: book.assign(**{MARK: "7"}))
    rows = grade(hand_in(tmp_path / "late", dict.fromkeys([*then, attempt("kim", 1)], course.lab)))[1]
    assert {name: row[MARK] for name, row in rows.items() if row["outcome"] != "not_in_this_run"} == marks | {
        "kim": "7"
    }
