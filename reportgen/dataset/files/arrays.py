"""Files of arrays or tensors. Code in them is never run."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import pandas as pd

from reportgen.dataset.tables import Table, numbered, unnamed
from reportgen.errors import InputError

KINDS = (".npy", ".npz", ".pt", ".pth", ".safetensors")


def read_arrays(name: str, content: Path | io.BytesIO, kind: str, wanted: Sequence[str]) -> Table:
    if kind not in (".npy", ".npz"):
        return from_arrays(name, _read_tensors(name, content, kind), wanted)
    try:
        stored = np.load(content, mmap_mode="r" if isinstance(content, Path) else None)
    except ValueError as error:
        raise InputError(
            f"{name} cannot be read as a NumPy array of numbers or text. Save it again, text with `dtype=str`."
        ) from error
    if isinstance(stored, np.ndarray):
        return from_arrays(name, stored, wanted)
    with stored:
        # An array of objects is a pickle. It stays unread, and matters only if the spec asks for it.
        plain = [key for key in stored.files if key in wanted or not _holds_objects(stored.zip, key)]
        return from_arrays(name, {key: stored[key] for key in plain}, wanted)


def from_arrays(name: str, stored: np.ndarray | Mapping[str, np.ndarray], wanted: Sequence[str] = ()) -> Table:
    """The rows are those of the first wanted array, or else as many as most arrays have."""
    headless = isinstance(stored, np.ndarray)
    named = {unnamed(1)[0]: stored} if isinstance(stored, np.ndarray) else stored
    arrays = {key: _without_lone_axes(array) for key, array in named.items() if array.ndim}
    if asked := [key for key in wanted if key in arrays]:
        rows = len(arrays[asked[0]])
    else:
        sizes = Counter(map(len, arrays.values()))
        rows = max(sizes, key=lambda size: (sizes[size], size), default=0)
    columns = {key: array for key, array in arrays.items() if array.shape == (rows,)}
    frame = pd.DataFrame({key: _native(array) for key, array in columns.items()}, index=range(rows))
    others = {key: array for key, array in arrays.items() if key not in columns}
    return Table(name, numbered(frame), headless=headless, arrays=others)


def _without_lone_axes(array: np.ndarray) -> np.ndarray:
    """Rows scored one at a time are often stacked with their batch axis."""
    return array.squeeze(tuple(axis for axis in range(1, array.ndim) if array.shape[axis] == 1))


def _native(array: np.ndarray) -> np.ndarray:
    return array.astype(object if array.dtype.kind == "S" else array.dtype.newbyteorder("="))


def _holds_objects(archive: Any, key: str) -> bool:
    with archive.open(f"{key}.npy") as member:
        return b"'|O'" in member.read(128)


def _read_tensors(name: str, content: Path | io.BytesIO, kind: str) -> np.ndarray | dict[str, np.ndarray]:
    import torch
    from safetensors.torch import load

    def as_array(value: Any) -> np.ndarray:
        if isinstance(value, list | tuple) and value and all(map(torch.is_tensor, value)):
            # Either a tensor for each batch, or one for each row.
            is_batch = value[0].ndim > 1 or (value[0].ndim == 1 and not value[0].is_floating_point())
            value = torch.cat(value) if is_batch else torch.stack(value)
        if not torch.is_tensor(value):
            return np.asarray(value)
        # NumPy has no bf16.
        return np.asarray((value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True))

    if kind == ".safetensors":
        stored = load(content.read_bytes() if isinstance(content, Path) else content.read())
    else:
        try:
            stored = torch.load(content, "cpu", weights_only=True)
        except UnpicklingError as error:
            raise InputError(
                f"{name} holds more than tensors, and code in it is never run. Save plain tensors, or use `np.save`."
            ) from error
    if isinstance(stored, dict):
        return {str(key): as_array(value) for key, value in stored.items()}
    if isinstance(stored, tuple):
        return dict(zip(unnamed(len(stored)), map(as_array, stored), strict=True))
    return as_array(stored)
