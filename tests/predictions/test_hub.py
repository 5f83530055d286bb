"""Real models, by name. These tests download them once."""

import io
import itertools

import numpy as np
import pandas as pd
import transformers

from reportgen.inputs import Inputs
from reportgen.predictions.checkpoint import hub
from reportgen.predictions.checkpoint.files import SMALL_FILES, fetch
from reportgen.predictions.checkpoint.tokens import token_lengths
from reportgen.spec import load_spec
from tests.predictions import tiny
from tests.tasks import run, with_accuracy

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TOPICS = {
    "mortgage": ["my mortgage escrow", "the mortgage on our house", "a mortgage refinance", "mortgage interest"],
    "football": ["the football match", "our football striker", "a football penalty", "the football league"],
    "soup": ["this onion soup", "a soup recipe", "the soup for dinner", "hot tomato soup"],
}


def test_a_hub_classifier_with_stored_names_and_an_older_tokenizer(task):
    words = {"wonderful": "positive", "a joy": "positive", "dreadful": "negative", "a bore": "negative"}
    rows = [(f"The film was {'really, ' * times}{word}.", label) for word, label in words.items() for times in range(6)]
    table = pd.DataFrame(rows, columns=["text", "label"])
    table.to_csv(task.folder / "rows.csv", index=False)
    np.save(task.folder / "b.npy", task.logits["b"][:, :2])
    other = {"predictions": "b.npy", "labels": ["negative", "positive"]}
    memo = tiny.write(task, SST2, other, labels=None, sections=["slices"], slices=["token_length"]).json()
    assert memo["models"]["a"]["accuracy"] == 1
    assert memo["models"]["a"]["source"]["name"] == SST2
    assert sum(part["n"] for part in memo["slices"]["axes"]["token_length"]["slices"].values()) == 24

    folder = fetch(SST2, task.folder, SMALL_FILES)
    tiny.assert_close(tiny.logits(task), tiny.plain_logits(folder, table.text))
    texts = [*table.text, "Ünïcode " * 500, " " * 900 + "late words"]
    expected = [min(len(ids), 16) for ids in transformers.AutoTokenizer.from_pretrained(folder)(texts)["input_ids"]]
    assert token_lengths(folder, texts, 16).tolist() == expected

    again = run("build", task.spec, "--out", task.out, "--format", "json")
    assert (again.exit_code, again.stderr) == (0, "")


def test_only_a_real_download_draws_a_bar():
    def drawn(**options):
        screen = io.StringIO()
        with hub._download_bars() as bar:
            bar(file=screen, disable=False, **options)
        return screen.getvalue()

    assert drawn(desc="Fetching 4 files", total=4) == drawn(desc="Downloading", unit="B", total=0) == ""
    assert "Downloading" in drawn(desc="Downloading", unit="B", total=100)


def test_a_name_that_is_nowhere_is_refused(task, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "not a folder beside the spec" in tiny.write(task, "encodr").refusal()
    assert "There is no folder" in tiny.write(task, "./encodr").refusal()
    message = tiny.write(task, tiny.whole("bert"), discover={"embeddings": "encodr"}).refusal()
    assert "'encodr'" in message
    assert "Scoring" not in message


def test_embeddings_give_clusters_that_are_named_by_words_and_serve_as_axes(task):
    task.task(rows=300)
    openers = ["I read about", "We spoke of", "She asked about", "Notes on", "He likes"]
    closers = ["today", "again", "last week", "at length", "briefly"]
    parts = itertools.product(itertools.chain(*TOPICS.values()), openers, closers)
    task.rows["text"] = [f"{opener} {subject} {closer}" for subject, opener, closer in parts]
    task.rows.to_csv(task.folder / "rows.csv", index=False)
    soup = task.rows.text.str.contains("soup")
    for name, accuracy in (("a", 0.9), ("b", np.where(soup, 0.2, 0.95))):
        answers = with_accuracy(task.truth, 4, accuracy, np.random.default_rng(ord(name)))
        np.save(task.folder / f"{name}.npy", 3 * np.eye(4)[answers])
    axes = [{"name": f"topic {index}", "where": [{"cluster": index}]} for index in range(3)]
    discover = {"embeddings": "sentence-transformers/all-MiniLM-L6-v2", "clusters": 3}
    slices = task.write(
        discover=discover, slices=axes, data={"group_near_duplicates": False}, sections=["slices"]
    ).json()["slices"]
    assert any("soup" in part["description"] and part["n"] == 100 for part in slices["discovered"])
    for axis in slices["axes"].values():
        assert sorted(part["n"] for part in axis["slices"].values()) == [100, 200]

    inputs = Inputs.open(load_spec(task.spec))
    features = inputs.with_features(inputs.evidence()).features
    names = [condition.about for condition in features.conditions if condition.cluster is not None]
    assert sorted(topic for about in names for topic in TOPICS if topic in about) == sorted(TOPICS)
