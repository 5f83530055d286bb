"""The sheet of rows to label. It shows no model's answer, and comes back however a spreadsheet saved it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from reportgen.dataset.chosen import KEY
from reportgen.dataset.files import read_file
from reportgen.dataset.names import Names, label_key, tidy
from reportgen.dataset.rows import out_of_scope
from reportgen.errors import InputError, listed, nearest
from reportgen.inputs import Inputs
from reportgen.render.csv_text import as_csv, from_cell
from reportgen.stats.arrays import Ints
from reportgen.stats.choosing import OUTSIDE, SKIPPED

SHEET, LABEL = "to-label.csv", "label"
_SKIPS = ("", "?", "skip")


@dataclass(frozen=True)
class Sheet:
    """The header and lines as they were saved. `places` gives each line's row, as its number in the plan, or None."""

    header: list[str] = field(default_factory=list)
    lines: list[list[str]] = field(default_factory=list)
    places: list[int | None] = field(default_factory=list)
    labels: Mapping[int, str] = field(default_factory=dict)
    columns: Mapping[str, int] = field(default_factory=dict)

    def with_rows(self, shown: Mapping[str, Sequence[str]], labels: Sequence[str]) -> str:
        """Every line stays, and each row that has none gets one. The first of `shown` is the ids, which are mended."""
        ours = {**shown, LABEL: labels, KEY: [_key(at) for at in range(len(labels))]}
        added = [name for name in ours if name not in self.columns]
        header, columns = [*self.header, *added], {**self.columns}
        columns |= {name: len(self.header) + at for at, name in enumerate(added)}
        lines = [[*line, *[""] * len(added)] for line in self.lines]
        absent = sorted(set(range(len(labels))) - set(self.places))
        lines += [[""] * len(header) for _ in absent]
        for at, (line, place) in enumerate(zip(lines, [*self.places, *absent], strict=True)):
            for name in () if place is None else ours if at >= len(self.lines) else (next(iter(shown)), *added):
                line[columns[name]] = ours[name][place or 0]
        return as_csv(header, lines)


def read_sheet(path: Path, shown: Mapping[str, Sequence[str]]) -> Sheet:
    """A line is found by its key, which no spreadsheet reformats, or else by its id."""
    if not path.is_file():
        return Sheet()
    (name, ids), *_ = shown.items()
    table = read_file(path, sheet=None, encoding="utf-8-sig", wanted=[name, LABEL, KEY]).without_empty_rows()
    columns = {each: at for each in (*shown, LABEL, KEY) if (at := table.find(each)) is not None}
    if LABEL not in columns or columns.keys().isdisjoint((name, KEY)):
        raise InputError(
            f"{path} has lost its column {LABEL if LABEL not in columns else name!r}. Put that header back."
        )
    lines = [
        list(map(from_cell, line))
        for line in zip(*(table.strings(at) for at in range(len(table.headers))), strict=True)
    ]
    known = {name: {tidy(each): at for at, each in enumerate(ids)}, KEY: {_key(at): at for at in range(len(ids))}}
    places, labels = list[int | None](), dict[int, str]()
    for number, line in zip(table.frame.index, lines, strict=True):
        found = {known[each].get(tidy(line[columns[each]])) for each in known if each in columns} - {None}
        place, label = found.pop() if found else None, line[columns[LABEL]].strip()
        if found:
            raise InputError(
                f"{path}, row {number}: {name!r} and {KEY!r} are of different rows. Sort all columns together."
            )
        if place is None and label:
            raise InputError(f"{path}, row {number} has a label, and is no row that was asked for. Remove that label.")
        if place is not None:
            if label and label_key(labels.get(place) or label) != label_key(label):
                raise InputError(f"{path} has two labels for {ids[place]!r}, one in row {number}. Keep one.")
            labels[place] = label or labels.get(place, "")
        places.append(place)
    return Sheet(list(map(from_cell, table.headers)), lines, places, labels, columns)


def as_classes(typed: Sequence[str], ids: Sequence[str], inputs: Inputs) -> Ints:
    """A label may be written as a class, or as any table of the spec writes it."""
    classes, trail = Names(inputs.split.rows.classes), inputs.dataset.trail
    raw, outside, found = Names(trail.merged), out_of_scope(set(typed), inputs.spec), {}
    for label in set(typed):
        spellings = (trail.merged.get(raw.spelling(label) or ""), inputs.dataset.vocabulary.merge(label))
        number = next((at for each in spellings if each and (at := classes.index(each)) is not None), None)
        found[label] = (
            OUTSIDE if label in outside else SKIPPED if number is None and label.lower() in _SKIPS else number
        )
    if unknown := [at for at, label in enumerate(typed) if found[label] is None]:
        label = typed[unknown[0]]
        raise InputError(
            f"{SHEET} has labels that are no class, for {listed(ids[at] for at in unknown)}. The first is {label!r}. "
            f"{nearest(label, classes.names)} Correct them, or leave a row blank if no class fits."
        )
    return np.array([found[label] for label in typed], np.intp)


def _key(place: int) -> str:
    return f"k{place + 1}"
