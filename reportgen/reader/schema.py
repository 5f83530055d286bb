"""How one model gives its output. A build works this out from labelled rows, and all other rows are read by it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NoReturn, Self

import numpy as np
from pydantic import Field, model_validator

from reportgen.errors import InputError, listed
from reportgen.reader.output import ModelOutput
from reportgen.reader.scores import (
    ROUNDING,
    ConfidenceKind,
    ScoreKind,
    share_in_unit_interval,
    two_columns,
)
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.softmax import Scores

if TYPE_CHECKING:
    from reportgen.reader.class_lookup import ClassLookup

# The range and kind of scores are judged on an even sample of about this many values.
_VALUES_CHECKED = 200_000
# Scores are taken for probabilities where so many rows from 0 to 1 would otherwise be this unlikely. A batch may be
# of rows that are alike, so a single score is given at least one chance in five of lying there.
_UNLIKELY, _MIN_CHANCE = 1e-6, 0.2


class InputSchema(Record):
    """`columns` name the model's scores in order, and `classes` gives the class of each, or -1.

    One score for each row is that of the last of two `classes`. `floor` stands for a probability of 0.
    `aliases`, `numbers` and `yes_or_no` are those of its `ClassLookup`. `overruled` is the share of rows where
    the prediction was not the top score. The kind `texts` is the TF-IDF baseline, which a policy contains.
    `headers` are the columns that it was read from, and `answers_header` is that of any predictions beside scores.
    Its scores in the memo had this `extent`, and `unit_share` of the rows had them all from 0 to 1.
    """

    model: str
    kind: ScoreKind | Literal["answers", "texts"]
    columns: list[str] = Field(min_length=1)
    classes: list[int]
    floor: float = Field(default=0.0, ge=0)
    aliases: dict[str, str] = {}
    has_confidence: bool = True
    headers: list[str] = []
    fingerprint: str | None = None
    numbers: dict[int, str] = {}
    yes_or_no: bool = False
    confidence_kind: ConfidenceKind = "probabilities"
    overruled: float = Field(default=0.0, ge=0, le=1)
    answers_header: str | None = None
    extent: Interval | None = None
    unit_share: float = Field(default=0.5, ge=0, le=1)

    @model_validator(mode="after")
    def _one_class_for_each_column(self) -> Self:
        if len(self.classes) != max(len(self.columns), 2):
            raise ValueError(f"{self.model!r} has {len(self.columns)} columns and {len(self.classes)} classes")
        return self

    @classmethod
    def of_predictions(cls, model: str, key: ClassLookup, *, has_confidence: bool = False) -> Self:
        places = range(len(key.classes))
        schema = cls(model=model, kind="answers", columns=key.classes, classes=places, has_confidence=has_confidence)
        return schema.predicting_by(key)

    @property
    def has_scores(self) -> bool:
        return self.kind != "answers"

    @property
    def is_one_score(self) -> bool:
        return len(self.columns) == 1

    def of_one(self, side: int, values: Floats) -> Self:
        """Return the schema of a two-class model that gives only the score of output `side`, as in these `values`."""
        schema = self.model_copy(update={"columns": [self.columns[side]], "classes": self.classes[:: 2 * side - 1]})
        return schema.having_seen(Scores(values[:, None], np.arange(len(values))))

    def having_seen(self, scores: Scores) -> Self:
        """Record the range of these scores, by which scores of another kind are recognised later."""
        rows = _thinned(scores.rows, scores.values.shape[1])
        sample = scores.values[rows].astype(float) * scores.unit
        known = sample[np.isfinite(sample)]
        extent = tuple(float(f"{end:.3g}") for end in (known.min(), known.max()))
        return self.model_copy(update={"extent": extent, "unit_share": round(share_in_unit_interval(sample), 4)})

    def predicting_by(self, key: ClassLookup) -> Self:
        return self.model_copy(update={"aliases": key.aliases, "numbers": key.numbers, "yes_or_no": key.yes_or_no})

    def renamed(self, rename: Callable[[str], str]) -> Self:
        """Return the schema with its classes renamed."""
        aliases = {prediction: rename(name) for prediction, name in self.aliases.items()}
        numbers = {number: rename(name) for number, name in self.numbers.items()}
        return self.model_copy(update={"columns": [*map(rename, self.columns)], "aliases": aliases, "numbers": numbers})

    def read_scores(self, matrix: np.ndarray, needed: Bools | None = None) -> ModelOutput:
        """Check and convert a matrix whose columns are in the schema's order."""
        with np.errstate(invalid="ignore"):
            faulty = ~np.isfinite(matrix.max(axis=1, initial=-np.inf))
        if len(missing := np.flatnonzero(faulty if needed is None else faulty & needed)):
            self.refuse(f"are NaN or infinite at the positions {listed(missing.tolist())}", "Score those rows again")
        if len(usable := np.flatnonzero(~faulty)):
            self._require_kind(matrix[_thinned(usable, matrix.shape[1])])
        matrix = np.where(faulty[:, None], 0, matrix) if faulty.any() else matrix
        scores = Scores(matrix, np.arange(len(matrix)))
        if not len(matrix):
            return ModelOutput(scores, np.array(self.classes))
        if self.is_one_score and self.kind != "texts" and self.kind != "answers":
            scores = two_columns(matrix[:, 0].astype(float), self.kind)
        return ModelOutput(*replace(scores, floor=self.floor).merged(np.array(self.classes)))

    def _require_kind(self, matrix: np.ndarray) -> None:
        """Refuse scores of another kind than the memo's, which would silently give other predictions."""
        low, high, is_matrix = matrix.min(), matrix.max(), matrix.shape[1] > 1
        is_share, (least, most) = low >= -ROUNDING and high <= 1 + ROUNDING, self.extent or (-np.inf, np.inf)
        adds_up_to = next((total for total in (1, 100) if np.allclose(matrix.sum(axis=1), total, rtol=0.01)), None)
        chance = self.unit_share if is_matrix else max(self.unit_share, _MIN_CHANCE)
        if self.kind == "texts":
            return
        if self.kind == "probabilities":
            problem = None if is_share else "are no probabilities"
        elif self.kind in ("percentages", "votes", "one_vs_rest") and low < -ROUNDING:
            problem = "are negative"
        elif self.kind == "percentages" and high > 101:
            problem = "are over 100"
        elif is_share and self.kind != "one_vs_rest":
            is_unlikely = max(chance, 0.01) ** len(np.unique(matrix[:, 0])) < _UNLIKELY
            adds_up = is_matrix and adds_up_to == 1 and self.unit_share <= 0.5
            problem = "look like probabilities" if is_unlikely or adds_up else None
        elif self.kind in ("logits", "log_probabilities") and low >= 0 > least:
            # Logits that are never negative, and are far above any in the memo but at most 100, are percentages.
            is_far = high > max(3 * most, 25) and high <= 100
            problem = "look like percentages" if is_far or (is_matrix and adds_up_to == 100) else None
        else:
            is_above = self.kind == "log_probabilities" and not is_matrix and high > max(most, ROUNDING)
            problem = "are above 0" if is_above else None
        if problem:
            self.refuse(problem, f"The policy takes {self.kind.replace('_', ' ')}, as the memo did")

    def refuse(self, problem: str, fix: str) -> NoReturn:
        raise InputError(f"The {'scores' if self.has_scores else 'answers'} of {self.model!r} {problem}. {fix}.")


def _thinned(rows: Ints, width: int) -> Ints:
    return rows[:: max(len(rows) * width // _VALUES_CHECKED, 1)]
