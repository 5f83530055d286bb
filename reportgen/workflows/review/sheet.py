"""Read a file of disagreements as a reviewer left it, and tell their columns from the export's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reportgen.dataset.files import read_file
from reportgen.dataset.names import column_key, tidy
from reportgen.dataset.tables import Table
from reportgen.errors import InputError
from reportgen.inputs import Inputs
from reportgen.output.names import EXPORT
from reportgen.render.csv_text import from_cell
from reportgen.workflows.review.marks import Marks, from_row_key, label_check, short_hash

DIFFER, SUSPECT, TAGGED, GONE = "models differ", "likely label error", "tagged", "not in the table"
_KEYS = ("id", "row", "position", "row_key")


@dataclass(frozen=True)
class Line:
    """`own` are the cells of the export's columns, and `added` those of the reviewer's."""

    marks: Marks
    own: dict[str, str]
    added: list[str]

    @property
    def tag(self) -> str:
        return self.own.get("tag", "").strip()

    @property
    def names_a_row(self) -> bool:
        return any(self.own.get(name) for name in _KEYS)

    @property
    def typed(self) -> bool:
        return not self.names_a_row or any(cell.strip() for cell in (self.tag, *self.added))


@dataclass(frozen=True)
class Sheet:
    added: Sequence[str] = ()
    lines: Sequence[Line] = ()


def model_columns(name: str) -> list[str]:
    return [f"{name} answer", f"{name} confidence"]


def read_sheet(path: Path, inputs: Inputs, *, replaced: bool) -> Sheet:
    """A file that is to be `replaced` is refused unless all that a person could have put in it can be carried over."""
    is_export = replaced or (inputs.spec.disagreements.export and path.name == EXPORT)
    encoding = "utf-8-sig" if is_export else inputs.spec.data.encoding
    table = read_file(path, sheet=None, encoding=encoding, wanted=[*_KEYS, "why", "tag"]).without_empty_rows()
    own = _own_columns(table, inputs)
    if replaced:
        _require_export(path, table, own, encoding)
    else:
        table.require("tag", "disagreements.tags")
        if own.keys().isdisjoint(_KEYS):
            table.require("id" if inputs.ids is not None else "row", "disagreements.tags")
    headers = [from_cell(header) for header in table.headers]
    columns = [[from_cell(cell) for cell in table.strings(at).tolist()] for at in range(len(headers))]
    _set_apart_overtyped(headers, columns, own)
    added = [at for at in range(len(headers)) if at not in own.values()]
    models = [model_columns(name) for name in inputs.spec.models]
    confidences = [table.numbers(own[each])[:, 0].tolist() for _, each in models if each in own]
    lines = []
    for at, cells in enumerate(zip(*columns, strict=True)):
        values = {name: cells[index] for name, index in own.items()}
        outputs = None
        if len(confidences) == len(models):
            sure = (None if np.isnan(each[at]) else each[at] for each in confidences)
            outputs = tuple(zip((values[answer] for answer, _ in models), sure, strict=True))
        lines.append(Line(_marks(values)._replace(outputs=outputs), values, [cells[index] for index in added]))
    return Sheet([headers[at] for at in added], lines)


def _set_apart_overtyped(headers: list[str], columns: list[list[str]], own: dict[str, int]) -> None:
    """Move what was typed over `why` or `label` to a column of the reviewer's, since a rebuild writes those anew."""
    keys = columns[own["row_key"]] if "row_key" in own else [""] * len(columns[0])
    is_ours: dict[str, Callable[[str, str], bool]] = {
        "why": lambda cell, _: cell in (DIFFER, SUSPECT, TAGGED, GONE),
        "label": lambda cell, key: not key or key.endswith(label_check(cell)),
    }
    for name in filter(own.__contains__, is_ours):
        cells, typed = columns[own[name]], f"typed {name}"
        for at in [at for at, cell in enumerate(cells) if cell and not is_ours[name](cell, keys[at])]:
            if typed not in headers:
                headers.append(typed)
                columns.append([""] * len(cells))
            columns[headers.index(typed)][at], cells[at] = cells[at], ""


def _marks(values: dict[str, str]) -> Marks:
    marks = {name: tidy(values.get(name, "")) or None for name in ("id", "row", "position")}
    if values.get("why") == GONE:
        marks |= {"row": None, "position": None}
    if key := values.get("row_key", "").strip():
        marks |= from_row_key(key)
    elif values.get("text"):
        marks["text"] = short_hash(values["text"])
    return Marks(label=values.get("label") or None)._replace(**marks)  # type: ignore[arg-type]


def _own_columns(table: Table, inputs: Inputs) -> dict[str, int]:
    """Where each of the export's columns is, by its name in the next export. Ours is the first in lower case."""
    headers = sorted(enumerate(table.headers), key=lambda each: (each[1].islower(), -each[0]))
    first = {column_key(from_cell(header)): at for at, header in headers}
    names = ["why", "label", "row_key", "text", "tag", *(["id"] if inputs.ids is not None else [])]
    if inputs.ids is None or first.get("row", 0) < first.get("id", len(headers)):
        names.append("row")
    if "row key" in first or first.keys().isdisjoint(("row", "id")):
        names.append("position")
    own = {name: first[column_key(name)] for name in names if column_key(name) in first}
    # A model that has been renamed still has its two columns, under the old name.
    pairs = {
        stem: (at, first[f"{stem} confidence"])
        for header, at in sorted(first.items(), key=lambda each: each[1])
        if (stem := header.removesuffix(" answer")) != header and f"{stem} confidence" in first
    }
    named = {name: pairs.pop(column_key(name), None) for name in inputs.spec.models}
    renamed = (pair for pair in pairs.values() if pair[0] < own.get("tag", len(first)))
    for name, pair in named.items():
        own |= dict(zip(model_columns(name), pair or next(renamed, ()), strict=False))
    if "text" in own and not _is_quoted_text(table, own, inputs):
        del own["text"]
    return own


def _is_quoted_text(table: Table, own: dict[str, int], inputs: Inputs) -> bool:
    """The export's `text` goes when `quotes` does. A reviewer's column of that name stays."""
    at, cells = own["text"], table.strings(own["text"])
    beside = any(abs(index - at) == 1 for name, index in own.items() if name.endswith(("row_key", " confidence")))
    if at > own.get("tag", at) and not beside:
        return False
    texts = set(map(tidy, inputs.dataset.eval.texts or ()))
    return bool((cells != "").all()) or any(tidy(from_cell(cell)) in texts for cell in cells)


def _require_export(path: Path, table: Table, own: dict[str, int], encoding: str) -> None:
    keyed = not own.keys().isdisjoint(_KEYS) or table.find("id") is not None
    exported = "why" in own or "row_key" in own or any(name.endswith(" answer") for name in own)
    if not keyed or not (exported or ("tag" in own and own.keys() <= {*_KEYS, "tag"})):
        raise InputError(
            f"{path} is not an export of disagreements with its `row` or `id` column, and would be overwritten. "
            "No output was changed. Move it, or choose another --out."
        )
    top = next(line for line in path.read_text(encoding=encoding).splitlines() if line.strip(' ,;\t"'))
    if not top.startswith("sep=") and not all(table.headers[at].strip() in top for at in own.values()):
        raise InputError(f"{path} has lines above its header, which a rebuild would lose. Move them below it.")
