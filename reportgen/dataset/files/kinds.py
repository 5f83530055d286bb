"""Choose a file's reader by its name, unpacking it first if it is compressed."""

import codecs
import io
import zipfile
from collections.abc import Sequence
from compression import bz2, gzip, lzma, zstd
from pathlib import Path, PurePath

from reportgen.dataset.files import arrays, arrow, shards
from reportgen.dataset.files.delimited import read_delimited
from reportgen.dataset.files.grid import read_workbook
from reportgen.dataset.files.records import read_records
from reportgen.errors import InputError, reading
from reportgen.tables.table import Table

DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".out", ".dat", ".pred")
_RECORDS = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_KINDS = (*DELIMITED, *_RECORDS, *_WORKBOOKS, *arrow.KINDS, *arrays.KINDS)
_COMPRESSED = {".gz": gzip, ".gzip": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}


def kind_of(name: str) -> str | None:
    """Return the suffix that decides a file's reader, or None if there is no reader for it.

    >>> kind_of("val.CSV.gz"), kind_of("part-0.gz.parquet"), kind_of("val.zip"), kind_of("notes.md")
    ('.csv', '.parquet', '.zip', None)
    """
    path = PurePath(name.lower())
    # SageMaker adds .out to the name of its input.
    if path.suffix in _COMPRESSED or (path.suffix == ".out" and kind_of(path.stem)):
        return kind_of(path.stem)
    return path.suffix if path.suffix in (*_KINDS, ".zip") else None


def read_file(
    path: Path, *, sheet: str | None, encoding: str, wanted: Sequence[str], header: bool | None = None
) -> Table:
    """Read a file, or a folder of shards. `header` says whether it has a header row; with None, its cells decide."""

    def read(file: Path) -> Table:
        with reading(file, f"a {kind_of(file.name) or file.suffix} table"):
            kind, content = _unpacked(file)
            if kind in _WORKBOOKS:
                return read_workbook(file.name, content, sheet, wanted, header)
            if kind in arrow.KINDS:
                return arrow.read_arrow(file.name, content, kind)
            if kind in arrays.KINDS:
                return arrays.read_arrays(file.name, content, kind, wanted)
            with io.TextIOWrapper(content.open("rb") if isinstance(content, Path) else content, encoding) as stream:
                text = stream.read()
            # NUL characters mean that UTF-16 was read as another encoding.
            if "\0" in text[:1000]:
                raise UnicodeError
            if kind in _RECORDS:
                return read_records(file.name, text, lines=kind != ".json")
            return read_delimited(file.name, text, kind, wanted, header)

    with reading(path, "a table"):
        table = shards.read_folder(path, kind_of, read) if path.is_dir() else read(path)
    return table.with_fields(wanted)


def _unpacked(path: Path) -> tuple[str, Path | io.BytesIO]:
    kind, content = kind_of(path.name), None
    if kind == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if kind_of(name) in _KINDS and "__MACOSX" not in name]
            if len(names) != 1:
                raise InputError(f"{path.name} holds {len(names)} tables. Unpack it, and name the one that is meant.")
            kind, content = PurePath(names[0]).suffix.lower(), archive.read(names[0])
    elif kind and (codec := _COMPRESSED.get(path.suffix.lower())):
        # pandas' own example calls a Parquet file that is compressed within df.parquet.gzip.
        if path.name.lower().endswith(".parquet.gzip"):
            return kind, path
        with codec.open(path, "rb") as stream:
            content = stream.read()
    elif not path.suffix:
        # A program's redirected output, or a part that Spark wrote.
        with path.open("rb") as stream:
            opening = stream.read(1000)
        if b"\0" in opening:
            raise InputError(f"{path.name} is no text, and has no extension. Rename it, as in {path.name}.parquet.")
        kind = (
            ".json"
            if opening.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"[{", b"[\n", b"[\r"))
            else ".txt"
        )
    if kind not in _KINDS:
        path.stat()
        raise InputError(
            f"{path.name} is not a kind of file that can be read. Save it as .csv, .jsonl, .parquet, .xlsx or .npy."
        )
    return str(kind), path if content is None else io.BytesIO(content)
