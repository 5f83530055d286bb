"""JSON: one value on each line, or a whole table in any of the shapes that pandas and web services write."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed, reading
from reportgen.spec.inputs import in_output_order
from reportgen.tables.frames import from_values
from reportgen.tables.table import Table

_WRAPPERS = ("data", "predictions", "results", "rows", "records", "items", "outputs", "examples")


def read_json(path: Path, encoding: str = "utf-8-sig") -> Any:
    with reading(path, "JSON"):
        value = _parse(path.name, path.read_text(encoding=encoding))
        # An escape can stand for half of a character, which no output could contain.
        json.dumps(value, ensure_ascii=False).encode()
        return value


def read_records(name: str, text: str, *, lines: bool) -> Table:
    if not lines:
        try:
            return _whole(name, _parse(name, text))
        except json.JSONDecodeError as error:
            # Spark and `datasets` call their files of lines .json.
            if error.msg != "Extra data":
                raise
    values = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                values[number] = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {number}: not valid JSON ({error.msg}). Each line must be one whole value; "
                "remove any that a program printed among the rows."
            ) from error
    return from_values(name, list(values.values()), list(values))


def _parse(name: str, text: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(values := dict(pairs)) < len(pairs) and (
            clashes := [key for key, value in pairs if values[key] != value and not key.startswith("_")]
        ):
            raise InputError(f"{name} gives {listed(clashes)} two different values. Remove one.")
        return values

    return json.loads(text, object_pairs_hook=without_repeats)


def _whole(name: str, value: Any) -> Table:
    if isinstance(value, list):
        return from_values(name, value)
    if not isinstance(value, dict) or not value:
        raise InputError(f"{name} holds no table. Save it as a JSON list with one object for each row.")
    if {"columns", "data"} <= value.keys() <= {"columns", "data", "index"}:
        frame = pd.DataFrame(value["data"], value.get("index"), value["columns"], dtype=object)
        return _keyed(name, frame)
    lists = {key: part for key, part in value.items() if isinstance(part, list) and part}
    tables = [key for key, part in lists.items() if key in _WRAPPERS or isinstance(part[0], dict)]
    # Beside the rows, a log may contain shorter lists, such as its steps or its summaries.
    tables = [key for key in tables if len(lists[key]) == max(len(lists[other]) for other in tables)]
    if len(tables) == 1 and isinstance(lists[tables[0]][0], dict):
        return from_values(name, lists[tables[0]])
    longest = max(map(len, lists.values()), default=0)
    if longest >= len(value) or len(lists) == 1:
        columns = {key: pd.Series(part, dtype=object) for key, part in lists.items() if len(part) == longest}
        others = {key: in_output_order(part) if isinstance(part, dict) else part for key, part in value.items()}
        names = {
            key: np.array(part)
            for key, part in others.items()
            if key not in columns and isinstance(part, list) and all(isinstance(item, str | int) for item in part)
        }
        return Table(name, pd.DataFrame(columns).set_axis(range(1, longest + 1)), arrays=names)
    first = next(iter(value.values()))
    if not all(isinstance(part, dict) for part in value.values()):
        return _keyed(name, pd.DataFrame({"value": pd.Series(value, dtype=object)}))
    # A mapping of mappings is by column or by row. There are more rows than columns.
    frame = pd.DataFrame(list(value.values()), index=list(value), dtype=object)
    return _keyed(name, frame.T if len(first) > len(value) else frame)


def _keyed(name: str, frame: pd.DataFrame) -> Table:
    """Make a table that keeps the frame's keys as a column `index`, because they may be ids or row numbers."""
    frame = frame.rename_axis("index").reset_index(drop="index" in frame.columns)
    return Table(name, frame.set_axis(range(1, len(frame) + 1)))
