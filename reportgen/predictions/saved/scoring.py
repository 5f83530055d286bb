"""A file of predictions beside the rows that are scored."""

from dataclasses import dataclass, replace
from functools import cached_property

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import UNLABELLED, Rows
from reportgen.errors import InputError, listed
from reportgen.evidence import Model
from reportgen.predictions.models import from_scores
from reportgen.predictions.saved.contents import Saved
from reportgen.remedies.forms import ScoreKind
from reportgen.spec import ModelSpec
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.softmax import Scores


@dataclass(frozen=True)
class Scoring:
    """`outputs` are the model's class names in output order, where it has any. `positive` is the spec's.

    Rows that are not `labelled` have no truth to check against.
    """

    name: str
    spec: ModelSpec
    saved: Saved
    outputs: tuple[str, ...] | None
    rows: Rows
    vocabulary: Vocabulary
    positive: str | None

    @property
    def file(self) -> str:
        return self.saved.file.path.name

    @property
    def labelled(self) -> bool:
        return bool(self.rows.source.label_counts.keys() != {UNLABELLED})

    @cached_property
    def order(self) -> Ints:
        return self.saved.order.rows[self.rows.kept]

    @property
    def listed_order(self) -> tuple[str, ...] | None:
        """The class of each position, where any list gives it."""
        return self.outputs or self.vocabulary.by_position

    @property
    def classes(self) -> tuple[str, ...]:
        return self.listed_order or self.rows.classes

    def refuse(self, faulty: Bools, problem: str, fix: str) -> None:
        if faulty.any():
            numbers = listed(self.rows.numbers[faulty].tolist())
            raise InputError(f"{problem} rows {numbers} of {self.rows.source.table.name}. {fix}")

    def model(self, scores: Scores, kind: ScoreKind) -> Model:
        """Scores that only rank give no confidence."""
        model = from_scores(self.name, scores, self.classes, self.rows, self.vocabulary, kind)
        if kind != "ranks":
            return model
        ranking = model.score_for(model.outputs[1]) if len(model.outputs) == 2 else None
        return replace(model, scores=None, confidence=None, ranking=ranking)
