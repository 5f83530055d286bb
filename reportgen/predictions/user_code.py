"""What the kinds of model that run the user's own code or pickles share: trust, extras, inputs and batches."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from reportgen.dataset.files.kinds import DELIMITED, kind_of
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, first_line, listed
from reportgen.predictions import progress
from reportgen.predictions.cache import RowCache, content_key
from reportgen.spec import ModelSpec


def require_trust(name: str, model: ModelSpec, what: str) -> None:
    if not model.trusted:
        raise InputError(f"{what}, which can run any code. If you trust its source, add `trusted: true` to {name!r}.")


def require_extra(package: str, needed_by: str) -> None:
    """A library that only one kind needs. The extra has its name."""
    if find_spec(package) is None:
        raise InputError(f"{needed_by} needs {package}. Install it: pip install 'reportgen[{package}]'")


@contextmanager
def running(problem: str, fix: str) -> Iterator[None]:
    """The user's code can raise anything."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{problem}: {type(error).__name__}: {first_line(error).rstrip('.')}. {fix}") from error


def feature_frame(rows: Rows, columns: Sequence[str]) -> pd.DataFrame:
    """The columns under those names, with the types that pandas would give them."""
    table = rows.source.table
    frame = table.frame.iloc[:, [table.require(column, "features") for column in columns]].set_axis(
        list(columns), axis=1
    )
    if kind_of(table.name) in DELIMITED:
        frame = pd.read_csv(io.StringIO(frame.to_csv(index=False)), skip_blank_lines=False, low_memory=False)
    return frame.iloc[rows.kept].infer_objects().reset_index(drop=True)


def in_batches(
    name: str, call: Callable[[list], Any], inputs: Sequence[Any], rows: Rows, size: int, cache: RowCache | None
) -> list[Any]:
    """One plain value for each input. Each batch is kept as it ends, except for the rows that got None."""
    keys = [content_key(each) for each in inputs]
    known = cache.read_values() if cache else {}
    missing = list({key: at for at, key in enumerate(keys) if key not in known}.values())
    if not missing:
        return [known[key] for key in keys]
    fix = "Finished batches are cached, so building again resumes there." if cache else "Give it a `version` to resume."
    with progress.scoring(name, total := len(set(keys)), total - len(missing)) as advance:
        for start in range(0, len(missing), size):
            batch = missing[start : start + size]
            hint = fix if start else "It is called with a list of inputs, and returns one result for each."
            with running(f"{name!r} failed on rows {listed(rows.numbers[batch].tolist())}", hint):
                values = _plain(call([inputs[at] for at in batch]))
            if not isinstance(values, list) or len(values) != len(batch):
                got = f"{len(values):,} results" if isinstance(values, list) else f"one {type(values).__name__}"
                raise InputError(f"{name!r} gave {got} for {len(batch):,} rows. Return a list with one for each.")
            new = {keys[at]: value for at, value in zip(batch, values, strict=True)}
            if cache:
                cache.write_values({key: value for key, value in new.items() if value is not None})
            known |= new
            advance(len(batch))
    return [known[key] for key in keys]


def _plain(value: Any) -> Any:
    """As JSON would give it back, so that a cached result is the same as a new one."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [_plain(each) for each in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"it returned a {type(value).__name__}, which is no answer, list of scores or dict")
