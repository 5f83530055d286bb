import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen import InputError, limits
from reportgen.dataset.axes import AxisInputs, build_axes
from reportgen.spec import AxisSpec


def split(axis, texts=None, *, values=(), limit=128):
    """Each row's slice. A token is a character here."""
    inputs = AxisInputs(texts, lambda _: pd.Series(values), lambda texts: np.array([*map(len, texts)]), limit, "'’")
    (built,) = build_axes([AxisSpec.model_validate({"name": "own"} | axis)], inputs)
    return built.reason or [built.slices[index] for index in built.member]


def test_a_length_on_a_boundary_goes_to_the_lower_quartile():
    texts = ["x" * size for size in range(1, 6)]
    assert split({"name": "char_length"}, texts) == ["q1_shortest", "q1_shortest", "q2", "q3", "q4_longest"]


def test_token_ranges_end_at_the_limit():
    texts = ["x" * size for size in (30, 31, 80, 81, 127, 128)]
    assert split({"name": "token_length"}, texts) == ["1-30", "31-80", "31-80", "81-127", "81-127", "truncated_128"]
    assert split({"name": "token_length"}, texts[:3], limit=64) == ["1-30", "31-63", "truncated_64"]


PIECES = st.sampled_from(["I", " ", "\n", "'", "’", "XX", "X", "$", "1", "234", "a", "é", "_", ".", "BIG"])


@given(st.lists(st.lists(PIECES, min_size=1, max_size=8).map("".join).filter(str.strip), min_size=1, max_size=8))
def test_built_in_axes_follow_their_definitions(texts):
    shares = [len(re.findall(r"\b[A-Z]{3,}\b", text)) / len(text.split()) for text in texts]
    expected = {
        ("redaction", "redacted"): ["XXXX" in text for text in texts],
        ("numeric", "numeric"): [bool(re.search(r"\$\d|\b\d{4,}\b", text)) for text in texts],
        ("opener", "starts_I"): [bool(re.match(r"\s*I[ '’]", text)) for text in texts],
        ("all_caps", "caps_high"): [share > np.median(shares) for share in shares],
    }
    for (name, inside), rows in expected.items():
        assert [slice_name == inside for slice_name in split({"name": name}, texts)] == rows


@pytest.mark.parametrize("axis", [{"name": "opener"}, {"pattern": "x"}, {"where": [{"words": "x"}]}])
def test_an_axis_without_texts_gives_the_reason(axis):
    assert split(axis) == "no_texts"


def test_a_column_has_one_slice_for_each_value():
    values = ["North", "north ", "North", "", "NA", "1.0"]
    assert split({"column": "c"}, values=values) == ["North", "North", "North", "(blank)", "NA", "1"]


@pytest.mark.parametrize(
    "write", [str, "${:,.2f}".format, lambda value: f"{value:_.1f} €".replace(".", ",").replace("_", ".")]
)
def test_many_amounts_are_cut_into_quartiles(write):
    slices = split({"column": "c"}, values=[*(write(500.5 + 100 * step) for step in range(17)), "n/a"])
    assert list(dict.fromkeys(slices)) == [
        "up to 900.5",
        "over 900.5, up to 1300.5",
        "over 1300.5, up to 1700.5",
        "over 1700.5",
        "(blank)",
    ]


def test_patterns_and_conditions():
    texts, values = ["I paid a late fee", "I cite the FCRA", "A late fee", "I, late fee"], ["n", "n", "n", "s"]
    assert split({"pattern": r"\b(FCRA|FDCPA)\b"}, texts) == ["no_match", "match", "no_match", "no_match"]
    assert split({"pattern": "^s", "column": "c"}, values=values) == ["no_match"] * 3 + ["match"]
    where = [{"words": "Late fee"}, {"column": "c", "value": "N"}, {"axis": "opener", "slice": "other_opener"}]
    assert split({"where": where}, texts, values=values) == ["no_match", "no_match", "match", "no_match"]


@pytest.mark.parametrize(
    ("axis", "values", "cause"),
    [
        ({"column": "c"}, [f"v{index}" for index in range(limits.SLICES_PER_AXIS + 1)], "251 slices"),
        ({"column": "c"}, [f"1,{index}" for index in range(100, 120)], "thousands or decimals"),
        ({"pattern": "(a"}, [], "not a regular expression"),
        ({"pattern": "(" * 6 + "a" + "){20}" * 6}, [], "repeats too often"),
        ({"pattern": "^(a|aa)+$"}, [], "takes too long"),
        ({"where": [{"column": "c", "value": "nort"}]}, ["north"], "Did you mean 'north'"),
        ({"where": [{"axis": "openr", "slice": "x"}]}, [], "Did you mean 'opener'"),
    ],
)
def test_axes_that_are_refused(monkeypatch, axis, values, cause):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    with pytest.raises(InputError, match=cause):
        split(axis, ["a" * 80 + "!"], values=values)
