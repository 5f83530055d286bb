"""Any Python function from a batch of inputs to their predictions, such as a prompted model."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from reportgen.dataset.classes import Vocabulary, unlisted_numbers
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError
from reportgen.evidence import Model
from reportgen.predictions import callables, models
from reportgen.predictions.cache import RowCache, content_key
from reportgen.predictions.features import feature_frame
from reportgen.predictions.predictor import MoreClasses, Predictor, Request
from reportgen.predictions.saved import find_parts, without_blank_lines
from reportgen.predictions.saved.model import from_saved
from reportgen.predictions.saved.scoring import Scoring
from reportgen.predictions.user_code import in_batches, require_trust, running
from reportgen.reader.by_schema import SchemaReader
from reportgen.reader.schema import InputSchema
from reportgen.spec import InMemory, ModelSpec, PredictionFile
from reportgen.stats.arrays import Ints
from reportgen.tables.frames import as_array, from_values
from reportgen.tables.names import Names
from reportgen.tables.table import Table


@dataclass(frozen=True)
class FunctionPredictor(Predictor):
    """`reference` is `module:function`, or the name of a function that is `given` in memory.

    `schema` is how the memo read it, where these are new rows. `results` are those of this build, by their input.
    """

    key = "function"

    reference: str
    given: InMemory | None = None
    schema: InputSchema | None = None
    results: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def needs_text(cls, model: ModelSpec) -> bool:
        has_features = any(isinstance(source, InMemory) and source.features is not None for source in model.function)
        return not (model.features or has_features)

    @classmethod
    def open(cls, request: Request) -> list[Self]:
        runs = []
        for name, model in request.models.items():
            for reference in model.function:
                if isinstance(reference, InMemory):
                    runs.append(cls(name, request.spec, model, None, reference.name, reference))
                    continue
                if (
                    not all(part.isidentifier() for part in reference.replace(":", ".", 1).split("."))
                    or ":" not in reference
                ):
                    raise InputError(f"The `function` of {name!r} must be `module:function`, as in `prompt:classify`.")
                require_trust(name, model, f"{name!r} imports {reference}")
                if model.version is None:
                    raise InputError(
                        f"{name!r} needs a `version`, under which its answers are cached. Add `version: 1`, "
                        "and change it whenever the function, its prompt or its model changes."
                    )
                runs.append(cls(name, request.spec, model, None, reference))
        return runs

    @classmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterator[Model]:
        for run in runs:
            values = in_batches(
                run.name, run._call, run._inputs(rows), rows, run.model.batch_size, run._cache, run.results
            )
            model = run._read(from_values(run.reference, values), rows, vocabulary)
            yield replace(model, source=model.source.model_copy(update={"kind": "function"}))

    @property
    def fingerprint(self) -> str | None:
        return None if self.model.version is None else content_key(self.reference, self.model.version)

    @property
    def features(self) -> Sequence[str]:
        return list(self._features.columns) if isinstance(self._features, pd.DataFrame) else self.model.features

    def for_new_rows(self, rows: Rows, path: Path | None, schema: InputSchema | None) -> Self:
        return replace(self, schema=schema)

    @cached_property
    def _cache(self) -> RowCache | None:
        if not self.fingerprint:
            return None
        # Two projects may each have a `prompt:classify` at version 1, and all lambdas have one name.
        owner = [str(self.spec.folder.resolve()), self.name if self.given else None, self.fingerprint]
        traits = self.given and callables.traits(self.given.value)
        return RowCache(content_key("function", *owner, *([traits] if traits else [])))

    @property
    def _features(self) -> Any:
        """The features that `compare` was given, if the function gets those in place of texts."""
        return self.given.features if self.given else None

    def _inputs(self, rows: Rows) -> list[Any]:
        """Return each row's input as plain values, which are also its key in the cache."""
        features = self._features
        if scipy.sparse.issparse(features):
            return [
                (row.indices.tolist(), row.data.tolist()) for row in (features[[row_index]] for row_index in rows.kept)
            ]
        if features is not None and not isinstance(features, pd.DataFrame):
            return as_array(features)[rows.kept].tolist()
        if self.model.features or features is not None:
            frame = feature_frame(rows, self.model.features) if features is None else features.iloc[rows.kept]
            return json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))
        return [texts if texts[1:] else texts[0] for texts in rows.source.inputs(rows.kept)]

    def _call(self, batch: list, places: Ints) -> Any:
        """Call the function on a batch. If the features are an array, it gets that array's rows at `places`."""
        is_array = len(getattr(self._features, "shape", ())) > 1 and not isinstance(self._features, pd.DataFrame)
        return callables.call(self._function, self._features[places] if is_array else batch)

    def _read(self, output: Table, rows: Rows, vocabulary: Vocabulary) -> Model:
        """Read the function's results as if they were saved predictions for just these rows."""
        source, kept = rows.source, rows.kept
        table = Table(source.table.name, source.table.frame.iloc[kept, :0])
        source = replace(source, table=table, labels=source.labels.iloc[kept], text_columns=())
        rows, spec = replace(rows, source=source, kept=np.arange(len(kept))), self.spec
        with suppress(InputError):
            if self.schema:
                reader = SchemaReader(self.schema, rows.classes)
                model = models.read_by(reader, reader.find(output), rows)
                return models.with_threshold(model, self.model.threshold, spec, vocabulary)
        spec = spec.model_copy(update={"data": spec.data.model_copy(update={"id": None})})
        output = without_blank_lines(output, len(table))
        file = PredictionFile(path=InMemory(self.reference, output))
        parts = find_parts(file, self.name, spec, output, table, self.classes or rows.classes)
        # It never sees the true labels, so a column that may be those is its predictions.
        parts = replace(parts, predicted=parts.predicted or parts.unsure, unsure=None, labels=None)
        known = Names(rows.classes)
        more = [name for name in map(vocabulary.merge.output, parts.names or ()) if known.index(name) is None]
        if rows.is_labelled and not self.classes:
            more += unlisted_numbers(rows.classes, parts.distinct_predictions)
        # Scores for other classes altogether are a mistake, which reading them names.
        if more and len(more) != len(parts.names or ()):
            raise MoreClasses(more)
        return from_saved(Scoring(self.name, spec, self.model, parts, parts.names or self.classes, rows, vocabulary))

    @cached_property
    def _function(self) -> Callable[[Any], Any]:
        """The function itself, which is imported only when a row is not in the cache."""
        if self.given:
            return self.given.value
        with running(f"{self.reference} cannot be imported", "Put its module beside the spec, or install it."):
            return callables.import_afresh(self.reference, self.spec.folder)
