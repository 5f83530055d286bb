"""Flatten the students' two JSON files, as people save them, into figures by key."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.course.conventions import MODELS
from reportgen.course.files import AXIS_NAMES
from reportgen.dataset.numbers import read_number
from reportgen.grading.results import Key, Part, Value

_HOMEWORK_KEYS = {"slice_table", "temperature_scaling", "per_class_worst", "bootstrap"}
_LAB_KEYS = ("tail_tier_breakdown_", "val_count_histogram", "flawed_checkpoint")
_OVERALL = ("accuracy", "macro_f1", "ece")
_SCALING = ("T", "ece_pre", "ece_post", "f1_pre", "f1_post")
_TAIL = ("n_tail_examples", "n_tail_errors", "pct_to_head", "pct_to_mid", "pct_to_tail")
_FLAWED = ("shift_k", "accuracy_before_fix", "macro_f1_before_fix", "accuracy_after_fix", "macro_f1_after_fix")
_OUR_AXES = {name.casefold(): ours for ours, theirs in AXIS_NAMES.items() for name in (ours, theirs)}
_HOMEWORK_PARTS: tuple[Part, ...] = ("slices", "calibration", "worst", "bootstrap")
_LAB_PARTS: tuple[Part, ...] = ("overall", "tail", "class_sizes", "flawed")

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Worst:
    class_id: int | None
    name: str | None
    f1: float | None


@dataclass(frozen=True)
class Sheet:
    """`parts` are those of the files that were handed in. A value that is no number is kept as text."""

    figures: Mapping[Key, Value]
    worst: Mapping[str, Sequence[Worst]]
    parts: tuple[Part, ...]

    def number(self, key: Key) -> float | None:
        value = self.figures.get(key)
        return value if isinstance(value, float) else None


def is_homework(value: object) -> bool:
    return not _HOMEWORK_KEYS.isdisjoint(_mapping(value))


def is_lab(value: object) -> bool:
    return any(
        key.startswith(_LAB_KEYS) or (key in MODELS and not _mapping(each).keys().isdisjoint(_OVERALL))
        for key, each in _mapping(value).items()
    )


def model_names(homework: Json | None, lab: Json | None) -> list[str]:
    """The models that the files speak of, in their order."""
    ours = _mapping(homework)
    found = [
        *(name for key in ("temperature_scaling", "per_class_worst") for name in _as_dict(ours.get(key))),
        *(name for name, each in (lab or {}).items() if "macro_f1" in _mapping(each)),
        *(key[:-3] for row in _rows(ours.get("slice_table")) for key in row if key.endswith("_f1")),
        *(key[:-5] for key in _mapping(ours.get("bootstrap")) if key.endswith("_mean") and key != "diff_mean"),
    ]
    spellings: dict[str, str] = {}
    for name in found:
        spellings.setdefault(plain(name), name)
    return list(spellings.values())


def read_sheet(homework: Json | None, lab: Json | None, models: Mapping[str, str]) -> Sheet:
    """`models` maps each of the reference's models to its name in these files."""
    theirs = {model: plain(name) for model, name in models.items()}
    found = [*_homework(_mapping(homework), theirs), *_lab(_mapping(lab), theirs)]
    figures: dict[Key, Value] = {}
    for key, raw in found:
        if (value := _flag(raw) if key.field == "excludes_zero" else _number(raw)) is not None:
            # A row that is listed twice must be right both times, so neither value may hide the other.
            figures[key] = value if figures.get(key, value) == value else f"{figures[key]}; {value}"[:80]
    lists = _mapping(_mapping(homework).get("per_class_worst"))
    return Sheet(
        figures,
        {model: [_worst(row) for row in _rows(lists.get(name))] for model, name in theirs.items()},
        (_HOMEWORK_PARTS if homework is not None else ()) + (_LAB_PARTS if lab is not None else ()),
    )


def plain(name: object) -> str:
    """A name without the differences that typing or a spreadsheet makes."""
    return " ".join(str(name).replace("’", "'").replace("–", "-").casefold().split())


def axis_key(name: object) -> str:
    """
    >>> axis_key("opener_I"), axis_key("Opener"), axis_key("tok_length")
    ('opener', 'opener', 'token_length')
    """
    return _OUR_AXES.get(plain(name), plain(name))


def _homework(file: Json, models: Mapping[str, str]) -> Iterator[tuple[Key, object]]:
    for row in _rows(file.get("slice_table")):
        axis, name = axis_key(row.get("axis")), plain(row.get("slice"))
        yield Key("slices", "n", None, axis, name), row.get("n")
        for model, theirs in models.items():
            yield Key("slices", "f1", model, axis, name), row.get(f"{theirs}_f1")
        yield Key("slices", "diff", None, axis, name), row.get("diff")
    for model, theirs in models.items():
        yield from _fields("calibration", _SCALING, model, _mapping(file.get("temperature_scaling")).get(theirs))
    bootstrap = _mapping(file.get("bootstrap"))
    for owner, prefix in (*models.items(), (None, "diff")):
        yield Key("bootstrap", "mean", owner), bootstrap.get(f"{prefix}_mean")
        ends = bootstrap.get(f"{prefix}_ci95")
        ends = ends.strip("[]() ").split(",") if isinstance(ends, str) else ends
        if isinstance(ends, list) and len(ends) == 2:
            yield from zip((Key("bootstrap", "low", owner), Key("bootstrap", "high", owner)), ends, strict=True)
    yield Key("bootstrap", "excludes_zero"), bootstrap.get("diff_excludes_zero")


def _lab(file: Json, models: Mapping[str, str]) -> Iterator[tuple[Key, object]]:
    for model, theirs in models.items():
        yield from _fields("overall", _OVERALL, model, file.get(theirs))
    for model, theirs in models.items():
        yield from _fields("tail", _TAIL, model, file.get(f"tail_tier_breakdown_{theirs}"))
    for band, count in _mapping(file.get("val_count_histogram")).items():
        yield Key("class_sizes", band.replace(" ", "").removeprefix("n=")), count
    yield from _fields("flawed", _FLAWED, None, file.get("flawed_checkpoint"))


def _fields(part: Part, fields: Sequence[str], model: str | None, block: object) -> list[tuple[Key, object]]:
    values = _mapping(block)
    return [(Key(part, field, model), values.get(field.casefold())) for field in fields]


def _worst(row: Json) -> Worst:
    class_id, name, f1 = _number(row.get("class_id")), row.get("name"), _number(row.get("f1"))
    return Worst(
        int(class_id) if isinstance(class_id, float) else None,
        None if name is None else str(name),
        f1 if isinstance(f1, float) else None,
    )


def _as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _mapping(value: object) -> Json:
    return {plain(key): each for key, each in _as_dict(value).items()}


def _rows(value: object) -> list[Json]:
    """A list of rows, or the columns that a data frame's `to_dict` gives without `orient="records"`."""
    if isinstance(value, dict):
        rows: dict[str, dict[str, Any]] = {}
        for column, cells in value.items():
            for at, cell in enumerate(cells) if isinstance(cells, list) else _as_dict(cells).items():
                rows.setdefault(str(at), {})[column] = cell
        value = list(rows.values())
    return [_mapping(row) for row in value if isinstance(row, dict)] if isinstance(value, list) else []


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
