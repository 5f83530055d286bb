"""Did the choices made on validation hold on the sealed test rows?"""

from dataclasses import replace
from typing import Literal

from reportgen.decision.finalists import gaps_to_contenders
from reportgen.decision.policy.outcome import PolicyResult
from reportgen.decision.policy.rules import tfidf_of
from reportgen.decision.policy.sealed import PolicyOnTest, TestOutcome, judge_policy
from reportgen.decision.requirements import Requirement, check_requirements
from reportgen.decision.rule import Choice
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.model.calibration import ModelCalibration
from reportgen.diagnostics.model.gate import AcceptedRows, passed
from reportgen.diagnostics.pair.calibration import Calibration
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Model, SealedRows
from reportgen.evidence.models import Reading
from reportgen.record import Record
from reportgen.stats.ece import ece, ece_ci

_WORST_FIRST = ("contradicted", "not_testable", "not_contradicted", "confirmed")
_OF_STATUS: dict[str, TestOutcome] = {"failed": "contradicted", "open": "not_contradicted", "met": "confirmed"}


class ModelOnTest(Record):
    """Temperature and threshold are validation's. A threshold has held, or not, only where that is shown.

    `broken_promise` is one that the memo made on validation.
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
    """`stale` means that the test rows were already scored for other models or choices."""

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
    remedies: PolicyResult | None,
) -> SealedTest:
    final = (
        _final(sealed.evidence, results, choice, calibration) if sealed.evidence and choice and calibration else None
    )
    if final and remedies and sealed.evidence:
        policy = judge_policy(sealed.evidence, remedies, tfidf_of(results.evidence))
        final = final.model_copy(update={"policy": policy})
    return SealedTest(state=sealed.state, other_openings=sealed.other_openings, final=final)


def _final(test: Evidence, results: Results, choice: Choice, calibration: Calibration) -> SealedTestResult:
    pair = results.pair
    gap = deciding_comparison(test, replace(test.pair(*pair.names), broken=pair.broken)).test("final")
    models = {model.name: _on_test(test, model, calibration.models[model.name]) for model in test.models}
    if choice.model is None:
        return SealedTestResult(gap=gap, models=models, outcome="not_testable")
    statuses = {each.status for each in models[choice.model].requirements}
    if "failed" in statuses or choice.rule in ("other_fails", "other_broken", "only_model"):
        # The other model was ruled out whatever it scores, so only the chosen one's requirements are at stake.
        outcome = next((_OF_STATUS[each] for each in _OF_STATUS if each in statuses), "not_testable")
        return SealedTestResult(gap=gap, models=models, outcome=outcome, rests_on="requirements")
    judged = [(_by_gap(gap, choice.model, choice.rule == "proven_gap"), gap)]
    judged += [(_by_gap(each, choice.model, False), each) for each in gaps_to_contenders(results, choice.model, test)]
    outcome, gap = min(judged, key=lambda each: _WORST_FIRST.index(each[0]))
    return SealedTestResult(gap=gap, models=models, outcome=outcome)


def _by_gap(gap: ScoreGap, chosen: str, as_better: bool) -> TestOutcome:
    """A model that was not chosen as the better one need only be as good."""
    if gap.ci is None:
        return "not_testable"
    if gap.winner == chosen or (not as_better and gap.is_non_inferior(chosen)):
        return "confirmed"
    return "not_contradicted" if gap.winner is None else "contradicted"


def _on_test(test: Evidence, model: Model, fixed: ModelCalibration) -> ModelOnTest:
    correct, confidence = test.correct(model), model.confidence
    figures: dict = {"accuracy": correct.mean(), "error_rate": (~correct).mean()}
    figures["requirements"] = [each for each in check_requirements(test, model) if each.ci]
    figures["reading"] = next(iter(model.source.readings), None)
    if confidence is None:
        return ModelOnTest(**figures)
    figures["ece_before"] = before = ece(confidence, correct)
    if fixed.temperature:
        if model.scores is None:
            return ModelOnTest(**figures)
        confidence = model.scores.at(fixed.temperature, model.position(test.truth)).confidence
        after, (low, _) = ece(confidence, correct), ece_ci(confidence, correct, test.groups)[1]
        figures |= {"ece_after": after, "temperature_held": False if low > before else after <= before or None}
        figures["broken_promise"] = "temperature" if fixed.worth_rescaling and low > before else None
    if (promised := fixed.gate) and promised.target:
        figures["gate"] = gate = passed(test, correct, confidence, promised.target.threshold)
        reaches = {end >= promised.target_accuracy for end in gate.accuracy_ci or ()}
        figures["gate_held"] = held = reaches.pop() if len(reaches) == 1 else None
        if held is False and not promised.trivial:
            figures["broken_promise"] = "threshold"
    return ModelOnTest(**figures)
