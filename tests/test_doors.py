"""Two seeded properties. The same rows give the same figures through every door, and a saved policy is its memo's."""

import gzip
import json
import pickle
import subprocess
import sys
import tempfile
from compression import zstd
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import accuracy_score, f1_score
from sklearn.svm import SVC, LinearSVC

import reportgen
from tests.tasks import draw_logits, draw_truth, run

CLASSES = [["ok", "fraud"], ["pear", "apple", "fig"], ["0", "1"], ["0", "1", "2", "3"], ["us", "US", "não é"]]


def shards(frame, path):
    path.mkdir()
    for index, start in enumerate(range(0, len(frame), 100)):
        frame[start : start + 100].to_csv(path / f"part-{index}.csv", index=False)


FILES = {
    ".csv": lambda frame, path: frame.to_csv(path, index=False),
    ".tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "-german.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-8-sig"),
    ".csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    ".csv.zst": lambda frame, path: path.write_bytes(zstd.compress(frame.to_csv(index=False).encode())),
    ".jsonl.gz": lambda frame, path: path.write_bytes(
        gzip.compress(frame.to_json(orient="records", lines=True).encode())
    ),
    ".json": lambda frame, path: frame.to_json(path, orient="split", index=False),
    ".parquet": lambda frame, path: frame.to_parquet(path, index=False),
    ".feather": lambda frame, path: frame.reset_index(drop=True).to_feather(path),
    ".xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "-shards": shards,
    "-bare": lambda frame, path: frame.to_csv(path, index=False),
}
FRAMES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "records": lambda frame: frame.to_records(index=False),
    "dict": lambda frame: frame.to_dict("list"),
    "dataset": lambda frame: datasets.Dataset.from_dict(frame.to_dict("list")),
}
HEADERS = ["{}", "prob_{}", "{}_score", "P({})"]


def figures(memo):
    result = memo.models["m"]
    return (
        result.accuracy,
        result.macro_f1,
        memo.calibration.models["m"].ece,
        memo.noise_floor.gap,
        *memo.noise_floor.ci,
    )


@settings(max_examples=30)
@given(st.data(), st.integers(0, 10**6), st.sampled_from(CLASSES), st.sampled_from(HEADERS), st.booleans())
def test_the_same_rows_give_the_same_figures_through_every_door(data, seed, classes, header, with_answers):
    rng, names = np.random.default_rng(seed), np.array(classes)
    truth = draw_truth(240, len(classes), rng)
    shares, other = (softmax(draw_logits(truth, len(classes), rng, 1.5).astype(float), axis=1).round(8) for _ in "mo")
    answers, quick = names[shares.argmax(axis=1)], {"sections": ["calibration", "noise_floor"], "labels": classes}
    wanted = figures(reportgen.compare(names[truth], {"m": shares, "other": names[other.argmax(axis=1)]}, **quick))
    assert wanted[:2] == pytest.approx(
        (accuracy_score(names[truth], answers), f1_score(names[truth], answers, average="macro"))
    )

    rows = pd.DataFrame(
        {"id": [f"r{index}" for index in range(240)], "label": names[truth], "other": names[other.argmax(axis=1)]}
    )
    output = pd.DataFrame(shares, columns=[header.format(name) for name in classes])
    output = output.assign(prediction=answers) if with_answers else output
    output = output[data.draw(st.permutations(list(output)))]
    rows = rows[data.draw(st.permutations(list(rows)))]

    first, second = (FRAMES[data.draw(st.sampled_from(list(FRAMES)))] for _ in "ab")
    memo = reportgen.compare("label", {"m": second(output), "other": "other"}, frame=first(rows), **quick)
    assert figures(memo) == pytest.approx(wanted)

    def function(batch):
        return second(output.iloc[[int(row["id"][1:]) for row in batch]].reset_index(drop=True))

    if hasattr(function([{"id": "r0"}]), "shape") and not isinstance(function([{"id": "r0"}]), np.ndarray):
        memo = reportgen.compare("label", {"m": function, "other": "other"}, features=first(rows), **quick)
        assert figures(memo) == pytest.approx(wanted)

    with tempfile.TemporaryDirectory() as folder:
        table, file = (f"{name}{data.draw(st.sampled_from(list(FILES)))}" for name in ("rows", "output"))
        FILES[table.removeprefix("rows")](rows, Path(folder, table))
        FILES[file.removeprefix("output")](
            output.assign(id=rows.id).sample(frac=1, random_state=seed), Path(folder, file)
        )
        models = {"m": {"predictions": file}, "other": {"predictions": {"path": table, "prediction": "other"}}}
        (spec := Path(folder, "memo.yaml")).write_text(
            json.dumps({"data": {"eval": table, "id": "id"}, "models": models, **quick})
        )
        assert figures(reportgen.build(spec, out=Path(folder, "out"), formats=["json"])) == pytest.approx(wanted)


def outputs_of(seed):
    """For each kind of output: the labels, what the memo is given, what its policy is given, and any settings."""
    rng = np.random.default_rng(seed)
    many, two = draw_truth(600, 4, rng, 1.2), (rng.random(600) < 0.15).astype(int)
    names, pair = np.array(["lost card", "refund", "us", "US"]), np.array(["ok", "fraud"])
    logits, odds = draw_logits(many, 4, rng, 1.4), 2 * (2 * (two - 0.5) + rng.standard_normal(600)) - 2
    shares, top, share = softmax(logits.astype(float), axis=1), logits.argmax(axis=1), expit(odds)
    tuned = (shares * [1, 2, 3, 4]).argmax(axis=1)
    styles = ["{}", "**{}**", "Answer: {}.", '{{"label": "{}"}}', "Who knows?"]
    named, flagged = pd.DataFrame(shares, columns=names), share >= 0.25
    ranked = [[{"label": names[index], "score": row[index]} for index in np.argsort(-row)] for row in shares]
    of_many = {
        "logits": logits,
        "a tensor": torch.tensor(logits).bfloat16(),
        "batches": list(torch.tensor(logits).split(64)),
        "rounded probabilities": shares.round(2),
        "percentages": (100 * shares).round(),
        "votes": np.array([rng.multinomial(7, row) for row in shares]),
        "one against the rest": expit(logits),
        "log-probabilities": log_softmax(logits, axis=1),
        "named columns": named.add_prefix("prob_").iloc[:, ::-1],
        "numbered columns": pd.DataFrame(shares).add_prefix("p").iloc[:, [2, 0, 3, 1]],
        "polars": pl.from_pandas(named.iloc[:, ::-1]),
        "a column of lists": pd.DataFrame({"logits": logits.tolist()}),
        "dicts": named.to_dict("records"),
        "a pipeline's scores": ranked,
        "a pipeline's best": [row[0] for row in ranked],
        "a pipeline's best two": [row[:2] for row in ranked],
        "names": names[top],
        "positions": top,
        "positions from one": top + 1,
        "replies": [styles[index % 5].format(name) for index, name in enumerate(names[top])],
        "answers and a percentage": pd.DataFrame({"confidence": 100 * shares.max(axis=1), "prediction": names[top]}),
        "answers and a logarithm": pd.DataFrame({"prediction": top, "logprob": np.log(shares.max(axis=1))}),
        "tuned answers beside scores": named.assign(prediction=names[tuned]),
        "blank answers beside scores": named.assign(prediction=np.where(np.arange(600) % 20, names[top], "")),
    }
    of_two = {
        "one probability": (share, {}),
        "one logit": (odds, {}),
        "one percentage": (100 * share, {"threshold": 25}),
        "one rank": (700 + 40 * odds, {"kind": "scores", "threshold": 650}),
        "the first class's score": (pd.DataFrame({"prob_ok": 1 - share}), {}),
        "two columns and a threshold": (np.c_[1 - share, share].round(2), {"threshold": 0.2}),
        "true or false": (flagged, {}),
        "an outlier detector": (np.where(flagged, -1, 1), {}),
        "aliases": (np.where(flagged, "Block it!", "allow"), {"aliases": {"block it": "fraud", "allow": "ok"}}),
        "tuned answers and one score": (pd.DataFrame({"prediction": pair[flagged * 1], "score": share}), {}),
        "tuned answers and a confidence": (
            pd.DataFrame({"prediction_label": flagged * 1, "prediction_score": np.where(flagged, share, 1 - share)}),
            {},
        ),
        "a pipeline of one logit": ([{"label": "LABEL_0", "score": score} for score in share], {}),
    }
    by_kind = {kind: (names[many], output, output, {"labels": names}) for kind, output in of_many.items()}
    by_kind |= {
        kind: (pair[two], output, output, {"labels": pair, "models": {"m": keys}})
        for kind, (output, keys) in of_two.items()
    }
    by_kind["a function"] = (
        names[many],
        lambda rows: [ranked[int(row)] for row in rows],
        ranked,
        {"texts": list(map(str, range(600))), "labels": names},
    )
    for estimator, method, truth, features in (
        (LogisticRegression(), "predict_proba", names[many], logits),
        (RandomForestClassifier(8, random_state=0), "predict_proba", many, logits),
        (SVC(), "decision_function", many, logits),
        (SVC(decision_function_shape="ovo"), "predict", names[many], logits),
        (LinearSVC(), "decision_function", pair[two], odds[:, None]),
        (Perceptron(), "decision_function", two, odds[:, None]),
    ):
        estimator.fit(features[:200], truth[:200])
        by_kind[f"{estimator} {method}"] = (
            truth,
            estimator,
            getattr(estimator, method)(features),
            {"features": features},
        )
    return by_kind


FRESH = """
import pickle, sys, pathlib, reportgen
answers = {}
for folder in sorted(pathlib.Path().glob("*/")):
    policy, (whole, *singly) = reportgen.Policy.load(folder / "policy"), pickle.loads((folder / "output").read_bytes())
    try:
        answers[folder.name] = [policy.apply({"m": each}) for each in (whole, *singly)]
    except reportgen.InputError as error:
        sys.exit(f"{folder}: {error}")
pickle.dump(answers, open("answers", "wb"))
"""


@pytest.mark.parametrize("seed", [0, 1])
def test_a_saved_policy_in_a_fresh_process_gives_what_its_memo_measured(seed, tmp_path):
    memos, kinds = {}, outputs_of(seed)
    for kind, (truth, model, output, more) in kinds.items():
        out, metric = tmp_path / kind, ["accuracy", "macro_f1"][seed]
        memos[kind] = reportgen.compare(truth, {"m": model}, metric=metric, out=out, formats=["policy", "rows"], **more)
        singly = [] if kind == "batches" else [output[index : index + 1] for index in range(12)]
        (out / "output").write_bytes(pickle.dumps([output, *singly]))
    subprocess.run([sys.executable, "-c", FRESH], cwd=tmp_path, check=True)
    for kind, (whole, *singly) in pickle.loads((tmp_path / "answers").read_bytes()).items():
        memo, rows = memos[kind], pd.read_csv(tmp_path / kind / "rows.csv", dtype=str, keep_default_na=False)
        assert whole.prediction.tolist() == rows["policy answer"].tolist(), kind
        assert whole.accepted.tolist() == (rows["policy accepted"] == "True").tolist(), kind
        named = rows["m answer"] != ""
        assert memo.models["m"].accuracy > 0.5 and (memo.remedies.gains or not whole.accepted[~named].any()), kind
        if "policy confidence" in rows:
            assert whole.confidence.tolist() == pytest.approx(
                rows["policy confidence"].astype(float).tolist(), abs=2e-6
            )
        if not memo.remedies.gains:
            assert (rows["policy answer"] != rows["m answer"])[named].sum() == memo.remedies.changed, kind
            assert memo.remedies.changed == 0 or kind.startswith("SVC() "), kind
        assert [result.prediction.item() for result in singly] == whole.prediction[: len(singly)].tolist(), kind


@pytest.mark.parametrize(
    "kind",
    [
        "positions from one",
        "replies",
        "one percentage",
        "the first class's score",
        "named columns",
        "tuned answers beside scores",
        "true or false",
    ],
)
@pytest.mark.parametrize("door", ["file", "spec"])
def test_the_command_reads_a_few_new_rows_as_the_memo_read_its_own(kind, door, tmp_path):
    truth, output, _, more = outputs_of(2)[kind]
    output = output if isinstance(output, pd.DataFrame) else pd.DataFrame({"prediction": output})
    output.to_csv(tmp_path / "m.csv", index=False)
    pd.DataFrame({"label": truth}).to_csv(tmp_path / "rows.csv", index=False)
    model = {"predictions": "m.csv", **more.get("models", {}).get("m", {})}
    spec = {"data": {"eval": "rows.csv"}, "labels": list(more["labels"]), "models": {"m": model}}
    (tmp_path / "memo.yaml").write_text(json.dumps(spec))
    wanted = (
        reportgen.build(tmp_path / "memo.yaml", out=tmp_path / "out", formats=["policy"]).policy().apply({"m": output})
    )
    # Rows that all have the commonest prediction reveal the least about the model's numbering and scale.
    picked = wanted.index[wanted.prediction == wanted.prediction.mode()[0]][:3]
    output.loc[picked].to_csv(tmp_path / "new-m.csv", index=False)
    pd.DataFrame({"id": picked}).to_csv(tmp_path / "new.csv", index=False)
    options = ["--rows", tmp_path / "new.csv", f"--predictions=m={tmp_path / 'new-m.csv'}", "--out", tmp_path]
    result = run(
        "apply", tmp_path / "out/policy", *options, *(["--spec", tmp_path / "memo.yaml"] if door == "spec" else [])
    )
    assert result.exit_code == 0, result.output
    answers = pd.read_csv(tmp_path / "answers.csv")
    assert answers.prediction.tolist() == wanted.prediction[picked].tolist()
    assert answers.confidence.tolist() == pytest.approx(wanted.confidence[picked].tolist(), abs=2e-6, nan_ok=True)
