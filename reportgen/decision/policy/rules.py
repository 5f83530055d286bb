"""A policy's rules for the models of a memo, and its answers on their rows."""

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
from reportgen.reader.answers import AnswerKey
from reportgen.reader.output import ModelOutput
from reportgen.reader.schema import InputSchema

_MAX_VALUES = 2_000_000
# An estimator such as a support vector machine differs from its own top score in a few rows. Its policy goes by the
# scores alone, and is measured so, unless that changes over this share of the answers.
_MIN_OVERRULED = 0.05


def as_it_is(evidence: Evidence, first: EnsembleMember) -> PolicyRules:
    """With the model's own answers, and its temperature."""
    model, temperature = first.model, first.scaling.temperature if first.scaling else 1.0
    cut = model.cut or _cut_of_answers(evidence, model)
    outside = evidence.task.out_of_scope
    rules = PolicyRules(
        classes=[evidence.classes[at] for at in model.outputs],
        inputs=[_schema(evidence, model, model)],
        temperatures=[TemperatureScaling(value=temperature)],
        cut=cut and DecisionThreshold(positive=cut.positive, odds=cut.odds / temperature),
        out_of_scope=model.outputs.tolist().index(outside) if outside in model.outputs else None,
        fallback=frequencies(evidence)[model.outputs].argmax(),
    )
    return _keeping_answers(evidence, model, rules)


def with_threshold(rules: PolicyRules, cut: DecisionThreshold) -> PolicyRules:
    """The cut then gives the answers, so the model's own are not needed."""
    inputs = [each.model_copy(update={"overruled": 0.0}) for each in rules.inputs]
    return rules.model_copy(update={"cut": cut, "inputs": inputs})


def completed(evidence: Evidence, rules: PolicyRules, team: Sequence[EnsembleMember]) -> PolicyRules:
    """The rules of a search, with the schemas of their models and the temperature of an average."""
    first = team[0].model
    rules = rules.model_copy(update={"inputs": [_schema(evidence, each.model, first) for each in team]})
    if rules.average is None:
        return rules
    size = len(rules.classes)
    rows = np.sort(evidence.rng("average").permutation(len(evidence.truth))[: max(_MAX_VALUES // size, 2000)])
    mixed = rules.mixed([fitting.output_of(each.model, first).logits(rows, size) for each in team])
    return rules.model_copy(update={"average": Ensemble.fit(mixed, first.position(evidence.truth[rows]))})


def decide_rows(evidence: Evidence, rules: PolicyRules, words: TfidfModel | None = None) -> PolicyOutput:
    """`words` score the texts where the baseline was not run on these rows."""
    first, models = evidence.model(rules.inputs[0].model), {each.name: each for each in evidence.models}

    def output(schema: InputSchema) -> ModelOutput:
        if model := (evidence.extras if schema.kind == "texts" else models).get(schema.model):
            own = _as_deployed(fitting.output_of(model, first), model, schema, first)
            return _in_classes(own, first, evidence, rules)
        assert words and evidence.texts
        return schema.read_scores(words.scores(list(evidence.texts)))

    return rules.decide([output(schema) for schema in rules.inputs])


def as_model(evidence: Evidence, rules: PolicyRules, decided: PolicyOutput, name: str) -> Model:
    first = evidence.model(rules.inputs[0].model)
    outputs = np.array([evidence.classes.index(each) for each in rules.classes])
    model = fitting.answering(replace(first, outputs=outputs), name, decided.answers, decided.odds)
    return replace(model, confidence=decided.confidence)


def tfidf_of(evidence: Evidence) -> TfidfModel | None:
    return next((model.words for model in evidence.extras.values() if model.words), None)


def _as_deployed(output: ModelOutput, model: Model, schema: InputSchema, first: Model) -> ModelOutput:
    """With the floor that the policy stores, and with any answers that it takes beside the scores."""
    scores, own = output.scores, model.schema
    if scores and scores.probabilities and own and own.kind == schema.kind:
        output = replace(output, scores=replace(scores, floor=schema.floor / scores.unit))
    return replace(output, answers=first.position(model.predicted)) if schema.overruled else output


def _in_classes(output: ModelOutput, first: Model, evidence: Evidence, rules: PolicyRules) -> ModelOutput:
    """A file of other rows may have its columns in another order, and their table may have more classes."""
    place = {evidence.trail.shown(name): at for at, name in enumerate(rules.classes)}
    moved = np.array([*(place.get(evidence.classes[at], -1) for at in first.outputs), -1])
    return replace(
        output, classes=moved[output.classes], answers=None if output.answers is None else moved[output.answers]
    )


def _schema(evidence: Evidence, model: Model, first: Model) -> InputSchema:
    """The model's own, in the policy's classes and with the names that the memo may show."""
    names = [evidence.classes[at] for at in model.outputs]
    schema = model.schema or InputSchema.of_answers(model.name, AnswerKey(names))
    schema = schema.renamed(evidence.trail.shown)
    changes = {
        "columns": schema.columns if schema.has_scores else names,
        "classes": first.position(np.array(schema.classes) if schema.has_scores else model.outputs).tolist(),
        "has_confidence": schema.kind != "ranks" if schema.has_scores else model.confidence is not None,
        "overruled": 0.0,
        "fingerprint": model.source.fingerprint,
    }
    return schema.model_copy(update=changes)


def _keeping_answers(evidence: Evidence, model: Model, rules: PolicyRules) -> PolicyRules:
    """Where the scores do not give the model's own answers, the policy takes those too."""
    if not (model.schema and model.schema.overruled):
        return rules
    share = float((decide_rows(evidence, rules).answers != model.position(model.predicted)).mean())
    if share <= (0 if model.schema.answers_header else _MIN_OVERRULED):
        return rules
    return rules.model_copy(update={"inputs": [rules.inputs[0].model_copy(update={"overruled": share})], "cut": None})


def _cut_of_answers(evidence: Evidence, model: Model) -> DecisionThreshold | None:
    """Answers that were saved beside two classes' scores show the threshold that made them."""
    logits, answers = fitting.binary_logits(evidence, model), model.position(model.predicted)
    if not model.gives_scores or logits is None or np.array_equal(logits.argmax(axis=1), answers):
        return None
    truth = np.where(answers < 0, model.outputs[logits.argmax(axis=1)], model.predicted)
    own = fitting.score_alone(
        replace(evidence, task=replace(evidence.task, truth=truth, weights=None)), model, "accuracy"
    )
    return DecisionThreshold.fit(logits, 1, fitting.objective_of(replace(own, rows=slice(None), weights=None)))
