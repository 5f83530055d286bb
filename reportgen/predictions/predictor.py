"""What every kind of model offers: class names, a fingerprint, the columns that it reads, and predictions for rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import Rows
from reportgen.evidence import Model
from reportgen.predictions.outputs import ClassNames, Outputs
from reportgen.reader.schema import InputSchema
from reportgen.spec import ModelSpec, Spec
from reportgen.tables.table import Table


class MoreClasses(Exception):
    """Raised when a model's output names classes that no row or list has. They are added, and it is asked again."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        self.names = tuple(dict.fromkeys(names))


@dataclass(frozen=True)
class Request:
    """The models of one kind that a spec names, each with the classes that it is expected to predict."""

    spec: Spec
    models: Mapping[str, ModelSpec]
    table: Table
    classes: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Predictor(ABC):
    """One training run of one model. `classes` are its class names in output order, once all models are open.

    A kind's `key` names it in a spec. One that `runs_here` can predict any rows.
    """

    key: ClassVar[str] = ""
    runs_here: ClassVar[bool] = True
    saves_logits: ClassVar[bool] = False
    libraries: ClassVar[tuple[str, ...]] = ()

    name: str
    spec: Spec
    model: ModelSpec
    classes: ClassNames | None

    @classmethod
    def needs_text(cls, model: ModelSpec) -> bool:
        return cls.runs_here and not model.features

    @classmethod
    def open(cls, request: Request) -> Sequence[Self]:
        """Return a predictor for each run, after checking all that can be checked without running it."""
        return [cls(name, request.spec, model, None) for name, model in request.models.items()]

    @classmethod
    @abstractmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterable[Model]:
        """Return a model for each run. A kind gets all its runs at once, so that it can share work between them."""

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.name, None, None)

    @property
    def fingerprint(self) -> str | None:
        """A hash of the model itself. With None, a hash of its predictions is used."""
        return None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.spec.data.text

    @property
    def features(self) -> Sequence[str]:
        """The columns that it reads in place of the texts."""
        return self.model.features

    @property
    def tokenizer(self) -> Path | None:
        return None

    def stored(self, rows: Rows) -> np.ndarray | None:
        """Return one saved value for each row, which copies of a row share, or None if the model has to be run."""
        return None

    def for_test(self, rows: Rows) -> Self:
        return self

    def for_new_rows(self, rows: Rows, path: Path | None, schema: InputSchema | None) -> Self:
        """Prepare to predict new rows.

        `path` is a file of predictions for them, if any, and `schema` how the memo read the model.
        """
        return self
