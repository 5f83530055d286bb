"""A Python function as a model."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportgen import InputError, compare
from tests.tasks import Project, run

MODULE = """
from pathlib import Path

HERE = Path(__file__).parent


def classify(texts):
    with open(HERE / "calls.txt", "a") as log:
        print(len(texts), file=log)
    if (HERE / "outage").exists() and len((HERE / "calls.txt").read_text().split()) > 3:
        raise TimeoutError("no reply")
    return ["The answer is: **%s**" % ("class ban" if "URGENT" in text else "{other}") for text in texts]
"""
MODEL = {"function": "prompt:classify", "trusted": True, "version": 1, "batch_size": 50}


@pytest.fixture
def prompted(project):
    project.task(models={"llm": MODEL, "b": {"predictions": "b.npy"}})
    (project.folder / "prompt.py").write_text(MODULE.replace("{other}", project.labels[1]))
    return project


def calls(project):
    return [int(size) for size in (project.folder / "calls.txt").read_text().split()]


def accuracy(project, other=1):
    return (np.where(project.rows.text.str.contains("URGENT"), 0, other) == project.truth).mean()


def test_it_is_called_in_batches_once_for_each_version(prompted):
    assert prompted.build().models["llm"].accuracy == prompted.build().models["llm"].accuracy == accuracy(prompted)
    assert calls(prompted) == [50] * 6
    (prompted.folder / "prompt.py").write_text(MODULE.replace("{other}", prompted.labels[2]) + "# edited\n")
    memo = prompted.write(models={"llm": MODEL | {"version": 2}}).build()
    assert (len(calls(prompted)), memo.models["llm"].accuracy) == (12, accuracy(prompted, 2))


def test_it_resumes_after_a_failure(prompted):
    (prompted.folder / "outage").touch()
    message = " ".join(prompted.refusal().split())
    assert "'llm' failed on rows 152, 153" in message and "TimeoutError: no reply" in message
    (prompted.folder / "outage").unlink()
    assert prompted.build().models["llm"].accuracy == accuracy(prompted)
    assert len(calls(prompted)) == 3 + 1 + 3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"trusted": False}, "add `trusted: true`"),
        ({"version": None}, "needs a `version`"),
        ({"function": "prompt.py"}, "module:function"),
        ({"function": "promt:classify"}, "No module named 'promt'"),
        ({"function": "prompt:clasify"}, "no attribute 'clasify'"),
    ],
)
def test_a_faulty_entry_is_refused_before_any_call(prompted, changes, cause):
    assert cause in " ".join(prompted.write(models={"llm": MODEL | changes}).refusal().split())
    assert not (prompted.folder / "calls.txt").exists()


def test_it_can_read_columns_and_skips_rows_with_no_label(project):
    project.task(data={"id": "id"}, models={"m": MODEL | {"function": "rules:by_region", "features": "region"}})
    project.rows.assign(label=project.rows.label.where(project.rows.index >= 20)).to_csv(
        project.folder / "rows.csv", index=False
    )
    (project.folder / "rules.py").write_text("by_region = lambda rows: [int(row['region'] == 'south') for row in rows]")
    assert project.build().models["m"].accuracy == ((project.rows.region == "south") == project.truth)[20:].mean()


TRUTH = np.array(["ham", "spam"] * 100)
TEXTS = [
    f"{label if index % 5 else 'plain'} {'abcdefghij'[index % 10] * (index // 10 + 1)}"
    for index, label in enumerate(TRUTH)
]


@pytest.mark.parametrize(
    ("shape", "confidence"),
    [
        (lambda p: "spam" if p > 0.5 else "ham", None),
        (lambda p: np.array([1 - p, p]), 0.8),
        (lambda p: p, 0.8),
        (lambda p: {"spam": p, "ham": 1 - p}, 0.8),
        (lambda p: {"label": "spam" if p > 0.5 else "ham", "score": max(p, 1 - p)}, 0.8),
        (lambda p: [{"label": "spam", "score": p}, {"label": "ham", "score": 1 - p}], 0.8),
    ],
)
def test_what_it_may_return(shape, confidence):
    def model(texts):
        return [shape(0.8 if "spam" in text else 0.2) for text in texts]

    memo = compare(TRUTH, {"m": model}, texts=TEXTS, labels=["ham", "spam"])
    assert (memo.models["m"].accuracy, memo.calibration.models["m"].mean_confidence) == pytest.approx((0.9, confidence))


def test_a_row_that_got_none_is_asked_again(tmp_path):
    asked = []

    def model(texts):
        asked.extend(texts)
        return [None if text == TEXTS[7] and len(asked) <= 200 else "ham" for text in texts]

    first, second = (
        compare(TRUTH, {"m": model}, texts=TEXTS, models={"m": {"version": str(tmp_path)}}) for _ in range(2)
    )
    assert (first.models["m"].off_list_rows, second.models["m"].off_list_rows, asked[200:]) == (1, 0, [TEXTS[7]])


@pytest.mark.parametrize(
    ("model", "texts", "cause"),
    [
        (lambda texts: "ham", TEXTS, "gave one str for 32 rows"),
        (lambda texts: ["ham"], TEXTS, "gave 1 results for 32 rows"),
        (lambda texts: [object() for _ in texts], TEXTS, "returned a object"),
        (lambda texts: texts, None, "Pass them as `texts`"),
    ],
)
def test_a_wrong_call_or_result_is_named(model, texts, cause):
    with pytest.raises(InputError, match=cause):
        compare(TRUTH, {"m": model}, texts=texts)


def test_a_helper_module_is_imported_afresh_for_each_version_and_project(tmp_path):
    def accuracy(name, answer, version):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        pd.DataFrame({"text": TEXTS[:60], "label": ["yes"] * 45 + ["no"] * 15}).to_csv(folder / "rows.csv", index=False)
        (folder / "prompt.py").write_text("import wording\nclassify = lambda texts: [wording.ANSWER] * len(texts)\n")
        (folder / "wording.py").write_text(f"ANSWER = {answer!r}\n")
        return Project(folder).write(models={"m": MODEL | {"version": version}}).build().models["m"].accuracy

    assert [accuracy("one", "yes", 1), accuracy("one", "no ", 2), accuracy("two", "yes", 2)] == [0.75, 0.25, 0.75]


def cached(model, version):
    settings = {"labels": ["ham", "spam"], "models": {"m": {"version": str(version)}}, "sections": []}
    return compare(["ham"] * 150 + ["spam"] * 50, {"m": model}, texts=TEXTS, **settings).models["m"].accuracy


def always(answer, texts):
    return [answer] * len(texts)


def closure(answer):
    def model(texts):
        return [answer] * len(texts)

    return model


class Client:
    def __init__(self, inner):
        self.inner = inner

    def __call__(self, texts):
        return self.inner(texts) if callable(self.inner) else always(self.inner, texts)


def by_settings(settings, texts):
    return always(settings["prompt"].stem, texts)


@pytest.mark.parametrize(
    "pair",
    [
        (lambda texts: ["ham"] * len(texts), lambda texts: ["spam"] * len(texts)),
        (closure("ham"), closure("spam")),
        (partial(always, "ham"), partial(always, "spam")),
        [Client(Client(answer)) for answer in ("ham", "spam")],
        [partial(by_settings, {"prompt": Path(name), "client": object()}) for name in ("ham.txt", "spam.txt")],
    ],
)
def test_two_functions_of_one_name_share_no_cache(pair, tmp_path):
    assert [cached(model, tmp_path) for model in (*pair, *pair)] == [0.75, 0.25] * 2


def test_nan_is_not_cached(tmp_path):
    batches = []

    def model(texts):
        batches.append(len(texts))
        return [[np.nan, np.nan] if len(batches) == 1 else [0.9, 0.1] for _ in texts]

    with pytest.raises(InputError, match="NaN"):
        cached(model, tmp_path)
    assert (cached(model, tmp_path), sum(batches)) == (0.75, 200 + 32)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_only_its_owner_can_read_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTGEN_CACHE", str(tmp_path))
    cached(closure("ham"), 1)
    (path,) = tmp_path.iterdir()
    assert path.stat().st_mode & 0o077 == 0
    path.chmod(0o644)
    cached(closure("ham"), 1)
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import sys\nclassify = lambda texts: sys.exit()", "SystemExit"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import asyncio\ndef classify(texts): raise asyncio.CancelledError", "CancelledError"),
    ],
)
def test_a_function_that_exits_passes_no_check(prompted, code, error):
    (prompted.folder / "prompt.py").write_text(code)
    prompted.write(models={"llm": MODEL, "b": {"predictions": "b.npy"}}, check={"candidate": "llm"})
    result = run("check", prompted.spec, "--out", prompted.out, "--format", "json")
    assert (result.exit_code, error in result.output) == (2, True)


@pytest.mark.parametrize("as_given", [lambda rows: rows, lambda rows: rows.to_dict("records")])
def test_a_function_never_gets_the_true_labels(as_given):
    rows = pd.DataFrame({"x": np.arange(200), "label": ["ham"] * 150 + ["spam"] * 50})
    models = {"m": lambda batch: [row.get("label", "ham") for row in batch]}
    assert compare(rows.label.tolist(), models, features=as_given(rows), sections=[]).models["m"].accuracy == 0.75
