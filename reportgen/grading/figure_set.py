"""Gather figures, as people save and print them, under the reference's keys."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.course.assignment import Assignment
from reportgen.course.keys import Key, Value, plain
from reportgen.tables.numbers import read_number

# Figures as one file spells their keys and values.
RawFigures = Sequence[tuple[Key, object]]
# A value that is not a number below this is kept as text, cut to this length.
_MAX_NUMBER, _MAX_TEXT = 1e15, 80


@dataclass(frozen=True)
class Worst:
    class_id: int | None
    name: str | None
    f1: float | None


@dataclass(frozen=True)
class FigureSet:
    """The figures of a submission or of the reference. A value that is not a number is kept as text.

    `again` has the later values of a figure that is given twice. `due` names the figures that the submitted files
    should contain, each with whether it is given per model.
    """

    figures: Mapping[Key, Value]
    worst: Mapping[str, Sequence[Worst]]
    due: Collection[tuple[str, bool]] = ()
    again: Mapping[Key, Sequence[Value]] = field(default_factory=dict)

    def number(self, key: Key) -> float | None:
        value = self.figures.get(key)
        return value if isinstance(value, float) else None

    def is_due(self, key: Key) -> bool:
        return (key.figure, key.model is not None) in self.due


def model_names(sources: Iterable[RawFigures]) -> list[str]:
    """Return the names of the models in the sources, in order of first appearance."""
    spellings: dict[str, str] = {}
    for source in sources:
        for key, _ in source:
            if key.model is not None:
                spellings.setdefault(plain(key.model), key.model)
    return list(spellings.values())


def collect_figures(
    sources: Sequence[RawFigures],
    assignment: Assignment,
    models: Mapping[str, str],
    due: Collection[tuple[str, bool]] = (),
) -> FigureSet:
    """Merge the sources' figures under the reference's keys. `models` maps their normalised model names to its own."""
    values: dict[Key, list[Value]] = {}
    worst: dict[str, list[Worst]] = {model: [] for model in models.values()}
    for source in sources:
        rows: dict[tuple[str, int | None], dict[str, object]] = {}
        for key, raw in source:
            model = key.model and models.get(plain(key.model))
            if key.model and not model:
                continue
            if key.part == "worst":
                rows.setdefault((model or "", key.rank), {})[key.field] = raw
            elif (value := _flag(raw) if key.field == "excludes_zero" else _number(raw)) is not None:
                place = (assignment.axis_key(key.axis), plain(key.slice)) if key.part == "slices" else (None, None)
                values.setdefault(Key(key.part, key.field, model, *place), []).append(value)
        for model, listed in worst.items():
            listed[:] = listed or [_worst(row) for (owner, _), row in rows.items() if owner == model]
    again = {key: given[1:] for key, given in values.items() if given[1:]}
    return FigureSet({key: given[0] for key, given in values.items()}, worst, due, again)


def _worst(row: Mapping[str, object]) -> Worst:
    class_id, name, f1 = _number(row.get("class_id")), row.get("name"), _number(row.get("f1"))
    return Worst(
        int(class_id) if isinstance(class_id, float) else None,
        None if name is None else str(name),
        f1 if isinstance(f1, float) else None,
    )


def _number(value: object) -> float | str | None:
    """
    >>> [_number(each) for each in ("0.25", "1,250", "0,125", "−0.5", "76.3%", "NaN", "high")]
    [0.25, 1250.0, 0.125, -0.5, 76.3, None, 'high']
    """
    text = str(value).strip()
    if text.casefold() in ("", "none", "null", "nan"):
        return None
    digits = re.sub(r"^(?:np\.\w+|tensor)\((.*)\)$", r"\1", text)
    number = read_number(digits)
    return number if math.isfinite(number) and abs(number) < _MAX_NUMBER else text[:_MAX_TEXT]


def _flag(value: object) -> Value | None:
    flags = {"true": True, "yes": True, "false": False, "no": False}
    number = _number(value)
    return bool(number) if number in (0, 1) else flags.get(plain(value), number)
