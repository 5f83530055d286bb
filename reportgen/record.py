"""The base of everything that memo.json holds."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

Interval = tuple[float, float]
Verdict = Literal["different", "equivalent", "inconclusive", "not_testable"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Histogram(Record):
    edges: list[float]
    counts: list[int]


class Claim(Record):
    """Something that the memo asserts. A subclass lists its kinds, and names the template that words them.

    `place` is where it is said, as "section.spot". It is about `model`, `axis` and `slice`, and about the models, axes
    or classes in `names`. `index` points into the list that holds the rest of what is known about it.
    """

    wording: ClassVar[str]

    kind: str
    place: str = ""
    verdict: str | None = None
    reason: str | None = None
    model: str | None = None
    axis: str | None = None
    slice: str | None = None
    names: list[str] = []
    index: int | None = None
    figures: dict[str, int | float | Interval | None] = {}

    @classmethod
    def at(cls, place: str, kind: str, verdict: str | None = None, /, **facts: Any) -> Self:
        """Facts that are no field are its figures."""
        fields = {name: facts.pop(name) for name in facts.keys() & cls.model_fields.keys()}
        return cls(**{"kind": kind, "place": place, "verdict": verdict} | fields, figures=facts)

    def __getitem__(self, figure: str) -> object:
        """Lets a template write `claim.gap` for `claim.figures["gap"]`."""
        return self.figures[figure]


def other_of(pair: Sequence[str], name: str) -> str:
    return next(each for each in pair if each != name)
