"""Every diagnostic, under its key in memo.json. A new one is registered by a field here."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any

from reportgen.diagnostics import audit as _audit
from reportgen.diagnostics import calibration as _calibration
from reportgen.diagnostics import communities as _communities
from reportgen.diagnostics import confusion as _confusion
from reportgen.diagnostics import disagreements as _disagreements
from reportgen.diagnostics import health as _health
from reportgen.diagnostics import leakage as _leakage
from reportgen.diagnostics import noise_floor as _noise_floor
from reportgen.diagnostics import price as _price
from reportgen.diagnostics import scores as _scores
from reportgen.diagnostics import slices as _slices
from reportgen.diagnostics.baseline import Baseline
from reportgen.diagnostics.sealed import SealedTest
from reportgen.evidence import Evidence
from reportgen.record import Record


@dataclass(frozen=True)
class By:
    """The function that fills a field. One that is a `section` runs only when it is wanted."""

    diagnose: Callable[[Evidence], Any]
    section: bool = False


class Diagnostics(Record):
    """Fields without a `By` need more than the evidence, so the pipeline fills them."""

    health: dict[str, _health.Health]
    models: Annotated[dict[str, _scores.ModelScores], By(_scores.diagnose)]
    price: Annotated[_price.Prices, By(_price.diagnose)]
    slices: Annotated[_slices.Slices | None, By(_slices.diagnose, section=True)] = None
    calibration: Annotated[_calibration.Calibration | None, By(_calibration.diagnose, section=True)] = None
    confusion: Annotated[_confusion.Confusion | None, By(_confusion.diagnose, section=True)] = None
    noise_floor: Annotated[_noise_floor.NoiseFloor | None, By(_noise_floor.diagnose, section=True)] = None
    audit: Annotated[_audit.Audit, By(_audit.diagnose)]
    leakage: Annotated[_leakage.Leakage, By(_leakage.diagnose)]
    communities: Annotated[list[_communities.Community], By(_communities.diagnose)]
    disagreements: Annotated[_disagreements.Disagreements, By(_disagreements.diagnose)]
    baseline: Baseline | None = None
    test: SealedTest | None = None


def run_diagnostics(evidence: Evidence, sections: Collection[str]) -> tuple[Evidence, Diagnostics]:
    """The bug hunt runs first; the evidence that is returned names the models that it found broken."""
    health = _health.diagnose(evidence)
    evidence = replace(evidence, broken=tuple(name for name, each in health.items() if each.broken))
    found = {
        name: by.diagnose(evidence)
        for name, field in Diagnostics.model_fields.items()
        for by in field.metadata
        if not by.section or name in sections or "recommendation" in sections
    }
    return evidence, Diagnostics(health=health, **found)
