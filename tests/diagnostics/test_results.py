"""Diagnostics run once, after those that they need, and a pair's alpha reaches its tests."""

import gc
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from reportgen.diagnostics import comparison
from reportgen.diagnostics.about import Diagnostic
from reportgen.diagnostics.pair import calibration
from reportgen.diagnostics.pair.slice_tests import examine_axes
from reportgen.diagnostics.pair.slice_tests import testable_slices as sides_to_test
from reportgen.evidence import Pair
from reportgen.inputs import Inputs
from reportgen.spec import load_spec


def test_a_build_runs_no_diagnostic_twice_and_measures_the_deciding_gap_once(project):
    project.task(classes=8, check={"candidate": "b"}, data={"train": "rows.csv"})
    declared = [value.function for value in gc.get_objects() if type(value) is Diagnostic]
    watched = {function.__code__ for function in (*declared, comparison.Comparison.test)}
    calls = Counter()

    def count(frame, event, _):
        if event == "call" and frame.f_code in watched:
            seen = frame.f_locals
            about = (seen["self"].metric, seen["purpose"]) if "purpose" in seen else id(seen.get("model"))
            calls[frame.f_code, about] += 1

    sys.setprofile(count)
    try:
        project.build()
    finally:
        sys.setprofile(None)
    assert len(calls) > 20 and set(calls.values()) == {1}


def test_a_smaller_alpha_widens_the_intervals_and_withholds_the_verdicts(project):
    project.task(rows=2000, skills=(1.8, 2.0), slices=[{"name": "region", "column": "region"}])
    np.save(project.folder / "a.npy", project.logits["a"] * 1.5)
    evidence = Inputs.open(load_spec(project.spec)).evidence()
    usual = evidence.pair("a", "b")
    strict = replace(usual, alpha=1e-3)

    def widths(pair):
        gaps = (comparison.deciding_comparison(evidence, pair).gap, calibration.rank(evidence, pair, None))
        return np.diff([gap.ci for gap in gaps]).ravel()

    assert widths(strict) / widths(usual) == pytest.approx(3.29 / 1.96, rel=0.2)
    signals = [
        examine_axes(sides_to_test(evidence, replace(usual, alpha=alpha)))["region"].signal for alpha in (0, 1.1)
    ]
    assert signals == [False, True]


def test_a_gap_names_its_models_whichever_way_round_they_are(project):
    evidence = Inputs.open(load_spec(project.task(skills=(1.0, 2.5)).spec)).evidence()
    pairs = (Pair(*map(evidence.model, names), evidence.truth) for names in ("ab", "ba"))
    one, other = (comparison.deciding_comparison(evidence, pair).gap for pair in pairs)
    assert (one.pair, other.pair) == (("a", "b"), ("b", "a"))
    assert one.gap == -other.gap == one.lead("b") == other.lead("b") > 0
