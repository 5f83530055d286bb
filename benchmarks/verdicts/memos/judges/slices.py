"""Slices, declared or discovered."""

import numpy as np

from benchmarks.verdicts.memos.judges.case import holds, judges
from benchmarks.verdicts.memos.population import NOISE_AXES

DIFFERS, SAME = "the gap differs on a slice", "a slice changes the gap by at most so much"
WEAK, FOUND = "a model is weak or behind on a slice", "a discovered slice"
# A population is finite, so any two sets of its rows differ a little. Less than this counts as no difference.
_LEAST = 0.01


def _difference(case, axis):
    """The signal's slice less the other rows, in the second model's lead."""
    truth, signal = case.truth, case.memo.slices.axes[axis].signal
    first, second = (
        [truth.score_on(name, signal.metric, rows) for rows in truth.sides(axis, signal.slice)]
        for name in case.truth.names
    )
    return (second[0] - first[0]) - (second[1] - first[1])


def _signal_is_real(case, axis):
    return _difference(case, axis) * np.sign(case.memo.slices.axes[axis].signal.difference) > 1e-9


@judges(DIFFERS, "axes_differ", "ahead_on_slice")
def axes_differ(claim, case):
    return all(_signal_is_real(case, axis) for axis in ([claim.axis] if claim.axis else claim.names))


@judges(DIFFERS, "axis_signal")
def axis_signal(claim, case):
    interval_holds = claim.verdict != "accuracy" or holds(claim["ci"], _difference(case, claim.axis))
    return _signal_is_real(case, claim.axis) and interval_holds


@judges(DIFFERS, "class_mix")
def class_mix(claim, case):
    if claim.verdict == "unclear":
        return None
    truth = case.truth
    lead = 1.0 * truth.right(case.truth.names[1]) - truth.right(case.truth.names[0])
    within = truth.within_classes(lead, truth.sides(claim.axis, claim.slice)[0])
    if claim.verdict == "explains":
        return abs(within) < abs(_difference(case, claim.axis))
    return within * np.sign(claim["within"]) > 1e-9


@judges(DIFFERS, "same_split")
def same_split(claim, case):
    if {claim.axis, *claim.names} & NOISE_AXES.keys():
        return False
    columns = case.truth.population.columns
    return all(np.mean(columns[claim.axis] == columns[name]) > 0.8 for name in claim.names)


def _spread(case, axis):
    """The largest difference in the lead, or in one model's accuracy, between the slices that were tested.

    A lone slice is set against the rest.
    """
    truth, signs = case.truth, np.array([1, -1])[: len(case.truth.names)]
    tested = [name for name, part in case.memo.slices.axes[axis].slices.items() if part.tested]
    if len(tested) == 1:
        return np.ptp(
            [signs @ [truth.accuracy(name, rows) for name in truth.names] for rows in truth.sides(axis, *tested)]
        )
    return np.ptp(
        [signs @ [truth.accuracy_in(name, axis, slice_name) for name in truth.names] for slice_name in tested]
    )


@judges(SAME, "axis_without_signal", "difference_ruled_out", "difference_open", "no_slice_differs", "no_weak_slice")
def bound(claim, case):
    axes = [claim.axis] if claim.axis else claim.names or case.memo.slices.tested
    return all(_spread(case, axis) <= claim["bound"] for axis in axes)


@judges(SAME, "routing_advice")
def routing_advice(claim, case):
    slices = case.memo.slices
    if claim.verdict == "declare_mix":
        return any(_signal_is_real(case, name) for name, axis in slices.axes.items() if axis.signal)
    null = [name for name, axis in slices.axes.items() if axis.verdict == "null"]
    return all(_spread(case, name) <= slices.null_within for name in null) if null else None


@judges(WEAK, "weak_slice", "weak_spot", "both_weak")
def is_weak(claim, case):
    inside, outside = case.truth.sides(claim.axis, claim.slice or claim.names[0])
    names = [claim.model] if claim.model else claim.names
    return all(case.truth.accuracy(name, inside) < case.truth.accuracy(name, outside) - _LEAST for name in names)


@judges(WEAK, "behind_on_slice", "route_slice")
def is_behind(claim, case):
    return case.truth.accuracy_lead(claim.model, case.truth.sides(claim.axis, claim.slice)[0]) < -1e-9


def _was_there(case, discovered):
    truth, name = case.truth, discovered.model
    if (inside := truth.meeting(discovered.conditions)).all():
        return False
    if discovered.finding == "gap":
        return truth.accuracy_lead(name, inside) < truth.accuracy_lead(name, ~inside) - _LEAST
    names = [name, case.truth.other(name)] if discovered.both_weak else [name]
    return all(truth.accuracy(name, inside) < truth.accuracy(name, ~inside) - _LEAST for name in names)


@judges(FOUND, "discovered", "discovered_gap", "discovered_weak")
def discovered(claim, case):
    return _was_there(case, case.memo.slices.discovered[claim.index])


@judges(FOUND, "search_changes_gap", "search_result")
def search(claim, case):
    claimed = [part for part in case.memo.slices.discovered if claim.kind == "search_result" or part.finding == "gap"]
    return all(_was_there(case, part) for part in claimed) if claimed else None
