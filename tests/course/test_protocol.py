import json
import shutil

import numpy as np
import pytest

from reportgen import Memo
from reportgen.spec import load_spec
from tests.course import student
from tests.course.settings import build_reference, complaints, made_up
from tests.course.student import HOMEWORK, LAB, MODELS
from tests.tasks import ROOT


def flat(value, path=()):
    if path == ("slice_table",):
        value = {(row["axis"], row["slice"]): row for row in value}
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, item in items for place, leaf in flat(item, (*path, key)).items()}


def assert_same_files(out, homework, lab):
    for name, expected in ((HOMEWORK, homework), (LAB, lab)):
        written, expected = flat(json.loads((out / name).read_text())), flat(expected)
        expected.pop(("bootstrap", "share"), None)
        assert written.keys() == expected.keys()
        for place, value in expected.items():
            assert written[place] == pytest.approx(value, abs=5e-5 if place[-1] in ("T", "ece_post") else 1e-6), place


def test_every_figure_is_that_of_plain_code(course):
    assert course.lab["flawed_checkpoint"]["shift_k"] == 17
    assert len(course.homework["slice_table"]) == 16
    assert_same_files(course.reference, course.homework, course.lab)


def test_every_figure_on_the_real_complaints(shared, tmp_path):
    task, spec = complaints(shared / "cfpb")
    out = build_reference(tmp_path, spec)
    assert_same_files(out, student.homework(task), student.lab(task))
    scaling = json.loads((out / HOMEWORK).read_text())["temperature_scaling"]
    rows = [
        (round(scaled["T"], 3), round(scaled["ece_pre"], 4), round(scaled["ece_post"], 4))
        for scaled in scaling.values()
    ]
    assert rows == [(1.135, 0.0679, 0.0276), (1.109, 0.0640, 0.0357)]


def test_the_cheap_bootstrap_is_scikit_learns(tmp_path):
    task, _ = made_up(tmp_path, rows=150, classes=30)
    assert flat(student.bootstrap(task, 7)) == pytest.approx(flat(student.bootstrap(task, 7, score=student.f1)))
    pair = task.truth, task.predicted["encoder"]
    assert student.counted_f1(*pair, "weighted") == pytest.approx(student.f1(*pair, "weighted"))


def test_the_disagreement_sample(course):
    right = {model: predicted == course.task.truth for model, predicted in course.task.predicted.items()}
    rng = np.random.RandomState(153)
    expected = {
        model: rng.choice(np.flatnonzero(right[model] & ~right[other]), 20, replace=False).tolist()
        for model, other in (MODELS, MODELS[::-1])
    }
    assert Memo.load(course.reference / "memo.json").course.only_right == expected


def test_the_files_keep_the_courses_gap_when_the_decoder_is_listed_first(course):
    models = dict(reversed(course.spec["models"].items()))
    out = build_reference(course.folder, course.spec | {"models": models}, "reversed")
    assert_same_files(out, course.homework, course.lab)


def test_another_metrics_bootstrap_is_not_passed_off_as_macro_f1s(tmp_path):
    _, spec = made_up(tmp_path, rows=200, classes=8)
    out = build_reference(tmp_path, spec | {"decision": {"metric": "accuracy"}})
    assert "bootstrap" not in json.loads((out / HOMEWORK).read_text())
    assert "flawed_checkpoint" not in json.loads((out / LAB).read_text())


def test_the_hub_spec_is_valid(tmp_path):
    spec = load_spec(shutil.copy(ROOT / "data" / "course.yaml", tmp_path / "course.yaml"))
    assert (spec.protocol, tuple(spec.models)) == ("course", MODELS)
    assert spec.data.eval.rows == tmp_path / "val_indices.json"
    assert spec.course.flawed.checkpoint == ("earino/ecbs5200-week4-flawed-checkpoint",)
