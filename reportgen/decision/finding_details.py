"""The findings as section 5 states them: with the figures that an engineer would check."""

from collections.abc import Iterator
from typing import Any

from reportgen.decision.findings import Finding
from reportgen.decision.recommendation import Recommendation
from reportgen.diagnostics.claim import GAP_VERDICTS, Claim, Family, Kind, Place
from reportgen.diagnostics.registry import Diagnostics
from reportgen.record import Interval

_PLACE: Place = "recommendation.findings"
# After so many findings, only conditions are stated.
_SHOWN = 4


class FindingDetail(Claim):
    """Its kind is that of the finding, followed by "_bearing"."""

    condition: bool = False


say = Family("sentences/bearings.j2", FindingDetail, {}).add(
    gap_bearing=Kind(_PLACE, *GAP_VERDICTS, lead=float, ci=Interval),
    baseline_unbeaten_bearing=Kind(_PLACE, score=float, first=float, second=float),
    leak_bearing=Kind(_PLACE, accuracy=float, without=float | None),
    rescale_bearing=Kind(_PLACE, temperature=float, ece_before=float, ece_after=float),
    dead_classes_bearing=Kind(_PLACE, classes=int, rows=int),
)


def finding_details(recommendation: Recommendation, diagnostics: Diagnostics) -> Iterator[Claim]:
    """A finding that has no more detail is repeated. Only a proven choice has conditions."""
    for index, finding in enumerate(finding for finding in recommendation.findings if finding.kind != "price"):
        condition = finding.condition and recommendation.basis == "proven"
        if index >= _SHOWN and not finding.condition:
            continue
        if facts := _detail(finding, recommendation, diagnostics):
            yield say(f"{finding.kind}_bearing", **{"model": finding.model} | facts, condition=condition)
        else:
            yield finding.at(_PLACE).model_copy(update={"condition": condition})


def _detail(finding: Finding, recommendation: Recommendation, diagnostics: Diagnostics) -> dict[str, Any] | None:
    name, score_gap = str(finding.model), diagnostics.noise_floor
    match finding.kind:
        case "gap" if score_gap and score_gap.ci and recommendation.model is not None:
            about = {"verdict": score_gap.verdict, "reason": recommendation.rule, "model": recommendation.model}
            return about | {"lead": recommendation.lead, "ci": recommendation.lead_ci}
        case "baseline_unbeaten" if diagnostics.baseline and diagnostics.pair:
            first, second = (diagnostics.baseline.against[model].scores[model] for model in diagnostics.pair)
            return {"score": finding["score"], "first": first, "second": second}
        case "leak" if leak := diagnostics.leakage.training:
            return {"accuracy": diagnostics.models[name].accuracy, "without": leak.accuracy.scores[name]}
        case "rescale" if diagnostics.calibration:
            return diagnostics.calibration.models[name].model_dump(include={"temperature", "ece_before", "ece_after"})
        case "dead_classes" if finding.names:
            return {"names": finding.names, **finding.figures}
    return None
