"""Every diagnostic, under its key in memo.json. A field here registers one."""

import inspect
from collections.abc import Collection, Iterator
from importlib import import_module
from typing import Annotated, Any, get_type_hints

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema

from reportgen.diagnostics.claim import Claim
from reportgen.diagnostics.data.audit import Audit
from reportgen.diagnostics.field.frontier import Frontier
from reportgen.diagnostics.field.ranking import RankedModel
from reportgen.diagnostics.model.health import Health
from reportgen.diagnostics.model.scores import ModelScores
from reportgen.diagnostics.pair.baseline import Baseline
from reportgen.diagnostics.pair.calibration import Calibration
from reportgen.diagnostics.pair.communities import Community
from reportgen.diagnostics.pair.confusion import Confusion
from reportgen.diagnostics.pair.disagreements import Disagreements
from reportgen.diagnostics.pair.leakage import Leakage
from reportgen.diagnostics.pair.noise_floor import NoiseFloor
from reportgen.diagnostics.pair.operating import Operating
from reportgen.diagnostics.pair.price import Prices
from reportgen.diagnostics.pair.scope import Scope
from reportgen.diagnostics.pair.slices import Slices
from reportgen.diagnostics.results import Results
from reportgen.record import Record


class By:
    """The module whose `diagnose` fills a field, and whose `claims`, if it has any, says what follows from it.

    One that runs `on_request` is null unless it is wanted. A field of type Any holds what `diagnose` returns.
    """

    def __init__(self, module: str, *, on_request: bool = False) -> None:
        self.module, self.on_request = import_module(module, __package__), on_request

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        if source is not Any:
            return handler(source)
        result = get_type_hints((diagnose := self.module.diagnose).function)["return"]
        return handler((dict[str, result] if diagnose.subject == "model" else result) | None)  # type: ignore[valid-type]


class Diagnostics(Record):
    """Every gap that does not name its own models is the second of `pair` less the first. One model has none."""

    pair: tuple[str, str] | None
    ranking: Annotated[list[RankedModel], By(".field.ranking")] = []
    health: Annotated[dict[str, Health], By(".model.health")]
    models: Annotated[dict[str, ModelScores], By(".model.scores")]
    price: Annotated[Prices, By(".pair.price")]
    frontiers: Annotated[list[Frontier], By(".field.frontier")] = []
    slices: Annotated[Slices | None, By(".pair.slices", on_request=True)] = None
    calibration: Annotated[Calibration | None, By(".pair.calibration", on_request=True)] = None
    confusion: Annotated[Confusion | None, By(".pair.confusion", on_request=True)] = None
    operating: Annotated[Operating | None, By(".pair.operating", on_request=True)] = None
    scope: Annotated[Scope | None, By(".pair.scope")] = None
    noise_floor: Annotated[NoiseFloor | None, By(".pair.noise_floor", on_request=True)] = None
    audit: Annotated[Audit, By(".data.audit")]
    leakage: Annotated[Leakage, By(".pair.leakage")]
    communities: Annotated[list[Community], By(".pair.communities")]
    disagreements: Annotated[Disagreements | None, By(".pair.disagreements")]
    baseline: Annotated[Baseline | None, By(".pair.baseline")] = None

    @classmethod
    def parts(cls, results: Results, wanted: Collection[str]) -> dict[str, Any]:
        running = ((name, by) for name, by in cls._registered() if name in wanted or not by.on_request)
        pair = None if results.pair.alone else results.pair.names
        return {"pair": pair} | {name: results.of(by.module.diagnose) for name, by in running}

    @property
    def names(self) -> list[str]:
        """The models that the five sections speak of: the pair, or the only one."""
        return list(self.pair or self.models)

    @property
    def broken(self) -> list[str]:
        return [name for name in self.names if self.health[name].broken]

    def claims_of_parts(self) -> Iterator[Claim]:
        """The claims of every diagnostic. A module's `claims` takes the attributes of the memo that its parameters
        name.
        """
        for name, by in self._registered():
            if getattr(self, name) and (claims := getattr(by.module, "claims", None)):
                yield from claims(*(getattr(self, parameter) for parameter in inspect.signature(claims).parameters))

    @classmethod
    def _registered(cls) -> list[tuple[str, By]]:
        return [(name, by) for name, field in cls.model_fields.items() for by in field.metadata if isinstance(by, By)]
