"""Which of two classifiers should you ship, and how sure can you be?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.arrays import compare
    from reportgen.memo import Memo
    from reportgen.pipeline import build

__all__ = ["InputError", "Memo", "build", "compare"]

# Loaded on first use, so that `reportgen --help` does not wait for NumPy and pandas.
_HOMES = {"Memo": "memo", "build": "pipeline", "compare": "arrays"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)
