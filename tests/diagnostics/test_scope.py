"""Rows that no model should answer, and the table of rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from reportgen import compare
from tests.tasks import draw_logits

OUTSIDE = np.arange(1200) % 8 == 3


@pytest.fixture
def scoped(project):
    project.task(rows=1200, skills=(2.5, 3.0))
    rng = np.random.default_rng(1)
    for name, logits in project.logits.items():
        logits[OUTSIDE] = rng.standard_normal((OUTSIDE.sum(), 4))
        np.save(project.folder / f"{name}.npy", logits)
    project.rows.loc[OUTSIDE, "label"] = "OOS"
    project.rows.loc[0, "label"] = ""
    project.rows.to_csv(project.folder / "rows.csv", index=False)
    project.inside = ~OUTSIDE & (np.arange(1200) > 0)
    return project.write(decision={"out_of_scope": "oos"}, slices=[{"name": "region", "column": "region"}])


def test_they_count_only_for_rejection(scoped):
    memo, inside = scoped.build(["html"]), scoped.inside
    assert (memo.data.rows, memo.data.classes, memo.data.out_of_scope_rows) == (1049, 4, 150)
    assert memo.data.set_aside.no_label == 1
    for name, logits in scoped.logits.items():
        assert memo.models[name].accuracy == pytest.approx((logits.argmax(axis=1) == scoped.truth)[inside].mean())
        rejection, sure = memo.scope.models[name], softmax(logits / memo.calibration.models[name].temperature, 1).max(1)
        assert rejection.auc == pytest.approx(roc_auc_score(inside[1:], sure[1:]), abs=1e-4)
        assert rejection.loss == pytest.approx((sure[inside] < rejection.threshold).mean(), abs=0.002)
    accepted = memo.policy().apply(scoped.logits).accepted
    assert accepted[OUTSIDE].mean() < 0.1 and accepted[inside].mean() > 0.8


def test_a_label_that_no_row_has_is_refused(scoped):
    assert "Did you mean 'OOS'" in scoped.write(decision={"out_of_scope": "ooos"}).refusal()


@pytest.mark.parametrize("label", [-1, 3])
def test_numbered_classes_may_have_a_number_for_it(label):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1200)
    logits = draw_logits(truth, 3, rng) * np.where(OUTSIDE, 0.1, 1)[:, None]
    memo = compare(np.where(OUTSIDE, label, truth), {"m": logits}, decision={"out_of_scope": str(label)})
    assert (memo.data.classes, memo.scope.rows) == (3, 150)
    assert memo.models["m"].accuracy == pytest.approx((logits.argmax(axis=1) == truth)[~OUTSIDE].mean())


def test_a_model_with_an_output_for_it_turns_rows_away_by_answering_so():
    rng, labels = np.random.default_rng(0), ["cat", "other", "dog"]
    truth = rng.integers(3, size=1200)
    scores = {name: draw_logits(truth, 3, rng, 4.0) for name in "ab"}
    memo = compare(np.array(labels)[truth], scores, labels=labels, decision={"out_of_scope": "other"})
    table = memo.policy().apply(scores)
    assert memo.noise_floor.unseen_share == 0 and memo.scope.models["a"].loss < 0.02
    assert (table.prediction == "other").sum() > 300 and not table.accepted[table.prediction == "other"].any()


@pytest.mark.parametrize("quotes", [False, True])
def test_the_table_has_a_line_for_each_row_scored_or_out_of_scope(scoped, quotes):
    scoped.rows.loc[1, "text"] = "=1+1"
    scoped.rows.to_csv(scoped.folder / "rows.csv", index=False)
    scoped.rows[5:400].to_csv(scoped.folder / "train.csv", index=False)
    axes = [{"name": "region", "column": "region"}]
    scoped.write(decision={"out_of_scope": "oos"}, slices=axes, quotes=quotes, data={"train": "train.csv"})
    memo = scoped.build(["rows"])
    table, rows = pd.read_csv(scoped.out / "rows.csv"), scoped.rows[1:]
    assert table.position.tolist() == rows.index.tolist() and table["out of scope"].tolist() == OUTSIDE[1:].tolist()
    assert table.label.tolist() == rows.label.replace("OOS", "oos").tolist()
    assert table["slice: region"].tolist() == rows.region.tolist()
    assert table["b answer"].tolist() == np.array(scoped.labels)[scoped.logits["b"][1:].argmax(axis=1)].tolist()
    assert table["b confidence"].tolist() == pytest.approx(softmax(scoped.logits["b"][1:], 1).max(1), abs=1e-5)
    counts = table[["twin in training", "suspect label", "models differ"]].eq(True).sum().tolist()
    assert counts == [memo.leakage.training.rows, memo.disagreements.suspect_rows, memo.disagreements.rows]
    assert table.text[0] == "'=1+1" if quotes else "text" not in table
