"""Name the slip that would give a wrong figure. Where none fits, none is named."""

from math import hypot
from statistics import median

from reportgen.course.figures import Mistaken
from reportgen.grading.reference import Reference
from reportgen.grading.results import Key, Slip
from reportgen.grading.sheet import Sheet, axis_key, plain
from reportgen.grading.tolerances import agrees, rounding

# About four standard errors of the ratio of two widths from 1,000 resamples each.
_SAME_WIDTH = 0.16


def likely_slip(reference: Reference, sheet: Sheet, key: Key) -> Slip | None:
    if key not in sheet.figures:
        return "null_axis_dropped" if key.part == "slices" and _dropped(reference, sheet, key) else None
    if key.part == "bootstrap":
        return _bootstrap_slip(reference, sheet, key)
    if (given := sheet.number(key)) is None:
        return None
    if key.field == "diff" and agrees(reference, key, -given, reference.sheet.number(key)):
        return "gap_reversed"
    if key.field in ("f1_pre", "f1_post") and _changed_by_scaling(reference, sheet, key):
        return "macro_f1_changed_by_scaling"
    if agrees(reference, key, given, _weighted(reference, key)):
        return "weighted_for_macro_f1"
    if key.field in ("T", "ece_post") and _fitted_on_judged_half(reference, sheet, key):
        return "t_fitted_on_judged_half"
    return None


def _dropped(reference: Reference, sheet: Sheet, key: Key) -> bool:
    present = {each.axis for each in sheet.figures if each.part == "slices"}
    if not present or key.axis in present:
        return False
    if reference.memo and reference.memo.slices:
        return any(axis_key(name) == key.axis and not axis.signal for name, axis in reference.memo.slices.axes.items())
    # With no verdicts, read the axes as the course does: by their widest gap, with the opener expected to be null.
    widest: dict[str | None, float] = {}
    for each, value in reference.sheet.figures.items():
        if each.field == "diff":
            widest[each.axis] = max(widest.get(each.axis, 0.0), abs(float(value)))
    return key.axis == "opener" or (key.axis in widest and widest[key.axis] <= median(widest.values()))


def _changed_by_scaling(reference: Reference, sheet: Sheet, key: Key) -> bool:
    before, after = (sheet.number(key._replace(field=field)) for field in ("f1_pre", "f1_post"))
    if before is None or after is None or abs(after - before) <= rounding(key, before) + rounding(key, after):
        return False
    return key.field == "f1_post" or agrees(reference, key, after, reference.sheet.number(key))


def _mistaken(reference: Reference, model: str | None) -> Mistaken | None:
    course = reference.memo.course if reference.memo else None
    return course.mistaken.get(model or "") if course else None


def _weighted(reference: Reference, key: Key) -> float | None:
    """The figure with classes weighted by their rows."""
    if key.field in ("diff", "mean") and key.model is None:
        field = "f1" if key.part == "slices" else key.field
        first, second = (_weighted(reference, key._replace(field=field, model=model)) for model in reference.models)
        return None if first is None or second is None else second - first
    if (mistaken := _mistaken(reference, key.model)) is None:
        return None
    if key.part == "slices":
        slices = mistaken.weighted_f1_by_slice
        scores = {(axis_key(axis), plain(name)): f1 for axis in slices for name, f1 in slices[axis].items()}
        return scores.get((key.axis or "", key.slice or ""))
    if key.field in ("f1_pre", "f1_post"):
        return mistaken.weighted_f1_held_out
    return mistaken.weighted_f1 if key.field in ("macro_f1", "mean") else None


def _fitted_on_judged_half(reference: Reference, sheet: Sheet, key: Key) -> bool:
    if (mistaken := _mistaken(reference, key.model)) is None:
        return False
    fitted = key._replace(field="T")
    return agrees(reference, fitted, sheet.number(fitted), mistaken.temperature_on_judged_half) and (
        key == fitted or agrees(reference, key, sheet.number(key), mistaken.ece_after_on_judged_half)
    )


def _bootstrap_slip(reference: Reference, sheet: Sheet, key: Key) -> Slip | None:
    models = reference.models if key.model is None else (key.model,)
    if all(_resampled_weighted(reference, sheet, model) for model in models):
        return "weighted_for_macro_f1"
    if key.model is not None:
        return None
    if key.field != "mean" and _unpaired(reference, sheet):
        return "unpaired_bootstrap"
    fields = [("mean", "mean")] if key.field == "mean" else [("low", "high"), ("high", "low")]
    for field, opposite in fields:
        given, mirror = sheet.number(Key("bootstrap", field)), Key("bootstrap", opposite)
        if given is None or not agrees(reference, mirror, -given, reference.sheet.number(mirror)):
            # Unpaired resamples are more spread, so their mean is less sure too.
            return "unpaired_bootstrap" if _unpaired(reference, sheet) else None
    return None if key.field == "excludes_zero" else "gap_reversed"


def _resampled_weighted(reference: Reference, sheet: Sheet, model: str) -> bool:
    """The mean of the resamples is off, and lies where weighted F1's would."""
    key = Key("bootstrap", "mean", model)
    mean, weighted, width = sheet.number(key), _weighted(reference, key), _width(sheet, model)
    if mean is None or weighted is None or agrees(reference, key, mean, reference.sheet.number(key)):
        return False
    return abs(mean - weighted) <= (width or 0) / 8 + rounding(key, mean)


def _unpaired(reference: Reference, sheet: Sheet) -> bool:
    """Drawn apart, the two models' variances add, and the gap's interval is wider than the paired one."""
    given, paired = _width(sheet, None), _width(reference.sheet, None)
    first, second = (_width(reference.sheet, model) for model in reference.models)
    if not (given and paired and first and second):
        return False
    apart = hypot(first, second)
    return abs(given / apart - 1) <= _SAME_WIDTH and given > paired * (1 + _SAME_WIDTH / 2)


def _width(sheet: Sheet, model: str | None) -> float | None:
    low, high = (sheet.number(Key("bootstrap", end, model)) for end in ("low", "high"))
    return None if low is None or high is None else high - low
