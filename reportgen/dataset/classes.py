"""Turn the labels in a table into class names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from reportgen.dataset.labels import Merge
from reportgen.dataset.names import Names, as_position, class_number, label_key, truth_value, usual_spellings
from reportgen.errors import InputError, listed

# The number by which labels call each class, in order.
Numbering = tuple[int, ...]


def numberings(size: int) -> list[Numbering]:
    signed: dict[int, list[Numbering]] = {2: [(-1, 1)], 3: [(-1, 0, 1)]}
    return [tuple(range(size)), tuple(range(1, size + 1)), *signed.get(size, [])]


def numbering_of(labels: Iterable[str], size: int) -> Numbering | None:
    """
    >>> [numbering_of(labels, 3) for labels in (["1", "2"], ["1", "3"], ["-1", "0", "1"], ["-1", "0"], ["0", "3"])]
    [(0, 1, 2), (1, 2, 3), (-1, 0, 1), None, None]
    """
    numbers = set(map(class_number, labels))
    fits = (each for each in numberings(size) if numbers == set(each) or (numbers < set(each) and -1 not in each))
    return next(fits, None)


def marks_of_no_label(labels: Collection[str], classes: Iterable[str], sizes: Iterable[int]) -> frozenset[int]:
    """-1 and -100 mark rows with no label, unless they are among `classes`, or the labels are a scale around 0."""
    numbers = set(map(class_number, labels))
    marks = {-1, -100} - set(map(class_number, classes))
    others = [label for label in labels if class_number(label) != -100]
    on_a_scale = -2 in numbers or any(-1 in (numbering_of(others, size) or ()) for size in (2, *sizes))
    return frozenset(marks - {-1} if on_a_scale else marks)


@dataclass(frozen=True)
class Vocabulary:
    """The class names that the spec or the models give. `by_position` is None where their orders conflict.

    `trained_on` are the numbers that the models had for labels.
    """

    names: tuple[str, ...]
    by_position: tuple[str, ...] | None
    merge: Merge
    no_label: frozenset[int] = frozenset()
    trained_on: tuple[str, ...] = ()
    numbering: Numbering | None = None

    @property
    def spelled_out(self) -> tuple[str, ...]:
        return (*self.names, *self.merge.entries, *self.merge.entries.values())

    def numbered_as(self, labels: Iterable[str]) -> Vocabulary:
        """One table may lack the first or the last class, so all of them together show how classes are counted."""
        merged = [self.merge(label) for label in labels]
        known = Names(self.names)
        if all(known.index(label) is not None for label in merged):
            return self
        numbering = numbering_of([*merged, *self.trained_on], self._size)
        return replace(self, numbering=numbering or numbering_of(merged, self._size))

    def renaming(self, stored: Sequence[str]) -> dict[str, str]:
        """The list of classes may rename those that a table stores, but not where it would reorder them."""
        own = [label_key(name) for name in self.by_position or ()]
        known = Names(self.names)
        if len(own) != len(stored) or all(known.index(self.merge(name)) is not None for name in stored):
            return {}
        for at, name in enumerate(map(label_key, stored)):
            alike = [place for place, each in enumerate(own) if each.startswith(name) or name.startswith(each)]
            if alike and at not in alike:
                return {}
        return dict(zip(stored, self.by_position or (), strict=True))

    def translate(self, counts: Mapping[str, int], where: str) -> dict[str, str]:
        """Each raw label's class, after merging. A label that fits no name is a class of its own."""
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
                f"are they all positions from 0 to {self._size - 1}, or from 1 to {self._size}. Check `data.label` "
                "and `labels`, or translate them with `data.merge`."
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


def by_truth(word: str, classes: Sequence[str]) -> str | None:
    """Of two classes that mean yes and no, the one that the word means.

    >>> by_truth("True", ["yes", "no"]), by_truth("no", ["0", "1"]), by_truth("True", ["ham", "spam"])
    ('yes', '0', None)
    """
    meanings = {truth_value(name): name for name in classes[:3]}
    return meanings.get(truth_value(word)) if len(classes) == 2 and set(meanings) == {True, False} else None


def natural_order(names: Sequence[str]) -> list[str]:
    """Numbers by value, then other names by spelling."""
    return sorted(names, key=lambda name: (as_position(name) is None, as_position(name) or 0, name))
