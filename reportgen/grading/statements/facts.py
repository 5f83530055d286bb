"""The figures that decide a claim."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from reportgen.course.keys import Key, Value
from reportgen.grading.reference import Reference
from reportgen.grading.results import ClaimCheck, Topic

# Figures that are closer than the four decimals of a notebook are tied.
_TIE = 1e-4
# Half a unit of the last digit, with some slack. A quoted number must be right to two decimals, however it is written.
_HALF_UNIT, _MAX_QUOTE_ERROR = 0.51, 0.0051


@dataclass(frozen=True)
class ReferenceFacts:
    reference: Reference
    figures: Mapping[Key, Value]

    @property
    def models(self) -> Sequence[str]:
        return self.reference.models

    def number(self, key: Key) -> float | None:
        value = self.figures.get(key)
        return value if isinstance(value, float) else None

    def of_models(self, key: Key, models: Sequence[str] = ()) -> list[Key]:
        return [key._replace(model=model) for model in models or self.models]

    def ahead(self, key: Key, model: str, rival: str | None, *, sign: int) -> bool | None:
        """Whether the model's figure is above the rival's or all others', or with `sign` −1 below. None for a tie."""
        value = self.number(key._replace(model=model))
        others = [
            self.number(key._replace(model=other)) for other in ([rival] if rival else self.models) if other != model
        ]
        if value is None or not others or None in others:
            return None
        lead = min(sign * (value - (other or 0)) for other in others)
        return None if abs(lead) < _TIE else lead > 0

    def has_figure(self, written: str, *, percent: bool) -> bool:
        """Whether some figure, or some gap between two models, rounds to the written number."""
        value, step = float(written), _HALF_UNIT * 10 ** -len(written.partition(".")[2])
        return any(
            abs(value - scale * size) <= min(step, _MAX_QUOTE_ERROR * scale)
            for size in self._sizes
            for scale in ((100,) if percent else (1, 100))
        )

    @cached_property
    def _sizes(self) -> list[float]:
        numbers = {key: value for key, value in self.figures.items() if isinstance(value, float)}
        sizes = [abs(value) / key.scale for key, value in numbers.items()]
        last = self.models[-1]
        return sizes + [abs(value - numbers.get(key._replace(model=last), value)) for key, value in numbers.items()]


def decided(topic: Topic, is_true: bool | None, evidence: Iterable[Key], *, negated: bool = False) -> ClaimCheck | None:
    return None if is_true is None else ClaimCheck(topic=topic, is_true=is_true != negated, evidence=list(evidence))


def unanimous(verdicts: Iterable[bool | None]) -> bool | None:
    """Return the verdict if all agree, or else None. A claim that names no model must be equally true of each."""
    distinct = set(verdicts)
    return distinct.pop() if len(distinct) == 1 else None
