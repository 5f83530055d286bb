import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from reportgen.evidence.rows import Training
from reportgen.predictions.kinds import baseline
from reportgen.stats.counts import ACCURACY
from tests.tasks import draw_texts, with_accuracy


def hinted(truth, rng):
    """Texts that name their class four times in five."""
    hints = with_accuracy(truth, 4, 0.8, rng)
    return [f"{text} hint{hint}" for text, hint in zip(draw_texts(len(truth), rng), hints, strict=True)]


@pytest.mark.parametrize(("skill", "beaten_by"), [(1.2, []), (3.5, ["b"])])
def test_page_one_says_when_neither_model_beats_the_floor(project, skill, beaten_by):
    rng = np.random.default_rng(0)
    project.task(rows=600, skills=(1.2, skill), baseline=True, data={"train": "train.csv"})
    project.rows.assign(text=hinted(project.truth, rng)).to_csv(project.folder / "rows.csv", index=False)
    truth = np.arange(800) % 4
    pd.DataFrame({"text": hinted(truth, rng), "label": np.array(project.labels)[truth]}).to_csv(
        project.folder / "train.csv"
    )
    result = project.build(["html"]).baseline
    assert (result.beaten_by, result.against["a"].winner) == (beaten_by, "baseline")
    assert result.accuracy == pytest.approx(0.8, abs=0.06)
    assert [trial.family for trial in result.trials].count("linear") == 3 and result.trials[0].mean < 0.15
    assert [point.rows for point in result.curve] == pytest.approx([160, 320, 640], rel=0.05)
    page_one = (project.out / "memo.html").read_text().split("<nav")[0]
    assert ("simple word-counting model" in page_one) == (not beaten_by)


def test_cross_validation_is_the_pipelines_own_and_is_cached(monkeypatch):
    rng, truth = np.random.default_rng(1), np.arange(300) % 4
    training = Training(np.bincount(truth), truth, hinted(truth, rng), np.arange(300))
    fitted = baseline.fit_baseline(training, ["hint2"], 4, ACCURACY, 0)
    tuning, best = baseline._Tuning(training.texts, truth, training.groups, 4, ACCURACY, 0), fitted.study.best
    scores = cross_val_score(tuning._pipeline(best.family, best.setting), training.texts, truth, cv=tuning.folds)
    assert (best.mean, best.spread, fitted.scores.argmax(axis=1).tolist()) == (
        pytest.approx(scores.mean()),
        pytest.approx(scores.std(ddof=1)),
        [2],
    )
    monkeypatch.setattr(baseline, "_Tuning", None)
    again = baseline.fit_baseline(training, ["hint2"], 4, ACCURACY, 0)
    assert (again.study, again.words.rarity) == (fitted.study, fitted.words.rarity)
    assert np.array_equal(again.scores, fitted.scores)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("setting", [("linear", 1.0), ("naive_bayes", 0.3)])
def test_the_baseline_as_plain_data_predicts_as_its_pipeline_does(setting, classes):
    rng, truth = np.random.default_rng(1), np.arange(300) % classes
    texts, new = hinted(truth, rng), hinted(truth, rng)
    tuning = baseline._Tuning(texts, truth, np.arange(300), classes, ACCURACY, 0)
    expected = tuning._pipeline(*setting).fit(texts, truth).predict(new)
    assert np.array_equal(tuning._refitted(setting).scores(new).argmax(axis=1), expected)


def test_folds_keep_groups_whole_so_copies_cannot_be_memorised():
    rng, groups = np.random.default_rng(2), np.repeat(np.arange(80), 5)
    truth, texts = rng.integers(4, size=80)[groups], np.array(draw_texts(80, rng))[groups].tolist()
    assert (
        baseline.fit_baseline(Training(np.bincount(truth), truth, texts, groups), ["x"], 4, ACCURACY, 0).study.best.mean
        < 0.45
    )
