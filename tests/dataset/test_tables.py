import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from reportgen import InputError
from reportgen.dataset.files import read_table
from reportgen.spec import TableSource

REGION = [{"name": "region", "column": "region"}]
CLEAN = 'text,label\n"Late, again",fee\nCafé,card\n'
ROWS = [("Late, again", "fee"), ("Café", "card")]


def cells(path, content=None, **source):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(
        TableSource(path=path, **source), folder=path.parent, encoding="utf-8-sig", wanted=["text", "label"]
    )
    return list(zip(table.column("text", "data.text"), table.column("label", "data.label"), strict=True))


def memo(project, **spec):
    memo = project.write(slices=["char_length", *REGION], **spec).json()
    del memo["data"]["name"]
    # A file's rows are numbered by its lines, so a header moves them.
    return json.dumps({key: value for key, value in memo.items() if key != "disagreements"}, indent=1).splitlines()


def test_every_kind_of_file_gives_the_same_memo(project):
    rows, folder = project.task(rows=120).rows, project.folder
    rows.to_csv(folder / "rows.tsv", sep="\t", index=False)
    rows.to_json(folder / "rows.jsonl", orient="records", lines=True)
    rows.set_index("id").to_parquet(folder / "rows.parquet")
    rows.to_excel(folder / "rows.xlsx", index=False)
    expected = memo(project, data={"id": "id"})
    for suffix in ("tsv", "jsonl", "parquet", "xlsx"):
        assert memo(project, data={"eval": f"rows.{suffix}", "id": "id"}) == expected


@pytest.mark.parametrize("saved_as", ["files", "splits", "one split"])
def test_a_data_set_folder_gives_the_same_memo(project, monkeypatch, saved_as):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", project.folder / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    expected, folder = memo(project.task(rows=120)), project.folder / "set"
    # An empty record comes first and the rest are reversed, so only the positions give the right rows.
    records = {name: [None, *values[::-1]] for name, values in project.rows.assign(label=project.truth).items()}
    rows = datasets.Dataset.from_dict(records).cast_column("label", datasets.ClassLabel(names=project.labels))
    if saved_as == "files":
        rows.to_parquet(folder / "train.parquet")
    else:
        (datasets.DatasetDict(train=rows) if saved_as == "splits" else rows).save_to_disk(folder)
    (project.folder / "indices.json").write_text(json.dumps(list(range(120, 0, -1))))
    source = {"hub": "./set", "split": "train", "rows": "indices.json"}
    assert memo(project, data={"eval": source}, labels=None) == expected


def test_a_missing_data_set_folder_is_not_looked_for_on_the_hub(project):
    assert "no data set folder" in project.write(data={"eval": {"hub": "./absent", "split": "train"}}).refusal()


@pytest.mark.parametrize(("positions", "cause"), [("[0, 2]", "from 0 to 1"), ("[1, 1]", "more than once")])
def test_faulty_row_positions(tmp_path, positions, cause):
    (tmp_path / "at.json").write_text(positions)
    with pytest.raises(InputError, match=cause):
        cells(tmp_path / "t.csv", CLEAN, rows=tmp_path / "at.json")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "text;label\nLate, again;fee\nCafé;card",
        "sep=;\ntext;label\nLate, again;fee\n;\nCafé;card\n;\n",
        "text\tlabel\nLate, again\tfee\nCafé\tcard\n",
        "Complaints, March\n\n" + CLEAN + "\n\n",
        CLEAN.replace("text,label", " Text ,LABEL"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("Café", "text,label\n\ufefftext,label\nCafé"),
        'label, text\nfee, "Late, again"\ncard, Café\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert cells(tmp_path / "t.csv", content) == ROWS


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    content = 'text\tlabel\n"Never again\tfee\nhe said"\tcard\n'
    assert cells(tmp_path / "t.tsv", content) == [('"Never again', "fee"), ('he said"', "card")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_an_encoding_is_declared_and_never_guessed(tmp_path, encoding):
    with pytest.raises(InputError, match=r"t\.csv is not UTF-8.*`encoding`"):
        cells(tmp_path / "t.csv", CLEAN.encode(encoding))
    assert cells(tmp_path / "t.csv", encoding=encoding) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", CLEAN + "one, two,fee\nx,y\n", "line 4: 3 fields.*stray delimiter"),
        ("t.csv", CLEAN + '"one,fee\nsaid "two",fee\n', "line 4: a stray quote"),
        ("t.csv", CLEAN + "one", "line 4: 1 fields.*cut short"),
        ("t.csv", CLEAN + '"one, tw', "ends inside a quoted field.*line 4"),
        ("t.csv", "text,label\n", "no rows"),
        ("t.csv", "text,lable\na,b\n", "no column 'label'.*'lable'"),
        ("t.csv", "text,label,label\na,b,c\n", "2 columns called 'label'"),
        ("t.jsonl", '{"text": "a", "label": "b"}\n{"text": "a', "line 2: not valid JSON"),
        ("t.jsonl", '{"text": "a", "label": ["b", "c"]}', "row 1: 'label' holds a list"),
        ("t.jsonl", '\n{"text": "\\ud83d", "label": "b"}', "row 2: 'text' holds .* broken Unicode"),
        ("t.parquet", CLEAN, r"cannot be read as a \.parquet"),
        ("t.pkl", CLEAN, "Save it as"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        cells(tmp_path / name, content)


def test_unused_columns_may_contain_images_and_vectors(project):
    rows = project.task(rows=60).rows
    rows.insert(0, "image", b"\xff\xd8")
    rows.assign(vector=list(np.ones((60, 8)))).to_parquet(project.folder / "rows.parquet")
    assert project.write(data={"eval": "rows.parquet"}).build().data.rows == 60


def test_a_workbook_with_notes_a_title_and_an_error_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("March")
    for row in (
        ["Complaints"],
        [],
        [None, "Text", "Label"],
        [None, "a", 1.0],
        [],
        [None, "b", "#N/A"],
        [None, "c", "NA"],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx") == [("a", "1"), ("b", ""), ("c", "NA")]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        cells(tmp_path / "t.xlsx")
    assert len(cells(tmp_path / "t.xlsx", sheet="March")) == 3


def answering(project, answers, **data):
    pd.DataFrame({"prediction": answers}).to_csv(project.folder / "a.csv", index=False)
    return project.write(data=data, models={name: {"predictions": "a.csv"} for name in "ab"})


def test_a_real_export(project, shared):
    path = shared / "as-saved/cfpb-export.csv"
    columns = {"text": "Consumer complaint narrative", "label": "issue", "date": "Date received"}
    built = answering(project, pd.read_csv(path)["Issue"], eval=str(path), **columns).build(["html"])
    assert (built.data.rows, built.data.set_aside.no_text, built.models["a"].accuracy) == (141, 3858, 1)
    assert "3,858" in (project.out / "memo.html").read_text(encoding="utf-8")


def test_a_real_workbook(project, shared):
    built = answering(project, [2] * 220, eval=str(shared / "as-saved/own-labels.xlsx")).build()
    assert (built.data.rows, built.data.classes, built.data.commonest_share) == (220, 4, 0.25)


def test_a_real_file_that_is_cut_off(project, shared):
    message = project.write(data={"eval": str(shared / "as-saved/cut-off.csv")}).refusal()
    assert "cut-off.csv ends inside a quoted field, in the row that starts on line" in message
