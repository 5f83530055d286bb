"""Refuse to score rows that `settle` chose, because they are not a random sample."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import xxhash

from reportgen.dataset.rows import Labelled
from reportgen.errors import InputError
from reportgen.spec import Spec, TableSource
from reportgen.stats.arrays import Ints
from reportgen.tables.names import tidy

KEY, PLAN = "settle_key", "settle-plan.json"
# A random table from the same pool contains the pool's share of chosen rows. A table is refused if chosen rows also
# make up this part of its other rows, and number at least `_MIN_ROWS`.
_BEYOND_CHANCE = 0.3
_MIN_ROWS = 20


def row_marks(source: Labelled, rows: Ints, id_column: str | None) -> list[str]:
    """Return a short hash of each row's text or, without texts, of its id."""
    column = source.table.find(id_column or "id")
    cells: Sequence[str] = source.texts(rows) or (
        source.table.strings(column).iloc[rows].tolist() if column is not None else []
    )
    return [xxhash.xxh3_64_hexdigest(tidy(cell).encode())[:12] for cell in cells]


def require_unchosen(source: Labelled, spec: Spec, place: TableSource | None) -> None:
    """Refuse a table that has the labelling sheet's key column, or many rows of a plan near the table or the spec."""
    rows = source.usable.nonzero()[0]
    is_chosen = source.table.find(KEY) is not None
    for marks, share in _plans({spec.folder, *([place.path.parent] if place and place.path else [])}):
        chosen = sum(mark in marks for mark in row_marks(source, rows, spec.data.id))
        is_chosen |= chosen >= _MIN_ROWS and chosen / len(rows) > share + _BEYOND_CHANCE * (1 - share)
    if is_chosen:
        raise InputError(
            f"{source.table.name} holds rows that `reportgen settle` chose, mostly for being hard. They are no random "
            "sample, so a memo of them would be wrong. Run `reportgen settle` again for their verdict, and score a "
            "table without them."
        )


def _plans(folders: set[Path]) -> Iterator[tuple[set[str], float]]:
    """Yield the row hashes of each plan in or just below these folders, and their share of its pool."""
    for path in {path.resolve() for folder in folders for place in (PLAN, f"*/{PLAN}") for path in folder.glob(place)}:
        with suppress(OSError, ValueError, LookupError, TypeError):
            plan = json.loads(path.read_bytes())
            yield set(plan["marks"]), plan["marked_share"]
