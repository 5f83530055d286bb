"""What each column of a file could be, by its header and by a sample of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.reader import lists, matrices
from reportgen.reader.headers import Headers, HeaderWords, without, words
from reportgen.reader.parts import Cells, Hints
from reportgen.reader.phrases import Phrases
from reportgen.tables.names import class_number, column_key
from reportgen.tables.table import Table, unnamed

# A column is judged by this many of its first cells.
_SAMPLE = 200
# A column contains classes if more than this share of its cells name one.
_CLASS_SHARE = 0.8


@dataclass
class Columns:
    """One model's view of a file. A `shared` file also contains the table's columns, or another model's.

    `label` is the table's column of labels, and `reserved` are its others that the spec names. `table_keys` are those
    of all its columns. `taken` are the file's columns that have found a use.
    """

    table: Table
    file: Hints
    model: str
    classes: Sequence[str]
    label: str = "label"
    reserved: Sequence[str] = ()
    table_keys: Sequence[str] = ()
    shared: bool = False
    taken: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.headers, self.size = Headers(self.classes, self.label), len(self.classes)
        self.phrases = Phrases({name: index for index, name in enumerate((*self.classes, *self.file.aliases))})

    def free(self) -> list[int]:
        """List the columns that have no use yet, and that the spec does not name for another purpose."""
        # Two files with no header each have a `column 1` of their own.
        reserved = () if self.table.headless and not self.shared else self.reserved
        others = {column_key(name) for name in (*reserved, self.file.id, self.file.row) if name}
        others -= {column_key(name) for name in self.headers.classes.names}
        return [index for index, key in enumerate(self.table.keys) if index not in self.taken and key not in others]

    def tags(self) -> list[HeaderWords]:
        """List the words that mark a column as this model's: its name, and those in the columns that the spec names."""
        file, headers = self.file, self.headers
        named = [column for column in (file.prediction, file.key) if column and not headers.scored_class(column)]
        model_tags = [] if self.model in headers.classes.names or self.model.isdigit() else [words(self.model)]
        return [tag for tag in dict.fromkeys([*map(headers.leftover, named), *model_tags]) if tag]

    def view(self, tag: HeaderWords) -> dict[int | str, str]:
        """Map the free columns (by position) and arrays (by name) that have this tag to their headers without it."""
        table = self.table
        places: dict[int | str, str] = {index: table.headers[index] for index in self.free()}
        places |= {key: key for key, array in table.arrays.items() if array.ndim > 1 and len(array) == len(table)}
        if not tag:
            return {} if table.headless else places
        # Only its case tells the model `a` from the class `A`.
        cased = self.headers.class_named(" ".join(tag)) is not None
        if cased and not self.shared:
            return {}
        rests = {place: without(header, tag, cased=cased) for place, header in places.items()}
        return {place: rest for place, rest in rests.items() if rest is not None}

    def is_the_tables(self, index: int) -> bool:
        return not self.table.headless and self.table.keys[index] in self.table_keys

    def contains_classes(self, index: int) -> bool:
        cells = [cell for cell in self.table.strings(index, _SAMPLE) if cell.strip()]
        counted = range(-1, self.size + 1)
        known = {cell for cell in set(cells) if class_number(cell) in counted or self.phrases.read(cell) is not None}
        is_counter = len(set(cells)) == len(cells) > 2 and all(cell.isdigit() for cell in cells)
        return not is_counter and len(known) > 1 and sum(cell in known for cell in cells) > _CLASS_SHARE * len(cells)

    def unnamed_predictions(self) -> list[int]:
        free = [
            index
            for index in self.free()
            if not self.is_the_tables(index) or self.headers.role(self.table.headers[index])
        ]
        return [index for index in free if self.contains_classes(index)]

    def could_be_predictions(self, index: int) -> bool:
        table = self.table
        if self.contains_classes(index) or lists.contains_lists(table.frame.iloc[:, index]):
            return True
        return matrices.contains_numbers(table, index) and any("." in cell for cell in table.strings(index, _SAMPLE))

    def pairs_classes_with_scores(self, index: int) -> bool:
        scores = lists.read_named(self.table.frame.iloc[:_SAMPLE, index])
        return bool(
            scores and any(self.headers.class_named(name) or class_number(name) is not None for name in scores.names)
        )

    def is_score(self, values: np.ndarray, said_to_be: bool, *, beside_predictions: bool = False) -> bool:
        """Whether a column of numbers is a score, and not class numbers.

        `said_to_be` means that its header or the spec says so.
        """
        if said_to_be and (beside_predictions or self.file.kind):
            return True
        distinct = np.unique(values[np.isfinite(values)])
        are_classes = all(self.headers.classes.index(f"{value:g}") is not None for value in distinct[:_SAMPLE])
        if matrices.has_fractions(distinct):
            return not are_classes and (said_to_be or self.size == 2)
        # Whole numbers are scores if they have more values than the two classes, or over ten where nothing says so.
        return self.size == 2 and (len(distinct) > (2 if said_to_be else 10) or bool(self.file.kind))

    def recodes(self, index: int, predictions: pd.Series | None) -> bool:
        """Whether the column is the predictions again, under other names or numbers."""
        if predictions is None:
            return False
        return np.array_equal(pd.factorize(predictions)[0], pd.factorize(self.table.strings(index))[0])

    def cells(self, index: int, values: pd.Series, *, named: bool = False) -> Cells:
        header = self.table.headers[index]
        of_class = None if self.table.headless else self.headers.scored_class(header)
        # Alone above a list, an unknown word may be a stray line and no header.
        is_shown = named or self.headers.role(header) or len(self.table.headers) > 1
        return Cells(header if is_shown else unnamed(1)[0], values, named, of_class)
