"""However malformed its input, a build ends in a memo or a message."""

import copy
import csv
import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tasks import Project, run

# FUZZ=20 explores twenty times as many cases, and renders every memo.
EFFORT = int(os.environ.get("FUZZ", 1))
ODD = ["", " ", "\0", "\ud800", "\x1c", "\u200b", "NA", "-1", "0", "1", "1.0", "1e999", "nan", "0,5", '"', "a\nb", "٣"]
ODD += ["$$", "<b>", "_x", "{text}", "x" * 600, "9" * 400]
NAMES = ["a", "b", "region", "north", "id", "text", "label", "class ban", "opener", "token_length", "slices", "auc"]
FILES = ["rows.csv", "a.npy", "top.csv", "map.json", "memo.yaml", ".", "~nobody-here/x"]
KEYS = ["name", "path", "class", "axis", "slice", "column", "pattern", "words", "key", "rows", "prediction", "<<"]
VALUES = st.recursive(
    st.sampled_from([*ODD, *NAMES, *FILES, None, True, 0, 1, 2, -1, 0.5, 1e-320, 10**30]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS + ODD), inner, max_size=2),
    max_leaves=3,
)
# No key that could name a hub is here or among KEYS.
FULL = {
    "title": "T",
    "noun": "case",
    "authors": ["A"],
    "logo": None,
    "templates": None,
    "protocol": None,
    "quotes": True,
    "seed": 1,
    "data": {
        "eval": {"path": "rows.csv", "encoding": "utf-8", "rows": None},
        "train": "rows.csv",
        "text": "text",
        "label": "label",
        "id": "id",
        "group": None,
        "date": None,
        "merge": "map.json",
        "min_class_count": 1,
    },
    "labels": ["class ban", "class baly"],
    "models": {
        "a": {"predictions": [{"path": "a.npy", "kind": "logits"}, "b.npy"], "latency_ms": 5, "cost_per_1k": 1},
        "b": {"predictions": {"path": "top.csv", "key": None}, "aliases": {"x": "class ban"}, "latency_ms": 9},
    },
    "sections": [{"slices": {"title": "S", "notes": "N"}}, "calibration", "recommendation"],
    "slices": [
        "opener",
        {"name": "region", "column": "region"},
        {"name": "p", "pattern": "X+"},
        {"name": "w", "where": [{"words": "I"}, {"axis": "region", "slice": "north"}]},
    ],
    "tiers": {"head": 1, "mid": 1},
    "gate": {"threshold": 0.9, "target_accuracy": 0.9, "costs": {"wrong": 5, "review": 1}},
    "decision": {
        "prior": "a",
        "metric": "accuracy",
        "positive": "class ban",
        "margin": 0.1,
        "mix": {"axis": "region", "shares": {"north": 1, "south": 2}},
        "requirements": {"max_ece": 0.5, "floors": [{"class": "class ban", "at_least": 0.1}]},
    },
    "check": {"candidate": "b", "protect": ["north"]},
    "disagreements": {"export": True, "tags": None},
}


def places(value, keys=()):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*keys, key)
        if isinstance(inner, dict | list):
            yield from places(inner, (*keys, key))


@contextmanager
def fresh(rows=24):
    """A sound project to spoil. On leaving, it is built."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder)).task(rows=rows, classes=2)
        top = project.rows[["id"]].assign(prediction=project.rows.label, confidence=0.8)
        top.to_csv(project.folder / "top.csv", index=False)
        (project.folder / "map.json").write_text('{"old": "class ban"}')
        project.spec.write_text(yaml.safe_dump(FULL))
        yield project
        result = run("build", project.spec, "--out", project.out, "--format", "json,html" if EFFORT > 1 else "json")
        assert result.exit_code in (0, 2), result.output
        assert (project.out / "memo.json").exists() == (result.exit_code == 0)
        assert result.exit_code == 0 or "Error: " in result.output


def test_the_unspoiled_project_builds():
    with fresh() as project:
        assert project.build().data.rows == 24


@settings(max_examples=150 * EFFORT)
@given(st.sampled_from(list(places(FULL))), VALUES)
def test_any_value_under_any_key(keys, value):
    spec = parent = copy.deepcopy(FULL)
    for key in keys[:-1]:
        parent = parent[key]
    parent[keys[-1]] = value
    with fresh() as project:
        project.spec.write_text(yaml.safe_dump(spec))


DAMAGE = st.sampled_from([*(mark.encode() for mark in ",;\"\n\r\t\0:[{&*!#'\\-"), b"\xff", b""])


@settings(max_examples=80 * EFFORT)
@given(st.sampled_from(FILES[:5]), st.integers(0, 999), st.sampled_from([0, 1, 30, 10**6]), DAMAGE)
def test_damaged_bytes_in_any_file(name, thousandth, removed, inserted):
    with fresh() as project:
        content = (path := project.folder / name).read_bytes()
        index = len(content) * thousandth // 1000
        path.write_bytes(content[:index] + inserted + content[index + removed :])


@settings(max_examples=60 * EFFORT)
@given(
    st.sampled_from(["csv", "jsonl"]),
    st.sampled_from(["id", "text", "label", "region", "answer", "confidence", *ODD[:4]]),
    st.sampled_from([1, 12, 24]),
    st.sampled_from(ODD) | VALUES,
)
def test_any_value_in_any_column(suffix, column, rows, value):
    with fresh() as project:
        records = project.rows.assign(answer=project.rows.label, confidence=0.7).to_dict("records")
        for record in records[:rows]:
            record[column] = value
        with (project.folder / f"t.{suffix}").open("w", encoding="utf-8", errors="surrogatepass", newline="") as file:
            if suffix == "csv":
                csv.writer(file).writerows([records[0], *(record.values() for record in records)])
            else:
                file.writelines(json.dumps(record) + "\n" for record in records)
        project.write(
            data={"eval": f"t.{suffix}", "id": "id"},
            models={"a": {"predictions": "a.npy"}, "b": {"predictions": f"t.{suffix}"}},
            slices=["all_caps", "char_length", {"name": "region", "column": "region"}],
            check={"candidate": "b", "protect": "region"},
            quotes=True,
        )


@settings(max_examples=70 * EFFORT)
@given(
    rows=st.sampled_from([1, 2, 3, 4, 5, 40]),
    classes=st.sampled_from([2, 3, 12]),
    same=st.sets(st.sampled_from(["label", "region", "text"])),
    scale=st.sampled_from([1, 1, 0, 1e-30, 1e300]),
    metric=st.sampled_from(["macro_f1", "accuracy", "balanced_accuracy", "auc", "precision", "recall"]),
    data=st.sampled_from([{}, {"group": "region"}, {"train": "rows.csv"}, {"group_near_duplicates": True}]),
    more=st.sampled_from([{}, {"protocol": "course"}, {"check": {"candidate": "b", "protect": "opener"}}]),
)
def test_tiny_and_degenerate_tasks(rows, classes, same, scale, metric, data, more):
    with fresh() as project:
        project.task(rows, classes, data=data, decision={"metric": metric, "positive": "class ban"}, **more)
        table = project.rows.assign(**{column: project.rows[column][0] for column in same})
        table.to_csv(project.folder / "rows.csv", index=False)
        np.save(project.folder / "b.npy", project.logits["b"].astype(float) * scale)


HEADERS = [
    "prediction",
    "label",
    "score",
    "confidence",
    "y_true",
    "logits",
    "id",
    "",
    "b",
    "p0",
    "p1",
    "class ban",
    "x",
]
HEADERS += ["prob_class baly", "answer", "index", "text", "response", "label_1", "label_2", "score_1", "score_2", "0"]
CELLS = [
    lambda index: index,
    lambda index: index % 2,
    lambda index: index / 24,
    lambda index: 12.5 - index,
    lambda index: None,
    lambda index: index % 3 == 0,
    lambda index: f"r{23 - index}",
    lambda index: ["class ban", "class baly", "**x**"][index % 3],
    lambda index: [index / 24, 1 - index / 24][: 1 + (index != 5)],
    lambda index: [index / 24, 1 - index / 24],
    lambda index: [],
    lambda index: {"class ban": index / 24, "x": None},
    lambda index: [{"label": "class ban", "score": 10.0 ** (13 * index)}],
    lambda index: {"body": {"choices": [{"text": index or "class ban"}]}},
]


@settings(max_examples=150 * EFFORT)
@given(
    st.sampled_from(["csv", "jsonl", "txt"]),
    st.dictionaries(st.sampled_from(HEADERS), st.sampled_from(CELLS), min_size=1, max_size=4),
    st.dictionaries(st.sampled_from(["key", "prediction", "confidence", "row", "id"]), st.integers(0, 3), max_size=1),
    st.sampled_from([{}, {}, {"threshold": 0.3}]),
    st.sampled_from([{}, {"labels": None}, {"data": {"id": "id"}}]),
)
def test_any_columns_in_a_file_of_predictions(suffix, columns, keys, model, spec):
    with fresh() as project:
        records, path = [{name: cell(index) for name, cell in columns.items()} for index in range(24)], f"b.{suffix}"
        if suffix == "jsonl":
            (project.folder / path).write_text("".join(json.dumps(record) + "\n" for record in records))
        else:
            pd.DataFrame(records).to_csv(project.folder / path, index=False, header=suffix == "csv")
        file = {"path": path} | {key: list(columns)[index % len(columns)] for key, index in keys.items()}
        models = {"a": {"predictions": "top.csv"}, "b": {"predictions": file} | model}
        project.write(models=models, sections=["noise_floor", "calibration"], slices=[], **spec)
