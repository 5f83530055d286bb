"""Bring a memo.json of format version 1 up to date. Every value that it stored is kept."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from reportgen.decision.choice import Choice
from reportgen.decision.findings.declaration import Case, Finding, findings_of_kind
from reportgen.decision.recommendation import DecisionRecords, Recommendation, blockers
from reportgen.diagnostics.field.ranking import RankedModel, of_pair
from reportgen.diagnostics.registry import Diagnostics

Json = dict[str, Any]


def with_new_keys(stored: Json) -> Json:
    """Version 1 left the order of the models, axes and slices to the order of the keys."""
    memo: Json = deepcopy(stored) | {"schema_version": 2}
    pair = memo["pair"] = next(_orders_shown(memo), list(memo["models"]))
    margin = memo["decision"]["margin"]
    memo["decision"]["margin_declared"] = margin != 0.02
    noise, leak, baseline = memo.get("noise_floor"), memo["leakage"].get("training"), memo.get("baseline") or {}
    gaps = [noise, *(noise.get(key) for key in ("accuracy", "macro_f1", "unweighted"))] if noise else []
    gaps += [leak["gap"], leak["accuracy"]] if leak else []
    for gap in filter(None, [*gaps, ((memo.get("test") or {}).get("final") or {}).get("gap")]):
        gap |= {"pair": pair, "margin": margin}
    for name, gap in baseline.get("against", {}).items():
        gap |= {"pair": [baseline["name"], name], "margin": margin}
    if recommendation := memo.get("recommendation"):
        # `completed` puts them back, with their figures.
        recommendation["findings"] = []
    repeats = memo["leakage"]
    has_near = (repeats.get("near_duplicate_rows") or 0) > (repeats.get("repeated_rows") or 0)
    if has_near and memo["data"].get("grouped_by") != "near_duplicates":
        repeats["ungrouped_share"] = repeats["near_duplicate_share"]
    for position, axis in enumerate(_axes(memo)):
        axis["position"] = position
        for place, part in enumerate(axis["slices"].values()):
            part["position"] = place
    if confusion := memo.get("confusion"):
        confusion["worst_ties"] = "label_order" if memo.get("course") else "larger_first"
    return memo


def completed(
    recommendation: Recommendation, stored: list[Json], diagnostics: Diagnostics, decided: DecisionRecords
) -> Recommendation:
    """Version 1 stored its findings without their figures, and no reasons to block the release."""
    choice = Choice(recommendation.model, recommendation.rule, recommendation.basis == "proven")
    case = Case(diagnostics, choice.model or "", recommendation.requirements, decided.test, choice)
    findings = [_with_figures(finding, case) for finding in stored]
    hold = blockers(choice.model, findings, decided.check)
    return recommendation.model_copy(update={"findings": findings, "hold": hold})


def _with_figures(stored: Json, case: Case) -> Finding:
    for finding in findings_of_kind(stored["kind"], case, withheld_too=True):
        if all(getattr(finding, key) == stored.get(key) for key in ("model", "axis", "slice", "index")):
            return Finding.model_validate(dict(finding) | stored)
    raise LookupError(f"the finding {stored['kind']!r}")


def ranking(diagnostics: Diagnostics) -> list[RankedModel]:
    """Without a noise floor, version 1 stored no score on the deciding metric."""
    return of_pair(diagnostics.noise_floor, tuple(diagnostics.broken)) if diagnostics.noise_floor else []


def _axes(memo: Json) -> list[Json]:
    return list(memo["slices"]["axes"].values()) if memo.get("slices") else []


def _orders_shown(memo: Json) -> Iterator[list[str]]:
    """The keys may since have been sorted, but a gap is still the second model's score less the first's."""
    gaps = [(part["accuracy"], part["accuracy_gap"]) for axis in _axes(memo) for part in axis["slices"].values()]
    noise, leak = memo.get("noise_floor"), memo["leakage"].get("training")
    gaps += [
        (part["scores"], part["gap"]) for part in (noise, noise and noise["accuracy"], leak and leak["gap"]) if part
    ]
    for scores, gap in gaps:
        if gap:
            yield sorted(scores, key=scores.get, reverse=gap < 0)
