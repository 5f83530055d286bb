"""A policy's rules for the models of a memo, and its predictions on their rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.decision.policy.constraints import EnsembleMember
from reportgen.diagnostics import fitting
from reportgen.diagnostics.data.tiers import frequencies
from reportgen.evidence import Evidence, Model
from reportgen.postprocessing.rules import PolicyOutput, PolicyRules
from reportgen.postprocessing.steps import DecisionThreshold, Ensemble, TemperatureScaling
from reportgen.postprocessing.tfidf import TfidfModel
from reportgen.reader.class_lookup import ClassLookup
from reportgen.reader.output import ModelOutput
from reportgen.reader.schema import InputSchema

# The ensemble's temperature is fitted on at most this many rows times classes, but on no fewer than this many rows.
_MAX_VALUES, _MIN_ROWS = 2_000_000, 2000
# An SVC's `predict` can differ from its top score. Up to this share of the rows, the policy uses the top score and is
# measured so. Above it, the policy takes the model's predictions too.
_MIN_OVERRULED = 0.05


def plain_rules(evidence: Evidence, first: EnsembleMember) -> PolicyRules:
    """The rules that keep the model's own predictions, and only apply temperature scaling."""
    model, temperature = first.model, first.scaling.temperature if first.scaling else 1.0
    cut = model.cut or _threshold_of_predictions(evidence, model)
    outside = evidence.task.out_of_scope
    rules = PolicyRules(
        classes=[evidence.classes[index] for index in model.outputs],
        inputs=[_schema(evidence, model, model)],
        temperatures=[TemperatureScaling(value=temperature)],
        cut=cut and DecisionThreshold(positive=cut.positive, odds=cut.odds / temperature),
        out_of_scope=model.outputs.tolist().index(outside) if outside in model.outputs else None,
        fallback=frequencies(evidence)[model.outputs].argmax(),
    )
    return _keeping_own_predictions(evidence, model, rules)


def with_threshold(rules: PolicyRules, cut: DecisionThreshold) -> PolicyRules:
    """Set the decision threshold. It then gives the predictions, so the model's own are not needed."""
    inputs = [schema.model_copy(update={"overruled": 0.0}) for schema in rules.inputs]
    return rules.model_copy(update={"cut": cut, "inputs": inputs})


def with_schemas(evidence: Evidence, rules: PolicyRules, members: Sequence[EnsembleMember]) -> PolicyRules:
    """Complete the rules that a search found with their models' input schemas and the ensemble's temperature."""
    first = members[0].model
    rules = rules.model_copy(update={"inputs": [_schema(evidence, member.model, first) for member in members]})
    if rules.average is None:
        return rules
    size = len(rules.classes)
    rows = np.sort(evidence.rng("average").permutation(len(evidence.truth))[: max(_MAX_VALUES // size, _MIN_ROWS)])
    mixed = rules.mixed([fitting.output_of(member.model, first).logits(rows, size) for member in members])
    return rules.model_copy(update={"average": Ensemble.fit(mixed, first.position(evidence.truth[rows]))})


def decide_rows(evidence: Evidence, rules: PolicyRules, tfidf: TfidfModel | None = None) -> PolicyOutput:
    """Apply the rules to the rows. `tfidf` scores the texts where the baseline was not run on them."""
    first, models = evidence.model(rules.inputs[0].model), {model.name: model for model in evidence.models}

    def output(schema: InputSchema) -> ModelOutput:
        if model := (evidence.extras if schema.kind == "texts" else models).get(schema.model):
            deployed = _as_deployed(fitting.output_of(model, first), model, schema, first)
            return _in_classes(deployed, first, evidence, rules)
        assert tfidf and evidence.texts
        return schema.read_scores(tfidf.scores(list(evidence.texts)))

    return rules.decide([output(schema) for schema in rules.inputs])


def as_model(evidence: Evidence, rules: PolicyRules, decided: PolicyOutput, name: str) -> Model:
    first = evidence.model(rules.inputs[0].model)
    outputs = np.array([evidence.classes.index(label) for label in rules.classes])
    model = fitting.with_predictions(replace(first, outputs=outputs), name, decided.predicted, decided.odds)
    return replace(model, confidence=decided.confidence)


def tfidf_of(evidence: Evidence) -> TfidfModel | None:
    return next((model.words for model in evidence.extras.values() if model.words), None)


def _as_deployed(output: ModelOutput, model: Model, schema: InputSchema, first: Model) -> ModelOutput:
    """The output as the deployed policy reads it: with its stored floor, and any predictions beside the scores."""
    scores, declared = output.scores, model.schema
    if scores and scores.are_probabilities and declared and declared.kind == schema.kind:
        output = replace(output, scores=replace(scores, floor=schema.floor / scores.unit))
    return replace(output, predicted=first.position(model.predicted)) if schema.overruled else output


def _in_classes(output: ModelOutput, first: Model, evidence: Evidence, rules: PolicyRules) -> ModelOutput:
    """Renumber an output in the policy's classes.

    Another table may have more classes, or its columns in another order.
    """
    place = {evidence.trail.shown(name): index for index, name in enumerate(rules.classes)}
    moved = np.array([*(place.get(evidence.classes[index], -1) for index in first.outputs), -1])
    return replace(
        output, classes=moved[output.classes], predicted=None if output.predicted is None else moved[output.predicted]
    )


def _schema(evidence: Evidence, model: Model, first: Model) -> InputSchema:
    """The model's input schema, in the policy's classes and with the names that the memo may show."""
    names = [evidence.classes[index] for index in model.outputs]
    schema = model.schema or InputSchema.of_predictions(model.name, ClassLookup(names))
    schema = schema.renamed(evidence.trail.shown)
    changes = {
        "columns": schema.columns if schema.has_scores else names,
        "classes": first.position(np.array(schema.classes) if schema.has_scores else model.outputs).tolist(),
        "has_confidence": schema.kind != "ranks" if schema.has_scores else model.confidence is not None,
        "overruled": 0.0,
        "fingerprint": model.source.fingerprint,
    }
    return schema.model_copy(update=changes)


def _keeping_own_predictions(evidence: Evidence, model: Model, rules: PolicyRules) -> PolicyRules:
    """Let the policy take the model's predictions too, where its scores do not give them."""
    if not (model.schema and model.schema.overruled):
        return rules
    share = float((decide_rows(evidence, rules).predicted != model.position(model.predicted)).mean())
    if share <= (0 if model.schema.answers_header else _MIN_OVERRULED):
        return rules
    return rules.model_copy(update={"inputs": [rules.inputs[0].model_copy(update={"overruled": share})], "cut": None})


def _threshold_of_predictions(evidence: Evidence, model: Model) -> DecisionThreshold | None:
    """Recover the decision threshold from predictions that were saved beside the scores of two classes."""
    logits, predicted = fitting.binary_logits(evidence, model), model.position(model.predicted)
    if not model.gives_scores or logits is None or np.array_equal(logits.argmax(axis=1), predicted):
        return None
    truth = np.where(predicted < 0, model.outputs[logits.argmax(axis=1)], model.predicted)
    comparison = fitting.score_alone(
        replace(evidence, task=replace(evidence.task, truth=truth, weights=None)), model, "accuracy"
    )
    return DecisionThreshold.fit(logits, 1, fitting.objective_of(replace(comparison, rows=slice(None), weights=None)))
