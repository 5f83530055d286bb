"""The post-processing steps in their order. A build, the sealed test and a deployed policy all predict by this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from reportgen.postprocessing.steps import (
    Cascade,
    DecisionThreshold,
    Ensemble,
    PriorCorrection,
    ReviewThreshold,
    TemperatureScaling,
    confidence_in,
    log_odds,
)
from reportgen.reader.output import ModelOutput
from reportgen.reader.schema import InputSchema
from reportgen.record import Record
from reportgen.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class PolicyOutput:
    """A policy's result for each row.

    A prediction of -1 is no class. `odds` are the second of two classes' log odds.
    """

    predicted: Ints
    confidence: Floats | None
    accepted: Bools
    odds: Floats | None


class PolicyRules(Record):
    """The content of policy.json. Each of `inputs` has a temperature, and the first is the recommended model.

    A prediction of the class `out_of_scope` is never accepted. `fallback` stands in for one that is no class.
    """

    reportgen_policy: Literal[1] = 1
    classes: list[str]
    inputs: list[InputSchema]
    temperatures: list[TemperatureScaling]
    average: Ensemble | None = None
    cascade: Cascade | None = None
    adjustment: PriorCorrection | None = None
    cut: DecisionThreshold | None = None
    deferral: ReviewThreshold | None = None
    out_of_scope: int | None = None
    fallback: int = 0
    text_columns: list[str] = []
    id_column: str | None = None

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        """Check that the parts agree, since the file may have been edited."""
        size, inputs = len(self.classes), self.inputs
        scored = {index for schema in inputs for index in schema.classes} - {-1}
        faults = {
            "`classes` must be different names": len(set(self.classes)) != size,
            "`inputs` must start with a model": not inputs or inputs[0].kind == "texts",
            "`temperatures` must have one for each of `inputs`": len(self.temperatures) != len(inputs),
            "`average` goes with several `inputs`": (self.average is None) != (len(inputs) == 1),
            "`cascade` needs an `average`": self.cascade and not self.average,
            "the `classes` of `inputs` must be places in `classes`": scored != set(range(size)),
            "`adjustment` needs a frequency for each class": self.adjustment
            and len(self.adjustment.frequencies) != size,
            "`cut` is for two classes, with no `adjustment`": self.cut and (size != 2 or self.adjustment),
            "`fallback` and `out_of_scope` must be places in `classes`": not (
                {self.fallback, self.out_of_scope or 0} <= set(range(size))
            ),
            "the `columns` of answers must be the `classes`": inputs
            and not inputs[0].has_scores
            and inputs[0].columns != self.classes,
        }
        if fault := next((message for message, holds in faults.items() if holds), None):
            raise ValueError(fault)
        return self

    @property
    def models(self) -> list[str]:
        return [schema.model for schema in self.inputs if schema.kind != "texts"]

    @property
    def reads_texts(self) -> bool:
        return len(self.models) < len(self.inputs)

    def asks(self, first: Floats) -> Bools:
        """The rows for which the other models are needed, from the first one's logits."""
        if self.cascade is None:
            return np.ones(len(first), bool)
        return self.cascade.apply(confidence_in(self.temperatures[0].apply(first), first.argmax(axis=1)))

    def mixed(self, logits: Sequence[Floats]) -> Floats:
        scaled = [temperature.apply(values) for temperature, values in zip(self.temperatures, logits, strict=True)]
        if self.average is None:
            return scaled[0]
        mean = self.average.apply(scaled)
        return np.where(self.asks(logits[0])[:, None], mean, scaled[0]) if self.cascade else mean

    def predict(self, mixed: Floats) -> Ints:
        step = self.cut or self.adjustment
        return step.apply(mixed) if step else mixed.argmax(axis=1)

    def decide(self, outputs: Sequence[ModelOutput]) -> PolicyOutput:
        first, odds = outputs[0], None
        if first.scores is not None:
            predicted, confidence, odds = self._by_scores(outputs)
        if first.predicted is not None:
            predicted = np.where(first.predicted < 0, -1, predicted) if self.cut else first.predicted
        stated = confidence if self.inputs[0].has_scores or self.cut else first.confidence
        usable = (predicted >= 0) & (predicted != self.out_of_scope)
        if stated is None or not self.inputs[0].has_confidence:
            return PolicyOutput(predicted, None, usable, odds)
        stated = stated * usable
        return PolicyOutput(predicted, stated, usable & (self.deferral.apply(stated) if self.deferral else True), odds)

    def _by_scores(self, outputs: Sequence[ModelOutput]) -> tuple[Ints, Floats, Floats | None]:
        size, parts = len(self.classes), [(np.empty(0, np.intp), np.empty(0), np.empty(0))]
        stated = None if self.cut else outputs[0].predicted
        for rows in outputs[0].blocks(size):
            mixed = self.mixed([output.logits(rows, size) for output in outputs])
            predicted = self.predict(mixed) if stated is None else stated[rows]
            sure = self.average.temperature.apply(mixed) if self.average else mixed
            parts.append((predicted, confidence_in(sure, predicted), log_odds(mixed, 1) if size == 2 else np.empty(0)))
        predicted, confidence, odds = map(np.concatenate, zip(*parts, strict=True))
        return predicted, confidence, odds if size == 2 else None
