"""Turn the labels in a table into class names."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from reportgen.dataset.labels import Merge
from reportgen.errors import InputError, listed, setting
from reportgen.tables.names import Names, as_position, by_truth, class_number, label_key, usual_spellings

# The number that labels use for each class, in the order of the classes.
Numbering = tuple[int, ...]
# PyTorch's default `ignore_index`, which marks a row with no label.
IGNORE_INDEX = -100


def numberings(size: int) -> list[Numbering]:
    """List the usual ways to number this many classes: from 0, from 1, and around 0."""
    signed: dict[int, list[Numbering]] = {2: [(-1, 1)], 3: [(-1, 0, 1)]}
    return [tuple(range(size)), tuple(range(1, size + 1)), *signed.get(size, [])]


def numbering_of(labels: Iterable[str], size: int) -> Numbering | None:
    """Return the first of the usual numberings that the labels fit, or None.

    >>> [numbering_of(labels, 3) for labels in (["1", "2"], ["1", "3"], ["-1", "0", "1"], ["-1", "0"], ["0", "3"])]
    [(0, 1, 2), (1, 2, 3), (-1, 0, 1), None, None]
    """
    numbers = set(map(class_number, labels))
    fits = (
        numbering
        for numbering in numberings(size)
        if numbers == set(numbering) or (numbers < set(numbering) and -1 not in numbering)
    )
    return next(fits, None)


def is_sign(label: str) -> bool:
    """Whether the label is a dash or a question mark, as people and Weka write a label that is not known."""
    return bool(re.fullmatch(r"[-—]+|(\d+:)?\?+", label_key(label)))


def signs_among_classes(labels: Collection[str], classes: Iterable[str]) -> frozenset[str]:
    """Return the signs that are real classes.

    A sign is one if `classes` has it, if the labels include a plus, or if only one class would be left without it.
    """
    keys = set(map(label_key, labels))
    are_classes = "+" in keys or sum(not is_sign(key) for key in keys) < 2
    return frozenset(label_key(label) for label in (*classes, *(labels if are_classes else ())) if is_sign(label))


def unlisted_numbers(labels: Collection[str], predictions: Iterable[str]) -> list[str]:
    """Return the predicted numbers that count as classes although no row has them.

    They must lie in the labels' range, extended at each end by the longest run of numbers that the labels skip.

    >>> unlisted_numbers(["0", "1", "3", "4"], ["0", "1", "2", "3", "4", "5", "9"]), unlisted_numbers(["2", "4"], "01")
    (['2', '5'], [])
    """
    known, given = ({as_position(name) for name in names} for names in (labels, predictions))
    numbers = sorted(number for number in known if number is not None)
    predicted = {number for number in given if number is not None}
    # If most predictions are not among the labels, the model numbers the classes in another way.
    if (
        None in known
        or len(numbers) < 2
        or numbers[0] < 0
        or len(predicted & known) <= min(len(predicted), len(known)) / 2
    ):
        return []
    skipped = max(high - low - 1 for low, high in pairwise(numbers))
    return [
        str(number)
        for number in sorted(predicted - known)
        if max(numbers[0] - skipped, 0) <= number <= numbers[-1] + skipped
    ]


def marks_of_no_label(labels: Collection[str], classes: Iterable[str], sizes: Iterable[int]) -> frozenset[int]:
    """Return which of -1 and -100 mean "no label": both, unless they are classes or the labels are a scale around 0."""
    numbers = set(map(class_number, labels))
    marks = {-1, IGNORE_INDEX} - set(map(class_number, classes))
    others = [label for label in labels if class_number(label) != IGNORE_INDEX]
    on_a_scale = -2 in numbers or any(-1 in (numbering_of(others, size) or ()) for size in (2, *sizes))
    return frozenset(marks - {-1} if on_a_scale else marks)


@dataclass(frozen=True)
class Vocabulary:
    """The class names that the spec or the models give.

    `by_position` is their output order, or None where the models' orders conflict. `trained_on` are the numeric labels
    that the models were trained on. `signs` are the dashes and question marks that are classes. `learnt` are the names
    that only a model's training rows gave, and `only_predicted` those that only its predictions give. `positive` is the
    index of the positive class among the memo's classes.
    """

    names: tuple[str, ...]
    by_position: tuple[str, ...] | None
    merge: Merge
    no_label: frozenset[int] = frozenset()
    trained_on: tuple[str, ...] = ()
    numbering: Numbering | None = None
    signs: frozenset[str] = frozenset()
    learnt: frozenset[str] = frozenset()
    only_predicted: tuple[str, ...] = ()
    positive: int = 1

    @property
    def spelled_out(self) -> tuple[str, ...]:
        listed_names = (name for name in self.names if name not in self.learnt)
        return (*listed_names, *self.merge.entries, *self.merge.entries.values())

    def is_no_label(self, label: str) -> bool:
        label = self.merge(label)
        return class_number(label) in self.no_label or (is_sign(label) and label_key(label) not in self.signs)

    def numbered_as(self, labels: Iterable[str]) -> Vocabulary:
        """Set the numbering from all tables' labels together, because one may lack the first or the last class."""
        merged = [self.merge(label) for label in labels]
        known = Names(self.names)
        if all(known.index(label) is not None for label in merged):
            return self
        numbering = numbering_of([*merged, *self.trained_on], self._size)
        return replace(self, numbering=numbering or numbering_of(merged, self._size))

    def renaming(self, stored: Sequence[str]) -> dict[str, str]:
        """Map the class names stored in a table to the listed ones, unless that would seem to reorder them."""
        listed_keys = [label_key(name) for name in self.by_position or ()]
        known = Names(self.names)
        if len(listed_keys) != len(stored) or all(known.index(self.merge(name)) is not None for name in stored):
            return {}
        for index, name in enumerate(map(label_key, stored)):
            alike = [place for place, key in enumerate(listed_keys) if key.startswith(name) or name.startswith(key)]
            if alike and index not in alike:
                return {}
        return dict(zip(stored, self.by_position or (), strict=True))

    def translate(self, counts: Mapping[str, int], where: str) -> dict[str, str]:
        """Map each raw label to its class, after merging. A label that fits no name is a class of its own."""
        merged = {label: self.merge(label) for label in counts}
        known = Names(self.names)
        spelled = {label: known.spelling(name) or self._by_truth(name) for label, name in merged.items()}
        strangers = [label for label, name in spelled.items() if name is None]
        numbering = self._numbering_for(merged.values()) if self.names else None
        # Where the classes are called 0, 1, 2, labels that count from 1 look like their names.
        shifted = numbering and numbering[0] and self.names == tuple(map(str, range(self._size)))
        if numbering and (len(strangers) == len(counts) or shifted):
            if self.by_position is None:
                raise InputError(
                    f"The labels in {where} are positions, but the two models order their classes differently. "
                    "Add a top-level `labels` list, in the order that the data uses."
                )
            by_number: dict[int | None, str] = dict(zip(numbering, self.by_position, strict=True))
            return {label: self.merge.output(by_number[class_number(name)]) for label, name in merged.items()}
        if self.names and len(strangers) == len(counts):
            raise InputError(
                f"No label in {where} ({listed(counts, 3)}) is one of the classes ({listed(self.names, 3)}), nor "
                f"are they all positions from 0 to {self._size - 1}, or from 1 to {self._size}. "
                f"Check {setting('data.label')} and `labels`, or translate them with `data.merge`."
            )
        if numbers := [label for label in strangers if as_position(merged[label]) in range(self._size)]:
            raise InputError(
                f"The labels in {where} mix class names with positions ({listed(numbers, 3)}). "
                "Use one or the other, or translate them with `data.merge`."
            )
        totals: dict[str, int] = {}
        for label in strangers:
            totals[merged[label]] = totals.get(merged[label], 0) + counts[label]
        usual = usual_spellings(totals)
        return {label: spelled[label] or usual[merged[label]] for label in counts}

    @property
    def _size(self) -> int:
        return len(self.by_position or self.names)

    def _numbering_for(self, labels: Collection[str]) -> Numbering | None:
        if self.numbering and set(map(class_number, labels)) <= set(self.numbering):
            return self.numbering
        return numbering_of(labels, self._size)

    def _by_truth(self, label: str) -> str | None:
        return by_truth(label, self.names) if label_key(label) in ("true", "false") else None


def natural_order(names: Sequence[str]) -> list[str]:
    """Sort numbers by value, followed by other names in alphabetical order."""
    return sorted(names, key=lambda name: (as_position(name) is None, as_position(name) or 0, name))
