"""An assignment, as its YAML file declares it: sections, figures, where each is printed, and tolerances."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from reportgen.course.keys import FIGURES, OWNERS, plain
from reportgen.course.keys import Part as FigurePart
from reportgen.errors import InputError, listed, nearest
from reportgen.locations import ASSETS
from reportgen.spec.fields import Part
from reportgen.spec.file import load_as

DEFAULT = "week4"
PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_BUNDLED = ASSETS / "assignments"


def leaves(layout: Any) -> Iterator[Any]:
    if isinstance(layout, dict | list):
        for inner in layout.values() if isinstance(layout, dict) else layout:
            yield from leaves(inner)
    else:
        yield layout


def _known(names: list[Any], allowed: tuple[str, ...]) -> None:
    for name in names:
        if name not in allowed:
            raise ValueError(f"{name!r} is no figure. {nearest(str(name), allowed)}")


def _layout(layout: dict[str, Any]) -> dict[str, Any]:
    _known(list(leaves(layout)), FIGURES + OWNERS)
    return layout


def _line(line: str) -> str:
    _known(PLACEHOLDER.findall(line), FIGURES + OWNERS)
    return line


def _by_figure(amounts: dict[str, float]) -> dict[str, float]:
    _known(list(amounts), FIGURES)
    return amounts


Layout = Annotated[dict[str, Any], AfterValidator(_layout)]
Phrase = Annotated[str, Field(min_length=1)]
Line = Annotated[Phrase, AfterValidator(_line)]


class RubricSection(Part):
    """One section of the rubric.

    `heading` is the start of the heading that was handed out. `words` identify a heading that a student wrote instead.
    """

    title: Phrase
    heading: Phrase
    words: tuple[Phrase, ...] = ()
    points: Annotated[float, Field(ge=0)]
    rubric: str = ""
    figures: tuple[FigurePart, ...] = ()
    recommends: bool = False


class NotebookLayout(Part):
    """The notebook as it was handed out. `before` and `after` are the starts of the headings around the answers."""

    title: Phrase
    other_titles: tuple[Phrase, ...] = ()
    before: tuple[Phrase, ...] = ()
    after: tuple[Phrase, ...] = ()
    prompt_ends: tuple[Phrase, ...] = ()


class AxisNames(Part):
    printed_as: str | None = None
    words: tuple[Phrase, ...] = ()
    slices: dict[str, tuple[Phrase, ...]] = {}


class Printed(Part):
    """Where figures are printed: in a `table` with these columns, or in `lines` that may be `under` a title."""

    table: Layout | None = None
    under: Line | None = None
    lines: tuple[Line, ...] = ()

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.table) == bool(self.lines):
            raise ValueError("give either `table` or `lines`")
        if self.table and not all(isinstance(cell, str) for cell in self.table.values()):
            raise ValueError("each column of a table holds one figure")
        return self


class Tolerances(Part):
    """How far a right figure may be from the reference's. `rows` is assumed if the reference does not give its size."""

    flipped_answers: Annotated[int, Field(ge=0, le=20)] = 6
    resamples: Annotated[int, Field(ge=100)] = 1000
    rows: Annotated[int, Field(ge=1)] = 1000
    more: Annotated[dict[str, Annotated[float, Field(ge=0)]], AfterValidator(_by_figure)] = {}


class Assignment(Part):
    title: Phrase
    credit: str = ""
    protocol: Literal["course"] | None = None
    models: dict[str, tuple[Phrase, ...]] = {}
    notebook: NotebookLayout
    sections: Annotated[tuple[RubricSection, ...], Field(min_length=1)]
    axes: dict[str, AxisNames] = {}
    printed: tuple[Printed, ...] = ()
    files: dict[str, Layout] = {}
    decimals: dict[FigurePart, int] = {}
    tolerances: Tolerances = Tolerances()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({plain(section.title) for section in self.sections}) < len(self.sections):
            raise ValueError("two sections have the same title")
        return self

    @cached_property
    def _axes_by_printed_name(self) -> dict[str, str]:
        return {plain(axis.printed_as): plain(name) for name, axis in self.axes.items() if axis.printed_as}

    def axis_key(self, name: object) -> str:
        """
        >>> [load_assignment("week4").axis_key(name) for name in ("opener_I", "Opener", "tok_length")]
        ['opener', 'opener', 'token_length']
        """
        return self._axes_by_printed_name.get(plain(name), plain(name))

    def words_for(self, axis: str, name: str | None = None) -> list[str]:
        """Return the names that a student may use for an axis, or for its slice `name`."""
        known = next((words for key, words in self.axes.items() if plain(key) == axis), AxisNames())
        if name is None:
            return [axis, *filter(None, [known.printed_as]), *known.words]
        return [name, *next((words for key, words in known.slices.items() if plain(key) == name), ())]

    def printed_axis(self, name: str) -> str:
        return (self.axes[name].printed_as if name in self.axes else None) or name


def load_assignment(name: str) -> Assignment:
    """Load a bundled assignment by its name, or any other from its file."""
    bundled = sorted(path.stem for path in _BUNDLED.glob("*.yaml"))
    if name in bundled:
        return _bundled(name)
    if not Path(name).is_file():
        raise InputError(f"There is no assignment at {name}. Name a YAML file, or one of {listed(bundled)}.")
    return _load(Path(name))


@cache
def _bundled(name: str) -> Assignment:
    return _load(_BUNDLED / f"{name}.yaml")


def _load(path: Path) -> Assignment:
    return load_as(Assignment, path, "an assignment", "`title`, `notebook` and `sections`")
