"""Gather figures, as people save and print them, under the reference's keys."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.course.assignment import Assignment
from reportgen.course.keys import Key, Value, plain
from reportgen.tables.numbers import read_number

RawFigures = Sequence[tuple[Key, object]]


@dataclass(frozen=True)
class Worst:
    class_id: int | None
    name: str | None
    f1: float | None


@dataclass(frozen=True)
class FigureSet:
    """A value that is no number is kept as text. `again` holds the later values of a figure that is given twice.

    `due` names the figures that the files handed in should hold, each with whether it is a model's.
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
    """The models that the figures speak of, in their order."""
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
    """`models` gives the reference's model for each plain name in the sources."""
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
    return number if math.isfinite(number) and abs(number) < 1e15 else text[:80]


def _flag(value: object) -> Value | None:
    flags = {"true": True, "yes": True, "false": False, "no": False}
    number = _number(value)
    return bool(number) if number in (0, 1) else flags.get(plain(value), number)
