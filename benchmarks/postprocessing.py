"""What the search gains on the real tasks, beside scikit-learn's remedies on the same scores."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from benchmarks.publish import SHARED, publish, table
from reportgen.inputs import Inputs
from reportgen.spec import load_spec
from reportgen.workflows.build import build_spec

TASKS = {
    "complaints, with the baseline": ("cfpb/memo-saved.yaml", {"baseline": {"enabled": True}}),
    "complaints": ("cfpb/memo-saved.yaml", {}),
    "Banking77, five models": ("tasks/banking77/five.yaml", {}),
    "Banking77, two protected classes": ("tasks/banking77/memo.yaml", {}),
    "CLINC150, in scope": ("tasks/clinc150/memo.yaml", {"decision": {"out_of_scope": "oos"}}),
    "urgent queries, by cost": ("tasks/urgent/memo.yaml", {}),
    "urgent queries, by F1": ("tasks/urgent/memo.yaml", {"decision": {"metric": "f1"}}),
}


class Saved(ClassifierMixin, BaseEstimator):
    """Its features are a model's logits."""

    def fit(self, logits, truth=None):
        self.classes_ = np.arange(logits.shape[1])
        return self

    def decision_function(self, logits):
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict(self, logits):
        return logits.argmax(axis=1)


def scorer(metric, costs):
    return {
        "macro_f1": lambda truth, answers: f1_score(truth, answers, labels=np.unique(truth), average="macro"),
        "f1": f1_score,
        "cost": lambda truth, answers: -np.mean((truth != answers) * np.where(truth, costs.miss, costs.false_alarm)),
    }[metric]


def measure(name, path, changes):
    spec = load_spec(SHARED / path)
    spec = spec.model_copy(
        update={key: getattr(spec, key).model_copy(update=change) for key, change in changes.items()}
    )
    with tempfile.TemporaryDirectory() as out:
        result = build_spec(spec, Path(out), ["json"]).memo.remedies
    evidence, score = Inputs.open(spec).evidence(), scorer(result.metric, spec.gate.costs)
    model, truth = evidence.model(result.model), evidence.truth
    logits = np.vstack([block for _, block in model.scores.logits()])
    frozen = FrozenEstimator(Saved().fit(logits))

    def gain(peer):
        def answer(fit, held):
            return peer(np.arange(len(fit))).fit(logits[fit], truth[fit]).predict(logits[held])

        return f"{score(truth, evidence.cross_fitted(answer)) - score(truth, model.predicted):+.3f}"

    return {
        "task": name,
        "metric": f"`{result.metric}`",
        "as it is": f"{result.scores[result.model]:.3f}",
        "the search": "{:+.3f} ({:+.3f} to {:+.3f})".format(result.search.gap, *result.search.ci),
        "in the policy": "yes" if result.gains else "no",
        "`CalibratedClassifierCV`": gain(lambda rows: CalibratedClassifierCV(frozen, cv=[(rows, rows)])),
        "`TunedThresholdClassifierCV`": "–"
        if logits.shape[1] > 2
        else gain(
            lambda rows: TunedThresholdClassifierCV(frozen, scoring=make_scorer(score), cv="prefit", refit=False)
        ),
    }


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        measured = table([measure(name, *task) for name, task in TASKS.items()])
    print(measured)
    publish("policy.md", "remedies", measured)
