"""Does the comparison change from one kind of row to another?"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.gap import GapReason
from reportgen.diagnostics.pair.discovery import DiscoveredSlice, Discovery, SliceSearch, discover
from reportgen.diagnostics.pair.slice_tests import (
    MIN_SLICE,
    AxisTest,
    Signal,
    SliceVsRest,
    WeakSpot,
    examine_axes,
    explain,
    has_many_slices,
    models_behind,
    open_difference_of,
    testable_slices,
    weak_spots,
)
from reportgen.evidence import Axis, Evidence, Pair
from reportgen.evidence.rows import AxisKind
from reportgen.record import Interval, Record
from reportgen.stats.means import proportion_ci

# Among very many slices, macro F1 gets an interval on this many of each axis: those that the memo shows.
_SHOWN = 12
# Two axes are nearly the same split from this value of Cramér's V.
_SAME_SPLIT = 0.6


# The order of a JSON object's keys does not survive every program that saves it again.
_IN_ORDER = AfterValidator(lambda parts: dict(sorted(parts.items(), key=lambda item: item[1].position)))


class Slice(Record):
    """`gap` and `ci` are macro F1's. `behind` names a model that is shown to be less accurate here.

    `accuracy` is every model's. A model alone has no gaps, and `own_ci` is the interval of its accuracy.
    """

    position: int
    n: int
    macro_f1: dict[str, float | None]
    gap: float | None
    ci: Interval | None
    reason: GapReason | None
    accuracy: dict[str, float | None]
    accuracy_gap: float | None
    accuracy_ci: Interval | None
    own_ci: Interval | None = None
    tested: bool
    behind: str | None = None


class AxisResult(Record):
    """`open_difference` is the largest difference in accuracy gap between slices that the rows allow.

    For a model alone it is about its accuracy, and a signal is a weak slice.
    """

    position: int
    kind: AxisKind
    cuts: list[float]
    slices: Annotated[dict[str, Slice], _IN_ORDER]
    verdict: Literal["signal", "null", "inconclusive", "not_testable"]
    reason: Literal["no_texts", "no_tokenizer", "one_slice", "too_few_rows", "broken_model"] | None = None
    p: float | None = None
    signal: Signal | None = None
    open_difference: float | None = None
    widest_gap: float | None = None
    weak: list[WeakSpot] = []
    same_split_as: list[str] = []

    def largest(self, most: int) -> dict[str, Slice]:
        """The largest slices and the one with the signal, in the axis's own order."""
        kept = {*sorted(self.slices, key=lambda name: -self.slices[name].n)[:most], self.signal and self.signal.slice}
        return {name: part for name, part in self.slices.items() if name in kept}


class Where(Record):
    axis: str
    slice: str


class Slices(Record):
    """Of three or more models, `extremes` are the tested slices with each one's lowest and highest accuracy."""

    axes: Annotated[dict[str, AxisResult], _IN_ORDER]
    least_rows: int
    null_within: float
    discovered: list[DiscoveredSlice]
    search: SliceSearch
    extremes: dict[str, tuple[Where, Where]] = {}

    @property
    def tested(self) -> dict[str, AxisResult]:
        """The axes that were tested, those with a signal first."""
        axes = [(name, axis) for name, axis in self.axes.items() if axis.verdict != "not_testable"]
        return dict(sorted(axes, key=lambda item: item[1].verdict != "signal"))

    @property
    def open_difference(self) -> float | None:
        return max((axis.open_difference for axis in self.axes.values() if axis.open_difference), default=None)


@about("pair", testable=testable_slices, searched=discover)
def diagnose(evidence: Evidence, pair: Pair, testable: Mapping[str, list[SliceVsRest]], searched: Discovery) -> Slices:
    tests = {} if pair.alone else examine_axes(testable)
    sides = [side for of_axis in testable.values() for side in of_axis]
    weak, behind = weak_spots(evidence, pair, sides), models_behind(pair, sides)
    axes, is_many = {}, has_many_slices(evidence)
    for position, axis in enumerate(evidence.axes):
        axis_sides, spots = testable.get(axis.name, []), [spot for name, spot in weak if name == axis.name]
        tested, test, sizes = {side.slice: side for side in axis_sides}, tests.get(axis.name), np.bincount(axis.member)
        shown = {axis.slices[index] for index in np.argsort(-sizes, kind="stable")[: _SHOWN if is_many else None]}
        shown |= {test.side.slice} if test and test.signal else set()
        slices = {
            name: _measure(
                tested.get(name) or SliceVsRest(evidence, pair, axis, name),
                is_shown=name in shown,
                position=index,
                tested=name in tested,
                behind=behind.get((axis.name, name)),
            )
            for index, name in enumerate(axis.slices[number] for number in np.flatnonzero(sizes))
        }
        axes[axis.name] = AxisResult(
            position=position,
            kind=axis.kind,
            cuts=list(axis.cuts),
            slices=slices,
            widest_gap=max((abs(part.gap or 0) for part in slices.values()), default=None),
            weak=spots,
            same_split_as=[other.name for other in evidence.axes if other is not axis and _same_split(axis, other)],
            **_verdict(evidence, pair, axis, len(slices), axis_sides, test)
            | ({"verdict": "signal", "open_difference": None} if pair.alone and spots else {}),
        )
    discovered, search = list(searched.slices), searched.search
    return Slices(
        axes=axes,
        least_rows=MIN_SLICE,
        null_within=evidence.settings.null_within,
        discovered=discovered,
        search=search,
        extremes={name: _extremes(axes, sides, name) for name in evidence.names}
        if sides and evidence.names[2:]
        else {},
    )


def _extremes(axes: Mapping[str, AxisResult], sides: Sequence[SliceVsRest], name: str) -> tuple[Where, Where]:
    ranked = sorted(sides, key=lambda side: axes[side.axis.name].slices[side.slice].accuracy[name] or 0)
    lowest, highest = (Where(axis=side.axis.name, slice=side.slice) for side in (ranked[0], ranked[-1]))
    return lowest, highest


def _measure(side: SliceVsRest, *, is_shown: bool, **known: Any) -> Slice:
    evidence, pair, rows = side.evidence, side.pair, side.inside
    f1 = side.comparison.test(f"slice {side.axis.name} {side.slice}", with_interval=is_shown)
    accuracy, truth = side.accuracy_gap, evidence.truth[rows]
    return Slice(
        n=len(rows),
        macro_f1=f1.scores,
        gap=f1.gap,
        ci=f1.ci,
        reason=f1.reason,
        accuracy={model.name: (model.predicted[rows] == truth).mean() for model in evidence.models},
        own_ci=proportion_ci(pair.first.predicted[rows] == truth, evidence.groups[rows]) if pair.alone else None,
        accuracy_gap=accuracy.gap,
        accuracy_ci=accuracy.ci,
        **known,
    )


def _verdict(
    evidence: Evidence, pair: Pair, axis: Axis, filled: int, sides: list[SliceVsRest], test: AxisTest | None
) -> dict:
    if not sides:
        reason = "broken_model" if pair.broken else "one_slice" if filled < 2 else "too_few_rows"
        return {"verdict": "not_testable", "reason": axis.reason or reason}
    if test and test.signal:
        return {"verdict": "signal", "p": test.p, "signal": explain(evidence, pair, test)}
    open_difference = open_difference_of(evidence, evidence.correct(pair.first) if pair.alone else pair.lead, sides)
    verdict = "null" if open_difference <= evidence.settings.null_within else "inconclusive"
    return {"verdict": verdict, "p": test and test.p, "open_difference": open_difference}


def _same_split(axis: Axis, other: Axis) -> bool:
    """Whether Cramér's V between the two axes is high."""
    if axis.reason or other.reason:
        return False
    width = len(other.slices)
    table = np.bincount(axis.member * width + other.member, minlength=len(axis.slices) * width).reshape(-1, width)
    table = table[table.any(axis=1)][:, table.any(axis=0)].astype(float)
    if min(table.shape) < 2 or len(axis.member) < 5 * table.size:
        return False
    dependence = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return bool(dependence / (min(table.shape) - 1) >= _SAME_SPLIT**2)


_DISCOVERED = Kind(
    "slices.discovered",
    "within_classes",
    "class_mix",
    rows=int,
    accuracy=float,
    elsewhere=float,
    difference=float,
    ci=Interval,
)
say = declare(
    "sentences/slices.j2",
    no_axis_tested=Kind("slices.answer"),
    axes_differ=Kind("slices.answer", "some", "all"),
    no_axis_differs=Kind("slices.answer", f1_gaps=Interval | None),
    difference_ruled_out=Kind("slices.answer", "every", "most", "some", bound=float),
    difference_open=Kind("slices.answer", "some", "all", bound=float | None),
    no_weak_slice=Kind("slices.answer", "some", "all", bound=float | None),
    search_changes_gap=Kind("slices.answer"),
    routing_advice=Kind("slices.advice", "declare_mix", "open", "not_by_these_axes", "no_routing"),
    axes_untested=Kind("slices.untested"),
    axis_without_signal=Kind("slices.result", "null", "inconclusive", bound=float | None),
    axis_signal=Kind(
        "slices.axis", "accuracy", "macro_f1", rows=int, gap=float, elsewhere=float, difference=float, ci=Interval
    ),
    class_mix=Kind("slices.axis", "explains", "does_not_explain", "unclear", within=float | None, ci=Interval),
    both_weak=Kind("slices.axis", first=float, second=float),
    weak_spot=Kind(("slices.axis", "slices.answer"), accuracy=float, accuracy_elsewhere=float, shortfall=float),
    same_split=Kind("slices.axis"),
    search_result=Kind("slices.search", "gap", "weak", "none"),
    discovered_gap=_DISCOVERED,
    discovered_weak=_DISCOVERED,
)


def claims(slices: Slices, pair: Sequence[str] | None, broken: Sequence[str]) -> Iterator[Claim]:
    tested, reasons = slices.tested, {name: axis.reason for name, axis in slices.axes.items() if axis.reason}
    first_reason = next(iter(reasons.values()), None)
    if not tested:
        yield say("no_axis_tested", reason=first_reason)
    elif pair is None:
        yield from _of_one_model(slices)
    else:
        yield from _answer(slices)
        for index, (name, axis) in enumerate(tested.items()):
            yield from _axis_claims(name, axis, list(tested)[:index])
    for reason in sorted(set(reasons.values())):
        if not broken and (tested or reason != first_reason):
            axes = [name for name in reasons if reasons[name] == reason]
            yield say("axes_untested", reason=reason, names=axes)
    if not slices.search.reason:
        yield from _search_claims(slices.discovered)


def _of_one_model(slices: Slices) -> Iterator[Claim]:
    for name, axis in slices.tested.items():
        yield from (say("weak_spot", place="slices.answer", axis=name, **dict(spot)) for spot in axis.weak)
    if even := [name for name, axis in slices.tested.items() if not axis.weak]:
        yield say(
            "no_weak_slice", "all" if even == list(slices.tested) else "some", names=even, bound=slices.open_difference
        )


def _answer(slices: Slices) -> Iterator[Claim]:
    signal, null, unsettled = (
        [name for name, axis in slices.axes.items() if axis.verdict == verdict]
        for verdict in ("signal", "null", "inconclusive")
    )
    if signal:
        yield say("axes_differ", "some" if null or unsettled else "all", names=signal)
        yield say("routing_advice", "declare_mix")
        return
    tested = [part for axis in slices.tested.values() for part in axis.slices.values() if part.tested]
    gaps = [part.gap for part in tested if part.gap is not None]
    yield say("no_axis_differs", f1_gaps=(min(gaps), max(gaps)) if gaps else None)
    if null:
        extent = "every" if not unsettled else "most" if len(null) > len(unsettled) else "some"
        yield say(
            "difference_ruled_out",
            extent,
            names=null,
            bound=max(slices.axes[name].open_difference or 0 for name in null),
        )
    if unsettled:
        yield say("difference_open", "some" if null else "all", names=unsettled, bound=slices.open_difference)
    yield say(
        "routing_advice",
        "open" if not null else "not_by_these_axes" if slices.discovered or unsettled else "no_routing",
    )


def _axis_claims(name: str, axis: AxisResult, earlier: Sequence[str]) -> Iterator[Claim]:
    on_axis = partial(say, axis=name)
    if signal := axis.signal:
        part, say_there = axis.slices[signal.slice], partial(on_axis, slice=signal.slice, ci=signal.ci)
        gaps = {"gap": part.accuracy_gap, "elsewhere": signal.accuracy_gap_elsewhere, "difference": signal.difference}
        yield say_there("axis_signal", signal.metric, model=signal.favours, rows=part.n, **gaps)
        yield say_there("class_mix", signal.class_mix, names=signal.carried_by, within=signal.difference_within_classes)
    else:
        yield on_axis("axis_without_signal", axis.verdict, bound=axis.open_difference)
    if len(axis.weak) == 2 and len({spot.slice for spot in axis.weak}) == 1:
        one, other = axis.weak
        yield on_axis(
            "both_weak", slice=one.slice, names=[one.model, other.model], first=one.accuracy, second=other.accuracy
        )
    else:
        yield from (on_axis("weak_spot", **dict(spot)) for spot in axis.weak)
    if same_as := [same_split_a for same_split_a in axis.same_split_as if same_split_a in earlier]:
        yield on_axis("same_split", names=same_as)


def _search_claims(discovered: Sequence[DiscoveredSlice]) -> Iterator[Claim]:
    if changes_gap := any(part.finding == "gap" for part in discovered):
        yield say("search_changes_gap")
    yield say("search_result", "gap" if changes_gap else "weak" if discovered else "none")
    for index, part in enumerate(discovered):
        yield say(
            f"discovered_{part.finding}",
            "within_classes" if part.within_classes else "class_mix",
            model=part.model,
            names=list(part.accuracy) if part.both_weak else [],
            index=index,
            rows=part.n,
            accuracy=part.accuracy[part.model],
            elsewhere=part.accuracy_elsewhere[part.model],
            difference=part.difference,
            ci=part.ci,
        )
