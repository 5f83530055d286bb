"""The policy, exactly as it is handed over, on the sealed test rows."""

from typing import Literal

from reportgen.decision.policy.guarantees import Guarantee, measure_guarantee
from reportgen.decision.policy.outcome import PolicyResult, policy_name, with_second_model
from reportgen.decision.policy.rules import as_model, decide_rows
from reportgen.diagnostics import fitting
from reportgen.diagnostics.gap import ScoreGap
from reportgen.evidence import Evidence
from reportgen.postprocessing.tfidf import TfidfModel
from reportgen.record import Record
from reportgen.stats.means import proportion

TestOutcome = Literal["confirmed", "not_contradicted", "contradicted", "not_testable"]


class PolicyOnTest(Record):
    """`gain` is null where the policy claims none. It is `not_testable` where the test lacks what it reads."""

    model: str
    outcome: TestOutcome
    gain: ScoreGap | None = None
    accuracy: float | None = None
    accepted: float | None = None
    promises: list[Guarantee] = []

    @property
    def broken(self) -> Guarantee | None:
        return next((guarantee for guarantee in self.promises if guarantee.held is False), None)


def judge_policy(test: Evidence, validated: PolicyResult, tfidf: TfidfModel | None) -> PolicyOnTest:
    rules = validated.policy
    lacks_scores = any(
        test.model(schema.model).gives_scores != schema.has_scores for schema in rules.inputs if schema.kind != "texts"
    )
    if lacks_scores or (rules.reads_texts and not test.texts):
        return PolicyOnTest(model=validated.model, outcome="not_testable")
    decided = decide_rows(test, rules, tfidf)
    policy = as_model(test, rules, decided, policy_name(test))
    comparison = with_second_model(fitting.score_alone(test, test.model(validated.model), validated.metric), policy)
    gain = comparison.test("policy") if validated.gains else None
    promises = [measure_guarantee(guarantee, test, rules, decided, tfidf) for guarantee in validated.promises]
    shown = [guarantee.held for guarantee in promises]
    shown += [gain.winner == policy.name if gain.winner else None] if gain else []
    outcome = "contradicted" if False in shown else "not_contradicted" if None in shown else "confirmed"
    return PolicyOnTest(
        model=validated.model,
        outcome=outcome if shown else "not_testable",
        gain=gain,
        accuracy=proportion(test.correct(policy), test.task.weights),
        accepted=proportion(decided.accepted, test.task.weights),
        promises=promises,
    )
