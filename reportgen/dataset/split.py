"""One table as it is scored. Validation, the sealed test and new rows are all assembled here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from reportgen.dataset.axes import AxisInputs, build_axes
from reportgen.dataset.copies import find_copies
from reportgen.dataset.duplicates import find_overlap, join_groups
from reportgen.dataset.rows import Rows, find_groups, find_weights
from reportgen.errors import InputError, setting
from reportgen.evidence.rows import Axis, Overlap, Training
from reportgen.spec import AxisSpec, Data
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.means import count_groups
from reportgen.stats.resampling import renumber

GroupedBy = Literal["column", "text", "near_duplicates"]
# Near-duplicates are grouped by default only if at least this many groups remain.
_MIN_FAMILIES = 20


@dataclass(frozen=True)
class Split:
    """`rows` have the true labels. `groups` numbers the independent groups, in order of first appearance.

    `copies_by` is a column that groups the rows in place of a text.
    """

    rows: Rows
    groups: Ints
    grouped_by: GroupedBy | None
    copies_by: str | None
    axes: tuple[Axis, ...]
    overlap: Overlap | None
    training: Training | None
    weights: Floats | None

    @classmethod
    def of(
        cls,
        rows: Rows,
        data: Data,
        axes: Sequence[AxisSpec],
        axis_inputs: AxisInputs,
        stored: Iterable[np.ndarray],
        *,
        audited: bool = False,
        training: Training | None = None,
    ) -> Self:
        """Group and slice the rows.

        `stored` are saved predictions for them. If `audited`, the texts are searched for repeats and for leaks from
        training.
        """
        near = not data.group if data.group_near_duplicates is None else data.group_near_duplicates
        searched = rows.texts if audited or near else None
        overlap = find_overlap(searched, training.texts if training else None) if searched else None
        copies = None if data.group or rows.texts else find_copies(rows, stored)
        copies_by, groups = copies or (None, find_groups(rows, data.group))
        by: GroupedBy = "column" if data.group else "text"
        if near and overlap:
            joined = join_groups(groups, overlap.family)
            if joined.max() < groups.max() and (data.group_near_duplicates or _leaves_enough(joined)):
                groups, by = joined, by if data.group else "near_duplicates"
        elif data.group_near_duplicates:
            raise InputError(
                f"`data.group_near_duplicates` needs texts in {rows.source.table.name}. Use {setting('data.group')}."
            )
        grouped_by = by if groups.max() + 1 < len(groups) else None
        weights = find_weights(rows, data.weight)
        return cls(rows, groups, grouped_by, copies_by, build_axes(axes, axis_inputs), overlap, training, weights)

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        """Draw random rows, which keep the groups and slices that they have.

        Rows out of scope are sampled at the same rate.
        """
        rows, overlap, whole = self.rows, self.overlap, len(self.groups)
        picked, source = np.sort(rng.permutation(whole)[:size]), rows.source
        if source.outside is not None:
            source = replace(source, outside=source.outside & (rng.random(len(source.outside)) < size / whole))
        if overlap:
            leaks = (None if flags is None else flags[picked] for flags in (overlap.in_training, overlap.near_training))
            overlap = Overlap(
                np.concatenate([overlap.text[picked], overlap.text[whole:]]), renumber(overlap.family[picked]), *leaks
            )
        return replace(
            self,
            rows=replace(rows, source=source, kept=rows.kept[picked], truth=rows.truth[picked]),
            groups=renumber(self.groups[picked]),
            axes=tuple(axis if axis.reason else replace(axis, member=axis.member[picked]) for axis in self.axes),
            overlap=overlap,
            weights=None if self.weights is None else self.weights[picked],
        )


def _leaves_enough(families: Ints) -> bool:
    """Whether there are enough families, and none has over half of the rows, as a shared footer or prompt can cause."""
    return count_groups(families) >= _MIN_FAMILIES and int(np.bincount(families).max()) <= len(families) / 2
