"""Findings about the policy, the decision threshold, and rows that are out of scope."""

from reportgen.decision.findings.declaration import Case, Facts, FindingKind
from reportgen.decision.findings.model import COVERAGE_CLAIM, coverage_facts
from reportgen.decision.policy.outcome import PolicyResult
from reportgen.record import Interval
from reportgen.stats.metrics import METRICS


@FindingKind(140, severity="condition", step="set_threshold", in_headline=True, figures={"lead": float, "ci": Interval})
def order_flips(case: Case) -> Facts:
    """With the best threshold for each, the other model wins."""
    operating = case.diagnostics.operating
    if operating and (tuned := operating.tuned) and tuned.winner and tuned.winner != case.model:
        yield {"lead": tuned.lead(tuned.winner), "ci": tuned.lead_ci(tuned.winner)}


@FindingKind(150, severity="condition", verdicts=("shown",))
def lead_is_cut_off(case: Case) -> Facts:
    """The model wins as it is, but not once each has its best threshold."""
    operating, score_gap = case.diagnostics.operating, case.diagnostics.noise_floor
    is_open = operating and operating.tuned and operating.tuned.verdict == "inconclusive"
    if is_open and operating and score_gap and (score_gap.winner, score_gap.metric) == (case.model, operating.metric):
        yield {"verdict": "shown"}


@FindingKind(180, severity="condition", verdicts=("shown",))
def depends_on_costs(case: Case) -> Facts:
    """The cheaper model changes if a miss costs a third as much, or three times as much."""
    if case.diagnostics.operating and case.diagnostics.operating.depends_on_costs:
        yield {"verdict": "shown"}


@FindingKind(200, severity="condition", verdicts=("shown",))
def worse_at_turning_away(case: Case) -> Facts:
    """The other model's confidence detects out-of-scope rows better."""
    if (scope := case.diagnostics.scope) and scope.auc and scope.auc.winner not in (None, case.model):
        yield {"verdict": "shown"}


@FindingKind(
    160,
    policy_fixes=True,
    in_headline=True,
    verdicts=("watched", "accuracy", None),
    figures={"gain": float, "ci": Interval, "accuracy_lead": float},
)
def policy_gain(case: Case) -> Facts:
    """The verdict picks the wording: "watched" counts the misses and false alarms of the positive class."""
    if (policy := _standing_policy(case)) and policy.gains:
        is_watched, tested = case.diagnostics.models[case.model].detection, case.on_test and case.on_test.policy
        yield {
            "verdict": "watched" if is_watched else "accuracy" if policy.metric == "accuracy" else None,
            "reason": tested.outcome if tested and tested.gain and tested.gain.winner else None,
            "gain": policy.gap,
            "ci": policy.ci,
            "accuracy_lead": policy.accuracy.gap,
        }


@FindingKind(170, policy_fixes=True, verdicts=("shown", "not_shown"), figures={"recall": float | None})
def precision_promise(case: Case) -> Facts:
    """Whether the policy's threshold guarantees the required precision."""
    score_gap = case.diagnostics.noise_floor
    if (policy := _standing_policy(case)) and score_gap and METRICS[score_gap.metric].fixes_precision:
        is_shown, recall = policy.guarantees("precision"), policy.detection and policy.detection.recall
        yield {"verdict": "shown" if is_shown else "not_shown", "risk": not is_shown, "recall": recall}


@FindingKind(
    190, policy_fixes=True, verdicts=("shown", "not_shown", "all"), figures={"target": float, "coverage": float | None}
)
def turns_away(case: Case) -> Facts:
    """Whether the policy is guaranteed to reject the target share of the rows that are out of scope."""
    if (policy := _standing_policy(case)) and (scope := case.diagnostics.scope):
        is_shown, accepted = policy.guarantees("rejection"), policy.accepted
        verdict = "not_shown" if not is_shown else "shown" if accepted else "all"
        yield {
            "verdict": verdict,
            "risk": not is_shown,
            "target": scope.target,
            "coverage": accepted and accepted.coverage,
        }


@FindingKind(330, **COVERAGE_CLAIM)
def policy_gate(case: Case) -> Facts:
    """How many of the policy's predictions could skip review, where a target accuracy sets its threshold."""
    policy, calibration = _standing_policy(case), case.diagnostics.calibration
    if not (policy and policy.gains and calibration) or case.diagnostics.scope:
        return
    gate, accepts_all = calibration.models[case.model].gate, policy.accepted and policy.accepted.coverage == 1
    if gate and not (accepts_all or gate.trivial or (gate.cheapest and gate.cheapest.kind == "review")):
        yield coverage_facts(policy.accepted, gate.target_accuracy)


def _standing_policy(case: Case) -> PolicyResult | None:
    """The policy, unless the sealed test has contradicted it."""
    tested = case.on_test and case.on_test.policy
    return None if tested and tested.outcome == "contradicted" else case.policy
