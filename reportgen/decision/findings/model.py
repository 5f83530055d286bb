"""Findings about the model that would ship, as it is."""

from typing import Any

from reportgen.decision.findings.declaration import Case, Facts, FindingKind
from reportgen.diagnostics.model.gate import AcceptedRows
from reportgen.record import Interval

# The verdicts and figures of a finding on how many rows could skip review.
COVERAGE_CLAIM: dict[str, Any] = {
    "verdicts": ("reached", "not_reached"),
    "figures": {"coverage": float | None, "ci": Interval | None, "target": float},
}


@FindingKind(260, severity="condition", verdicts=("rescaled", "raw"), figures={"ece": float | None})
def worse_calibrated(case: Case) -> Facts:
    if calibration := case.diagnostics.calibration:
        figures, after = calibration.models[case.model], calibration.after
        if (calibration.before if after.verdict == "not_testable" else after).winner not in (None, case.model):
            yield {
                "verdict": "rescaled" if after.winner else "raw",
                "ece": figures.ece_after if after.winner else figures.ece_before,
            }


@FindingKind(270, severity="risk", figures={"rows": int})
def unusable_answers(case: Case) -> Facts:
    """Some predictions are blank or no class. If they could change the choice, `unread_answers` also blocks it."""
    if rows := case.diagnostics.models[case.model].off_list_rows:
        yield {"rows": rows}


@FindingKind(280, severity="risk", figures={"rows": int})
def unknown_classes(case: Case) -> Facts:
    if rows := case.diagnostics.models[case.model].unknown_class_rows:
        yield {"rows": rows}


@FindingKind(310, severity="risk", figures={"share": float, "ci": Interval})
def leak(case: Case) -> Facts:
    """Near-duplicates of training rows flatter the model."""
    if copies := case.diagnostics.leakage.training:
        # Version 1 stored no range of the error rate, only the estimates at its two ends.
        ends = (case.diagnostics.models[case.model].error_rate, copies.error_rate[case.model])
        yield {
            "share": copies.share,
            "ci": copies.error_range.get(case.model, ends),
            "applies": case.model in copies.error_range,
        }


@FindingKind(320, **COVERAGE_CLAIM)
def gate(case: Case) -> Facts:
    """How many rows are confident enough to skip review. A policy that accepts other rows has its own finding."""
    diagnostics = case.diagnostics
    if diagnostics.calibration and (result := diagnostics.calibration.models[case.model].gate):
        is_needed = result.target_accuracy > diagnostics.models[case.model].accuracy and not result.trivial
        has_failed = case.on_test and case.on_test.models[case.model].broken_promise == "threshold"
        is_replaced = case.policy and (case.policy.gains or diagnostics.scope)
        yield coverage_facts(result.target, result.target_accuracy) | {
            "applies": is_needed and not (has_failed or is_replaced)
        }


@FindingKind(
    340,
    severity="condition",
    step="adjust_confidence",
    policy_fixes=True,
    in_headline=True,
    verdicts=("overconfident", "underconfident"),
    figures={"confidence": float, "accuracy": float},
)
def rescale(case: Case) -> Facts:
    """The model is miscalibrated, and temperature scaling helps."""
    if case.diagnostics.calibration and (figures := case.diagnostics.calibration.models[case.model]).worth_rescaling:
        yield {
            "verdict": figures.leaning,
            "confidence": figures.mean_confidence,
            "accuracy": case.diagnostics.models[case.model].accuracy,
            "applies": not (case.on_test and case.on_test.models[case.model].temperature_held is False),
        }


@FindingKind(350, severity="risk", verdicts=("shown", "counted"), figures={"classes": int, "rows": int})
def dead_classes(case: Case) -> Facts:
    """Classes with an F1 of zero."""
    if case.diagnostics.confusion is None:
        return
    if failing := (errors := case.diagnostics.confusion.models[case.model]).failing:
        yield {"verdict": "shown", "names": failing, "classes": len(failing), "rows": errors.failing_rows}
    else:
        # Version 1 counted every such class, however few rows it had.
        yield {"verdict": "counted", "classes": errors.classes_at_zero, "rows": errors.rows_at_zero, "applies": False}


@FindingKind(410, about="memo", minor=True, filler=True, figures={"accuracy": float, "ci": Interval})
def level(case: Case) -> Facts:
    """The confidence interval of a model's own accuracy."""
    for name in [case.model] if case.model else case.diagnostics.names:
        scores = case.diagnostics.models[name]
        yield {"model": name, "accuracy": scores.accuracy, "ci": scores.accuracy_ci}


def coverage_facts(accepted: AcceptedRows | None, target: float) -> dict[str, Any]:
    share = {"coverage": accepted and accepted.coverage, "ci": accepted and accepted.coverage_ci}
    return share | {"verdict": "reached" if accepted else "not_reached", "target": target}
