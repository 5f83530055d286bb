"""Any Python function from a batch of inputs to their predictions, such as a prompted model."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.files.records import from_values
from reportgen.dataset.rows import Rows
from reportgen.dataset.tables import Table
from reportgen.errors import InputError
from reportgen.evidence import Model
from reportgen.predictions.cache import RowCache, content_key
from reportgen.predictions.predictor import Predictor, Request
from reportgen.predictions.saved import from_table
from reportgen.predictions.saved.model import from_saved
from reportgen.predictions.saved.scoring import Scoring
from reportgen.predictions.user_code import feature_frame, in_batches, require_trust, running
from reportgen.spec import PredictionFile


@dataclass(frozen=True)
class FunctionPredictor(Predictor):
    """`reference` is `module:function`. A function that is `given` in memory has its own name there."""

    key = "function"

    reference: str
    given: Callable[[list], Any] | None = None

    @classmethod
    def open(cls, request: Request) -> list[Self]:
        runs = []
        for name, model in request.models.items():
            for at, each in enumerate(request.given.get(name, ())):
                own = getattr(each, "__qualname__", type(each).__name__)
                runs.append(cls(name, request.spec, model, None, f"{own} {at + 1}" if at else own, each))
            for reference in () if name in request.given else model.function:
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
            # Two projects may each have a `prompt:classify` at version 1.
            owner = (str(run.spec.folder.resolve()), run.name if run.given else None)
            cache = RowCache(content_key("function", *owner, run.fingerprint)) if run.fingerprint else None
            values = in_batches(run.name, run._call, run._inputs(rows), rows, run.model.batch_size, cache)
            model = run._read(from_values(run.reference, values), rows, vocabulary)
            yield replace(model, source=model.source.model_copy(update={"kind": "function"}))

    @property
    def fingerprint(self) -> str | None:
        return None if self.model.version is None else content_key(self.reference, self.model.version)

    def _inputs(self, rows: Rows) -> list[Any]:
        if self.model.features:
            return json.loads(
                feature_frame(rows, self.model.features).to_json(
                    orient="records", date_format="iso", double_precision=15
                )
            )
        return [texts if texts[1:] else texts[0] for texts in rows.source.inputs(rows.kept)]

    def _read(self, values: Table, rows: Rows, vocabulary: Vocabulary) -> Model:
        """As saved predictions of these rows alone would be read."""
        source, kept = rows.source, rows.kept
        table = Table(source.table.name, source.table.frame.iloc[kept, :0])
        source = replace(source, table=table, labels=source.labels.iloc[kept], text_columns=())
        rows, spec = replace(rows, source=source, kept=np.arange(len(kept))), self.spec
        spec = spec.model_copy(update={"data": spec.data.model_copy(update={"id": None})})
        file = PredictionFile.model_construct(path=Path(self.reference))
        saved = from_table(file, self.name, spec, values, table, self.classes or rows.classes)
        outputs = saved.names or self.classes
        return from_saved(Scoring(self.name, self.model, saved, outputs, rows, vocabulary, spec.decision.positive))

    def _call(self, batch: list) -> Any:
        return self._function(batch)

    @cached_property
    def _function(self) -> Callable[[list], Any]:
        """Imported only when a row is not in the cache. The spec's folder is searched first."""
        if self.given:
            return self.given
        module, _, name = self.reference.partition(":")
        folder, top = str(self.spec.folder.resolve()), module.partition(".")[0]
        invalidate_caches()
        if PathFinder.find_spec(top, [folder]):
            sys.path[:] = [folder, *(each for each in sys.path if each != folder)]
            # An earlier build in this process may have imported another of that name, or an earlier version.
            for each in [each for each in sys.modules if each.partition(".")[0] == top]:
                del sys.modules[each]
        with running(f"{self.reference} cannot be imported", "Put its module beside the spec, or install it."):
            return attrgetter(name)(import_module(module))
