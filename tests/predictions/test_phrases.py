"""A prompted model's replies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reportgen
from reportgen.reader.phrases import Phrases
from tests.render.pages import soup, words
from tests.tasks import draw_truth, with_accuracy

INTENTS = ["lost_card", "card", "top-up failed", "Fees, or interest", "other", "not_spam", "spam", "退款"]


def read(reply, classes=INTENTS):
    index_read = Phrases({name: index for index, name in enumerate(classes)}).read(reply)
    return None if index_read is None else classes[index_read]


STYLES = [
    '"{}"',
    "'{}'.",
    "**{}**",
    "`{}`",
    "_{}_",
    "{}.",
    "[{}]",
    "['{}']",
    "- {}",
    "1. {}",
    "### {}\n",
    "Intent: {}",
    "**Category:** {}",
    "Label - {}",
    "label={}",
    "类别：{}。",
    "The answer is {}.",
    'The category is "{}".',
    "I would classify this as {}.",
    "Sure! Here is the label:\n\n{}",
    "{}\n\nThe customer could not pay.",
    "{} (confidence: high)",
    "<answer>{}</answer>",
    "{}<|im_end|>",
    "\\boxed{{{}}}",
    '{{"label": "{}"}}',
    '```json\n{{"reason": "not about spam or a card", "intent": "{}", "confidence": 0.9}}\n```',
    "```\n{}\n```",
    "<think>Is it spam, or a lost card? No.</think>\n{}",
]


@pytest.mark.parametrize("style", STYLES)
def test_a_reply_that_names_one_class_is_that_class(style):
    for name in INTENTS:
        for spelling in (name, name.upper(), name.replace("_", " ").capitalize(), name.replace(" ", "_")):
            assert read(style.format(spelling)) == name, spelling


@given(
    st.permutations(INTENTS), st.sampled_from([" or ", " and ", ", ", "/", "\n", "; "]), st.sampled_from(STYLES[:22])
)
def test_two_classes_are_never_one(names, between, style):
    assert read(style.format(names[0] + between + names[1])) is None


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot tell.",
        "not lost_card",
        "This is not a lost card.",
        "It isn't spam",
        "non-spam",
        "Spam: No",
        '{"spam": false}',
        "spam = 0.1",
        "Is it spam?",
        "lost_card_abroad",
        "credit card",
        "cards",
        "spam, or something else",
        "I need some other information about it.",
        "<think>It is spam",
        '{"first": "spam", "second": "card"}',
    ],
)
def test_what_names_no_one_class_stays_unparsed(reply):
    assert read(reply) is None


@pytest.mark.parametrize(
    ("classes", "answers"),
    [
        (["C", "C++", "C#"], {"**C++**": "C++", "Language: c#.": "C#", "C.": "C", "C+": None}),
        (
            ["A", "B", "A+", "A-"],
            {
                "(B)": "B",
                "B) a late parcel": "B",
                "B, A": None,
                "The answer is A+.": "A+",
                "Grade: A-": "A-",
                "A fine essay": None,
            },
        ),
        (["-1", "0", "1"], {"Score: -1": "-1", "−1": "-1", "1.": "1", "1.5": None, "0 or 1": None}),
        (["1", "2", "3", "4", "5"], {"Rating: 4": "4", "4 out of 5": None, "4/5": None, "Error 5": None}),
        (["yes", "no"], {"No, it is not.": "no", "Yes!": "yes", "No idea": None, "There is no way to tell": None}),
        (["US", "us"], {"**US**": "US", "Us.": None}),
        (["positive", "very positive"], {"It is very positive.": "very positive", "Sentiment: positive": "positive"}),
    ],
)
def test_classes_that_are_easily_confused(classes, answers):
    assert {reply: read(reply, classes) for reply in answers} == answers


def compared(unparsed, accuracy, **settings):
    """`b` gives that share of its replies in words that name no class."""
    rng = np.random.default_rng(0)
    truth, names = draw_truth(2000, 3, rng), np.array(["x", "y", "z"], dtype=object)
    first, second = (names[with_accuracy(truth, 3, chance, rng)] for chance in (0.85, accuracy))
    second[: int(2000 * unparsed)] = "one of those"
    return reportgen.compare(names[truth], {"a": first, "b": second}, check={"candidate": "a"}, **settings)


def test_unparsed_replies_that_could_change_the_verdict_block_the_release():
    memo = compared(0.2, 0.9)
    recommendation = memo.recommendation
    assert (recommendation.model, recommendation.basis, recommendation.hold) == (
        "a",
        "provisional",
        ["unread_answers", "check_failed"],
    )
    assert (memo.check.passed, memo.check.clauses[-1].kind) == (False, "unread")
    summary = words(soup(memo).select_one("#summary"))
    assert "do not release it yet" in summary and "400 answers" in summary
    assert not compared(0.2, 0.9, sections=[]).check.passed


@pytest.mark.parametrize(("accuracy", "models"), [(0.6, {}), (0.9, {"b": {"unread_answers": "wrong"}})])
def test_those_that_could_not_or_are_confirmed_wrong_block_nothing(accuracy, models):
    memo = compared(0.2, accuracy, models=models)
    recommendation = memo.recommendation
    assert (recommendation.model, recommendation.basis, recommendation.hold, memo.check.passed) == (
        "a",
        "proven",
        [],
        True,
    )


@pytest.mark.parametrize(("unparsed", "hold"), [(6, ["unread_answers"]), (3, [])])
def test_a_toss_up_is_blocked_only_where_they_move_it_by_more_than_the_margin(unparsed, hold):
    truth = np.resize(np.array(["x", "y"], dtype=object), 200)
    first, second = truth.copy(), truth.copy()
    # The second model has one mistake more, and would have fewer without its unparsed replies.
    first[:40], second[100:141] = truth[1:41], truth[101:142]
    second[100 : 100 + unparsed] = "one of those"
    recommendation = reportgen.compare(truth, {"a": first, "b": second}, decision={"metric": "accuracy"}).recommendation
    assert (recommendation.model, recommendation.basis, recommendation.hold) == ("a", "provisional", hold)
