"""A table's texts, read from its columns a block at a time, so that a million of them are never held twice."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import overload

import numpy as np
import pandas as pd
import xxhash

from reportgen.stats.arrays import Ints

# Texts are copied out of the table in blocks of this many rows.
_ROWS_AT_ONCE = 2000
# Splitting a block into words takes about 25 bytes for each character.
_CHARACTERS_AT_ONCE = 2_000_000
_THREADS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True, eq=False)
class Texts(Sequence[str]):
    """The rows `rows` of the columns, each row's cells joined by line breaks."""

    columns: tuple[pd.Series, ...]
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return list(Texts(self.columns, self.rows[index]))
        return "\n".join(column.array[self.rows[index]] for column in self.columns)

    def __iter__(self) -> Iterator[str]:
        # Arrow copies all that it takes from, so each block takes from a short slice.
        breaks = np.flatnonzero(np.diff(self.rows // _ROWS_AT_ONCE)) + 1
        for rows in np.split(self.rows, breaks) if len(self.rows) else ():
            first, last = rows.min(), rows.max()
            cells = [column.array[first : last + 1].take(rows - first).tolist() for column in self.columns]
            yield from map("\n".join, zip(*cells, strict=True))

    @cached_property
    def hashes(self) -> np.ndarray:
        return _hashes(self)


def hashes_of(texts: Sequence[str]) -> np.ndarray:
    """Return a 64-bit hash of each text. Among a million texts, two collide with a chance of about 1 in 30 million."""
    return texts.hashes if isinstance(texts, Texts) else _hashes(texts)


def some_of(texts: Sequence[str], rows: Ints) -> Sequence[str]:
    return Texts(texts.columns, texts.rows[rows]) if isinstance(texts, Texts) else [texts[row] for row in rows]


def by_blocks[Result](work: Callable[[list[str]], Result], *parts: Sequence[str]) -> Iterator[Result]:
    """Yield `work` of each block of texts, in order. Blocks run in threads, because Arrow and NumPy release the GIL."""
    blocks = (block for texts in parts for block in _blocks(texts))
    with ThreadPoolExecutor(_THREADS) as pool:
        while some := list(islice(blocks, 2 * _THREADS)):
            yield from pool.map(work, some)


def _blocks(texts: Sequence[str]) -> Iterator[list[str]]:
    block, size = [], 0
    for text in texts:
        block.append(text)
        # Each text counts 100 more, so that a block of very short texts is bounded too.
        if (size := size + len(text) + 100) > _CHARACTERS_AT_ONCE:
            yield block
            block, size = [], 0
    yield from [block] if block else []


def _hashes(texts: Sequence[str]) -> np.ndarray:
    return np.fromiter(
        (xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in texts), np.uint64, len(texts)
    )
