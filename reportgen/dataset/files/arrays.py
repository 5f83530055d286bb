"""Files of arrays or tensors. Code in them is never run."""

import io
from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.tables.frames import as_array, from_arrays
from reportgen.tables.table import Table, unnamed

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
        plain = [key for key in stored.files if key in wanted or not _contains_objects(stored.zip, key)]
        return from_arrays(name, {key: stored[key] for key in plain}, wanted)


def _contains_objects(archive: Any, key: str) -> bool:
    with archive.open(f"{key}.npy") as member:
        # The dtype is in the first 128 bytes of a .npy header.
        return b"'|O'" in member.read(128)


def _read_tensors(name: str, content: Path | io.BytesIO, kind: str) -> np.ndarray | dict[str, np.ndarray]:
    import torch
    from safetensors.torch import load

    def joined(value: Any) -> np.ndarray:
        if isinstance(value, list | tuple) and value and all(map(torch.is_tensor, value)):
            # Either a tensor for each batch, or one for each row.
            is_batch = value[0].ndim > 1 or (value[0].ndim == 1 and not value[0].is_floating_point())
            value = torch.cat(value) if is_batch else torch.stack(value)
        return as_array(value)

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
        return {str(key): joined(value) for key, value in stored.items()}
    if isinstance(stored, tuple):
        return dict(zip(unnamed(len(stored)), map(joined, stored), strict=True))
    return joined(stored)
