"""A large, fixed set of rows with the models' outputs, and the memo of a sample of it."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from string import ascii_lowercase

import numpy as np
import pandas as pd

import reportgen
from benchmarks.verdicts import worlds
from reportgen.evidence import Model

# Axes that are drawn anew for each sample, so that nothing depends on them: the shares of their slices.
NOISE_AXES = {"noise": (0.25, 0.25, 0.25, 0.25), "rare noise": (0.1, 0.9)}
OUTSIDE = 150


@dataclass(frozen=True)
class Answers:
    """A model that gives no scores. An answer of -1 names no class."""

    predicted: np.ndarray
    confidence: np.ndarray | None = None

    def __getitem__(self, rows):
        return Answers(self.predicted[rows], None if self.confidence is None else self.confidence[rows])


@dataclass(frozen=True, eq=False)
class Population:
    """A sample is `size` rows or, where `unit` numbers groups of rows, that many whole groups, drawn with replacement.

    `outputs` are each model's logits or `Answers`. A true class past the last of `labels` is out of scope.
    `columns` are those of the table besides the label; all but `text` and `group` are axes.
    `traffic` is the classes' shares in training and in use, where the rows have others.
    `runs` are more logits of each model's recipe, and `test` is the population of the sealed test.
    `outside` are each model's logits on rows that are declared out of scope, of which a sample has `OUTSIDE`.
    `weights` are a column of the table. The course's flawed model is the last one, with its classes moved `flawed_by`.
    The rest is what the memo cannot be told: which models are `broken`, which rows have a `twin` in `training`, and
    whether some rows are `mislabelled` (None if nobody knows).
    """

    truth: np.ndarray
    outputs: tuple
    labels: tuple[str, ...]
    size: int
    spec: dict = field(default_factory=dict)
    unit: np.ndarray | None = None
    columns: dict = field(default_factory=dict)
    counts: np.ndarray | None = None
    training: pd.DataFrame | None = None
    traffic: np.ndarray | None = None
    runs: tuple = ()
    test: Population | None = None
    outside: tuple = ()
    weights: np.ndarray | None = None
    flawed_by: int = 0
    broken: tuple[str, ...] = ()
    twin: np.ndarray | None = None
    mislabelled: bool | None = False

    @property
    def names(self):
        return tuple(ascii_lowercase[: len(self.outputs)])

    def but(self, **changes):
        return replace(self, **changes)

    def asking(self, **spec):
        return replace(self, spec=self.spec | spec)

    def tied(self):
        """Every row comes once for each rotation of the models, so that they are equal in every way."""
        size = len(self.outputs)
        again = np.tile(np.arange(len(self.truth)), size)
        return replace(
            self,
            truth=self.truth[again],
            outputs=tuple(_joined(self.outputs[index:] + self.outputs[:index]) for index in range(size)),
            unit=None
            if self.unit is None
            else np.concatenate([self.unit + index * (self.unit.max() + 1) for index in range(size)]),
            columns={name: values[again] for name, values in self.columns.items()},
            twin=None if self.twin is None else self.twin[again],
        )

    @cached_property
    def _members(self):
        return np.split(np.argsort(self.unit, kind="stable"), np.cumsum(np.bincount(self.unit))[:-1])

    def draw(self, rng, size=None):
        """The rows of a sample, and their groups."""
        size = size or self.size
        if self.unit is None:
            return rng.integers(len(self.truth), size=size), np.arange(size)
        drawn = [self._members[index] for index in rng.integers(len(self._members), size=size)]
        return np.concatenate(drawn), np.repeat(np.arange(size), list(map(len, drawn)))

    def groups_of(self, rows):
        """Of a sample's rows, in which a group that was drawn twice is two."""
        return np.cumsum(np.isin(rows, [members[0] for members in self._members])) - 1

    def memo(self, folder, rng):
        """The memo of a sample, and the rows of that sample."""
        rows, groups = self.draw(rng)
        spec = self.write(folder, rows, groups, rng)
        return reportgen.build(spec, out=folder / "out", formats=["json"], final=self.test is not None), rows

    def write(self, folder, rows, groups, rng):
        """The spec of these rows, with the files that it names."""
        if self.outside:
            return self._with_outside(rng).write(
                folder, np.append(rows, -1 - np.arange(OUTSIDE)), np.arange(len(rows) + OUTSIDE), rng
            )
        data = {"eval": self._table(folder, "eval", rows, groups, rng), "chose_models": False}
        models = {name: dict(self.spec.get("models", {}).get(name, {})) for name in self.names}
        for name, outputs, runs in zip_longest(self.names, self.outputs, self.runs):
            others = [runs[index] for index in rng.choice(len(runs), 2, replace=False)] if runs else []
            models[name]["predictions"] = [
                self._saved(folder / f"{name}-{index}", values[rows]) for index, values in enumerate([outputs, *others])
            ]
        if self.test:
            rows, groups = self.test.draw(rng)
            data["test"] = self.test._table(folder, "test", rows, groups, rng)
            for name, outputs in zip(self.names, self.test.outputs, strict=True):
                models[name]["test_predictions"] = self._saved(folder / f"{name}-test", outputs[rows])
        if self.training is not None:
            self.training.to_parquet(folder / "train.parquet")
            data["train"] = "train.parquet"
        elif self.counts is not None:
            (folder / "counts.json").write_text(json.dumps(dict(zip(self.labels, self.counts.tolist(), strict=True))))
            data["train_counts"] = "counts.json"
        axes = [{"name": name, "column": name} for name in (*self.columns, *NOISE_AXES) if name != "text"]
        data |= self.spec.get("data", {})
        spec = {"labels": self.labels, "slices": axes} | self.spec | {"data": data, "models": models}
        if self.flawed_by:
            flawed = np.roll(self.outputs[-1][rows], self.flawed_by, axis=1)
            spec["course"] = {"flawed": {"predictions": self._saved(folder / "flawed", flawed)}}
        (folder / "memo.yaml").write_text(json.dumps(spec))
        return folder / "memo.yaml"

    def _with_outside(self, rng):
        """With a sample of those rows at its end."""
        drawn = rng.integers(len(self.outside[0]), size=OUTSIDE)
        return self.but(
            truth=np.append(self.truth, [len(self.labels)] * OUTSIDE),
            outputs=tuple(
                np.vstack([inside, there[drawn]]) for inside, there in zip(self.outputs, self.outside, strict=True)
            ),
            columns={},
            outside=(),
        )

    def _table(self, folder, name, rows, groups, rng):
        table = {"label": np.array([*self.labels, "out of scope"])[self.truth[rows]]}
        table |= {column: values[rows] for column, values in self.columns.items()}
        table |= {} if self.weights is None else {"weight": self.weights[rows]}
        for axis, shares in NOISE_AXES.items():
            table[axis] = rng.choice(list("wxyz"[: len(shares)]), groups.max() + 1, p=shares)[groups]
        if "group" in self.spec.get("data", {}):
            table["group"] = groups
        pd.DataFrame(table).to_parquet(folder / f"{name}.parquet")
        return f"{name}.parquet"

    def _saved(self, stem, outputs):
        if not isinstance(outputs, Answers):
            np.save(stem.with_suffix(".npy"), outputs)
            return {"path": f"{stem.name}.npy", "kind": "logits"}
        table = {"prediction": np.array([*self.labels, "I cannot tell"])[outputs.predicted]}
        table |= {} if outputs.confidence is None else {"confidence": outputs.confidence}
        pd.DataFrame(table).to_parquet(stem.with_suffix(".parquet"))
        return f"{stem.name}.parquet"


def _joined(parts):
    if not isinstance(parts[0], Answers):
        return np.concatenate(parts)
    confidence = None if parts[0].confidence is None else np.concatenate([part.confidence for part in parts])
    return Answers(np.concatenate([part.predicted for part in parts]), confidence)


def evidence_of(population, rows, rng, names=None, **fields):
    """Of those rows, without files or a spec."""
    classes, models = max(len(population.labels), population.truth.max() + 1), []
    for name in names or population.names:
        outputs = population.outputs[population.names.index(name)][rows]
        if isinstance(outputs, Answers):
            models.append(Model(name, outputs.predicted % (classes + 1), np.arange(classes), outputs.confidence))
        else:
            models.append(worlds.scoring(name, outputs))
    return worlds.evidence(population.truth[rows], models, classes, rng, **fields)
