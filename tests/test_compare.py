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
        ([0, 1], {"a": []}, {}, "a has no rows"),
        ([0, 0], {"a": [0, 0]}, {}, "one class only. Check `truth`"),
        ([0, 1], {"a": [0, 1]}, {"weights": [0, 0]}, "Check `weights`"),
        ([0, 1], {"a": [0, 1]}, {"texts": "text"}, "which `texts` asks for"),
        ([0, 1], {"a": len}, {}, "Pass them as `texts`"),
        ([0, 1], {"a": [0, 1]}, {"requirements": {"max_ece": 2}}, r"^compare\(\), `requirements.max_ece`"),
        ([0, 1], {"a": [0, 1]}, {"train": [0, 1], "train_counts": {0: 1}}, "not both"),
        (["x", "y", "z"], {"a": np.eye(3)}, {}, "Add `labels`"),
        ([0, 1, 2], {"a": pd.DataFrame({"score": [0.1, 0.5, 0.7]})}, {}, "a score for each class"),
        ([0, 1], {"a": [0, 1], "b": [[0, 1], [0]]}, {}, "not an array"),
        (np.eye(2), {"a": [0, 1], "b": [0, 1]}, {}, "one label for each"),
        ([0, 1], {"a": [0, 1], "b": [0, 1]}, {"sead": 1}, "'seed'"),
    ],
)
def test_unusable_arguments(truth, predictions, settings, cause):
    with pytest.raises(reportgen.InputError, match=cause) as refusal:
        reportgen.compare(truth, predictions, **settings)
    assert not re.search(r"\b(file|spec|[Ss]ave|path)\b", str(refusal.value))


def test_a_spec_is_named_by_its_keys_after_a_refused_call(project):
    with pytest.raises(reportgen.InputError, match="`truth`"):
        reportgen.compare([0, 0], {"a": [0, 0]})
    assert "which `data.label` asks for" in project.task(data={"label": "lable"}).refusal()


@pytest.mark.parametrize("name", ["rows", "predictions", "org/bert"])
def test_a_models_name_is_never_taken_for_a_path(name):
    truth = ["cat", "dog"] * 20
    output = pd.DataFrame({"label": ["dog", *truth[1:]]})
    model = reportgen.compare(truth, {name: output, "other": truth}, sections=[]).models[name]
    assert (model.accuracy, model.source.name) == (39 / 40, name)


def test_a_list_holds_several_runs(project):
    first, second = project.task().logits.values()
    memo = reportgen.compare(project.truth, {"a": [first, second], "b": (second.argmax(1), first.argmax(1))})
    scores = [recipe.scores for recipe in memo.noise_floor.recipes.models.values()]
    assert scores[0] == scores[1][::-1] and scores[0][0] == memo.models["a"].macro_f1


def test_training_rows_or_counts_in_any_usual_form(project):
    rows = project.task(classes=8, zipf=1).rows.rename(columns={"label": "intent", "text": "query"})
    counts = rows.intent.value_counts()

    def memo(**training):
        return reportgen.compare(rows.intent, project.logits, texts=rows["query"], labels=project.labels, **training)

    forms = [{"train": rows}, {"train": rows.intent.tolist()}, {"train_counts": counts}, {"train_counts": dict(counts)}]
    for training in forms:
        assert {label.name: label.training_rows for label in memo(**training).confusion.classes} == counts.to_dict()
    assert memo(train={"label": rows.intent, "text": rows["query"]}).leakage.training.share == 1


def test_what_transformers_return(project):
    from transformers.trainer_utils import PredictionOutput

    logits, labels = project.task().logits["a"], project.labels
    shares = softmax(logits, axis=1).tolist()
    every = [
        sorted(
            ({"label": name, "score": share} for name, share in zip(labels, row, strict=True)),
            key=lambda entry: -entry["score"],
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
    assert {model.accuracy for model in memo.models.values()} == {np.mean(logits.argmax(1) == project.truth)}
    assert [model.mean_confidence for model in memo.calibration.models.values()] == pytest.approx(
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
    assert {type(figure) for figure in figures.values()} == {float}


def test_the_package_has_a_version_and_is_typed():
    assert reportgen.__version__ == version("reportgen") and (ROOT / "reportgen/py.typed").is_file()
    assert run("--version").output == f"reportgen {reportgen.__version__}\n"


def test_the_examples_of_the_api_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, examples = {}, re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.S)
    for code in examples:
        exec(code, names)
    assert len(examples) > 3 and (tmp_path / "memo" / "memo.html").is_file()


@pytest.mark.parametrize("argument", ["texts", "weights", "groups", "frame", "features", "predictions"])
@pytest.mark.parametrize("offset", [0, 1000])
def test_every_argument_must_have_the_index_of_the_truth(project, argument, offset):
    rows = project.task(rows=60).rows.assign(one=1.0).set_axis(np.random.default_rng(0).permutation(60) + offset)
    values = {"texts": rows.text, "weights": rows.one, "groups": rows.id, "predictions": rows.label}.get(argument, rows)

    def memo(values):
        given = {"predictions": {"m": values}} if argument == "predictions" else {argument: values}
        return reportgen.compare(rows.label, **{"predictions": {"m": rows.label}} | given, sections=[])

    assert memo(values).models["m"].accuracy == 1
    with pytest.raises(reportgen.InputError, match="index in another order"):
        memo(values.sort_index())


def test_predictions_with_a_default_index_are_taken_as_they_stand(project):
    truth = project.task(rows=60).rows.label.sample(frac=1, random_state=0)
    assert reportgen.compare(truth, {"m": pd.Series(truth.tolist())}, sections=[]).models["m"].accuracy == 1


@pytest.mark.parametrize("with_frame", [False, True])
def test_a_function_gets_the_users_features_and_never_the_truth(with_frame):
    features = pd.DataFrame({"weight": 70.0, "group": "blood A", "label": "own brand", "text": ["", "x"] * 30})
    features, seen = features.assign(n=range(60), y=["cat", "dog", "dog"] * 20), []

    def model(rows):
        seen.extend(rows)
        return ["cat"] * len(rows)

    more = {"weights": np.ones(60), "groups": np.arange(60), "frame": features if with_frame else None}
    for truth in ("y", features.y):
        seen.clear()
        assert reportgen.compare(truth, {"m": model}, features=features, sections=[], **more).data.rows == 60
        assert seen == features.drop(columns="y").to_dict("records")


def test_tensors_batches_and_numbers_for_names(project):
    import torch

    logits = torch.tensor(project.task(rows=70).logits["a"]).bfloat16()
    top, truth = logits.float().argmax(dim=1), torch.tensor(project.truth)
    given = {1: logits, 2: list(logits.split(32)), 3: list(top), 4: list(top.split(32)), 5: list(logits)}
    given |= {6: [batch.tolist() for batch in top.split(32)], 7: lambda batch: batch.argmax(axis=1)}
    memo = reportgen.compare(list(truth), given, features=logits.float().numpy(), production=1, prior=2, models=None)
    assert {model.accuracy for model in memo.models.values()} == {(top == truth).sum().item() / 70}
    assert memo.models["1"].source.in_production


@pytest.mark.parametrize("door", ["saved", "function"])
def test_a_number_in_the_range_of_numbered_classes_is_a_class(door):
    truth = np.resize([0, 1, 3, 4, 7], 200)
    answers = np.where(np.arange(200) % 10, truth, np.resize([2, 5, 6], 200))
    model = answers if door == "saved" else lambda rows: [answers[int(row)] for row in rows]
    memo = reportgen.compare(truth, {"m": model, "perfect": truth}, texts=list(map(str, range(200))))
    assert (memo.models["m"].accuracy, memo.models["m"].off_list_rows, memo.data.classes) == (0.9, 0, 8)
    assert memo.recommendation.hold == []


def test_a_functions_scores_may_name_a_class_that_no_row_has(project):
    shares = pd.DataFrame(softmax(project.task().logits["a"], axis=1), columns=project.labels)
    truth, texts = np.array(project.labels)[project.truth % 3], list(map(str, range(300)))
    saved, run_here = (
        reportgen.compare(truth, {"m": model}, texts=texts, train=truth)
        for model in (shares, lambda rows: shares.iloc[list(map(int, rows))])
    )
    assert run_here.models["m"].accuracy == saved.models["m"].accuracy == np.mean(shares.idxmax(axis=1) == truth)
    assert run_here.calibration.models["m"].ece == pytest.approx(saved.calibration.models["m"].ece)


def test_the_names_of_the_flat_figures_suit_mlflow(project):
    names = ["svm (C=1)", "svm [C=1]", "bert+lora", "org/bert", "../x"]
    figures = reportgen.compare(project.task().truth, dict.fromkeys(names, project.logits["a"]), sections=[]).metrics()
    assert all(re.fullmatch(r"[\w ./-]+", name) and not name.startswith(("..", "/")) for name in figures)
    assert len([name for name in figures if name.endswith("/accuracy")]) == 5 and "org/bert/accuracy" in figures
