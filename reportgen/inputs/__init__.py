"""From a spec to evidence. Everything that can be checked without running a model is checked on opening."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.dataset.axes import AxisInputs
from reportgen.dataset.chosen import require_unchosen
from reportgen.dataset.disclosure import Disclosure
from reportgen.dataset.features import find_features, searchable_columns
from reportgen.dataset.headless import is_prose
from reportgen.dataset.rows import Dataset, Labelled, Rows, out_of_scope, read_labelled, select_rows
from reportgen.dataset.split import Split
from reportgen.errors import InputError, nearest
from reportgen.evidence import Conventions, Evidence, Model, Task
from reportgen.inputs.named_parts import ClassCounts, require_two_classes, resolve
from reportgen.predictions.candidates import needs_text, open_predictors, predict
from reportgen.predictions.checkpoint.files import SMALL_FILES, fetch
from reportgen.predictions.kinds.baseline import BaselinePredictor
from reportgen.predictions.predictor import MoreClasses, Predictor
from reportgen.spec import AxisSpec, Data, ModelSpec, Settings, Spec
from reportgen.stats.arrays import Ints
from reportgen.stats.metrics import CUSTOM
from reportgen.tables.names import column_key

# Where the `token_length` axis counts a text as truncated, if the first model has no `max_length`.
_DEFAULT_TOKEN_LIMIT = 128


@dataclass(frozen=True)
class Inputs:
    spec: Spec
    conventions: Conventions
    settings: Settings
    dataset: Dataset
    predictors: Sequence[Predictor]
    split: Split
    axis_inputs: AxisInputs
    ids: pd.Index | None
    sampled_from: Rows | None = None

    @classmethod
    def open(
        cls, spec: Spec, conventions: Conventions | None = None, *, extra: Mapping[str, ModelSpec] | None = None
    ) -> Self:
        """`extra` are models to score besides the spec's."""
        data, models, conventions = spec.data, {**spec.models, **(extra or {})}, conventions or Conventions()
        conventions = replace(conventions, class_set=spec.decision.class_set or conventions.class_set)
        evaluation = read_labelled(data.eval, spec, needs_text=needs_text(spec, models))
        require_unchosen(evaluation, spec, data.eval)
        if (name := spec.decision.out_of_scope) and evaluation.outside is None:
            raise InputError(
                f"{spec.places.of('decision', 'out_of_scope')}: no row of {evaluation.table.name} has the label "
                f"{name!r}. {nearest(name, evaluation.label_counts)}"
            )
        ids = evaluation.table.ids(data.id) if data.id else None
        predictors, vocabulary = open_predictors(spec, models, evaluation)
        if _has_a_feature_called_text(spec, evaluation, predictors):
            spec = spec.model_copy(update={"data": data.model_copy(update={"text": ()})})
            evaluation = replace(evaluation, text_columns=())
            predictors, vocabulary = open_predictors(spec, models, evaluation)
        dataset = select_rows(spec, evaluation, vocabulary)
        if spec.baseline.enabled:
            predictors.insert(0, BaselinePredictor.trained_on(dataset, spec))
        rows = dataset.eval
        axis_inputs, stored = _axis_inputs(spec, conventions, rows, predictors), _stored(predictors, rows)
        split = Split.of(rows, spec.data, spec.slices, axis_inputs, stored, audited=True, training=dataset.training)
        counts = ClassCounts(np.bincount(rows.truth), dataset.training.counts if dataset.training else None)
        settings = resolve(spec, rows.classes, split.axes, counts)
        return cls(spec, conventions, settings, dataset, predictors, split, axis_inputs, ids)

    @property
    def shipped(self) -> list[Predictor]:
        """The first training run of each model, which is the one that would be deployed."""
        return [next(run for run in self.predictors if run.name == name) for name in self.spec.models]

    def on(self, rows: Rows, predictors: Sequence[Predictor], data: Data, axes: Sequence[AxisSpec] = ()) -> Self:
        """Return the same task on other rows.

        `data` says how they are grouped, and their axes keep these rows' boundaries.
        """
        axis_inputs = _axis_inputs(self.spec, self.conventions, rows, predictors)
        axis_inputs = replace(axis_inputs, cuts={axis.name: axis.cuts for axis in self.split.axes})
        split = Split.of(rows, data, axes, axis_inputs, _stored(predictors, rows))
        return replace(self, predictors=predictors, split=split, axis_inputs=axis_inputs, ids=None, sampled_from=None)

    def preview(self, size: int) -> Self:
        """Return the same task on `size` random rows, or unchanged if it has no more than that."""
        if size >= len(self.split.groups):
            return self
        split = self.split.sample(size, np.random.default_rng(self.spec.seed))
        axis_inputs = replace(self.axis_inputs, cluster=lambda: None)
        return replace(self, split=split, axis_inputs=axis_inputs, sampled_from=self.split.rows)

    def evidence(self) -> Evidence:
        """Run the models, and return all that the diagnostics may see."""
        try:
            return self._evidence()
        except MoreClasses as more:
            return self.with_classes(more.names).evidence()

    def with_classes(self, names: Sequence[str]) -> Self:
        """Append classes that a model can predict and no row has."""
        split, classes = self.split, (*self.split.rows.classes, *names)
        training = split.training and replace(split.training, counts=np.pad(split.training.counts, (0, len(names))))
        split = replace(split, rows=replace(split.rows, classes=classes), training=training)
        settings, mix = self.settings, self.settings.decision.mix
        if mix and isinstance(mix.classes, dict):
            mix = mix.model_copy(update={"classes": mix.classes | dict.fromkeys(names, 0.0)})
            settings = settings.model_copy(update={"decision": settings.decision.model_copy(update={"mix": mix})})
        require_two_classes(settings, len(classes), self.spec.places)
        whole = self.sampled_from and replace(self.sampled_from, classes=classes)
        return replace(self, split=split, settings=settings, sampled_from=whole)

    def _evidence(self) -> Evidence:
        rows = self.split.rows
        if (outside := rows.outside()) is None:
            return self._with_models(self._predict(rows))
        models = self._predict(both := rows.joined(outside))
        inside, beyond = (
            {
                name: _with_rejections_parsed(model.take(np.flatnonzero(side)), self.spec)
                for name, model in models.items()
            }
            for side in (both.truth >= 0, both.truth < 0)
        )
        sliced = {axis.name for axis in self.split.axes}
        axes = [axis for axis in self.spec.slices if axis.name in sliced and not axis.where]
        there = replace(self.on(outside, self.predictors, self.spec.data, axes), ids=self.ids)
        return replace(self._with_models(inside), outside=there._with_models(beyond))

    def _predict(self, rows: Rows) -> dict[str, Model]:
        if (whole := self.sampled_from) is None:
            return predict(self.predictors, rows, self.dataset.vocabulary)
        # Saved predictions are matched to the whole table.
        whole = whole.joined(outside) if (outside := whole.outside()) else whole
        saved = predict([run for run in self.predictors if not run.runs_here], whole, self.dataset.vocabulary)
        models = predict([run for run in self.predictors if run.runs_here], rows, self.dataset.vocabulary)
        models |= {name: model.take(np.searchsorted(whole.kept, rows.kept)) for name, model in saved.items()}
        return {run.name: models[run.name] for run in self.predictors}

    def _with_models(self, models: Mapping[str, Model]) -> Evidence:
        split, rows, trail = self.split, self.split.rows, self.dataset.trail
        return Evidence(
            task=Task.of(
                tuple(map(trail.shown, rows.classes)),
                rows.truth,
                self.settings.decision,
                axes=split.axes,
                weights=split.weights,
                positive=self.dataset.vocabulary.positive,
                label_values=self._label_values() if self.settings.decision.metric == CUSTOM else (),
            ),
            groups=split.groups,
            models=tuple(model for name, model in models.items() if name in self.spec.models),
            extras={name: model for name, model in models.items() if name not in self.spec.models},
            row_numbers=rows.numbers,
            table_positions=rows.kept,
            ids=None if self.ids is None else self.ids[rows.kept].tolist(),
            axes=split.axes,
            texts=rows.texts,
            overlap=split.overlap,
            training=split.training,
            trail=trail,
            settings=self.settings,
            conventions=self.conventions,
        )

    def _label_values(self) -> list[Any]:
        """Each class as the eval table has it, which in memory may be a number or a boolean."""
        rows, numbering = self.dataset.eval, self.dataset.vocabulary.numbering
        names: Sequence[Any] = self.split.rows.classes
        if self.spec.data.merge:
            return list(names)
        table, (seen, first) = rows.source.table, np.unique(rows.truth, return_index=True)
        cells = table.frame.iloc[rows.kept[first], table.require(self.spec.data.label, "data.label")].tolist()
        known = dict(zip(seen.tolist(), cells, strict=True))
        if all(isinstance(cell, int | float) for cell in cells):
            numbers = np.arange(len(names)) + numbering[0] if numbering else pd.to_numeric(names, errors="coerce")
            # A class without a row or a number gets one that no other class has.
            unused = max(cells) + len(names)
            names = [unused + index if np.isnan(number) else number for index, number in enumerate(numbers)]
        return [known.get(index, name) for index, name in enumerate(names)]

    def with_features(self, evidence: Evidence) -> Evidence:
        """Add the words, columns and clusters that slice discovery may search."""
        data = self.spec.data
        named = [data.label, *data.text, data.id, data.group, data.weight, data.date, *evidence.classes]
        named += [axis.column for axis in self.spec.slices if not axis.pattern]
        named += [column for run in self.predictors for column in run.columns]
        columns = list(searchable_columns(self.split.rows.source.table, evidence, list(filter(None, named))))
        return replace(evidence, features=find_features(evidence, columns, self.axis_inputs.cluster()))

    def with_training_sample(self, evidence: Evidence) -> Evidence:
        """Add the runnable models' predictions for a sample of `baseline.checkpoint_rows` training rows."""
        spec, train = self.spec, self.dataset.train
        if train is None or not (spec.baseline.enabled and spec.baseline.checkpoint_rows):
            return evidence
        picked = np.sort(evidence.rng("training sample").permutation(len(train.kept))[: spec.baseline.checkpoint_rows])
        source = replace(train.source, outside=None)
        sample = replace(train, source=source, kept=train.kept[picked], truth=train.truth[picked])
        ungrouped = spec.data.model_copy(update={"group": None, "group_near_duplicates": False, "weight": None})
        runs = [run for run in self.shipped if run.runs_here]
        return replace(evidence, on_training=self.on(sample, runs, ungrouped).evidence())


def _has_a_feature_called_text(spec: Spec, evaluation: Labelled, predictors: Sequence[Predictor]) -> bool:
    """Whether the column `text` is a tabular feature, and not the rows' text.

    Taking it for the text would set rows aside for being blank, or group them by a few values.
    """
    is_feature = any(column_key(name) == "text" for run in predictors for name in run.features)
    if not (is_feature and evaluation.text_columns) or "text" in spec.data.model_fields_set:
        return False
    reads_texts = spec.baseline.enabled or any(run.runs_here and not run.features for run in predictors)
    is_text = is_prose(evaluation.text_columns[0]) and np.array_equal(evaluation.usable, evaluation.has_label)
    return not (reads_texts or is_text)


def _with_rejections_parsed(model: Model, spec: Spec) -> Model:
    """Stop counting a reply of "out of scope" as unparsed: it is no class, but its meaning is clear."""
    if model.unparsed is None:
        return model
    unparsed = model.unparsed.copy()
    for reply in out_of_scope(model.off_list, spec):
        unparsed[model.off_list[reply]] = False
    return replace(model, unparsed=unparsed)


def _stored(predictors: Sequence[Predictor], rows: Rows) -> Iterator[np.ndarray]:
    return (values for run in predictors if (values := run.stored(rows)) is not None)


def _axis_inputs(spec: Spec, conventions: Conventions, rows: Rows, predictors: Sequence[Predictor]) -> AxisInputs:
    limit = next(iter(spec.models.values())).max_length or _DEFAULT_TOKEN_LIMIT
    text_keys = {column_key(name) for name in spec.data.text}

    def column(name: str) -> pd.Series:
        return rows.column(name, "slices")

    def token_lengths(texts: Sequence[str]) -> Ints | None:
        from reportgen.predictions.checkpoint.tokens import token_lengths

        folders = (run.tokenizer for run in predictors if run.tokenizer)
        folder = fetch(spec.tokenizer, spec.folder, SMALL_FILES) if spec.tokenizer else next(folders, None)
        return token_lengths(folder, texts, limit) if folder else None

    @cache
    def cluster() -> Ints | None:
        from reportgen.predictions.checkpoint.clusters import cluster_texts

        return cluster_texts(spec, rows.texts, rows.numbers) if spec.discover.embeddings and rows.texts else None

    for axis in spec.slices:
        if axis.column and not axis.pattern and column_key(axis.column) in text_keys:
            raise InputError(f"The axis {axis.name!r} would print every row's text. Give it a `pattern`.")
    return AxisInputs(
        rows.texts, column, token_lengths, limit, conventions.apostrophes, cluster, disclosure=Disclosure.of(spec)
    )
