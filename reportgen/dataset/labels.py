"""The files that describe classes: label lists, the merge map and training counts."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from reportgen.dataset.files import read_file, read_json
from reportgen.dataset.files.kinds import kind_of
from reportgen.errors import InputError, reading
from reportgen.spec import InMemory
from reportgen.spec.inputs import LabelList, in_output_order
from reportgen.tables.names import Names, as_position, checked_labels, column_key, tidy, usual_spellings
from reportgen.tables.numbers import is_number, read_numbers
from reportgen.tables.table import Table

_HEADINGS = ("label", "labels", "class", "classes", "name")
_NUMBERED = (
    re.compile(r"\s*(?P<position>\d+)(\.0\b)?(\s*[:,;=.)|-]\s*|\s+)(?P<name>\S.*)"),
    re.compile(r"(?P<name>.*?\S)(\s*[:,;=|]\s*|\s+)(?P<position>\d+)\s*"),
)


def read_labels(source: LabelList, encoding: str, seen: Iterable[str] = ()) -> tuple[str, ...]:
    """Read a list of class names.

    `seen` are the rows' labels, which show whether a number on each line is part of the name.
    """
    if source.path is None:
        return checked_labels(source.names, "`labels`")
    path, encoding = source.path, source.encoding or encoding
    if path.suffix.lower() == ".json":
        return checked_labels(_labels_in_json(read_json(path, encoding), path), path.name)
    if kind_of(path.name) and path.suffix.lower() not in (".txt", ".csv", ".tsv"):
        return checked_labels(_labels_in_table(path, encoding), path.name)
    with reading(path, "a list of labels"):
        lines = [line for line in path.read_text(encoding=encoding).splitlines() if line.strip(" \t,;")]
        in_columns = any("\t" in line.strip() for line in lines[:1]) and _without_numbers(lines) is None
        if path.suffix.lower() == ".csv":
            # A spreadsheet quotes a label with a comma in it, and often has a heading.
            cells = [[cell for cell in row if cell.strip()] for row in csv.reader(lines)]
            in_columns = any(len(row) != 1 for row in cells) or any(";" in line for line in lines[:1])
            lines = [row[0] for row in cells if row]
            lines = lines[1:] if lines and column_key(lines[0]) in _HEADINGS else lines
        if in_columns:
            return checked_labels(_labels_in_table(path, encoding), path.name)
    whole = Names(lines)
    is_name = any(whole.index(label) is not None for label in seen)
    return checked_labels(lines if is_name else _without_numbers(lines) or lines, path.name)


def _without_numbers(lines: Sequence[str]) -> list[str] | None:
    """Return the names in order if each line also has its position, and None otherwise.

    >>> _without_numbers(["1\\tspam", "0\\tham"]), _without_numbers(["1 star", "2 stars", "3 stars"])
    (['ham', 'spam'], None)
    """
    for form in _NUMBERED:
        pairs = [(match["position"], match["name"]) for line in lines if (match := form.fullmatch(line[:1000]))]
        names = in_output_order(dict(pairs)) or []
        if len(set(names)) == len(lines) and not any(map(is_number, lines)):
            return names
    return None


def _labels_in_json(value: object, path: Path) -> list[str]:
    """Take a list, or a mapping between positions and names in either direction, as in a model's config."""
    if isinstance(value, dict):
        value = value.get("id2label") or value.get("label2id") or value
    if isinstance(value, list) and all(isinstance(name, str | int | float) for name in value):
        return [str(name) for name in value]
    if isinstance(value, dict) and (names := in_output_order(value)):
        return names
    raise InputError(f"{path.name} must be a JSON list of class names, in the order of the model's outputs.")


def _labels_in_table(path: Path, encoding: str) -> list[str]:
    """Read the only column of names, or the one with a known heading, in the order of any column of positions."""
    table = read_file(path, sheet=None, encoding=encoding, wanted=_HEADINGS).without_empty_rows()
    columns = {index: cells for index in range(len(table.headers)) if any(cells := table.strings(index).tolist())}
    known = [column for name in _HEADINGS if (column := table.find(name)) is not None]
    if len(columns) == 1:
        ((column, cells),) = columns.items()
        return cells if known or table.headless else [table.headers[column], *cells]
    counted = [set(range(first, first + len(table))) for first in (0, 1)]
    orders = {
        index: tuple(map(tidy, cells)) for index, cells in columns.items() if set(map(as_position, cells)) in counted
    }
    others = [index for index in columns if index not in orders]
    named = [index for index in known if index in others] or (others if orders and len(others) == 1 else [])
    if not named or len(set(orders.values())) > 1:
        raise InputError(f"{path.name} must have one label on each line, or a `label` column in output order.")
    order = next(iter(orders.values()), range(len(table)))
    return [name for _, name in sorted(zip(map(int, order), columns[named[0]], strict=True))]


class Merge:
    """Maps an old label to a new one by a single look-up, so a chain is not followed."""

    def __init__(self, entries: Mapping[str, str] | None = None) -> None:
        self.entries = dict(entries or {})
        self._old = Names(self.entries)
        self._new = Names(set(self.entries.values()))

    def __call__(self, label: str) -> str:
        return label if (old := self._old.spelling(label)) is None else self.entries[old]

    def output(self, name: str) -> str:
        """Merge a model's class too, unless the map leads to it: then it is already a merged name."""
        return name if self._new.index(name) is not None else self(name)


def read_merge(path: Path | None, encoding: str) -> Merge:
    if path is None:
        return Merge()
    value = read_json(path, encoding)
    if isinstance(value, dict):
        entries = {old: new for old, new in value.items() if not old.startswith("_")}
        if all(isinstance(new, str | int) and str(new).strip() for new in entries.values()):
            usual = usual_spellings(Counter(map(str, entries.values())))
            return Merge({old: usual[str(new)] for old, new in entries.items()})
    raise InputError(f'{path.name} must be a JSON object such as {{"old label": "new label"}}.')


def read_counts(source: Path | InMemory, encoding: str) -> dict[str, int]:
    if isinstance(source, InMemory):
        pairs = [(str(label), count) for label, count in source.value.items()]
    elif source.suffix.lower() == ".json":
        value = read_json(source, encoding)
        pairs = list(value.items()) if isinstance(value, dict) else []
    else:
        pairs = _count_rows(read_file(source, sheet=None, encoding=encoding, wanted=["label", "count"], header=True))
    return _checked_counts(pairs, source.name)


def _checked_counts(pairs: Sequence[tuple[str, object]], where: str) -> dict[str, int]:
    counts: Counter[str] = Counter()
    numbers = read_numbers([str(cell) for _, cell in pairs], where, whole=True)
    for (label, cell), count in zip(pairs, numbers.tolist(), strict=True):
        if not (0 <= count < 10**12 and count.is_integer()):
            raise InputError(f"{where} gives {label!r} the count {cell!r:.40}. Counts are whole numbers.")
        counts[label] += int(count)
    if not counts.total():
        raise InputError(f"{where} must give each label's training rows: a mapping, or two columns.")
    return dict(counts)


def _count_rows(table: Table) -> list[tuple[str, str]]:
    """Read the columns `label` and `count`, or else the only two columns, which need no header."""
    table = table.without_empty_rows()
    filled = [index for index in range(len(table.headers)) if (table.strings(index).str.strip() != "").any()]
    count = table.find("count")
    if count is None and len(filled) == 2:
        count = filled[1]
    others = [index for index in filled if index != count]
    label = others[0] if len(others) == 1 else table.find("label")
    if label is None or count is None:
        return []
    first = (table.headers[label], table.headers[count])
    is_row = is_number(first[1]) and column_key(first[0]) not in ("index", "label")
    rows = list(zip(table.strings(label), table.strings(count), strict=True))
    return [first] * is_row + rows
