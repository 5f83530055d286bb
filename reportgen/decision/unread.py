"""Answers that name no class count as mistakes. What would follow if they were all right?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.evidence import Evidence


def at_best(evidence: Evidence) -> Iterator[tuple[str, Evidence]]:
    """Each model that has unread answers, with the evidence in which every one of them is right."""
    for model in evidence.models if not evidence.broken else ():
        if model.unread is not None and model.unread.any():
            best = replace(model, predicted=np.where(model.unread, evidence.truth, model.predicted))
            first, second = (best if each is model else each for each in evidence.models)
            yield model.name, replace(evidence, models=(first, second))
