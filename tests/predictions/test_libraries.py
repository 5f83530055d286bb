"""Other libraries' contracts, against the real LightGBM, XGBoost, CatBoost, scikit-learn and transformers."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
import transformers
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from reportgen import InputError, compare
from tests.tasks import WORDS
from tests.test_doors import FILES

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "the amount": RNG.normal(size=900).round(4),
        "store": RNG.integers(1, 9, 900),
        "code": RNG.choice(["01", "02", "10", "None"], 900),
        "size": RNG.choice(["low", "mid", "high"], 900),
    }
)
SIGNAL = ROWS["the amount"] + np.where(ROWS.store % 2, 2, -2) + 2 * (ROWS.code == "01") - 2 * (ROWS["size"] == "mid")
TRUTH = (SIGNAL + RNG.normal(size=900) > 0).astype(int).to_numpy()
TYPED = ROWS.astype(
    {"store": "category", "code": "category", "size": pd.CategoricalDtype(["low", "mid", "high"], True)}
)
QUICK = {"sections": ["calibration"], "slices": []}


def catboost(**settings):
    kind = pytest.importorskip("catboost").CatBoostClassifier
    return kind(iterations=20, verbose=0, thread_count=1, allow_writing_files=False, **settings)


def lightgbm():
    return LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1, min_data_per_group=5)


def encoded():
    columns = [(OneHotEncoder(handle_unknown="ignore"), ["store", "code", "size"]), (StandardScaler(), ["the amount"])]
    return make_pipeline(make_column_transformer(*columns), LogisticRegression())


def scaled():
    steps = make_column_transformer((StandardScaler(), ["the amount"]), remainder="passthrough")
    return steps.set_output(transform="pandas")


def histograms():
    return HistGradientBoostingClassifier(max_iter=10)


ESTIMATORS = {
    "scikit-learn": (encoded, ROWS),
    "LightGBM": (lightgbm, TYPED),
    "LightGBM in a search": (lambda: GridSearchCV(lightgbm(), {"num_leaves": [7]}, cv=2), TYPED),
    "LightGBM behind a scaler": (lambda: make_pipeline(scaled(), lightgbm()), TYPED),
    "a vote": (lambda: VotingClassifier([("a", lightgbm()), ("b", histograms())], voting="soft"), TYPED),
    "histograms": (histograms, TYPED),
    "XGBoost": (lambda: XGBClassifier(n_estimators=20, n_jobs=1, enable_categorical=True), TYPED),
    "CatBoost": (lambda: catboost(cat_features=["store", "code", "size"]), ROWS),
}


@pytest.fixture(scope="module", params=ESTIMATORS)
def fitted(request):
    make, rows = ESTIMATORS[request.param]
    estimator = make().fit(rows[:600], TRUTH[:600])
    return estimator, rows[600:], log_loss(TRUTH[600:], estimator.predict_proba(rows[600:]))


@pytest.mark.parametrize("kind", [".csv", "-german.csv", ".csv.zip", ".xlsx", ".parquet", ".jsonl.gz", "-shards"])
def test_an_estimator_gets_the_columns_of_its_training_from_any_file(project, fitted, kind):
    estimator, _, loss = fitted
    joblib.dump(estimator, project.folder / "m.joblib")
    FILES[kind](ROWS[600:].assign(label=TRUTH[600:]).iloc[:, ::-1], project.folder / f"rows{kind}")
    model = {"estimator": "m.joblib", "trusted": True} | ({"features": list(ROWS)[::-1]} if kind == ".csv" else {})
    memo = project.write(data={"eval": f"rows{kind}"}, models={"m": model}, **QUICK).build()
    assert memo.calibration.models["m"].nll == pytest.approx(loss, abs=1e-5)


def test_given_features_are_put_in_the_order_of_training(fitted):
    estimator, rows, loss = fitted
    features = rows.assign(y=TRUTH[600:], unused=1).iloc[:, ::-1]
    memo = compare("y", {"m": estimator}, features=features, **QUICK)
    assert memo.calibration.models["m"].nll == pytest.approx(loss, abs=1e-5)
    with pytest.raises(InputError, match=r"fitted on 'the.amount'"):
        compare("y", {"m": estimator}, features=features.drop(columns="the amount"), **QUICK)


def one_hot():
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (one_hot, [None, True, False]),
        (one_hot, [np.nan, "a", "b"]),
        (one_hot, list(pd.date_range("2024-01-01", periods=3))),
        (lambda: catboost(cat_features=["kind"]), [True, False]),
        (lambda: catboost(cat_features=["kind"]), ["", "a", "b"]),
    ],
)
def test_categories_that_are_no_plain_text(project, make, values):
    places = np.arange(900) % len(values)
    rows = pd.DataFrame({"amount": ROWS["the amount"], "kind": pd.Series([values[index] for index in places])})
    truth = (rows.amount + 4 * (places == 0) > 2).astype(int)
    estimator = make().fit(rows, truth)
    joblib.dump(estimator, project.folder / "m.joblib")
    rows.assign(label=truth).to_csv(project.folder / "rows.csv", index=False)
    model = {"estimator": "m.joblib", "trusted": True}
    saved = project.write(data={"eval": "rows.csv"}, models={"m": model}, **QUICK).build()
    given = compare(truth, {"m": estimator}, features=pl.from_pandas(rows), **QUICK)
    assert saved.models["m"].accuracy == given.models["m"].accuracy == estimator.score(rows, truth) > 0.9


@pytest.mark.parametrize("make", [lightgbm, catboost, LogisticRegression])
@pytest.mark.parametrize("as_fitted", [pl.from_pandas, pd.DataFrame.to_numpy])
def test_features_of_polars_and_of_an_array(make, as_fitted):
    numbers = ROWS[["the amount", "store"]].rename(columns={"the amount": "amount"})
    estimator = make().fit(as_fitted(numbers), TRUTH)
    given = as_fitted(numbers if as_fitted is pd.DataFrame.to_numpy else numbers.iloc[:, ::-1])
    accuracy = np.mean(estimator.predict(as_fitted(numbers)) == TRUTH)
    assert compare(TRUTH, {"m": estimator}, features=given, **QUICK).models["m"].accuracy == accuracy


def test_no_model_gets_the_true_labels(project):
    joblib.dump(LogisticRegression().fit(pd.DataFrame({"label": TRUTH}), TRUTH), project.folder / "m.joblib")
    pd.DataFrame({"label": TRUTH}).to_csv(project.folder / "rows.csv", index=False)
    assert (
        "would get the true labels" in project.write(models={"m": {"estimator": "m.joblib", "trusted": True}}).refusal()
    )


@pytest.mark.parametrize("classes", [3, 4])
def test_one_against_one_scores_within_a_search_are_not_taken_for_classes(classes):
    features, truth = make_blobs(300, centers=classes, cluster_std=2, random_state=1)
    inner = make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo"))
    estimator = GridSearchCV(inner, {"svc__C": [1]}, cv=2).fit(features, truth)
    memo = compare(truth, {"m": estimator}, features=features, **QUICK)
    assert (memo.models["m"].accuracy, memo.calibration.models["m"].ece) == (estimator.score(features, truth), None)


class Clip(BaseEstimator, TransformerMixin):
    def fit(self, features, truth=None):
        return self

    def transform(self, features):
        return np.clip(features, -1, 5)


def test_a_pipeline_may_have_a_step_with_no_state():
    features = ROWS[["the amount", "store"]]
    estimator = make_pipeline(Clip(), "passthrough", LogisticRegression()).fit(features, TRUTH)
    assert compare(TRUTH, {"m": estimator}, features=features).models["m"].accuracy == estimator.score(features, TRUTH)


def pipeline_and_logits(columns, **labels):
    vocabulary = {word: index for index, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])}
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(vocabulary), initializer_range=0.5, **sizes, **labels)
    model = transformers.BertForSequenceClassification(config).eval()
    tokenizer = transformers.BertTokenizer(vocab=vocabulary)
    with torch.no_grad():
        logits = model(**tokenizer(*columns, return_tensors="pt", padding=True)).logits
        model.classifier.bias -= logits.mean(dim=0)
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer, device="cpu")
    return pipeline, (logits - logits.mean(dim=0)).numpy()


TEXTS, SECOND = ([" ".join(RNG.choice(WORDS, size)) for _ in range(97)] for size in (6, 4))


def test_a_transformers_pipeline_gets_both_texts_of_a_pair():
    pipeline, logits = pipeline_and_logits([TEXTS, SECOND], id2label=dict(enumerate("abc")))
    rows = pd.DataFrame({"premise": TEXTS, "claim": SECOND, "label": np.array(list("abc"))[logits.argmax(axis=1)]})
    memo = compare("label", {"m": pipeline}, frame=rows, data={"text": ["premise", "claim"]}, **QUICK)
    assert memo.models["m"].accuracy == 1


@pytest.mark.parametrize("form", ["itself", "its output", "all its scores"])
def test_a_transformers_pipeline_of_one_logit_scores_the_second_class(form):
    pipeline, logits = pipeline_and_logits([TEXTS], num_labels=1)
    given = {"itself": pipeline, "its output": pipeline(TEXTS), "all its scores": pipeline(TEXTS, top_k=None)}[form]
    memo = compare(logits[:, 0] > 0, {"m": given}, texts=TEXTS)
    assert memo.models["m"].accuracy == 1
    assert (memo.policy().apply({"m": pipeline(TEXTS)}).prediction == "True").tolist() == (logits[:, 0] > 0).tolist()
