"""The one place that decides which columns of a file are answers, scores, confidence and true labels.

Columns that the spec names come first, then headers, then what the cells hold.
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
ANSWER_COLUMNS = ("prediction", "pred", "pred label", "predicted", "predicted label", "y pred", "answer")
LIST_COLUMNS = ("logits", "probabilities", "probs", "scores")


def in_use(table: Table, file: Hints) -> Table:
    """Without the columns to `ignore`, and with any chat replies out of their envelopes."""
    table = table if file.prediction or file.key else with_replies(table)
    if dropped := {table.find(column) for column in file.ignore}:
        table = table.select(at for at in range(len(table.headers)) if at not in dropped)
    return replace(table, arrays={key: each for key, each in table.arrays.items() if key not in file.ignore})


class Layout:
    """The parts that have been found so far."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.table, self.file = columns, columns.table, columns.file
        self.headers, self.size = columns.headers, columns.size
        self.answers: Cells | None = None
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
        if not (shared and any(named)) and not (tagged and (self.answers or self.scores or self.number)):
            # The table's own labels are no model's answers, even under the header `answer`.
            label = table.find(self.columns.label) if shared else None
            self._take_by_header({at: own for at, own in self.columns.view(()).items() if at != label}, shared=shared)
        if not (self.answers or self.scores or self.number or shared):
            self._take_sole_scores()
        labels, unsure = self._take_truth()
        if self._is_of_one_logit(self.answers or unsure) and self.number:
            self.answers, self.number = None, replace(self.number, is_confidence=False, is_headed=False)
            labels, unsure = None if labels and unsure and labels.column == unsure.column else labels, None
        if not (self.answers or unsure or self.scores or (self.number and self.size == 2)):
            raise self._nothing_found()
        spare = (
            [at for at in self.columns.free() if self.columns.could_be_predictions(at)]
            if shared
            else self.columns.unnamed_answers()
        )
        said = self.answers or unsure
        rivals = [
            table.headers[at] for at in spare if shared or not self.columns.recodes(at, said.values if said else None)
        ]
        order, found = Order(np.arange(len(table))), (self.answers, self.scores, self.number, labels, unsure)
        unused = tuple(at for at in range(len(table.headers)) if at not in self.columns.taken)
        return Parts(file, table, order, *found, shared, tuple(rivals), unused)

    def _is_of_one_logit(self, answers: Cells | None) -> bool:
        """A transformers pipeline calls every row of such a model `LABEL_0`, and scores the second class."""
        if not (answers and self.number and self.size == 2):
            return False
        is_constant = {label_key(each) for each in answers.values.unique() if each} == {"label_0"}
        return is_constant and bool(self.file.key or (self.number.values < 0.5).any())

    def _take_named(self, key: str, column: str) -> None:
        table = self.table
        if column in table.arrays:
            self.scores = replace(matrices.in_array(table, column, self.headers), named=True)
        elif any(array.ndim > 1 for array in table.arrays.values()) and table.find(column) is None:
            raise InputError(f"{table.name} has no array {column!r}. {nearest(column, self._names())}")
        elif key == "confidence":
            at = table.require(column, key)
            self.columns.taken.add(at)
            if not (self.number or self.scores):
                self.number = Number(table.headers[at], table.numbers(at)[:, 0], is_confidence=True, named=True)
        else:
            self._take(table.require(column, key), column, named=True, is_score=key == "key")

    def _take(self, at: int, header: str, *, named: bool = False, is_score: bool = False) -> None:
        """Take a column as whatever its cells are, unless that part is already found."""
        table, column = self.table, self.table.headers[at]
        self.columns.taken.add(at)
        # A class may be called `[0, 10]`.
        is_class = any(self.columns.phrases.plain(cell) is not None for cell in table.strings(at, 1))
        if not is_class and lists.holds_lists(table.frame.iloc[:, at]) and self._take_lists(at, named=named):
            return
        values = table.numbers(at)[:, 0] if matrices.holds_numbers(table, at) else None
        if values is not None and self.columns.is_score(values, is_score, beside_answers=bool(self.answers)):
            own = set(words(header))
            # pandas heads a column that has no name with 0.
            of_class = None if column == "0" else self.headers.scored_class(header)
            found = Number(column, values, of_class, bool(own & CONFIDENCE), named, not table.headless)
            self.number = self.number or found
        elif named and is_score and lists.holds_lists(table.frame.iloc[:, at]):
            raise lists.not_scores(f"{column!r} in {table.name}")
        elif named or not is_score:
            self.answers = self.answers or self.columns.cells(at, table.column(column, "prediction"), named=named)

    def _take_lists(self, at: int, *, named: bool = False) -> bool:
        table, column = self.table, self.table.headers[at]
        cells = table.frame.iloc[:, at]
        # A zero-shot pipeline sorts each row's scores, and lists their classes beside them.
        beside = [each for each in self.columns.free() if each != at and lists.holds_lists(table.frame.iloc[:, each])]
        beside = [each for each in beside if {"label", "labels", "classes", "names"} & set(words(table.headers[each]))]
        paired = lists.read_named(cells, table.frame.iloc[:, beside[0]]) if beside else None
        self.columns.taken |= {at, *(beside[:1] if paired else ())}
        if (found := paired or lists.read_named(cells)) is None:
            values = lists.read_vectors(cells, f"{column!r} in {table.name}")
            if values is not None and values.shape[1] > 1:
                self.scores = self.scores or replace(
                    matrices.with_stored_names(table, column, values, self.headers), named=named
                )
            elif values is not None and values.size and self.columns.is_score(values[:, 0], False):
                self.number = self.number or Number(column, values[:, 0], named=named)
            else:
                return False
        elif (own := found.without_strays(self.headers.class_named)) and own.whole:
            found = own
            # The order in which a row lists its classes means nothing.
            known = self.headers.classes
            order = sorted(range(len(found.names)), key=lambda each: known.index(found.names[each]) or 0)
            names = [found.names[each] for each in order]
            matrix = matrices.by_name([column], found.matrix()[:, order], names, self.headers, table.name)
            self.scores = self.scores or replace(matrix, named=named)
        elif not self.answers:
            answers, confidence = found.top()
            self.answers, self.number = Cells(column, answers, named), Number(column, confidence, is_confidence=True)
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
            self.scores = Matrix(tuple(table.headers[at] for at in columns), table.numbers(*columns))
        elif columns:
            self._take(columns[0], "", is_score=True)

    def _take_sole_scores(self) -> None:
        """Under any header, such as a contest's `target`, where the file has nothing else that could be predictions."""
        table = self.table
        free = [
            at
            for at in self.columns.free()
            if not self.columns.is_the_tables(at) or self.headers.role(table.headers[at]) == "truth"
        ]
        found = [at for at in free if self.columns.could_be_predictions(at) and not self.columns.holds_classes(at)]
        if len(found) == 1 and not set(words(table.headers[found[0]])) & CONFIDENCE:
            at = found[0]
            if lists.holds_lists(table.frame.iloc[:, at]):
                self._take_lists(at)
            elif self.size == 2 and not (abs(table.numbers(at) - 0.5) > 0.5).any():
                self._take(at, table.headers[at], is_score=True)

    def _take_by_header(self, view: dict[int | str, str], *, shared: bool) -> None:
        table, headers = self.table, self.headers
        # An empty header is here the model's name alone, or else a column of row numbers.
        own = [place for place, header in view.items() if not header and self._name(place).strip()]
        roles: dict[int | str, Role | None] = {
            place: "answer" if place in own else headers.role(header) for place, header in view.items()
        }
        roles |= {place: "answer" for place, header in view.items() if header.endswith(REPLY)}
        cells = {at: table.frame.iloc[:, at] for at in view if isinstance(at, int)}
        many = [place for place in view if isinstance(place, str) or lists.holds_lists(cells[place])]

        for place in sorted(many, key=lambda place: _preference(view[place], LIST_COLUMNS)):
            if self.scores or (self.number and self.number.named) or place in self.columns.taken:
                continue
            if isinstance(place, str):
                if roles[place] in ("answer", "score") or [each for each in many if isinstance(each, str)] == [place]:
                    self.scores = matrices.in_array(table, place, headers)
            elif roles[place] == "score" or self.columns.pairs_classes_with_scores(place):
                self._take_lists(place)
            elif roles[place] == "answer":
                self._take(place, view[place])

        single = {at: view[at] for at in cells if at not in many and at not in self.columns.taken}
        self._take_single(single, roles, shared=shared)

    def _take_single(self, single: dict[int, str], roles: dict[int | str, Role | None], *, shared: bool) -> None:
        """Columns with one value in each cell."""
        table, headers = self.table, self.headers
        answers = [at for at, header in single.items() if roles[at] == "answer" and not headers.class_named(header)]
        # Columns that name their classes outrank a list that does not, which Ludwig writes in an order of its own.
        is_unnamed = self.scores and not (self.scores.names or self.scores.named)
        if is_unnamed or not (self.scores or (self.number and (self.number.named or self.answers))):
            # Columns that the table also has are its own, unless the file is the table.
            free = {at: header for at, header in single.items() if shared or not self.columns.is_the_tables(at)}
            free |= {
                at: header
                for at, header in single.items()
                if headers.scored_class(header) or set(words(header)) & PROBABILITIES
            }
            has_answers = bool(answers or self.answers)
            found = matrices.in_columns(table, free, headers, has_answers=has_answers, declared=bool(self.file.kind))
            self.scores = self.scores if is_unnamed and not (found and found.names) else found
            self.columns.taken |= {at for at in single if self.scores and table.headers[at] in self.scores.columns}
        for at in self._one_of(
            "prediction", [at for at in answers if at not in self.columns.taken], single, self.answers
        ):
            self._take(at, single[at])

        is_pycaret = {"Label", "Score"} <= set(single.values()) and self.columns.label != "Label"
        numbers = [
            at
            for at, header in single.items()
            if at not in self.columns.taken
            and (roles[at] == "score" or (self.size == 2 and headers.scored_class(header) and not header.isdigit()))
            and matrices.holds_numbers(table, at)
            and (self.answers or not set(words(header)) & CONFIDENCE or self.columns.unnamed_answers())
            and not (self.size > 2 and matrices.is_one_of_a_whole(table, at, single))
            # In the table itself, a plain `score` may be anything.
            and not (
                shared and self.size > 2 and not set(words(header)) & (CONFIDENCE | PROBABILITIES) and not is_pycaret
            )
        ]
        for at in self._one_of("key", numbers, single, self.number or self.scores)[:1]:
            self._take(at, single[at], is_score=True)

    def _one_of(self, key: str, columns: list[int], view: dict[int, str], found: object) -> list[int]:
        """The columns, the likeliest first. Several that say different things are refused."""
        if found:
            return []
        table = self.table
        columns = sorted(columns, key=lambda at: _preference(view[at], ANSWER_COLUMNS))
        if key == "key":
            columns.sort(key=lambda at: bool(set(words(view[at])) & CONFIDENCE))
            said = [pd.Series(table.numbers(at)[:, 0]).rank() for at in columns if not self.answers]
            differ = any(each.nunique() > 1 and not abs(each.corr(said[0])) > 0.999 for each in said[1:])
        else:
            alike = [at for at in columns if not matrices.holds_numbers(table, at) or self.columns.holds_classes(at)]
            codes = [pd.factorize(table.strings(at))[0] for at in alike]
            differ = any((each != codes[0]).any() for each in codes)
            if not differ:
                # The same answers by name and by number: names need no list to be in the right order.
                columns.sort(key=lambda at: matrices.holds_numbers(table, at) or not self.columns.holds_classes(at))
            differ = differ and column_key(view[alike[0]]) not in ANSWER_COLUMNS
        if differ:
            lines = " or ".join(spec_line(self.file, **{key: table.headers[at]}) for at in columns[:3])
            raise InputError(f"{table.name} has several columns that could be the predictions. Name one: {lines}.")
        return columns

    def _take_truth(self) -> tuple[Cells | None, Cells | None]:
        """The true labels, and a column that may be those or the answers."""
        table, label = self.table, column_key(self.columns.label)
        views = [*map(self.columns.view, self.columns.tags()), self.columns.view(())]
        tagged = {at for view in views[:-1] for at in view}
        keys = {at: column_key(header) for view in views[::-1] for at, header in view.items() if isinstance(at, int)}
        certain = (label, "true label", "y true", "label ids")
        truths = [
            at
            for at, key in keys.items()
            if key in certain or (self.headers.role(key) == "truth" and self.columns.holds_classes(at))
        ]
        truths = [at for at in truths if not lists.holds_lists(table.frame.iloc[:, at])]
        truths.sort(
            key=lambda at: (at not in tagged, keys[at] in ("label", "labels", "class"), _preference(keys[at], certain))
        )
        others = [at for at in self.columns.unnamed_answers() if at not in truths]
        # Beside the answer's name, `class` may be its number.
        said = self.answers.values if self.answers else table.strings(others[0]) if len(others) == 1 else None
        truths = [at for at in truths if keys[at] in certain or not self.columns.recodes(at, said)]

        def cells(columns: list[int]) -> Cells | None:
            self.columns.taken.update(columns[:1])
            return self.columns.cells(columns[0], table.strings(columns[0])) if columns else None

        if self.answers:
            # In a benchmark, `answer` is often the right one.
            if others and column_key(self.answers.column) == "answer" and not self.answers.named:
                unsure, self.answers = self.answers, None
                return cells(truths), unsure
            return cells(truths), None
        # A pipeline and a submission to a contest call the answer `label`.
        either = [at for at in truths if keys[at] in (label, "label", "labels", "class") and not self.columns.shared]
        has_scores = self.scores or self.number
        # Beside the table's own labels, PyCaret's `Label` is the answer.
        if self.columns.shared and not others and self.number and column_key(self.number.column) == "score":
            others = [at for at in truths if keys[at] == "label" != label]
            truths = [at for at in truths if at not in others]
        # mlr3 calls the answer `response`.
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
    key, own = column_key(header), set(words(header))
    return usual.index(key) if key in usual else len(usual), not own & PROBABILITIES, not own & LOGITS
