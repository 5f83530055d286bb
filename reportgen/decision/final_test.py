"""Did the choices made on validation hold on the sealed test rows?"""

from dataclasses import replace
from typing import Literal

import numpy as np

from reportgen.diagnostics.model.calibration import ModelCalibration
from reportgen.diagnostics.model.gate import Passed, passed
from reportgen.diagnostics.pair.calibration import Calibration
from reportgen.diagnostics.pair.gaps import Gap, deciding_comparison
from reportgen.evidence import Evidence, Model, Pair, SealedRows
from reportgen.evidence.models import Reading
from reportgen.record import Record
from reportgen.stats.ece import ece, perfect_ece


class ModelOnTest(Record):
    """Temperature and threshold are validation's. A threshold has held unless it is shown to miss its target."""

    accuracy: float
    error_rate: float
    ece_before: float | None = None
    ece_after: float | None = None
    temperature_held: bool | None = None
    gate: Passed | None = None
    gate_held: bool | None = None
    reading: Reading | None = None


class Final(Record):
    gap: Gap
    models: dict[str, ModelOnTest]
    outcome: Literal["confirmed", "not_contradicted", "contradicted", "not_testable"]


class SealedTest(Record):
    """`stale` means that the test rows were already scored for other models or choices."""

    state: Literal["sealed", "opened", "stale"]
    other_openings: int
    final: Final | None


def judge_on_test(sealed: SealedRows, pair: Pair, chosen: str | None, calibration: Calibration | None) -> SealedTest:
    final = _final(sealed.evidence, pair, chosen, calibration) if sealed.evidence and calibration else None
    return SealedTest(state=sealed.state, other_openings=sealed.other_openings, final=final)


def _final(test: Evidence, pair: Pair, chosen: str | None, calibration: Calibration) -> Final:
    gap = deciding_comparison(test, replace(test.pair(*pair.names), broken=pair.broken)).measure("final")
    outcome: Literal["confirmed", "not_contradicted", "contradicted", "not_testable"] = "not_testable"
    if chosen is not None and gap.ci:
        confirmed = gap.winner == chosen or gap.verdict == "equivalent"
        outcome = "confirmed" if confirmed else "not_contradicted" if gap.winner is None else "contradicted"
    models = {model.name: _on_test(test, model, calibration.models[model.name]) for model in test.models}
    return Final(gap=gap, models=models, outcome=outcome)


def _on_test(test: Evidence, model: Model, fixed: ModelCalibration) -> ModelOnTest:
    correct, confidence = test.correct(model), model.confidence
    figures: dict = {"accuracy": correct.mean(), "error_rate": (~correct).mean()}
    figures["reading"] = next(iter(model.source.readings), None)
    if confidence is None:
        return ModelOnTest(**figures)
    figures["ece_before"] = before = ece(confidence, correct)
    if fixed.temperature:
        if model.scores is None:
            return ModelOnTest(**figures)
        confidence = model.scores.at(fixed.temperature, model.position(test.truth)).confidence
        after = ece(confidence, correct)
        figures |= {"ece_after": after, "temperature_held": after <= max(before, 2 * perfect_ece(confidence))}
    if fixed.gate and fixed.gate.target:
        gate = passed(test, model, confidence, fixed.gate.target.threshold, np.arange(len(correct)))
        figures |= {
            "gate": gate,
            "gate_held": gate.accuracy_ci[1] >= fixed.gate.target_accuracy if gate.accuracy_ci else None,
        }
    return ModelOnTest(**figures)
