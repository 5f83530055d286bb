"""Predictions that are easily taken for another class."""

import numpy as np
import pandas as pd
import pytest

from reportgen import compare

TRUTH = np.tile(["billing", "refund", "tech"], 100)


def accuracy(truth, answers, **settings):
    return compare(truth, {"m": answers}, sections=[], **settings).models["m"].accuracy


@pytest.mark.parametrize(
    "form", ["Answer: {}\nAlternative label: {}", "Final answer: {}\nSecond choice:\n{}", "{}\n\nText: more\nLabel: {}"]
)
def test_a_second_choice_is_never_taken_for_the_prediction(form):
    # It would be right in every row, and the prediction before it is wrong.
    replies = [form.format(TRUTH[index - 1], label) if index % 5 == 0 else label for index, label in enumerate(TRUTH)]
    assert accuracy(TRUTH, replies) == 0.8


@pytest.mark.parametrize("form", ["Label: %s", "**%s**", '{"label": "%s"}', "Final answer: %s"])
def test_classes_that_differ_only_in_their_marks(form):
    truth = ["<=50K", ">50K"] * 100
    assert accuracy(truth, [form % label for label in truth]) == 1


@pytest.mark.parametrize(("missed", "false_alarms"), [(0, 0), (8, 0), (0, 1), (8, 20)])
def test_an_outlier_detector(missed, false_alarms):
    truth = ["fraud"] * 32 + ["ok"] * 368
    answers = np.repeat([1, -1, 1], [missed, 32 - missed + false_alarms, 368 - false_alarms])
    assert accuracy(truth, answers, labels=["ok", "fraud"]) == (400 - missed - false_alarms) / 400


@pytest.mark.parametrize("prefix", ["", "prob_"])
def test_scores_of_a_class_called_minus_one(prefix):
    places = np.arange(300) % 3
    scores = pd.DataFrame(0.1 + 0.7 * np.eye(3)[places], columns=[-1, 0, 1]).add_prefix(prefix)
    assert accuracy(places - 1, scores) == 1
