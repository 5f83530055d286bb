"""One file for each kind of model. Every `Predictor` in this folder is found by its `key`."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from reportgen.predictions.predictor import Predictor


@cache
def kinds() -> dict[str, type[Predictor]]:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {kind.key: kind for kind in Predictor.__subclasses__() if kind.key}
