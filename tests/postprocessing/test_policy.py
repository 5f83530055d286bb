"""The saved policy: it answers as the build did, for every form of scores, and refuses what it cannot use."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from reportgen import InputError, Memo, Policy, compare
from tests.tasks import Project, draw_logits, draw_truth, run

RNG = np.random.default_rng(0)
NAMES = np.array(["pear", "apple", "fig", "plum"])
TRUTH = draw_truth(1500, 4, RNG, zipf=1.5)
LOGITS = {name: draw_logits(TRUTH, 4, RNG, 1.3) for name in "ab"}
RARE = (RNG.random(1500) < 0.1).astype(int)
ODDS = 2.2 * (2.2 * (RARE - 0.5) + RNG.standard_normal(1500)) - 5


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def assert_as_built(out, table):
    rows = read(out / "rows.csv")
    assert table.prediction.tolist() == rows["policy answer"].astype(str).tolist()
    assert table.accepted.tolist() == rows["policy accepted"].tolist()
    assert table.confidence.tolist() == pytest.approx(rows["policy confidence"].tolist(), abs=2e-6)


@pytest.fixture(scope="module")
def worded(tmp_path_factory):
    """Two models and a baseline that each know something of their own."""
    project, rng = Project(tmp_path_factory.mktemp("worded")), np.random.default_rng(1)
    project.task(rows=1500, classes=6, skills=(1.3, 1.3), zipf=1.3)

    def hinted(rows):
        hints = np.where(rng.random(1500) < 0.5, project.truth, rng.integers(6, size=1500))
        return rows.assign(
            text=[
                f"{' '.join(rng.permutation(text.split()))} hint{index}"
                for text, index in zip(rows.text, hints, strict=True)
            ]
        )

    hinted(project.rows).to_csv(project.folder / "train.csv", index=False)
    project.rows = hinted(project.rows)
    project.rows.to_csv(project.folder / "rows.csv", index=False)
    project.write(data={"train": "train.csv", "id": "id"}, baseline=True)
    project.memo = project.build(["json", "html", "policy", "rows"])
    return project


def test_a_fresh_process_gets_the_predictions_of_the_build(worded):
    rules = worded.memo.remedies.policy
    assert worded.memo.remedies.verdict == "different" and rules.reads_texts and len(rules.models) == 2
    script = """
import sys, numpy as np, pandas as pd, reportgen
scores = {name: np.load(name + ".npy") for name in "ab"}
reportgen.Policy.load("out/policy").apply(scores=scores, texts=pd.read_csv("rows.csv").text).to_parquet("got.parquet")
print(*{"torch", "matplotlib", "jinja2", "yaml", "reportgen.spec", "reportgen.memo"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=worded.folder, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == ""
    assert_as_built(worded.out, pd.read_parquet(worded.folder / "got.parquet"))


def test_the_memo_says_that_the_policy_holds_words_and_holds_none_itself(worded):
    assert "holds words of the training rows" in " ".join((worded.out / "memo.html").read_text().split())
    assert "hint3" in json.loads((worded.out / "policy/words.json").read_text())
    with pytest.raises(InputError, match="Build again with the format `policy`"):
        Memo.load(worded.out / "memo.json").policy()
    assert_as_built(worded.out, worded.memo.policy().apply(worded.logits, worded.rows.text))


@pytest.mark.parametrize("how", ["arrays", "joined by id", "spec"])
def test_the_command_predicts_for_a_table(worded, tmp_path, how):
    worded.rows.drop(columns="label").to_csv(tmp_path / "new.csv", index=False)
    files = {name: worded.folder / f"{name}.npy" for name in "ab"}
    if how == "joined by id":
        scores = pd.DataFrame(worded.logits["a"], columns=worded.labels).assign(id=worded.rows.id)
        scores.iloc[::-1, ::-1].to_parquet(path := tmp_path / "a.parquet", index=False)
        files["a"] = path
    options = [part for name, path in files.items() for part in ("--predictions", f"{name}={path}")]
    options += ["--spec", worded.spec] * (how == "spec")
    result = run("apply", worded.out / "policy", "--rows", tmp_path / "new.csv", "--out", tmp_path, *options)
    assert result.exit_code == 0, result.output
    answers = read(tmp_path / "answers.csv")
    assert answers.id.tolist() == worded.rows.id.tolist()
    assert_as_built(worded.out, answers)


def test_the_command_names_what_it_lacks(worded, tmp_path):
    arguments = ("apply", worded.out / "policy", "--rows", tmp_path / "new.csv", "--out", tmp_path)
    worded.rows[["id"]].to_csv(tmp_path / "new.csv", index=False)
    assert "Add --predictions" in run(*arguments).output
    given = [f"--predictions={name}={worded.folder / name}.npy" for name in "ab"]
    assert "has no column 'text'" in run(*arguments, *given).output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda scores, texts: ({"a": scores["a"]}, texts), "needs the scores of 'b'"),
        (lambda scores, texts: (scores, None), "Pass `texts`"),
        (lambda scores, texts: (scores, texts[:9]), "`texts` has 9 rows"),
        (lambda scores, texts: (scores | {"a": scores["a"][:, :5]}, texts), r"shape \(1500, 5\).*\(rows, 6\)"),
        (lambda scores, texts: (scores | {"a": scores["a"][:, 0]}, texts), r"shape \(1500,\)"),
        (lambda scores, texts: (scores | {"a": scores["a"][:9]}, texts), "Pass the same rows"),
        (lambda scores, texts: (scores | {"a": softmax(scores["a"], axis=1)}, texts), "look like probabilities"),
        (lambda scores, texts: (scores | {"a": scores["a"] * np.nan}, texts), "NaN or infinite at the positions 0"),
        (lambda scores, texts: (scores["a"], texts), "must name each model"),
    ],
)
def test_what_does_not_fit_is_refused(worded, change, message):
    with pytest.raises(InputError, match=message):
        Policy.load(worded.out / "policy").apply(*change(worded.logits, worded.rows.text))


def test_no_rows_one_row_and_named_columns_in_any_order(worded):
    policy, texts = Policy.load(worded.out / "policy"), worded.rows.text
    whole = policy.apply(worded.logits | {"unused": "anything"}, texts)
    for size in (0, 1):
        part = policy.apply({name: values[:size] for name, values in worded.logits.items()}, texts[:size])
        assert part.prediction.tolist() == whole.prediction[:size].tolist()
    frames = {
        name: pd.DataFrame(values, texts.index + 7, worded.labels).iloc[:, ::-1]
        for name, values in worded.logits.items()
    }
    assert policy.apply(frames, texts).equals(whole.set_axis(texts.index + 7))


SHARES = softmax(LOGITS["a"], axis=1)
FORMS = {
    "logits": (TRUTH, LOGITS["a"], {}),
    "probabilities with zeros": (TRUTH, SHARES.round(2), {}),
    "percentages": (TRUTH, (100 * SHARES).round(), {}),
    "log-probabilities": (TRUTH, log_softmax(LOGITS["a"], axis=1), {}),
    "its own order": (TRUTH, LOGITS["a"][:, ::-1], {"labels": list(NAMES[::-1])}),
    "answers with a confidence": (
        TRUTH,
        pd.DataFrame({"prediction": NAMES[SHARES.argmax(1)], "confidence": SHARES.max(1)}),
        {},
    ),
    "numbers with a confidence": (
        TRUTH,
        pd.DataFrame({"prediction": SHARES.argmax(1), "confidence": SHARES.max(1)}),
        {},
    ),
    "one probability": (RARE, expit(ODDS), {}),
    "one logit": (RARE, ODDS, {}),
    "the first class's score": (RARE, expit(-ODDS), {"class": "pear"}),
    "two columns and a threshold": (RARE, np.column_stack([expit(-ODDS), expit(ODDS)]).round(2), {"threshold": 0.05}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_scores_is_read_as_the_spec_read_it(form, tmp_path):
    truth, values, keys = FORMS[form]
    labels = list(NAMES[: truth.max() + 1])
    compare(NAMES[truth], {"m": values}, labels=labels, models={"m": keys}, out=tmp_path, formats=["policy", "rows"])
    assert_as_built(tmp_path, Policy.load(tmp_path / "policy").apply({"m": values}))


def test_merged_outputs_are_added(tmp_path):
    (tmp_path / "merge.json").write_text('{"plum": "fig"}')
    memo = compare(
        NAMES[TRUTH],
        LOGITS,
        labels=list(NAMES),
        data={"merge": str(tmp_path / "merge.json")},
        out=tmp_path / "o",
        formats=["rows"],
    )
    assert_as_built(tmp_path / "o", memo.policy().apply(LOGITS))


def test_a_policy_with_no_post_processing_keeps_a_threshold_on_scores_that_only_rank():
    scores = 30_000 + 9000 * (ODDS + 2.8)
    memo = compare(RARE, {"m": scores}, models={"m": {"kind": "scores", "threshold": 30_000}}, metric="accuracy")
    table = memo.policy().apply({"m": scores})
    assert memo.remedies.outcome == "no_gain" and table.confidence.isna().all() and table.accepted.all()
    assert (table.prediction == "1").tolist() == (scores >= 30_000).tolist()


def test_a_policy_with_no_post_processing_keeps_the_threshold_that_saved_predictions_show():
    saved = pd.DataFrame({"prediction": (ODDS >= -2.8) * 1, "probability": expit(ODDS)})
    memo = compare(RARE, {"m": saved}, metric="accuracy")
    assert memo.remedies.outcome == "no_gain"
    assert memo.policy().apply({"m": saved.probability}).prediction.astype(int).equals(saved.prediction)


@pytest.mark.parametrize(("kind", "method"), [(LogisticRegression, "predict_proba"), (LinearSVC, "decision_function")])
def test_an_estimators_scores_are_taken_as_it_gives_them(kind, method, tmp_path):
    estimator = kind().fit(ODDS[:, None], NAMES[RARE])
    memo = compare(NAMES[RARE], {"m": estimator}, features=ODDS[:, None], out=tmp_path, formats=["rows"])
    assert_as_built(tmp_path, memo.policy().apply({"m": getattr(estimator, method)(ODDS[:, None])}))


def test_a_prediction_that_names_no_class_gets_one_and_is_not_accepted():
    memo = compare(NAMES[TRUTH], {"m": NAMES[SHARES.argmax(1)]}, labels=list(NAMES))
    table = memo.policy().apply({"m": ["Fig ", "no idea", None]})
    assert (table.prediction.tolist(), table.accepted.tolist()) == (["fig", "pear", "pear"], [True, False, False])


def test_a_policy_is_removed_only_by_its_successor(project):
    project.task(check={"candidate": "b"}).build(["policy", "rows"])
    deployed, command = Policy.load(project.out / "policy"), (project.spec, "--out", project.out, "--format", "json")
    assert "not this memo's policy" not in run("check", *command).output
    again = project.folder / "again"
    assert run("render", project.out / "memo.json", "--out", again, "--format", "policy").exit_code == 0
    assert Policy.load(again / "policy") == deployed
    project.task(seed=1, check={"candidate": "b"})
    for arguments in (["build", *command, "--sample", 30], ["check", *command], ["build", *command]):
        assert "not this memo's policy" in run(*arguments).output
        assert Policy.load(project.out / "policy") == deployed
    assert not (project.out / "rows.csv").exists()
    project.build(["policy"])
    assert Policy.load(project.out / "policy") != deployed


def test_a_successor_takes_the_words_of_the_last_with_it(worded, project):
    shutil.copytree(worded.out, project.out)
    project.task().build(["policy"])
    assert [path.name for path in (project.out / "policy").iterdir()] == ["policy.json"]


def test_a_preview_gives_no_policy(project):
    memo = project.task().build(sample=30)
    result = run("render", project.out / "memo.json", "--out", project.folder / "again", "--format", "policy")
    assert result.exit_code == 2 and "is a preview" in result.output
    with pytest.raises(InputError, match="is a preview"):
        memo.policy()


EDITS = {
    "deferal": lambda stored: stored.update(deferal=stored.pop("deferral")),
    "lacks the key 'deferral'": lambda stored: stored.pop("deferral"),
    "treshold": lambda stored: stored["deferral"].update(treshold=0.5),
    "deferral.threshold": lambda stored: stored["deferral"].update(threshold=90),
    "temperatures.0.value": lambda stored: stored["temperatures"][0].update(value=-1),
    "one for each": lambda stored: stored.update(temperatures=[]),
    "places in `classes`": lambda stored: stored["classes"].pop(),
    "different names": lambda stored: stored.update(classes=["fig"] * 4),
    "columns and": lambda stored: stored["inputs"][0]["columns"].pop(),
    "`fallback`": lambda stored: stored.update(fallback=9),
    "two classes": lambda stored: stored.update(cut={"positive": 1, "odds": 0}),
}


@pytest.mark.parametrize("cause", EDITS)
def test_an_edited_policy_that_does_not_hold_together_is_refused(cause, tmp_path):
    stored = compare(TRUTH, {"a": LOGITS["a"]}).policy().rules.model_dump(mode="json")
    EDITS[cause](stored)
    (tmp_path / "policy.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=cause):
        Policy.load(tmp_path)


def test_named_columns_are_matched_by_name_or_refused():
    policy = compare(NAMES[TRUTH], {"m": LOGITS["a"]}, labels=NAMES).policy()
    right, back = policy.apply({"m": LOGITS["a"]}), pd.DataFrame(LOGITS["a"], columns=NAMES).iloc[:, ::-1]
    for scores in (back.rename(columns=str.title), back.add_prefix("logit_"), pa.table(back), pl.from_pandas(back)):
        assert policy.apply({"m": scores}).equals(right)
    for scores in (back.rename(columns={"fig": "kiwi"}), back.set_axis(list("wxyz"), axis=1), back.iloc[:, :3]):
        with pytest.raises(InputError):
            policy.apply({"m": scores})


def test_the_score_of_the_other_class_is_refused(tmp_path):
    policy = compare(np.array(["ok", "fraud"])[RARE], {"m": expit(ODDS)}, labels=["ok", "fraud"]).policy()
    both = pd.DataFrame({"prob_fraud": expit(ODDS), "prob_ok": expit(-ODDS)})
    assert policy.apply({"m": both}).equals(policy.apply({"m": expit(ODDS)}))
    (tmp_path / "policy.json").write_text(policy.files()["policy.json"])
    both[["prob_ok"]].to_csv(path := tmp_path / "new.csv", index=False)
    assert (
        "are those of 'ok'"
        in run("apply", tmp_path, "--rows", path, f"--predictions=m={path}", "--out", tmp_path).output
    )
    top = pd.DataFrame({"label": np.where(ODDS > 0, "fraud", "ok"), "score": expit(abs(ODDS))})
    with pytest.raises(InputError, match="its confidence in each answer"):
        policy.apply({"m": top})


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (100 * expit(ODDS + 3), expit(ODDS + 3)),
        (ODDS, expit(ODDS)[:40]),
        (ODDS, 100 * expit(ODDS + 3)),
        (expit(ODDS), ODDS[:40]),
        (expit(ODDS), 100 * expit(ODDS)),
        (100 * SHARES, SHARES[:1]),
        (LOGITS["a"], SHARES[:1]),
        (LOGITS["a"], 100 * SHARES[:1]),
        (SHARES, LOGITS["a"][:5]),
    ],
)
def test_another_kind_of_score_is_refused(fitted, given):
    policy = compare(RARE if fitted.ndim == 1 else TRUTH, {"m": fitted}).policy()
    assert len(policy.apply({"m": fitted[: len(given)]})) == len(given)
    with pytest.raises(InputError, match="The policy takes"):
        policy.apply({"m": given})


def test_two_models_rows_are_never_paired_against_their_index_or_ids(worded):
    policy, texts = Policy.load(worded.out / "policy"), worded.rows.text
    frames = {name: pd.DataFrame(values, columns=worded.labels) for name, values in worded.logits.items()}
    for name in frames:
        with pytest.raises(InputError, match="index in another order"):
            policy.apply(frames | {name: frames[name].sample(frac=1, random_state=0)}, list(texts))
    with pytest.raises(InputError, match="index in another order"):
        policy.apply(frames, texts[::-1])
    with_ids = {name: pl.from_pandas(frame.assign(id=worded.rows.id)) for name, frame in frames.items()}
    second = policy.models[1]
    assert policy.apply(with_ids | {second: with_ids[second].reverse()}, texts).equals(policy.apply(frames, texts))


def test_a_policy_predicts_a_label_that_its_memo_withholds(tmp_path):
    trained = NAMES[TRUTH].astype(object)
    trained[:3], features = "call Jane Doe", np.c_[LOGITS["a"], 50 * (np.arange(1500) < 3)]
    estimator = LogisticRegression().fit(features, trained)
    memo = compare(trained, {"m": estimator}, features=features, out=tmp_path, formats=["json", "html", "policy"])
    assert not [path for path in tmp_path.glob("memo.*") if "Jane" in path.read_text(encoding="utf-8")]
    for policy in (memo.policy(), Policy.load(tmp_path / "policy")):
        assert policy.apply({"m": estimator.predict_proba(features[:3])}).prediction.tolist() == ["call Jane Doe"] * 3
    with pytest.raises(InputError, match="withholds"):
        Memo.load(tmp_path / "memo.json").policy()
    unseen = compare(trained[3:], {"m": estimator}, features=features[3:])
    assert "Jane" not in unseen.to_json() + unseen._repr_html_()


def test_a_damaged_or_later_policy_is_refused(worded, tmp_path):
    with pytest.raises(InputError, match=r"has no policy\.json"):
        Policy.load(tmp_path)
    text = (worded.out / "policy/policy.json").read_text()
    for content, message in (
        (text, "lacks 'words.json'"),
        (text[:99], "cannot be read"),
        (text.replace(": 1,", ": 2,", 1), "later"),
    ):
        (tmp_path / "policy.json").write_text(content)
        with pytest.raises(InputError, match=message):
            Policy.load(tmp_path)
