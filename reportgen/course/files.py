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
    """Gaps are the second of `pair` less the first. A figure that could not be computed is null."""
    sign = gap_sign(memo, pair)
    found = [*_slices(memo, sign), *_calibration(memo), *_worst(memo), *_bootstrap(memo, sign), *_overall(memo)]
    found += _tail(memo)
    if memo.noise_floor:
        found += [(Key("class_sizes", band), count) for band, count in memo.noise_floor.class_sizes.items()]
    if course and course.flawed:
        found += [(Key("flawed", field), getattr(course.flawed, field)) for field in FIELDS["flawed"]]
    return dict(found)


def gap_sign(memo: Diagnostics, pair: Sequence[str]) -> int:
    """What turns the memo's gaps into those of `pair`."""
    return 1 if tuple(pair) == memo.pair else -1


def macro_f1_bootstrap(memo: Diagnostics) -> Bootstrap | None:
    """The memo resamples its deciding metric under its traffic mix, which need not be what the course asks for."""
    noise = memo.noise_floor
    return noise.bootstrap if noise and noise.metric == "macro_f1" and noise.unweighted is None else None


def _own(part: Part, model: str | None, *values: object, rank: int | None = None) -> Figures:
    """`values` are in the order of the part's fields."""
    return zip((Key(part, field, model, rank=rank) for field in FIELDS[part]), values, strict=False)


def _slices(memo: Diagnostics, sign: int) -> Figures:
    for axis, result in memo.slices.axes.items() if memo.slices else ():
        for name, each in result.slices.items():
            yield Key("slices", "n", None, axis, name), each.n
            yield from ((Key("slices", "f1", model, axis, name), score) for model, score in each.macro_f1.items())
            yield Key("slices", "diff", None, axis, name), None if each.gap is None else sign * each.gap


def _calibration(memo: Diagnostics) -> Figures:
    for model, own in memo.calibration.models.items() if memo.calibration else ():
        scores = own.macro_f1_before, own.macro_f1_after
        yield from _own("calibration", model, own.temperature, own.ece_before, own.ece_after, *scores)


def _worst(memo: Diagnostics) -> Figures:
    for model, own in memo.confusion.models.items() if memo.confusion else ():
        for rank, each in enumerate(own.worst, 1):
            yield from _own("worst", model, each.class_id, each.name, each.f1, rank=rank)


def _bootstrap(memo: Diagnostics, sign: int) -> Figures:
    if gap := macro_f1_bootstrap(memo):
        for model, own in gap.models.items():
            yield from _own("bootstrap", model, own.mean, *own.ci)
        ends, share = sorted(sign * end for end in gap.ci), gap.share_positive if sign > 0 else 1 - gap.share_positive
        yield from _own("bootstrap", None, sign * gap.mean, *ends, gap.excludes_zero, share)


def _overall(memo: Diagnostics) -> Figures:
    for model, own in memo.models.items():
        ece = memo.calibration.models[model].ece if memo.calibration else None
        yield from _own("overall", model, own.accuracy, own.macro_f1, ece)


def _tail(memo: Diagnostics) -> Figures:
    if memo.confusion and memo.confusion.tiers:
        for model, own in memo.confusion.models.items():
            counts = own.tail_errors or {}
            errors = sum(counts.values())
            yield from _own("tail", model, memo.confusion.tiers["tail"].rows, errors)
            for tier, count in counts.items():
                yield Key("tail", f"pct_to_{tier}", model), 100 * count / errors if errors else None
