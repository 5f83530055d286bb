"""The real complaints, and the memo that is committed for them."""

import json

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import reportgen
from tests.released.stored import leaves, stored
from tests.tasks import ROOT, run

REFERENCE = ROOT / "out" / "reference"


def assert_known_figures(memo):
    assert (memo.data.rows, memo.data.set_aside.small_class, memo.noise_floor.rare_classes) == (5000, 23, 13)
    assert [(step.labels) for step in memo.audit.steps.values()] == [132, 112, 78]
    known = {
        "encoder": (0.4750, 0.2097, 0.0602, [167, 51, 1], 33),
        "decoder": (0.4756, 0.2146, 0.0514, [161, 50, 3], 30),
    }
    for name, (accuracy, macro_f1, ece, tail_errors, at_zero) in known.items():
        scores, confusion = memo.models[name], memo.confusion.models[name]
        assert (scores.accuracy, scores.macro_f1, memo.calibration.models[name].ece) == pytest.approx(
            (accuracy, macro_f1, ece), abs=5e-5
        )
        assert (list(confusion.tail_errors.values()), confusion.classes_at_zero) == (tail_errors, at_zero)
        assert (
            memo.leakage.training.accuracy_with_twin[name] > 0.70 and memo.leakage.training.accuracy.scores[name] < 0.44
        )
    assert (memo.noise_floor.gap, memo.noise_floor.verdict) == (pytest.approx(0.0049, abs=5e-5), "inconclusive")
    assert (memo.disagreements.share, memo.data.commonest_share) == (0.324, 0.1828)
    assert (round(memo.leakage.near_duplicate_share, 2), round(memo.leakage.training.share, 2)) == (0.12, 0.14)


def test_saved_logits_give_the_known_figures(shared, tmp_path):
    assert_known_figures(reportgen.build(shared / "cfpb/memo-saved.yaml", out=tmp_path, formats=["json"]))


def test_the_adapters_give_the_saved_logits(shared, project):
    rows = pd.read_parquet(shared / "cfpb/val.parquet")[:12]
    rows.to_parquet(project.folder / "rows.parquet")
    models = {name: {"checkpoint": str(ROOT / "data" / name), "max_length": 128} for name in ("encoder", "decoder")}
    project.write(
        data={"eval": "rows.parquet", "label": "issue"}, labels=str(ROOT / "data/labels.json"), models=models
    ).build()
    for name in models:
        assert np.load(project.out / f"predictions/{name}.npy") == pytest.approx(
            np.load(shared / f"cfpb/{name}-val.npy")[:12], abs=2e-4
        )


def test_the_committed_memo_opens_whole_and_has_the_known_figures():
    memo = reportgen.Memo.load(REFERENCE / "memo.json")
    assert_known_figures(memo)
    before, after = leaves(stored(REFERENCE / "memo.json")), leaves(json.loads(memo.to_json()))
    assert {place: after.get(place, "lost") for place in before} == before
    assert memo.baseline and memo.slices.search.searched and memo.models["encoder"].source.kind == "checkpoint"


def test_the_committed_memo_renders_with_no_data_and_keeps_to_its_length(tmp_path):
    assert run("render", REFERENCE / "memo.json", "--out", tmp_path).exit_code == 0
    pages = [page.extract_text() for page in PdfReader(tmp_path / "memo.pdf").pages]
    assert next(index for index, text in enumerate(pages) if "Appendix A" in text) < 10 < len(pages) <= 20


def test_the_committed_memo_holds_no_rows_text(shared):
    published = (
        " ".join((REFERENCE / name).read_text(encoding="utf-8") for name in ("memo.html", "memo.json")).lower().split()
    )
    phrases = {" ".join(published[index : index + 8]) for index in range(len(published))}
    texts = (text.lower().split() for text in pd.read_parquet(shared / "cfpb/val.parquet").text)
    quoted = {
        phrase
        for words in texts
        for index in range(len(words) - 7)
        if (phrase := " ".join(words[index : index + 8])) in phrases
    }
    memo = reportgen.Memo.load(REFERENCE / "memo.json")
    labels = " ".join(label.name for label in memo.confusion.classes).lower()
    assert [phrase for phrase in quoted if phrase not in labels] == []
