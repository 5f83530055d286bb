"""Read a model's output for new rows as its schema says. The rows may be few, so their values decide little."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.reader.class_lookup import ClassLookup
from reportgen.reader.columns import Columns
from reportgen.reader.headers import Headers
from reportgen.reader.layout import Layout, in_use
from reportgen.reader.lists import MISSING_PROBABILITY, contains_lists, read_named
from reportgen.reader.output import ModelOutput
from reportgen.reader.parts import Cells, Hints, Matrix, Number, Order, Parts
from reportgen.reader.schema import InputSchema
from reportgen.reader.scores import ROUNDING, as_confidence
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.tables.names import Names, class_number
from reportgen.tables.table import Table

# Up to this many rows, all replies may be unparsed by chance, so that is not refused.
_ENOUGH_REPLIES = 20
# Rounded scores tie, and then differ from the predictions beside them, in up to this share of the rows.
_TIES = 0.01


@dataclass(frozen=True)
class SchemaReader:
    """Reads new output of one model. The numbers in the schema's `classes` are indices into `classes` here."""

    schema: InputSchema
    classes: Sequence[str]

    def find(self, table: Table, hints: Hints | None = None, *, shared: bool = False) -> Parts:
        """Find the model's columns: those that the memo read or, unless the table is `shared` with other data, any that
        fit.
        """
        schema = self.schema
        # Any kind will do: it says that numbers are scores, which one row alone might not show.
        from_schema = {"kind": "scores" if schema.has_scores else None, "aliases": schema.aliases}
        hints = replace(hints or Hints(table.name), key=None, prediction=None, confidence=None, **from_schema)  # type: ignore[arg-type]
        table = in_use(table, hints)
        parts = Parts(hints, table, Order(np.arange(len(table))))
        if not shared and (alone := self._standing_alone(parts)):
            return alone
        if (places := _places(table, schema.headers)) and not (table.headless and shared):
            return self._under_its_headers(parts, places)
        if shared and not set(schema.headers) & set(table.arrays):
            schema.refuse(f"are not in {table.name}", f"Add --predictions {schema.model}=FILE, or --spec to run it")
        if self._has_named_scores and sorted(table.headers) == sorted(schema.columns):
            return replace(parts, scores=Matrix(tuple(table.headers), table.numbers(*_places(table, schema.columns))))
        if len(table.headers) == 2 and schema.has_confidence and not schema.has_scores:
            is_first = Headers((), "").role(table.headers[0]) == "score"
            return self._laid_out(parts, prediction=table.headers[is_first], confidence=table.headers[not is_first])
        if len(table.headers) == 1 and not table.arrays:
            return self._laid_out(parts, **{"key" if schema.has_scores else "prediction": table.headers[0]})
        return self._laid_out(parts, key=next((key for key in schema.headers if key in table.arrays), None))

    def _standing_alone(self, parts: Parts) -> Parts | None:
        """Read a table that is a bare array or one column of plain values. Return None for any other."""
        table, schema = parts.table, self.schema
        if table.headless and table.arrays and not table.headers:
            return replace(parts, scores=self._bare_matrix(table))
        is_bare = not table.arrays and (table.headless or not table.headers)
        if not len(table) or (is_bare and table.frame.isna().to_numpy().all()):
            return self._blank(parts)
        if len(table.headers) != 1 or table.arrays:
            return None
        (header,) = table.headers
        if contains_lists(table.frame.iloc[:, 0]) and (schema.has_scores or schema.has_confidence):
            if schema.has_scores or (named := read_named(table.frame.iloc[:, 0])) is None:
                return None
            predictions, confidence = named.top()
            return replace(parts, predicted=Cells(header, predictions), number=Number(header, confidence))
        if not schema.has_scores:
            return replace(parts, predicted=Cells(header, table.column(header, "prediction")))
        if not schema.is_one_score:
            self._refuse_shape((len(table),))
        # pandas heads a column that has no name with 0.
        of_class = None if header in ("0", "column 1") else Headers(self.classes, "label").scored_class(header)
        return replace(parts, number=Number(header, table.numbers(0)[:, 0], of_class))

    def _under_its_headers(self, parts: Parts, places: list[int]) -> Parts:
        table, schema = parts.table, self.schema
        headers = [table.headers[index] for index in places]
        beside = table.find(schema.answers_header) if schema.answers_header else None
        if not schema.has_scores:
            confidence = headers[-1] if headers[-1] != headers[0] else None
            return self._laid_out(parts, prediction=headers[0], confidence=confidence)
        if len(places) == 1:
            return self._laid_out(parts, key=headers[0], prediction=None if beside is None else schema.answers_header)
        matrix = Matrix(tuple(headers), table.numbers(*places))
        if schema.extent is None:
            # A policy of 0.2.0 lists numbered columns as the file had them, and not in the order of their numbers.
            with suppress(InputError):
                matrix = self._laid_out(replace(parts, table=table.select(places))).scores or matrix
        predictions = None if beside is None else Cells(table.headers[beside], table.strings(beside))
        spare = sorted(set(range(len(table.headers))) - {*places, beside})
        return replace(parts, predicted=predictions, scores=matrix, spare=tuple(spare))

    def _laid_out(self, parts: Parts, **keys: str | None) -> Parts:
        names = self.classes if self.schema.is_one_score else self.schema.columns
        hints = replace(parts.file, **keys)  # type: ignore[arg-type]
        return Layout(Columns(parts.table, hints, self.schema.model, names)).read()

    @cached_property
    def _key(self) -> ClassLookup:
        return ClassLookup(self.classes, self.schema.aliases, self.schema.numbers, self.schema.yes_or_no)

    @cached_property
    def _columns(self) -> Names:
        return Names(self.schema.columns)

    @cached_property
    def _has_named_scores(self) -> bool:
        """Whether the score columns have class names. Numbers do not count, because they may be positions."""
        schema = self.schema
        return schema.has_scores and not schema.is_one_score and None in map(class_number, schema.columns)

    def read(self, parts: Parts, needed: Bools | None = None) -> ModelOutput:
        """Read the output in the order of `parts.order`. Rows that are not `needed` may be missing or NaN."""
        rows = parts.order.rows
        needed = np.ones(len(rows), bool) if needed is None else needed
        if len(lacking := np.flatnonzero((rows < 0) & needed)):
            self.schema.refuse(
                f"lack the ids of the rows at the positions {listed(lacking.tolist())}", "Score every row"
            )
        if not self.schema.has_scores:
            return self._predictions_alone(parts)
        matrix = self._one_score(parts) if self.schema.is_one_score else self._matrix(parts)
        output = self.schema.read_scores(
            matrix if np.array_equal(rows, np.arange(len(matrix))) else matrix[rows], needed
        )
        cells = parts.predicted or parts.unsure
        if self.schema.overruled <= (0 if cells else _TIES):
            return output
        if cells is None:
            self.schema.refuse(
                "lack its answers, which the memo judged and which are not always the top score",
                f"Give them too, in a column {self.schema.answers_header or 'prediction'!r}",
            )
        return replace(output, predicted=self._predictions(cells)[rows])

    def _blank(self, parts: Parts) -> Parts:
        """Return empty parts, for a table with no rows or none that a cascade asked this model to score."""
        nothing = np.full((len(parts.table), len(self.schema.columns)), np.nan)
        predictions = Cells("", pd.Series([""] * len(parts.table), dtype=object))
        scores = Matrix(("",), nothing) if self.schema.has_scores and not self.schema.is_one_score else None
        return replace(parts, predicted=predictions, scores=scores, number=Number("", nothing[:, 0]))

    def _bare_matrix(self, table: Table) -> Matrix:
        key, values = next(iter(table.arrays.items()))
        if values.ndim != 2 or values.dtype.kind not in "fiub":
            self._refuse_shape(values.shape)
        return Matrix((key,), values)

    def _matrix(self, parts: Parts) -> np.ndarray:
        if (scores := parts.scores) is None:
            self._refuse_shape((len(parts.table),))
        values = scores.values if scores.values.dtype.kind == "f" else scores.values.astype(float)
        if scores.names is None:
            if values.shape[1] != len(self.schema.columns) or scores.unconfirmed:
                self._refuse_shape(values.shape)
            return values
        known = self._columns
        places = [known.index(name) for name in scores.names]
        if strangers := [name for name, index in zip(scores.names, places, strict=True) if index is None]:
            self.schema.refuse(
                f"name {listed(strangers)}, which it did not know", f"It scored {listed(self.schema.columns, 3)}"
            )
        # A list of the best few classes may leave out those with next to no probability.
        is_whole = self.schema.kind == "probabilities" and not (abs(values.sum(axis=1) - 1) > MISSING_PROBABILITY).any()
        if len(set(places)) < len(self.schema.columns) and not is_whole:
            self.schema.refuse(
                f"lack {listed(column for column in self.schema.columns if column not in scores.names)}",
                "Give every class",
            )
        matrix = np.zeros((len(values), len(self.schema.columns)), values.dtype)
        matrix[:, np.array(places)] = values
        return matrix

    def _one_score(self, parts: Parts) -> np.ndarray:
        name, number = self.schema.columns[0], parts.number
        named = parts.scores.names if parts.scores and self.schema.kind in ("probabilities", "percentages") else None
        if parts.scores and named and (index := Names(named).index(name)) is not None:
            return parts.scores.values[:, [index]].astype(float)
        if number is None:
            self._refuse_shape(parts.scores.values.shape if parts.scores else (len(parts.table),))
        if number.column not in self.schema.headers and number.of_class not in (None, name):
            self.schema.refuse(f"are those of {number.of_class!r}, in {number.column!r}", f"Give the score of {name!r}")
        if (
            (cells := parts.predicted or parts.unsure)
            and not self.schema.answers_header
            and self.schema.kind == "probabilities"
        ):
            is_other = self._predictions(cells) == self.schema.classes[0]
            if is_other.any() and (number.values[is_other] >= 0.5).all():
                self.schema.refuse("are its confidence in each answer", f"Give the score of {name!r}")
        return number.values[:, None]

    def _predictions_alone(self, parts: Parts) -> ModelOutput:
        cells, number = parts.predicted or parts.unsure, parts.number
        if cells is None and parts.scores:
            cells, number = self._in_matrix(parts.scores)
        if cells is None or (self.schema.has_confidence and number is None):
            wanted = (
                "two columns: its answers, and its confidence" if self.schema.has_confidence else "one answer a row"
            )
            self.schema.refuse(f"have the shape {parts.table.frame.shape}", f"The policy takes {wanted}")
        predictions, confidence = self._predictions(cells)[parts.order.rows], None
        if self.schema.has_confidence and number:
            confidence = self._confidence(number.values[parts.order.rows], predictions)
        return ModelOutput.of_predictions(predictions, confidence, len(self.classes))

    def _in_matrix(self, scores: Matrix) -> tuple[Cells, Number]:
        """Get predictions and confidence from a matrix: the top named class, or a column of class numbers and one of
        confidence.
        """
        values, column = scores.values, scores.columns[0]
        if scores.names:
            predictions = np.array(scores.names, object)[np.nan_to_num(values, nan=-np.inf).argmax(axis=1)]
            predictions, sure = np.where(np.isnan(values).all(axis=1), "", predictions), values.max(axis=1)
        elif values.shape[1] == 2 and self.schema.has_confidence and not np.any(np.nan_to_num(values[:, 0]) % 1):
            predictions, sure = values[:, 0].astype(str), values[:, 1]
        else:
            self.schema.refuse(f"have the shape {values.shape}", "The policy takes answers, and no scores")
        return Cells(column, pd.Series(predictions)), Number(column, sure.astype(float))

    def _predictions(self, cells: Cells) -> Ints:
        codes, distinct = pd.factorize(cells.values)
        predictions = self._key.read(distinct)[codes]
        if len(predictions) > _ENOUGH_REPLIES and (predictions < 0).all():
            self.schema.refuse(f"({listed(distinct, 3)}) name no class", f"The policy takes {listed(self.classes, 3)}")
        return predictions

    def _confidence(self, values: Floats, predictions: Ints) -> Floats:
        confidence = np.where(predictions < 0, 0, as_confidence(values, self.schema.confidence_kind))
        if not ((confidence >= 0) & (confidence <= 1 + ROUNDING)).all():
            self.schema.refuse("have a confidence that is missing or not from 0 to 1", "Give shares such as 0.85")
        return np.minimum(confidence, 1.0)

    def _refuse_shape(self, shape: tuple[int, ...]) -> NoReturn:
        wanted = (
            "(rows,), the score of" if self.schema.is_one_score else f"(rows, {len(self.schema.columns)}), in the order"
        )
        self.schema.refuse(f"have the shape {shape}", f"The policy takes {wanted} {listed(self.schema.columns, 3)}")


def _places(table: Table, headers: Sequence[str]) -> list[int]:
    """Return the positions of all these columns, or an empty list if any is missing."""
    exact = {header: index for index, header in enumerate(table.headers)}
    is_exact = len(exact) == len(table.headers)
    places = [exact[header] if is_exact and header in exact else table.find(header) for header in headers]
    return [] if None in places else [index for index in places if index is not None]
