"""Find the row that each line of a reviewer's file is about. A line that could be about several gets none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter

from reportgen.workflows.review.marks import Marks

_MOST = 0.9


def match(lines: Sequence[Marks], rows: Sequence[Marks]) -> dict[int, int]:
    """Each line's row, from the most marks in common to the fewest. Earlier lines choose first."""
    found: dict[int, int] = {}

    def pair(among: Sequence[int], *fields: str, alike: bool = False) -> None:
        """On those of the fields that a line has. Rows that are `alike` in them all are paired in order."""
        kinds = defaultdict(list)
        for at in among:
            if at not in found:
                kinds[_known(lines[at], fields)].append(at)
        for known in sorted(filter(None, kinds), key=len, reverse=True):
            key, taken, waiting = attrgetter(*known), set(found.values()), defaultdict(list)
            for at in kinds[known]:
                waiting[key(lines[at])].append(at)
            free = defaultdict(list)
            for at, row in enumerate(rows):
                if key(row) in waiting and at not in taken:
                    free[key(row)].append(at)
            for value, fitting in free.items():
                if alike or len(fitting) == len(waiting[value]) == 1:
                    found.update(zip(waiting[value], fitting, strict=False))

    everything = range(len(lines))
    with_id = [at for at in everything if lines[at].id is not None and rows[0].id is not None]
    # The cells hold the id too, and a spreadsheet cannot have turned their hash from 007 into 7.
    pair([at for at in with_id if lines[at].cells], "cells")
    pair(with_id, "id", alike=True)
    rest = sorted(set(everything) - set(with_id))
    if not rest:
        return found

    place = "position" if any(lines[at].position is not None for at in rest) else "row"
    placed = [at for at in rest if getattr(lines[at], place) is not None]
    at_place = {getattr(row, place): row for row in rows}

    def mostly_in_place(*fields: str) -> bool:
        agreeing = (
            (row := at_place.get(getattr(lines[at], place))) is not None
            and all(getattr(lines[at], name) == getattr(row, name) for name in _known(lines[at], fields))
            for at in placed
        )
        return sum(agreeing) >= _MOST * len(placed)

    keyed = [at for at in rest if lines[at].text or lines[at].cells]
    # A line with neither a key nor outputs has only its place to go by.
    sure = [at for at in placed if lines[at].text or lines[at].cells or not lines[at].outputs]
    pair(sure, place, "text", "cells", "label", "outputs", alike=True)
    same_outputs = mostly_in_place("text", "outputs")
    # Where one class is common, the labels of a sorted table can be in place by chance.
    counts = Counter(row.outputs for row in rows)
    moved = sum(counts[lines[at].outputs] == 1 for at in placed) > len(placed) / 2
    in_order = same_outputs or (not moved and mostly_in_place("text", "label"))
    if in_order:
        # Either a label was corrected or a model was changed.
        pair(placed, place, "text", "cells", "outputs" if same_outputs else "label", alike=True)
    pair(keyed, "text", "cells", "label", "outputs", alike=True)
    pair(keyed, "text", "cells", "outputs")
    pair([at for at in keyed if lines[at].text], "text", "cells", "label", alike=True)
    pair(keyed, "text", "cells", "label")
    pair(keyed, "text", "cells")
    # What is left has no key, or is of a table whose other columns have changed.
    if in_order:
        pair(placed, place, "text", "label", "outputs", alike=True)
    pair([at for at in rest if lines[at].outputs], "text", "label", "outputs")
    if in_order:
        pair(placed, place, "text", "outputs" if same_outputs else "label", alike=True)
    if in_order and not same_outputs:
        pair(placed, place, "text", "cells", alike=True)
    return found


def _known(line: Marks, fields: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in fields if getattr(line, name) is not None)
