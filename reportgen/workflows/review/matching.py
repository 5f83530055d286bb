"""Find the row that each line of a reviewer's file is about. A line that could be about several gets none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter

from reportgen.workflows.review.identity import RowIdentity

# The table counts as still in order if this share of the lines agree with the row at their position.
_MIN_IN_PLACE = 0.9


def match(lines: Sequence[RowIdentity], rows: Sequence[RowIdentity]) -> dict[int, int]:
    """Map each line to its row, trying the most fields in common first. Earlier lines choose first."""
    matched: dict[int, int] = {}

    def pair(among: Sequence[int], *fields: str, alike: bool = False) -> None:
        """Match lines to free rows on those `fields` that they have. With `alike`, duplicates are paired in order."""
        kinds = defaultdict(list)
        for index in among:
            if index not in matched:
                kinds[_known(lines[index], fields)].append(index)
        for known in sorted(filter(None, kinds), key=len, reverse=True):
            key, taken, waiting = attrgetter(*known), set(matched.values()), defaultdict(list)
            for index in kinds[known]:
                waiting[key(lines[index])].append(index)
            free = defaultdict(list)
            for index, row in enumerate(rows):
                if key(row) in waiting and index not in taken:
                    free[key(row)].append(index)
            for value, fitting in free.items():
                if alike or len(fitting) == len(waiting[value]) == 1:
                    matched.update(zip(waiting[value], fitting, strict=False))

    everything = range(len(lines))
    with_id = [index for index in everything if lines[index].id is not None and rows[0].id is not None]
    # The cells contain the id too, and a spreadsheet cannot have turned their hash from 007 into 7.
    pair([index for index in with_id if lines[index].cells], "cells")
    pair(with_id, "id", alike=True)
    rest = sorted(set(everything) - set(with_id))
    if not rest:
        return matched

    place = "position" if any(lines[index].position is not None for index in rest) else "row"
    placed = [index for index in rest if getattr(lines[index], place) is not None]
    at_place = {getattr(row, place): row for row in rows}

    def mostly_in_place(*fields: str) -> bool:
        agreeing = (
            (row := at_place.get(getattr(lines[index], place))) is not None
            and all(getattr(lines[index], name) == getattr(row, name) for name in _known(lines[index], fields))
            for index in placed
        )
        return sum(agreeing) >= _MIN_IN_PLACE * len(placed)

    keyed = [index for index in rest if lines[index].text or lines[index].cells]
    # A line with neither a key nor outputs has only its place to go by.
    sure = [index for index in placed if lines[index].text or lines[index].cells or not lines[index].outputs]
    pair(sure, place, "text", "cells", "label", "outputs", alike=True)
    same_outputs = mostly_in_place("text", "outputs")
    # Where one class is common, the labels of a sorted table can be in place by chance.
    counts = Counter(row.outputs for row in rows)
    moved = sum(counts[lines[index].outputs] == 1 for index in placed) > len(placed) / 2
    in_order = same_outputs or (not moved and mostly_in_place("text", "label"))
    if in_order:
        # Either a label was corrected or a model was changed.
        pair(placed, place, "text", "cells", "outputs" if same_outputs else "label", alike=True)
    pair(keyed, "text", "cells", "label", "outputs", alike=True)
    pair(keyed, "text", "cells", "outputs")
    pair([index for index in keyed if lines[index].text], "text", "cells", "label", alike=True)
    pair(keyed, "text", "cells", "label")
    pair(keyed, "text", "cells")
    # What is left has no key, or is of a table whose other columns have changed.
    if in_order:
        pair(placed, place, "text", "label", "outputs", alike=True)
    pair([index for index in rest if lines[index].outputs], "text", "label", "outputs")
    if in_order:
        pair(placed, place, "text", "outputs" if same_outputs else "label", alike=True)
    if in_order and not same_outputs:
        pair(placed, place, "text", "cells", alike=True)
    return matched


def _known(line: RowIdentity, fields: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in fields if getattr(line, name) is not None)
