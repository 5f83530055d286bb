"""From a spec to evidence. Everything that can be checked without a model is checked on opening."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.course.conventions import COURSE
from reportgen.dataset.axes import AxisInputs, build_axes
from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.copies import find_copies
from reportgen.dataset.disclosure import Disclosure
from reportgen.dataset.duplicates import find_overlap, join_groups
from reportgen.dataset.features import find_features, searchable_columns
from reportgen.dataset.names import column_key
from reportgen.dataset.rows import Dataset, Labelled, Rows, find_groups, read_ids, read_labelled, select_rows
from reportgen.dataset.tables import Table
from reportgen.errors import InputError
from reportgen.evidence import Axis, Conventions, Evidence, Model, Overlap
from reportgen.predictions.checkpoint import SMALL_FILES, Checkpoint, fetch
from reportgen.predictions.saved import Saved
from reportgen.predictions.sources import Run, open_runs, predict
from reportgen.references import resolve
from reportgen.spec import ModelSpec, Settings, Spec
from reportgen.stats.arrays import Ints

_DEFAULT_TOKEN_LIMIT = 128


@dataclass(frozen=True)
class Inputs:
    spec: Spec
    dataset: Dataset
    runs: Sequence[Run]
    groups: Ints
    ids: Sequence[str] | None
    overlap: Overlap | None
    splitter: AxisInputs
    axes: tuple[Axis, ...]
    settings: Settings

    @classmethod
    def open(
        cls,
        spec: Spec,
        *,
        extra: Mapping[str, ModelSpec] | None = None,
        table: Labelled | None = None,
        given: Mapping[str, Table] | None = None,
    ) -> Self:
        """`extra` are more models to score; `table` and `given` stand in for the spec's files."""
        data, models = spec.data, {**spec.models, **(extra or {})}
        evaluation = table or read_labelled(data.eval, spec, needs_text=needs_text(spec, models))
        ids = read_ids(evaluation.table, data.id) if data.id else None
        runs, vocabulary = open_runs(spec, models, evaluation, given)
        dataset = select_rows(spec, evaluation, vocabulary)
        rows, training = dataset.eval, dataset.training
        if spec.baseline.enabled and not (rows.texts and training and training.texts):
            raise InputError("`baseline` needs texts in both `data.eval` and `data.train`. Check `data.text`.")
        overlap = find_overlap(rows.texts, training.texts if training else None) if rows.texts else None
        groups = find_groups(rows, data.group)
        if not (data.group or rows.texts) and (copies := find_copies(rows, _saved_values(runs, rows))):
            dataset, groups = replace(dataset, copies_by=copies[0]), copies[1]
        if data.group_near_duplicates:
            if overlap is None or overlap.family is None:
                raise InputError(
                    "`data.group_near_duplicates` needs texts, and few enough to search. Use `data.group`."
                )
            groups = join_groups(groups, overlap.family)
        splitter = axis_inputs(spec, rows, runs)
        axes = build_axes(spec.slices, splitter)
        kept_ids = None if ids is None else ids[rows.kept].tolist()
        settings = resolve(spec, rows.classes, axes)
        return cls(spec, dataset, runs, groups, kept_ids, overlap, splitter, axes, settings)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.dataset.vocabulary

    @property
    def shipped_runs(self) -> list[Run]:
        return shipped(self.spec, self.runs)

    def score(self) -> tuple[dict[str, Model], dict[str, NDArray[np.float32]]]:
        return predict(self.spec, self.runs, self.dataset.eval, self.vocabulary)

    def evidence(self, first: Model, second: Model) -> Evidence:
        rows = self.dataset.eval
        return Evidence(
            classes=self.dataset.shown_classes,
            truth=rows.truth,
            groups=self.groups,
            models=(first, second),
            row_numbers=rows.numbers,
            table_positions=rows.kept,
            ids=self.ids,
            axes=self.axes,
            texts=rows.texts,
            overlap=self.overlap,
            training=self.dataset.training,
            trail=self.dataset.trail,
            settings=self.settings,
            conventions=conventions(self.spec),
        )

    def with_features(self, evidence: Evidence) -> Evidence:
        spec, data = self.spec, self.spec.data
        files = [file for model in spec.models.values() for file in model.predictions]
        named = [
            data.label,
            *data.text,
            data.id,
            data.group,
            data.date,
            *(axis.column for axis in spec.slices if not axis.pattern),
        ]
        named += [column for file in files for column in (file.prediction, file.confidence, file.key)]
        named += [column for run in self.runs if isinstance(run.origin, Saved) for column in run.origin.columns]
        reserved = [name for name in (*named, *evidence.classes) if name]
        columns = list(searchable_columns(self.dataset.eval.source.table, evidence, reserved))
        return replace(evidence, features=find_features(evidence, columns, self.splitter.cluster()))


def _saved_values(runs: Sequence[Run], rows: Rows) -> Iterator[np.ndarray]:
    for saved in (run.origin for run in runs if isinstance(run.origin, Saved)):
        if part := saved.scores or saved.number or saved.answers or saved.unsure:
            values = np.asarray(part.values)
            yield (values[:, 0] if values.ndim > 1 else values)[saved.order.rows[rows.kept]]


def shipped(spec: Spec, runs: Sequence[Run]) -> list[Run]:
    """The first run of each of the two models."""
    return [next(run for run in runs if run.model == name) for name in spec.models]


def needs_text(spec: Spec, models: Mapping[str, ModelSpec]) -> bool:
    return spec.data.text != ("text",) or any(model.checkpoint for model in models.values())


def conventions(spec: Spec) -> Conventions:
    chosen = COURSE if spec.protocol == "course" else Conventions()
    return replace(chosen, class_set=spec.decision.class_set or chosen.class_set)


def axis_inputs(spec: Spec, rows: Rows, runs: Sequence[Run]) -> AxisInputs:
    limit = next(iter(spec.models.values())).max_length or _DEFAULT_TOKEN_LIMIT
    own_text = {column_key(name) for name in spec.data.text}

    def column(name: str) -> pd.Series:
        return rows.column(name, "slices")

    def token_lengths(texts: Sequence[str]) -> Ints | None:
        from reportgen.predictions.tokens import token_lengths

        folders = (run.origin.tokenizer for run in runs if isinstance(run.origin, Checkpoint))
        folder = fetch(spec.tokenizer, spec.folder, SMALL_FILES) if spec.tokenizer else next(folders, None)
        return token_lengths(folder, texts, limit) if folder else None

    @cache
    def cluster() -> Ints | None:
        from reportgen.predictions.clusters import cluster_texts

        return cluster_texts(spec, rows.texts, rows.numbers) if spec.discover.embeddings and rows.texts else None

    for axis in spec.slices:
        if axis.column and not axis.pattern and column_key(axis.column) in own_text:
            raise InputError(f"The axis {axis.name!r} would print every row's text. Give it a `pattern`.")
    return AxisInputs(
        rows.texts, column, token_lengths, limit, conventions(spec).apostrophes, cluster, disclosure=Disclosure.of(spec)
    )
