"""Map a model's predicted labels and replies to classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reportgen.reader.phrases import Phrases, bare
from reportgen.stats.arrays import Ints
from reportgen.tables.names import Names, class_number, truth_value


@dataclass(frozen=True)
class ClassLookup:
    """Maps a model's predictions to classes.

    `aliases` give the class of other names, and `numbers` the class of each number that the model predicts. With
    `yes_or_no`, words such as `yes` and `false` are the numbers 1 and 0.
    """

    classes: Sequence[str]
    aliases: Mapping[str, str] = field(default_factory=dict)
    numbers: Mapping[int, str] = field(default_factory=dict)
    yes_or_no: bool = False

    def read(self, predictions: Iterable[str]) -> Ints:
        """Return the index of each prediction's class, or -1 where it names none.

        >>> ClassLookup(["cat", "dog"], {"hound": "dog"}, {1: "cat"}).read(["**Cat**", "hound", "1", "2"]).tolist()
        [0, 1, 0, -1]
        """
        return np.array(
            [-1 if (index := self._class_of(prediction)) is None else index for prediction in predictions], np.intp
        )

    @cached_property
    def phrases(self) -> Phrases:
        by_name = {name: index for index, name in enumerate(self.classes) if self._aliases.index(name) is None}
        others = {
            name: position
            for name, target in self.aliases.items()
            if (position := self._names.index(target)) is not None
        }
        return Phrases(by_name | others)

    def _class_of(self, prediction: str) -> int | None:
        if self.numbers and self._aliases.index(prediction) is None:
            word = without_formatting(prediction)
            number = truth_value(word) if self.yes_or_no else class_number(word)
            if number is not None and number in self.numbers:
                return self._names.index(self.numbers[number])
            # Where the model counts otherwise than the classes are numbered, a class's name would be misread.
            if self._are_numbered:
                return None
        return self.phrases.read(prediction)

    @cached_property
    def _aliases(self) -> Names:
        return Names(self.aliases)

    @cached_property
    def _names(self) -> Names:
        return Names(self.classes)

    @cached_property
    def _are_numbered(self) -> bool:
        return all(class_number(name) is not None for name in self.classes)


def without_formatting(prediction: str) -> str:
    """Strip the markup from the start of a reply that may be a number, as in `**2**` or `tensor(2)`."""
    return prediction if class_number(prediction[:100]) is not None else bare(prediction[:100])
