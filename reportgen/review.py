"""The file of disagreements that people tag, and reading their tags back."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reportgen.dataset.files import read_file
from reportgen.dataset.names import tidy, usual_spellings
from reportgen.diagnostics.disagreements import differing, suspect_rows
from reportgen.errors import InputError, listed
from reportgen.evidence import Evidence
from reportgen.render.csv_text import as_csv, from_cell
from reportgen.stats.arrays import Ints

FILE_NAME = "disagreements.csv"


def row_keys(ids: Sequence[str] | None, row_numbers: Ints) -> tuple[str, list[str]]:
    """The column by which the file names a row, and each row's value in it."""
    return ("row", [str(number) for number in row_numbers]) if ids is None else ("id", list(ids))


def read_tags(path: Path, column: str, keys: Sequence[str], encoding: str) -> dict[int, str]:
    table = read_file(path, sheet=None, encoding=encoding, wanted=[column, "tag"])
    names, tags = (table.column(name, "disagreements.tags") for name in (column, "tag"))
    tagged = {tidy(from_cell(name)): from_cell(tag) for name, tag in zip(names, tags, strict=True) if tag.strip()}
    position = {key: at for at, key in enumerate(keys)}
    if strangers := [name for name in tagged if name not in position]:
        raise InputError(
            f"{path.name} has tags for {column}s that are not scored: {listed(strangers)}. "
            "If it belongs to other data, move it away."
        )
    usual = usual_spellings(dict.fromkeys(tagged.values(), 1))
    return {position[name]: usual[tag] for name, tag in tagged.items()}


def export(evidence: Evidence, tags: dict[int, str]) -> str:
    """Rows on which the models differ, likely label errors, and any row that already has a tag."""
    column, keys = row_keys(evidence.ids, evidence.row_numbers)
    differ, suspect = differing(evidence), suspect_rows(evidence)
    rows = sorted({*np.flatnonzero(differ if suspect is None else differ | suspect).tolist(), *tags})
    names, texts = (*evidence.classes, ""), evidence.texts if evidence.settings.quotes else None
    header = [column, "why", "label"]
    for model in evidence.models:
        header += [f"{model.name} answer", f"{model.name} confidence"]
    lines: list[list[object]] = []
    for row in rows:
        why = (
            "models differ"
            if differ[row]
            else "likely label error"
            if suspect is not None and suspect[row]
            else "tagged"
        )
        line: list[object] = [keys[row], why, names[evidence.truth[row]]]
        for model in evidence.models:
            line += [
                names[model.predicted[row]],
                None if model.confidence is None else round(float(model.confidence[row]), 4),
            ]
        lines.append([*line, *([texts[row]] if texts else []), tags.get(row, "")])
    return as_csv([*header, *(["text"] if texts else []), "tag"], lines)
