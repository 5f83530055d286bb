"""The release gate: may the candidate replace the other model? Lack of evidence is a no."""

from collections.abc import Iterator, Sequence
from typing import Literal

from reportgen.decision.unread import at_best
from reportgen.diagnostics.gaps import Comparison, Gap, deciding_comparison
from reportgen.diagnostics.slice_tests import Split
from reportgen.evidence import Evidence
from reportgen.record import Record
from reportgen.spec.settings import Check
from reportgen.stats.means import ALPHA, holm, mean


class Clause(Record):
    """`lead` is the candidate's. It passes when `worst` is above `needed`; `shortfall` is what it lacks."""

    kind: Literal["health", "no_worse", "better", "class", "slice", "slice_worse", "unread"]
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


def check_release(evidence: Evidence, check: Check, unread: Sequence[str] = ()) -> Release:
    """`unread` are the models whose unread answers already hold the candidate."""
    clauses = [Clause(kind="health", name=name, passed=False) for name in evidence.broken] or list(
        _clauses(evidence, check)
    )
    if all(each.passed for each in clauses):
        rivals = ((name, best) for name, best in at_best(evidence) if name != check.candidate)
        unread = [*unread, *(name for name, best in rivals if not all(each.passed for each in _clauses(best, check)))]
        clauses += [Clause(kind="unread", name=name, passed=False) for name in dict.fromkeys(unread)]
    return Release(
        candidate=check.candidate,
        rule=check.rule,
        passed=all(each.passed for each in clauses),
        clauses=clauses,
    )


def _clauses(evidence: Evidence, check: Check) -> Iterator[Clause]:
    candidate, margin = check.candidate, evidence.settings.decision.margin

    def clause(gap: Gap, worst: float | None, needed: float, **about: object) -> Clause:
        passed = worst is not None and worst > needed
        shortfall = None if passed or worst is None else needed - worst
        return Clause(passed=passed, lead=gap.lead(candidate), worst=worst, needed=needed, shortfall=shortfall, **about)

    gap = deciding_comparison(evidence).measure("gap")
    yield clause(gap, gap.worst_lead(candidate), -margin, kind="no_worse")
    if check.rule == "better":
        yield clause(gap, ci[0] if (ci := gap.lead_ci(candidate)) else None, 0.0, kind="better")
    for each in check.protect:
        rows = evidence.rows_of(label=each.label, axis=each.axis, slice=each.slice)
        part = Comparison(evidence, "accuracy", rows).measure("protect")
        kind = "slice" if each.axis else "class"
        yield clause(
            part,
            part.worst_lead(candidate),
            -margin,
            kind=kind,
            name=each.label or each.slice,
            axis=each.axis,
        )
    yield from _slices_shown_worse(evidence, candidate, margin)


def _slices_shown_worse(evidence: Evidence, candidate: str, margin: float) -> Iterator[Clause]:
    """A loss that the rule allows over all rows, or that the metric trades away, is allowed in a slice too."""
    lead = evidence.lead * (1 if candidate == evidence.names[1] else -1)
    overall = 0.0 if evidence.settings.decision.metric == "accuracy" else min(float(lead.mean()), 0.0)
    splits = [
        split for axis in evidence.axes for name in axis.slices if (split := Split(evidence, axis, name)).testable
    ]
    leads = [mean(lead[split.inside], evidence.groups[split.inside]) for split in splits]
    p_values = holm([each.p / 2 if each.value < 0 else 1.0 for each in leads])
    for split, each, p in zip(splits, leads, p_values, strict=True):
        if p < ALPHA and each.value < (needed := overall - margin):
            yield Clause(
                kind="slice_worse",
                name=split.slice,
                axis=split.axis.name,
                passed=False,
                lead=each.value,
                needed=needed,
                shortfall=needed - each.value,
            )
