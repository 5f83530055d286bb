"""The user's functions: importing one afresh, telling one from another, and calling a transformers pipeline."""

import dis
import sys
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from functools import partial
from importlib import import_module, invalidate_caches
from operator import attrgetter, itemgetter
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

# The folders of the specs whose functions this process has imported.
_folders: set[Path] = set()
_NEVER_RELOADED = ("__main__", "reportgen")
# How many levels of captured values and attributes go into a callable's traits.
_DEPTH = 3


def import_afresh(reference: str, folder: Path) -> Callable[..., Any]:
    """Import `module:function`, from the spec's folder first. Versions that an earlier build imported are unloaded."""
    module, _, name = reference.partition(":")
    _folders.add(folder := folder.resolve())
    tops = {
        top for top, loaded in list(sys.modules.items()) if "." not in top and _is_stale(top, loaded, module, folder)
    }
    for stale in [imported for imported in sys.modules if imported.partition(".")[0] in tops]:
        del sys.modules[stale]
    sys.path[:] = [str(folder), *(entry for entry in sys.path if not entry or Path(entry) not in _folders)]
    invalidate_caches()
    # Python knows a file's bytecode by its size and second, which a quick edit leaves the same.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return attrgetter(name)(import_module(module))
    finally:
        sys.dont_write_bytecode = wrote_bytecode


def _is_stale(top: str, module: ModuleType, wanted: str, folder: Path) -> bool:
    """Whether a loaded module came from a spec's folder, or shadows the module that is wanted from this one."""
    if top in _NEVER_RELOADED:
        return False
    if top == wanted.partition(".")[0] and (
        (folder / f"{top}.py").is_file() or (folder / top / "__init__.py").is_file()
    ):
        return True
    attributes = getattr(module, "__dict__", {})
    with suppress(TypeError, LookupError):
        return any(Path(place).parent in _folders for place in attributes.get("__path__") or [attributes["__file__"]])
    return False


def traits(function: Any, depth: int = _DEPTH) -> Any:
    """Return plain values that tell a callable from others of its name. A module-level function needs none.

    Unless a `partial` passes them, lists and the numbers in a dict or an object are left out, as are variables that it
    assigns: they are mostly its logs and counters.
    """
    if function is None or isinstance(function, str | int | float):
        return function
    if isinstance(function, PurePath | Enum):
        return str(function)
    if not depth:
        return None
    inner = partial(traits, depth=depth - 1)
    if isinstance(function, tuple):
        return list(map(inner, function))
    if isinstance(function, partial):
        passed = [_passed(function.args, inner), _passed(function.keywords, inner)]
        return [_name(function.func), inner(function.func), *passed]
    if isinstance(function, MethodType):
        return inner(function.__self__)
    if isinstance(function, FunctionType):
        return _traits_of_function(function, inner) if "<" in function.__qualname__ else None
    if isinstance(function, np.ndarray) or hasattr(function, "classes_"):
        import joblib

        with suppress(Exception):  # Not every estimator can be pickled.
            return joblib.hash(function)
    if _is_pipeline(function):
        return function.model.name_or_path
    held = function if isinstance(function, dict) else getattr(function, "__dict__", {})
    attributes = (
        (str(key), inner(value)) for key, value in held.items() if not isinstance(value, int | float | ModuleType)
    )
    return sorted((pair for pair in attributes if pair[1] not in (None, [])), key=itemgetter(0))


def _passed(value: Any, inner: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict | list | tuple):
        return [_passed(item, inner) for item in (value.items() if isinstance(value, dict) else value)]
    return inner(value)


def _traits_of_function(function: FunctionType, inner: Callable[[Any], Any]) -> list[Any]:
    code = function.__code__
    assigned = {instruction.argval for instruction in dis.get_instructions(code) if instruction.opname == "STORE_DEREF"}
    captured = dict(zip(code.co_freevars, (cell.cell_contents for cell in function.__closure__ or ()), strict=True))
    is_lambda = function.__name__ == "<lambda>"
    if is_lambda:
        captured |= {name: function.__globals__[name] for name in _names(code) if name in function.__globals__}
    values = {name: value for name, value in captured.items() if name not in assigned}
    values = {name: value for name, value in values.items() if not isinstance(value, ModuleType)}
    parts = [[name, _name(value), inner(value)] for name, value in sorted(values.items())]
    return [_body(code) if is_lambda else None, inner(function.__defaults__), parts]


def _name(value: Any) -> str:
    return getattr(value, "__qualname__", type(value).__name__)


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)),
    ]


def _body(code: CodeType) -> list[Any]:
    def constant(value: Any) -> Any:
        return (
            _body(value)
            if isinstance(value, CodeType)
            else sorted(map(repr, value))
            if isinstance(value, frozenset)
            else repr(value)
        )

    return [code.co_code.hex(), code.co_names, list(map(constant, code.co_consts))]


def call(function: Callable[[Any], Any], batch: Any) -> Any:
    """Call the function on a batch.

    A transformers pipeline needs a pair of texts as a dict. With one logit it gives every row the same label, so only
    its scores are returned.
    """
    pipeline: Any = function.func if isinstance(function, partial) else function
    if not _is_pipeline(pipeline):
        return function(batch)
    results = function([{"text": row[0], "text_pair": row[1]} if isinstance(row, tuple) else row for row in batch])
    if pipeline.model.config.num_labels != 1:
        return results
    return [(result[0] if isinstance(result, list) else result)["score"] for result in results]


def _is_pipeline(value: Any) -> bool:
    return any(base.__name__ == "TextClassificationPipeline" for base in type(value).__mro__)
