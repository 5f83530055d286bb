"""What the spec says about a model's output, and the parts that were found in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.errors import ARGUMENT_NAMES
from reportgen.stats.arrays import Floats, Ints
from reportgen.tables.table import Table


@dataclass(frozen=True)
class Hints:
    """The name of a model's output, and what the spec says of it, under the spec's keys."""

    name: str
    key: str | None = None
    kind: Literal["logits", "probabilities", "log_probabilities", "scores"] | None = None
    scored_class: str | None = None
    prediction: str | None = None
    confidence: str | None = None
    id: str | None = None
    row: str | None = None
    ignore: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Cells:
    """A column of predictions or of true labels. It is `named` where the spec names it.

    `of_class` is the class that its header names, as `is_fraud` does.
    """

    column: str
    values: pd.Series
    named: bool = False
    of_class: str | None = None


@dataclass(frozen=True)
class Matrix:
    """A score for each class. `names` are the classes, where the file gives them.

    It is `unconfirmed` where its headers are names, but not those of the classes.
    """

    columns: tuple[str, ...]
    values: np.ndarray
    names: tuple[str, ...] | None = None
    named: bool = False
    unconfirmed: bool = False


@dataclass(frozen=True)
class Number:
    """One number for each row: the score of one of two classes, or the confidence in the prediction.

    `of_class` is the class that its header names. Any header might mean one, as `prob_ok` does.
    """

    column: str
    values: Floats
    of_class: str | None = None
    is_confidence: bool = False
    named: bool = False
    is_headed: bool = False


@dataclass(frozen=True)
class Order:
    """Row i of the table is row `rows[i]` of the file, or -1 if the file lacks it."""

    rows: Ints
    joined_on: str | None = None
    confirmed_by: str | None = None
    extra: int = 0


@dataclass(frozen=True)
class Parts:
    """The columns of a model's output, by role.

    `unsure` contains classes, and only the true labels can show whether it is those or the model's predictions. A
    `shared` file also contains the table's columns, or another model's. `rivals` are unused columns that could be
    predictions, and `spare` are the positions of all unused columns.
    """

    file: Hints
    table: Table
    order: Order
    predicted: Cells | None = None
    scores: Matrix | None = None
    number: Number | None = None
    labels: Cells | None = None
    unsure: Cells | None = None
    shared: bool = False
    rivals: tuple[str, ...] = ()
    spare: tuple[int, ...] = ()

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.scores.names if self.scores else None

    @property
    def outputs(self) -> int | None:
        if self.scores:
            return int(self.scores.values.shape[1])
        return 2 if self.number and not (self.predicted or self.unsure) else None

    @property
    def needs_order(self) -> bool:
        """Whether the output can be read only once a list says which class each position is."""
        if self.scores:
            return self.scores.named or not self.predicted
        return not (self.number and (self.number.of_class or self.file.scored_class))

    @property
    def distinct_predictions(self) -> tuple[str, ...]:
        """The distinct predicted labels.

        They show whether a label such as -1 is a class, and may be classes that no row has.
        """
        cells = self.predicted or self.unsure
        # A column that may be the true labels would always have that label.
        is_sure = self.predicted or not (self.labels and (self.scores or self.number))
        return tuple(cells.values.unique()[: limits.CLASSES]) if cells and is_sure else ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the predictions may be read from."""
        singles = (part.column for part in (self.predicted, self.unsure, self.number) if part)
        return (*singles, *(self.scores.columns if self.scores else ()))

    def line(self, **keys: str) -> str:
        """Show, for a message, how to set these keys besides those that the output already has."""
        given = {
            key: value for key in ("key", "kind", "prediction", "confidence") if (value := getattr(self.file, key))
        }
        return spec_line(self.file, **given | keys)


def spec_line(file: Hints, **keys: str) -> str:
    """Show how to set these keys for the output: as a line of YAML, or as an argument of `compare`."""
    keys = {key.rstrip("_"): value for key, value in keys.items()}
    if ARGUMENT_NAMES.get():
        return f"models={ {file.name: keys}!r}"
    values = {"path": file.name} | keys
    plain = {
        key: value if _is_plain(value) else "'{}'".format(value.replace("'", "''")) for key, value in values.items()
    }
    return "{" + ", ".join(f"{key}: {value}" for key, value in plain.items()) + "}"


def _is_plain(value: str) -> bool:
    return (
        value != "null"
        and value == value.strip()
        and all(character.isalnum() or character in "_. " for character in value)
    )
