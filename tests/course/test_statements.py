"""Claims are checked against the model answer's figures."""

import pytest

from benchmarks.sentences import rates, status
from reportgen.course.keys import Key
from reportgen.grading.reference import load_reference
from reportgen.grading.statements import Checker
from tests.course.conftest import WEEK_4
from tests.tasks import ROOT


@pytest.fixture(scope="module")
def reference():
    return load_reference(ROOT / "out/reference/course", WEEK_4)


@pytest.mark.parametrize(
    ("section", "true", "false"),
    [
        (4, "The CI is [-0.009, +0.023], which includes zero.", "The CI is [-0.009, +0.023], which excludes zero."),
        (5, "The gap isn't statistically significant.", "The gap is statistically significant."),
        (1, "The decoder leads on 14 of 16 slices.", "The decoder wins on every slice."),
        (1, "The decoder leads on q1 and trails on q3.", "The decoder leads on q3 and trails on q1."),
        (1, "Qwen wins all four token-length buckets.", "Qwen wins all four quartiles."),
        (1, "The encoder is beaten overall.", "The decoder is beaten overall."),
        (2, "After scaling, the encoder has the lower ECE.", "The decoder stays better calibrated after scaling."),
        (2, "Scaling flips the ranking.", "Scaling does not flip the ranking."),
        (2, "Scaling lowers ECE without changing macro F1.", "Scaling lowers ECE and improves macro F1."),
        (3, "Most tail errors land in head classes.", "78.3% of the encoder's tail errors stay in the tail."),
    ],
)
def test_a_claim_is_confirmed_and_its_opposite_contradicted(reference, section, true, false):
    assert [status(reference, section, sentence) for sentence in (true, false)] == ["confirmed", "contradicted"]


@pytest.mark.parametrize(
    ("section", "sentence"),
    [
        (4, "If the interval excluded zero, I would switch."),
        (4, "Does the interval exclude zero?"),
        (4, "The encoder's own interval excludes zero."),
        (1, "I expected the decoder to win on every slice."),
        (2, "The encoder is better calibrated."),
        (2, "Accuracy above the 0.9 gate rises after scaling."),
        (4, "The interval is [-0.350, +0.410], which includes zero."),
        (4, "The interval includes zero, which proves that the models are the same."),
    ],
)
def test_in_doubt_a_sentence_is_unchecked(reference, section, sentence):
    assert status(reference, section, sentence) == "unchecked"


def test_a_claim_that_the_students_matching_figures_support_is_not_contradicted(reference):
    matched = {Key("slices", "f1", "encoder", "redaction", "redacted"): 0.2121}
    sentence, section = "The encoder is ahead on redacted text.", WEEK_4.sections[0]
    assert [len(Checker(reference, figures).check(sentence, section)[0]) for figures in ({}, matched)] == [1, 0]


def test_the_sentences_that_the_rules_were_tuned_on_meet_the_targets(reference):
    measured = rates(reference, "tuning")
    assert measured["true ones contradicted"].share <= 0.01 and measured["false ones confirmed"].share <= 0.02
    assert measured["false ones contradicted"].share >= 0.7
