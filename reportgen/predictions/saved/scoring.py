"""A file of predictions beside the rows that are scored."""

from dataclasses import dataclass
from functools import cached_property

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, listed
from reportgen.reader.parts import Parts
from reportgen.spec import ModelSpec, Spec
from reportgen.stats.arrays import Bools, Ints


@dataclass(frozen=True)
class Scoring:
    """`outputs` are the model's class names in output order, where it has any.

    Rows that are not `labelled` have no truth to check against.
    """

    name: str
    spec: Spec
    model: ModelSpec
    saved: Parts
    outputs: tuple[str, ...] | None
    rows: Rows
    vocabulary: Vocabulary

    @property
    def positive(self) -> str:
        return self.rows.classes[self.vocabulary.positive]

    @property
    def file(self) -> str:
        return self.saved.file.name

    @property
    def labelled(self) -> bool:
        return self.rows.is_labelled

    @cached_property
    def order(self) -> Ints:
        return self.saved.order.rows[self.rows.kept]

    @property
    def listed_order(self) -> tuple[str, ...] | None:
        """The class of each output position, or None if no list gives it."""
        return self.outputs or self.vocabulary.by_position

    @property
    def classes(self) -> tuple[str, ...]:
        return self.listed_order or self.rows.classes

    def refuse(self, faulty: Bools, problem: str, fix: str) -> None:
        if faulty.any():
            numbers = listed(self.rows.numbers[faulty].tolist())
            raise InputError(f"{problem} rows {numbers} of {self.rows.source.table.name}. {fix}")
