"""The verdict on a pool whose rows are all labelled."""

import numpy as np
import pytest

from benchmarks.verdicts import worlds
from benchmarks.verdicts.memos.population import Answers, Population, evidence_of
from reportgen.diagnostics.pair.settling import Settling, fit_label_model


@pytest.mark.parametrize(("won", "winner"), [(24, None), (38, "a")])
def test_classes_of_one_row_count_as_coin_tosses(won, winner):
    """One model is right on each of 40 such classes. A sign test gives 24 of 40 a p of 0.27."""
    rng, truth = np.random.default_rng(0), np.r_[1:41, np.zeros(960, int)]
    predictions = (np.where(truth <= won, truth, 0), np.where(truth > won, truth, 0))
    population = Population(truth, tuple(map(Answers, predictions)), tuple(map(str, range(41))), len(truth), {})
    comparison = worlds.comparing(evidence_of(population, np.arange(len(truth)), rng), "macro_f1")
    settling = Settling(comparison, fit_label_model(comparison), 0.02)
    rows, wait = settling.next_round(np.empty(0, np.intp), len(truth), rng)
    result = settling.analyse(rows, truth[rows], [wait])
    assert result.gap == pytest.approx((40 - 2 * won) / 41, abs=1e-3) and result.winner == winner
