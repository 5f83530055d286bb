import json

import numpy as np
import pandas as pd

from reportgen.dataset.axes import AxisInputs, build_axes
from reportgen.dataset.duplicates import find_overlap
from reportgen.spec import load_spec
from tests.tasks import ROOT

ROWS = pd.read_csv(ROOT / "data/complaints.csv")


def test_the_complaints_are_many_long_tailed_and_distinct():
    sizes = ROWS.issue.value_counts()
    assert len(ROWS) >= 400 and len(sizes) >= 30 and sizes.max() > 10 * sizes.median()
    assert set(sizes.index) <= set(json.loads((ROOT / "data/labels.json").read_text()))
    assert len(set(find_overlap(ROWS.text.tolist(), None).family)) == len(ROWS)


def test_they_vary_on_every_axis_and_the_memo_says_who_wrote_them():
    spec = load_spec(ROOT / "memo.yaml")
    inputs = AxisInputs(
        ROWS.text.tolist(), None, lambda texts: np.array([len(text) // 4.5 for text in texts]), 128, "'"
    )
    axes = build_axes(spec.slices, inputs)
    assert len(axes) == 6 and all(np.bincount(axis.member, minlength=len(axis.slices)).min() >= 30 for axis in axes)
    assert "model-written and model-labelled" in spec.data.about
