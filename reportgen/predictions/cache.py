"""Scored rows, kept by content: one SQLite file for each model and settings, one record for each input.

Every batch is a transaction, so a build that is killed resumes, and two builds can share a file.
No input is stored, only its hash.
"""

import json
import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from reportgen.locations import cache_folder, make_private

log = logging.getLogger("reportgen")
# SQLite quotes a damaged schema in its message, which Python may then fail to decode.
_FAULTS = (sqlite3.Error, OSError, UnicodeDecodeError)


@dataclass(frozen=True)
class ScoredRow:
    logits: NDArray[np.float32]
    tokens: int
    truncated: bool
    seconds: float
    hardware: str
    max_length: int


def content_key(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(parts).encode())


class RowCache:
    def __init__(self, key: str) -> None:
        self.path = cache_folder() / f"{key}.sqlite"
        self._warned = False

    def read(self) -> dict[str, ScoredRow]:
        return {key: ScoredRow(np.frombuffer(logits, dtype="<f4"), *facts) for key, facts, logits in self._records()}

    def read_values(self) -> dict[str, Any]:
        return {key: value for key, value, _ in self._records()}

    def write(self, rows: Mapping[str, ScoredRow]) -> None:
        self._store(
            (
                key,
                [row.tokens, row.truncated, row.seconds, row.hardware, row.max_length],
                row.logits.astype("<f4").tobytes(),
            )
            for key, row in rows.items()
        )

    def write_values(self, values: Mapping[str, Any]) -> None:
        """Store values of any type that JSON can represent."""
        self._store((key, value, b"") for key, value in values.items())

    def _records(self) -> Iterator[tuple[str, Any, bytes]]:
        records = []
        with self._database() as database:
            records = database.execute("SELECT key, facts, logits, checksum FROM scored").fetchall()
        for key, facts, logits, checksum in records:
            if checksum == _checksum(key, facts, logits):
                yield key, json.loads(facts), logits

    def _store(self, rows: Iterable[tuple[str, Any, bytes]]) -> None:
        encoded = [(key, json.dumps(facts).encode(), logits) for key, facts, logits in rows]
        with self._database() as database, database:
            records = [(*record, _checksum(*record)) for record in encoded]
            database.executemany("INSERT OR REPLACE INTO scored VALUES (?, ?, ?, ?)", records)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """Open the database, and swallow its faults: the cache only saves time, so it must never stop a build."""
        try:
            database = self._connect()
        except _FAULTS as error:
            self._recover(error)
            database = _with_table(sqlite3.connect(":memory:"))
        with closing(database):
            try:
                yield database
            except _FAULTS as error:
                self._recover(error)

    def _connect(self) -> sqlite3.Connection:
        make_private(self.path)
        # Wait up to a minute for another build's transaction.
        return _with_table(sqlite3.connect(self.path, timeout=60))

    def _recover(self, error: Exception) -> None:
        busy_or_full = ("SQLITE_FULL", "SQLITE_BUSY", "SQLITE_IOERR", "SQLITE_CANTOPEN")
        damaged = not isinstance(error, OSError) and not getattr(error, "sqlite_errorname", "").startswith(busy_or_full)
        # A damaged header can make a file read-only, so only the system is believed about that.
        if damaged and os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK):
            with suppress(OSError):
                self.path.unlink()
        elif not self._warned:
            self._warned = True
            log.warning("The cache in %s cannot be used (%s), so rows will be scored again.", self.path.parent, error)


def _with_table(database: sqlite3.Connection) -> sqlite3.Connection:
    try:
        # A record torn by a power cut fails its checksum, so there is no need to wait for the disk.
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS scored (key TEXT PRIMARY KEY, facts, logits, checksum)")
    except _FAULTS:
        database.close()
        raise
    return database


def _checksum(key: object, facts: object, logits: object) -> str | None:
    if not (isinstance(key, str) and isinstance(facts, bytes) and isinstance(logits, bytes)):
        return "damaged"
    return xxhash.xxh3_64_hexdigest(key.encode() + facts + logits)
