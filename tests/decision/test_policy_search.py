"""The search among remedies: what it finds, what it leaves alone, and what the sealed test makes of it."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from benchmarks.verdicts.memos.simulated import gaussian
from benchmarks.verdicts.worlds import World
from reportgen import compare
from tests.tasks import draw_logits

UNLIKE = gaussian(World(10, False, 0.2), 0, (1.25, 1.15), pool=12_000)
TAILED = gaussian(World(10), 0, adjusted=(-0.7, -0.7), pool=24_000)


def memo_of(population, rows=3000, names="ab", **options):
    scores = {name: values[:rows] for name, values in zip(names, population.outputs, strict=False)}
    return compare(population.truth[:rows], scores, **options)


def steps(memo):
    return [claim.kind for claim in memo.claims if claim.place == "summary.next_step"]


def test_the_gain_of_an_adjustment_holds_on_new_rows():
    memo = memo_of(TAILED, names="a", requirements={"min_accuracy": 0.3})
    result, truth, logits = memo.remedies, TAILED.truth[3000:], TAILED.outputs[0][3000:]
    answers = (memo.policy().apply({"a": logits}).prediction.astype(int), logits.argmax(axis=1))
    after, before = (f1_score(truth, answer, average="macro") for answer in answers)
    assert result.verdict == "different" and result.ci[0] < after - before < result.ci[1]
    assert result.policy.adjustment.share >= 0.75 and "deploy_policy" in steps(memo)
    assert {"policy_gain", "adjustment_tried"} <= {claim.kind for claim in memo.claims}


def test_nothing_helps_a_model_that_is_its_tasks_posterior():
    exact = gaussian(World(10), 0, pool=3000)
    memo = memo_of(exact.but(outputs=exact.outputs[:1] * 2), metric="accuracy")
    result = memo.remedies
    assert (result.outcome, result.gap, result.verdict, result.changed) == ("no_gain", 0, "equivalent", 0)
    assert result.policy.models == ["a"] and result.policy.adjustment is None and len(result.tried) == 4


def test_copies_in_a_group_cannot_teach_the_search_their_own_predictions():
    rng = np.random.default_rng(0)
    truth, again = rng.integers(2, size=60), np.repeat(np.arange(60), 30)
    scores = draw_logits(truth, 2, rng, 1.0)
    alone, grouped = (compare(truth[again], {"m": scores[again]}, groups=groups).remedies for groups in (None, again))
    assert alone.gains and not grouped.gains


def test_a_second_model_must_earn_its_cost():
    cheap, dear = (
        memo_of(UNLIKE, models={"a": {"cost_per_1k": 1}, "b": {"cost_per_1k": cost}}, margin=0.05).remedies
        for cost in (0.1, 10_000)
    )
    assert cheap.policy.models == ["a", "b"] and 1 < cheap.relative_cost <= 1.1
    assert dear.policy.models == ["a"]


def test_a_limit_on_latency_leaves_room_only_for_a_cascade():
    models = {"a": {"latency_ms": 10}, "b": {"latency_ms": 12}}
    memo = memo_of(UNLIKE, models=models, requirements={"max_latency_ms": 14})
    result, policy = memo.remedies, memo.policy()
    assert result.gains and result.policy.cascade and 10 + 12 * result.asked <= 14
    first, second = (output[3000:] for output in UNLIKE.outputs)
    asked = policy.asks({"a": first})
    sparing = policy.apply({"a": first, "b": np.where(asked[:, None], second, np.nan)})
    assert sparing.equals(policy.apply({"a": first, "b": second})) and asked.mean() == pytest.approx(
        result.asked, abs=0.04
    )


def test_no_post_processing_gives_up_a_required_recall():
    free = memo_of(TAILED, names="a")
    floor = {"floors": [{"class": "0", "at_least": 0.95}]}
    bound = memo_of(TAILED, names="a", requirements=floor)
    common = TAILED.outputs[0][TAILED.truth == 0]
    recalls = [(built.policy().apply({"a": common}).prediction == "0").mean() for built in (free, bound)]
    assert recalls[0] < 0.95 <= recalls[1]


def test_rows_beyond_those_that_are_searched_are_judged_too(monkeypatch):
    whole = memo_of(TAILED, 12_000, "a").remedies
    monkeypatch.setattr("reportgen.decision.policy.search._MAX_ROWS", 3000)
    part = memo_of(TAILED, 12_000, "a").remedies
    assert part.rows == 12_000 and part.gap == pytest.approx(whole.gap, abs=0.015) and part.gap != whole.gap


@pytest.mark.parametrize(("skill", "outcome"), [(1.6, "confirmed"), (-1.6, "contradicted")])
def test_the_sealed_test_judges_the_saved_policy(project, skill, outcome):
    """On the test, the second model is as good as before or is misleading."""
    project.task(rows=1500, skills=(1.7, 1.6), seed=1)
    (project.folder / "rows.csv").rename(project.folder / "test.csv")
    truth, labels = project.truth, np.array(project.labels)
    test = {"a": project.logits["a"], "b": np.sign(skill) * project.logits["b"]}
    for name, logits in test.items():
        np.save(project.folder / f"{name}-test.npy", logits)
    models = {name: {"predictions": f"{name}.npy", "test_predictions": f"{name}-test.npy"} for name in "ab"}
    models["a"]["in_production"] = True
    project.task(
        rows=1500, skills=(1.7, 1.6), data={"test": "test.csv"}, models=models, decision={"metric": "accuracy"}
    )
    memo = project.build(["html"], final=True)
    tested, right = memo.test.final.policy, memo.policy().apply(test).prediction == labels[truth]
    assert tested.gain.gap == pytest.approx(right.mean() - (test["a"].argmax(axis=1) == truth).mean())
    assert tested.outcome == outcome
    assert ("policy_failed" in memo.recommendation.hold) == ("deploy_policy" not in steps(memo)) == (skill < 0)
