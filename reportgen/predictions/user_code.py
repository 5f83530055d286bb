"""What the kinds of model that run the user's own code or pickles share: trust, extras, inputs and batches."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, first_line, listed
from reportgen.predictions import progress
from reportgen.predictions.cache import RowCache, content_key
from reportgen.spec import ModelSpec
from reportgen.stats.arrays import Ints
from reportgen.tables.frames import from_frame


def require_trust(name: str, model: ModelSpec, what: str) -> None:
    if not model.trusted:
        raise InputError(f"{what}, which can run any code. If you trust its source, add `trusted: true` to {name!r}.")


def require_extra(package: str, needed_by: str) -> None:
    """Refuse if an optional package is missing. The extra that installs it has the same name."""
    if find_spec(package) is None:
        raise InputError(f"{needed_by} needs {package}. Install it: pip install 'reportgen[{package}]'")


@contextmanager
def running(problem: str, fix: str) -> Iterator[None]:
    """Turn any failure of the user's code into an InputError.

    That includes an exit, which must not pass for success.
    """
    try:
        yield
    except InputError, MemoryError, KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(f"{problem}: {type(error).__name__}: {first_line(error).rstrip('.')}. {fix}") from error


def in_batches(
    name: str,
    call: Callable[[list, Ints], Any],
    inputs: Sequence[Any],
    rows: Rows,
    size: int,
    cache: RowCache | None,
    known: dict[str, Any],
) -> list[Any]:
    """Return one plain result for each input. `call` gets a batch of inputs and their positions in the table.

    Each batch is added to `known`. It is also cached as it ends, except for the rows that got None or NaN.
    """
    keys = [content_key(item) for item in inputs]
    if cache:
        known |= {key: value for key, value in cache.read_values().items() if key not in known and _is_result(value)}
    missing = list({key: index for index, key in enumerate(keys) if key not in known}.values())
    if not missing:
        return [known[key] for key in keys]
    fix = "Finished batches are cached, so building again resumes there." if cache else "Give it a `version` to resume."
    with progress.scoring(name, total := len(set(keys)), total - len(missing)) as advance:
        for start in range(0, len(missing), size):
            batch = missing[start : start + size]
            hint = fix if start else "It is called with a list of inputs, and returns one result for each."
            with running(f"{name!r} failed on rows {listed(rows.numbers[batch].tolist())}", hint):
                values = _plain(call([inputs[index] for index in batch], rows.kept[batch]))
            if not isinstance(values, list) or len(values) != len(batch):
                got = f"{len(values):,} results" if isinstance(values, list) else f"one {type(values).__name__}"
                raise InputError(f"{name!r} gave {got} for {len(batch):,} rows. Return a list with one for each.")
            new = {keys[index]: value for index, value in zip(batch, values, strict=True)}
            if cache:
                cache.write_values({key: value for key, value in new.items() if _is_result(value)})
            known |= new
            advance(len(batch))
    return [known[key] for key in keys]


def _is_result(value: Any) -> bool:
    return value is not None and not _contains_nan(value)


def _contains_nan(value: Any) -> bool:
    """Whether the value contains NaN or plus infinity. Minus infinity is allowed, as the logarithm of 0."""
    if isinstance(value, dict | list):
        return any(map(_contains_nan, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and not value < math.inf


def _plain(value: Any) -> Any:
    """Convert a result to JSON's types, so that a cached result is the same as a new one."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif hasattr(value, "columns") and (table := from_frame("", value)) is not None:
        value = table.frame.to_dict("records")
    elif hasattr(value, "to_pylist") or (hasattr(value, "to_list") and not hasattr(value, "tolist")):
        value = value.to_pylist() if hasattr(value, "to_pylist") else value.to_list()
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"it returned a {type(value).__name__}, which is no answer, list of scores or dict")
