"""SetFit models on a real body, against SetFit's own predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from reportgen import compare

BODY = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS = {"sport": "football tennis goal referee", "food": "soup bread onion oven", "money": "loan bank interest fee"}
LABELS = list(TOPICS)
WORDS = [words.split() for words in TOPICS.values()]
TRUTH = np.arange(96) % 3
TEXTS = [
    f"{WORDS[label][index // 3 % 4]} and {WORDS[index // 12 % 3][index // 24]}" for index, label in enumerate(TRUTH)
]


@pytest.fixture(scope="module", params=["numbers", "names", "torch"])
def saved(request, tmp_path_factory):
    from setfit import SetFitModel

    head = {"use_differentiable_head": True, "head_params": {"out_features": 3}} if request.param == "torch" else {}
    model = SetFitModel.from_pretrained(BODY, labels=LABELS, **head)
    if not head:
        model.model_head.fit(
            model.encode(TEXTS[:30]), TRUTH[:30] if request.param == "numbers" else np.array(LABELS)[TRUTH[:30]]
        )
    folder = tmp_path_factory.mktemp("setfit") / "few-shot"
    model.save_pretrained(folder)
    return model, folder


@pytest.fixture
def task(project):
    pd.DataFrame({"text": TEXTS, "label": np.array(LABELS)[TRUTH]}).to_csv(project.folder / "rows.csv", index=False)
    return project


def test_it_gives_setfits_predictions_and_probabilities(task, saved):
    model, folder = saved
    from_disk = task.write(models={"m": {"setfit": str(folder), "trusted": True}}).build()
    in_memory = compare(np.array(LABELS)[TRUTH], {"m": model}, texts=TEXTS)
    named = isinstance(getattr(model.model_head, "classes_", [0])[0], str)
    loss = log_loss(np.array(LABELS)[TRUTH] if named else TRUTH, model.predict_proba(TEXTS, as_numpy=True))
    for memo in (from_disk, in_memory):
        assert memo.models["m"].accuracy == np.mean(np.array(model.predict(TEXTS)) == np.array(LABELS)[TRUTH])
        assert memo.calibration.models["m"].nll == pytest.approx(loss, abs=1e-4)
    assert task.build().to_json() == from_disk.to_json()


@pytest.mark.parametrize("saved", ["numbers"], indirect=True)
def test_what_stands_in_the_way_is_named(task, saved, monkeypatch):
    def refusal(**model):
        return " ".join(task.write(models={"m": model}).refusal().split())

    folder = str(saved[1])
    assert "add `trusted: true`" in refusal(setfit=folder)
    assert "Name it under `setfit`" in refusal(checkpoint=folder)
    assert "has no model_head.pkl" in refusal(setfit=str(task.folder), trusted=True)
    monkeypatch.setattr("reportgen.predictions.user_code.find_spec", lambda name: None)
    assert "pip install 'reportgen[setfit]'" in refusal(setfit=folder, trusted=True)


@pytest.mark.parametrize("saved", ["numbers"], indirect=True)
def test_from_the_hub_it_has_its_pooling(task, saved, hub):
    model, hub.repositories["org/few-shot"] = saved
    memo = task.write(models={"m": {"setfit": "org/few-shot", "trusted": True}}).build()
    assert memo.models["m"].accuracy == np.mean(np.array(model.predict(TEXTS)) == np.array(LABELS)[TRUTH])
    assert list((task.folder / "hub").rglob("1_Pooling/config.json"))
