"""Findings that stop a release. Each also has a macro `<kind>_blocker` that says why, in a clause."""

from itertools import islice, takewhile
from typing import Any

from reportgen.decision.choice import RuleInputs, choose
from reportgen.decision.findings.declaration import Case, Facts, FindingKind
from reportgen.decision.requirements import Requirement, check_requirements
from reportgen.decision.unparsed import if_unparsed_correct
from reportgen.diagnostics.comparison import against_guessing, counterpart, deciding_comparison, on_training_mix
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.pair.noise_floor import over_guessing
from reportgen.record import Interval, other_of
from reportgen.stats.metrics import METRICS

# Precision or recall has collapsed when it is shown to fall short of the other model's by this share of that score.
_COLLAPSE = 0.25
# Of the models that rank above the chosen one, so many have their failed requirements stated.
_RULED_OUT_SHOWN = 3
_REQUIREMENT: dict[str, Any] = {
    "verdicts": ("unknown", "certain", "within_noise"),
    "figures": {"value": float | None, "limit": float | None, "ci": Interval | None},
}
_SCORES = {"score": float, "rival": float}
TEST_FIGURES = {"rows": int, "first": float, "second": float}


@FindingKind(20, about="memo", blocks=True, **_REQUIREMENT)
def requirement_failed(case: Case) -> Facts:
    """It blocks only the model that it is about. A model that would have lost anyway needs no finding."""
    ranking = [ranked.model for ranked in case.diagnostics.ranking]
    ahead = islice(takewhile(lambda name: name != case.model, ranking), _RULED_OUT_SHOWN)
    relevant = {case.model, *case.diagnostics.names, *ahead}
    for name in ranking if len(ranking) > 2 else case.requirements:
        for index, requirement in enumerate(case.requirements[name] if name in relevant else ()):
            if requirement.status == "failed":
                blocks = name == case.model
                yield _requirement_facts(requirement, index) | {"model": name, "risk": blocks, "condition": blocks}


@FindingKind(110, blocks=True, step="settle_requirement", **_REQUIREMENT)
def requirement_unsure(case: Case) -> Facts:
    for index, requirement in enumerate(case.requirements[case.model]):
        yield _requirement_facts(requirement, index) | {"applies": requirement.status not in ("met", "failed")}


@FindingKind(30, blocks=True, step="study_test", verdicts=("contradicted",), figures=TEST_FIGURES)
def test_contradicts(case: Case) -> Facts:
    if case.choice and case.on_test and case.on_test.outcome == "contradicted":
        yield sealed_test_facts(case) | {"model": None}


@FindingKind(
    40,
    blocks=True,
    keeps_choice_proven=True,
    step="study_test",
    verdicts=("threshold", "temperature"),
    figures=dict.fromkeys(("target", "accuracy", "ece_before", "ece_after"), float | None),
)
def promise_failed(case: Case) -> Facts:
    """A guarantee about the model's confidence, made on validation, was broken on the sealed test."""
    if case.on_test and case.diagnostics.calibration and (tested := case.on_test.models[case.model]).broken_promise:
        gate = case.diagnostics.calibration.models[case.model].gate
        guarantee = {"target": gate and gate.target_accuracy, "accuracy": tested.gate and tested.gate.accuracy}
        yield guarantee | {
            "verdict": tested.broken_promise,
            "ece_before": tested.ece_before,
            "ece_after": tested.ece_after,
        }


@FindingKind(
    50,
    blocks=True,
    keeps_choice_proven=True,
    step="study_test",
    verdicts=("gain", "accuracy", "rejection", "precision"),
    figures={"target": float | None, "value": float | None},
)
def policy_failed(case: Case) -> Facts:
    if not case.on_test or case.on_test.models[case.model].broken_promise:
        return
    if (policy := case.on_test.policy) and policy.model == case.model and policy.outcome == "contradicted":
        broken = policy.broken
        yield (
            {"verdict": broken.kind, "target": broken.target, "value": broken.value} if broken else {"verdict": "gain"}
        )


@FindingKind(60, about="memo", blocks=True, step="read_answers", figures={"rows": int})
def unread_answers(case: Case) -> Facts:
    """If a model's unparsed replies were all correct, the choice would be another, or would no longer be proven."""
    if (choice := case.choice) is None:
        return
    actual = case.results.of(deciding_comparison).gap
    for name, best_case in case.results.of(if_unparsed_correct).items():
        requirements = {model.name: check_requirements(best_case.evidence, model) for model in best_case.pair.models}
        other = choose(RuleInputs.of(best_case, case.diagnostics, requirements))
        # A change of an unproven choice counts only if the gap moves by more than the margin.
        moves = abs((best_case.gap.gap or 0) - (actual.gap or 0)) > actual.margin
        if (choice.proven and not other.proven) or (other.model != choice.model and (other.proven or moves)):
            yield {"model": name, "rows": case.diagnostics.models[name].off_list_rows}


@FindingKind(70, blocks=True, step="set_threshold", verdicts=tuple(METRICS), figures=_SCORES)
def counterpart_collapses(case: Case) -> Facts:
    """The model gains on precision by giving up much recall, or the reverse."""
    if (gap := case.results.of(counterpart)) and (ci := gap.lead_ci(case.model)):
        scores = _scores(gap, case.model)
        if ci[1] < -_COLLAPSE * scores["rival"]:
            yield scores | {"verdict": gap.metric}


@FindingKind(80, blocks=True, step="declare_traffic", figures=_SCORES)
def worse_on_training_mix(case: Case) -> Facts:
    if (gap := case.results.of(on_training_mix)) and gap.is_inferior(case.model):
        yield _scores(gap, case.model)


@FindingKind(120, blocks=True, step="declare_traffic", figures={"score": float | None, "rival": float | None})
def unproven_on_training_mix(case: Case) -> Facts:
    """What the scores prove on these rows must also be shown where training had another mix of classes."""
    choice, name = case.choice, case.model
    if choice and (not choice.proven or choice.rule in ("other_fails", "other_broken")):
        return
    gap = case.results.of(on_training_mix)
    if gap and not (gap.winner == name or gap.is_non_inferior(name) or gap.is_inferior(name)):
        yield _scores(gap, name)


@FindingKind(90, blocks=True, step="set_threshold")
def needs_threshold(case: Case) -> Facts:
    """Its scores separate the two classes, and its predictions hardly do.

    That is no fault where probabilities decide.
    """
    if case.diagnostics.health[case.model].needs_threshold and case.results.evidence.metric.reads != "probabilities":
        yield {}


@FindingKind(
    100,
    blocks=True,
    step="improve",
    verdicts=("loses", "not_shown"),
    figures={"score": float | None, "guessing": float | None},
)
def no_better_than_guessing(case: Case) -> Facts:
    if (gap := case.results.of(against_guessing)) and gap.winner != case.model:
        yield over_guessing(gap)


def sealed_test_facts(case: Case) -> dict[str, Any]:
    """The sealed test's outcome, and each model's error rate on it."""
    assert case.on_test
    final, names = case.on_test, case.diagnostics.names
    about = {"verdict": final.outcome, "reason": final.rests_on, "names": [final.gap.winner or names[0]]}
    first, second = final.models[names[0]].error_rate, final.models[names[-1]].error_rate
    return about | {"rows": final.gap.rows, "first": first, "second": second}


def _requirement_facts(requirement: Requirement, index: int) -> dict[str, Any]:
    verdict = "unknown" if requirement.value is None else "certain" if requirement.certain else "within_noise"
    return {"verdict": verdict, "index": index} | requirement.model_dump(include={"value", "limit", "ci"})


def _scores(gap: ScoreGap, name: str) -> dict[str, Any]:
    return {"score": gap.scores[name], "rival": gap.scores[other_of(gap.pair, name)]}
