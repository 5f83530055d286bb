import numpy as np
import pytest
from scipy import stats

from reportgen.stats.means import mean_difference, mean_estimate, proportion_ci
from reportgen.stats.thresholds import cheapest_threshold, threshold_for_accuracy

VALUES = np.random.default_rng(0).choice([-1.0, 0, 1], 900, p=[0.2, 0.5, 0.3])
ALONE = np.arange(900)


def test_a_contrast_of_independent_rows_is_welchs_test():
    expected = stats.ttest_ind(VALUES[:300], VALUES[300:], equal_var=False)
    assert mean_difference(VALUES, ALONE, ALONE[:300], ALONE[300:]).z == pytest.approx(expected.statistic, rel=0.01)


def test_copies_of_a_row_add_no_evidence():
    copies, groups = np.repeat(VALUES, 5), np.repeat(ALONE, 5)
    assert mean_estimate(copies, groups).ci == pytest.approx(mean_estimate(VALUES, ALONE).ci, abs=1e-3)
    assert proportion_ci(copies > 0, groups) == pytest.approx(proportion_ci(VALUES > 0, ALONE), abs=1e-3)


def test_share_bounds_are_exact_for_independent_rows():
    assert proportion_ci(VALUES > 0, ALONE) == pytest.approx(stats.binomtest((VALUES > 0).sum(), 900).proportion_ci())


@pytest.mark.parametrize(("miss", "false_alarm", "expected"), [(3, 1, 0.4), (1, 5, 0.8), (1, 1, 0.4)])
def test_the_cheapest_threshold_and_the_smaller_on_a_tie(miss, false_alarm, expected):
    score, positive = np.array([0.2, 0.4, 0.5, 0.8]), np.array([0.0, 1, 0, 1])
    assert cheapest_threshold(score, false_alarm * (1 - positive), miss * positive) == expected


def test_no_threshold_qualifies_on_a_handful_that_is_right_by_chance():
    confidence = np.linspace(0, 1, 900)
    assert threshold_for_accuracy(confidence, confidence > 0.985, ALONE, 0.9) is None
    assert 0.44 < threshold_for_accuracy(confidence, confidence > 0.5, ALONE, 0.9) <= 0.5
