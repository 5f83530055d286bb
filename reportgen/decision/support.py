"""The verdict and the figures that a finding states, taken from the part of the memo that it points to."""

from collections.abc import Mapping, Sequence
from typing import Any

from reportgen.decision.final_test import SealedTest
from reportgen.decision.requirements import Requirement
from reportgen.diagnostics.pair.noise_floor import NoiseFloor, over_guessing
from reportgen.diagnostics.pair.slices import Slices
from reportgen.diagnostics.registry import Diagnostics
from reportgen.record import Claim, other_of

Facts = dict[str, Any]


def support(
    finding: Claim,
    found: Diagnostics,
    chosen: str | None,
    requirements: Mapping[str, Sequence[Requirement]],
    test: SealedTest | None,
) -> Facts:
    assert found.noise_floor and found.slices
    name, leak = str(finding.model), found.leakage.training
    match finding.kind:
        case "gap":
            return _gap(found.noise_floor, found.noise_floor.winner or chosen or found.names[-1])
        case "requirement_failed" | "requirement_unsure":
            each = requirements[name][finding.index or 0]
            verdict = "unknown" if each.value is None else "certain" if each.certain else "within_noise"
            return {"verdict": verdict, "value": each.value, "limit": each.limit, "ci": each.ci}
        case "test" | "test_contradicts" if test and (final := test.final):
            first, second = (final.models[found.names[at]].error_rate for at in (0, -1))
            reason = "stale" if test.state == "stale" and finding.kind == "test" else final.rests_on
            about = {"verdict": final.outcome, "reason": reason, "names": [final.gap.winner or found.names[0]]}
            return about | {"rows": final.gap.rows, "first": first, "second": second}
        case "baseline_unbeaten" if baseline := found.baseline:
            gaps = [baseline.against[each] for each in found.names]
            verdict = "beats_both" if all(gap.winner == baseline.name for gap in gaps) else "unbeaten"
            return {"verdict": verdict, "error_rate": baseline.error_rate, "score": gaps[0].scores[baseline.name]}
        case "leak" | "leak_changes_verdict" if leak:
            # Version 1 stored no range, only its two ends' estimates.
            ends = (found.models[name].error_rate, leak.error_rate[name]) if finding.model else None
            return {"share": leak.share, "ci": leak.error_range.get(name, ends)}
        case "promise_failed" if test and test.final and found.calibration:
            own, gate = test.final.models[name], found.calibration.models[name].gate
            promise = {"target": gate and gate.target_accuracy, "accuracy": own.gate and own.gate.accuracy}
            return promise | {"verdict": own.broken_promise, "ece_before": own.ece_before, "ece_after": own.ece_after}
        case "counterpart_collapses" if beside := found.noise_floor.counterpart:
            return {
                "verdict": beside.metric,
                "score": beside.scores[name],
                "rival": beside.scores[other_of(found.names, name)],
            }
        case "worse_on_training_mix" | "unproven_on_training_mix" if trained := found.noise_floor.on_training_mix:
            return {"score": trained.scores[name], "rival": trained.scores[other_of(found.names, name)]}
        case "no_better_than_guessing" if guessing := found.noise_floor.against_guessing:
            return over_guessing(guessing)
        case "production_behind":
            place = next(each for each in found.ranking if each.model == name)
            return {"names": [found.ranking[0].model], "behind": place.behind, "ci": place.behind_ci}
        case "needs_threshold":
            return {}
        case "retraining" if recipes := found.noise_floor.recipes:
            return {"spread": recipes.spread_over_runs}
        case "price" if price := found.price.notable:
            return {"verdict": price.kind, "names": [price.lower], "ratio": price.ratio}
        case "disagreement" if differ := found.disagreements:
            first_right, second_right = map(differ.right.get, found.names)
            return {"rows": differ.rows, "first": first_right, "second": second_right, "neither": differ.neither}
        case "behind_on_slice" | "ahead_on_slice" | "weak_slice" | "discovered" | "no_slice_differs":
            return _about_slices(finding, found.slices, found.names)
    return _about_model(finding.kind, found, name)


def _gap(noise: NoiseFloor, name: str) -> Facts:
    return {
        "verdict": "slight" if noise.under_margin else noise.verdict,
        "reason": noise.reason,
        "names": [name],
        "lead": noise.lead(name),
        "ci": noise.lead_ci(name),
        "within": noise.supported_margin,
        "accuracy_lead": noise.accuracy.lead(name),
    }


def _about_model(kind: str, found: Diagnostics, name: str) -> Facts:
    assert found.calibration and found.confusion
    scores, own = found.models[name], found.calibration.models[name]
    match kind:
        case "broken":
            health = found.health[name]
            return {"verdict": health.signature, "reason": health.symptom, "recovered": health.recovered_accuracy}
        case "unread_answers" | "unusable_answers":
            return {"rows": scores.off_list_rows}
        case "unknown_classes":
            return {"rows": scores.unknown_class_rows}
        case "worse_calibrated" if found.calibration.after.winner:
            return {"verdict": "rescaled", "ece": own.ece_after}
        case "worse_calibrated":
            return {"verdict": "raw", "ece": own.ece_before}
        case "rescale":
            return {"verdict": own.leaning, "confidence": own.mean_confidence, "accuracy": scores.accuracy}
        case "gate" if own.gate:
            passed = own.gate.target
            share = {"coverage": passed and passed.coverage, "ci": passed and passed.coverage_ci}
            return share | {"verdict": "reached" if passed else "not_reached", "target": own.gate.target_accuracy}
        case "dead_classes":
            mine = found.confusion.models[name]
            if mine.failing:
                return {
                    "verdict": "shown",
                    "names": mine.failing,
                    "classes": len(mine.failing),
                    "rows": mine.failing_rows,
                }
            # Version 1 counted every class at F1 zero.
            return {"verdict": "counted", "classes": mine.classes_at_zero, "rows": mine.rows_at_zero}
    return {"accuracy": scores.accuracy, "ci": scores.accuracy_ci}


def _about_slices(finding: Claim, slices: Slices, pair: Sequence[str]) -> Facts:
    name, axis = str(finding.model), None if finding.axis is None else slices.axes[finding.axis]
    if finding.kind == "discovered":
        found = slices.discovered[finding.index or 0]
        accuracy = {"accuracy": found.accuracy[name], "elsewhere": found.accuracy_elsewhere[name]}
        verdict = "both_weak" if found.both_weak else found.finding
        return accuracy | {"verdict": verdict, "rival": found.accuracy[other_of(pair, name)] if pair[1:] else None}
    if axis is None or finding.kind == "no_slice_differs":
        return {"bound": slices.open_difference}
    if finding.kind == "weak_slice":
        spot = axis.weak[finding.index or 0]
        return {"names": [spot.slice], "accuracy": spot.accuracy, "elsewhere": spot.accuracy_elsewhere}
    if finding.kind == "ahead_on_slice" and (signal := axis.signal):
        return {"names": [signal.favours, signal.slice], "difference": abs(signal.difference), "ci": signal.ci}
    return {"loss": abs(axis.slices[str(finding.slice)].accuracy_gap or 0)}
