"""What a reviewer types into disagreements.csv is kept, and stays with its row."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.inputs import Inputs
from tests.tasks import ROOT, draw_logits

EXPORT = {"export": True, "tags": "out/disagreements.csv"}
TABLES = {
    "ids": (["id", "text", "label"], {"id": "id"}),
    "texts": (["text", "label", "region"], {}),
    "no texts": (["label", "region"], {}),
    "labels alone": (["label"], {}),
}


class Reviewed:
    """A task whose rows keep their `id` here, whatever the table shows of them."""

    def __init__(self, project, table="texts", **spec):
        self.project, (self.columns, self.data), self.spec = project.task(rows=200), TABLES[table], spec
        self.rows, self.path = project.rows, project.out / "disagreements.csv"

    def build(self, tags=True):
        project = self.project
        self.rows[self.columns].to_csv(project.folder / "rows.csv", index=False)
        for name, logits in project.logits.items():
            np.save(project.folder / f"{name}.npy", logits[self.rows.index])
        settings = {"sections": [], "slices": [], "disagreements": EXPORT if tags else {"export": True}} | self.spec
        return project.write(data=self.data, **settings).build()

    def read(self):
        return pd.read_csv(self.path, keep_default_na=False, dtype=str)

    def ids(self, sheet):
        if "id" in sheet:
            return sheet.id.tolist()
        return self.rows.id.iloc[sheet.row.astype(int) - 2].tolist()

    def tag(self, **saving):
        """Give every other line its row's id, as a tag and in a note."""
        self.build(tags=False)
        sheet = self.read()
        sheet["tag"] = [row_id if index % 2 else "" for index, row_id in enumerate(self.ids(sheet))]
        sheet["note"] = sheet.tag.map(lambda tag: tag and f"café; {tag}")
        sheet.iloc[::-1].to_csv(self.path, index=False, **saving)
        self.tagged = set(sheet.tag) - {""}
        return self

    def assert_kept(self, gone=()):
        for _ in range(2):
            self.build()
            sheet = self.read().query("tag != ''")
            here = sheet[sheet.why != "not in the table"]
            assert (set(sheet.tag), len(sheet), set(here.tag)) == (self.tagged, len(self.tagged), self.tagged - {*gone})
            assert here.tag.tolist() == self.ids(here)
            assert sheet.note.tolist() == [f"café; {tag}" for tag in sheet.tag]


def sort(task):
    task.rows = task.rows.sort_values(["label", "text"])


def correct(task):
    task.rows.loc[task.rows.id.isin(sorted(task.tagged)[:8]), "label"] = task.project.labels[0]


def retrain(task):
    task.project.logits["b"] = draw_logits(task.project.truth, 4, np.random.default_rng(9))


def widen(task):
    task.rows, task.columns = task.rows.assign(more="x"), ["more", *task.columns[::-1]]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "changes",
    [[sort], [correct], [retrain], [widen], [correct, sort], [widen, sort]],
    ids=lambda changes: "+".join(one.__name__ for one in changes),
)
def test_tags_and_notes_stay_with_their_rows(project, table, changes):
    task = Reviewed(project, table).tag()
    for change in changes:
        change(task)
    task.assert_kept()


@pytest.mark.parametrize("table", ["ids", "texts"])
def test_an_id_or_a_text_is_enough_when_all_else_changes(project, table):
    task = Reviewed(project, table).tag()
    for change in (correct, retrain, widen, sort):
        change(task)
    task.assert_kept()


def test_lines_that_could_be_about_any_row_are_kept_and_not_counted(project, caplog):
    task = Reviewed(project, "labels alone").tag()
    retrain(task)
    sort(task)
    task.assert_kept(gone=task.tagged)
    assert task.build().disagreements.tags == {} and "are not counted" in caplog.text


@pytest.mark.parametrize("table", TABLES)
def test_a_row_that_leaves_the_table_keeps_its_line_until_it_is_back(project, table):
    task = Reviewed(project, table).tag()
    whole, gone = task.rows, sorted(task.tagged)[:3]
    task.rows = whole[~whole.id.isin(gone)]
    task.assert_kept(gone)
    task.rows = whole
    task.assert_kept()


def test_rows_with_one_text_are_told_apart(project):
    task = Reviewed(project)
    task.rows["text"] = [f"the same {index % 3}" for index in range(200)]
    sort(task.tag())
    task.assert_kept()


def test_ids_can_be_declared_later_and_survive_a_spreadsheet(project):
    task = Reviewed(project, "ids")
    task.rows["id"], task.data = [f"{index:04}" for index in range(200)], {}
    task.tag().data = {"id": "id"}
    task.assert_kept()
    sheet = task.read()
    sheet.assign(id=sheet.id.astype(int)).to_csv(task.path, index=False)
    sort(task)
    task.assert_kept()


@pytest.mark.parametrize("saving", [{"sep": ";"}, {"sep": "\t", "encoding": "utf-8-sig"}, {"quoting": 1}], ids=str)
def test_a_file_that_a_spreadsheet_saved_is_read(project, saving):
    task = Reviewed(project, "no texts").tag()
    pd.read_csv(task.path).to_csv(task.path, index=False, decimal="," if "sep" in saving else ".", **saving)
    sort(task)
    task.assert_kept()


def test_a_file_in_another_encoding_is_refused_and_kept(project):
    task = Reviewed(project, "no texts").tag()
    pd.read_csv(task.path).to_csv(task.path, index=False, encoding="utf-16")
    before = task.path.read_bytes()
    assert "Save it as UTF-8" in project.refusal()
    assert task.path.read_bytes() == before


def test_all_kinds_of_typing_are_kept_and_no_text_without_quotes(project):
    task = Reviewed(project, quotes=True)
    task.build(tags=False)
    sheet = task.read().assign(**{"my answer": "", "my confidence": "", "Label": ""})
    sheet.loc[0, ["my answer", "my confidence", "Label"]] = ["=1+1", "-1", "two\nlines"]
    sheet.loc[1, ["label", "why"]] = ["other", "a typo"]
    sheet.loc[2, "tag"] = "goes"
    sheet.loc[len(sheet), "tag"] = "about them all"
    sheet[["Label", *sheet.columns[:-1]]].to_csv(task.path, index=False)
    task.rows = task.rows[task.rows.text != sheet.text[2]]
    task.spec = {"models": {"new": {"predictions": "a.npy"}, "b": {"predictions": "a.npy"}}}
    for _ in range(2):
        task.build()
        after = task.read()
        assert after.loc[0, ["my answer", "my confidence", "Label"]].tolist() == ["=1+1", "-1", "two\nlines"]
        assert {"other", "a typo"} == {*after["typed label"], *after["typed why"]} - {""}
        assert {"goes", "about them all"} == set(after.tag) - {""} and "a answer" not in after
        assert not any(text[:20] in task.path.read_text(encoding="utf-8") for text in project.rows.text)


def test_a_reviewers_own_text_column_stays(project):
    task = Reviewed(project).tag()
    task.read().assign(text="pasted").to_csv(task.path, index=False)
    task.assert_kept()
    assert set(task.read().text) == {"pasted"}


def test_a_line_above_the_header_is_not_lost(project):
    task = Reviewed(project).tag()
    task.path.write_bytes(b"Reviewed by Kim\n" + task.path.read_bytes())
    for _ in range(2):
        task.build()
        first, header = task.path.read_text(encoding="utf-8-sig").splitlines()[:2]
        assert (first.rstrip(","), header.split(",")[1]) == ("Reviewed by Kim", "why")
    assert set(pd.read_csv(task.path, skiprows=1).tag.dropna())


def test_what_is_typed_over_a_prediction_or_a_confidence_is_kept(project):
    task = Reviewed(project).tag()
    sheet = task.read()
    sheet.loc[0, "a answer"], sheet.loc[1, "b confidence"] = "nonsense, I think", "too sure"
    sheet.to_csv(task.path, index=False)
    for _ in range(2):
        task.build()
        after = task.read().set_index("row").loc[sheet.row[:2]]
        assert (after["a answer typed"].iloc[0], after["b confidence typed"].iloc[1]) == (
            "nonsense, I think",
            "too sure",
        )
        assert after["a answer"].iloc[0] in project.labels


def test_what_is_typed_while_the_models_run_is_kept(project, monkeypatch):
    task, score = Reviewed(project).tag(), Inputs.evidence

    def slowly(inputs):
        task.read().assign(late="yes").to_csv(task.path, index=False)
        return score(inputs)

    monkeypatch.setattr(Inputs, "evidence", slowly)
    task.build()
    assert set(task.read().late) == {"yes"}


@pytest.mark.parametrize("kind", ["csv", "parquet", "subset", "frame"])
def test_position_is_for_iloc(project, kind):
    frame, source = project.task().rows.assign(text=lambda rows: rows.text + "\nmore"), "rows.csv"
    frame.loc[3, "label"] = None
    if kind in ("csv", "parquet"):
        frame = pd.concat([frame[:5], pd.DataFrame(index=[0]), frame[5:]], ignore_index=True)
    (project.folder / source).write_text(frame.to_csv(index=False).replace("\nr9,", "\n\nr9,"))
    if kind == "parquet":
        frame.to_parquet(project.folder / (source := "rows.parquet"))
    if kind == "subset":
        (project.folder / "some.json").write_text(json.dumps(some := list(range(299, 0, -2))))
        source = {"path": source, "rows": "some.json"}
        for name, logits in project.logits.items():
            np.save(project.folder / f"{name}.npy", logits[some])
    settings = {"data": {"id": "id"}, "disagreements": {"export": True}, "sections": []}
    if kind == "frame":
        reportgen.compare(
            "label", project.logits, frame=frame, labels=project.labels, out=project.out, formats=["json"], **settings
        )
    else:
        project.write(**settings | {"data": {"id": "id", "eval": source}}).build()
        frame = frame if kind == "parquet" else pd.read_csv(project.folder / "rows.csv")
    sheet = pd.read_csv(project.out / "disagreements.csv")
    assert len(sheet) > 10 and frame.iloc[sheet.position].id.tolist() == sheet.id.tolist()


@pytest.mark.parametrize("change", [None, "sorted", "retrained"])
@pytest.mark.parametrize(("spec", "out"), [("memo.yaml", "out"), ("by-id.yaml", "out-by-id")])
def test_tags_of_version_1_stay_with_their_rows(tmp_path, spec, out, change):
    shutil.copytree(ROOT / "tests/released/v1/project", tmp_path, dirs_exist_ok=True)

    def tags():
        sheet, ids = pd.read_csv(tmp_path / out / "disagreements.csv").dropna(subset="tag"), rows.id.to_numpy()
        return dict(zip(sheet.id if "id" in sheet else ids[sheet.row - 2], sheet.tag, strict=True))

    rows = pd.read_csv(tmp_path / "rows.csv")
    before = tags()
    if change == "sorted":
        (rows := rows.sort_values("text")).to_csv(tmp_path / "rows.csv", index=False)
        for name in ("a.npy", "b.npy"):
            np.save(tmp_path / name, np.load(tmp_path / name)[rows.index])
    if change == "retrained":
        np.save(tmp_path / "a.npy", np.load(tmp_path / "a.npy") + np.load(tmp_path / "b.npy"))
    reportgen.build(tmp_path / spec, out=tmp_path / out, formats=["json"])
    assert tags() == before and len(before) == 5


def test_a_file_of_tags_alone_is_read_and_one_of_other_data_refused(project, caplog):
    project.task(disagreements={"export": True, "tags": "tags.csv"}, sections=[])
    (project.folder / "tags.csv").write_text("row,tag\n2,odd\n9999,odd\n")
    assert project.build().disagreements.tags.keys() == {"odd"} and "not counted" in caplog.text
    assert pd.read_csv(project.out / "disagreements.csv").dropna(subset="tag").row.tolist() == [2]
    (project.folder / "tags.csv").write_text("row,tag\n9999,odd\n")
    assert "other data" in project.refusal()


@pytest.mark.parametrize("table", ["ids", "texts"])
def test_an_export_sorted_without_its_keys_is_refused(project, table):
    task = Reviewed(project, table, quotes=True).tag()
    sheet = task.read()
    sheet.assign(row_key=sheet.row_key[::-1].tolist()).to_csv(task.path, index=False)
    with pytest.raises(reportgen.InputError, match="Sort all columns"):
        task.build()


def test_a_note_in_the_id_or_the_position_is_kept(project):
    task = Reviewed(project, "ids").tag()
    sheet = task.read()
    row_id = sheet.id[0]
    sheet.loc[0, ["id", "position"]] = [f"{row_id} is a copy", "ask Ann"]
    sheet.to_csv(task.path, index=False)
    task.assert_kept()
    assert task.read().set_index("id").loc[row_id, ["typed id", "typed position"]].tolist() == [
        f"{row_id} is a copy",
        "ask Ann",
    ]
