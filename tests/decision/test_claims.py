"""The claims that follow from each verdict. Their words are in tests/render/snapshots/."""

import pytest

from reportgen import Memo
from tests.render.pages import edited
from tests.tasks import ROOT


@pytest.fixture(scope="module")
def memo():
    """The decoder is the earlier pick, and the gap is inconclusive."""
    return Memo.load(ROOT / "out/reference/memo.json")


def stated(memo, changes, place):
    return [(claim.kind, claim.verdict, claim.model) for claim in edited(memo, changes).claims if claim.place == place]


@pytest.mark.parametrize(
    ("ranking", "before", "after", "winner", "bound"),
    [
        ("survives", "decoder", "decoder", "decoder", None),
        ("flips", "encoder", "decoder", "decoder", None),
        ("vanishes", "encoder", None, "encoder", 0.02),
        ("appears", None, "decoder", "decoder", 0.03),
        ("none", None, None, None, 0.03),
    ],
)
def test_a_calibration_ranking_names_its_winner_and_what_is_left_open(memo, ranking, before, after, winner, bound):
    changes = {"calibration.ranking": ranking}
    for stage, name, left_open in (("before", before, 0.03), ("after", after, 0.02)):
        verdict = "different" if name else "inconclusive"
        changes[f"calibration.{stage}"] = {"verdict": verdict, "winner": name, "open_difference": left_open}
    (claim,) = (claim for claim in edited(memo, changes).claims if claim.kind == "calibration_ranking")
    assert (claim.verdict, claim.model, claim["open_difference"]) == (ranking, winner, bound)


def test_each_model_gets_the_fix_for_its_own_errors(memo):
    assert stated(memo, {}, "confusion.remedy")[1:-1] == [("tail_remedy", "head", None)]
    assert stated(memo, {"confusion.models.decoder.tail_landing.mostly": None}, "confusion.remedy")[1:-1] == [
        ("tail_remedy", "head", "encoder"),
        ("tail_remedy", "diffuse", "decoder"),
    ]


@pytest.mark.parametrize(
    ("hold", "headline", "step"),
    [
        ([], "choice", "deploy_policy"),
        (["requirement_unsure"], "held", "settle_requirement"),
        (["test_contradicts", "check_failed"], "lost_on_test", "choose_again"),
    ],
)
def test_the_headline_and_the_next_step_follow_the_blocker(memo, hold, headline, step):
    facts = {
        "requirement_unsure": {"verdict": "unknown"},
        "test_contradicts": {"verdict": "contradicted", "figures": {"rows": 100, "first": 0.1, "second": 0.2}},
    }
    findings = [{"kind": kind, "condition": True, **facts[kind]} for kind in hold[:1]]
    changes = {"recommendation.hold": hold, "recommendation.findings": [*findings, *memo.recommendation.findings]}
    assert [stated(memo, changes, place)[0][0] for place in ("summary.headline", "summary.next_step")] == [
        headline,
        step,
    ]


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "either"),
        ({"recommendation.accuracy_lead_ci": (0.01, 0.02)}, "fewer_mistakes"),
        ({"recommendation.accuracy_lead_ci": None}, "unknown"),
        ({"recommendation.basis": "proven"}, "no_worse"),
        ({"recommendation.basis": "proven", "recommendation.rule": "proven_gap"}, "lead_shown"),
        ({"recommendation.basis": "proven", "recommendation.rule": "other_fails"}, "miss_shown"),
        ({"recommendation.rule": "other_fails"}, "miss_narrow"),
        ({"recommendation.hold": ["unread_answers"]}, "rests_on_unread"),
    ],
)
def test_how_sure(memo, changes, verdict):
    assert stated(memo, changes, "summary.how_sure") == [("certainty", verdict, "decoder")]


def test_a_finding_carries_the_figures_of_its_part(memo):
    by_kind = {finding.kind: finding for finding in memo.recommendation.findings}
    assert (by_kind["gap"]["lead"], by_kind["gap"]["ci"]) == (memo.noise_floor.gap, memo.noise_floor.ci)
    assert by_kind["dead_classes"].names == memo.confusion.models["decoder"].failing
    assert by_kind["leak"]["ci"] == memo.leakage.training.error_range["decoder"]
