"""Claims that restate the spec or the sample, or say that nothing was shown. They are checked against those."""

import numpy as np
import pandas as pd

from benchmarks.verdicts.memos.judges.case import judges

RESTATED = "a fact of the spec or the sample"


def restates(*kinds):
    return judges(RESTATED, *kinds)


def _answers(case, name):
    return case.truth.predicted(name)[case.rows]


def _right(case, name):
    return case.truth.right(name)[case.rows]


def _support(case):
    return np.bincount(case.truth.truth[case.rows])


@restates("keep_production")
def keep_production(claim, case):
    return bool(case.declared(claim.model).get("in_production"))


@restates("replaces_prior")
def replaces_prior(claim, case):
    return claim.names == [case.truth.population.spec["decision"]["prior"]] != [claim.model]


@restates("price", "speed_compared", "cost_compared")
def price(claim, case):
    key = "cost_per_1k" if "cost" in (claim.verdict, claim.kind[:4]) else "latency_ms"
    name = claim.model or claim.names[0]
    return np.isclose(case.declared(case.truth.other(name))[key] / case.declared(name)[key], claim["ratio"])


@restates("speed_not_compared")
def speed_not_compared(claim, case):
    return not all("latency_ms" in case.declared(name) for name in case.truth.names)


@restates("disagreement")
def disagreement(claim, case):
    differ = _answers(case, case.truth.names[0]) != _answers(case, case.truth.names[1])
    counts = [differ.sum(), *((differ & _right(case, name)).sum() for name in case.truth.names)]
    return counts == [claim[figure] for figure in ("rows", "first", "second")]


@restates("unread_answers", "unusable_answers", "read_answers")
def unread(claim, case):
    rows = (_answers(case, claim.model) < 0).sum()
    return rows > 0 and claim.figures.get("rows", rows) == rows


@restates("unknown_classes")
def unknown_classes(claim, case):
    return claim["rows"] == _support(case)[len(case.truth.population.labels) :].sum()


@restates("risk_at_coverage")
def risk_at_coverage(claim, case):
    return np.isclose(claim["overall"], 1 - _right(case, claim.model).mean())


@restates("weakest_class")
def weakest_class(claim, case):
    true, hits, guesses = case.truth.by_class(case.truth.predicted(claim.model), case.rows)
    judged = true >= case.memo.confusion.least_rows
    return np.isclose(claim["f1"], min(2 * hits[judged] / (true + guesses)[judged]))


@restates("no_class_judged")
def no_class_judged(claim, case):
    return _support(case).max() < claim["least_rows"]


@restates("bootstrap_narrow")
def bootstrap_narrow(claim, case):
    return claim["rare_classes"] == np.isin(_support(case), range(1, 5)).sum() > 0


@restates("course_bootstrap")
def course_bootstrap(claim, case):
    return (claim["ci"][0] <= 0 <= claim["ci"][1]) == (claim.verdict == "includes")


@restates("worst_in_common")
def worst_in_common(claim, case):
    """The mistakes that it counts were made."""
    wrong, label = 0, case.truth.label
    for name in set(case.memo.names) - set(case.memo.broken):
        for weakest in case.memo.confusion.models[name].worst:
            answers = _answers(case, name)[case.truth.truth[case.rows] == label(weakest.name)]
            wrong += sum((answers == (label(one.name) if one.name else -1)).sum() for one in weakest.confusers)
    return wrong == claim["wrong"]


@restates("bootstrap_differs")
def bootstrap_differs(claim, case):
    (low, high), noise = case.memo.noise_floor.bootstrap.ci, case.memo.noise_floor
    return (low <= 0 <= high) != (noise.ci[0] <= 0 <= noise.ci[1])


@restates("few_groups")
def few_groups(claim, case):
    return claim["groups"] == case.truth.population.size


@restates("near_duplicates_ungrouped")
def near_duplicates_ungrouped(claim, case):
    """A letter is a text without its last word. The search for near-duplicates is approximate."""
    population = case.truth.population
    letters = pd.Series(population.columns["text"][case.rows]).str.rsplit(n=1).str[0]
    groups = pd.Series(population.groups_of(case.rows))
    share = (groups.groupby(letters).transform("nunique") > 1).mean()
    return abs(claim["share"] - share) <= 0.05 * share


@restates("verdict_without_twins")
def verdict_without_twins(claim, case):
    """The search for twins is approximate."""
    twin = case.truth.population.twin
    twins = 0 if twin is None else twin[case.rows].sum()
    return abs(claim["rows"] - twins) <= 0.05 * twins


@restates("no_axis_differs")
def no_axis_differs(claim, case):
    return all(axis.p >= 0.05 / (len(case.memo.models) - 1) for axis in case.memo.slices.tested.values())


@restates("no_axis_tested", "axes_untested")
def untested(claim, case):
    axes = case.memo.slices.axes
    return not any(part.tested for name in claim.names or axes for part in axes[name].slices.values())


@restates("target_not_reached")
def target_not_reached(claim, case):
    return not any(case.memo.calibration.models[name].gate.target for name in claim.names)


@restates("course_axis")
def course_axis(claim, case):
    gaps = [abs(part.gap or 0) for axis in case.memo.slices.axes.values() for part in axis.slices.values()]
    return claim["gap"] == max(gaps)


@restates("course_calibration")
def course_calibration(claim, case):
    models = case.memo.calibration.models
    return claim.names == [
        min(case.truth.names, key=lambda name: getattr(models[name], index)) for index in ("ece_before", "ece_after")
    ]


@restates("course_flawed")
def course_flawed(claim, case):
    if claim["shift"] is None:
        return None
    right = _right(case, case.truth.population.names[-1]).mean()
    return claim["shift"] == case.truth.population.flawed_by and np.isclose(claim["after"], right)


@restates("course_conventions")
def course_conventions(claim, case):
    return case.truth.population.spec.get("protocol") == "course"
