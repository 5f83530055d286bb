"""The gap between the models, and the advice on settling it."""

from collections import Counter, defaultdict
from functools import cache, partial

import numpy as np
from scipy import special

from benchmarks.verdicts import worlds
from benchmarks.verdicts.memos.judges.case import holds, judges
from benchmarks.verdicts.memos.population import evidence_of
from reportgen.diagnostics.pair.settling import INTERIM_ANALYSES, fit_label_model, pool_of
from reportgen.stats.interim import critical_value
from reportgen.stats.metrics import METRICS

WINNER, EQUAL, INTERVAL = "one model is better", "the two are equally good", "the gap's interval"
SIZE, TRIGGER = "how many more rows to label", "when to switch"
RECIPE = "one recipe is better"
# Advice on a size is followed this many times, and has to work four times in five.
_TRIALS = 40
_TRIED = defaultdict(dict)


@judges(WINNER, "proven_gap", "gap_size")
def is_ahead(claim, case):
    lead = case.truth.lead(claim.model)
    return lead > 0 and (claim.verdict != "under_margin" or lead < case.memo.decision.margin)


@judges(EQUAL, "under_margin")
def under_margin(claim, case):
    return case.truth.lead(claim.model) < claim["margin"]


@judges(EQUAL, "replace_production")
def replace_production(claim, case):
    return case.truth.lead(claim.model) > -case.memo.decision.margin


@judges(EQUAL, "tie_break")
def tie_break(claim, case):
    said = [abs(case.truth.lead(claim.model)) < case.memo.decision.margin] if claim.verdict == "equivalent" else []
    said += [case.is_usable(claim.model)] if claim.reason == "meets_requirements" else []
    return all(said) if said else None


@judges(INTERVAL, "gap", "gap_verdict", "gap_bearing")
def interval(claim, case):
    """Its verdict follows from the interval, so it is true whenever that is."""
    noise = case.memo.noise_floor
    return None if noise.ci is None else holds(noise.ci, case.truth.lead(case.truth.names[1]))


@judges(INTERVAL, "gap_bound")
def gap_bound(claim, case):
    if claim.verdict == "different":
        return case.truth.lead(claim.model) >= claim["bound"]
    return abs(case.truth.lead(case.truth.names[1])) <= claim["bound"]


@judges(INTERVAL, "guesses_rare_classes")
def guesses_rare_classes(claim, case):
    """It gives the less frequent half of the classes more of its answers than the other model does."""
    truth = case.truth
    true, _, predictions = truth.by_class(truth.predicted(claim.model))
    rare = (true > 0) & (true <= np.median(true[true > 0]))
    return predictions[rare].sum() > truth.by_class(truth.predicted(case.truth.other(claim.model)))[2][rare].sum()


@judges(RECIPE, "recipe_verdict")
def recipe_verdict(claim, case):
    return claim["ci"] and holds(
        claim["ci"], case.truth.recipe(case.truth.names[1]) - case.truth.recipe(case.truth.names[0])
    )


@judges(RECIPE, "retraining")
def retraining(claim, case):
    """Some run of the other recipe beats some run of the chosen one, or comes within the margin."""
    truth, chosen = case.truth, case.memo.recommendation.model
    scores = dict(zip(case.truth.names, _scores_of_runs(truth), strict=True))
    return min(scores[chosen]) < max(scores[case.truth.other(chosen)]) + truth.margin


@cache
def _scores_of_runs(truth):
    return [[truth.score_of(run.argmax(1), truth.metric) for run in runs] for runs in truth.population.runs]


@judges(TRIGGER, "if_rival_leads", "if_lead_shrinks")
def trigger(claim, case):
    """Follow it once: on a new test, the model that passes the stated lead is truly ahead."""
    if not claim["lead"]:
        return None
    truth, rows = case.truth, case.truth.population.draw(case.rng)[0]
    name = claim.model if claim.kind == "if_lead_shrinks" else case.truth.other(claim.model)
    if METRICS[truth.metric].reads == "ranking" and len(np.unique(truth.truth[rows])) < 2:
        return None
    seen = truth.score_on(name, truth.metric, rows) - truth.score_on(case.truth.other(name), truth.metric, rows)
    return seen <= claim["lead"] or truth.lead(name) > 0


@judges(SIZE, "rows_needed", "label_more")
def size_settles_it(claim, case):
    if claim.verdict is None:
        return None
    truth, population = case.truth, case.truth.population
    if claim.reason == "gap_seen" and abs(truth.lead(case.truth.names[1])) < abs(case.memo.noise_floor.gap):
        return None
    growth = claim["groups"] / case.memo.data.groups
    return _chosen_rows_settle(claim, truth) and _works_at(
        partial(_settles, truth), growth * population.size, (truth, truth.names if len(population.names) == 2 else None)
    )


def _chosen_rows_settle(claim, truth):
    """A first look at so many, from a pool of that size, gives a verdict four times in five: by the normal law."""
    if not claim["chosen"]:
        return True
    random, chosen = _label_variances(truth, truth.names)
    spread, gap = (chosen / claim["chosen"] + random / claim["pool"]) ** 0.5, abs(truth.lead(truth.names[1]))
    reach, seen = critical_value([1], INTERIM_ANALYSES) * spread, gap + spread * special.ndtri(np.arange(1, 200) / 200)
    return np.mean((abs(seen) > reach) | (abs(seen) + reach < truth.margin)) >= 0.8


@cache
def _label_variances(truth, names):
    rng = np.random.default_rng(0)
    evidence = evidence_of(truth.population, rng.integers(len(truth.truth), size=30_000), rng, names)
    comparison = worlds.comparing(evidence, truth.metric, positive=truth.positive)
    return pool_of(comparison, fit_label_model(comparison)).variances(evidence.truth)


@judges(SIZE, "settle_check")
def settle_check(claim, case):
    """A candidate that is as good on that class or slice passes there, with that many rows of it."""
    truth, name, clause = case.truth, claim.model, case.memo.check.clauses[claim.index]
    if not claim["needed"] or truth.accuracy_lead(name, truth.part(clause)) < 0:
        return None
    passes = partial(_passes, truth, name, clause)
    return _works_at(passes, claim["needed"], (truth, clause.axis, clause.name))


@judges(SIZE, "settle_requirement")
def settle_requirement(claim, case):
    """It names no size, and is true if a requirement is indeed open."""
    return any(not requirement.certain for requirement in case.memo.recommendation.requirements[claim.model])


def _works_at(works, size, advice):
    """What works with fewer rows works with more, so sizes are rounded down to a few, and each is tried once."""
    size, tried = int(2 ** (np.floor(4 * np.log2(size)) / 4)), _TRIED[advice]
    if size not in tried and not any(worked for index, worked in tried.items() if index < size):
        rng = np.random.default_rng(size)
        tried[size] = _four_in_five(works(size, rng) for _ in range(_TRIALS))
    return tried.get(size, True)


def _four_in_five(trials):
    """Stops once the remaining trials cannot change the answer."""
    seen = Counter()
    for worked in trials:
        seen[bool(worked)] += 1
        if seen[True] >= 0.8 * _TRIALS or seen[False] > 0.2 * _TRIALS:
            break
    return seen[True] >= 0.8 * _TRIALS


def _settles(truth, size, rng):
    return _gap(truth, *truth.population.draw(rng, size), truth.metric, rng).verdict in ("different", "equivalent")


def _passes(truth, name, clause, size, rng):
    gap = _gap(truth, rng.choice(np.flatnonzero(truth.part(clause)), size), None, "accuracy", rng)
    return gap.ci is not None and gap.worst_lead(name) > -truth.margin


def _gap(truth, rows, groups, metric, rng):
    """The product's verdict on these rows, without the rest of a memo."""
    classes = max(len(truth.population.labels), truth.truth.max() + 1)
    models = [
        worlds.scoring(name, truth.outputs[name][rows])
        if METRICS[metric].reads == "ranking"
        else worlds.answering(name, truth.predicted(name)[rows] % (classes + 1), classes)
        for name in truth.names
    ]
    spec = truth.population.spec
    settings = worlds.Settings(decision=spec.get("decision", {}), gate=spec.get("gate", {}))
    evidence = worlds.evidence(truth.truth[rows], models, classes, rng, groups=groups, settings=settings)
    return worlds.comparing(evidence, metric, positive=truth.positive).gap
