"""scikit-learn estimators, against their own predictions."""

import importlib.util

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, log_loss, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from reportgen import InputError, compare
from tests.tasks import run

X, Y = make_classification(900, 8, n_informative=5, n_classes=3, flip_y=0.1, random_state=0)
NAMES = np.array(["pear", "apple", "fig"])


def assert_same(memo, name, estimator, features, truth):
    answers, result = estimator.predict(features), memo.models[name]
    assert (result.accuracy, result.macro_f1) == pytest.approx(
        (accuracy_score(truth, answers), f1_score(truth, answers, average="macro"))
    )
    if hasattr(estimator, "predict_proba"):
        assert memo.calibration.models[name].nll == pytest.approx(log_loss(truth, estimator.predict_proba(features)))


@pytest.mark.parametrize("truth", [Y, Y + 1, NAMES[Y], Y > 0], ids=["from 0", "from 1", "names", "booleans"])
def test_fitted_estimators_stand_for_predictions(truth):
    estimators = {
        "logistic": LogisticRegression(),
        "margins": make_pipeline(StandardScaler(), LinearSVC()),
        "one against one": SVC(decision_function_shape="ovo"),
        "search": GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}),
    }
    fitted = {name: estimator.fit(X[:400], truth[:400]) for name, estimator in estimators.items()}
    memo = compare(truth[400:], fitted, features=X[400:])
    for name, estimator in fitted.items():
        assert_same(memo, name, estimator, X[400:], truth[400:])


def test_an_estimators_own_threshold_ships_and_its_scores_rank():
    truth = Y > 0
    cut = FixedThresholdClassifier(LogisticRegression(), threshold=0.8).fit(X, truth)
    memo = compare(truth, {"cut": cut}, features=X, metric="auc", positive=True)
    assert_same(memo, "cut", cut, X, truth)
    assert memo.ranking[0].score == pytest.approx(roc_auc_score(truth, cut.predict_proba(X)[:, 1]))


def test_rows_with_no_label_are_left_out_of_the_features_too():
    estimator, truth = LogisticRegression().fit(X, NAMES[Y]), np.where(np.arange(900) % 3, NAMES[Y], None)
    kept = np.arange(900) % 3 > 0
    assert_same(compare(truth, {"m": estimator}, features=X), "m", estimator, X[kept], NAMES[Y][kept])


@pytest.fixture
def texts(project):
    project.task()
    project.rows["text"] += np.where(np.arange(300) % 3, " " + project.rows.label, "")
    project.rows.to_csv(project.folder / "rows.csv", index=False)
    project.pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=20)).fit(
        project.rows.text[:150], project.rows.label[:150]
    )
    return project


def test_a_text_pipeline_from_python_gets_slices_too(texts):
    memo = compare(texts.rows.label, {"m": texts.pipeline}, features=texts.rows.text)
    assert_same(memo, "m", texts.pipeline, texts.rows.text, texts.rows.label)
    assert memo.slices.axes["opener"].slices


def test_skops_needs_no_trust_and_joblib_does(texts):
    skops.io.dump(texts.pipeline, texts.folder / "m.skops")
    joblib.dump(texts.pipeline, texts.folder / "m.joblib")
    models = {"safe": {"estimator": "m.skops"}, "pickled": {"estimator": "m.joblib"}}
    assert "add `trusted: true` to 'pickled'" in " ".join(texts.write(models=models).refusal().split())
    models["pickled"]["trusted"] = True
    memo = texts.write(models=models).build()
    for name in models:
        assert_same(memo, name, texts.pipeline, texts.rows.text, texts.rows.label)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["m.joblib", "m.skops"])
def test_a_pickle_is_not_opened_without_trust_whatever_its_name(texts, name):
    joblib.dump(Trap(texts.folder / "sprung"), texts.folder / name)
    texts.write(models={"m": {"estimator": name}}).refusal()
    run("init", texts.folder / "rows.csv", texts.folder / name, "--spec", texts.folder / "first.yaml")
    assert not (texts.folder / "sprung").exists()


def test_a_skops_file_that_names_a_function_needs_trust(texts):
    skops.io.dump(make_pipeline(FunctionTransformer(sorted), texts.pipeline), texts.folder / "m.skops")
    assert "builtins.sorted" in texts.write(models={"m": {"estimator": "m.skops"}}).refusal()


def test_without_skops_the_install_line_is_given(texts, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        "reportgen.predictions.user_code.find_spec", lambda name: None if name == "skops" else find(name)
    )
    assert "reportgen[skops]" in texts.write(models={"m": {"estimator": "m.skops"}}).refusal()


@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx"])
def test_columns_of_the_table_keep_their_types(project, kind):
    frame = pd.DataFrame({"amount": X[:, 0], "Age": (10 * X[:, 1]).astype(int), "plan": NAMES[(Y + (X[:, 2] > 1)) % 3]})
    steps = make_column_transformer((OneHotEncoder(), ["plan"]), remainder=StandardScaler())
    named = make_pipeline(steps, LogisticRegression()).fit(frame, NAMES[Y])
    plain = LogisticRegression().fit(frame[["Age", "amount"]].to_numpy(), NAMES[Y])
    table = frame.assign(label=NAMES[Y]).iloc[:, ::-1]
    getattr(table, {"xlsx": "to_excel"}.get(kind, f"to_{kind}"))(project.folder / f"rows.{kind}", index=False)
    for name, estimator in (("named", named), ("plain", plain)):
        joblib.dump(estimator, project.folder / f"{name}.joblib")
    models = {name: {"estimator": f"{name}.joblib", "trusted": True} for name in ("named", "plain")}
    assert "which columns it reads" in project.write(models=models, data={"eval": f"rows.{kind}"}).refusal()
    models["plain"]["features"] = ["Age", "amount"]
    memo = project.write(models=models, data={"eval": f"rows.{kind}"}).build()
    assert_same(memo, "named", named, frame, NAMES[Y])
    assert_same(memo, "plain", plain, frame[["Age", "amount"]].to_numpy(), NAMES[Y])


@pytest.mark.parametrize(
    ("estimator", "truth", "features", "cause"),
    [
        (LogisticRegression(), Y, X, "Give a fitted classifier"),
        (LinearRegression().fit(X, Y), Y, X, "Give a fitted classifier"),
        (LogisticRegression().fit(X, Y), Y, X[:, :3], "cannot predict these rows.*3 features"),
        (LogisticRegression().fit(X, Y), Y, X[:50], "`features` has 50 rows"),
        (LogisticRegression().fit(X, Y), Y, None, "its `features`"),
        (LogisticRegression().fit(X, Y), NAMES[Y], X, "Add `labels`: the class names in output order\\."),
    ],
)
def test_what_cannot_be_used_is_named(estimator, truth, features, cause):
    with pytest.raises(InputError, match=cause):
        compare(truth, {"m": estimator}, features=features)


@pytest.mark.parametrize("absent", [0, 1, 2])
@pytest.mark.parametrize(
    ("truth", "labels"), [(Y, None), (Y, NAMES), (NAMES[Y], NAMES)], ids=["numbers", "listed", "names"]
)
def test_a_numbered_class_that_training_lacked_is_its_error(absent, truth, labels):
    estimator = LogisticRegression().fit(X[absent != Y], Y[absent != Y])
    if absent == 0 and labels is not None:
        # Classes 1 and 2 of three could also count from 1.
        with pytest.raises(InputError, match="its own `labels`"):
            compare(truth, {"m": estimator}, features=X, labels=labels)
        return
    result = compare(truth, {"m": estimator}, features=X, labels=labels).models["m"]
    assert (result.accuracy, result.unknown_class_rows) == (estimator.score(X, Y), (absent == Y).sum())


@pytest.mark.parametrize("truth", [10 * Y, 100_000 * Y, Y - 1])
def test_numbers_that_are_no_positions_are_names(truth):
    estimator = LogisticRegression().fit(X, truth)
    assert_same(compare(truth, {"m": estimator}, features=X), "m", estimator, X, truth)


def test_classes_that_count_from_one_keep_their_names_when_the_rows_lack_the_last():
    estimator, kept = LogisticRegression().fit(X, Y + 1), Y < 2
    memo = compare(Y[kept] + 1, {"m": estimator}, features=X[kept], labels=list(NAMES))
    assert memo.models["m"].accuracy == pytest.approx(estimator.score(X[kept], Y[kept] + 1))


@pytest.mark.parametrize(("truth", "labels"), [((Y > 0) * 1, [1, 0]), (Y, [2, 0, 1]), (Y + 1, [3, 1, 2])])
def test_a_list_of_its_own_numbers_in_another_order_renames_nothing(truth, labels):
    estimator = LogisticRegression().fit(X, truth)
    assert_same(compare(truth, {"m": estimator}, features=X, labels=labels), "m", estimator, X, truth)


def test_training_rows_are_taken_as_scikit_learn_takes_them():
    estimator = LogisticRegression().fit(X[:400], Y[:400])
    memo = compare(Y[400:], {"m": estimator}, features=X[400:], train=(X[:400], Y[:400]))
    assert memo.data.training_rows == 400
    for inputs in (X[:400], pd.DataFrame(X[:400])):
        with pytest.raises(InputError, match=r"\(X_train, y_train\)"):
            compare(Y[400:], {"m": estimator}, features=X[400:], train=inputs)


def test_the_truth_may_be_a_column_of_the_features_and_no_model_sees_it():
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    estimator, seen = LogisticRegression().fit(frame, Y), set()

    def rule(rows):
        seen.update(rows[0])
        return estimator.predict(pd.DataFrame(rows))

    memo = compare("kind", {"m": estimator, "rule": rule}, features=frame.assign(kind=Y))
    assert_same(memo, "m", estimator, frame, Y)
    assert memo.models["rule"].accuracy == memo.models["m"].accuracy and seen == set(frame)
