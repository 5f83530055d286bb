"""The form in which a model gives its outputs, and how a policy reads new ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NoReturn, Self

import numpy as np
import pandas as pd
import scipy

from reportgen.errors import InputError, listed
from reportgen.record import Record
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.softmax import Scores

ScoreKind = Literal["logits", "log_probabilities", "probabilities", "percentages", "votes", "one_vs_rest", "ranks"]
# Log odds are kept finite, so that they can be averaged.
_CERTAIN = 1e30


@dataclass(frozen=True)
class Opinion:
    """A model's outputs for some rows. `classes` gives the policy's class for each column of `scores`, or -1.

    A model that gives `answers` has scores only where a `confidence` in one of two classes implies them.
    """

    scores: Scores | None
    classes: Ints
    answers: Ints | None = None
    confidence: Floats | None = None

    @classmethod
    def of_answers(cls, answers: Ints, confidence: Floats | None, size: int) -> Self:
        scores = None
        if size == 2 and confidence is not None:
            odds = scipy.special.logit(confidence).clip(-100, 100)
            scores = two_columns(np.where(answers < 0, 0, np.where(answers == 1, odds, -odds)), "logits")
        return cls(scores, np.arange(size), answers, confidence)

    def __len__(self) -> int:
        return len(self.scores.rows) if self.scores else 0 if self.answers is None else len(self.answers)

    def logits(self, rows: Ints, size: int) -> Floats:
        """By the policy's classes. One for which the model has no output gets its lowest."""
        assert self.scores is not None
        scores = self.scores.take(rows)
        if len(self.classes) == 2:
            own = np.column_stack([np.zeros(len(rows)), scores.log_odds(1).clip(-_CERTAIN, _CERTAIN)])
        else:
            own = np.vstack([block for _, block in scores.logits()])
        if np.array_equal(self.classes, np.arange(size)):
            return own
        placed = np.repeat(own.min(axis=1, keepdims=True), size + 1, axis=1)
        placed[:, self.classes] = own
        return placed[:, :size]

    def blocks(self, size: int) -> Iterator[Ints]:
        """Runs of rows whose logits fit in the processor's cache."""
        rows, step = len(self), max(100_000 // size, 1)
        return (np.arange(start, min(start + step, rows)) for start in range(0, rows, step))


class Form(Record):
    """`columns` name the model's scores in order, and `classes` gives the policy's class for each, or -1.

    One score for each row is that of the last of two `classes`. `floor` stands for a probability of 0.
    A model of `answers` has `aliases` for them. One of `texts` is the word baseline, which the policy holds.
    `headers` are the columns of the file that it was read from.
    """

    model: str
    kind: ScoreKind | Literal["answers", "texts"]
    columns: list[str]
    classes: list[int]
    floor: float = 0.0
    aliases: dict[str, str] = {}
    has_confidence: bool = True
    headers: list[str] = []
    fingerprint: str | None = None

    def read(self, values: Any, needed: Bools | None = None) -> Opinion:
        """Rows that are not `needed` may hold NaN."""
        if self.kind == "answers":
            return self._answers(values)
        matrix = self._matrix(values)
        if needed is not None and len(needed) != len(matrix):
            self._refuse(f"have {len(matrix):,} rows, and the first model's have {len(needed):,}", "Pass the same rows")
        with np.errstate(invalid="ignore"):
            faulty = ~np.isfinite(matrix.max(axis=1, initial=-np.inf))
        if len(missing := np.flatnonzero(faulty if needed is None else faulty & needed)):
            self._refuse(f"are NaN or infinite at the positions {listed(missing.tolist())}", "Score those rows again")
        self._require_kind(matrix[np.flatnonzero(~faulty)[:10_000]])
        matrix = np.where(faulty[:, None], 0, matrix) if faulty.any() else matrix
        scores = Scores(matrix, np.arange(len(matrix)))
        if len(self.columns) == 1 and self.kind != "texts" and len(matrix):
            scores = two_columns(matrix[:, 0].astype(float), self.kind)
        return Opinion(*replace(scores, floor=self.floor).merged(np.array(self.classes)))

    def _matrix(self, values: Any) -> np.ndarray:
        if isinstance(values, pd.DataFrame):
            values = values.rename(columns=str)
            named = (names for names in (self.columns, self.headers) if sorted(names) == sorted(values.columns))
            values = values[next(named, values.columns)]
        try:
            matrix = np.asarray(values.detach().cpu().float() if hasattr(values, "detach") else values)
            matrix = matrix if matrix.dtype.kind == "f" else matrix.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"The scores of {self.model!r} are not an array of numbers: {error}.") from error
        shape, size = matrix.shape, len(self.columns)
        matrix = matrix[:, None] if matrix.ndim == 1 and size == 1 else matrix
        if matrix.shape[1:] != (size,):
            wanted = f"(rows, {size}), in the order" if size > 1 else "(rows,), the score of"
            self._refuse(f"have the shape {shape}", f"The policy takes {wanted} {listed(self.columns, 3)}")
        return matrix

    def _require_kind(self, matrix: np.ndarray) -> None:
        """Logits in place of probabilities, or the reverse, would give other answers with no sign of it."""
        if not len(matrix) or self.kind in ("ranks", "texts"):
            return
        is_share = matrix.min() >= -1e-4 and matrix.max() <= 1 + 1e-4
        if self.kind in ("logits", "log_probabilities"):
            adds_up = matrix.shape[1] > 1 and np.allclose(matrix.sum(axis=1), 1, atol=0.01)
            is_other = is_share and (adds_up or len(np.unique(matrix)) >= 50)
        else:
            is_other = not is_share if self.kind == "probabilities" else matrix.min() < 0
        if is_other:
            problem = "look like probabilities" if is_share else "are no probabilities"
            self._refuse(problem, f"The policy takes {self.kind.replace('_', ' ')}, as the spec gave")

    def _answers(self, values: Any) -> Opinion:
        table = pd.DataFrame(values)
        if table.shape[1] != 1 + self.has_confidence:
            wanted = "two columns: its answers, and its confidence" if self.has_confidence else "one answer a row"
            self._refuse(f"have the shape {np.shape(values)}", f"The policy takes {wanted}")
        known = {_plain(name): at for name, at in zip(self.columns, self.classes, strict=True)}
        known |= {_plain(alias): known.get(_plain(name), -1) for alias, name in self.aliases.items()}
        codes, distinct = pd.factorize(table.iloc[:, 0], use_na_sentinel=False)
        answers = np.array([known.get(_plain(each), -1) for each in distinct], np.intp)[codes]
        if len(answers) > 20 and (answers < 0).all():
            self._refuse(f"({listed(distinct, 3)}) name no class", f"The policy takes {listed(self.columns, 3)}")
        confidence = None
        if self.has_confidence:
            confidence = np.where(answers < 0, 0, pd.to_numeric(table.iloc[:, 1], errors="coerce").to_numpy(float))
            if not ((confidence >= 0) & (confidence <= 1)).all():
                self._refuse("have a confidence that is missing or not from 0 to 1", "Give shares such as 0.85")
        return Opinion.of_answers(answers, confidence, len(self.columns))

    def _refuse(self, problem: str, fix: str) -> NoReturn:
        what = "answers" if self.kind == "answers" else "scores"
        raise InputError(f"The {what} of {self.model!r} {problem}. {fix}.")


def _plain(answer: object) -> str:
    return " ".join(str(answer).split()).casefold().removesuffix(".0")


def two_columns(values: Floats, kind: ScoreKind) -> Scores:
    """The other class's score, then this one's."""
    if kind in ("logits", "ranks"):
        return Scores(np.column_stack([np.zeros(len(values)), values]), np.arange(len(values)))
    shares = np.clip(as_shares(values, kind), 0, 1)
    return Scores(np.column_stack([1 - shares, shares]), np.arange(len(values))).as_probabilities()


def as_shares(values: Floats, kind: ScoreKind) -> Floats:
    if kind == "log_probabilities":
        return np.exp(np.minimum(values, 0))
    return values / 100 if kind == "percentages" else values
