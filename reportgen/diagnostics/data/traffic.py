"""Row weights that stand for other traffic than the evaluation rows."""

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.evidence import Evidence
from reportgen.evidence.task import poststratified
from reportgen.stats.arrays import Floats
from reportgen.stats.means import effective_groups

# The share of the rows that would have to change class, beyond what sampling explains, for two mixes to differ.
_OTHER_MIX = 0.1


@about("data")
def training_mix(evidence: Evidence) -> Floats | None:
    """Row weights that give the classes their shares of training.

    It is None where those shares are about the same as here, or the spec says what traffic to expect.
    """
    if evidence.training is None or evidence.settings.decision.mix or evidence.task.weights is not None:
        return None
    counts = evidence.training.counts
    if not (support := evidence.task.support * (counts > 0)).any():
        return None
    trained, tested = counts / counts.sum(), support / support.sum()
    noise = np.sqrt(2 / np.pi * trained * (1 - trained) * (1 / effective_groups(evidence.groups) + 1 / counts.sum()))
    differs = np.abs(trained - tested).sum() / 2 > _OTHER_MIX + 1.5 * noise.sum() / 2
    return poststratified(trained, evidence.truth) if differs else None
