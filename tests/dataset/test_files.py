"""The same rows give the same cells from every kind of file, by whatever way the spec leads to it."""

import gzip
import json
import zipfile
from compression import zstd

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlwt

from reportgen import InputError
from reportgen.dataset.rows import read_labelled
from reportgen.spec import load_spec
from reportgen.tables.numbers import read_numbers

ROWS = pd.DataFrame(
    {
        "id": [str(2**60 + index) for index in range(24)],
        "text": [f"Café no. {index}, with\na second line" for index in range(24)],
        "label": ["None", "NA", "007"] * 8,
    }
)
TYPED = ROWS.astype({"id": "int64"})


def read(project, source, **data):
    spec = load_spec(project.write(data={"eval": source, **data}).spec)
    return read_labelled(spec.data.eval, spec, needs_text=False)


def cells(project, source, names=("id", "text", "label")):
    table = read(project, source).table
    return pd.DataFrame({name: table.column(name, name).tolist() for name in names}).to_dict("list")


def old_workbook(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("rows")
    for line, row in enumerate([ROWS.columns, *ROWS.to_numpy()]):
        for index, cell in enumerate(row):
            sheet.write(line, index, cell)
    book.save(path)


def arrow_stream(path):
    table = pa.Table.from_pandas(TYPED)
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write(table)


def mac_archive(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("rows.csv", ROWS.to_csv(index=False))
        archive.writestr("__MACOSX/._rows.csv", "\0")


def shards(name, write):
    def save(path):
        path.mkdir()
        for junk in ("_SUCCESS", ".part-0.crc", "README.md"):
            (path / junk).touch()
        for index in range(12):
            write(TYPED[2 * index : 2 * index + 2], path / name.format(index))

    return save


FILES = {
    **{f"t.csv.{kind}": lambda path: ROWS.to_csv(path, index=False) for kind in ("gz", "bz2", "xz", "zip")},
    "t.csv.zst": lambda path: path.write_bytes(zstd.compress(ROWS.to_csv(index=False).encode())),
    "t.zip": mac_archive,
    "t.jsonl.gz": lambda path: TYPED.to_json(path, orient="records", lines=True),
    "lines.json": lambda path: TYPED.to_json(path, orient="records", lines=True),
    **{
        f"{orient}.json": lambda path, orient=orient: TYPED.to_json(path, orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
    "lists.json": lambda path: path.write_text(json.dumps(TYPED.to_dict("list"))),
    "wrapped.json": lambda path: path.write_text(json.dumps({"version": 2, "data": TYPED.to_dict("records")})),
    "t.parquet.gzip": lambda path: TYPED.to_parquet(path, compression="gzip"),
    "t.feather": TYPED.to_feather,
    "t.arrow": arrow_stream,
    "t.orc": TYPED.to_orc,
    "t.xls": old_workbook,
    "t.ods": lambda path: ROWS.to_excel(path, index=False),
    "t.npz": lambda path: np.savez(path, **{name: column.to_numpy(str) for name, column in ROWS.items()}),
    "parquet": shards("part-{}.parquet", lambda rows, path: rows.to_parquet(path, index=False)),
    "spark": shards(
        "part-{0}-{0:08x}-aaaa-bbbb-cccc-0123456789ab.csv", lambda rows, path: rows.to_csv(path, index=False)
    ),
    "jsonl": shards("val-{}-of-12.jsonl.gz", lambda rows, path: rows.to_json(path, orient="records", lines=True)),
}


@pytest.mark.parametrize("name", FILES)
def test_a_kind_of_file(project, name):
    FILES[name](project.folder / name)
    assert cells(project, name) == ROWS.to_dict("list")


@pytest.fixture
def data_sets(project, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", project.folder / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    (project.folder / "set").mkdir()
    return datasets


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_a_data_set_keeps_its_labels_and_long_ids(project, data_sets, kind):
    rows, path = TYPED.astype({"id": "Int64"}), project.folder / f"set/test.{kind}"
    rows.loc[0, "id"] = None
    if kind == "jsonl":
        path.write_text(
            "".join(json.dumps(row) + "\n" for row in rows.astype(object).replace({pd.NA: None}).to_dict("records"))
        )
    else:
        getattr(rows, f"to_{kind}")(path, index=False)
    expected = ROWS.assign(id=["", *ROWS.id[1:]])
    assert cells(project, {"hub": "./set", "split": "test"}) == expected.to_dict("list")
    part = pd.concat([expected[:6], expected[-2:]]).to_dict("list")
    assert cells(project, {"hub": "./set", "split": "test[:25%]+test[-2:]"}) == part


def test_class_names_stored_with_the_rows_are_read(project, data_sets):
    rows = data_sets.Dataset.from_dict({"label": [1, 0, -1]}).cast_column(
        "label", data_sets.ClassLabel(names=["x", "y"])
    )
    rows.to_parquet(project.folder / "t.parquet")
    rows.save_to_disk(project.folder / "saved")
    for source in ("t.parquet", "saved", {"hub": "./saved", "split": "train"}):
        assert read(project, source).labels.tolist() == ["y", "x", ""]


def test_a_workbook_gives_the_line_ends_of_a_text_file(project):
    book = openpyxl.Workbook()
    for row in (["text", "label"], ["one_x000D_\ntwo", "x"]):
        book.active.append(row)
    book.save(project.folder / "t.xlsx")
    assert cells(project, "t.xlsx", ["text"]) == {"text": ["one\ntwo"]}


def test_partitions_are_columns(project):
    ROWS.to_parquet(project.folder / "t", partition_cols=["label"], index=False)
    assert sorted(zip(*cells(project, "t").values(), strict=True)) == sorted(map(tuple, ROWS.to_numpy()))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["train-0.csv", "test-0.csv"], "not the numbered shards of one table"),
        (["val-0-of-3.csv", "val-2-of-3.csv"], "2 shards of 3"),
        (["notes.md"], "holds no table"),
    ],
)
def test_a_folder_that_is_not_one_whole_table_is_refused(project, names, cause):
    (project.folder / "t").mkdir()
    for name in names:
        ROWS.to_csv(project.folder / "t" / name)
    with pytest.raises(InputError, match=cause):
        read(project, "t")


def test_a_compressed_file_that_is_cut_off_is_refused(project):
    (project.folder / "t.csv.gz").write_bytes(gzip.compress(ROWS.to_csv().encode())[:-20])
    with pytest.raises(InputError, match=r"t\.csv\.gz cannot be read"):
        read(project, "t.csv.gz")


def test_nested_fields_are_named_by_their_path(project):
    records = [{"input": {"turns": [{"said": text}]}, "gold": {"intent": label}} for _, text, label in ROWS.to_numpy()]
    (project.folder / "t.json").write_text(json.dumps(records))
    labelled = read(project, "t.json", text="input.turns.0.said", label="gold.intent")
    assert (labelled.text_columns[0].tolist(), labelled.labels.tolist()) == (ROWS.text.tolist(), ROWS.label.tolist())


@pytest.mark.parametrize("columns", [["label", "text"], ["id", "text", "label"]])
@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.xlsx"])
def test_with_no_header_the_labels_and_texts_are_known_by_their_cells(project, name, columns):
    rows, path = ROWS[columns].replace("\n", " ", regex=True), project.folder / name
    if name == "t.xlsx":
        rows.to_excel(path, header=False, index=False)
    else:
        rows.to_csv(path, header=False, index=False, sep="\t" if name == "t.tsv" else ",")
    assert cells(project, name, ["text", "label"]) == rows[["text", "label"]].to_dict("list")


def test_with_no_header_and_two_columns_of_classes_one_is_named(project):
    ROWS.assign(other=ROWS.label[::-1].tolist()).to_csv(project.folder / "t.csv", header=False, index=False)
    with pytest.raises(InputError, match=r"no header.*`column 1` to `column 4`"):
        read(project, "t.csv")
    assert read(project, "t.csv", label="column 3").labels.tolist() == ROWS.label.tolist()


def test_lines_of_text_keep_their_commas_and_spaces(project):
    labels = ["Fees, or interest", "tier 2", "Loans", "tier 2", "Fees, or interest"]
    (project.folder / "t.txt").write_text("\n".join(labels))
    assert read(project, "t.txt").labels.tolist() == labels


def test_fasttexts_own_rows(project):
    (project.folder / "t.txt").write_text("__label__fee late, again\n__label__card 12 cards\n")
    assert cells(project, "t.txt", ["text", "label"]) == {"text": ["late, again", "12 cards"], "label": ["fee", "card"]}


@pytest.mark.parametrize(
    ("others", "value"), [(["0,5"], 1.25), (["1.234,5"], 1.25), (["2.5"], 1250), (["1,000,000"], 1250), (["7"], None)]
)
def test_the_other_cells_say_what_a_comma_is(others, value):
    if value is None:
        with pytest.raises(InputError, match="thousands or decimals"):
            read_numbers(["1,250", *others], "x")
    else:
        assert read_numbers(["1,250", *others], "x")[0] == value
