"""A folder of shards as one table, in the order of their numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.tables.table import Table, numbered

# What `save_to_disk` keeps beside its shards.
_NOT_A_SHARD = re.compile(r"[._].*|state\.json|dataset_(info|dict)\.json|cache-.*\.arrow")
_SERIAL = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d+")


def read_folder(folder: Path, kind_of: Callable[[str], str | None], read: Callable[[Path], Table]) -> Table:
    files = {
        path.relative_to(folder): path
        for path in folder.rglob("*")
        if path.is_file()
        and kind_of(path.name)
        and not any(map(_NOT_A_SHARD.fullmatch, path.relative_to(folder).parts))
    }
    # Numbers are padded with zeros, so that shard 10 sorts after shard 9.
    places = sorted(files, key=lambda place: re.sub(r"\d+", lambda digits: digits[0].zfill(20), place.as_posix()))
    _require_one_set(folder.name, places)
    return joined(folder.name, [_with_partitions(read(files[place]), place) for place in places])


def joined(name: str, shards: Sequence[Table]) -> Table:
    if any(shard.arrays for shard in shards):
        raise InputError(f"{name} holds its scores in several arrays. Join them, and save them as one file.")
    first, *others = [shard for shard in shards if len(shard)] or shards
    for other in others:
        if not (set(first.headers) <= set(other.headers) or set(other.headers) <= set(first.headers)):
            raise InputError(f"In {name}, {first.name} and {other.name} have different columns. Name one table.")
    frames = [shard.frame for shard in (first, *others)]
    # Whole numbers would turn into floats where another shard lacks them.
    if len({tuple(frame.dtypes.items()) for frame in frames}) > 1:
        frames = [frame.astype(object) for frame in frames]
    return replace(first, name=name, frame=numbered(pd.concat(frames)))


def _require_one_set(name: str, places: Sequence[Path]) -> None:
    if not places:
        raise InputError(f"The folder {name} holds no table. Name a file, or a folder of shards.")
    patterns = {_SERIAL.sub("", re.sub(r"=[^/]*/", "/", place.as_posix())): place.as_posix() for place in places}
    if len(patterns) > 1:
        raise InputError(
            f"The files in {name} are not the numbered shards of one table ({listed(patterns.values(), 3)}). "
            "If they hold parts of one table, such as its right and its wrong rows, join them into one file. "
            "If each is a whole table, name the one that is meant."
        )
    if (total := re.search(r"\d-of-(\d+)", places[0].name)) and int(total[1]) != len(places):
        raise InputError(f"{name} holds {len(places)} shards of {int(total[1])}. Copy all of one table's shards there.")


def _with_partitions(shard: Table, place: Path) -> Table:
    """Add a column for each Hive partition in the shard's path, such as `region=north`."""
    columns = {key: unquote(value) for key, mark, value in (part.partition("=") for part in place.parts[:-1]) if mark}
    values = {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in columns.items()}
    return replace(shard, frame=shard.frame.assign(**values)) if values else shard
