"""Tell that memory has run out, and say what would make a model fit."""

import re

# Only Python and CUDA have an exception class for this.
_EXHAUSTED = re.compile("OutOfMemoryError|out of memory|enough memory|allocate memory|ALLOC_FAILED|Invalid buffer size")


def is_exhausted(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_EXHAUSTED.search(f"{type(error).__name__} {error}"))


def way_to_fit(precision: str, device: str) -> str:
    """
    >>> way_to_fit("fp32", "cuda")
    'Set `precision: bf16`, or set `device: cpu`, or score it on a larger machine and name the file as `predictions`.'
    """
    ways = ["set `precision: bf16`"] * (precision == "fp32") + ["set `device: cpu`"] * (device != "cpu")
    return ", or ".join([*ways, "score it on a larger machine and name the file as `predictions`."]).capitalize()
