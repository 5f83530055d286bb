"""Row weights that stand for other traffic than the evaluation rows."""

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.evidence import Evidence
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.means import effective_groups
from reportgen.stats.metrics import ratio

# The share of the rows that would have to change class, beyond what sampling explains, for two mixes to differ.
_OTHER_MIX = 0.1


def declared_mix(evidence: Evidence) -> Floats | None:
    """The rows' own weights, with which each slice or class gets its expected share of traffic."""
    mix = evidence.settings.decision.mix
    if mix and mix.axis:
        axis = evidence.axis(mix.axis)
        return _weights(np.array([mix.shares.get(name, 0.0) for name in axis.slices]), axis.member, evidence.weights)
    if mix and isinstance(mix.classes, dict):
        new_classes = [0.0] * (len(evidence.classes) - len(mix.classes))
        return _weights(np.array([*mix.classes.values(), *new_classes]), evidence.truth, evidence.weights)
    return None if evidence.weights is None else evidence.weights / evidence.weights.mean()


@about("data")
def training_mix(evidence: Evidence) -> Floats | None:
    """The classes get their shares of training, where those differ and the spec does not say which to expect."""
    if evidence.training is None or evidence.settings.decision.mix or evidence.weights is not None:
        return None
    counts = evidence.training.counts
    if not (support := evidence.support * (counts > 0)).any():
        return None
    trained, tested = counts / counts.sum(), support / support.sum()
    noise = np.sqrt(2 / np.pi * trained * (1 - trained) * (1 / effective_groups(evidence.groups) + 1 / counts.sum()))
    differs = np.abs(trained - tested).sum() / 2 > _OTHER_MIX + 1.5 * noise.sum() / 2
    return _weights(trained, evidence.truth) if differs else None


def _weights(shares: Floats, member: Ints, own: Floats | None = None) -> Floats:
    """They average 1."""
    own = np.ones(len(member)) if own is None else own
    weights = ratio(own * shares[member], np.bincount(member, own)[member])
    return weights / weights.mean()
