"""Did the choices made on validation hold on the sealed test rows?"""

from dataclasses import replace
from typing import Literal

from reportgen.decision.choice import Choice
from reportgen.decision.finalists import gaps_to_contenders
from reportgen.decision.policy.outcome import PolicyResult
from reportgen.decision.policy.rules import tfidf_of
from reportgen.decision.policy.sealed_test import PolicyOnTest, TestOutcome, judge_policy
from reportgen.decision.requirements import Requirement, check_requirements
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.model.calibration import ModelCalibration
from reportgen.diagnostics.model.gate import AcceptedRows, passed
from reportgen.diagnostics.pair.calibration import Calibration
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Model, SealedRows
from reportgen.evidence.models import Reading
from reportgen.record import Record
from reportgen.stats.ece import debiased_ece_with_ci, ece

_WORST_FIRST = ("contradicted", "not_testable", "not_contradicted", "confirmed")
_OF_STATUS: dict[str, TestOutcome] = {"failed": "contradicted", "open": "not_contradicted", "met": "confirmed"}


class ModelOnTest(Record):
    """One model on the sealed test, with the temperature and the threshold that were fitted on validation.

    `temperature_held` and `gate_held` are null unless the rows show the answer. `broken_promise` names a guarantee that
    the memo made on validation, and that failed here.
    `gate` has the rows above validation's threshold, and `reading` says how the test's predictions were read.
    """

    accuracy: float
    error_rate: float
    ece_before: float | None = None
    ece_after: float | None = None
    temperature_held: bool | None = None
    gate: AcceptedRows | None = None
    gate_held: bool | None = None
    broken_promise: Literal["threshold", "temperature"] | None = None
    requirements: list[Requirement] = []
    reading: Reading | None = None


class SealedTestResult(Record):
    gap: ScoreGap
    models: dict[str, ModelOnTest]
    outcome: TestOutcome
    rests_on: Literal["gap", "requirements"] = "gap"
    policy: PolicyOnTest | None = None


class SealedTest(Record):
    """`stale` means that the test rows were already scored for other models or choices, `other_openings` times."""

    state: Literal["sealed", "opened", "stale"]
    other_openings: int
    final: SealedTestResult | None

    @property
    def policy(self) -> PolicyOnTest | None:
        return self.final.policy if self.final else None


def judge_on_test(
    sealed: SealedRows,
    results: Results,
    choice: Choice | None,
    calibration: Calibration | None,
    validated: PolicyResult | None,
) -> SealedTest:
    final = (
        _final(sealed.evidence, results, choice, calibration) if sealed.evidence and choice and calibration else None
    )
    if final and validated and sealed.evidence:
        policy = judge_policy(sealed.evidence, validated, tfidf_of(results.evidence))
        final = final.model_copy(update={"policy": policy})
    return SealedTest(state=sealed.state, other_openings=sealed.other_openings, final=final)


def _final(test: Evidence, results: Results, choice: Choice, calibration: Calibration) -> SealedTestResult:
    pair = results.pair
    gap = deciding_comparison(test, replace(test.pair(*pair.names), broken=pair.broken)).test("final")
    models = {model.name: _on_test(test, model, calibration.models[model.name]) for model in test.models}
    if choice.model is None:
        return SealedTestResult(gap=gap, models=models, outcome="not_testable")
    statuses = {requirement.status for requirement in models[choice.model].requirements}
    if "failed" in statuses or choice.rule in ("other_fails", "other_broken", "only_model"):
        # The other model was ruled out whatever it scores, so only the chosen one's requirements are at stake.
        outcome = next((_OF_STATUS[status] for status in _OF_STATUS if status in statuses), "not_testable")
        return SealedTestResult(gap=gap, models=models, outcome=outcome, rests_on="requirements")
    judged = [(_by_gap(gap, choice.model, choice.rule == "proven_gap"), gap)]
    judged += [
        (_by_gap(other, choice.model, False), other) for other in gaps_to_contenders(results, choice.model, test)
    ]
    outcome, gap = min(judged, key=lambda entry: _WORST_FIRST.index(entry[0]))
    return SealedTestResult(gap=gap, models=models, outcome=outcome)


def _by_gap(gap: ScoreGap, chosen: str, as_better: bool) -> TestOutcome:
    """Whether the gap bears out the choice. A model that was not chosen `as_better` need only be non-inferior."""
    if gap.ci is None:
        return "not_testable"
    if gap.winner == chosen or (not as_better and gap.is_non_inferior(chosen)):
        return "confirmed"
    return "not_contradicted" if gap.winner is None else "contradicted"


def _on_test(test: Evidence, model: Model, fixed: ModelCalibration) -> ModelOnTest:
    correct, confidence = test.correct(model), model.confidence
    figures: dict = {"accuracy": correct.mean(), "error_rate": (~correct).mean()}
    figures["requirements"] = [requirement for requirement in check_requirements(test, model) if requirement.ci]
    figures["reading"] = next(iter(model.source.readings), None)
    if confidence is None:
        return ModelOnTest(**figures)
    figures["ece_before"] = before = ece(confidence, correct)
    if fixed.temperature:
        if model.scores is None:
            return ModelOnTest(**figures)
        confidence = model.scores.at(fixed.temperature, model.position(test.truth)).confidence
        after, (low, _) = ece(confidence, correct), debiased_ece_with_ci(confidence, correct, test.groups)[1]
        figures |= {"ece_after": after, "temperature_held": False if low > before else after <= before or None}
        figures["broken_promise"] = "temperature" if fixed.worth_rescaling and low > before else None
    if (guaranteed := fixed.gate) and guaranteed.target:
        figures["gate"] = gate = passed(test, correct, confidence, guaranteed.target.threshold)
        reaches = {end >= guaranteed.target_accuracy for end in gate.accuracy_ci or ()}
        figures["gate_held"] = held = reaches.pop() if len(reaches) == 1 else None
        if held is False and not guaranteed.trivial:
            figures["broken_promise"] = "threshold"
    return ModelOnTest(**figures)
