import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from tests.course import student
from tests.course.student import HOMEWORK, SLIPS


def each_number(value, change):
    if isinstance(value, dict):
        return {key: each_number(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [each_number(item, change) for item in value]
    return value if isinstance(value, str) else change(value)


def wrong(graded):
    return [(mark.key.part, mark.key.field) for mark in graded.wrong]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_another_bootstrap_seed_passes(course, work, mark, seed):
    assert mark(work | {"bootstrap": student.bootstrap(course.task, seed)}).outcome == "matches"


@pytest.mark.parametrize("reference", ["", HOMEWORK])
@pytest.mark.parametrize("seed", [1, 2])
def test_a_few_predictions_flipped_by_another_device_pass(course, mark, reference, seed):
    task = course.task.in_half_precision(np.random.default_rng(seed))
    assert any((task.predicted[model] != predicted).any() for model, predicted in course.task.predicted.items())
    assert wrong(mark(student.homework(task, seed) | student.lab(task), course.reference / reference)) == []


def test_many_flipped_predictions_do_not_pass(course, mark):
    rng = np.random.default_rng(0)
    logits = {name: values + 0.5 * rng.standard_normal(values.shape) for name, values in course.task.logits.items()}
    assert len(wrong(mark(student.homework(replace(course.task, logits=logits))))) > 10


@pytest.mark.parametrize("slip", SLIPS)
def test_each_slip_is_caught_and_named(course, mark, slip):
    graded = mark(student.homework(course.task, seed=5, slip=slip))
    assert (graded.outcome, graded.slips) == ("differs", [slip])


def test_weighted_f1_is_named_in_the_lab_file(course, mark):
    graded = mark(student.lab(course.task, "weighted_for_macro_f1"))
    assert (wrong(graded), graded.slips) == ([("overall", "macro_f1")] * 2, ["weighted_for_macro_f1"])


def test_two_slips_are_both_named(course, mark):
    work = student.homework(course.task, slip="gap_reversed")
    work["slice_table"] = [row for row in work["slice_table"] if row["axis"] != "opener_I"]
    assert set(mark(work).slips) == {"gap_reversed", "null_axis_dropped"}


@pytest.mark.parametrize(
    "save",
    [
        lambda work: "\ufeff" + json.dumps(work),
        lambda work: json.dumps(work).encode("utf-16"),
        lambda work: each_number(work, str),
        lambda work: each_number(work, lambda value: round(value, 3) if isinstance(value, float) else value),
        lambda work: each_number(work, lambda value: float(np.float32(round(value, 4)))),
        lambda work: json.dumps(work).replace("tok_length", "token_length").replace("opener_I", "opener"),
        lambda work: work | {"slice_table": work["slice_table"][::-1]},
        lambda work: work | {"slice_table": pd.DataFrame(work["slice_table"]).to_dict()},
        lambda work: work | {"per_class_worst": {name: rows[::-1] for name, rows in work["per_class_worst"].items()}},
        lambda work: work | {"slice_table": [*work["slice_table"], {"axis": "own", "slice": "x", "diff": np.nan}]},
    ],
    ids=["bom", "utf-16", "strings", "three", "single", "spelling", "order", "columns", "worst order", "nan"],
)
def test_files_as_people_save_them_grade_the_same(work, mark, save):
    graded = mark(save(work))
    assert (graded.outcome, len(graded.marks)) == ("matches", len(mark(work).marks))


@pytest.mark.parametrize(
    ("field", "change", "passes"),
    [
        ("T", 0.0045, True),
        ("T", 0.006, False),
        ("ece_post", 0.014, True),
        ("ece_pre", 0.014, False),
        ("ece_post", 0.015, False),
        ("f1_post", 0.0005, False),
    ],
)
def test_each_figure_has_its_own_allowance(work, mark, field, change, passes):
    work["temperature_scaling"]["decoder"][field] += change
    assert wrong(mark(work)) == ([] if passes else [("calibration", field)])


@pytest.mark.parametrize("value", [0.9, float("nan"), float("inf"), None, "high", [1], True, 10**400])
def test_a_wrong_value_that_fits_no_slip_gets_no_name(work, mark, value):
    work["slice_table"][0]["encoder_f1"] = value
    graded = mark(work)
    assert (wrong(graded), graded.slips) == ([("slices", "f1")], [])


def test_a_count_is_exact_and_a_right_copy_does_not_hide_a_wrong_one(work, mark):
    work["slice_table"].append(work["slice_table"][0] | {"n": work["slice_table"][0]["n"] + 1})
    assert wrong(mark(work)) == [("slices", "n")]


def test_a_tied_class_may_stand_among_the_worst_but_not_a_rare_or_repeated_one(course, work, mark):
    task, rows = course.task, work["per_class_worst"]["encoder"]
    support = np.bincount(task.truth, minlength=len(task.labels))
    scores = f1_score(task.truth, task.predicted["encoder"], labels=range(len(support)), average=None, zero_division=0)
    tied, rare = (int(np.flatnonzero((scores == 0) & fits)[-1]) for fits in (support >= 5, support < 5))
    assert tied not in [row["class_id"] for row in rows]

    def with_last(label, reference=course.reference):
        rows[2] = {"class_id": label, "name": task.labels[label], "f1": 0.0}
        return wrong(mark(work, reference))

    assert with_last(tied) == with_last(tied, course.reference / HOMEWORK) == []
    assert with_last(rare) == with_last(0) == with_last(rows[0]["class_id"]) == [("worst", "class")]


@pytest.mark.parametrize(
    ("reference_low", "low", "says", "expected"),
    [
        (0.0005, -0.0005, False, []),
        (-0.0005, 0.0005, True, []),
        (0.0005, 0.0005, False, ["excludes_zero"]),
        (0.02, -0.0005, False, ["low", "high", "excludes_zero"]),
    ],
)
def test_a_borderline_interval_may_fall_either_side_of_zero(work, mark, tmp_path, reference_low, low, says, expected):
    def with_interval(low, says):
        gap = {"diff_ci95": [low, 0.05], "diff_excludes_zero": says}
        return work | {"bootstrap": work["bootstrap"] | gap}

    student.hand_in(tmp_path, {"key.json": with_interval(reference_low, reference_low > 0)})
    assert [field for _, field in wrong(mark(with_interval(low, says), tmp_path / "key.json"))] == expected
