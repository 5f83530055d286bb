import json
import zipfile

import pytest
from bs4 import BeautifulSoup

from reportgen import Memo
from reportgen.grading import printed
from reportgen.grading.submissions import find_submissions
from tests.course import notebooks, student
from tests.course.conftest import WEEK_4
from tests.course.settings import build_reference, made_up
from tests.course.student import HOMEWORK, LAB, hand_in
from tests.tasks import run


def page(tmp_path, name):
    return BeautifulSoup((tmp_path / "graded" / name).read_text(encoding="utf-8"), "html.parser").main


def claims(tmp_path, section):
    lists = page(tmp_path, "answer-key.html").find_all("section")[section - 1].select("h3 + ul")
    return [" ".join(item.get_text().split()) for item in lists]


@pytest.mark.parametrize("kind", ["", "memo.json", HOMEWORK, LAB, "both files"])
def test_a_right_student_passes_against_every_kind_of_reference(course, grade, tmp_path, kind):
    files = {HOMEWORK: course.homework, LAB: course.lab}
    reference = hand_in(tmp_path / "key", files) if kind == "both files" else course.reference / kind
    notebook = notebooks.notebook(student.answers(course.homework, course.lab))
    result, rows = grade(hand_in(tmp_path / "ann", files | {"work.ipynb": notebook}), reference=reference)
    assert result.exit_code == 0
    assert rows["ann"]["matching"] == {HOMEWORK: "96", LAB: "28"}.get(kind, "124")
    assert len(page(tmp_path, rows["ann"]["feedback"]).select(".beside")) == 5


def test_a_memo_is_a_submission(course, grade):
    result, rows = grade(course.reference / "memo.json")
    assert (result.exit_code, rows["memo.json"]["matching"]) == (0, "124")


def test_a_memo_that_lost_a_model_is_unreadable(course, mark):
    memo = json.loads((course.reference / "memo.json").read_text(encoding="utf-8"))
    del memo["calibration"]["models"]["decoder"]
    assert mark(memo).outcome == "unreadable"


def test_a_class_is_graded_past_its_unreadable_files(course, grade, tmp_path):
    files = {
        f"ann/{HOMEWORK}": course.homework,
        f"bob/{HOMEWORK}": json.dumps(course.homework)[:300],
        f"bob/{LAB}": course.lab,
        "cy/upload.txt": student.homework(course.task, slip="gap_reversed"),
        "di/work.pdf": b"%PDF-1.7\xff",
        "ed/work.html": notebooks.exported(notebooks.notebook(["An answer."] * 5)),
        "flo/a.json": "[" * 100_000,
        "gus/a.json": "",
        "hal/a.json": {"slice_table": 3, "bootstrap": [], "per_class_worst": {"encoder": [{}, 1]}},
        "ida/memo.json": {"schema_version": 1, "models": {}},
    }
    result, rows = grade(hand_in(tmp_path / "class", files), tmp_path / "absent.json")
    assert result.exit_code == 1
    assert {name: row["outcome"] for name, row in rows.items()} == {
        "ann": "matches",
        **dict.fromkeys(("cy", "hal"), "differs"),
        **dict.fromkeys(("di", "ed"), "no_figures"),
        **dict.fromkeys(("bob", "flo", "gus", "ida", "absent.json"), "unreadable"),
    }
    assert (rows["bob"]["matching"], rows["ed"]["answers_found"]) == ("28", "5")
    assert rows["cy"]["likely_slips"] == "gap reversed"
    assert "wrong sign" in page(tmp_path, rows["cy"]["feedback"]).get_text()
    assert "gap reversed" in result.output


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["H1.json", "L2.json", ".ipynb_checkpoints/H1.json"], {"in": 2}),
        ([f"homework/{HOMEWORK}", f"lab/{LAB}"], {"in": 2}),
        (["Hana.json", "Hugo.json"], {"Hana": 1, "Hugo": 1}),
        ([f"ann_{HOMEWORK}", f"ann_{LAB}", f"bob_{HOMEWORK}"], {"ann": 2, "bob": 1}),
        ([f"ann_{HOMEWORK}", f"bob_{LAB}"], {"ann": 1, "bob": 1}),
        ([f"ann_7_801_{HOMEWORK}", f"ann_7_802_{LAB}", f"bob_LATE_9_803_{HOMEWORK}"], {"ann_7": 2, "bob_9": 1}),
        ([f"ann/{HOMEWORK}", f"bob/deep/{LAB}"], {"ann": 1, "bob": 1}),
        ([f"mon/ann/{HOMEWORK}", f"mon/bob/{HOMEWORK}", f"cy/{HOMEWORK}"], {"cy": 1, "mon/ann": 1, "mon/bob": 1}),
        (["ann/H.json", "ann/H (1).json", "bob/H.json"], {"ann/H (1).json": 1, "ann/H.json": 1, "bob": 1}),
    ],
)
def test_files_are_sorted_by_student(course, tmp_path, names, expected):
    files = {name: course.lab if LAB in name or "L2" in name else course.homework for name in names}
    submissions = find_submissions([hand_in(tmp_path / "in", files)], WEEK_4)
    assert {submission.name: len(submission.documents) for submission in submissions} == expected


def test_files_of_one_name_get_a_page_each(course, grade, tmp_path):
    names = [f"a/ann/{LAB}", f"b/ann/{LAB}", f"bob/{LAB}"]
    hand_in(tmp_path, dict.fromkeys(names, course.lab))
    _, rows = grade(*(tmp_path / name for name in names))
    assert list(rows) == [f"ann/{LAB}", f"ann/{LAB} (2)", f"bob/{LAB}"]
    assert len(list((tmp_path / "graded" / "feedback").iterdir())) == 3


def test_grading_again_passes_over_its_own_output(course, grade, tmp_path):
    hand_in(tmp_path, {f"ann/{LAB}": course.lab, f"bob/{LAB}": course.lab})
    (tmp_path / "ann" / "loop").symlink_to(tmp_path)
    (tmp_path / ".self").symlink_to(tmp_path / ".self")
    (tmp_path / "link").symlink_to(tmp_path / ".self")
    assert list(grade(tmp_path)[1]) == list(grade(tmp_path)[1]) == ["link", "ann", "bob"]


def test_students_text_stays_text_and_no_path_is_written(course, work, grade, tmp_path):
    markup = "<script>alert(1)</script>"
    work["per_class_worst"]["encoder"][0]["name"] = markup + "\ud800"
    work["slice_table"][0]["diff"] = markup
    answers = notebooks.exported(notebooks.notebook([f"`{markup}` {{{{ 7 * 7 }}}}<img src=x onerror=alert(1)>"] * 5))
    files = {"=1+1<b>\x1b[31m/a.json": work, "=1+1<b>\x1b[31m/b.html": answers, "CON/<i>.json": "{"}
    result, rows = grade(hand_in(tmp_path / "class", files))
    name = list(rows)[-1]
    shown = page(tmp_path, rows[name]["feedback"])
    assert name.startswith("'=1+1<b>") and "\x1b" not in result.output
    assert not shown.select("script, img, b") and f"{markup} {{{{ 7 * 7 }}}}" in shown.get_text()
    for path in (tmp_path / "graded").rglob("*.*"):
        assert not set(path.name) & set("<>=\x1b") and path.stem != "CON"
        assert str(tmp_path.parent) not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("content", [None, "{", [], {"slice_table": []}, {"schema_version": 2, "models": {}}], ids=repr)
def test_an_unusable_reference_exits_2(course, tmp_path, content):
    hand_in(tmp_path, {} if content is None else {"key.json": content})
    result = run("grade", tmp_path / "key.json", course.reference, "--out", tmp_path / "graded")
    assert result.exit_code == 2 and "key.json" in result.output
    assert not (tmp_path / "graded").exists()


def test_the_key_claims_no_winner_where_the_memo_finds_none(course, grade, tmp_path):
    assert Memo.load(course.reference / "memo.json").noise_floor.verdict == "inconclusive"
    grade(course.reference)
    supported, unsupported = claims(tmp_path, 4)
    assert "cannot separate" in supported and "That either model is better" in unsupported
    assert all(len(claims(tmp_path, section)) == 2 for section in range(1, 6))


def test_the_key_names_the_winner_of_a_proven_gap(grade, tmp_path):
    reference = build_reference(tmp_path, made_up(tmp_path, rows=600, classes=10, lead=1.0)[1])
    grade(reference, reference=reference)
    supported, unsupported = claims(tmp_path, 4)
    assert "The decoder is better" in supported and "That the gap is noise" in unsupported


def test_the_key_ranks_nothing_beside_a_broken_model(course, grade, tmp_path):
    models = course.spec["models"] | {"decoder": {"predictions": "flawed.npy"}}
    reference = build_reference(course.folder, course.spec | {"models": models}, "broken")
    assert grade(reference, reference=reference)[0].exit_code == 0
    assert "a model is broken" in claims(tmp_path, 4)[-1]


def test_a_plain_memo_with_other_model_names_is_a_reference(project, grade):
    project.task(sections=["confusion"]).build()
    result, _ = grade(project.out, reference=project.out)
    assert result.exit_code == 0 and "without protocol: course" in result.output


def test_canvas_names_give_one_row_for_each_student(course, grade, tmp_path):
    students = ["group1_100", "anon_aB3xZ", "leeann_LATE_31"]
    files = {
        f"{name}_{900 + index}_{file}": content
        for name in students
        for index, (file, content) in enumerate({HOMEWORK: course.homework, LAB: course.lab}.items())
    }
    rows = grade(hand_in(tmp_path / "class", files | {"kimbo_77_950_solution.py": "print(1)"}))[1]
    assert {name: row["outcome"] for name, row in rows.items()} == {
        "kimbo_77": "no_figures",
        **dict.fromkeys(["group1_100", "anon_aB3xZ", "leeann_31"], "matches"),
    }


@pytest.mark.parametrize(
    ("clutter", "outcome"), [(".venv/lib", "matches"), ("env/site-packages", "matches"), ("data", "unreadable")]
)
def test_one_students_clutter_leaves_the_rest_of_a_zip_readable(course, grade, tmp_path, monkeypatch, clutter, outcome):
    monkeypatch.setattr("reportgen.grading.folders.MAX_ENTRIES", 50)
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        for name in ("ann", "bob", "cy"):
            archive.writestr(f"week 4/{name}/{LAB}", json.dumps(course.lab))
        for index in range(60):
            archive.writestr(f"week 4/bob/{clutter}/{index}.txt", "x")
    rows = grade(tmp_path / "class.zip")[1]
    assert {name: row["outcome"] for name, row in rows.items()} == {"ann": "matches", "bob": outcome, "cy": "matches"}


def test_lines_that_look_like_a_header_are_each_read_once(monkeypatch):
    read, split = [], printed._cells
    monkeypatch.setattr(printed, "_cells", lambda line: read.append(line) or split(line))
    lines = ["model accuracy macro_f1 1"] * 300
    list(
        printed._in_tables(
            {"model": "model", "accuracy": "overall.accuracy", "macro_f1": "overall.macro_f1"}, lines, []
        )
    )
    assert len(lines) <= len(read) <= 2 * len(lines)
