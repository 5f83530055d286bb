"""Read a file of disagreements as a reviewer left it, and tell their columns from the export's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs import Inputs
from reportgen.output.names import EXPORT, EXPORTED_FOR
from reportgen.output.sheet import Sheet, typed_over
from reportgen.tables.names import column_key, tidy
from reportgen.tables.numbers import is_number
from reportgen.tables.table import Table
from reportgen.workflows.review.identity import RowIdentity, cells_hash, from_row_key, label_check

(DIFFER, SUSPECT), TAGGED, GONE = EXPORTED_FOR, "tagged", "not in the table"
_KEYS = ("id", "row", "position", "row_key")


@dataclass(frozen=True)
class Line:
    """One line of the file, at index `place`. `exported` are the export's cells, and `added` the reviewer's."""

    place: int
    identity: RowIdentity
    exported: dict[str, str]
    added: list[str]

    @property
    def tag(self) -> str:
        return self.exported.get("tag", "").strip()

    @property
    def names_a_row(self) -> bool:
        return any(self.exported.get(name) for name in _KEYS)

    @property
    def typed(self) -> bool:
        return not self.names_a_row or any(cell.strip() for cell in (self.tag, *self.added))


@dataclass(frozen=True)
class Reviewed:
    sheet: Sheet = field(default_factory=Sheet)
    added: Sequence[str] = ()
    lines: Sequence[Line] = ()


def model_columns(name: str) -> list[str]:
    return [f"{name} answer", f"{name} confidence"]


def read_reviewed(path: Path, inputs: Inputs, *, replaced: bool) -> Reviewed:
    """Read a file of disagreements. One that will be `replaced` is refused unless all edits can be carried over."""
    is_export = replaced or (inputs.spec.disagreements.export and path.name == EXPORT)
    encoding = "utf-8-sig" if is_export else inputs.spec.data.encoding
    sheet = Sheet.read(path, [*_KEYS, "why", "tag"], encoding)
    table, ours = sheet.table, _export_columns(sheet.table, inputs)
    if replaced:
        _require_export(path, table, ours)
    else:
        table.require("tag", "disagreements.tags")
        if ours.keys().isdisjoint(_KEYS):
            table.require("id" if inputs.ids is not None else "row", "disagreements.tags")
    headers, columns = list(sheet.header), [[line[index] for line in sheet.lines] for index in range(len(sheet.header))]
    _set_apart_overtyped(headers, columns, ours, set(() if inputs.ids is None else inputs.ids))
    added = [index for index in range(len(headers)) if index not in ours.values()]
    models = [model_columns(name) for name in inputs.spec.models]
    confidences = [table.numbers(ours[column])[:, 0].tolist() for _, column in models if column in ours]
    lines = []
    for place, cells in enumerate(zip(*columns, strict=True)):
        values = {name: cells[index] for name, index in ours.items()}
        outputs = None
        if len(confidences) == len(models):
            sure = (None if np.isnan(confidence[place]) else confidence[place] for confidence in confidences)
            outputs = tuple(zip((values[prediction] for prediction, _ in models), sure, strict=True))
        lines.append(
            Line(place, _identity(values)._replace(outputs=outputs), values, [cells[index] for index in added])
        )
    return Reviewed(sheet, [headers[index] for index in added], lines)


def _set_apart_overtyped(headers: list[str], columns: list[list[str]], ours: dict[str, int], ids: set[str]) -> None:
    """Move what was typed over the export's cells to columns of the reviewer's, since a rebuild writes those anew."""
    predictions = sorted((name for name in ours if name.endswith(" answer")), key=ours.__getitem__)
    # A model has a confidence for every row or for none, so a column that is under a quarter full is all typing.
    unused = [name for name, index in ours.items() if sum(map(bool, columns[index])) < len(columns[index]) / 4]
    for row, key in enumerate(columns[ours["row_key"]] if "row_key" in ours else [""] * len(columns[0])):
        cells = {name: columns[index][row] for name, index in ours.items() if columns[index][row].strip()}
        key, _, checked = key.partition(".")
        names = ["why"] if cells.get("why", TAGGED) not in (DIFFER, SUSPECT, TAGGED, GONE) else []
        names += ["label"] if key and "label" in cells and not key.endswith(label_check(cells["label"])) else []
        if len(checked) == 2 * len(predictions):
            # The columns may have been moved, and a model's prediction is no edit under another's name.
            written = set(re.findall("..", checked))
            names += [
                name
                for name in predictions
                if name in cells and all(typed_over([cells[name]], check) for check in written)
            ]
        names += [
            name
            for name in cells
            if (name.endswith(" confidence") and (name in unused or not is_number(cells[name])))
            or (key and name in ("row", "position") and not is_number(cells[name]))
        ]
        noted = next(iter(cells.get("id", "").split()), "") if key and cells.get("id") not in ids else ""
        names += ["id"] if noted in ids else []
        for name in names:
            if (typed := f"typed {name}" if name in ("why", "label", *_KEYS) else f"{name} typed") not in headers:
                headers.append(typed)
                columns.append([""] * len(columns[0]))
            columns[headers.index(typed)][row], columns[ours[name]][row] = cells[name], noted if name == "id" else ""


def _identity(values: dict[str, str]) -> RowIdentity:
    identity = {name: tidy(values.get(name, "")) or None for name in ("id", "row", "position")}
    if values.get("why") == GONE:
        identity |= {"row": None, "position": None}
    if key := values.get("row_key", "").strip():
        identity |= from_row_key(key)
    elif values.get("text"):
        identity["text"] = cells_hash(values["text"])
    return RowIdentity(label=values.get("label") or None)._replace(**identity)  # type: ignore[arg-type]


def _export_columns(table: Table, inputs: Inputs) -> dict[str, int]:
    """Return the index of each of the export's columns, by its name in the next export.

    If a reviewer's column has the same name, the export's is the first in lower case.
    """
    headers = sorted(enumerate(table.headers), key=lambda item: (item[1].islower(), -item[0]))
    first = {column_key(header): index for index, header in headers}
    names = ["why", "label", "row_key", "text", "tag", *(["id"] if inputs.ids is not None else [])]
    if inputs.ids is None or first.get("row", 0) < first.get("id", len(headers)):
        names.append("row")
    if "row key" in first or first.keys().isdisjoint(("row", "id")):
        names.append("position")
    ours = {name: first[column_key(name)] for name in names if column_key(name) in first}
    # A model that has been renamed still has its two columns, under the old name.
    pairs = {
        stem: (index, first[f"{stem} confidence"])
        for header, index in sorted(first.items(), key=lambda item: item[1])
        if (stem := header.removesuffix(" answer")) != header and f"{stem} confidence" in first
    }
    named = {name: pairs.pop(column_key(name), None) for name in inputs.spec.models}
    renamed = (pair for pair in pairs.values() if pair[0] < ours.get("tag", len(first)))
    for name, pair in named.items():
        ours |= dict(zip(model_columns(name), pair or next(renamed, ()), strict=False))
    if "text" in ours and not _is_quoted_text(table, ours, inputs):
        del ours["text"]
    return ours


def _is_quoted_text(table: Table, ours: dict[str, int], inputs: Inputs) -> bool:
    """Whether the `text` column is the export's, which goes when `quotes` is off, and not the reviewer's."""
    place, cells = ours["text"], table.strings(ours["text"])
    beside = any(abs(index - place) == 1 for name, index in ours.items() if name.endswith(("row_key", " confidence")))
    if place > ours.get("tag", place) and not beside:
        return False
    texts = set(map(tidy, inputs.dataset.eval.texts or ()))
    return bool((cells != "").all()) or any(tidy(cell) in texts for cell in cells)


def _require_export(path: Path, table: Table, ours: dict[str, int]) -> None:
    keyed = not ours.keys().isdisjoint(_KEYS) or table.find("id") is not None
    exported = "why" in ours or "row_key" in ours or any(name.endswith(" answer") for name in ours)
    if not keyed or not (exported or ("tag" in ours and ours.keys() <= {*_KEYS, "tag"})):
        raise InputError(
            f"{path} is not an export of disagreements with its `row` or `id` column, and would be overwritten. "
            "No output was changed. Move it, or choose another --out."
        )
