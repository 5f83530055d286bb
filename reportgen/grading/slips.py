"""Name the slip that would give a wrong figure. Where none fits, none is named."""

from statistics import median

from reportgen.course.figures import Mistaken
from reportgen.course.keys import Key, plain
from reportgen.grading.figure_set import FigureSet
from reportgen.grading.reference import Reference
from reportgen.grading.results import Slip
from reportgen.grading.tolerances import agrees, rounding
from reportgen.grading.widths import is_90_percent, is_unpaired, width


def likely_slip(reference: Reference, submitted: FigureSet, key: Key) -> Slip | None:
    if key not in submitted.figures:
        return "null_axis_dropped" if key.part == "slices" and _dropped(reference, submitted, key) else None
    if key.part == "bootstrap":
        return _bootstrap_slip(reference, submitted, key)
    if (given := submitted.number(key)) is None:
        return None
    if key.field == "diff" and _reversed(reference, submitted, key):
        return "gap_reversed"
    if key.field in ("f1_pre", "f1_post") and _changed_by_scaling(reference, submitted, key):
        return "macro_f1_changed_by_scaling"
    if agrees(reference, key, given, _weighted(reference, key)):
        return "weighted_for_macro_f1"
    if key.field in ("T", "ece_post") and _fitted_on_judged_half(reference, submitted, key):
        return "t_fitted_on_judged_half"
    return None


def _reversed(reference: Reference, submitted: FigureSet, key: Key) -> bool:
    """Whether the gap has the wrong sign, judged by the reference and by the student's scores where they are given."""
    given = submitted.number(key) or 0.0
    first, second = (submitted.number(key.score_of(model)) for model in reference.pair)
    if first is None or second is None:
        return agrees(reference, key, -given, reference.expected.number(key))
    close = abs(first - second - given) <= sum(rounding(key, value) for value in (first, second, given))
    return close and agrees(reference, key, -given, reference.expected.number(key))


def _dropped(reference: Reference, submitted: FigureSet, key: Key) -> bool:
    """Whether the student's table leaves out the key's axis, and that axis shows no signal."""
    present = {figure.axis for figure in submitted.figures if figure.part == "slices"}
    if not present or key.axis in present:
        return False
    if reference.memo and reference.memo.slices:
        return any(plain(name) == key.axis and not axis.signal for name, axis in reference.memo.slices.axes.items())
    # With no verdicts, read the axes as the course does: by their widest gap, with the opener expected to be null.
    widest: dict[str | None, float] = {}
    for figure, value in reference.expected.figures.items():
        if figure.field == "diff":
            widest[figure.axis] = max(widest.get(figure.axis, 0.0), abs(float(value)))
    return key.axis == "opener" or (key.axis in widest and widest[key.axis] <= median(widest.values()))


def _changed_by_scaling(reference: Reference, submitted: FigureSet, key: Key) -> bool:
    before, after = (submitted.number(key._replace(field=field)) for field in ("f1_pre", "f1_post"))
    if before is None or after is None or abs(after - before) <= rounding(key, before) + rounding(key, after):
        return False
    return key.field == "f1_post" or agrees(reference, key, after, reference.expected.number(key))


def _mistaken(reference: Reference, model: str | None) -> Mistaken | None:
    course = reference.memo.course if reference.memo else None
    return course.mistaken.get(model or "") if course else None


def _weighted(reference: Reference, key: Key) -> float | None:
    """Return what the figure would be with weighted F1 in place of macro F1, if the reference knows."""
    if key.field in ("diff", "mean") and key.model is None:
        field = "f1" if key.part == "slices" else key.field
        first, second = (_weighted(reference, key._replace(field=field, model=model)) for model in reference.pair)
        return None if first is None or second is None else second - first
    if (mistaken := _mistaken(reference, key.model)) is None:
        return None
    if key.part == "slices":
        slices = mistaken.weighted_f1_by_slice
        scores = {(plain(axis), plain(name)): f1 for axis in slices for name, f1 in slices[axis].items()}
        return scores.get((key.axis or "", key.slice or ""))
    if key.field in ("f1_pre", "f1_post"):
        return mistaken.weighted_f1_held_out
    return mistaken.weighted_f1 if key.field in ("macro_f1", "mean") else None


def _fitted_on_judged_half(reference: Reference, submitted: FigureSet, key: Key) -> bool:
    if (mistaken := _mistaken(reference, key.model)) is None:
        return False
    fitted = key._replace(field="T")
    return agrees(reference, fitted, submitted.number(fitted), mistaken.temperature_on_judged_half) and (
        key == fitted or agrees(reference, key, submitted.number(key), mistaken.ece_after_on_judged_half)
    )


def _bootstrap_slip(reference: Reference, submitted: FigureSet, key: Key) -> Slip | None:
    models = reference.pair if key.model is None else (key.model,)
    if all(_resampled_weighted(reference, submitted, model) for model in models):
        return "weighted_for_macro_f1"
    if key.field in ("low", "high", "excludes_zero") and is_90_percent(reference, submitted):
        return "interval_of_90_percent"
    if key.model is not None or key.field == "share_positive":
        return None
    if key.field != "mean" and is_unpaired(reference, submitted):
        return "unpaired_bootstrap"
    if key.field != "excludes_zero" and _reversed(reference, submitted, Key("bootstrap", "mean")):
        return "gap_reversed"
    return "unpaired_bootstrap" if is_unpaired(reference, submitted) else None


def _resampled_weighted(reference: Reference, submitted: FigureSet, model: str) -> bool:
    """Whether the student's bootstrap mean is wrong, and lies where weighted F1 would."""
    key = Key("bootstrap", "mean", model)
    mean, weighted, span = submitted.number(key), _weighted(reference, key), width(submitted, model)
    if mean is None or weighted is None or agrees(reference, key, mean, reference.expected.number(key)):
        return False
    # A bootstrap mean is only near its point estimate. An eighth of a 95% interval is half a standard error.
    return abs(mean - weighted) <= (span or 0) / 8 + rounding(key, mean)
