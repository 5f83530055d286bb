"""For each kind of claim, a function that says whether it is true. It returns None if a verdict asserts nothing."""

from benchmarks.verdicts.memos.judges import (
    classes,
    confidence,
    decision,
    field,
    gaps,
    models,
    policy,
    restated,
    slices,
)
from benchmarks.verdicts.memos.judges.case import JUDGES, Case

__all__ = [
    "JUDGES",
    "Case",
    "classes",
    "confidence",
    "decision",
    "field",
    "gaps",
    "models",
    "policy",
    "restated",
    "slices",
]
