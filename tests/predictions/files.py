"""A task whose second model is saved in many ways, and what must be read back."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import rankdata

from reportgen.inputs import Inputs
from reportgen.spec import load_spec
from tests.tasks import draw_logits, draw_texts, draw_truth


class Task:
    """`z` and `p` are the second model's logits and probabilities, `top` its positions and `said` its classes."""

    def __init__(self, project, labels, rows=120):
        rng = np.random.default_rng(len(labels))
        self.project, self.folder, self.labels = project, project.folder, list(labels)
        self.truth = draw_truth(rows, len(labels), rng)
        self.z = draw_logits(self.truth, len(labels), rng, 1.5).astype(float)
        self.p, self.top = softmax(self.z, axis=1), self.z.argmax(axis=1)
        self.sure, self.said = self.p.max(axis=1), self.named(self.top)
        self.rows = pd.DataFrame(
            {
                "id": [f"r{index}" for index in range(rows)],
                "text": draw_texts(rows, rng),
                "label": self.named(self.truth),
            }
        )
        self.shuffled = rng.permutation(rows)
        np.save(self.folder / "a.npy", draw_logits(self.truth, len(labels), rng))

    def named(self, positions):
        return np.array(self.labels, dtype=object)[positions]

    def columns(self, form="{}", values=None):
        values = self.p if values is None else values
        return {form.format(name): values[:, index] for index, name in enumerate(self.labels)}

    def ranked(self, most=None):
        """Each row's classes and probabilities, from the highest down."""
        return [[(self.labels[index], row[index]) for index in np.argsort(-row)[:most]] for row in self.p]

    def save(self, content, name="b.csv", *, csv=None, model=None, spec=None, **file):
        """Columns become a table, text is written as it is, and a list becomes JSON."""
        path = self.folder / name
        if callable(content):
            content(path)
        elif isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        elif name.endswith(".jsonl"):
            path.write_text("".join(json.dumps(row) + "\n" for row in content))
        elif name.endswith(".json"):
            path.write_text(json.dumps(content))
        elif name.endswith(".npz"):
            np.savez(path, **content)
        elif name.endswith(".npy"):
            np.save(path, content)
        elif name.endswith(".parquet"):
            pd.DataFrame(content).to_parquet(path)
        else:
            pd.DataFrame(content).to_csv(path, **{"index": False} | (csv or {}))
        self.rows.to_csv(self.folder / "rows.csv", index=False)
        second = {"predictions": {"path": name, **{key.rstrip("_"): value for key, value in file.items()}}}
        models = {"a": {"predictions": "a.npy"}, "b": second | (model or {})}
        self.project.write(**{"labels": self.labels, "models": models, "slices": []} | (spec or {}))
        return self

    def read(self, name="b"):
        inputs = Inputs.open(load_spec(self.project.spec))
        self.classes = np.array([*inputs.dataset.eval.classes, ""], dtype=object)
        return next(model for model in inputs.evidence().models if model.name == name)

    def assert_read(self, *, answers=None, confidence=None, scores=True, within=1e-4):
        model = self.read()
        assert self.classes[model.predicted].tolist() == list(self.said if answers is None else answers)
        assert (model.scores is not None) == scores
        if confidence is False:
            assert model.confidence is None
        else:
            assert model.confidence == pytest.approx(self.sure if confidence is None else confidence, abs=within)
        return model

    def assert_ranks(self, model, label, values):
        assert rankdata(model.score_for(self.classes.tolist().index(label))).tolist() == rankdata(values).tolist()
