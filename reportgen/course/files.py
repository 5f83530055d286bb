"""A memo's figures in the shape of the two JSON files that students write."""

import json
from typing import Any

from reportgen.course.conventions import course_order
from reportgen.course.figures import CourseFigures
from reportgen.diagnostics.pair.noise_floor import Bootstrap
from reportgen.diagnostics.registry import Diagnostics

HOMEWORK = "week4_homework_results.json"
LAB = "week4_lab_results.json"
AXIS_NAMES = {"token_length": "tok_length", "opener": "opener_I", "all_caps": "allcaps"}


def student_files(memo: Diagnostics, course: CourseFigures | None) -> dict[str, str]:
    values = {HOMEWORK: homework(memo), LAB: lab(memo, course)}
    return {name: json.dumps(value, indent=2) + "\n" for name, value in values.items()}


def homework(memo: Diagnostics, *, rounded: bool = True) -> dict[str, Any]:
    def shown(value: float | None, sign: int = 1) -> float | None:
        return None if value is None else round(sign * value, 4) if rounded else sign * value

    sign = gap_sign(memo)
    results: dict[str, Any] = {}
    if memo.slices:
        results["slice_table"] = [
            {
                "axis": AXIS_NAMES.get(axis, axis),
                "slice": name,
                "n": figures.n,
                **{f"{model}_f1": shown(score) for model, score in figures.macro_f1.items()},
                "diff": shown(figures.gap, sign),
            }
            for axis, result in memo.slices.axes.items()
            for name, figures in result.slices.items()
        ]
    if memo.calibration:
        results["temperature_scaling"] = {
            model: {
                "T": each.temperature,
                "ece_pre": each.ece_before,
                "ece_post": each.ece_after,
                "f1_pre": each.macro_f1_before,
                "f1_post": each.macro_f1_after,
            }
            for model, each in memo.calibration.models.items()
        }
    if memo.confusion:
        results["per_class_worst"] = {
            model: [{"class_id": worst.class_id, "name": worst.name, "f1": worst.f1} for worst in each.worst]
            for model, each in memo.confusion.models.items()
        }
    if bootstrap := macro_f1_bootstrap(memo):
        results["bootstrap"] = {}
        for name, each in bootstrap.models.items():
            results["bootstrap"] |= {f"{name}_mean": each.mean, f"{name}_ci95": list(each.ci)}
        results["bootstrap"] |= {
            "diff_mean": sign * bootstrap.mean,
            "diff_ci95": sorted(sign * end for end in bootstrap.ci),
            "diff_excludes_zero": bootstrap.excludes_zero,
        }
    return results | {"qualitative_tags": {}}


def lab(memo: Diagnostics, course: CourseFigures | None) -> dict[str, Any]:
    results: dict[str, Any] = {
        model: {
            "accuracy": scores.accuracy,
            "macro_f1": scores.macro_f1,
            "ece": memo.calibration.models[model].ece if memo.calibration else None,
        }
        for model, scores in memo.models.items()
    }
    if memo.confusion and memo.confusion.tiers:
        for model, each in memo.confusion.models.items():
            counts = each.tail_errors or {}
            errors = sum(counts.values())
            results[f"tail_tier_breakdown_{model}"] = {
                "n_tail_examples": memo.confusion.tiers["tail"].rows,
                "n_tail_errors": errors,
                **{f"pct_to_{tier}": 100 * count / errors if errors else None for tier, count in counts.items()},
            }
    if memo.noise_floor:
        results["val_count_histogram"] = {f"n={band}": count for band, count in memo.noise_floor.class_sizes.items()}
    if course and course.flawed:
        results["flawed_checkpoint"] = course.flawed.model_dump(exclude={"health"})
    return results


def gap_sign(memo: Diagnostics) -> int:
    """What turns the memo's gaps into the course's."""
    return 1 if course_order(memo.names) == memo.pair else -1


def macro_f1_bootstrap(memo: Diagnostics) -> Bootstrap | None:
    """The memo resamples its deciding metric under its traffic mix, which need not be what the course asks for."""
    noise = memo.noise_floor
    return noise.bootstrap if noise and noise.metric == "macro_f1" and noise.unweighted is None else None
