from pathlib import Path

import pytest

from reportgen import InputError, limits
from reportgen.spec import load_spec

LEAST = "data: {eval: rows.csv}\nmodels:\n  a: {predictions: a.npy}\n  b:\n    predictions: b.npy\n"


@pytest.fixture
def load(project):
    def load(text):
        project.spec.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_spec(project.spec)

    return load


def test_a_spec_with_most_kinds_of_key_is_accepted(load):
    spec = load(
        r"""
        data: {eval: val.parquet, train: train.parquet, label: issue}
        labels: labels.json
        models:
          encoder: {checkpoint: encoder, max_length: 128}
          decoder: {predictions: decoder-val.npy, latency_ms: 58}
        slices: [char_length, {name: product, column: product}, {name: legal, pattern: '\b(FCRA|FDCPA)\b'}]
        tiers: {head: 14, mid: 28}
        check: {candidate: decoder, rule: no_worse}
        """
    )
    assert [axis.name for axis in spec.slices] == ["char_length", "product", "legal"]
    assert (spec.models["decoder"].latency_ms, spec.check.rule, spec.tiers.mid) == (58, "no_worse", 28)


def test_defaults_and_paths_beside_the_spec(load, project):
    spec = load(LEAST + "title:\nlabels: null\n")
    assert spec.data.eval.path == project.folder / "rows.csv"
    assert (spec.data.label, spec.decision.metric, spec.decision.margin) == ("label", "macro_f1", None)
    assert (len(spec.sections), len(spec.slices), spec.quotes, spec.title, spec.labels) == (5, 6, False, None, None)


@pytest.mark.parametrize(
    ("more", "place", "advice"),
    [
        ("sead: 1", "line 6, `sead`", "'seed'"),
        ("sead:", "line 6, `sead`", "'seed'"),
        ("Title: x", "line 6, `Title`", "'title'"),
        ("    max_lenght: 9", "line 6, `models.b.max_lenght`", "'max_length'"),
        (
            "    test_predictions:\n      path: x\n      knd: logits",
            "line 8, `models.b.test_predictions.knd`",
            "'kind'",
        ),
        ("slices:\n- opener\n- name: x\n  colum: y", "line 9, `slices.colum`", "'column'"),
        ("slices:\n- opener\n- char_lenght", "line 8, `slices`", "'char_length'"),
        ("slices:\n- name: x\n  where:\n    word: y", "line 9, `slices.where.word`", "'words'"),
        ("sections:\n- slices\n- calibraton", "line 8, `sections.name`", "'calibration'"),
        ("sections:\n- slices:\n    notes: x\n    titel: y", "line 9, `sections.titel`", "'title'"),
        ("sections:\n  slices:\n  confusion:\n    teirs: y", "line 9, `sections.teirs`", "'tiers'"),
        ("sections:\n- noise_floor:\n    resamples: 3", "line 8, `resamples`", "1000"),
        ("resamples: 2000\nsections:\n- noise_floor: {resamples: 3000}", "line 8, `sections.resamples`", "Remove one"),
        (
            "decision:\n  requirements:\n    floors:\n    - at_least: 0.5\n      clas: x",
            "line 10, `decision.requirements.floors.clas`",
            "'class'",
        ),
        ("decision:\n  metric: macro-f1", "line 7, `decision.metric`", "'macro_f1'"),
        ("decision:\n  prior: B", "line 7, `decision.prior`", "'b'"),
        ("decision:\n  margin: 0,03", "line 7, `decision.margin`", "valid number"),
        ("gate: {threshold: 0,8}", "line 6, `gate.8`", "comma"),
        ("check:\n  rule: better", "line 6, `check.candidate`", "required"),
        ("tiers: 3", "line 6, `tiers`", "keys and values"),
        ("  B: {predictions: c.npy}", "line 2, `models`", "more than case"),
        ("    checkpoint: ./b", "line 4, `models.b`", "exactly one of"),
        ("seed: 1\nseed: 2", "line 7", "`seed` is already on line 6"),
        ("\tseed: 1", "line 6", "spaces"),
        ('title: "\\ud83d"', "line 6", "half of a character"),
    ],
)
def test_a_mistake_is_told_once_with_its_line_key_and_fix(load, more, place, advice):
    with pytest.raises(InputError) as refusal:
        load(LEAST + more)
    (message,) = str(refusal.value).splitlines()
    assert message.startswith(f"memo.yaml, {place}:")
    assert advice in message


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"data": {"eval": {"table": "rows"}}}, "`data.eval.table`: unknown key"),
        ({"models": {"a": {"estimator": {"name": "a", "value": 1}}}}, "expected one file name"),
    ],
)
def test_yaml_cannot_give_a_value_in_memory(project, spec, cause):
    with pytest.raises(InputError, match=cause):
        load_spec(project.write(**spec).spec)


def test_a_model_may_be_named_like_a_key(load):
    with pytest.raises(InputError, match=r"line 7, `models.labels.predictions.ky`.*'key'"):
        load(LEAST.replace("b:\n    predictions: b.npy", "labels:\n    predictions:\n      path: x\n      ky: y"))


def test_scalars_stay_as_typed(load):
    spec = load(
        LEAST + '    revision: 0123456\nlabels: [no, yes, null, 01, 1.10]\ntitle: "\\ud83d\\ude00"\nquotes: yes'
    )
    assert spec.labels.names == ("no", "yes", "null", "01", "1.10")
    assert (spec.models["b"].revision, spec.title, spec.quotes) == ("0123456", "😀", True)


@pytest.mark.parametrize(
    "sections",
    [
        "[slices, {confusion: {title: T, tiers: {head: 1, mid: 2}}}]",
        "[{slices: }, {name: confusion, title: T, tiers: {head: 1, mid: 2}}]",
        "{slices: , confusion: {title: T, tiers: {head: 1, mid: 2}}}",
    ],
)
def test_a_section_takes_its_title_and_settings(load, sections):
    spec = load(f"{LEAST}sections: {sections}")
    assert [(section.name, section.title) for section in spec.sections] == [("slices", None), ("confusion", "T")]
    assert spec.tiers.mid == 2


def test_models_share_settings_through_an_anchor(load):
    spec = load("data: {eval: x.csv}\nmodels:\n a: &a {checkpoint: ./a, max_length: 9}\n b: {<<: *a, checkpoint: ./b}")
    assert (spec.models["b"].checkpoint, spec.models["b"].max_length) == (("./b",), 9)


def test_a_spec_saved_on_windows(load):
    text = (LEAST + "title: Café\n").replace("\n", "\r\n")
    assert load(text.encode("utf-8-sig")).title == "Café"
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InputError, match=r"memo\.yaml is not UTF-8"):
            load(text.encode(encoding))


BOMB = "k0: &k0 [x, x]\n" + "".join(f"k{index + 1}: &k{index + 1} [{f'*k{index}, ' * 9}]\n" for index in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("#" * (limits.SPEC_BYTES + 1), "over 1,000,000 bytes", id="size"),
        pytest.param("title: " + "[" * 30 + "]" * 30, "nested", id="depth"),
        pytest.param("title:\n" + "- " * 5000 + "x", "nested", id="depth beyond the parser's"),
        pytest.param("title: &loop [*loop]", "nested", id="loop"),
        pytest.param(BOMB, "over 30,000 values", id="aliases of lists"),
        pytest.param("labels: [" + "x," * 100_000, "over 30,000 values", id="values, before the end is read"),
        pytest.param(f"title: &t {'x' * 20_000}\nlabels: [{'*t,' * 600}]", "too much text", id="aliases of text"),
    ],
)
def test_limits(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


def test_a_missing_spec_says_how_to_start():
    with pytest.raises(InputError, match="reportgen init"):
        load_spec(Path("absent.yaml"))
