import re
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import reportgen
from tests.tasks import ROOT, run


def test_arrays_give_the_memo_of_the_same_files(project):
    built = project.task(rows=150).build()
    memo = reportgen.compare(project.rows.label, project.logits, texts=project.rows.text, labels=project.labels)
    assert (memo.noise_floor, memo.calibration) == (built.noise_floor, built.calibration)
    assert memo.slices.axes == built.slices.axes


def test_lists_series_and_frames(project):
    project.task(rows=80, skills=(1.5, 1.5))
    logits, labels = project.logits["a"], np.array(project.labels)
    top, shuffled = logits.argmax(axis=1), np.arange(80)[::-1]
    for first, second in [
        (logits.tolist(), top),
        (pd.Series(list(logits), shuffled), pd.Series(labels[top], shuffled, "category")),
        (pd.DataFrame(softmax(logits, axis=1), columns=labels).iloc[:, ::-1], pd.DataFrame(logits)),
    ]:
        memo = reportgen.compare(project.truth, {"a": first, "b": second}, labels=labels, sections=[])
        assert memo.models["a"].accuracy == memo.models["b"].accuracy == np.mean(top == project.truth)


def test_columns_of_a_frame(project):
    frame = project.task(rows=80).rows.assign(old=list(project.logits["a"]), new=[None, *project.rows.label[1:]])
    before = frame.copy()
    memo = reportgen.compare(
        "label",
        {"old": "old", "new": "new"},
        frame=frame,
        groups=np.arange(80) // 2,
        labels=project.labels,
        slices=[{"name": "region", "column": "region"}],
        models={"old": {"latency_ms": 5, "kind": "logits"}},
        out=project.out,
        formats=["json"],
    )
    assert (memo.models["new"].accuracy, memo.data.groups, memo.models["old"].source.latency_ms) == (79 / 80, 40, 5)
    assert list(memo.slices.axes["region"].slices) == ["north", "south"]
    assert reportgen.Memo.load(project.out / "memo.json").models == memo.models
    assert frame.equals(before)


def test_booleans_with_one_score_for_each_row():
    truth = np.arange(40) % 2 == 0
    memo = reportgen.compare(truth, {"a": truth * 0.8 + 0.1, "b": truth}, labels=[False, True], sections=[])
    assert memo.models["a"].accuracy == memo.models["b"].accuracy == 1


@pytest.mark.parametrize(
    ("truth", "predictions", "settings", "cause"),
    [
        ([0, 1], [[0, 1], [0, 1]], {}, "must name each model"),
        ("label", {"a": [0], "b": [0]}, {}, "column of `frame`"),
        ([0, 1], {}, {}, "one to 20 models"),
        ([0, 1], {"a": [0, 1]}, {"metric": "f2"}, r"^compare\(\).* `?metric`?: 'f2' is not allowed"),
        ([0, 1], {"a": [0, 1]}, {"production": "A"}, "Did you mean 'a'"),
        ([0, 1], {"a": [0, 1]}, {"train": {"0": 5, "1": 7}}, "go under `train_counts`"),
        ([0, 1], {"a": [0, 1]}, {"train_counts": {0: -1}}, "`train_counts` gives '0' the count"),
        ([0, 1, 2] * 20, {"a": np.arange(180).reshape(60, 3) % 7 + 2.5}, {}, r"models=\{'a': \{'kind': 'logits'\}\}"),
        ("lable", {"a": "a"}, {"frame": pd.DataFrame({"label": [0, 1], "a": [0, 1]})}, "which `truth` asks for"),
        ([0, 1], {"a": [0, 1], "b": [0]}, {}, "b has 1 rows"),
        ([0, 1], {"a": [0, 1], "b": [[0, 1], [0]]}, {}, "not an array"),
        (np.eye(2), {"a": [0, 1], "b": [0, 1]}, {}, "one label for each"),
        ([0, 1], {"a": [0, 1], "b": [0, 1]}, {"sead": 1}, "'seed'"),
    ],
)
def test_unusable_arguments(truth, predictions, settings, cause):
    with pytest.raises(reportgen.InputError, match=cause) as refusal:
        reportgen.compare(truth, predictions, **settings)
    assert not re.search(r"\b(file|spec|[Ss]ave|path)\b", str(refusal.value))


def test_a_list_holds_several_runs(project):
    first, second = project.task().logits.values()
    memo = reportgen.compare(project.truth, {"a": [first, second], "b": (second.argmax(1), first.argmax(1))})
    scores = [each.scores for each in memo.noise_floor.recipes.models.values()]
    assert scores[0] == scores[1][::-1] and scores[0][0] == memo.models["a"].macro_f1


def test_training_rows_or_counts_in_any_usual_form(project):
    rows = project.task(classes=8, zipf=1).rows.rename(columns={"label": "intent", "text": "query"})
    counts = rows.intent.value_counts()

    def memo(**training):
        return reportgen.compare(rows.intent, project.logits, texts=rows["query"], labels=project.labels, **training)

    forms = [{"train": rows}, {"train": rows.intent.tolist()}, {"train_counts": counts}, {"train_counts": dict(counts)}]
    for training in forms:
        assert {each.name: each.training_rows for each in memo(**training).confusion.classes} == counts.to_dict()
    assert memo(train={"label": rows.intent, "text": rows["query"]}).leakage.training.share == 1


def test_what_transformers_return(project):
    from transformers.trainer_utils import PredictionOutput

    logits, labels = project.task().logits["a"], project.labels
    shares = softmax(logits, axis=1).tolist()
    every = [
        sorted(
            ({"label": name, "score": each} for name, each in zip(labels, row, strict=True)),
            key=lambda each: -each["score"],
        )
        for row in shares
    ]
    given = {
        "trainer": PredictionOutput(logits, project.truth, {"test_loss": 1.0}),
        "with hidden states": PredictionOutput((logits, np.zeros((300, 7, 5))), None, None),
        "pipeline": [row[0] for row in every],
        "all scores": every,
    }
    memo = reportgen.compare(project.truth, given, labels=labels)
    assert {each.accuracy for each in memo.models.values()} == {np.mean(logits.argmax(1) == project.truth)}
    assert [each.mean_confidence for each in memo.calibration.models.values()] == pytest.approx(
        [np.max(shares, axis=1).mean()] * 4
    )


def test_a_memo_prints_briefly_and_gives_frames_and_flat_figures(project):
    memo = reportgen.compare(project.task(skills=(1, 3)).truth, project.logits, metric="accuracy", production="a")
    accuracy = memo.models["b"].accuracy
    assert str(memo).splitlines()[1:3] == ["Ship b. (proven)", f"1. b: {accuracy:.3f} accuracy"]
    assert repr(memo) == str(memo) and len(str(memo).splitlines()) == 4
    assert memo.tables()["ranking"].set_index("model").score["b"] == accuracy
    figures = memo.metrics()
    assert figures.items() >= {"b/accuracy": accuracy, "b/recommended": 1, "a/contender": 0, "proven": 1}.items()
    assert {type(each) for each in figures.values()} == {float}


def test_the_package_has_a_version_and_is_typed():
    assert reportgen.__version__ == version("reportgen") and (ROOT / "reportgen/py.typed").is_file()
    assert run("--version").output == f"reportgen {reportgen.__version__}\n"


def test_the_examples_of_the_api_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, examples = {}, re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.S)
    for code in examples:
        exec(code, names)
    assert len(examples) > 3 and (tmp_path / "memo" / "memo.html").is_file()
