"""What scores mean, and a model's own threshold."""

import re

import numpy as np
import pytest
import yaml
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen import InputError
from tests.predictions import tiny
from tests.predictions.files import Task


@pytest.fixture
def three(project):
    return Task(project, ["x", "y", "z"])


@pytest.fixture
def two(project):
    return Task(project, ["ham", "spam"])


def offered(task):
    """The file's lines that a refusal offers."""
    with pytest.raises(InputError) as refusal:
        task.read()
    lines = [yaml.safe_load(line) for line in re.findall(r"\{path: .*?\}", str(refusal.value))]
    return [{key: value for key, value in line.items() if key != "path"} for line in lines]


def test_whole_percentages_are_probabilities(three):
    percents = (100 * three.p).round()
    model = three.save(three.columns(values=percents)).read()
    assert model.confidence == pytest.approx(three.sure, abs=0.015)
    assert (model.source.kind, model.source.readings[0].scores_as) == ("probabilities", "percentages")


@pytest.mark.parametrize("kind", [None, "scores", "probabilities"])
def test_one_vs_rest_scores_are_normalised(three, kind):
    scores = expit(three.z)
    model = three.save(scores, "b.npy", kind=kind).assert_read(confidence=scores.max(axis=1) / scores.sum(axis=1))
    assert model.source.readings[0].scores_as == "one_vs_rest"


def test_votes_are_shares(three):
    votes = np.array([np.random.default_rng(0).multinomial(25, row) for row in three.p])
    three.save(votes, "b.npy").assert_read(answers=three.named(votes.argmax(axis=1)), confidence=votes.max(axis=1) / 25)


def test_scores_that_are_never_negative_need_a_kind_and_each_offered_one_works(three):
    scores = 100 * expit(three.z)
    assert offered(three.save(scores, "b.npy")) == [{"kind": "scores"}, {"kind": "logits"}]
    three.save(scores, "b.npy", kind="scores").assert_read(confidence=scores.max(axis=1) / scores.sum(axis=1))
    three.save(scores, "b.npy", kind="logits").assert_read(confidence=softmax(scores, axis=1).max(axis=1))


def test_scores_that_only_rank_make_no_claim_about_calibration(three):
    three.save(three.z, "b.npy", kind="scores").assert_read(scores=False, confidence=False)
    fitted = three.z / 4 - three.z.mean(axis=1, keepdims=True) / 4 + 1 / 3
    three.save(fitted, "b.npy").assert_read(scores=False, confidence=False)
    assert three.project.build().calibration.before.verdict == "not_testable"


@pytest.mark.parametrize(("scale", "shift"), [(1.5, -0.15), (4, 1), (550, 300), (20, 0)])
def test_a_score_on_its_own_scale_needs_a_threshold(two, scale, shift):
    scores, cut = scale * two.p[:, 1] + shift, scale / 2 + shift
    with pytest.raises(InputError, match=r"threshold: 0\.5.*kind: logits"):
        two.save(scores, "b.npy").read()
    model = two.save(scores, "b.npy", model={"threshold": cut}).assert_read(scores=False, confidence=False)
    two.assert_ranks(model, "spam", scores)


def test_scores_that_are_never_positive_may_be_logarithms(two):
    assert offered(two.save(np.log(two.p[:, 1]), "b.npy")) == [{"kind": "logits"}, {"kind": "log_probabilities"}]
    two.save(np.log(two.p[:, 1]), "b.npy", kind="log_probabilities").assert_read()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e5, 1e200])
@pytest.mark.parametrize("one", [False, True])
def test_the_size_of_logits_does_not_change_auc(two, scale, one):
    margin = two.z[:, 1] - two.z[:, 0]
    two.save(scale * (margin if one else two.z), "b.npy", kind="logits", spec={"decision": {"metric": "auc"}})
    assert two.project.build().noise_floor.scores["b"] == pytest.approx(roc_auc_score(two.truth, margin))


def test_a_score_is_not_taken_for_the_other_class_than_the_positive(two):
    spec = {"decision": {"positive": "ham"}}
    assert offered(two.save(two.p[:, 0], "b.npy", spec=spec)) == [{"class": "ham"}, {"class": "spam"}]
    two.save(two.p[:, 0], "b.npy", spec=spec, class_="ham").assert_read()
    two.save(two.p[:, 1], "b.npy", spec=spec).assert_read()
    assert len(offered(two.save({"ham_score": two.p[:, 1]}))) == 2
    assert len(offered(two.save({"p_ok": two.p[:, 0]}, key="p_ok"))) == 2


THRESHOLDS = {
    "logits": lambda t, cut: t.save(t.z, "b.npy", model={"threshold": cut}),
    "one probability": lambda t, cut: t.save(t.p[:, 1], "b.npy", model={"threshold": cut}),
    "one logit": lambda t, cut: t.save(
        t.z[:, 1] - t.z[:, 0], "b.npy", model={"threshold": float(np.log(cut / (1 - cut)))}
    ),
    "percent": lambda t, cut: t.save(100 * t.p[:, 1], "b.npy", model={"threshold": 100 * cut}),
    "over answers": lambda t, cut: t.save({"prediction": t.said, **t.columns()}, model={"threshold": cut}),
    "for the first class": lambda t, cut: t.save(
        t.z, "b.npy", model={"threshold": 1 - cut}, spec={"decision": {"positive": "ham"}}
    ),
    "for the class that is scored": lambda t, cut: t.save({"p_ham": t.p[:, 0]}, model={"threshold": 1 - cut}),
    "for the class that is not": lambda t, cut: t.save(
        {"p_ham": t.p[:, 0]}, model={"threshold": cut}, spec={"decision": {"positive": "spam"}}
    ),
}


@pytest.mark.parametrize("form", THRESHOLDS)
def test_a_threshold_gives_the_predictions(two, form):
    top = (two.p[:, 1] >= 0.2).astype(int)
    model = THRESHOLDS[form](two, 0.2).assert_read(answers=two.named(top), confidence=two.p[np.arange(120), top])
    two.assert_ranks(model, "spam", two.p[:, 1])


def test_a_score_at_the_threshold_is_positive_in_any_precision():
    scores = np.float32([0.7, 0.69, 0.71, 0.1])
    models = {"a": {"threshold": 0.7}}
    memo = reportgen.compare([1, 0, 1, 0], {"a": scores, "b": scores}, models=models, sections=[])
    assert (memo.models["a"].accuracy, memo.models["b"].accuracy) == (1, 0.75)


def test_a_checkpoint_has_a_threshold_too(task):
    folder = tiny.whole("bert", num_labels=2)
    task.task(rows=24, classes=2)
    shares = softmax(tiny.plain_logits(folder, task.rows.text), axis=1)[:, 1]
    memo = tiny.write(task, {"checkpoint": folder, "threshold": float(np.median(shares))}).build()
    assert memo.models["a"].accuracy == np.mean((shares >= np.median(shares)) == task.truth)


def test_a_threshold_that_cannot_apply_is_refused(three, project):
    with pytest.raises(InputError, match="two classes"):
        three.save(three.z, "b.npy", model={"threshold": 0.3}).read()
    two = Task(project, ["ham", "spam"])
    with pytest.raises(InputError, match="share from 0 to 1"):
        two.save(two.z, "b.npy", model={"threshold": 30}).read()
    with pytest.raises(InputError, match="needs probabilities"):
        two.save({"prediction": two.said}, model={"threshold": 0.3}).read()


def test_scores_that_never_pass_a_half_are_sound_only_if_they_rank():
    rng = np.random.default_rng(0)
    truth = (rng.random(1000) < 0.1).astype(int)
    scores = {"ranks": expit(rng.normal(1.5 * truth) - 6), "noise": expit(rng.normal(size=1000) - 6)}
    health = reportgen.compare(truth, scores, sections=[]).health
    assert [(result.signature, result.needs_threshold) for result in health.values()] == [
        ("healthy", True),
        ("collapsed", False),
    ]
