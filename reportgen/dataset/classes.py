"""Turn the labels in a table into class names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reportgen.dataset.labels import Merge
from reportgen.dataset.names import Names, as_position, tidy, usual_spellings
from reportgen.errors import InputError, listed


@dataclass(frozen=True)
class Vocabulary:
    """The class names that the spec or the models give. `by_position` is None where their orders conflict."""

    names: tuple[str, ...]
    by_position: tuple[str, ...] | None
    merge: Merge

    def translate(self, counts: Mapping[str, int], where: str) -> dict[str, str]:
        """Each raw label's class, after merging. A label that fits no name is a class of its own."""
        merged = {label: self.merge(label) for label in counts}
        known = Names(self.names)
        spelled = {label: known.spelling(name) for label, name in merged.items()}
        strangers = [label for label, name in spelled.items() if name is None]
        numbers = [label for label in strangers if self._is_position(merged[label])]
        if self.names and len(numbers) == len(counts):
            if self.by_position is None:
                raise InputError(
                    f"The labels in {where} are positions, but the two models order their classes differently. "
                    "Add a top-level `labels` list, in the order that the data uses."
                )
            return {label: self.merge.output(self.by_position[int(tidy(merged[label]))]) for label in counts}
        if self.names and len(strangers) == len(counts):
            raise InputError(
                f"No label in {where} ({listed(counts, 3)}) is one of the classes ({listed(self.names, 3)}), nor "
                f"are they all positions from 0 to {len(self.names) - 1}. Check `data.label` and `labels`, "
                "or translate them with `data.merge`."
            )
        if numbers:
            raise InputError(
                f"The labels in {where} mix class names with positions ({listed(numbers, 3)}). "
                "Use one or the other, or translate them with `data.merge`."
            )
        totals: dict[str, int] = {}
        for label in strangers:
            totals[merged[label]] = totals.get(merged[label], 0) + counts[label]
        usual = usual_spellings(totals)
        return {label: spelled[label] or usual[merged[label]] for label in counts}

    def _is_position(self, label: str) -> bool:
        return as_position(label) in range(len(self.by_position or self.names))


def natural_order(names: Sequence[str]) -> list[str]:
    """Numbers by value, then other names by spelling."""
    return sorted(names, key=lambda name: (as_position(name) is None, as_position(name) or 0, name))
