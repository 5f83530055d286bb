"""The rule of docs/memo.md: marked strings are planted everywhere, and none that it withholds may leave."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

from reportgen.spec import load_spec
from tests.tasks import Project, draw_texts, run, with_accuracy

ROWS, MARK = 700, "zqx"
PLACES = ["id", "text", "label", "region", "salary", "who", "contact", "training label", "answer"]
FORMS = ["zqxoxley@example.org", "zqx4111111111111111", "Zqxada Quill called about it", "class zqxan"]


def planted(project, rows, form, *, copies=False, listed=True, **spec):
    """`rows` gives the rows of each place that contain the marked string. `contact` also has it in 1 row of 3."""
    project.task(rows=ROWS, classes=3)
    rng, table = np.random.default_rng(1), project.rows
    table["salary"] = (30_000 + 7 * np.arange(ROWS)).astype(str)
    table["who"] = [f"{MARK}{index // 2}" for index in range(ROWS)]
    table["contact"] = np.resize([f"{MARK}boss@example.org", f"{MARK}two", f"{MARK}three"], ROWS)
    table["pay"] = np.resize([77123, 77234, 77345, 77456, 77567], ROWS)
    train = table[["label"]].assign(text=draw_texts(ROWS, rng))
    # Each model fails on one value of an unnamed column, so that the search finds both.
    chances = {"a": np.resize([0.2, 0.9, 0.9, 0.9, 0.9], ROWS), "b": np.resize([0.2, 0.9, 0.9], ROWS)}
    answers = {
        name: np.array(project.labels, object)[with_accuracy(project.truth, 3, chance, rng)]
        for name, chance in chances.items()
    }
    for place, where in rows.items():
        where = list(range(12)) if copies else where
        if place == "answer":
            answers["a"][where] = answers["b"][where] = form
        elif place == "training label":
            train.loc[where, ["label", "text"]] = [f"{form} too", "one text"]
        else:
            table.loc[where, place] = [f"{form}{index}" for index in where] if place == "id" else form
    if copies:
        table.loc[:11, "text"] = form
    table.to_csv(project.folder / "rows.csv", index=False)
    train.to_csv(project.folder / "train.csv", index=False)
    for name, predicted in answers.items():
        pd.DataFrame({"id": table.id, "prediction": predicted}).to_csv(project.folder / f"{name}.csv", index=False)
    return project.write(
        data={"id": "id", "train": "train.csv", "group": None if copies else "who"},
        labels=project.labels if listed else None,
        models={name: {"predictions": f"{name}.csv"} for name in "ab"},
        slices=["char_length", *({"name": name, "column": name} for name in ("region", "salary"))],
        **spec,
    )


def output(project, formats="html,json,md,csv,charts"):
    """All that a build prints and writes."""
    result = run("build", project.spec, "--out", project.out, "--format", formats)
    assert result.exit_code == 0, result.output
    files = [path for path in project.out.rglob("*") if path.is_file() and path.suffix != ".pdf"]
    pages = [page.extract_text() for path in project.out.glob("*.pdf") for page in PdfReader(path).pages]
    # The fonts that a page embeds contain every short string.
    written = (re.sub(r"base64,[\w+/=]+", "", path.read_text(encoding="utf-8")) for path in files)
    return "\n".join([result.output.replace(str(project.folder), ""), *written, *pages]).lower()


FEW_ROWS = st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=4, unique=True)


@settings(max_examples=8)
@given(st.fixed_dictionaries(dict.fromkeys(PLACES, FEW_ROWS)), st.sampled_from(FORMS), st.booleans(), st.booleans())
def test_no_string_that_the_rule_withholds_leaves(rows, form, copies, listed):
    with tempfile.TemporaryDirectory() as folder:
        written = output(planted(Project(Path(folder)), rows, form, copies=copies, listed=listed))
    assert "contact has one value" in written and "pay has one value" in written
    assert [mark for mark in (MARK, "77123") if mark in written] == []


def test_nor_does_it_reach_the_pdf_the_diagnosis_or_the_drift_note(project):
    planted(project, {place: [3, 9] for place in PLACES}, FORMS[0], listed=False)
    output(project, "json")
    new = [f"--predictions={name}={project.folder / name}.csv" for name in "ab"]
    files = ("--memo", project.out / "memo.json", "--rows", project.folder / "rows.csv", "--format", "html,json")
    said = [
        run(*command, "--out", project.out)
        for command in (["diagnose", project.spec], ["monitor", project.spec, *files, *new])
    ]
    assert [(result.exit_code, MARK in result.output.replace(str(project.folder), "")) for result in said] == [
        (0, False)
    ] * 2
    written = output(project, "pdf,json")
    assert MARK not in written and "(label of row" in written
    assert '{name: "contact", column: "contact"}' in " ".join(written.split())


@pytest.mark.parametrize("place", ["label", "region", "answer"])
@pytest.mark.parametrize(("rows", "quotes"), [([0, 10, 20, 30, 40], False), ([0], True)])
def test_what_five_rows_share_or_quotes_allows_does_leave(project, place, rows, quotes):
    written = output(planted(project, {place: rows}, "zqxoxley", quotes=quotes), "json")
    assert "zqxoxley" in written and "zqxboss" not in written


def test_a_rare_value_that_the_spec_spells_out_keeps_its_slice(project):
    memo = planted(project, {"region": [0]}, "west", check={"candidate": "b", "protect": ["region.west"]}).build()
    assert list(memo.slices.axes["region"].slices) == ["north", "south", "west"]


def test_a_word_among_amounts_leaves_them_in_quartiles(project):
    slices = planted(project, {"salary": [0]}, "unknown").build().slices.axes["salary"].slices
    assert [name.split()[0] for name in slices] == ["up", "over", "over", "over", "(not"]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("contact", ["ada@example.org", "bo@example.org"]),
        ("source", ["ada@example.org", "bo@example.org"]),
        ("channel", ["+1 555 010 0142", "+1 555 010 0143"]),
        ("handled_by", ["ada", "bo"]),
        ("Sachbearbeiter", ["Ada Quill", "Bo Marsh"]),
    ],
)
def test_init_turns_on_no_column_of_people(project, column, values):
    project.task(rows=80).spec.unlink()
    project.rows.assign(**{column: values * 40}).to_csv(project.folder / "rows.csv", index=False)
    run("init", *(project.folder / name for name in ("rows.csv", "a.npy", "b.npy")), "--spec", project.spec)
    assert [axis.column for axis in load_spec(project.spec).slices if axis.column] == ["region"]
    assert values[0] not in project.spec.read_text()
