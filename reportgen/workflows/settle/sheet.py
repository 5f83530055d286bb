"""The sheet of rows to label. It shows no model's prediction, and comes back however a spreadsheet saved it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from reportgen.dataset.chosen import KEY
from reportgen.dataset.rows import out_of_scope
from reportgen.errors import InputError, listed, nearest
from reportgen.inputs import Inputs
from reportgen.output.sheet import Formula, Sheet, short_hash
from reportgen.stats.active_testing import OUTSIDE, SKIPPED
from reportgen.stats.arrays import Ints
from reportgen.tables.names import Names, label_key, tidy
from reportgen.tables.numbers import read_number

SHEET, LABEL = "to-label.csv", "label"
_SKIPS = ("", "?", "skip")
# A key of 0.2.0 has no second part.
_KEY = re.compile(r"k([1-9]\d{0,8})(?:-(\w+))?")


@dataclass(frozen=True)
class Asked:
    """The rows of a plan, in its order. The first of `shown` is their ids, and `pool` is the plan's fingerprint."""

    shown: Mapping[str, Sequence[str]]
    pool: str

    @property
    def id_column(self) -> str:
        return next(iter(self.shown))

    @property
    def ids(self) -> Sequence[str]:
        return self.shown[self.id_column]

    @cached_property
    def keys(self) -> list[str]:
        """A key for each row, which no spreadsheet reformats and no other plan shares."""
        return [f"k{index + 1}-{short_hash(self.pool + row_id, 6)}" for index, row_id in enumerate(self.ids)]


@dataclass(frozen=True)
class Labelling:
    """`places` gives each line's row, as its number in the plan, or None. `labels` are those that are not blank."""

    sheet: Sheet
    columns: Mapping[str, int]
    places: Sequence[int | None]
    labels: Mapping[int, str]

    @classmethod
    def read(cls, path: Path, asked: Asked) -> Self:
        """A line is found by its key, or else by its id."""
        if not path.is_file():
            return cls(Sheet(), {}, [], {})
        name, sheet = asked.id_column, Sheet.read(path, [asked.id_column, LABEL, KEY])
        columns = {
            header: index for header in (*asked.shown, LABEL, KEY) if (index := sheet.table.find(header)) is not None
        }
        if LABEL not in columns or columns.keys().isdisjoint((name, KEY)):
            raise InputError(
                f"{path} has lost its column {LABEL if LABEL not in columns else name!r}. Put that header back."
            )
        lines = [{header: tidy(line[index]) for header, index in columns.items()} for line in sheet.lines]
        by_key = _places_by_key(lines, asked, path)
        for column in (header for header in asked.shown if header in columns):
            pairs = ((line[column], index) for line, index in zip(lines, by_key, strict=True))
            sheet.require_whole_lines(
                column, ((cell, tidy(asked.shown[column][index])) for cell, index in pairs if index is not None)
            )
        by_id = {tidy(row_id): index for index, row_id in enumerate(asked.ids)}
        places, labels = list[int | None](), dict[int, str]()
        for number, line, cells, keyed in zip(sheet.numbers, lines, sheet.lines, by_key, strict=True):
            matches, typed = {keyed, by_id.get(line.get(name, ""))} - {None}, cells[columns[LABEL]]
            label = typed.strip()
            if len(matches) > 1:
                raise InputError(
                    f"{path}, row {number}: {name!r} and {KEY!r} are of different rows. Sort all columns together."
                )
            if (place := matches.pop() if matches else None) is None and label and not isinstance(typed, Formula):
                raise InputError(
                    f"{path}, row {number} has a label, and is no row that the plan beside it asked for. "
                    "Put the plan's own sheet back, or move that label to another column."
                )
            if place is not None and label and label_key(labels.setdefault(place, label)) != label_key(label):
                raise InputError(f"{path} has two labels for {asked.ids[place]!r}, one in row {number}. Keep one.")
            places.append(place)
        return cls(sheet, columns, places, labels)

    def lacks_some_of(self, labels: Sequence[str]) -> bool:
        """Whether the sheet lacks a row of the plan, or a label that the plan has."""
        present = set(self.places)
        return any(index not in present or (label and index not in self.labels) for index, label in enumerate(labels))

    def with_rows(self, asked: Asked, labels: Sequence[str]) -> str:
        """Every line stays, and each row that has none gets one. Ids and keys are mended, and blank cells filled."""
        ours = {**asked.shown, LABEL: labels, KEY: asked.keys}
        added = [name for name in ours if name not in self.columns]
        header, columns = [*self.sheet.header, *added], {**self.columns}
        columns |= {name: len(self.sheet.header) + index for index, name in enumerate(added)}
        absent = sorted(set(range(len(labels))) - set(self.places))
        lines = [[*line, *[""] * len(added)] for line in self.sheet.lines] + [[""] * len(header) for _ in absent]
        for line, place in zip(lines, [*self.places, *absent], strict=True):
            for name, index in columns.items() if place is not None else ():
                if name in (asked.id_column, KEY) or not line[index].strip():
                    line[index] = ours[name][place or 0]
        return self.sheet.rewritten(
            header, list(zip([*range(len(self.places)), *[None] * len(absent)], lines, strict=True))
        )


def _places_by_key(lines: Sequence[Mapping[str, str]], asked: Asked, path: Path) -> list[int | None]:
    """Each line's row in the plan, by its key. It refuses the sheet of another plan."""
    keys = [_KEY.fullmatch(line.get(KEY, "")) for line in lines]
    places = [int(key[1]) - 1 if key and int(key[1]) <= len(asked.ids) else None for key in keys]
    keyed = [
        (line, key, index) for line, key, index in zip(lines, keys, places, strict=True) if key and index is not None
    ]
    unchecked = [_shows(line, asked, index) for line, key, index in keyed if not key[2]]
    if any(key[2] and key[0] != asked.keys[index] for _, key, index in keyed) or sum(unchecked) < len(unchecked) / 2:
        raise InputError(
            f"{path} holds rows of another plan than the one beside it. Move it to the --out that it came from, and "
            "run this again, which writes this plan's own sheet."
        )
    return places


def _shows(line: Mapping[str, str], asked: Asked, place: int) -> bool:
    """The line has the row's text, or else its id, which a spreadsheet may have rounded."""
    shared = [name for name in asked.shown if name in line]
    if texts := [name for name in shared if name != asked.id_column]:
        return any(line[name] == tidy(asked.shown[name][place]) for name in texts)
    cell, expected = line.get(asked.id_column, asked.ids[place]), asked.ids[place]
    return cell == expected or bool(
        np.isclose(read_number(cell), read_number(expected), rtol=1e-2 * ("e" in cell.lower()), atol=0)
    )


def as_classes(typed: Sequence[str], ids: Sequence[str], inputs: Inputs) -> Ints:
    """A label may be written as a class, or as any table of the spec writes it."""
    classes, trail = Names(inputs.split.rows.classes), inputs.dataset.trail
    raw, outside, classes_of = Names(trail.merged), out_of_scope(set(typed), inputs.spec), {}
    for label in set(typed):
        spellings = (trail.merged.get(raw.spelling(label) or ""), inputs.dataset.vocabulary.merge(label))
        number = next(
            (index for spelling in spellings if spelling and (index := classes.index(spelling)) is not None), None
        )
        classes_of[label] = (
            OUTSIDE if label in outside else SKIPPED if number is None and label.lower() in _SKIPS else number
        )
    if unknown := [index for index, label in enumerate(typed) if classes_of[label] is None]:
        label = typed[unknown[0]]
        raise InputError(
            f"{SHEET} has labels that are no class, for {listed(ids[index] for index in unknown)}. "
            f"The first is {label!r}. "
            f"{nearest(label, classes.names)} Correct them, or leave a row blank if no class fits."
        )
    return np.array([classes_of[label] for label in typed], np.intp)
