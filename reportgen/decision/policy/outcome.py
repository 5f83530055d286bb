"""What the search gains on rows that it did not see, and the policy that follows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.decision.policy import constraints
from reportgen.decision.policy.constraints import EnsembleMember
from reportgen.decision.policy.guarantees import Guarantee, measure_guarantee, with_review_threshold
from reportgen.decision.policy.rules import as_model, decide_rows, plain_rules, with_schemas, with_threshold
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
    """One configuration's out-of-fold scores. `averaged` names the models that join the recommended one."""

    averaged: list[str]
    cascade: bool
    tuned: bool
    score: float | None
    accuracy: float
    chosen: bool = False


class PolicyResult(ScoreGap):
    """What the policy gains over `model` as it is. Unless the `outcome` is "gains", only a threshold for a required
    precision can change a prediction. `detection` counts its misses and false alarms.

    `search` is the out-of-fold gain of the search, significant or not. `tried` starts with the model as it is.
    The policy has `changed` so many predictions: it `mended` some mistakes, and `spoilt` some correct ones.
    Its other models run on the `asked` share of the rows, which multiplies the cost by `relative_cost`.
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
    """The outcome of one search. `cross_fitted` has the policy's out-of-fold predictions."""

    outcome: Outcome
    rules: PolicyRules
    members: Sequence[EnsembleMember]
    cross_fitted: Model
    comparison: Comparison
    search: ScoreGap | None = None
    tried: Sequence[PolicyTrial] = ()
    asked: float = 0.0


def find_policy(results: Results, name: str) -> PolicyResult:
    """Search for the post-processing of one model, and fit its thresholds.

    A ranking metric leaves the decision threshold open, so where that gains nothing, the predictions are searched too.
    """
    evidence, members = results.evidence, constraints.ensemble_members(results, name)
    metric, plain = evidence.settings.decision.metric, plain_rules(evidence, members[0])
    attempt = _attempt(results, members, plain, metric)
    if attempt.outcome != "gains" and evidence.metric.reads == "ranking" and not evidence.metric.fixes_precision:
        attempt = _attempt(results, members, plain, fitting.threshold_metric(evidence))
    rules, first, guarantees = attempt.rules, members[0].model, []
    if evidence.metric.fixes_precision and fitting.binary_logits(evidence, first) is not None:
        rows = np.arange(len(evidence.truth))
        mixed = rules.mixed([fitting.output_of(member.model, first).logits(rows, 2) for member in attempt.members])
        if cut := fitting.threshold_for_precision(evidence, first, mixed):
            rules = with_threshold(rules, cut)
            guarantees.append(Guarantee(kind="precision", target=evidence.settings.decision.required_precision))
    decided = decide_rows(evidence, rules)
    rules, more = with_review_threshold(evidence, rules, decided)
    if rules.deferral and decided.confidence is not None:
        decided = replace(decided, accepted=decided.accepted & rules.deferral.apply(decided.confidence))
    return _policy_result(evidence, replace(attempt, rules=rules), decided, [*guarantees, *more])


def with_second_model(comparison: Comparison, other: Model) -> Comparison:
    return replace(comparison, pair=replace(comparison.pair, second=other))


def policy_name(evidence: Evidence) -> str:
    return POLICY if POLICY not in evidence.names else f"{POLICY}."


def _attempt(results: Results, members: Sequence[EnsembleMember], plain: PolicyRules, metric: MetricName) -> _Attempt:
    evidence, first = results.evidence, members[0].model
    by_ranking = METRICS[metric].reads == "ranking"
    is_supported = by_ranking or METRICS[metric].formula is not None
    comparison = fitting.score_alone(evidence, first, metric if is_supported else "accuracy")
    name = policy_name(evidence)
    unchanged = _Attempt("no_gain", plain, members[:1], replace(first, name=name), comparison)
    if not is_supported:
        return replace(unchanged, outcome="unsupported_metric")
    if fitting.output_of(first, first).scores is None:
        return replace(unchanged, outcome="no_scores")
    # Fitting and judging each need enough groups.
    if count_groups(evidence.groups) < 2 * MIN_GROUPS or np.count_nonzero(evidence.task.support) < 2:
        return replace(unchanged, outcome="few_rows")
    prediction_metric = fitting.threshold_metric(evidence) if by_ranking else metric
    scored = replace(comparison, metric=prediction_metric)
    if (
        search := PolicySearch(comparison, members, plain, list(constraints.constraints_of(results, scored))).run()
    ) is None:
        return replace(unchanged, outcome="nothing_to_try")

    chosen = [members[index] for index in search.config.members]
    rules = with_schemas(evidence, search.rules, chosen)
    asked = float(rules.asks(fitting.output_of(first, first).logits(search.rows, len(rules.classes))).mean())
    cross_fitted = _cross_fitted(evidence, search, rules, name)
    cross_fitted = replace(cross_fitted, source=constraints.joint_source(chosen, asked))
    gap = with_second_model(comparison, cross_fitted).test("remedies")
    if rules.cut and not by_ranking:
        on_own_rows = as_model(evidence, rules, decide_rows(evidence, rules), name)
        gap = fitting.with_threshold_noise(gap, with_second_model(comparison, on_own_rows))
    gap = _widened_for_selection(gap, search, comparison.pair.alpha)
    if gap.winner != name or search.config == PolicyConfig():
        outcome: Outcome = "few_rows" if gap.ci is None else "no_gain" if len(search.tried) > 1 else "none_allowed"
    else:
        outcome = _reason_to_reject(results, comparison, cross_fitted) or "gains"
    tried = _trials(search, members, search.config if outcome == "gains" else PolicyConfig(), by_ranking=by_ranking)
    if outcome != "gains":
        return replace(unchanged, outcome=outcome, search=gap, tried=tried)
    return _Attempt(outcome, rules, chosen, cross_fitted, comparison, gap, tried, asked if chosen[1:] else 0.0)


def _widened_for_selection(gap: ScoreGap, search: SearchResult, alpha: float) -> ScoreGap:
    """Widen the interval where folds chose differently, since the final choice may gain more or less than they did."""
    if gap.ci is None or gap.gap is None or search.config == PolicyConfig() or search.config not in search.tried:
        return gap
    uses_all_rows = len(search.rows) == gap.rows
    shift = (
        np.nan_to_num(search.tried[search.config][0] - search.tried[PolicyConfig()][0] - gap.gap)
        if uses_all_rows
        else 0.0
    )
    return gap.with_interval(gap.ci[0] + min(shift, 0), gap.ci[1] + max(shift, 0), alpha)


def _cross_fitted(evidence: Evidence, search: SearchResult, rules: PolicyRules, name: str) -> Model:
    """The policy as a model: out of fold on the rows that the search used, and as deployed on the others.

    Only a requirement on ECE needs its confidence.
    """
    size = len(evidence.truth)
    uses_all_rows = len(search.rows) == size and evidence.settings.decision.requirements.max_ece is None
    placeholder = PolicyOutput(np.empty(size, np.intp), None, np.empty(0, bool), np.empty(size))
    decided = placeholder if uses_all_rows else decide_rows(evidence, rules)
    decided.predicted[search.rows] = search.out_of_fold[0]
    if decided.odds is not None:
        decided.odds[search.rows] = search.out_of_fold[1]
    decided = replace(decided, odds=decided.odds if len(rules.classes) == 2 else None)
    return as_model(evidence, rules, decided, name)


def _reason_to_reject(results: Results, comparison: Comparison, cross_fitted: Model) -> Outcome | None:
    """A policy must do no worse on any requirement, and must also gain with the classes as frequent as in training."""
    evidence, first, order = results.evidence, comparison.pair.first, ["failed", "not_testable", "open", "met"]
    unprocessed = results.of(check_requirements)[first.name]
    for before, after in zip(unprocessed, check_requirements(evidence, cross_fitted), strict=True):
        if order.index(after.status) < order.index(before.status):
            return "misses_requirement"
    if (weights := results.of(training_mix)) is not None:
        trained = weighted_comparison(
            evidence, with_second_model(comparison, cross_fitted).pair, comparison.metric, weights
        )
        if trained.gap.winner != cross_fitted.name:
            return "depends_on_mix"
    return None


def _trials(
    search: SearchResult, members: Sequence[EnsembleMember], chosen: PolicyConfig, *, by_ranking: bool
) -> list[PolicyTrial]:
    """The configurations that were tried. Under a ranking metric none counts as tuned, since a threshold cannot move
    it.
    """
    return [
        PolicyTrial(
            averaged=[members[index].model.name for index in config.members[1:]],
            cascade=config.cascade,
            tuned=config.tuned and not by_ranking,
            score=None if np.isnan(score) else score,
            accuracy=accuracy,
            chosen=config == chosen,
        )
        for config, (score, accuracy) in search.tried.items()
    ]


def _policy_result(
    evidence: Evidence, attempt: _Attempt, decided: PolicyOutput, guarantees: Sequence[Guarantee]
) -> PolicyResult:
    rules, first, gains = attempt.rules, attempt.members[0].model, attempt.outcome == "gains"
    policy = as_model(evidence, rules, decided, attempt.cross_fitted.name)
    fixes_precision, by_ranking = evidence.metric.fixes_precision, attempt.comparison.definition.reads == "ranking"
    cross_fitted = attempt.cross_fitted if gains and not fixes_precision else replace(policy, ranking=None)
    compared = with_second_model(attempt.comparison, attempt.cross_fitted if by_ranking else cross_fitted)
    lead, prices = (
        with_second_model(attempt.comparison, cross_fitted).pair.lead,
        [member.price for member in attempt.members[1:]],
    )
    threshold = rules.deferral and rules.deferral.threshold
    accepted = None
    if threshold is not None and decided.confidence is not None:
        accepted = passed(evidence, evidence.correct(policy), np.where(decided.accepted, 1.0, -1.0), 0.0)
    return PolicyResult(
        **dict(attempt.search if gains and attempt.search else _gain(compared)),
        model=first.name,
        outcome=attempt.outcome,
        search=attempt.search,
        tried=attempt.tried,
        accuracy=_gain(replace(with_second_model(attempt.comparison, cross_fitted), metric="accuracy")),
        changed=(cross_fitted.predicted != first.predicted).sum(),
        mended=(lead > 0).sum(),
        spoilt=(lead < 0).sum(),
        detection=detect(evidence, cross_fitted),
        asked=attempt.asked,
        relative_cost=None if None in prices else 1 + attempt.asked * sum(filter(None, prices)),
        accepted=accepted and accepted.model_copy(update={"threshold": threshold}),
        promises=[measure_guarantee(guarantee, evidence, rules, decided, None) for guarantee in guarantees],
        policy=rules,
    )


def _gain(compared: Comparison) -> ScoreGap:
    """The policy's gain. One that is the model itself gains exactly nothing, on any rows."""
    if compared.pair.differ.any() and compared.definition.reads != "ranking":
        return compared.test("policy")
    unchanged = {"gap": 0.0, "ci": (0.0, 0.0), "verdict": "equivalent", "half_width": 0.0, "supported_margin": 0.0}
    return compared.untested().model_copy(update=unchanged)
