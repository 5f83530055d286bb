"""The two models that a comparison is about."""

from dataclasses import dataclass
from functools import cached_property

from reportgen.evidence.models import Model
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.means import ALPHA


@dataclass(frozen=True)
class Pair:
    """Two models to compare. Every gap is `second` less `first`, and is tested at `alpha`.

    `broken` names those that failed the health check; while there are any, nothing is ranked. A model that is judged
    `alone` is both `first` and `second`, and has no gap.
    """

    first: Model
    second: Model
    truth: Ints
    alpha: float = ALPHA
    broken: tuple[str, ...] = ()

    @property
    def alone(self) -> bool:
        return self.first is self.second

    @property
    def models(self) -> tuple[Model, ...]:
        return (self.first,) if self.alone else (self.first, self.second)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(model.name for model in self.models)

    @cached_property
    def differ(self) -> Bools:
        return self.first.predicted != self.second.predicted

    @cached_property
    def lead(self) -> Floats:
        """+1 where only the second model is right, -1 where only the first is."""
        return (self.second.predicted == self.truth).astype(float) - (self.first.predicted == self.truth)

    def lead_of(self, name: str) -> Floats:
        return self.lead if name == self.second.name else -self.lead

    def favoured_by(self, gap: float) -> str:
        return (self.second if gap > 0 else self.first).name
