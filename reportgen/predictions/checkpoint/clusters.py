"""Group texts by their sentence embeddings, for slice discovery."""

from collections.abc import Sequence

import numpy as np

from reportgen.predictions.checkpoint.files import locate
from reportgen.predictions.checkpoint.runs import Job, run_all
from reportgen.spec import ModelSpec, Spec
from reportgen.stats.arrays import Ints

# Only the start of each text is embedded, which bounds the time.
_TOKENS = 128


def cluster_texts(spec: Spec, texts: Sequence[str], row_numbers: Ints) -> Ints:
    from sklearn.cluster import KMeans

    name = str(spec.discover.embeddings)
    model = ModelSpec(checkpoint=(name,), max_length=_TOKENS)
    inputs = [(text,) for text in texts]
    job = Job("embeddings", model, locate(name, model, spec.folder), "fp32", inputs, row_numbers, embed=True)
    vectors = run_all([job], spec.device)[0].logits
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    clusters = min(spec.discover.clusters, len(set(texts)))
    return KMeans(clusters, n_init=3, random_state=spec.seed).fit_predict(vectors).astype(np.intp)
