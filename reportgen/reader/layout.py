"""The one place that decides which columns of a file are predictions, scores, confidence and true labels.

Columns that the spec names come first, then headers, then what the cells contain.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed, nearest
from reportgen.reader import lists, matrices
from reportgen.reader.columns import Columns
from reportgen.reader.headers import CONFIDENCE, LOGITS, PROBABILITIES, Role, words
from reportgen.reader.parts import Cells, Hints, Matrix, Number, Order, Parts, spec_line
from reportgen.reader.replies import REPLY, with_replies
from reportgen.tables.names import column_key, label_key
from reportgen.tables.table import Table

# In order of preference, where a file has several.
PREDICTION_COLUMNS = ("prediction", "pred", "pred label", "predicted", "predicted label", "y pred", "answer")
LIST_COLUMNS = ("logits", "probabilities", "probs", "scores")
# Two columns of scores rank the rows alike if their Spearman correlation is above this in size.
_SAME_RANKING = 0.999


def in_use(table: Table, file: Hints) -> Table:
    """Drop the columns under `ignore`, and take any chat replies out of their envelopes."""
    table = table if file.prediction or file.key else with_replies(table)
    if dropped := {table.find(column) for column in file.ignore}:
        table = table.select(index for index in range(len(table.headers)) if index not in dropped)
    return replace(table, arrays={key: array for key, array in table.arrays.items() if key not in file.ignore})


class Layout:
    """Assigns a file's columns to their roles, and keeps the parts that it has found so far."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.table, self.file = columns, columns.table, columns.file
        self.headers, self.size = columns.headers, columns.size
        self.predicted: Cells | None = None
        self.scores: Matrix | None = None
        self.number: Number | None = None

    def read(self) -> Parts:
        file, table, shared = self.file, self.table, self.columns.shared
        for key, column in (("prediction", file.prediction), ("key", file.key), ("confidence", file.confidence)):
            if column:
                self._take_named(key, column)
        if table.headless:
            self._take_headless()
        elif not file.key and (best := matrices.best_of_ranks(table, self.headers)):
            self._take(best[0], "")
            self._take(best[1], "confidence", is_score=True)
        # A column that bears the model's name is its own, and then those that bear none may be another model's.
        tagged = [view for tag in self.columns.tags() if (view := self.columns.view(tag))]
        for view in tagged:
            self._take_by_header(view, shared=False)
        named = [self.headers.leftover(column) for column in (file.prediction, file.key) if column]
        if not (shared and any(named)) and not (tagged and (self.predicted or self.scores or self.number)):
            # The table's own labels are no model's predictions, even under the header `answer`.
            label = table.find(self.columns.label) if shared else None
            self._take_by_header(
                {index: header for index, header in self.columns.view(()).items() if index != label}, shared=shared
            )
        if not (self.predicted or self.scores or self.number or shared):
            self._take_sole_scores()
        labels, unsure = self._take_truth()
        if self._is_of_one_logit(self.predicted or unsure) and self.number:
            self.predicted, self.number = None, replace(self.number, is_confidence=False, is_headed=False)
            labels, unsure = None if labels and unsure and labels.column == unsure.column else labels, None
        if not (self.predicted or unsure or self.scores or (self.number and self.size == 2)):
            raise self._nothing_found()
        spare = (
            [index for index in self.columns.free() if self.columns.could_be_predictions(index)]
            if shared
            else self.columns.unnamed_predictions()
        )
        said = self.predicted or unsure
        rivals = [
            table.headers[index]
            for index in spare
            if shared or not self.columns.recodes(index, said.values if said else None)
        ]
        order, parts = Order(np.arange(len(table))), (self.predicted, self.scores, self.number, labels, unsure)
        unused = tuple(index for index in range(len(table.headers)) if index not in self.columns.taken)
        return Parts(file, table, order, *parts, shared, tuple(rivals), unused)

    def _is_of_one_logit(self, predictions: Cells | None) -> bool:
        """Whether this is a transformers pipeline's output for one logit: `LABEL_0` in every row, with the second
        class's score.
        """
        if not (predictions and self.number and self.size == 2):
            return False
        is_constant = {label_key(label) for label in predictions.values.unique() if label} == {"label_0"}
        return is_constant and bool(self.file.key or (self.number.values < 0.5).any())

    def _take_named(self, key: str, column: str) -> None:
        table = self.table
        if column in table.arrays:
            self.scores = replace(matrices.in_array(table, column, self.headers), named=True)
        elif any(array.ndim > 1 for array in table.arrays.values()) and table.find(column) is None:
            raise InputError(f"{table.name} has no array {column!r}. {nearest(column, self._names())}")
        elif key == "confidence":
            index = table.require(column, key)
            self.columns.taken.add(index)
            if not (self.number or self.scores):
                self.number = Number(table.headers[index], table.numbers(index)[:, 0], is_confidence=True, named=True)
        else:
            self._take(table.require(column, key), column, named=True, is_score=key == "key")

    def _take(self, index: int, header: str, *, named: bool = False, is_score: bool = False) -> None:
        """Take a column as whatever its cells are, unless that part is already found."""
        table, column = self.table, self.table.headers[index]
        self.columns.taken.add(index)
        # A class may be called `[0, 10]`.
        is_class = any(self.columns.phrases.plain(cell) is not None for cell in table.strings(index, 1))
        if not is_class and lists.contains_lists(table.frame.iloc[:, index]) and self._take_lists(index, named=named):
            return
        values = table.numbers(index)[:, 0] if matrices.contains_numbers(table, index) else None
        if values is not None and self.columns.is_score(values, is_score, beside_predictions=bool(self.predicted)):
            header_words = set(words(header))
            # pandas heads a column that has no name with 0.
            of_class = None if column == "0" else self.headers.scored_class(header)
            number = Number(column, values, of_class, bool(header_words & CONFIDENCE), named, not table.headless)
            self.number = self.number or number
        elif named and is_score and lists.contains_lists(table.frame.iloc[:, index]):
            raise lists.not_scores(f"{column!r} in {table.name}")
        elif named or not is_score:
            self.predicted = self.predicted or self.columns.cells(
                index, table.column(column, "prediction"), named=named
            )

    def _take_lists(self, index: int, *, named: bool = False) -> bool:
        table, column = self.table, self.table.headers[index]
        cells = table.frame.iloc[:, index]
        # A zero-shot pipeline sorts each row's scores, and lists their classes beside them.
        beside = [
            other
            for other in self.columns.free()
            if other != index and lists.contains_lists(table.frame.iloc[:, other])
        ]
        beside = [
            other for other in beside if {"label", "labels", "classes", "names"} & set(words(table.headers[other]))
        ]
        paired = lists.read_named(cells, table.frame.iloc[:, beside[0]]) if beside else None
        self.columns.taken |= {index, *(beside[:1] if paired else ())}
        if (by_name := paired or lists.read_named(cells)) is None:
            values = lists.read_vectors(cells, f"{column!r} in {table.name}")
            if values is not None and values.shape[1] > 1:
                self.scores = self.scores or replace(
                    matrices.with_stored_names(table, column, values, self.headers), named=named
                )
            elif values is not None and values.size and self.columns.is_score(values[:, 0], False):
                self.number = self.number or Number(column, values[:, 0], named=named)
            else:
                return False
        elif (cleaned := by_name.without_strays(self.headers.class_named)) and cleaned.whole:
            by_name = cleaned
            # The order in which a row lists its classes means nothing.
            known = self.headers.classes
            order = sorted(range(len(by_name.names)), key=lambda position: known.index(by_name.names[position]) or 0)
            names = [by_name.names[position] for position in order]
            matrix = matrices.by_name([column], by_name.matrix()[:, order], names, self.headers, table.name)
            self.scores = self.scores or replace(matrix, named=named)
        elif not self.predicted:
            predictions, confidence = by_name.top()
            self.predicted, self.number = (
                Cells(column, predictions, named),
                Number(column, confidence, is_confidence=True),
            )
        return True

    def _take_headless(self) -> None:
        table = self.table
        if self.scores or self.number or self.file.prediction:
            return
        if len(table.arrays) == 1:
            self.scores = matrices.in_array(table, next(iter(table.arrays)), self.headers)
        elif len(free := self.columns.free()) == 1:
            self._take(free[0], "")
        elif len(columns := matrices.in_headless(table, free, self.size)) > 1:
            self.columns.taken.update(columns)
            self.scores = Matrix(tuple(table.headers[index] for index in columns), table.numbers(*columns))
        elif columns:
            self._take(columns[0], "", is_score=True)

    def _take_sole_scores(self) -> None:
        """Take the only column that could be scores, under any header, such as a contest's `target`."""
        table = self.table
        free = [
            index
            for index in self.columns.free()
            if not self.columns.is_the_tables(index) or self.headers.role(table.headers[index]) == "truth"
        ]
        candidates = [
            index
            for index in free
            if self.columns.could_be_predictions(index) and not self.columns.contains_classes(index)
        ]
        if len(candidates) == 1 and not set(words(table.headers[candidates[0]])) & CONFIDENCE:
            column = candidates[0]
            if lists.contains_lists(table.frame.iloc[:, column]):
                self._take_lists(column)
            elif self.size == 2 and not (abs(table.numbers(column) - 0.5) > 0.5).any():
                self._take(column, table.headers[column], is_score=True)

    def _take_by_header(self, view: dict[int | str, str], *, shared: bool) -> None:
        table, headers = self.table, self.headers
        # An empty header is here the model's name alone, or else a column of row numbers.
        name_only = [place for place, header in view.items() if not header and self._name(place).strip()]
        roles: dict[int | str, Role | None] = {
            place: "answer" if place in name_only else headers.role(header) for place, header in view.items()
        }
        roles |= {place: "answer" for place, header in view.items() if header.endswith(REPLY)}
        cells = {index: table.frame.iloc[:, index] for index in view if isinstance(index, int)}
        many = [place for place in view if isinstance(place, str) or lists.contains_lists(cells[place])]

        for place in sorted(many, key=lambda place: _preference(view[place], LIST_COLUMNS)):
            if self.scores or (self.number and self.number.named) or place in self.columns.taken:
                continue
            if isinstance(place, str):
                if roles[place] in ("answer", "score") or [other for other in many if isinstance(other, str)] == [
                    place
                ]:
                    self.scores = matrices.in_array(table, place, headers)
            elif roles[place] == "score" or self.columns.pairs_classes_with_scores(place):
                self._take_lists(place)
            elif roles[place] == "answer":
                self._take(place, view[place])

        single = {index: view[index] for index in cells if index not in many and index not in self.columns.taken}
        self._take_single(single, roles, shared=shared)

    def _take_single(self, single: dict[int, str], roles: dict[int | str, Role | None], *, shared: bool) -> None:
        """Assign the columns that have one value in each cell."""
        table, headers = self.table, self.headers
        predictions = [
            index for index, header in single.items() if roles[index] == "answer" and not headers.class_named(header)
        ]
        # Columns that name their classes outrank a list that does not, which Ludwig writes in an order of its own.
        is_unnamed = self.scores and not (self.scores.names or self.scores.named)
        if is_unnamed or not (self.scores or (self.number and (self.number.named or self.predicted))):
            # Columns that the table also has are its own, unless the file is the table.
            free = {
                index: header for index, header in single.items() if shared or not self.columns.is_the_tables(index)
            }
            free |= {
                index: header
                for index, header in single.items()
                if headers.scored_class(header) or set(words(header)) & PROBABILITIES
            }
            has_predictions = bool(predictions or self.predicted)
            matrix = matrices.in_columns(
                table, free, headers, has_predictions=has_predictions, declared=bool(self.file.kind)
            )
            self.scores = self.scores if is_unnamed and not (matrix and matrix.names) else matrix
            self.columns.taken |= {
                index for index in single if self.scores and table.headers[index] in self.scores.columns
            }
        for index in self._one_of(
            "prediction", [column for column in predictions if column not in self.columns.taken], single, self.predicted
        ):
            self._take(index, single[index])

        is_pycaret = {"Label", "Score"} <= set(single.values()) and self.columns.label != "Label"
        numbers = [
            index
            for index, header in single.items()
            if index not in self.columns.taken
            and (roles[index] == "score" or (self.size == 2 and headers.scored_class(header) and not header.isdigit()))
            and matrices.contains_numbers(table, index)
            and (self.predicted or not set(words(header)) & CONFIDENCE or self.columns.unnamed_predictions())
            and not (self.size > 2 and matrices.is_one_of_a_whole(table, index, single))
            # In the table itself, a plain `score` may be anything.
            and not (
                shared and self.size > 2 and not set(words(header)) & (CONFIDENCE | PROBABILITIES) and not is_pycaret
            )
        ]
        for index in self._one_of("key", numbers, single, self.number or self.scores)[:1]:
            self._take(index, single[index], is_score=True)

    def _one_of(self, key: str, columns: list[int], view: dict[int, str], already_found: object) -> list[int]:
        """Sort the candidate columns, the likeliest first. Refuse if they disagree and no usual header decides."""
        if already_found:
            return []
        table = self.table
        columns = sorted(columns, key=lambda index: _preference(view[index], PREDICTION_COLUMNS))
        if key == "key":
            columns.sort(key=lambda index: bool(set(words(view[index])) & CONFIDENCE))
            said = [pd.Series(table.numbers(index)[:, 0]).rank() for index in columns if not self.predicted]
            differ = any(ranks.nunique() > 1 and not abs(ranks.corr(said[0])) > _SAME_RANKING for ranks in said[1:])
        else:
            alike = [
                index
                for index in columns
                if not matrices.contains_numbers(table, index) or self.columns.contains_classes(index)
            ]
            codes = [pd.factorize(table.strings(index))[0] for index in alike]
            differ = any((other != codes[0]).any() for other in codes)
            if not differ:
                # The same predictions by name and by number: names need no list to be in the right order.
                columns.sort(
                    key=lambda index: (
                        matrices.contains_numbers(table, index) or not self.columns.contains_classes(index)
                    )
                )
            differ = differ and column_key(view[alike[0]]) not in PREDICTION_COLUMNS
        if differ:
            lines = " or ".join(spec_line(self.file, **{key: table.headers[index]}) for index in columns[:3])
            raise InputError(f"{table.name} has several columns that could be the predictions. Name one: {lines}.")
        return columns

    def _take_truth(self) -> tuple[Cells | None, Cells | None]:
        """Return the column of true labels, and a column that may be either those or the predictions."""
        table, label = self.table, column_key(self.columns.label)
        views = [*map(self.columns.view, self.columns.tags()), self.columns.view(())]
        tagged = {index for view in views[:-1] for index in view}
        keys = {
            index: column_key(header)
            for view in views[::-1]
            for index, header in view.items()
            if isinstance(index, int)
        }
        certain = (label, "true label", "y true", "label ids")
        truths = [
            index
            for index, key in keys.items()
            if key in certain or (self.headers.role(key) == "truth" and self.columns.contains_classes(index))
        ]
        truths = [index for index in truths if not lists.contains_lists(table.frame.iloc[:, index])]
        truths.sort(
            key=lambda index: (
                index not in tagged,
                keys[index] in ("label", "labels", "class"),
                _preference(keys[index], certain),
            )
        )
        others = [index for index in self.columns.unnamed_predictions() if index not in truths]
        # Beside the prediction's name, `class` may be its number.
        said = self.predicted.values if self.predicted else table.strings(others[0]) if len(others) == 1 else None
        truths = [index for index in truths if keys[index] in certain or not self.columns.recodes(index, said)]

        def cells(columns: list[int]) -> Cells | None:
            self.columns.taken.update(columns[:1])
            return self.columns.cells(columns[0], table.strings(columns[0])) if columns else None

        if self.predicted:
            # In a benchmark, `answer` is often the true label.
            if others and column_key(self.predicted.column) == "answer" and not self.predicted.named:
                unsure, self.predicted = self.predicted, None
                return cells(truths), unsure
            return cells(truths), None
        # A pipeline and a contest submission call the prediction `label`.
        either = [
            index for index in truths if keys[index] in (label, "label", "labels", "class") and not self.columns.shared
        ]
        has_scores = self.scores or self.number
        # Beside the table's own labels, PyCaret's `Label` is the prediction.
        if self.columns.shared and not others and self.number and column_key(self.number.column) == "score":
            others = [index for index in truths if keys[index] == "label" != label]
            truths = [index for index in truths if index not in others]
        # mlr3 calls the prediction `response`.
        if len(others) == 1 and (has_scores or not truths or table.keys[others[0]] in ("label", "response")):
            return cells(truths), cells(others)
        return cells(truths), cells(either[-1:] if has_scores or not others else [])

    def _name(self, place: int | str) -> str:
        return place if isinstance(place, str) else self.table.headers[place]

    def _names(self) -> list[str]:
        return [*self.table.arrays, *self.table.headers]

    def _nothing_found(self) -> InputError:
        table, file = self.table, self.file
        if any(array.ndim > 1 for array in table.arrays.values()):
            names = listed(self._names(), 12)
            return InputError(f"{table.name} holds the arrays {names}. Name one, as in {spec_line(file, key='NAME')}.")
        if self.number:
            return InputError(
                f"{table.name} has one score for each row, in {self.number.column!r}, but the task has {self.size} "
                "classes. Give a score for each class, or the answers."
            )
        return InputError(
            f"{table.name} has no column named after each class, so the meaning of its columns "
            f"({listed(table.headers, 12)}) is unknown. Name score columns after their classes, "
            f"or name the column of answers: {spec_line(file, prediction='COLUMN')}."
            + (f" A column of one class's scores is {spec_line(file, key='COLUMN')}." if self.size == 2 else "")
            + table.nested_hint()
        )


def _preference(header: str, usual: Sequence[str]) -> tuple[int, bool, bool]:
    key, header_words = column_key(header), set(words(header))
    return usual.index(key) if key in usual else len(usual), not header_words & PROBABILITIES, not header_words & LOGITS
