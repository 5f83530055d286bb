"""Build the memos of one population, and count their claims."""

import os
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.publish import SHARED
from benchmarks.verdicts.memos.judges import JUDGES, Case, decision, gaps, policy
from benchmarks.verdicts.memos.judges.case import holds
from benchmarks.verdicts.memos.real import REAL
from benchmarks.verdicts.memos.simulated import SIMULATED
from benchmarks.verdicts.memos.truth import Truth
from benchmarks.verdicts.rates import Rate, seeded

POPULATIONS = SIMULATED | (REAL if SHARED.is_dir() else {})
# The other claims are about the rows as they are counted, and a population with weights does not judge them.
_WEIGHTED = (gaps.INTERVAL, gaps.WINNER, decision.REQUIREMENT, policy.GAIN, policy.PROMISE, policy.CUTS)


@dataclass
class Counts:
    """By kind, the claims that were `made`, that `assert` something, and that were `false`.

    `said` counts the memos with a true claim of a kind, or of "kind:verdict". `outcomes` count whole memos.
    """

    memos: int = 0
    made: Counter = field(default_factory=Counter)
    asserted: Counter = field(default_factory=Counter)
    false: Counter = field(default_factory=Counter)
    said: Counter = field(default_factory=Counter)
    outcomes: Counter = field(default_factory=Counter)

    def wrong(self, kind):
        """False claims for each memo or, where a memo makes several of the kind, for each claim."""
        return Rate.of(self.false[kind], max(self.memos, self.asserted[kind]), at_most=0.06)

    def share(self, outcome, **target):
        return Rate.of((self.outcomes + self.said)[outcome], self.memos, **target)

    def add(self, case):
        # A finding that both page one and section 5 give is one claim.
        claims = {claim.model_dump_json(exclude={"place", "condition"}): claim for claim in case.memo.claims[::-1]}
        if case.truth.population.weights is not None:
            claims = {key: stated for key, stated in claims.items() if JUDGES[stated.kind].topic in _WEIGHTED}
        judged = [(claim, JUDGES[claim.kind].is_true(claim, case)) for claim in claims.values()]
        false = [claim for claim, is_true in judged if is_true is not None and not is_true]
        self.memos += 1
        self.made.update(claim.kind for claim, _ in judged)
        self.asserted.update(claim.kind for claim, is_true in judged if is_true is not None)
        self.false.update(claim.kind for claim in false)
        self.said.update(
            {key for claim, true in judged if true for key in (claim.kind, f"{claim.kind}:{claim.verdict}")}
        )
        self.outcomes.update(name for name, happened in _outcomes(case, false).items() if happened)


def _outcomes(case, false):
    recommendation, check, last = case.memo.recommendation, case.memo.check, case.truth.names[-1]
    proven = recommendation.model is not None and recommendation.basis == "proven"
    told = any(claim.kind == "release" for claim in case.memo.claims)
    released = [recommendation.model] * (proven or told) + (
        [check.candidate] if check and check.passed and not check.against else []
    )
    not_better = proven and recommendation.rule == "proven_gap" and case.truth.lead(recommendation.model) < 0
    names = case.truth.population.names
    production = next((name for name in names if case.declared(name).get("in_production")), None)
    best = max(names, key=lambda name: round(case.truth.score(name), 9))
    result = case.memo.remedies
    return {
        "has a policy": bool(result),
        "gain claimed": result and result.gains,
        "false gain": result and result.gains and case.policy.gain <= 0,
        "gain outside": result and result.ci and not holds(result.ci, case.policy.gain),
        **{f"{kind} promised": True for kind in (case.policy.kept if result else ())},
        **{f"{kind} missed": not kept for kind, kept in (case.policy.kept.items() if result else ())},
        "wrong model": not_better or any(map(case.is_wrong, released)),
        "false on page one": any(claim.place.startswith("summary.") for claim in false),
        "proven": proven and not recommendation.hold and not not_better and not case.is_wrong(recommendation.model),
        "own interval misses": case.truth.population.weights is None
        and not holds(case.memo.models[last].accuracy_ci, case.truth.accuracy(last)),
        "proven best or replaces": (proven and recommendation.rule == "proven_gap")
        or (bool(production) and recommendation.model != production),
        "best is a contender": any(ranked.model == best and ranked.contender for ranked in case.memo.ranking),
        "wrong for now": recommendation.model is not None
        and not (proven or recommendation.hold)
        and case.is_wrong(recommendation.model),
    }


def measure(name, samples, rng):
    population, counts = POPULATIONS[name](), Counts()
    truth = Truth(population)
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, REPORTGEN_CACHE=cache):
        for _ in range(samples):
            with tempfile.TemporaryDirectory() as folder:
                counts.add(Case.of(*population.memo(Path(folder), rng), truth, rng))
    return counts


def measure_seeded(samples, seed, name):
    with threadpool_limits(1):
        return measure(name, samples, seeded(seed, name))
