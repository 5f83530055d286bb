"""The figures that the course asks for and the diagnostics do not give."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from reportgen.course.conventions import DISAGREEMENT_SAMPLE, DISAGREEMENT_SEED, FLAWED, course_order
from reportgen.course.flips import Flips, flips_of
from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.model import health, scores
from reportgen.diagnostics.model.health import Health
from reportgen.diagnostics.pair import calibration, slices
from reportgen.diagnostics.pair.noise_floor import NoiseFloor
from reportgen.evidence import Evidence, Model, Pair
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Ints
from reportgen.stats.counts import class_counts, class_f1
from reportgen.stats.ece import ece


class Flawed(Record):
    """The third model, on all rows, before and after undoing its shift."""

    health: Health
    shift_k: int | None
    accuracy_before_fix: float
    macro_f1_before_fix: float
    accuracy_after_fix: float | None
    macro_f1_after_fix: float | None


class Mistaken(Record):
    """What one model's figures become after a common slip. Grading knows the slip by them."""

    weighted_f1: float
    weighted_f1_held_out: float
    weighted_f1_by_slice: dict[str, dict[str, float]]
    temperature_on_judged_half: float | None
    ece_after_on_judged_half: float | None


class CourseFigures(Record):
    """`classes` are in label order. `only_right` samples table positions that each model alone gets right."""

    classes: list[str]
    axes_by_widest_gap: list[str]
    lower_ece_before: str | None
    lower_ece_after: str | None
    only_right: dict[str, list[int]]
    flawed: Flawed | None
    mistaken: dict[str, Mistaken]
    flips: dict[str, Flips] = {}


@about("pair", sliced=slices.diagnose, calibrated=calibration.diagnose)
def diagnose(
    evidence: Evidence, pair: Pair, sliced: slices.Slices, calibrated: calibration.Calibration
) -> CourseFigures:
    axes = {name: axis.widest_gap for name, axis in sliced.axes.items() if axis.widest_gap is not None}
    flawed = evidence.extras.get(FLAWED)
    rng, only_right = np.random.RandomState(DISAGREEMENT_SEED), {}
    for name in course_order(pair.names):
        rows = evidence.table_positions[pair.lead_of(name) > 0]
        only_right[name] = rng.choice(rows, min(DISAGREEMENT_SAMPLE, len(rows)), replace=False).tolist()
    return CourseFigures(
        classes=list(evidence.classes),
        axes_by_widest_gap=sorted(axes, key=lambda name: -axes[name]),
        lower_ece_before=_lower({name: figures.ece_before for name, figures in calibrated.models.items()}),
        lower_ece_after=_lower({name: figures.ece_after for name, figures in calibrated.models.items()}),
        only_right=only_right,
        flawed=_flawed(evidence, flawed) if flawed else None,
        mistaken={model.name: _mistaken(evidence, model) for model in evidence.models},
        flips={model.name: flips for model in evidence.models if (flips := flips_of(evidence, model))},
    )


def _mistaken(evidence: Evidence, model: Model) -> Mistaken:
    def weighted_f1(rows: Ints | slice) -> float:
        counts = class_counts(evidence.truth[rows], model.predicted[rows], len(evidence.classes) + 1)
        return float(np.average(class_f1(*counts), weights=counts[0]))

    judged, target = evidence.halves[1], model.position(evidence.truth)
    temperature = after = None
    if model.scores is not None and (target[judged] >= 0).any():
        half = model.scores.take(judged)
        temperature = half.fit_temperature(target[judged])
        after = ece(half.at(temperature, target[judged]).confidence, evidence.correct(model)[judged])
    return Mistaken(
        weighted_f1=weighted_f1(slice(None)),
        weighted_f1_held_out=weighted_f1(judged),
        weighted_f1_by_slice={
            axis.name: {name: weighted_f1(rows) for name in axis.slices if len(rows := axis.rows(name))}
            for axis in evidence.axes
        },
        temperature_on_judged_half=temperature,
        ece_after_on_judged_half=after,
    )


def _lower(values: dict[str, float | None]) -> str | None:
    return None if None in values.values() else min(values, key=lambda name: values[name] or 0)


def _flawed(evidence: Evidence, model: Model) -> Flawed:
    health_of, before, after = health.diagnose(evidence, model), scores.diagnose(evidence, model), None
    if health_of.shift is not None:
        fixed = model.outputs[(model.position(model.predicted) - health_of.shift) % len(model.outputs)]
        after = scores.diagnose(evidence, replace(model, predicted=fixed))
    return Flawed(
        health=health_of,
        shift_k=health_of.shift,
        accuracy_before_fix=before.accuracy,
        macro_f1_before_fix=before.macro_f1,
        accuracy_after_fix=after.accuracy if after else None,
        macro_f1_after_fix=after.macro_f1 if after else None,
    )


say = declare(
    "course/claims.j2",
    course_axis=Kind("slices.lead", ahead=int, slices=int, gap=float, closest=float, least=float | None),
    course_calibration=Kind("calibration.lead", "holds", "flips"),
    course_bootstrap=Kind("noise_floor.lead", "excludes", "includes", ci=Interval, share=float),
    course_flawed=Kind(
        "audit.figures", *get_args(health.Signature), shift=int | None, before=float, after=float | None
    ),
    course_conventions=Kind("methods.scores"),
)


def claims(
    course: CourseFigures,
    slices: slices.Slices,
    calibration: calibration.Calibration,
    noise_floor: NoiseFloor,
    broken: Sequence[str],
) -> Iterator[Claim]:
    """The course's readings, which allow for no noise."""
    if course.axes_by_widest_gap and not broken:
        yield _widest_axis(course.axes_by_widest_gap, slices, noise_floor.pair)
    if course.lower_ece_before and course.lower_ece_after and not broken:
        lower = [course.lower_ece_before, course.lower_ece_after]
        yield say("course_calibration", "holds" if len(set(lower)) == 1 else "flips", names=lower)
    if gap := noise_floor.bootstrap:
        figures = {"model": noise_floor.pair[1], "ci": gap.ci, "share": gap.share_positive}
        yield say("course_bootstrap", "excludes" if gap.excludes_zero else "includes", **figures)
    if flawed := course.flawed:
        figures = {"shift": flawed.shift_k, "before": flawed.accuracy_before_fix, "after": flawed.accuracy_after_fix}
        yield say("course_flawed", flawed.health.signature, **figures)
    yield say("course_conventions")


def _widest_axis(ranked: Sequence[str], sliced: slices.Slices, pair: Sequence[str]) -> Claim:
    gaps = [part.gap for axis in ranked for part in sliced.axes[axis].slices.values() if part.gap is not None]
    ahead = {pair[0]: sum(gap < 0 for gap in gaps), pair[1]: sum(gap > 0 for gap in gaps)}
    leader, axis = max(ahead, key=ahead.__getitem__), sliced.axes[ranked[0]]
    sizes = {name: abs(part.gap) for name, part in axis.slices.items() if part.gap is not None}
    widest, closest = max(sizes, key=sizes.__getitem__), min(sizes, key=sizes.__getitem__)
    return say(
        "course_axis",
        reason="cut_off" if axis.kind == "token_length" and closest.startswith("truncated") else None,
        model=leader,
        axis=ranked[0],
        slice=widest,
        names=[closest, *ranked[1:][-1:]],
        ahead=ahead[leader],
        slices=len(gaps),
        gap=sizes[widest],
        closest=sizes[closest],
        least=sliced.axes[ranked[-1]].widest_gap,
    )
