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


class Marks(NamedTuple):
    """None is what a file does not say. `text` and `cells` are hashes; `cells` is of all but the label."""

    id: str | None = None
    row: str | None = None
    position: str | None = None
    text: str | None = None
    cells: str | None = None
    label: str | None = None
    outputs: tuple[tuple[str, float | None], ...] | None = None


def short_hash(*cells: str) -> str:
    return xxhash.xxh3_64_hexdigest("\0".join(map(tidy, cells)).encode(errors="replace"))[:12]


def mark_rows(inputs: Inputs, evidence: Evidence, positions: Ints, rows: Sequence[int]) -> list[Marks]:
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
            else [round(confidence, 4) for confidence in model.confidence[rows].tolist()],
            strict=True,
        )
        for model in evidence.models
    ]
    return [
        Marks(
            id=evidence.ids[row] if evidence.ids else None,
            row=str(evidence.row_numbers[row]),
            position=str(positions[row]),
            text=short_hash(evidence.texts[row]) if evidence.texts else "",
            cells=short_hash(*cells),
            label=names[evidence.truth[row]],
            outputs=of_models,
        )
        for row, of_models, *cells in zip(rows, zip(*outputs, strict=True), *columns, strict=True)
    ]


def row_keys(evidence: Evidence, rows: Sequence[int], marks: Sequence[Marks]) -> list[str]:
    """A text that one row has is enough, so that its other cells may change. The letter keeps a spreadsheet off it.

    The ending shows whether the label or an answer beside it has been typed over.
    """
    counts = Counter(map(tidy, evidence.texts or ()))
    keys = [
        f"k{identity.text}{label_check(identity.label or '')}"
        if evidence.texts and not evidence.ids and counts[tidy(evidence.texts[row])] == 1
        else f"k{identity.text}-{identity.cells}{label_check(identity.label or '')}"
        for row, identity in zip(rows, marks, strict=True)
    ]
    return [
        f"{key}.{checks(answer for answer, _ in identity.outputs or ())}"
        for key, identity in zip(keys, marks, strict=True)
    ]


def label_check(label: str) -> str:
    return f"_{short_hash(label_key(label))[:4]}"


def from_row_key(key: str) -> dict[str, str | None]:
    text, _, cells = key.removeprefix("k").partition("_")[0].partition("-")
    return {"text": text, "cells": cells or None}


def frame_positions(inputs: Inputs, rows: Rows) -> Ints:
    """Where pandas puts each scored row: it keeps the empty records and those outside `rows`, but no blank line."""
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
