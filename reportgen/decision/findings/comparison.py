"""Findings about how the models compare, with each other and with the baseline."""

from typing import get_args

from reportgen.decision.findings.blockers import TEST_FIGURES, sealed_test_facts
from reportgen.decision.findings.declaration import Case, Facts, FindingKind
from reportgen.decision.policy.sealed_test import TestOutcome
from reportgen.diagnostics.claim import GAP_VERDICTS
from reportgen.diagnostics.model.health import Signature
from reportgen.record import Interval


@FindingKind(10, about="memo", verdicts=get_args(Signature), figures={"recovered": float | None})
def broken(case: Case) -> Facts:
    for name, health in case.diagnostics.health.items():
        if health.broken:
            yield {
                "model": name,
                "verdict": health.signature,
                "reason": health.symptom,
                "recovered": health.recovered_accuracy,
            }


@FindingKind(
    130,
    about="pair",
    verdicts=(*GAP_VERDICTS, "slight"),
    figures={"lead": float | None, "ci": Interval | None, "within": float | None, "accuracy_lead": float | None},
)
def gap(case: Case) -> Facts:
    if case.diagnostics.pair and (score_gap := case.diagnostics.noise_floor):
        name = score_gap.winner or case.model or case.diagnostics.pair[1]
        yield {
            "verdict": "slight" if score_gap.under_margin else score_gap.verdict,
            "reason": score_gap.reason,
            "names": [name],
            "lead": score_gap.lead(name),
            "ci": score_gap.lead_ci(name),
            "within": score_gap.supported_margin,
            "accuracy_lead": score_gap.accuracy.lead(name),
        }


@FindingKind(210, about="pair", figures={"behind": float, "ci": Interval})
def production_behind(case: Case) -> Facts:
    """Of three or more models, the one in production is shown not to be the best."""
    diagnostics = case.diagnostics
    for ranked in diagnostics.ranking:
        is_behind = ranked.behind_ci and not ranked.contender and ranked.model not in diagnostics.names
        if is_behind and diagnostics.models[ranked.model].source.in_production:
            leader = diagnostics.ranking[0].model
            yield {"model": ranked.model, "names": [leader], "behind": ranked.behind, "ci": ranked.behind_ci}


@FindingKind(
    220,
    about="pair",
    severity="condition",
    step="try_baseline",
    in_headline=True,
    verdicts=("beats_both", "unbeaten"),
    figures={"error_rate": float, "score": float},
)
def baseline_unbeaten(case: Case) -> Facts:
    baseline = case.diagnostics.baseline
    if baseline and not baseline.beaten_by and all(lead.ci for lead in baseline.against.values()):
        leads = [baseline.against[name] for name in case.diagnostics.names]
        verdict = "beats_both" if all(lead.winner == baseline.name for lead in leads) else "unbeaten"
        yield {"verdict": verdict, "error_rate": baseline.error_rate, "score": leads[0].scores[baseline.name]}


@FindingKind(240, about="pair", severity="condition", figures={"share": float, "ci": Interval | None})
def leak_changes_verdict(case: Case) -> Facts:
    if (leak := case.diagnostics.leakage.training) and leak.changes_verdict:
        yield {"share": leak.share, "ci": None, "applies": case.choice and case.choice.proven}


@FindingKind(250, about="pair", severity="condition", figures={"spread": float})
def retraining(case: Case) -> Facts:
    """The shipped runs differ, but the lead is not shown over all training runs."""
    runs = case.diagnostics.noise_floor and case.diagnostics.noise_floor.recipes
    if runs and runs.ci and case.choice and case.choice.rule == "proven_gap" and runs.winner != case.model:
        yield {"spread": runs.spread_over_runs}


@FindingKind(290, about="pair", verdicts=("cost", "latency"), figures={"ratio": float})
def price(case: Case) -> Facts:
    """Where price made the choice, the grounds of the recommendation already say so."""
    if (notable := case.diagnostics.price.notable) and case.choice and case.choice.rule not in ("cheaper", "faster"):
        yield {"verdict": notable.kind, "names": [notable.lower], "ratio": notable.ratio}


@FindingKind(300, about="pair", verdicts=get_args(TestOutcome), figures=TEST_FIGURES)
def test(case: Case) -> Facts:
    if case.test and case.on_test and case.on_test.outcome != "contradicted":
        yield sealed_test_facts(case) | ({"reason": "stale"} if case.test.state == "stale" else {})


@FindingKind(400, about="pair", minor=True, figures=dict.fromkeys(("rows", "first", "second", "neither"), int))
def disagreement(case: Case) -> Facts:
    if (differ := case.diagnostics.disagreements) and differ.rows:
        first, second = map(differ.right.get, case.diagnostics.names)
        yield {"rows": differ.rows, "first": first, "second": second, "neither": differ.neither}
