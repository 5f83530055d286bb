"""The release check: may the candidate replace the other model? Lack of evidence is a no."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from reportgen.decision.findings import Finding
from reportgen.decision.unparsed import if_unparsed_correct
from reportgen.diagnostics.comparison import Comparison, deciding_comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.pair.noise_floor import rounded_up
from reportgen.diagnostics.pair.slice_tests import SliceVsRest, testable_slices
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Pair
from reportgen.record import Interval, Record, other_of
from reportgen.spec.settings import Check
from reportgen.stats.means import ALPHA, critical_z, holm
from reportgen.stats.permutation import UNSEEN_ROWS

# The standard errors by which a true lead must clear the bar to be shown with 80% power: 1.96 + 0.84.
_Z_FOR_POWER = 2.8


class CheckClause(Record):
    """One condition of the check. It passes when `worst`, the lower bound of the candidate's `lead`, is above `needed`.

    `shortfall` is what it lacks. `rows_needed` could show a class or slice to be safe where its `rows` cannot. A clause
    of the kind "held" names a blocker.
    One of the kind "health" names a broken model, and one of the kind "unread" a model with unparsed replies.
    """

    kind: Literal["health", "no_worse", "better", "class", "slice", "slice_worse", "unread", "held"]
    name: str | None = None
    axis: str | None = None
    passed: bool
    lead: float | None = None
    worst: float | None = None
    needed: float | None = None
    shortfall: float | None = None
    rows: int | None = None
    rows_needed: int | None = None

    @property
    def span(self) -> Interval | None:
        """The margin as an interval, if it is under 0.002. It only makes the memo show more digits."""
        return (self.needed, -self.needed) if self.needed and self.needed > -0.002 else None


class ReleaseCheck(Record):
    """Of three or more models, the candidate is checked `against` one."""

    candidate: str
    against: str | None = None
    rule: Literal["no_worse", "better"]
    passed: bool
    clauses: list[CheckClause]

    @property
    def worst(self) -> CheckClause | None:
        """The failed clause on which the candidate trails most, after any that has no figures."""
        failed = (clause for clause in self.clauses if not clause.passed)
        return min(failed, key=lambda clause: (clause.needed is not None, clause.lead or 0), default=None)


def check_release(results: Results, check: Check, blockers: Iterable[Finding] = ()) -> ReleaseCheck:
    """`blockers` are the findings that stand against the candidate."""
    clauses = [CheckClause(kind="health", name=name, passed=False) for name in results.pair.broken]
    clauses = clauses or list(_clauses(results.of(deciding_comparison), results.of(testable_slices), check))
    blocked = [
        CheckClause(kind="unread", name=finding.model, passed=False)
        if finding.kind == "unread_answers"
        else CheckClause(kind="held", name=finding.kind, passed=False)
        for finding in blockers
    ]
    if all(clause.passed for clause in clauses):
        blocked += [
            CheckClause(kind="unread", name=name, passed=False)
            for name, best in results.of(if_unparsed_correct).items()
            if name != check.candidate
            and not all(clause.passed for clause in _clauses(best, results.of(testable_slices), check))
        ]
    clauses += dict.fromkeys(blocked)
    against = other_of(results.pair.names, check.candidate) if len(results.evidence.models) > 2 else None
    return ReleaseCheck(
        candidate=check.candidate,
        against=against,
        rule=check.rule,
        passed=all(clause.passed for clause in clauses),
        clauses=clauses,
    )


def _clauses(deciding: Comparison, testable: Mapping[str, list[SliceVsRest]], check: Check) -> Iterator[CheckClause]:
    evidence, pair = deciding.evidence, deciding.pair
    candidate, margin = check.candidate, deciding.gap.margin

    def clause(gap: ScoreGap, worst: float | None, needed: float, **about: object) -> CheckClause:
        passed = worst is not None and worst > needed
        shortfall = None if passed or worst is None else needed - worst
        return CheckClause(
            passed=passed, lead=gap.lead(candidate), worst=worst, needed=needed, shortfall=shortfall, **about
        )

    if pair.alone:
        return
    gap = deciding.gap
    yield clause(gap, gap.worst_lead(candidate), -margin, kind="no_worse")
    # Classes and slices are judged by accuracy.
    margin = margin if deciding.definition.unit.in_points else deciding.by("accuracy").untested().margin
    if check.rule == "better":
        yield clause(gap, ci[0] if (ci := gap.lead_ci(candidate)) else None, 0.0, kind="better")
    for protected in check.protect:
        rows = evidence.rows_of(label=protected.label, axis=protected.axis, slice=protected.slice)
        comparison = Comparison(evidence, pair, "accuracy", rows)
        part, allowed = comparison.test("protect"), max(margin, comparison.nominal_margin())
        about = {
            "kind": "slice" if protected.axis else "class",
            "name": protected.label or protected.slice,
            "axis": protected.axis,
        }
        needed = _rows_to_pass(part, candidate, allowed)
        yield clause(part, part.worst_lead(candidate), -allowed, **about, rows=len(rows), rows_needed=needed)
    yield from _slices_shown_worse(
        evidence, pair, [side for of_axis in testable.values() for side in of_axis], candidate, margin
    )


def _rows_to_pass(part: ScoreGap, candidate: str, allowed: float) -> int | None:
    """The rows with which a candidate that equals the other model would pass with a power of 80% or more."""
    if part.winner not in (None, candidate) or ((worst := part.worst_lead(candidate)) is not None and worst > -allowed):
        return None
    # The rows on which the models differ follow from the interval's width, less its rule-of-three allowance.
    differing = max(((part.half_width or 0) * part.rows) ** 2 - UNSEEN_ROWS**2, 0) / critical_z(ALPHA) ** 2
    # They may happen to agree on the few rows seen, so take an upper Poisson bound of that count.
    variance = min((differing**0.5 + 1) ** 2 / max(part.rows, 1), 1)
    # The estimate is rough, so the advice is to double the rows at least.
    return rounded_up(max(_Z_FOR_POWER**2 * variance / allowed**2 + UNSEEN_ROWS / allowed, 2 * part.rows))


def _slices_shown_worse(
    evidence: Evidence, pair: Pair, slices: Sequence[SliceVsRest], candidate: str, margin: float
) -> Iterator[CheckClause]:
    """A failed clause for each slice on which the candidate is shown to be worse, after Holm's correction.

    A loss that the rule allows over all rows, or that the metric trades away, is allowed in a slice too.
    """
    overall = (
        0.0 if evidence.settings.decision.metric == "accuracy" else min(float(pair.lead_of(candidate).mean()), 0.0)
    )
    leads = [side.accuracy_gap.lead(candidate) or 0.0 for side in slices]
    one_sided = [side.accuracy_gap.p_value / 2 if lead < 0 else 1.0 for side, lead in zip(slices, leads, strict=True)]
    for side, lead, p in zip(slices, leads, holm(one_sided), strict=True):
        if p < pair.alpha and lead < (needed := overall - margin):
            yield CheckClause(
                kind="slice_worse",
                name=side.slice,
                axis=side.axis.name,
                passed=False,
                lead=lead,
                needed=needed,
                shortfall=needed - lead,
            )
