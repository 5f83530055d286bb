"""What stands against releasing a model, whether or not it is the one recommended."""

from collections.abc import Iterator

from reportgen.decision.final_test import SealedTest
from reportgen.decision.findings import Finding, condition
from reportgen.decision.requirements import check_requirements
from reportgen.diagnostics.gaps import Gap, against_guessing, counterpart, on_training_mix
from reportgen.diagnostics.model import health
from reportgen.diagnostics.results import Results
from reportgen.record import other_of

# Precision or recall has collapsed when it is shown to fall short of the other model's by this share of that.
_COLLAPSE = 0.25


def objections(results: Results, name: str, test: SealedTest | None) -> Iterator[Finding]:
    for index, each in enumerate(results.of(check_requirements)[name]):
        if each.status != "met":
            yield condition(
                "requirement_failed" if each.status == "failed" else "requirement_unsure", name, index=index
            )
    if results.of(health.diagnose)[name].needs_threshold:
        yield condition("needs_threshold", name)
    if (guessing := results.of(against_guessing)) and guessing.winner != name:
        yield condition("no_better_than_guessing", name)
    if (beside := results.of(counterpart)) and _has_collapsed(beside, name):
        yield condition("counterpart_collapses", name)
    if (trained := results.of(on_training_mix)) and trained.is_worse(name):
        yield condition("worse_on_training_mix", name)
    if test and test.final and test.final.models[name].broken_promise:
        yield condition("promise_failed", name)
    elif test and test.policy and test.policy.model == name and test.policy.outcome == "contradicted":
        yield condition("policy_failed", name)


def unproven_on_training_mix(results: Results, name: str) -> Iterator[Finding]:
    """What is shown on the evaluation rows must also be shown where training has another mix of classes."""
    trained = results.of(on_training_mix)
    if trained and not (trained.winner == name or trained.is_as_good(name) or trained.is_worse(name)):
        yield condition("unproven_on_training_mix", name)


def _has_collapsed(gap: Gap, name: str) -> bool:
    ci = gap.lead_ci(name)
    return ci is not None and ci[1] < -_COLLAPSE * (gap.scores[other_of(gap.pair, name)] or 0)
