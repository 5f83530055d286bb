"""The YAML spec: what it may contain, and how it is read."""

from reportgen.spec.fields import InMemory
from reportgen.spec.file import load_spec, parse_spec
from reportgen.spec.inputs import Data, ModelSpec, PredictionFile, TableInMemory, TableSource
from reportgen.spec.root import Spec
from reportgen.spec.settings import AxisSpec, Settings

__all__ = [
    "AxisSpec",
    "Data",
    "InMemory",
    "ModelSpec",
    "PredictionFile",
    "Settings",
    "Spec",
    "TableInMemory",
    "TableSource",
    "load_spec",
    "parse_spec",
]
