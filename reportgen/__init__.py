"""Which of your classifiers should you ship, and how sure can you be?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.api import Memo, build, compare
    from reportgen.postprocessing.policy import Policy

__all__ = ["InputError", "Memo", "Policy", "__version__", "build", "compare"]
__version__ = "0.3.0.dev0"


def __getattr__(name: str) -> Any:
    """The API is loaded on first use, so that `reportgen --help` does not wait for NumPy and pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module("reportgen.postprocessing.policy" if name == "Policy" else "reportgen.api"), name)
