"""What tells one row of the eval table from another, whatever order the table is in."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from reportgen.dataset.files import read_file
from reportgen.dataset.rows import Rows
from reportgen.evidence import Evidence
from reportgen.inputs import Inputs
from reportgen.output.sheet import checks
from reportgen.stats.arrays import Ints
from reportgen.tables.names import column_key, label_key, tidy

# Hexadecimal digits of the hashes in a `row_key`. Exports store them, so they cannot change.
_HASH_LENGTH, _LABEL_CHECK_LENGTH = 12, 4
_CONFIDENCE_DECIMALS = 4


class RowIdentity(NamedTuple):
    """What identifies a row. A field is None if the file does not give it.

    `text` is a hash of the row's text, and `cells` a hash of all its cells but the label.
    """

    id: str | None = None
    row: str | None = None
    position: str | None = None
    text: str | None = None
    cells: str | None = None
    label: str | None = None
    outputs: tuple[tuple[str, float | None], ...] | None = None


def cells_hash(*cells: str) -> str:
    return xxhash.xxh3_64_hexdigest("\0".join(map(tidy, cells)).encode(errors="replace"))[:_HASH_LENGTH]


def identify_rows(inputs: Inputs, evidence: Evidence, positions: Ints, rows: Sequence[int]) -> list[RowIdentity]:
    table, names = inputs.dataset.eval.source.table, (*evidence.classes, "")
    others = set(range(len(table.headers))) - {table.find(inputs.spec.data.label)}
    kept = evidence.table_positions[rows]
    columns = [
        table.strings(index).iloc[kept].tolist()
        for index in sorted(others, key=lambda column: column_key(table.headers[column]))
    ]
    outputs = [
        zip(
            (names[index] for index in model.predicted[rows].tolist()),
            [None] * len(rows)
            if model.confidence is None
            else [round(confidence, _CONFIDENCE_DECIMALS) for confidence in model.confidence[rows].tolist()],
            strict=True,
        )
        for model in evidence.models
    ]
    return [
        RowIdentity(
            id=evidence.ids[row] if evidence.ids else None,
            row=str(evidence.row_numbers[row]),
            position=str(positions[row]),
            text=cells_hash(evidence.texts[row]) if evidence.texts else "",
            cells=cells_hash(*cells),
            label=names[evidence.truth[row]],
            outputs=of_models,
        )
        for row, of_models, *cells in zip(rows, zip(*outputs, strict=True), *columns, strict=True)
    ]


def row_keys(evidence: Evidence, rows: Sequence[int], identities: Sequence[RowIdentity]) -> list[str]:
    """Return each row's key: `k`, hashes of its text and its cells, and checksums of its label and predictions.

    A row with a unique text and no id needs no hash of its cells, so they may change. The `k` keeps a spreadsheet from
    reading the key as a number. The checksums show what was typed over.
    """
    counts = Counter(map(tidy, evidence.texts or ()))
    keys = [
        f"k{identity.text}{label_check(identity.label or '')}"
        if evidence.texts and not evidence.ids and counts[tidy(evidence.texts[row])] == 1
        else f"k{identity.text}-{identity.cells}{label_check(identity.label or '')}"
        for row, identity in zip(rows, identities, strict=True)
    ]
    return [
        f"{key}.{checks(prediction for prediction, _ in identity.outputs or ())}"
        for key, identity in zip(keys, identities, strict=True)
    ]


def label_check(label: str) -> str:
    return f"_{cells_hash(label_key(label))[:_LABEL_CHECK_LENGTH]}"


def from_row_key(key: str) -> dict[str, str | None]:
    text, _, cells = key.removeprefix("k").partition("_")[0].partition("-")
    return {"text": text, "cells": cells or None}


def frame_positions(inputs: Inputs, rows: Rows) -> Ints:
    """Return each scored row's `iloc` position in the table as pandas reads it.

    pandas keeps empty records and those outside `rows`, but skips blank lines.
    """
    source = inputs.spec.data.eval
    table, path = rows.source.table, source.path
    if path is None:
        return rows.numbers - 1
    has_lines = path.suffix.lower() in (".csv", ".tsv", ".txt")
    whole = not source.rows and table.frame.index[-1] == len(table) + has_lines
    if whole or table.name != path.name or not path.is_file():
        return rows.kept
    encoding = source.encoding or inputs.spec.data.encoding
    records = read_file(path, sheet=source.sheet, encoding=encoding, wanted=table.headers).frame.index.to_numpy()
    if has_lines:
        lines = path.read_text(encoding=encoding).split("\n")
        records = records[[bool(lines[number - 1].strip(" ")) for number in records]]
    return np.searchsorted(records, rows.numbers)
