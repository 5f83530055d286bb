"""A sentence-transformers body with its head, as SetFit saves it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.files import read_json
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, reading
from reportgen.evidence.models import Model, Source
from reportgen.predictions import models
from reportgen.predictions.cache import RowCache, content_key
from reportgen.predictions.checkpoint.files import fetch, fingerprint, matching, public_name
from reportgen.predictions.outputs import ClassNames, Outputs, names_of
from reportgen.predictions.predictor import Predictor, Request
from reportgen.predictions.user_code import in_batches, require_extra, require_trust, running
from reportgen.spec import InMemory
from reportgen.stats.softmax import Scores

_HEAD, _CONFIG = "model_head.pkl", "config_setfit.json"
_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
_OF_THE_MODEL = (_HEAD, "*config*.json", "modules.json", "*token*.json", "vocab.*", "merges.txt", "*.model", *_WEIGHTS)
# The pooling and any dense layers are in numbered folders.
_FILES = (*_OF_THE_MODEL, *(f"[0-9]*/{pattern}" for pattern in _OF_THE_MODEL))


@dataclass(frozen=True)
class SetFitPredictor(Predictor):
    """The model is either in `folder` or `given` in memory. `source` is its name in messages and the memo."""

    key = "setfit"
    libraries = ("torch", "sentence-transformers", "setfit")

    source: str
    folder: Path | None = None
    given: Any = None

    @classmethod
    def open(cls, request: Request) -> list[Self]:
        spec, runs = request.spec, []
        for name, model in request.models.items():
            for reference in model.setfit:
                if isinstance(reference, InMemory):
                    runs.append(cls(name, spec, model, None, reference.name, given=reference.value))
                    continue
                source = public_name(reference, spec.folder)
                require_trust(name, model, f"The head of {source} is a pickle")
                require_extra("setfit", source)
                folder = fetch(reference, spec.folder, _FILES, model.revision)
                # SetFit would make up an untrained head.
                if not (folder / _HEAD).is_file():
                    raise InputError(f"{source} has no {_HEAD}. Name the folder that SetFit's `save_pretrained` wrote.")
                runs.append(cls(name, spec, model, None, source, folder))
        return runs

    @classmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterator[Model]:
        for run in runs:
            cache = RowCache(content_key("setfit", run.fingerprint, run.model.max_length)) if run.folder else None
            # Texts are sorted by length within a call, so several batches at once waste less on padding.
            size = 16 * run.model.batch_size
            values = np.array(in_batches(run.name, run._probabilities, list(rows.texts or ()), rows, size, cache, {}))
            scores = Scores(values, np.arange(len(values))).as_probabilities()
            model = models.from_scores(run.name, scores, run.classes or rows.classes, rows, vocabulary)
            source = Source(kind="setfit", name=run.source)
            yield replace(models.with_threshold(model, run.model.threshold, run.spec, vocabulary), source=source)

    @property
    def outputs(self) -> Outputs:
        import joblib

        if self.folder is None:
            head, labels = self.given.model_head, self.given.labels
        else:
            with reading(self.folder / _HEAD, "a SetFit head"):
                head = joblib.load(self.folder / _HEAD)
            labels = read_json(self.folder / _CONFIG).get("labels") if (self.folder / _CONFIG).is_file() else None
        return Outputs(self.source, *_classes(self.source, head, labels), is_learnt=True)

    @cached_property
    def fingerprint(self) -> str | None:
        return fingerprint(matching(self.folder, _FILES)) if self.folder else None

    def _probabilities(self, texts: list[str], _: np.ndarray) -> np.ndarray:
        from reportgen.predictions.checkpoint.kernels import full_precision

        with full_precision():
            return self._loaded.predict_proba(texts, self.model.batch_size, as_numpy=True, show_progress_bar=False)

    @cached_property
    def _loaded(self) -> Any:
        if self.folder is None:
            return self.given
        from setfit import SetFitModel

        from reportgen.predictions.checkpoint.kernels import choose_device

        device = str(choose_device(self.spec.device))
        with running(f"{self.source} cannot be loaded", "Check that SetFit itself loads it."):
            loaded = SetFitModel.from_pretrained(
                str(self.folder), device=device, trust_remote_code=self.model.trust_remote_code
            )
        if self.model.max_length:
            loaded.model_body.max_seq_length = self.model.max_length
        return loaded


def _classes(source: str, head: Any, labels: Sequence[str] | None) -> tuple[int, ClassNames | None]:
    """Return the head's number of classes and their names.

    If it was fitted on numbers, they index `labels`, as in SetFit.
    """
    if getattr(head, "multitarget", False) or getattr(head, "multilabel_", False) or not hasattr(head, "predict_proba"):
        raise InputError(f"The head of {source} gives no probabilities of one label for each row. Name one that does.")
    classes = np.asarray(head.classes_) if hasattr(head, "classes_") else np.arange(head.out_features)
    if classes.ndim > 1:
        raise InputError(f"The head of {source} predicts several labels for a row. Name a classifier of one.")
    is_numbered = labels and classes.dtype.kind in "iu" and 0 <= classes.min() <= classes.max() < len(labels)
    return len(classes), names_of([labels[index] for index in classes] if labels and is_numbered else classes)
