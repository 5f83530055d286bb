"""What every diagnostic keeps."""

import json

import numpy as np
import pytest

from reportgen import compare
from tests.tasks import draw_logits, draw_texts, draw_truth

RNG = np.random.default_rng(0)
TRUTH = draw_truth(700, 12, RNG, zipf=1.2)
A, B, TEXTS = draw_logits(TRUTH, 12, RNG, 2.0), 1.5 * draw_logits(TRUTH, 12, RNG, 2.4), draw_texts(700, RNG)


@pytest.fixture(scope="module")
def memo():
    return compare(TRUTH, {"a": A, "b": B}, texts=TEXTS)


def test_exchanging_the_models_flips_every_gap(memo):
    swapped = compare(TRUTH, {"b": B, "a": A}, texts=TEXTS)
    pairs = [(memo.noise_floor, swapped.noise_floor), (memo.calibration.before, swapped.calibration.before)]
    pairs += [
        (part, swapped.slices.axes[axis].slices[name])
        for axis, result in memo.slices.axes.items()
        for name, part in result.slices.items()
    ]
    assert len(pairs) > 12
    for one, other in pairs:
        assert (one.gap, *one.ci) == pytest.approx((-other.gap, -other.ci[1], -other.ci[0]))
    assert memo.recommendation.model == swapped.recommendation.model == "b"


def test_renaming_and_reordering_classes_changes_no_score(memo):
    order = np.random.default_rng(1).permutation(12)
    names = np.array([f"class {letter}" for letter in "lkjihgfedcba"])
    renamed = compare(names[TRUTH], {"a": A[:, order], "b": B[:, order]}, texts=TEXTS, labels=names[order])
    assert renamed.noise_floor.ci == pytest.approx(memo.noise_floor.ci)
    assert renamed.noise_floor.bootstrap.ci == pytest.approx(memo.noise_floor.bootstrap.ci)
    assert renamed.calibration.models["b"].ece_after == pytest.approx(memo.calibration.models["b"].ece_after)
    assert [axis.p for axis in renamed.slices.axes.values()] == pytest.approx(
        [axis.p for axis in memo.slices.axes.values()]
    )


@pytest.mark.parametrize("section", ["slices", "calibration", "confusion", "noise_floor", "recommendation"])
def test_a_section_alone_has_the_same_numbers(memo, section):
    alone = compare(TRUTH, {"a": A, "b": B}, texts=TEXTS, sections=[section])
    assert getattr(alone, section) == getattr(memo, section)
    assert (alone.recommendation is None) == (section != "recommendation")


@pytest.mark.parametrize("by", ["groups", "texts"])
def test_copies_of_every_row_add_no_certainty_in_any_section(memo, by):
    copies = np.repeat(np.arange(700), 6)
    together = {"groups": copies} if by == "groups" else {}
    texts = [TEXTS[index] + (f" {number}" if together else "") for number, index in enumerate(copies)]
    copied = compare(TRUTH[copies], {"a": A[copies], "b": B[copies]}, texts=texts, **together)

    def widths(built):
        intervals = [
            built.noise_floor.accuracy.ci,
            built.noise_floor.bootstrap.ci,
            built.calibration.before.ci,
            built.slices.axes["opener"].slices["starts_I"].ci,
            built.slices.axes["opener"].slices["starts_I"].accuracy_ci,
            built.confusion.models["a"].all_landing.ci["head"],
            built.calibration.models["b"].gate.before.accuracy_ci,
        ]
        return np.diff(intervals).ravel()

    assert copied.data.groups == 700
    assert widths(copied) == pytest.approx(widths(memo), rel=0.15)


def test_json_has_no_nan_and_a_missing_value_has_its_reason():
    saved = json.loads(compare(TRUTH[:12], {"a": A[:12].argmax(1), "b": B[:12]}).to_json(), parse_constant=pytest.fail)
    assert (saved["noise_floor"]["ci"], saved["noise_floor"]["reason"]) == (None, "too_few_rows")
    assert (saved["calibration"]["models"]["a"]["ece"], saved["calibration"]["models"]["a"]["reason"]) == (
        None,
        "no_confidence",
    )
    assert saved["health"]["a"]["signature"] == "undetermined"
    assert (saved["recommendation"]["model"] is not None, saved["recommendation"]["basis"]) == (True, "provisional")
