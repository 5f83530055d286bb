"""What the search gains on rows that it did not see, and the policy that follows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.decision.policy import constraints
from reportgen.decision.policy.constraints import EnsembleMember
from reportgen.decision.policy.guarantees import Guarantee, measured, with_review_threshold
from reportgen.decision.policy.rules import as_it_is, as_model, completed, decide_rows, with_threshold
from reportgen.decision.policy.search import PolicyConfig, PolicySearch, SearchResult
from reportgen.decision.requirements import check_requirements
from reportgen.diagnostics import fitting
from reportgen.diagnostics.comparison import MIN_GROUPS, Comparison, weighted_comparison
from reportgen.diagnostics.data.traffic import training_mix
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.model.gate import AcceptedRows, passed
from reportgen.diagnostics.model.scores import Detection, detect
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Model
from reportgen.postprocessing.rules import PolicyOutput, PolicyRules
from reportgen.record import Record
from reportgen.stats.means import count_groups
from reportgen.stats.metrics import METRICS, MetricName

POLICY = "the policy"
Outcome = Literal[
    "gains",
    "no_gain",
    "misses_requirement",
    "depends_on_mix",
    "none_allowed",
    "nothing_to_try",
    "no_scores",
    "few_rows",
    "unsupported_metric",
]


class PolicyTrial(Record):
    """One combination, cross-fitted: the models `averaged` with the recommended one, and its answers' scores."""

    averaged: list[str]
    cascade: bool
    tuned: bool
    score: float | None
    accuracy: float
    chosen: bool = False


class PolicyResult(ScoreGap):
    """What the policy gains over `model` as it is. Unless the `outcome` is that it gains, it adds no remedy.

    `search` is the cross-fitted gain of the search, shown or not. `tried` starts with the model as it is.
    The policy gives `changed` other answers, which mend `mended` mistakes and make `spoilt` new ones.
    Its other models answer for the `asked` share of the rows, which multiplies their cost by `relative_cost`.
    """

    model: str
    outcome: Outcome
    search: ScoreGap | None = None
    tried: list[PolicyTrial] = []
    accuracy: ScoreGap
    changed: int
    mended: int
    spoilt: int
    detection: Detection | None
    asked: float
    relative_cost: float | None
    accepted: AcceptedRows | None
    promises: list[Guarantee]
    policy: PolicyRules

    @property
    def gains(self) -> bool:
        return self.outcome == "gains"

    def guarantees(self, kind: str) -> bool:
        return any(guarantee.kind == kind for guarantee in self.promises)


@dataclass(frozen=True)
class _Attempt:
    """`answering` has the policy's answers on rows that did not fit it."""

    outcome: Outcome
    rules: PolicyRules
    team: Sequence[EnsembleMember]
    answering: Model
    judged: Comparison
    search: ScoreGap | None = None
    tried: Sequence[PolicyTrial] = ()
    asked: float = 0.0


def find_policy(results: Results, name: str) -> PolicyResult:
    """A metric of the ranking leaves the cut-off open, so where it gains nothing the answers are searched too."""
    evidence, team = results.evidence, constraints.members(results, name)
    metric, plain = evidence.settings.decision.metric, as_it_is(evidence, team[0])
    attempt = _attempt(results, team, plain, metric)
    if attempt.outcome != "gains" and evidence.metric.reads == "ranking" and not evidence.metric.fixes_precision:
        attempt = _attempt(results, team, plain, fitting.threshold_metric(evidence))
    rules, first, promises = attempt.rules, team[0].model, []
    if evidence.metric.fixes_precision and fitting.binary_logits(evidence, first) is not None:
        rows = np.arange(len(evidence.truth))
        mixed = rules.mixed([fitting.output_of(each.model, first).logits(rows, 2) for each in attempt.team])
        if cut := fitting.threshold_for_precision(evidence, first, mixed):
            rules = with_threshold(rules, cut)
            promises.append(Guarantee(kind="precision", target=evidence.settings.decision.required_precision))
    decided = decide_rows(evidence, rules)
    rules, more = with_review_threshold(evidence, rules, decided)
    if rules.deferral and decided.confidence is not None:
        decided = replace(decided, accepted=decided.accepted & rules.deferral.apply(decided.confidence))
    return _described(evidence, replace(attempt, rules=rules), decided, [*promises, *more])


def against(judged: Comparison, other: Model) -> Comparison:
    return replace(judged, pair=replace(judged.pair, second=other))


def policy_name(evidence: Evidence) -> str:
    return POLICY if POLICY not in evidence.names else f"{POLICY}."


def _attempt(results: Results, team: Sequence[EnsembleMember], plain: PolicyRules, metric: MetricName) -> _Attempt:
    evidence, first = results.evidence, team[0].model
    ranks = METRICS[metric].reads == "ranking"
    is_supported = ranks or METRICS[metric].formula is not None
    judged, name = fitting.score_alone(evidence, first, metric if is_supported else "accuracy"), policy_name(evidence)
    nothing = _Attempt("no_gain", plain, team[:1], replace(first, name=name), judged)
    if not is_supported:
        return replace(nothing, outcome="unsupported_metric")
    if fitting.output_of(first, first).scores is None:
        return replace(nothing, outcome="no_scores")
    if count_groups(evidence.groups) < 2 * MIN_GROUPS or np.count_nonzero(evidence.task.support) < 2:
        return replace(nothing, outcome="few_rows")
    answers_by = fitting.threshold_metric(evidence) if ranks else metric
    scored = replace(judged, metric=answers_by)
    if (found := PolicySearch(judged, team, plain, list(constraints.constraints_of(results, scored))).run()) is None:
        return replace(nothing, outcome="nothing_to_try")

    chosen = [team[at] for at in found.shape.members]
    rules = completed(evidence, found.rules, chosen)
    asked = float(rules.asks(fitting.output_of(first, first).logits(found.rows, len(rules.classes))).mean())
    answering = _cross_fitted(evidence, found, rules, name)
    answering = replace(answering, source=constraints.joint_source(chosen, asked))
    gap = against(judged, answering).test("remedies")
    if rules.cut and not ranks:
        on_own_rows = as_model(evidence, rules, decide_rows(evidence, rules), name)
        gap = fitting.with_threshold_noise(gap, against(judged, on_own_rows))
    gap = _allowing_for_the_choice(gap, found, judged.pair.alpha)
    if gap.winner != name or found.shape == PolicyConfig():
        outcome: Outcome = "few_rows" if gap.ci is None else "no_gain" if len(found.tried) > 1 else "none_allowed"
    else:
        outcome = _objection(results, judged, answering) or "gains"
    tried = _trials(found, team, found.shape if outcome == "gains" else PolicyConfig(), ranks=ranks)
    if outcome != "gains":
        return replace(nothing, outcome=outcome, search=gap, tried=tried)
    return _Attempt(outcome, rules, chosen, answering, judged, gap, tried, asked if chosen[1:] else 0.0)


def _allowing_for_the_choice(gap: ScoreGap, found: SearchResult, alpha: float) -> ScoreGap:
    """Where folds chose differently, the policy's gain may be that of its own shape, and not the search's."""
    if gap.ci is None or gap.gap is None or found.shape == PolicyConfig() or found.shape not in found.tried:
        return gap
    is_whole = len(found.rows) == gap.rows
    shift = np.nan_to_num(found.tried[found.shape][0] - found.tried[PolicyConfig()][0] - gap.gap) if is_whole else 0.0
    return gap.with_interval(gap.ci[0] + min(shift, 0), gap.ci[1] + max(shift, 0), alpha)


def _cross_fitted(evidence: Evidence, found: SearchResult, rules: PolicyRules, name: str) -> Model:
    """Rows that the search did not use have the policy's own answers. Only a limit on ECE needs the confidence."""
    size = len(evidence.truth)
    is_whole = len(found.rows) == size and evidence.settings.decision.requirements.max_ece is None
    unseen = PolicyOutput(np.empty(size, np.intp), None, np.empty(0, bool), np.empty(size))
    decided = unseen if is_whole else decide_rows(evidence, rules)
    decided.answers[found.rows] = found.chosen[0]
    if decided.odds is not None:
        decided.odds[found.rows] = found.chosen[1]
    decided = replace(decided, odds=decided.odds if len(rules.classes) == 2 else None)
    return as_model(evidence, rules, decided, name)


def _objection(results: Results, judged: Comparison, answering: Model) -> Outcome | None:
    """It must stand no worse with any requirement, nor lose where the classes are as frequent as in training."""
    evidence, first, order = results.evidence, judged.pair.first, ["failed", "not_testable", "open", "met"]
    own = results.of(check_requirements)[first.name]
    for before, after in zip(own, check_requirements(evidence, answering), strict=True):
        if order.index(after.status) < order.index(before.status):
            return "misses_requirement"
    if (weights := results.of(training_mix)) is not None:
        trained = weighted_comparison(evidence, against(judged, answering).pair, judged.metric, weights)
        if trained.gap.winner != answering.name:
            return "depends_on_mix"
    return None


def _trials(
    found: SearchResult, team: Sequence[EnsembleMember], chosen: PolicyConfig, *, ranks: bool
) -> list[PolicyTrial]:
    """A cut-off changes no ranking."""
    return [
        PolicyTrial(
            averaged=[team[at].model.name for at in shape.members[1:]],
            cascade=shape.cascade,
            tuned=shape.tuned and not ranks,
            score=None if np.isnan(score) else score,
            accuracy=accuracy,
            chosen=shape == chosen,
        )
        for shape, (score, accuracy) in found.tried.items()
    ]


def _described(
    evidence: Evidence, attempt: _Attempt, decided: PolicyOutput, promises: Sequence[Guarantee]
) -> PolicyResult:
    rules, first, gains = attempt.rules, attempt.team[0].model, attempt.outcome == "gains"
    policy = as_model(evidence, rules, decided, attempt.answering.name)
    is_cut, ranks = evidence.metric.fixes_precision, attempt.judged.definition.reads == "ranking"
    answering = attempt.answering if gains and not is_cut else replace(policy, ranking=None)
    compared = against(attempt.judged, attempt.answering if ranks else answering)
    lead, prices = against(attempt.judged, answering).pair.lead, [each.price for each in attempt.team[1:]]
    threshold = rules.deferral and rules.deferral.threshold
    accepted = None
    if threshold is not None and decided.confidence is not None:
        accepted = passed(evidence, evidence.correct(policy), np.where(decided.accepted, 1.0, -1.0), 0.0)
    return PolicyResult(
        **dict(attempt.search if gains and attempt.search else _measured(compared)),
        model=first.name,
        outcome=attempt.outcome,
        search=attempt.search,
        tried=attempt.tried,
        accuracy=_measured(replace(against(attempt.judged, answering), metric="accuracy")),
        changed=(answering.predicted != first.predicted).sum(),
        mended=(lead > 0).sum(),
        spoilt=(lead < 0).sum(),
        detection=detect(evidence, answering),
        asked=attempt.asked,
        relative_cost=None if None in prices else 1 + attempt.asked * sum(filter(None, prices)),
        accepted=accepted and accepted.model_copy(update={"threshold": threshold}),
        promises=[measured(each, evidence, rules, decided, None) for each in promises],
        policy=rules,
    )


def _measured(compared: Comparison) -> ScoreGap:
    """A policy that is the model itself gains exactly nothing, on any rows."""
    if compared.pair.differ.any() and compared.definition.reads != "ranking":
        return compared.test("policy")
    nothing = {"gap": 0.0, "ci": (0.0, 0.0), "verdict": "equivalent", "half_width": 0.0, "supported_margin": 0.0}
    return compared.untested().model_copy(update=nothing)
