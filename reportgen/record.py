"""The base of every record in memo.json."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

Interval = tuple[float, float]
Verdict = Literal["different", "equivalent", "inconclusive", "not_testable"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Histogram(Record):
    edges: list[float]
    counts: list[int]


def other_of(pair: Sequence[str], name: str) -> str:
    return next(other for other in pair if other != name)
