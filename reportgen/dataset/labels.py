"""The files that describe classes: label lists, the merge map and training counts."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from reportgen import limits
from reportgen.dataset.names import Names, as_position, column_key, tidy, usual_spellings
from reportgen.dataset.quantities import as_count
from reportgen.dataset.tables import Table, read_file, read_json
from reportgen.errors import InputError, listed, reading
from reportgen.spec.inputs import LabelList

_HEADINGS = ("label", "labels", "class", "classes", "name")


def read_labels(source: LabelList, encoding: str) -> tuple[str, ...]:
    if source.path is None:
        return checked_labels(source.names, "`labels`")
    path, encoding = source.path, source.encoding or encoding
    if path.suffix.lower() == ".json":
        return checked_labels(_labels_in_json(read_json(path, encoding), path), path.name)
    with reading(path, "a list of labels"):
        lines = [line for line in path.read_text(encoding=encoding).splitlines() if line.strip(" \t,;")]
        if path.suffix.lower() == ".csv":
            # A spreadsheet quotes a label with a comma in it, and often has a heading.
            cells = [[cell for cell in row if cell.strip()] for row in csv.reader(lines)]
            if any(len(row) != 1 for row in cells) or (lines and ";" in lines[0]):
                return checked_labels(_labels_in_table(path, encoding), path.name)
            lines = [row[0] for row in cells]
            if lines and column_key(lines[0]) in _HEADINGS:
                lines = lines[1:]
    return checked_labels(lines, path.name)


def checked_labels(names: Sequence[str], where: str) -> tuple[str, ...]:
    labels = tuple(tidy(name) for name in names)
    if len(labels) < 2 or "" in labels:
        raise InputError(f"{where} must list two or more class names, none of them empty.")
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise InputError(f"{where} lists {listed(repeated)} more than once. Give each class its own name.")
    require_few_classes(len(labels), where)
    return labels


def require_few_classes(count: int, where: str) -> None:
    if count > limits.CLASSES:
        raise InputError(
            f"{where} has {count:,} classes, over the limit of {limits.CLASSES:,}. "
            "Check that it holds class names and not free text or ids."
        )


def _labels_in_json(value: object, path: Path) -> list[str]:
    """Take a list, or a mapping between positions and names in either direction, as in a model's config."""
    if isinstance(value, dict):
        value = value.get("id2label", value)
    if isinstance(value, list) and all(isinstance(name, str | int | float) for name in value):
        return [str(name) for name in value]
    if isinstance(value, dict):
        for pairs in (list(value.items()), [(at, name) for name, at in value.items()]):
            names = {as_position(str(at)): str(name) for at, name in pairs}
            if set(names) == set(range(len(value))):
                return [names[at] for at in range(len(value))]
    raise InputError(f"{path.name} must be a JSON list of class names, in the order of the model's outputs.")


def _labels_in_table(path: Path, encoding: str) -> list[str]:
    """The column with a known heading, in the order of a column of positions where there is one."""
    table = read_file(path, sheet=None, encoding=encoding, wanted=_HEADINGS).without_empty_rows()
    columns = [table.strings(at).tolist() for at in range(len(table.headers))]
    orders = {
        at: tuple(map(tidy, cells))
        for at, cells in enumerate(columns)
        if {as_position(cell) for cell in cells} == set(range(len(table)))
    }
    named = [at for name in _HEADINGS if (at := table.find(name)) is not None and at not in orders]
    if not named or len(set(orders.values())) > 1:
        raise InputError(f"{path.name} must have one label on each line, or a `label` column in output order.")
    order = next(iter(orders.values()), range(len(table)))
    return [name for _, name in sorted(zip(map(int, order), columns[named[0]], strict=True))]


class Merge:
    """Old label to new, by one look-up: a chain is not followed."""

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


def read_counts(path: Path, encoding: str) -> dict[str, int]:
    if path.suffix.lower() == ".json":
        value = read_json(path, encoding)
        pairs = list(value.items()) if isinstance(value, dict) else []
    else:
        pairs = _count_rows(read_file(path, sheet=None, encoding=encoding, wanted=["label", "count"]))
    counts: Counter[str] = Counter()
    for label, cell in pairs:
        if (count := as_count(str(cell))) is None:
            raise InputError(f"{path.name} gives {label!r} the count {cell!r:.40}. Counts are whole numbers.")
        counts[label] += count
    if not counts.total():
        raise InputError(f"{path.name} must give each label's training rows: a JSON object, or two columns.")
    return dict(counts)


def _count_rows(table: Table) -> list[tuple[str, str]]:
    """The columns `label` and `count`, or else the only two, which need no header."""
    table = table.without_empty_rows()
    filled = [at for at in range(len(table.headers)) if (table.strings(at).str.strip() != "").any()]
    count = table.find("count")
    if count is None and len(filled) == 2:
        count = filled[1]
    others = [at for at in filled if at != count]
    label = others[0] if len(others) == 1 else table.find("label")
    if label is None or count is None:
        return []
    first = (table.headers[label], table.headers[count])
    is_row = as_count(first[1]) is not None and column_key(first[0]) not in ("", "label")
    return [first] * is_row + list(zip(table.strings(label), table.strings(count), strict=True))
