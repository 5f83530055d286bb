"""The YAML spec: what it may hold, and how it is read."""

from reportgen.spec.file import load_spec, parse_spec
from reportgen.spec.inputs import Data, ModelSpec, PredictionFile, TableSource
from reportgen.spec.root import Spec
from reportgen.spec.settings import AxisSpec, Settings

__all__ = [
    "AxisSpec",
    "Data",
    "ModelSpec",
    "PredictionFile",
    "Settings",
    "Spec",
    "TableSource",
    "load_spec",
    "parse_spec",
]
