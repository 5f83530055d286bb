"""A memo's figures under the names that assignments use, and the JSON files that students write with them."""

import json
from collections.abc import Iterator, Sequence

from reportgen.course import layout
from reportgen.course.assignment import DEFAULT, load_assignment
from reportgen.course.conventions import course_order
from reportgen.course.figures import CourseFigures
from reportgen.course.keys import FIELDS, Key, Part
from reportgen.diagnostics.pair.noise_floor import Bootstrap
from reportgen.diagnostics.registry import Diagnostics

Figures = Iterator[tuple[Key, object]]


def student_files(memo: Diagnostics, course: CourseFigures | None) -> dict[str, str]:
    assignment = load_assignment(DEFAULT)
    figures = {
        key: round(value, assignment.decimals[key.part])
        if key.part in assignment.decimals and isinstance(value, float)
        else value
        for key, value in figures_of(memo, course, course_order(memo.names)).items()
    }
    return {
        name: json.dumps(layout.write(shape, figures, memo.names, assignment.printed_axis), indent=2) + "\n"
        for name, shape in assignment.files.items()
    }


def figures_of(memo: Diagnostics, course: CourseFigures | None, pair: Sequence[str]) -> dict[Key, object]:
    """Return the memo's figures by key, with None for one that could not be computed.

    A gap is the second model of `pair` minus the first.
    """
    sign = gap_sign(memo, pair)
    figures = [*_slices(memo, sign), *_calibration(memo), *_worst(memo), *_bootstrap(memo, sign), *_overall(memo)]
    figures += _tail(memo)
    if memo.noise_floor:
        figures += [(Key("class_sizes", band), count) for band, count in memo.noise_floor.class_sizes.items()]
    if course and course.flawed:
        figures += [(Key("flawed", field), getattr(course.flawed, field)) for field in FIELDS["flawed"]]
    return dict(figures)


def gap_sign(memo: Diagnostics, pair: Sequence[str]) -> int:
    """Return 1 if `pair` is in the memo's order, and −1 if its gaps must be negated."""
    return 1 if tuple(pair) == memo.pair else -1


def macro_f1_bootstrap(memo: Diagnostics) -> Bootstrap | None:
    """Return the memo's bootstrap if it is the course's kind: of macro F1, with no traffic mix."""
    noise = memo.noise_floor
    return noise.bootstrap if noise and noise.metric == "macro_f1" and noise.unweighted is None else None


def _in_field_order(part: Part, model: str | None, *values: object, rank: int | None = None) -> Figures:
    """Pair `values` with the keys of the part's fields, in the order of `FIELDS`."""
    return zip((Key(part, field, model, rank=rank) for field in FIELDS[part]), values, strict=False)


def _slices(memo: Diagnostics, sign: int) -> Figures:
    for axis, result in memo.slices.axes.items() if memo.slices else ():
        for name, scores in result.slices.items():
            yield Key("slices", "n", None, axis, name), scores.n
            yield from ((Key("slices", "f1", model, axis, name), score) for model, score in scores.macro_f1.items())
            yield Key("slices", "diff", None, axis, name), None if scores.gap is None else sign * scores.gap


def _calibration(memo: Diagnostics) -> Figures:
    for model, calibration in memo.calibration.models.items() if memo.calibration else ():
        scores = calibration.macro_f1_before, calibration.macro_f1_after
        yield from _in_field_order(
            "calibration", model, calibration.temperature, calibration.ece_before, calibration.ece_after, *scores
        )


def _worst(memo: Diagnostics) -> Figures:
    for model, confusion in memo.confusion.models.items() if memo.confusion else ():
        for rank, worst in enumerate(confusion.worst, 1):
            yield from _in_field_order("worst", model, worst.class_id, worst.name, worst.f1, rank=rank)


def _bootstrap(memo: Diagnostics, sign: int) -> Figures:
    if gap := macro_f1_bootstrap(memo):
        for model, resampled in gap.models.items():
            yield from _in_field_order("bootstrap", model, resampled.mean, *resampled.ci)
        ends, share = sorted(sign * end for end in gap.ci), gap.share_positive if sign > 0 else 1 - gap.share_positive
        yield from _in_field_order("bootstrap", None, sign * gap.mean, *ends, gap.excludes_zero, share)


def _overall(memo: Diagnostics) -> Figures:
    for model, scores in memo.models.items():
        ece = memo.calibration.models[model].ece if memo.calibration else None
        yield from _in_field_order("overall", model, scores.accuracy, scores.macro_f1, ece)


def _tail(memo: Diagnostics) -> Figures:
    if memo.confusion and memo.confusion.tiers:
        for model, confusion in memo.confusion.models.items():
            counts = confusion.tail_errors or {}
            errors = sum(counts.values())
            yield from _in_field_order("tail", model, memo.confusion.tiers["tail"].rows, errors)
            for tier, count in counts.items():
                yield Key("tail", f"pct_to_{tier}", model), 100 * count / errors if errors else None
