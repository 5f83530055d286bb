"""The findings as the recommendation weighs them: with the figures that an engineer checks, and what follows."""

from collections.abc import Iterator
from typing import Any, Literal

from reportgen.decision.findings import Finding
from reportgen.decision.recommendation import Recommendation
from reportgen.diagnostics.registry import Diagnostics
from reportgen.record import Claim

_PLACE = "recommendation.findings"
_SHOWN = 4


class Bearing(Claim):
    wording = "sentences/bearings.j2"
    kind: Literal[
        "gap_bearing",
        "baseline_unbeaten_bearing",
        "leak_bearing",
        "rescale_bearing",
        "dead_classes_bearing",
    ]
    condition: bool = False


def bearings(pick: Recommendation, found: Diagnostics) -> Iterator[Claim]:
    """A finding that has no more to say here is repeated. Only a proven choice has conditions."""
    for at, finding in enumerate(each for each in pick.findings if each.kind != "price"):
        condition = finding.condition and pick.basis == "proven"
        if at >= _SHOWN and not finding.condition:
            continue
        if facts := _more(finding, pick, found):
            yield Bearing.at(_PLACE, f"{finding.kind}_bearing", **{"model": finding.model} | facts, condition=condition)
        else:
            yield finding.model_copy(update={"place": _PLACE, "condition": condition})


def _more(finding: Finding, pick: Recommendation, found: Diagnostics) -> dict[str, Any] | None:
    name = str(finding.model)
    match finding.kind:
        case "gap" if found.noise_floor and found.noise_floor.ci and pick.model is not None:
            about = {"verdict": found.noise_floor.verdict, "reason": pick.rule, "model": pick.model}
            return about | {"lead": pick.lead, "ci": pick.lead_ci}
        case "baseline_unbeaten" if found.baseline and found.pair:
            first, second = (found.baseline.against[each].scores[each] for each in found.pair)
            return {"score": finding["score"], "first": first, "second": second}
        case "leak" if leak := found.leakage.training:
            return {"accuracy": found.models[name].accuracy, "without": leak.accuracy.scores[name]}
        case "rescale" if found.calibration:
            return found.calibration.models[name].model_dump(include={"temperature", "ece_before", "ece_after"})
        case "dead_classes" if finding.names:
            return {"names": finding.names, **finding.figures}
    return None
