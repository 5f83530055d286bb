"""The release check: may the candidate replace the other model? Lack of evidence is a no."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from reportgen.decision.unread import at_best
from reportgen.diagnostics.pair.gaps import Comparison, Gap, deciding_comparison
from reportgen.diagnostics.pair.slice_tests import Side, testable_sides
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Pair
from reportgen.record import Record
from reportgen.spec.settings import Check
from reportgen.stats.means import holm, mean


class Clause(Record):
    """`lead` is the candidate's. It passes when `worst` is above `needed`; `shortfall` is what it lacks."""

    kind: Literal["health", "no_worse", "better", "class", "slice", "slice_worse", "unread", "test"]
    name: str | None = None
    axis: str | None = None
    passed: bool
    lead: float | None = None
    worst: float | None = None
    needed: float | None = None
    shortfall: float | None = None


class Release(Record):
    candidate: str
    rule: Literal["no_worse", "better"]
    passed: bool
    clauses: list[Clause]


def check_release(results: Results, check: Check, held: Iterable[Clause] = ()) -> Release:
    """`held` are the failed clauses that stand for what already holds the candidate."""
    clauses = [Clause(kind="health", name=name, passed=False) for name in results.pair.broken]
    clauses = clauses or list(_clauses(results.of(deciding_comparison), results.of(testable_sides), check))
    if all(each.passed for each in clauses):
        unread = [
            Clause(kind="unread", name=name, passed=False)
            for name, best in results.of(at_best).items()
            if name != check.candidate
            and not all(each.passed for each in _clauses(best, results.of(testable_sides), check))
        ]
        clauses += dict.fromkeys([*held, *unread])
    return Release(
        candidate=check.candidate, rule=check.rule, passed=all(each.passed for each in clauses), clauses=clauses
    )


def _clauses(deciding: Comparison, testable: Mapping[str, list[Side]], check: Check) -> Iterator[Clause]:
    evidence, pair = deciding.evidence, deciding.pair
    candidate, margin = check.candidate, evidence.settings.decision.margin

    def clause(gap: Gap, worst: float | None, needed: float, **about: object) -> Clause:
        passed = worst is not None and worst > needed
        shortfall = None if passed or worst is None else needed - worst
        return Clause(passed=passed, lead=gap.lead(candidate), worst=worst, needed=needed, shortfall=shortfall, **about)

    gap = deciding.gap
    yield clause(gap, gap.worst_lead(candidate), -margin, kind="no_worse")
    if check.rule == "better":
        yield clause(gap, ci[0] if (ci := gap.lead_ci(candidate)) else None, 0.0, kind="better")
    for each in check.protect:
        rows = evidence.rows_of(label=each.label, axis=each.axis, slice=each.slice)
        part = Comparison(evidence, pair, "accuracy", rows).measure("protect")
        kind = "slice" if each.axis else "class"
        yield clause(
            part, part.worst_lead(candidate), -margin, kind=kind, name=each.label or each.slice, axis=each.axis
        )
    yield from _slices_shown_worse(evidence, pair, [side for own in testable.values() for side in own], candidate)


def _slices_shown_worse(evidence: Evidence, pair: Pair, sides: Sequence[Side], candidate: str) -> Iterator[Clause]:
    """A loss that the rule allows over all rows, or that the metric trades away, is allowed in a slice too."""
    lead, margin = pair.lead_of(candidate), evidence.settings.decision.margin
    overall = 0.0 if evidence.settings.decision.metric == "accuracy" else min(float(lead.mean()), 0.0)
    leads = [mean(lead[side.inside], evidence.groups[side.inside]) for side in sides]
    p_values = holm([each.p / 2 if each.value < 0 else 1.0 for each in leads])
    for side, each, p in zip(sides, leads, p_values, strict=True):
        if p < pair.level and each.value < (needed := overall - margin):
            yield Clause(
                kind="slice_worse",
                name=side.slice,
                axis=side.axis.name,
                passed=False,
                lead=each.value,
                needed=needed,
                shortfall=needed - each.value,
            )
