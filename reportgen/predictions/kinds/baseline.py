"""Word-count models, tuned on the training rows alone: what any other model has to beat."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import Dataset, Rows
from reportgen.errors import InputError, setting
from reportgen.evidence.models import BaselineTuning, CurvePoint, Model, TuningTrial
from reportgen.evidence.rows import Training
from reportgen.locations import cache_folder, make_private
from reportgen.postprocessing.tfidf import TfidfModel
from reportgen.predictions.cache import content_key
from reportgen.predictions.predictor import Predictor
from reportgen.reader.schema import InputSchema
from reportgen.spec import ModelSpec, Spec
from reportgen.stats.arrays import Ints
from reportgen.stats.counts import ACCURACY, MACRO_F1, CountFormula, class_counts
from reportgen.stats.softmax import Scores

# Folds of the cross-validation that tunes the baseline.
FOLDS = 5
_SETTINGS = (
    ("linear", 0.3),
    ("linear", 1.0),
    ("linear", 3.0),
    ("naive_bayes", 0.03),
    ("naive_bayes", 0.3),
    ("naive_bayes", 1.0),
)
# The shares of the training rows at which the learning curve has a point, besides all of them.
_CURVE = (0.25, 0.5)
# Part of the cache key. Raise it when the baseline's fit changes.
_VERSION = 2


@dataclass(frozen=True)
class BaselinePredictor(Predictor):
    training: Training

    @classmethod
    def trained_on(cls, dataset: Dataset, spec: Spec) -> Self:
        if not (dataset.eval.texts and dataset.training and dataset.training.texts):
            raise InputError(
                f"`baseline` needs the texts of both tables. Check {setting('data.text')} and {setting('data.train')}."
            )
        name = next(name for name in ("baseline", "word-count baseline", "the baseline") if name not in spec.models)
        return cls(name, spec, ModelSpec.model_construct(), dataset.eval.classes, dataset.training)

    @classmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterator[Model]:
        for run in runs:
            metric = ACCURACY if run.spec.decision.metric == "accuracy" else MACRO_F1["true"]
            fitted = fit_baseline(run.training, rows.texts or (), len(rows.classes), metric, run.spec.seed)
            outputs, scores = np.flatnonzero(run.training.counts), Scores(fitted.scores, np.arange(len(fitted.scores)))
            names = [rows.classes[index] for index in outputs]
            schema = InputSchema(model=run.name, kind="texts", columns=names, classes=outputs.tolist())
            predicted = outputs[fitted.scores.argmax(axis=1)]
            yield Model(
                run.name, predicted, outputs, scores=scores, study=fitted.study, words=fitted.words, schema=schema
            )


@dataclass(frozen=True)
class Fitted:
    """`scores` have a column for each class that has training rows."""

    study: BaselineTuning
    words: TfidfModel
    scores: np.ndarray


def fit_baseline(training: Training, texts: Sequence[str], classes: int, metric: CountFormula, seed: int) -> Fitted:
    """Cross-validate every setting by `metric`, refit the best, and score `texts`."""
    assert training.texts is not None and training.truth is not None and training.groups is not None
    rows = (list(training.texts), training.truth.tolist(), training.groups.tolist(), list(texts))
    key = content_key(_VERSION, version("scikit-learn"), rows, classes, metric is ACCURACY, seed)
    path = cache_folder() / f"{key}.baseline.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        stored = np.load(file)
        study, rarity = json.loads(stored["text"].tobytes())
        return Fitted(BaselineTuning.model_validate(study), TfidfModel(rarity, stored["weights"]), stored["scores"])
    with warnings.catch_warnings(action="ignore"):
        try:
            study, words = _Tuning(training.texts, training.truth, training.groups, classes, metric, seed).run()
        except ValueError as error:
            raise InputError(
                f"No baseline can be trained on these training rows ({error}). Add rows, or remove `baseline`."
            ) from error
    fitted = Fitted(study, words, words.scores(texts))
    with suppress(OSError):
        make_private(path)
        text = np.frombuffer(json.dumps([study.model_dump(), words.rarity]).encode(), np.uint8)
        np.savez(path, text=text, weights=words.weights, scores=fitted.scores)
    return fitted


class _Tuning:
    def __init__(
        self, texts: Sequence[str], truth: Ints, groups: Ints, classes: int, metric: CountFormula, seed: int
    ) -> None:
        from sklearn.model_selection import GroupKFold

        self.texts, self.truth, self.groups = np.array(list(texts), dtype=object), truth, groups
        self.classes, self.metric, self.seed = classes, metric, seed
        self.folds = list(GroupKFold(FOLDS, shuffle=True, random_state=seed).split(truth, groups=groups))

    def run(self) -> tuple[BaselineTuning, TfidfModel]:
        from joblib import Parallel, delayed

        # liblinear shares one random generator between threads, so only processes give the same fit twice.
        parallel = Parallel(n_jobs=-1 if len(self.truth) > 2000 else 1)
        scores = np.array(parallel(delayed(self._scores)(*fold, _SETTINGS) for fold in self.folds))
        majority = [
            self._score(held, np.full(len(held), np.bincount(self.truth[fit]).argmax())) for fit, held in self.folds
        ]
        means, spreads = scores[..., 0].mean(axis=0), scores[..., 0].std(axis=0, ddof=1)
        best = int(means.argmax())
        rank = np.random.default_rng(self.seed).permutation(self.groups.max() + 1)[self.groups] / (
            self.groups.max() + 1
        )
        on_fewer_rows = (
            delayed(self._scores)(fit[rank[fit] < share], held, [_SETTINGS[best]])
            for share in _CURVE
            for fit, held in self.folds
        )
        words, *smaller = parallel([delayed(self._refitted)(_SETTINGS[best]), *on_fewer_rows])
        curve = [*np.array(smaller).reshape(len(_CURVE), FOLDS, 2), scores[:, best]]
        rows = [np.mean([(rank[fit] < share).sum() for fit, _ in self.folds]) for share in (*_CURVE, 1)]
        trials = [
            TuningTrial(
                family=family,
                setting=setting,
                mean=mean,
                spread=spread,
                tied_with_best=means[best] - mean < spreads[best],
            )
            for (family, setting), mean, spread in zip(_SETTINGS, means, spreads, strict=True)
        ]
        study = BaselineTuning(
            metric="accuracy" if self.metric is ACCURACY else "macro_f1",
            folds=FOLDS,
            trials=[TuningTrial(family="majority", mean=np.mean(majority), spread=np.std(majority, ddof=1)), *trials],
            best=trials[best],
            curve=[
                CurvePoint(
                    rows=round(size),
                    held_out=index[:, 0].mean(),
                    spread=index[:, 0].std(ddof=1),
                    training=index[:, 1].mean(),
                )
                for size, index in zip(rows, curve, strict=True)
            ],
        )
        return study, words

    def _refitted(self, setting: tuple[str, float]) -> TfidfModel:
        with warnings.catch_warnings(action="ignore"):
            vectorizer, model = self._pipeline(*setting).fit(self.texts, self.truth)
        slopes = model.coef_ if setting[0] == "linear" else model.feature_log_prob_
        weights = np.vstack([slopes.T, getattr(model, "intercept_", np.zeros(len(slopes)))])
        weights = np.hstack([0 * weights, weights]) if len(slopes) < len(model.classes_) else weights
        rarity = dict(zip(vectorizer.get_feature_names_out(), vectorizer.idf_.round(6).tolist(), strict=True))
        return TfidfModel(rarity, np.ascontiguousarray(weights, np.float32))

    def _pipeline(self, family: str, setting: float) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.naive_bayes import ComplementNB
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        linear = LinearSVC(C=setting, tol=1e-2, random_state=self.seed)
        return make_pipeline(
            TfidfVectorizer(sublinear_tf=True, min_df=2), linear if family == "linear" else ComplementNB(alpha=setting)
        )

    def _scores(self, fit: Ints, held: Ints, settings: Sequence[tuple[str, float]]) -> list[tuple[float, float]]:
        """Each setting's score on the held and on the fitted rows. They share one fit of the pipeline's first step."""
        pipelines = [self._pipeline(*setting) for setting in settings]
        fit_words = pipelines[0][0].fit_transform(self.texts[fit])
        held_words = pipelines[0][0].transform(self.texts[held])
        with warnings.catch_warnings(action="ignore"):
            models = [pipeline[-1].fit(fit_words, self.truth[fit]) for pipeline in pipelines]
        return [
            (self._score(held, model.predict(held_words)), self._score(fit, model.predict(fit_words)))
            for model in models
        ]

    def _score(self, rows: Ints, predicted: Ints) -> float:
        return float(self.metric(*class_counts(self.truth[rows], predicted, self.classes)))
