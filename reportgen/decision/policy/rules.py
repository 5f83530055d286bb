"""A policy's rules for the models of a memo, and its answers on their rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.decision.policy.limits import Member
from reportgen.diagnostics import fitting
from reportgen.diagnostics.data.tiers import frequencies
from reportgen.evidence import Evidence, Model
from reportgen.remedies.forms import Form, Opinion
from reportgen.remedies.rules import Decisions, Rules
from reportgen.remedies.steps import Average, Cut, Temperature
from reportgen.remedies.words import Words

_MOST_VALUES = 2_000_000


def as_it_is(evidence: Evidence, first: Member) -> Rules:
    """With the model's own answers, and its temperature."""
    model, temperature = first.model, first.scaling.temperature if first.scaling else 1.0
    cut = model.cut or _cut_of_answers(evidence, model)
    outside = evidence.outside_class
    return Rules(
        classes=[evidence.classes[at] for at in model.outputs],
        inputs=[_form(evidence, model, model)],
        temperatures=[Temperature(value=temperature)],
        cut=cut and Cut(positive=cut.positive, odds=cut.odds / temperature),
        out_of_scope=model.outputs.tolist().index(outside) if outside in model.outputs else None,
        fallback=frequencies(evidence)[model.outputs].argmax(),
    )


def completed(evidence: Evidence, rules: Rules, team: Sequence[Member]) -> Rules:
    """The rules of a search, with the forms of their models and the temperature of an average."""
    first = team[0].model
    rules = rules.model_copy(update={"inputs": [_form(evidence, each.model, first) for each in team]})
    if rules.average is None:
        return rules
    size = len(rules.classes)
    rows = np.sort(evidence.rng("average").permutation(len(evidence.truth))[: max(_MOST_VALUES // size, 2000)])
    mixed = rules.mixed([fitting.opinion_of(each.model, first).logits(rows, size) for each in team])
    return rules.model_copy(update={"average": Average.fit(mixed, first.position(evidence.truth[rows]))})


def decide_rows(evidence: Evidence, rules: Rules, words: Words | None = None) -> Decisions:
    """`words` score the texts where the baseline was not run on these rows."""
    first, models = evidence.model(rules.inputs[0].model), {each.name: each for each in evidence.models}

    def opinion(form: Form) -> Opinion:
        if model := (evidence.extras if form.kind == "texts" else models).get(form.model):
            return _in_classes(fitting.opinion_of(model, first), first, evidence, rules)
        assert words and evidence.texts
        return form.read(words.scores(list(evidence.texts)))

    return rules.decide([opinion(form) for form in rules.inputs])


def as_model(evidence: Evidence, rules: Rules, decided: Decisions, name: str) -> Model:
    first = evidence.model(rules.inputs[0].model)
    outputs = np.array([evidence.classes.index(each) for each in rules.classes])
    return fitting.answering(replace(first, outputs=outputs), name, decided.answers, decided.odds)


def words_of(evidence: Evidence) -> Words | None:
    return next((model.words for model in evidence.extras.values() if model.words), None)


def _in_classes(opinion: Opinion, first: Model, evidence: Evidence, rules: Rules) -> Opinion:
    """A file of other rows may have its columns in another order, and their table may have more classes."""
    place = {name: at for at, name in enumerate(rules.classes)}
    moved = np.array([*(place.get(evidence.classes[at], -1) for at in first.outputs), -1])
    return replace(
        opinion, classes=moved[opinion.classes], answers=None if opinion.answers is None else moved[opinion.answers]
    )


def _form(evidence: Evidence, model: Model, first: Model) -> Form:
    shown, reading = evidence.trail.shown, next(iter(model.source.readings), None)
    if (raw := model.raw) is None:
        headers = [reading.answers, reading.confidence] if reading else []
        return Form(
            model=model.name,
            kind="answers",
            columns=[evidence.classes[at] for at in model.outputs],
            classes=range(len(model.outputs)),
            aliases={answer: shown(name) for answer, name in model.aliases.items()},
            has_confidence=model.confidence is not None,
            headers=list(filter(None, headers)),
            fingerprint=model.source.fingerprint,
        )
    return Form(
        model=model.name,
        kind="texts" if model.words else raw.kind,
        columns=list(map(shown, raw.names)),
        classes=first.position(raw.classes).tolist(),
        floor=raw.floor,
        has_confidence=raw.kind != "ranks",
        headers=reading.scores if reading else (),
        fingerprint=model.source.fingerprint,
    )


def _cut_of_answers(evidence: Evidence, model: Model) -> Cut | None:
    """Answers that were saved beside two classes' scores show the threshold that made them."""
    logits, answers = fitting.two_class_logits(evidence, model), model.position(model.predicted)
    if model.raw is None or logits is None or np.array_equal(logits.argmax(axis=1), answers):
        return None
    own = fitting.judging(replace(evidence, truth=model.predicted, weights=None), model, "accuracy")
    return Cut.fit(logits, 1, fitting.goal_of(replace(own, rows=slice(None), weights=None)))
