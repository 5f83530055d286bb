"""How one model gives its output. A build works this out from labelled rows, and all other rows are read by it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NoReturn, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reportgen.errors import InputError, listed
from reportgen.reader.answers import AnswerKey
from reportgen.reader.columns import Columns
from reportgen.reader.headers import Headers
from reportgen.reader.layout import Layout, in_use
from reportgen.reader.lists import holds_lists
from reportgen.reader.output import ModelOutput
from reportgen.reader.parts import Cells, Hints, Matrix, Number, Order, Parts
from reportgen.reader.scores import (
    ROUNDING,
    ConfidenceKind,
    ScoreKind,
    as_confidence,
    share_in_unit_interval,
    two_columns,
)
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.softmax import Scores
from reportgen.tables.names import Names
from reportgen.tables.table import Table

_VALUES_CHECKED = 200_000
# Scores are taken for probabilities where so many rows from 0 to 1 would otherwise be this unlikely. A batch may be
# of rows that are alike, so a single score is given at least one chance in five of lying there.
_UNLIKELY, _LEAST_CHANCE = 1e-6, 0.2
# In fewer rows, every answer may happen to be off the list.
_ENOUGH_ANSWERS = 20
# Rounded scores tie, and then differ from the answers beside them, in up to this share of the rows.
_TIES = 0.01


class InputSchema(Record):
    """`columns` name the model's scores in order, and `classes` gives the class of each, or -1.

    One score for each row is that of the last of two `classes`. `floor` stands for a probability of 0.
    `aliases`, `numbers` and `yes_or_no` are those of its `AnswerKey`. A model with scores answered otherwise than
    they say for the `overruled` share of the rows. One of `texts` is the word baseline, which a policy holds.
    `headers` are the columns that it was read from, and `answers_header` is that of any answers beside scores.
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
    def of_answers(cls, model: str, key: AnswerKey, *, has_confidence: bool = False) -> Self:
        places = range(len(key.classes))
        own = cls(model=model, kind="answers", columns=key.classes, classes=places, has_confidence=has_confidence)
        return own.answering_by(key)

    @property
    def has_scores(self) -> bool:
        return self.kind != "answers"

    @property
    def is_one_score(self) -> bool:
        return len(self.columns) == 1

    def of_one(self, side: int, values: Floats) -> Self:
        """Of two outputs, only this one's score is given: these `values`."""
        own = self.model_copy(update={"columns": [self.columns[side]], "classes": self.classes[:: 2 * side - 1]})
        return own.having_seen(Scores(values[:, None], np.arange(len(values))))

    def having_seen(self, scores: Scores) -> Self:
        """With what these scores are like, by which scores of another kind are known later."""
        rows = scores.rows[:: max(len(scores.rows) * scores.values.shape[1] // _VALUES_CHECKED, 1)]
        sample = scores.values[rows].astype(float) * scores.unit
        known = sample[np.isfinite(sample)]
        extent = tuple(float(f"{end:.3g}") for end in (known.min(), known.max()))
        return self.model_copy(update={"extent": extent, "unit_share": round(share_in_unit_interval(sample), 4)})

    def answering_by(self, key: AnswerKey) -> Self:
        return self.model_copy(update={"aliases": key.aliases, "numbers": key.numbers, "yes_or_no": key.yes_or_no})

    def renamed(self, rename: Callable[[str], str]) -> Self:
        """With other names for its classes."""
        aliases = {answer: rename(name) for answer, name in self.aliases.items()}
        numbers = {number: rename(name) for number, name in self.numbers.items()}
        return self.model_copy(update={"columns": [*map(rename, self.columns)], "aliases": aliases, "numbers": numbers})

    def find(self, table: Table, classes: Sequence[str], hints: Hints | None = None, *, shared: bool = False) -> Parts:
        """Its columns: those that the memo read or, unless the table is `shared` with other data, any that fit."""
        hints = replace(hints or Hints(table.name), key=None, prediction=None, confidence=None, aliases=self.aliases)
        if not len(table) or (table.headless and not table.arrays and table.frame.isna().all(axis=None)):
            return self._blank(table, hints)
        if table.headless and table.arrays and not table.headers:
            return Parts(hints, table, Order(np.arange(len(table))), scores=self._bare_matrix(table))
        names = classes if self.is_one_score else self.columns
        # Any kind will do: it says that numbers are scores, which one row alone might not show.
        hints = replace(hints, kind="scores" if self.has_scores else None)
        table = in_use(table, hints)
        is_vector = len(table.headers) == 1 and not table.arrays and not holds_lists(table.frame.iloc[:, 0])
        if is_vector and self.has_scores and not (self.is_one_score or shared):
            self._refuse_shape((len(table),))
        own = [table.find(header) for header in self.headers]
        if own and None not in own and not (table.headless and shared):
            return self._under_its_headers(table, [at for at in own if at is not None], hints, names)
        if shared and not set(self.headers) & set(table.arrays):
            self._refuse(f"are not in {table.name}", f"Add --predictions {self.model}=FILE, or --spec to run it")
        return Layout(Columns(table, self._by_shape(table, hints), self.model, names)).read()

    def read(self, parts: Parts, classes: Sequence[str], needed: Bools | None = None) -> ModelOutput:
        """In the order of `parts.order`. Rows that are not `needed` may be missing, or hold NaN."""
        rows = parts.order.rows
        needed = np.ones(len(rows), bool) if needed is None else needed
        if len(lacking := np.flatnonzero((rows < 0) & needed)):
            self._refuse(f"lack the ids of the rows at the positions {listed(lacking.tolist())}", "Score every row")
        if not self.has_scores:
            return self._answers_alone(parts, classes)
        matrix = self._one_score(parts, classes) if self.is_one_score else self._matrix(parts)
        output = self.read_scores(matrix if np.array_equal(rows, np.arange(len(matrix))) else matrix[rows], needed)
        cells = parts.answers or parts.unsure
        if self.overruled <= (0 if cells else _TIES):
            return output
        if cells is None:
            self._refuse(
                "lack its answers, which the memo judged and which are not always the top score",
                f"Give them too, in a column {self.answers_header or 'prediction'!r}",
            )
        return replace(output, answers=self._answers(cells, classes)[rows])

    def read_scores(self, matrix: np.ndarray, needed: Bools | None = None) -> ModelOutput:
        """`matrix` has the schema's own columns."""
        with np.errstate(invalid="ignore"):
            faulty = ~np.isfinite(matrix.max(axis=1, initial=-np.inf))
        if len(missing := np.flatnonzero(faulty if needed is None else faulty & needed)):
            self._refuse(f"are NaN or infinite at the positions {listed(missing.tolist())}", "Score those rows again")
        if len(usable := np.flatnonzero(~faulty)):
            self._require_kind(matrix[usable[:: max(len(usable) * matrix.shape[1] // _VALUES_CHECKED, 1)]])
        matrix = np.where(faulty[:, None], 0, matrix) if faulty.any() else matrix
        scores = Scores(matrix, np.arange(len(matrix)))
        if not len(matrix):
            return ModelOutput(scores, np.array(self.classes))
        if self.is_one_score and self.kind != "texts" and self.kind != "answers":
            scores = two_columns(matrix[:, 0].astype(float), self.kind)
        return ModelOutput(*replace(scores, floor=self.floor).merged(np.array(self.classes)))

    def _blank(self, table: Table, hints: Hints) -> Parts:
        """No rows, or none that a cascade asked this model to score."""
        parts, nothing = (
            Parts(hints, table, Order(np.arange(len(table)))),
            np.full((len(table), len(self.columns)), np.nan),
        )
        answers = Cells("", pd.Series([""] * len(table), dtype=object))
        scores = Matrix(("",), nothing) if self.has_scores and not self.is_one_score else None
        return replace(parts, answers=answers, scores=scores, number=Number("", nothing[:, 0]))

    def _bare_matrix(self, table: Table) -> Matrix:
        key, values = next(iter(table.arrays.items()))
        if values.ndim != 2 or values.dtype.kind not in "fiub":
            self._refuse_shape(values.shape)
        return Matrix((key,), values)

    def _under_its_headers(self, table: Table, places: list[int], hints: Hints, names: Sequence[str]) -> Parts:
        headers = [table.headers[at] for at in places]
        beside = table.find(self.answers_header) if self.answers_header else None
        if not self.has_scores:
            confidence = headers[-1] if headers[-1] != headers[0] else None
            hints = replace(hints, prediction=headers[0], confidence=confidence)
        elif len(places) == 1:
            hints = replace(hints, key=headers[0], prediction=None if beside is None else self.answers_header)
        else:
            # A policy of 0.2.0 lists numbered columns as the file had them, and not in the order of their numbers.
            matrix = Matrix(tuple(headers), table.numbers(*places))
            with suppress(InputError):
                matrix = Layout(Columns(table.select(places), hints, self.model, names)).read().scores or matrix
            answers = None if beside is None else Cells(table.headers[beside], table.strings(beside))
            spare = tuple(at for at in range(len(table.headers)) if at not in (*places, beside))
            return Parts(hints, table, Order(np.arange(len(table))), answers, matrix, spare=spare)
        return Layout(Columns(table, hints, self.model, names)).read()

    def _by_shape(self, table: Table, hints: Hints) -> Hints:
        """A column that stands alone needs no header, nor do answers and a confidence."""
        headers = table.headers
        if len(headers) == 1 and not table.arrays:
            return replace(hints, key=headers[0]) if self.has_scores else replace(hints, prediction=headers[0])
        if len(headers) == 2 and self.has_confidence and not self.has_scores:
            is_first = Headers((), "").role(headers[0]) == "score"
            return replace(hints, prediction=headers[is_first], confidence=headers[not is_first])
        return replace(hints, key=next((key for key in self.headers if key in table.arrays), None))

    def _matrix(self, parts: Parts) -> np.ndarray:
        if (scores := parts.scores) is None:
            self._refuse_shape((len(parts.table),))
        values = scores.values if scores.values.dtype.kind == "f" else scores.values.astype(float)
        if scores.names is None:
            if values.shape[1] != len(self.columns) or scores.unconfirmed:
                self._refuse_shape(values.shape)
            return values
        known = Names(self.columns)
        places = [known.index(name) for name in scores.names]
        if strangers := [name for name, at in zip(scores.names, places, strict=True) if at is None]:
            self._refuse(f"name {listed(strangers)}, which it did not know", f"It scored {listed(self.columns, 3)}")
        # A list of the best few classes may leave out those with next to no probability.
        is_whole = self.kind == "probabilities" and not (abs(values.sum(axis=1) - 1) > 0.005).any()
        if len(set(places)) < len(self.columns) and not is_whole:
            self._refuse(
                f"lack {listed(each for each in self.columns if each not in scores.names)}", "Give every class"
            )
        matrix = np.zeros((len(values), len(self.columns)), values.dtype)
        matrix[:, np.array(places)] = values
        return matrix

    def _one_score(self, parts: Parts, classes: Sequence[str]) -> np.ndarray:
        name, number = self.columns[0], parts.number
        named = parts.scores.names if parts.scores and self.kind in ("probabilities", "percentages") else None
        if parts.scores and named and (at := Names(named).index(name)) is not None:
            return parts.scores.values[:, [at]].astype(float)
        if number is None:
            self._refuse_shape(parts.scores.values.shape if parts.scores else (len(parts.table),))
        if number.column not in self.headers and number.of_class not in (None, name):
            self._refuse(f"are those of {number.of_class!r}, in {number.column!r}", f"Give the score of {name!r}")
        if (cells := parts.answers or parts.unsure) and not self.answers_header and self.kind == "probabilities":
            is_other = self._answers(cells, classes) == self.classes[0]
            if is_other.any() and (number.values[is_other] >= 0.5).all():
                self._refuse("are its confidence in each answer", f"Give the score of {name!r}")
        return number.values[:, None]

    def _require_kind(self, matrix: np.ndarray) -> None:
        """Scores of another kind would give other answers, with no sign of it."""
        low, high, is_matrix = matrix.min(), matrix.max(), matrix.shape[1] > 1
        is_share, (least, most) = low >= -ROUNDING and high <= 1 + ROUNDING, self.extent or (-np.inf, np.inf)
        adds_up_to = next((each for each in (1, 100) if np.allclose(matrix.sum(axis=1), each, rtol=0.01)), None)
        chance = self.unit_share if is_matrix else max(self.unit_share, _LEAST_CHANCE)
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
            is_far = high > max(3 * most, 25) and high <= 100
            problem = "look like percentages" if is_far or (is_matrix and adds_up_to == 100) else None
        else:
            is_above = self.kind == "log_probabilities" and not is_matrix and high > max(most, ROUNDING)
            problem = "are above 0" if is_above else None
        if problem:
            self._refuse(problem, f"The policy takes {self.kind.replace('_', ' ')}, as the spec gave")

    def _answers_alone(self, parts: Parts, classes: Sequence[str]) -> ModelOutput:
        cells, number = parts.answers or parts.unsure, parts.number
        if cells is None and parts.scores:
            cells, number = self._in_matrix(parts.scores)
        if cells is None or (self.has_confidence and number is None):
            wanted = "two columns: its answers, and its confidence" if self.has_confidence else "one answer a row"
            self._refuse(f"have the shape {parts.table.frame.shape}", f"The policy takes {wanted}")
        answers, confidence = self._answers(cells, classes)[parts.order.rows], None
        if self.has_confidence and number:
            confidence = self._confidence(number.values[parts.order.rows], answers)
        return ModelOutput.of_answers(answers, confidence, len(classes))

    def _in_matrix(self, scores: Matrix) -> tuple[Cells, Number]:
        """The best of a few named classes, or else numbered answers beside their confidence."""
        values, column = scores.values, scores.columns[0]
        if scores.names:
            answers = np.array(scores.names, object)[np.nan_to_num(values, nan=-np.inf).argmax(axis=1)]
            answers, sure = np.where(np.isnan(values).all(axis=1), "", answers), values.max(axis=1)
        elif values.shape[1] == 2 and self.has_confidence and not np.any(np.nan_to_num(values[:, 0]) % 1):
            answers, sure = values[:, 0].astype(str), values[:, 1]
        else:
            self._refuse(f"have the shape {values.shape}", "The policy takes answers, and no scores")
        return Cells(column, pd.Series(answers)), Number(column, sure.astype(float))

    def _answers(self, cells: Cells, classes: Sequence[str]) -> Ints:
        codes, distinct = pd.factorize(cells.values)
        answers = AnswerKey(classes, self.aliases, self.numbers, self.yes_or_no).read(distinct)[codes]
        if len(answers) > _ENOUGH_ANSWERS and (answers < 0).all():
            self._refuse(f"({listed(distinct, 3)}) name no class", f"The policy takes {listed(classes, 3)}")
        return answers

    def _confidence(self, values: Floats, answers: Ints) -> Floats:
        confidence = np.where(answers < 0, 0, as_confidence(values, self.confidence_kind))
        if not ((confidence >= 0) & (confidence <= 1 + ROUNDING)).all():
            self._refuse("have a confidence that is missing or not from 0 to 1", "Give shares such as 0.85")
        return np.minimum(confidence, 1.0)

    def _refuse_shape(self, shape: tuple[int, ...]) -> NoReturn:
        wanted = "(rows,), the score of" if self.is_one_score else f"(rows, {len(self.columns)}), in the order"
        self._refuse(f"have the shape {shape}", f"The policy takes {wanted} {listed(self.columns, 3)}")

    def _refuse(self, problem: str, fix: str) -> NoReturn:
        raise InputError(f"The {'scores' if self.has_scores else 'answers'} of {self.model!r} {problem}. {fix}.")
