"""What common tools write is read whole, with no key in the spec."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import save_file

from reportgen import InputError
from tests.predictions.files import Task

BARE = {"header": False}
THOUGHT = [{"type": "thinking", "thinking": "late_fee"}]


@pytest.fixture
def three(project):
    return Task(project, ["late_fee", "lost card", "other"])


@pytest.fixture
def two(project):
    return Task(project, ["ham", "spam"])


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


def fasttext(t, most):
    marked = ([f"__label__{name.replace(' ', '_')} {p + 1e-5:.6f}" for name, p in row] for row in t.ranked(most))
    return lines(map(" ".join, marked))


def as_pairs(t, most=None, name="label", score="score"):
    return [[{name: label, score: p} for label, p in row] for row in t.ranked(most)]


def parallel(t, names, scores):
    return [{names: [name for name, _ in row], scores: [p for _, p in row]} for row in t.ranked()]


WITH_SCORES = {
    "pandas, with its index": lambda t: t.save(t.p, csv={"index": True}),
    "savetxt": lambda t: t.save(lambda path: np.savetxt(path, t.z), "b.txt"),
    "savetxt with a header": lambda t: t.save(
        lambda path: np.savetxt(path, t.p[:, ::-1], delimiter=",", header=",".join(t.labels[::-1]))
    ),
    "no header, semicolons and decimal commas": lambda t: t.save(t.p, csv=BARE | {"sep": ";", "decimal": ","}),
    "no header, ids first": lambda t: t.save(pd.DataFrame(t.p, t.rows.id), csv=BARE | {"index": True}),
    "no header, row numbers first": lambda t: t.save(t.z, csv=BARE | {"index": True}),
    "no header, the answer first": lambda t: t.save(pd.DataFrame(t.p, t.said), csv=BARE | {"index": True}),
    "scikit-learn's classes_": lambda t: t.save({"proba": t.p[:, ::-1], "classes": t.labels[::-1]}, "b.npz"),
    "unnamed arrays": lambda t: t.save(lambda path: np.savez(path, t.z, t.truth), "b.npz"),
    "two splits of one size": lambda t: t.save(
        {"test_logits": t.z[::-1], "test_labels": t.truth[::-1], "val_logits": t.z, "val_labels": t.truth},
        "b.npz",
        key="val_logits",
    ),
    "a batch axis": lambda t: t.save(t.z[:, None], "b.npy"),
    "Trainer.predict": lambda t: t.save({"predictions": t.z, "label_ids": t.truth}, "b.npz"),
    "a tensor": lambda t: t.save(lambda path: torch.save(torch.tensor(t.z, requires_grad=True), path), "b.pt"),
    "batches of tensors": lambda t: t.save(lambda path: torch.save(list(torch.tensor(t.z).split(32)), path), "b.pt"),
    "named tensors": lambda t: t.save(
        lambda path: torch.save({"logits": torch.tensor(t.z), "labels": torch.tensor(t.truth)}, path), "b.pth"
    ),
    "safetensors": lambda t: t.save(lambda path: save_file({"logits": t.z}, path), "b.safetensors"),
    "a JSON matrix": lambda t: t.save(t.z.tolist(), "b.json"),
    "JSON columns": lambda t: t.save({"logits": t.z.tolist(), "model": "x"}, "b.json"),
    "TensorFlow Serving": lambda t: t.save({"predictions": t.p.tolist()}, "b.json"),
    "pandas' JSON": lambda t: t.save(pd.DataFrame(t.columns()).to_json, "b.json"),
    "pandas' JSON by row": lambda t: t.save(pd.DataFrame(t.columns()).to_json(orient="index"), "b.json"),
    "pandas' split JSON": lambda t: t.save(pd.DataFrame(t.columns()).to_json(orient="split"), "b.json"),
    "JSON with its classes": lambda t: t.save({"classes": t.labels[::-1], "probs": t.p[:, ::-1].tolist()}, "b.json"),
    "JSON with id2label": lambda t: t.save(
        {"id2label": dict(enumerate(t.labels[::-1])), "logits": t.z[:, ::-1].tolist()}, "b.json"
    ),
    "JSON by id": lambda t: t.save(dict(zip(t.rows.id, t.p.tolist(), strict=True)), "b.json"),
    "a pipeline, top_k=None": lambda t: t.save(as_pairs(t), "b.json"),
    "a pipeline's lists in a CSV": lambda t: t.save(
        {"output": [str(row) for row in json.loads(json.dumps(as_pairs(t)))]}
    ),
    "a pipeline's lists in Parquet": lambda t: t.save({"predictions": as_pairs(t)}, "b.parquet"),
    "a zero-shot pipeline": lambda t: t.save(parallel(t, "labels", "scores"), "b.jsonl"),
    "spaCy": lambda t: t.save([{"cats": dict(row)} for row in t.ranked()], "b.jsonl"),
    "Vertex AI": lambda t: t.save(
        [{"prediction": row} for row in parallel(t, "displayNames", "confidences")], "b.jsonl"
    ),
    "Comprehend": lambda t: t.save([{"Classes": row} for row in as_pairs(t, None, "Name", "Score")], "b.jsonl"),
    "fastText, all labels": lambda t: t.save(fasttext(t, 3), "b.txt"),
    "printed tensors": lambda t: t.save({"logits": [str(torch.tensor(row)) for row in t.z]}),
    "printed arrays": lambda t: t.save({"probs": [str(row) for row in t.p]}),
    "Spark": lambda t: t.save(
        {"probability": [{"type": 1, "indices": None, "values": row} for row in t.p], "prediction": t.top * 1.0},
        "b.parquet",
    ),
    "R's write.csv": lambda t: t.save(
        pd.DataFrame(t.p, range(1, 121), ["V1", "V2", "V3"]), csv={"index": True, "quoting": 2}
    ),
    "R's write.table": lambda t: t.save(
        lines(
            ['"late_fee" "lost.card" "other"', *(f'"{index}" {a} {b} {c}' for index, (a, b, c) in enumerate(t.p, 1))]
        ),
        "b.txt",
    ),
    "tidymodels": lambda t: t.save({".pred_class": t.said, **t.columns(".pred_{}"), "truth": t.rows.label}),
    "caret": lambda t: t.save({"pred": t.said, "obs": t.rows.label, **t.columns(), "rowIndex": range(1, 121)}),
    "mlr3": lambda t: t.save(
        {"row_ids": range(1, 121), "truth": t.rows.label, "response": t.said, **t.columns("prob.{}")}
    ),
    "H2O": lambda t: t.save({"predict": t.said, **t.columns()}),
    "H2O, numbered": lambda t: t.save({"predict": t.top, "p0": t.p[:, 0], "p1": t.p[:, 1], "p2": t.p[:, 2]}),
    "PyCaret": lambda t: t.save({"prediction_label": t.said, **t.columns("prediction_score_{}")}),
    "AutoGluon": lambda t: t.save({"label": t.said, **t.columns("{}_proba")}),
    "Ludwig": lambda t: t.save(
        {"label_predictions": t.said, "label_probability": t.sure, **t.columns("label_probabilities_{}")}
    ),
    "Azure ML": lambda t: t.save({**t.columns('Scored Probabilities for Class "{}"'), "Scored Labels": t.said}),
    "CatBoost": lambda t: t.save(
        {"SampleId": range(120), **t.columns("Probability:Class={}")}, "b.tsv", csv={"sep": "\t"}
    ),
    "LABEL_n columns": lambda t: t.save(pd.DataFrame(t.p).add_prefix("LABEL_").iloc[:, ::-1]),
    "logits and probabilities": lambda t: t.save(t.columns("logit_{}", t.z) | t.columns("prob_{}")),
    "a column for each model": lambda t: t.save(t.columns("a_prob_{}", t.p[::-1]) | t.columns("b_prob_{}")),
    "a compressed file": lambda t: t.save(
        lambda path: path.write_bytes(gzip.compress(pd.DataFrame(t.columns()).to_csv().encode())), "b.csv.gz"
    ),
}


@pytest.mark.parametrize("form", WITH_SCORES)
def test_scores(three, form):
    WITH_SCORES[form](three).assert_read()


WITH_CONFIDENCE = {
    "a pipeline": lambda t: t.save([row[0] for row in as_pairs(t)], "b.json"),
    "a pipeline, LABEL_n": lambda t: t.save({"label": [f"LABEL_{index}" for index in t.top], "score": t.sure}),
    "a pipeline, top_k=2": lambda t: t.save(as_pairs(t, 2), "b.json"),
    "a nested pipeline": lambda t: t.save([{"result": row[0]} for row in as_pairs(t)], "b.jsonl"),
    "fastText": lambda t: t.save(fasttext(t, 1), "b.txt"),
    "PyCaret": lambda t: t.save({"label": t.rows.label, "prediction_label": t.said, "prediction_score": t.sure}),
    "beside a named column": lambda t: t.save({"reply": t.said, "confidence": t.sure}, prediction="reply"),
    "BlazingText": lambda t: t.save(
        [{"label": [f"__label__{n}"], "prob": [p]} for n, p in zip(t.said, t.sure, strict=True)], "b.jsonl"
    ),
    "the best few in columns": lambda t: t.save(
        [
            {
                f"{key}_{index}": cell
                for index, pair in enumerate(row, 1)
                for key, cell in zip(("label", "score"), pair, strict=True)
            }
            for row in t.ranked()
        ],
        "b.jsonl",
    ),
    "a class number of its own": lambda t: t.save({"name": t.said, "class": 2 - t.top, "confidence": t.sure}),
    "in percent": lambda t: t.save({"prediction": t.said, "confidence": 100 * t.sure}),
    "as a logarithm": lambda t: t.save({"answer": t.said, "logprob": np.log(t.sure)}),
    "no header": lambda t: t.save({"x": t.said, "y": t.sure}, csv=BARE),
    "spaces, no header": lambda t: t.save(
        lines(f"{index} {p}" for index, p in zip(t.top, t.sure, strict=True)), "b.txt"
    ),
    "each model's own": lambda t: t.save({"pred_a": t.said[::-1], "conf_a": 0.5, "pred_b": t.said, "conf_b": t.sure}),
}


@pytest.mark.parametrize("form", WITH_CONFIDENCE)
def test_predictions_with_confidence(three, form):
    WITH_CONFIDENCE[form](three).assert_read(scores=False)


def chat(t, wrap):
    replies = ({"id": f"batch_{index}x", "custom_id": t.rows.id[index], **wrap(t.said[index])} for index in t.shuffled)
    return t.save(list(replies), "b.jsonl", spec={"data": {"id": "id"}})


ANSWERS = {
    "one on each line": lambda t: t.save(lines(t.said), "b.txt"),
    "positions, by savetxt": lambda t: t.save(lambda path: np.savetxt(path, t.top), "b.txt"),
    "a pandas Series": lambda t: t.save(pd.Series(t.top)),
    "a pandas Series of names, with its index": lambda t: t.save(pd.Series(t.said), csv={"index": True}),
    "R's vector": lambda t: t.save(pd.DataFrame({"x": t.top + 1}, range(1, 121)), csv={"index": True}),
    "a contest's submission": lambda t: t.save({"id": t.rows.id, "label": t.said}),
    "transformers' example": lambda t: t.save({"index": range(120), "prediction": t.said}, "b.txt", csv={"sep": "\t"}),
    "fastText": lambda t: t.save(lines(f"__label__{name.replace(' ', '_')}" for name in t.said), "b.txt"),
    "a JSON list": lambda t: t.save(t.said.tolist(), "b.json"),
    "JSON by id": lambda t: t.save(
        {t.rows.id[index]: t.said[index] for index in t.shuffled}, "b.json", spec={"data": {"id": "id"}}
    ),
    "wrapped JSON": lambda t: t.save({"model": "x", "results": [{"output": name} for name in t.said]}, "b.json"),
    "lines called .json": lambda t: t.save(lines(json.dumps({"pred": name}) for name in t.said), "b.json"),
    "printed tensors": lambda t: t.save({"pred": [f"tensor({index})" for index in t.top]}),
    "lists of one": lambda t: t.save({"prediction": [[name] for name in t.said]}, "b.parquet"),
    "names and positions": lambda t: t.save({"predicted_class_id": t.top, "predicted_class": t.said}),
    "named after the label": lambda t: t.save({"label": t.rows.label, "predicted_label_name": t.said}),
    "OpenAI's batches": lambda t: chat(
        t, lambda text: {"response": {"body": {"choices": [{"message": {"content": text}}]}}}
    ),
    "Anthropic's batches": lambda t: chat(t, lambda text: {"result": {"message": {"content": [{"text": text}]}}}),
    "replies after thoughts": lambda t: chat(
        t, lambda text: {"result": {"message": {"content": [*THOUGHT * (text == "other"), {"text": text}]}}}
    ),
    "Gemini's batches": lambda t: chat(
        t,
        lambda text: {
            "response": {
                "candidates": [{"content": {"parts": [{"text": "lost card?", "thought": True}, {"text": text}]}}]
            }
        },
    ),
    "a tool call": lambda t: chat(
        t, lambda text: {"modelOutput": {"content": [{"type": "tool_use", "input": {"intent": text}}]}}
    ),
    "Spark's indexer": lambda t: t.save({"prediction": 2.0 - t.top, "predictedLabel": t.said}),
    "a field by its path": lambda t: t.save([{"a": [{"b": name}]} for name in t.said], "b.jsonl", prediction="a[0].b"),
}


@pytest.mark.parametrize("form", ANSWERS)
def test_predictions_alone(three, form):
    ANSWERS[form](three).assert_read(scores=False, confidence=False)


ONE_SCORE = {
    "one on each line": lambda t: t.save(lines(t.p[:, 1]), "b.txt"),
    "decimal commas": lambda t: t.save(lines(f"{p:.6f}".replace(".", ",") for p in t.p[:, 1])),
    "a column called score": lambda t: t.save({"score": t.p[:, 1], "label": t.rows.label}),
    "a column called prediction": lambda t: t.save({"prediction": t.p[:, 1]}),
    "a column called after the model": lambda t: t.save({"a": t.p[::-1, 1], "b": t.p[:, 1]}),
    "a logit": lambda t: t.save({"logit": t.z[:, 1] - t.z[:, 0]}),
    "percentages": lambda t: t.save({"risk": 100 * t.p[:, 1]}, key="risk"),
    "a log-probability": lambda t: t.save({"log_prob": np.log(t.p[:, 1])}),
    "of the first class, by its name": lambda t: t.save({"P(ham)": t.p[:, 0]}),
    "of the first class, by the spec": lambda t: t.save(t.p[:, 0], "b.npy", class_="ham"),
    "of the first class, by the answers": lambda t: t.save({"y_pred": t.said, "y_prob": t.p[:, 0]}),
    "of the first class, as not the second": lambda t: t.save({"prob_not_spam": t.p[:, 0]}),
    "a contest's submission": lambda t: t.save({"id": t.rows.id, "target": t.p[:, 1]}),
    "a pandas Series": lambda t: t.save(pd.Series(t.p[:, 1])),
    "called a confidence": lambda t: t.save({"prediction": t.said, "confidence": t.p[:, 1]}),
    "beside True and False": lambda t: t.save({"y_pred": t.top == 1, "y_score": t.p[:, 1]}),
    "beside -1 and 1": lambda t: t.save({"y_pred": 2 * t.top - 1, "decision_function": t.z[:, 1] - t.z[:, 0]}),
    "key beside prediction": lambda t: t.save({"x": t.said, "y": t.p[:, 1]}, prediction="x", key="y"),
}


@pytest.mark.parametrize("form", ONE_SCORE)
def test_one_score_for_two_classes(two, form):
    two.assert_ranks(ONE_SCORE[form](two).assert_read(), "spam", two.p[:, 1])


def test_a_pipeline_of_two_classes_gives_a_confidence_and_ranks_by_it(two):
    model = two.save([row[0] for row in as_pairs(two)], "b.json").assert_read(scores=False)
    two.assert_ranks(model, "spam", two.p[:, 1])


@pytest.mark.parametrize("answers", ["prediction", "predict", "label", "response", "I_label"])
def test_predictions_at_a_tuned_cut_ship_and_the_scores_still_rank(two, answers):
    top = (two.p[:, 1] > 0.15).astype(int)
    two.save({answers: two.named(top), **two.columns("p_{}")})
    model = two.assert_read(answers=two.named(top), confidence=two.p[np.arange(120), top])
    two.assert_ranks(model, "spam", two.p[:, 1])
    memo = two.project.build()
    assert memo.models["b"].source.readings[0].overruled == (top != two.top).sum() > 0
    assert memo.calibration.models["b"].macro_f1_after == memo.calibration.models["b"].macro_f1_before


def test_predictions_that_favour_a_class_ship_with_that_classs_probability(three):
    top = (three.z + np.array([0, 0, 1.5])).argmax(axis=1)
    answers = three.named(top)
    answers[5] = ""
    confidence = three.p[np.arange(120), top] * (answers != "")
    three.save({"prediction": answers, "logits": three.z.tolist()}).assert_read(answers=answers, confidence=confidence)
    assert three.project.build().calibration.models["b"].temperature > 0


def test_another_models_columns_in_the_table_are_left_alone(two):
    other = np.load(two.folder / "a.npy").argmax(axis=1)
    two.rows = two.rows.assign(prediction=two.named(other), confidence=0.9, new=two.p[:, 1])
    two.save(lambda _: None, "rows.csv", key="new").assert_read()
    two.rows = two.rows.assign(new=two.said)
    two.save(lambda _: None, "rows.csv", prediction="new").assert_read(scores=False, confidence=False)


def test_scores_that_the_named_predictions_do_not_follow_are_left_out_and_said_to_be(three):
    three.save({"mine": three.said, **three.columns(values=three.p[::-1])}, prediction="mine")
    reading = three.assert_read(scores=False, confidence=False).source.readings[0]
    assert reading.left_out == tuple(three.labels)


REFUSALS = {
    r"Only \d+% of the answers.*prediction: prediction.*ignore: prediction": lambda t: t.save(
        {"prediction": t.said[::-1], **t.columns()}
    ),
    "'label' in b.csv is the true label in every row": lambda t: t.save({"label": t.rows.label, "score": t.sure}),
    "'answer' in b.csv is the true label": lambda t: t.save({"answer": t.rows.label, "reply": t.said}),
    "several columns.*prediction: predicted_class": lambda t: t.save(
        {"predicted_class": t.said, "y_hat": t.said[::-1]}
    ),
    "from the highest down": lambda t: t.save({"scores": np.sort(t.z)[:, ::-1].tolist()}),
    "one score for each row.*3 classes": lambda t: t.save({"score": t.sure}),
    "highest down, so": lambda t: t.save(np.sort(t.p)[:, ::-1], "b.npy"),
    "multi-label": lambda t: t.save((t.p > 0.3).astype(int), "b.npy"),
    "scores are in another order: 'other', 'lost card', 'late_fee'": lambda t: t.save(
        {"predicted": t.said, "p": t.p[:, ::-1].tolist()}, key="p"
    ),
    "holds more than tensors": lambda t: t.save(lambda path: torch.save(pd.DataFrame(t.z), path), "b.pt"),
    "number the classes in another order.*'other', 'lost card', 'late_fee'": lambda t: t.save(
        {"predictions": t.z[:, ::-1], "label_ids": 2 - t.truth}, "b.npz"
    ),
    "numbers that are not among the classes: 'seconds'": lambda t: t.save(t.columns(values=t.z) | {"seconds": t.sure}),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_what_has_no_one_reading_is_refused(three, cause):
    with pytest.raises(InputError, match=cause):
        REFUSALS[cause](three).read()


@pytest.mark.parametrize("columns", [("score_1", "score_2"), ("prob_v0", "prob_v1")])
def test_two_models_scores_are_not_one_models_two_classes(two, columns):
    with pytest.raises(InputError, match="key: COLUMN"):
        two.save(dict(zip(columns, (two.p[:, 1], two.p[:, 1] ** 2), strict=True))).read()


def test_class_names_with_marks_or_a_models_name(project):
    income = Task(project, ["<=50K", ">50K"])
    income.save(pd.DataFrame(income.columns("prob_{}")).iloc[:, ::-1]).assert_read()
    grades = Task(project, ["A", "B", "C"])
    grades.rows = grades.rows.assign(**grades.columns("a_p_{}", grades.p[::-1]), **grades.columns("b_p_{}"))
    grades.save(lambda _: None, "rows.csv").assert_read()


def test_true_is_the_class_in_the_header_or_the_positive_one(two):
    answers = {"scores": False, "confidence": False}
    two.save({"is_ham": 1 - two.top}, prediction="is_ham").assert_read(**answers)
    two.save({"prediction": two.top == 0}, spec={"decision": {"positive": "ham"}}).assert_read(**answers)
    with pytest.raises(InputError, match="'True': 'ham', 'False': 'spam'"):
        two.save({"prediction": two.top == 0}).read()
    two.save({"prediction": two.top == 0}, aliases={"True": "ham", "False": "spam"}).assert_read(**answers)


def test_saved_labels_show_that_predictions_count_from_zero(project):
    stars = Task(project, ["1", "2", "3"])
    top = stars.top.clip(1)
    stars.save({"prediction": top, "label_ids": stars.truth})
    stars.assert_read(answers=stars.named(top), scores=False, confidence=False)


def test_a_stray_name_in_one_rows_scores_is_no_class(three):
    rows = as_pairs(three)
    rows[3].append({"label": "ada@example.org", "score": 1e-6})
    three.save(rows, "b.json").assert_read()
    assert "ada@" not in three.project.build().to_json()
