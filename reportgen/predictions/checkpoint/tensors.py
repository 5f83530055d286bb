"""Read a file of weights, and run no code that it contains."""

from pathlib import Path
from pickle import UnpicklingError

import torch
from safetensors.torch import load_file

from reportgen.errors import InputError, reading

PICKLED = "Its pickled weights hold more than tensors, and code in them is never run. Save it as safetensors."


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    with reading(path, "plain tensors"):
        try:
            return load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        except UnpicklingError as error:
            raise InputError(f"{path.name} cannot be loaded. {PICKLED}") from error
