"""What the columns of a user's table are likely to be, by their values first and their headers second."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.dataset.headless import TEXT_COLUMNS, is_prose
from reportgen.reader import matrices
from reportgen.reader.class_lookup import ClassLookup
from reportgen.reader.headers import PREDICTION, SCORE, Headers, without, words
from reportgen.tables.names import Names, class_number, label_key
from reportgen.tables.table import NO_TEXT, Table

# Headers that say "label" outrank those that only often name one.
LABEL_COLUMNS = ("label", "labels", "true_label", "target", "class", "y")
_OFTEN_LABELS = frozenset("category intent issue sentiment topic outcome emotion diagnosis species rating".split())
# Only a column that ends in one of these words is made an axis, since an axis prints its values.
_SEGMENTS = frozenset(
    """region area zone country state city market locale language lang product service plan tier segment channel source
    platform device browser os category type kind group department topic domain genre priority severity difficulty
    split version year quarter month weekday gender sex age band""".split()
)
_PEOPLE = frozenset(
    """name email mail phone contact address user username customer client agent author annotator reviewer owner
    assignee person patient employee student account sender recipient by""".split()
)
# A column with at most `_FEW_VALUES` distinct values is categorical. Scores have more than `_FEW_SCORES`.
_FEW_VALUES, _FEW_SCORES = 30, 10
# How many rows are read to measure relatedness, and to try parsing a column as replies.
_SAMPLE, _REPLIES_READ = 20_000, 200
# A column names classes if over this share of its cells can be parsed as one.
_MIN_PARSED = 0.8
# How many columns become axes, and how many more are offered in a comment.
_MAX_AXES = 5
MAX_MODEL_NAME = 80
# Adjusted mutual information under this is what unrelated columns have.
RELATED = 0.02


class HeaderRank(IntEnum):
    """What a header suggests that its column is, from least to most like the true labels."""

    PREDICTION = -2
    METADATA = -1
    NEUTRAL = 0
    OFTEN_LABEL = 1
    LABEL = 2
    TRUTH = 3


@dataclass(frozen=True)
class Survey:
    table: Table

    @cached_property
    def cells(self) -> dict[str, pd.Series]:
        """The columns that have one value in each cell, by header."""
        columns = {
            header: self.table.strings(index) for index, header in enumerate(self.table.headers) if header.strip()
        }
        return {header: cells for header, cells in columns.items() if not (cells == NO_TEXT).any()}

    @cached_property
    def distinct(self) -> dict[str, int]:
        return {header: cells.nunique() for header, cells in self.cells.items()}

    @cached_property
    def text(self) -> str | None:
        varied = [header for header in self.cells if self.distinct[header] > min(_FEW_VALUES, len(self.table) / 2)]
        named = (self.table.headers[index] for name in TEXT_COLUMNS if (index := self.table.find(name)) is not None)
        prose = [
            header for header in varied if is_prose(self.cells[header]) and not _says(header, PREDICTION | {"response"})
        ]
        few = [header for header in self.cells if 1 < self.distinct[header] <= _FEW_VALUES]
        prose = [header for header in prose if not any(self._is_reply_for(header, other) for other in few)]
        longest = max(prose, key=lambda header: self.cells[header].str.len().mean(), default=None)
        return next((header for header in named if header in varied and not self._is_numeric(header)), longest)

    def possible_labels(self) -> list[str]:
        """Return the columns whose values could be classes, with the likeliest header first."""

        def most_classes(header: str) -> float:
            rows = len(self.table)
            return min(limits.CLASSES, rows - 1 if self.rank(header) >= HeaderRank.LABEL else rows / 2)

        headers = [header for header in self.cells if 1 < self.distinct[header] <= most_classes(header)]
        headers = [header for header in headers if header != self.text and not self._has_scores(header)]
        # PyCaret's `Label` is the prediction.
        headers = [header for header in headers if not (header == "Label" and "Score" in self.cells and headers[1:])]
        headers = [
            header
            for header in headers
            if not any(self._is_reply_for(header, other) for other in headers if other != header)
        ]
        headers = [header for header in headers if self.rank(header) > HeaderRank.PREDICTION] or headers
        return sorted(headers, key=self.rank)[::-1]

    def rank(self, header: str) -> HeaderRank:
        role = Headers((), "").role(header)
        if _says(header, PREDICTION | SCORE) and role != "truth":
            return HeaderRank.PREDICTION
        if _says(header, {"true", "truth", "gold", "actual", "gt"}) or (
            role == "truth" and not _says(header, {"label", "labels", "class"})
        ):
            return HeaderRank.TRUTH
        if role == "truth" or _says(header, {"label", "class", "target"}):
            return HeaderRank.LABEL
        if _says(header, _OFTEN_LABELS):
            return HeaderRank.OFTEN_LABEL
        is_metadata = _says(header, _SEGMENTS | _PEOPLE | {"id", "code", "zip", "fold"})
        return HeaderRank.METADATA if is_metadata else HeaderRank.NEUTRAL

    def ids(self) -> list[str]:
        unique = [header for header in self.cells if self.distinct[header] == len(self.table)]
        unique = [header for header in unique if (self.cells[header].str.strip() != "").all()]
        return [header for header in unique if header != self.text and not self._has_scores(header)]

    def segments(self, used: Iterable[str]) -> tuple[list[str], list[str]]:
        """Return the categorical columns that are safe to slice by, and the others that could be."""
        few = [header for header in self.cells if 1 < self.distinct[header] <= min(_FEW_VALUES, len(self.table) / 2)]
        few = [
            header for header in few if header not in {*used, self.text} and self.rank(header) > HeaderRank.PREDICTION
        ]
        few = [header for header in few if not _may_be_people(header, self.cells[header].unique())]
        axes = [header for header in few if _SEGMENTS.intersection(words(header)[-1:])]
        return axes[:_MAX_AXES], [header for header in few if header not in axes][:_MAX_AXES]

    def models(self, labels: pd.Series, label: str) -> dict[str, Mapping[str, str]]:
        """Find two or more models' predictions among the columns, and return each model's name and spec keys."""
        classes, headers = Names(labels.unique()), Headers(labels.unique().tolist(), label)
        columns = [
            header
            for header in self.cells
            if header != label and self.rank(header) < HeaderRank.TRUTH and headers.role(header) != "truth"
        ]
        if tags := self._tags(columns, headers):
            return {tag: {} for tag in tags}
        keys = {
            header: "prediction" for header in columns if header != self.text and self._has_classes(header, classes)
        }
        if len(classes.names) == 2:
            shares = [header for header in columns if self._has_scores(header) and _are_shares(self._numbers(header))]
            is_matrix = (
                matrices.adds_up(np.column_stack([self._numbers(header) for header in shares])) if shares else True
            )
            # A score that shares its name with a column of predictions is a part of that model.
            taken = set(map(headers.leftover, keys))
            keys |= (
                {}
                if is_matrix
                else {
                    header: "key"
                    for header in shares
                    if headers.leftover(header) not in {*taken, *([()] if keys else [])}
                }
            )
        named = {header: key for header, key in keys.items() if _says(header, PREDICTION | SCORE)}
        if not named and len(labels) == len(self.table):
            keys = {
                header: key
                for header, key in keys.items()
                if relatedness(self._signal(header, classes), labels) > RELATED
            }
        # The same predictions by name and by number are one model's, as are its first and second choice.
        chosen, seen = {}, set()
        for header, key in (named or keys).items():
            values = self._numbers(header) if key == "key" else pd.factorize(self.cells[header])[0]
            if (codes := values.tobytes()) not in seen:
                chosen[header] = key
                seen.add(codes)
        if not 1 < len(chosen) <= limits.MODELS or matrices.best_of_ranks(self.table, headers):
            return {}
        names = [" ".join(headers.leftover(header)) for header in chosen]
        names = names if all(names) and len(set(names)) == len(names) else list(chosen)
        return {name[:MAX_MODEL_NAME]: {key: header} for name, (header, key) in zip(names, chosen.items(), strict=True)}

    def _tags(self, columns: Sequence[str], headers: Headers) -> list[str]:
        """Return the prefixes of several sets of columns that each score every class, as `lr` in `lr_no`, `lr_yes`."""
        scored = defaultdict(set)
        for header in (column for column in columns if self._has_scores(column)):
            if (tag := headers.leftover(header)[:1]) and (rest := without(header, tag)):
                scored[tag[0]].add(headers.scored_class(rest))
        tags = [tag for tag, classes in scored.items() if classes >= set(headers.classes.names)]
        return tags if 1 < len(tags) <= limits.MODELS else []

    def _is_reply_for(self, header: str, other: str) -> bool:
        """Whether a column's cells are the other's values with added words or formatting, as a model's replies are."""
        if self.distinct[other] > _FEW_VALUES or self._is_numeric(other):
            return False
        key, cells = ClassLookup(self.cells[other].unique().tolist()), self.cells[header].head(_REPLIES_READ)
        is_plain = cells.map(lambda cell: key.phrases.plain(cell) is not None)
        return bool(
            (key.read(cells) >= 0).mean() > _MIN_PARSED
            and is_plain.mean() < 0.5
            and cells.str.len().mean() > self.cells[other].str.len().mean()
        )

    def _signal(self, header: str, classes: Names) -> np.ndarray:
        if self._has_scores(header):
            return in_bands(self._numbers(header))
        return ClassLookup(classes.names).read(self.cells[header])

    def _numbers(self, header: str) -> np.ndarray:
        return self.table.numbers(self.table.headers.index(header))[:, 0]

    def _is_numeric(self, header: str) -> bool:
        return matrices.contains_numbers(self.table, self.table.headers.index(header))

    def _has_scores(self, header: str) -> bool:
        """Whether the column has fractions and many distinct values. Ratings in half stars are classes, not scores."""
        return (
            self._is_numeric(header)
            and self.distinct[header] > _FEW_SCORES
            and matrices.has_fractions(self._numbers(header))
        )

    def _has_classes(self, header: str, classes: Names) -> bool:
        predicted = ClassLookup(classes.names).read(self.cells[header].head(_REPLIES_READ))
        return len(set(predicted) - {-1}) > 1 and bool((predicted >= 0).mean() > _MIN_PARSED)


def relatedness(predicted: np.ndarray, labels: pd.Series) -> float:
    """Adjusted mutual information, which needs neither the same names nor the same order of classes."""
    from sklearn.metrics import adjusted_mutual_info_score

    step = max(len(labels) // _SAMPLE, 1)
    codes = (pd.factorize(np.asarray(values, object)[::step])[0] for values in (predicted, labels))
    return float(adjusted_mutual_info_score(*codes))


def in_bands(values: np.ndarray) -> np.ndarray:
    """Bin scores by quantile. The bins are narrower at the ends, where a rare class lies."""
    return np.searchsorted(np.nanquantile(values, [0.05, 0.25, 0.5, 0.75, 0.95]), values)


def share_listed(cells: pd.Series, names: Iterable[str]) -> float:
    """Return the share of the cells that are among these class names. Numbers do not count: any column has them."""
    known = {label_key(name) for name in names if class_number(name) is None}
    return float(cells.head(_SAMPLE).map(label_key).isin(known).mean())


def _says(header: str, some: Iterable[str]) -> bool:
    return not set(words(header)).isdisjoint(some)


def _are_shares(values: np.ndarray) -> bool:
    return not ((values < 0) | (values > 1)).any()


def _may_be_people(header: str, values: Iterable[str]) -> bool:
    by_name = _says(header, _PEOPLE) and not _SEGMENTS.intersection(words(header)[-1:])
    # The pattern finds an email address, or the seven digits of a phone number.
    return by_name or any(re.search(r"@|(\d[ .()-]{0,2}){7}", value) for value in values)
