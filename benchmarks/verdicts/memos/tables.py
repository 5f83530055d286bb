"""The tables of the whole-memo benchmark, from each population's counts."""

from collections import defaultdict

from benchmarks.verdicts.memos.judges import (
    JUDGES,
    classes,
    confidence,
    decision,
    field,
    gaps,
    models,
    policy,
    restated,
    slices,
)
from benchmarks.verdicts.memos.simulated import EQUAL_FIELDS

CLEAR, OVERCONFIDENT = "a clear winner that meets its requirements", "a clear winner, one overconfident"
LONG, BY_GROUP = "113 classes, equal models", "25 groups, a 6-point lead in each"
MUST_BE_PROVEN = (CLEAR, BY_GROUP)

# For each topic, a population of which it is true, and the claims that would say so.
POWER = {
    decision.CHOICE: (CLEAR, "proven"),
    field.CONTENDERS: ("5 models, one clearly the best", "contenders:one"),
    field.ALONE: ("one model, good enough, with a weak slice", "good_enough:meets"),
    gaps.WINNER: ("99.5% against 98.5%, 2,000 rows", "proven_gap"),
    gaps.EQUAL: ("near copies, one cheaper", "replace_production"),
    gaps.INTERVAL: (LONG, "gap_verdict"),
    gaps.RECIPE: ("three runs, one recipe better", "recipe_verdict:different"),
    gaps.SIZE: (LONG, "rows_needed"),
    gaps.TRIGGER: (LONG, "if_rival_leads"),
    decision.REQUIREMENT: (CLEAR, "requirements_met:yes"),
    decision.OBJECTION: ("by recall, one flags a third of the rows", "counterpart_collapses"),
    decision.CHECK: (CLEAR, "release_check:passed"),
    decision.TEST: ("CLINC150, with its test", "promise_failed"),
    models.LEVEL: ("both models' classes shifted", "level"),
    models.HEALTH: ("one model's classes shifted", "broken"),
    models.LEAK: ("form letters that one model remembers", "leak"),
    models.BASELINE: ("a baseline that beats both", "baseline_unbeaten:beats_both"),
    confidence.RANKING: (OVERCONFIDENT, "calibration_ranking:vanishes", "calibration_ranking:survives"),
    confidence.RESCALING: (OVERCONFIDENT, "rescale"),
    confidence.THRESHOLD: ("CIFAR-10", "gate:reached"),
    confidence.ACTING: (OVERCONFIDENT, "trust_at_gate:different"),
    policy.GAIN: ("10 classes, equal models, one leaning to the common", "policy_gain"),
    policy.PROMISE: ("recall at 80% precision", "precision_promise:shown"),
    policy.CUTS: ("by cost, the better ranker badly cut", "order_flips"),
    policy.SCOPE: ("rows declared out of scope", "turns_away:shown"),
    slices.DIFFERS: ("behind on one slice", "axes_differ"),
    slices.SAME: (CLEAR, "difference_ruled_out"),
    slices.WEAK: ("behind on one slice", "behind_on_slice"),
    slices.FOUND: ("a word that costs 20 points", "search_result"),
    classes.TAIL: (LONG, "tail_errors_land:head"),
    classes.CLASSES: ("Banking77", "costliest_confusion"),
    classes.LABELS: ("5% of labels wrong", "label_errors:too_many"),
    restated.RESTATED: (CLEAR, "risk_at_coverage"),
}


def _worst(counts, kinds):
    """The highest rate of any of these kinds in any population, with both."""
    cells = ((tally.wrong(kind), kind, name) for name, tally in counts.items() for kind in kinds)
    return max(cells, key=lambda cell: (cell[0].missed, cell[0].value))


def _overall(counts, kind):
    """Over the populations in which the kind asserted something."""
    rates = [tally.wrong(kind).value for tally in counts.values() if tally.asserted[kind]]
    return sum(rates) / max(len(rates), 1)


def by_topic(counts):
    kinds = defaultdict(list)
    for kind, judge in JUDGES.items():
        kinds[judge.topic].append(kind)
    for topic, (name, *said) in POWER.items():
        rate = _worst(counts, kinds[topic])[0]
        power = sum(counts[name].share(outcome).value for outcome in said) if name in counts else None
        yield {
            "claim": topic,
            "false, on average": f"{max(_overall(counts, kind) for kind in kinds[topic]):.1%}",
            "at worst": f"{rate} ({rate.interval[0]:.0%} to {rate.interval[1]:.0%})",
            "power": "not run" if power is None else f"{power:.0%}",
            "power measured on": name,
        }


def by_kind(counts):
    for kind, judge in JUDGES.items():
        rate, _, name = _worst(counts, [kind])
        yield {
            "kind": f"`{kind}`",
            "topic": judge.topic,
            "made": sum(tally.made[kind] for tally in counts.values()),
            "asserted": sum(tally.asserted[kind] for tally in counts.values()),
            "false": sum(tally.false[kind] for tally in counts.values()),
            "at worst": rate,
            "in": name if rate.value else "",
        }


def of_population(name, counts):
    rate, kind, _ = _worst({name: counts}, JUDGES)
    return {
        "population": name,
        "wrong model": counts.share("wrong model", at_most=0.05),
        "proven, no hold": counts.share("proven", at_least=0.9 if name in MUST_BE_PROVEN else None),
        "wrong for now": counts.share("wrong for now"),
        "own interval misses": counts.share("own interval misses", at_most=0.06),
        "false on page one": counts.share("false on page one"),
        "worst kind": f"`{kind}`" if rate.value else "",
        "its rate": rate,
    }


def of_fields(counts):
    """The populations of three or more models."""
    for name, tally in counts.items():
        if tally.made["contenders"]:
            yield {
                "population": name,
                "proven best, or replaces production": tally.share(
                    "proven best or replaces", at_most=0.06 if name in EQUAL_FIELDS else None
                ),
                "the best is a contender": tally.share("best is a contender", at_least=0.94),
            }


def of_policies(counts):
    for name, tally in counts.items():
        if tally.outcomes["has a policy"]:
            missed = (tally.share(f"{kind} missed", at_most=0.06) for kind in ("accuracy", "precision", "rejection"))
            yield {
                "population": name,
                "gain claimed": tally.share("gain claimed"),
                "claimed, and none": tally.share("false gain", at_most=0.06),
                "interval misses the gain": tally.share("gain outside", at_most=0.07),
                "a promise is missed": max(missed, key=lambda rate: rate.value),
            }


def headline(counts):
    rows = [of_population(name, tally) for name, tally in counts.items()]
    for column, measure in (
        ("wrong model", "a wrong model is called proven, or released"),
        ("false on page one", "page one holds any false claim"),
    ):
        worst = max(rows, key=lambda row: row[column].value)
        average = sum(row[column].value for row in rows) / len(rows)
        yield {
            "memos in which": measure,
            "on average": f"{average:.1%}",
            "at worst": worst[column],
            "in": worst["population"],
        }
