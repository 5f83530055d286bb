"""Every value that a verdict can take has its own sentence, and none claims more than its verdict."""

import re
from typing import get_args

import pytest
from bs4 import BeautifulSoup

from reportgen.decision.findings import Kind
from reportgen.decision.rule import Rule
from reportgen.diagnostics.calibration import Calibration
from reportgen.diagnostics.health import Signature, Symptom
from reportgen.diagnostics.repairs import Cause
from reportgen.diagnostics.sealed import Final
from reportgen.record import Verdict
from reportgen.render import numbers, templating
from reportgen.render.page import Page
from tests.render.pages import NAMES, edited, soup, words


def values(record, field):
    return get_args(record.model_fields[field].annotation)


def own_sentences(memo, edits, selector):
    """The text at `selector` under each edit. They must all differ."""
    texts = {value: words(soup(edited(memo, changes)).select_one(selector)) for value, changes in edits.items()}
    assert len(set(texts.values())) == len(texts) and all(texts.values())
    return texts


def gap_edit(verdict, at):
    edit = {"verdict": verdict, "winner": "decoder" if verdict == "different" else None}
    edit |= {"different": {"ci": [0.001, 0.01]}, "not_testable": {"ci": None, "reason": "too_few_rows"}}.get(
        verdict, {}
    )
    return {f"{at}.{key}": value for key, value in edit.items()}


def test_the_gap(gallery):
    edits = {verdict: gap_edit(verdict, "noise_floor") for verdict in get_args(Verdict)}
    edits["not_testable"] |= {"noise_floor.bootstrap": None}
    texts = own_sentences(gallery["reference"], edits, "#noise_floor .answer")
    assert "decoder leads by 0.005" in texts["different"] and "cannot be tested" in texts["not_testable"]
    assert "margin of 0.02 is ruled out" in texts["equivalent"]
    assert re.search(r"cannot separate.*from −0\.\d+ to \+0\.\d+ fits", texts["inconclusive"])
    own_sentences(gallery["reference"], edits, "#summary li")


def test_recipes(gallery):
    runs = {"scores": [0.2, 0.22], "mean": 0.21, "spread": 0.014}
    base = {"models": {"encoder": runs, "decoder": runs}, "gap": 0.0, "ci": [-0.03, 0.03], "spread_over_rows": 0.01}
    edits = {
        verdict: {"noise_floor.recipes": base | {"verdict": verdict, "winner": "decoder", "reason": "one_run"}}
        for verdict in get_args(Verdict)
    }
    assert "−0.030 to +0.030" in own_sentences(gallery["reference"], edits, "#noise_floor h3 + p")["inconclusive"]
    assert 'id="figure-runs"' in Page.of(edited(gallery["reference"], edits["different"])).body


def test_calibration(gallery):
    winners = {"survives": "dd", "flips": "ed", "vanishes": "e-", "appears": "-d", "none": "--", "not_testable": "--"}
    assert set(winners) == set(values(Calibration, "ranking"))
    edits = {
        ranking: {"calibration.ranking": ranking}
        | {
            f"calibration.{stage}.winner": {"d": "decoder", "e": "encoder"}.get(mark)
            for stage, mark in zip(("before", "after"), marks, strict=True)
        }
        for ranking, marks in winners.items()
    }
    edits["not_testable"] |= {"calibration.after.reason": "no_scores"}
    edits["top class"] = edits["not_testable"] | {
        "calibration.before.verdict": "different",
        "calibration.before.winner": "encoder",
    }
    edits["nothing"] = edits["not_testable"] | {
        "calibration.before.verdict": "not_testable",
        "calibration.before.reason": "no_confidence",
    }
    texts = own_sentences(gallery["reference"], edits, "#calibration .answer")
    assert all(
        re.search(r"up to 0\.\d+ in ECE", texts[ranking]) for ranking in ("vanishes", "appears", "none", "not_testable")
    )


@pytest.mark.parametrize("verdict", ["null", "inconclusive"])
def test_every_axis_without_a_signal_has_its_own_words_and_its_bound(gallery, verdict):
    axes = gallery["reference"].model_dump(mode="json")["slices"]["axes"]
    own = {name: axes["opener"] | {"kind": "column"} for name in ("x", "y", "z")}
    changed = {
        name: axis | {"verdict": verdict, "open_difference": 0.077, "weak": []} for name, axis in (axes | own).items()
    }
    section = soup(edited(gallery["reference"], {"slices.axes": changed})).select_one("#slices")
    texts = [words(item) for item in section.select_one("ul").select("li")]
    assert len(texts) == 9 and all(
        re.search("7.7 (accuracy )?points", text) for text in (*texts, words(section.select_one(".answer")))
    )
    assert len({" ".join(re.findall("[a-z]+", text)[2:7]) for text in texts}) == 9


def test_signals_and_untestable_axes(gallery):
    at = "slices.axes.channel.signal"
    edits = {mix: {f"{at}.class_mix": mix} for mix in ("explains", "does_not_explain", "unclear")}
    edits["macro_f1"] = {f"{at}.metric": "macro_f1"}
    own_sentences(gallery["binary-task"], edits, "#slices ul")
    reasons = ("no_texts", "no_tokenizer", "one_slice", "too_few_rows", "broken_model")
    own_sentences(
        gallery["top-class-only"],
        {reason: {"slices.axes.char_length.reason": reason} for reason in reasons},
        "#slices .answer",
    )


def test_where_tail_errors_land(gallery):
    edits = {
        tier: {f"confusion.models.{name}.tail_landing.mostly": tier for name in ("encoder", "decoder")}
        for tier in ("head", "mid", "tail", None)
    }
    own_sentences(gallery["reference"], edits, "#confusion .answer")
    remedies = own_sentences(gallery["reference"], edits, "#confusion .answer + p")
    assert [
        "class weights" in remedies["head"],
        "merging" in remedies["mid"],
        "more examples" in remedies["tail"],
        "no single fix" in remedies[None],
    ] == [True] * 4


def test_health(gallery):
    base = {"collapsed_to": ["x"], "collapsed_share": 1, "chance_accuracy": 0.1, "row_offset": 1, "cause": None}
    memo = edited(gallery["broken-model"], {f"health.decoder.{key}": value for key, value in base.items()})
    own_sentences(
        memo, {each: {"health.decoder.signature": each} for each in get_args(Signature)[1:-1]}, "#health .answer"
    )
    own_sentences(memo, {each: {"health.encoder.signature": each} for each in ("healthy", "undetermined")}, "#audit")
    edits = {each: {"health.decoder.cause": each} for each in get_args(Cause)}
    own_sentences(
        memo, edits | {each: {"health.decoder.symptom": each} for each in get_args(Symptom)}, "#health .answer + p"
    )


@pytest.fixture
def eventful(gallery):
    """The reference memo with the parts filled in that only other inputs have."""
    saved, other = (gallery[name].model_dump(mode="json") for name in ("reference", "binary-task"))
    scores = {"accuracy": 0.5, "error_rate": 0.5}
    final = {
        "gap": saved["noise_floor"] | {"winner": "encoder"},
        "models": {"encoder": scores, "decoder": scores},
        "outcome": "confirmed",
    }
    channel = other["slices"]["axes"]["channel"]
    channel["signal"]["favours"], channel["weak"][0]["model"] = "encoder", "decoder"
    for each in channel["slices"].values():
        each["macro_f1"] = {"encoder": 0.5, "decoder": 0.4}
    requirement = [{"kind": "accuracy", "limit": 0.5, "value": 0.48, "status": "failed", "certain": False}]
    runs = {"scores": [0.2, 0.22], "mean": 0.21, "spread": 0.014}
    price = {"kind": "cost", "lower": "decoder", "ratio": 2.0, "clear": True}
    return edited(
        gallery["reference"],
        {
            "test": {"state": "opened", "other_openings": 0, "final": final},
            "slices.axes.channel": channel,
            "recommendation.requirements": {"encoder": requirement, "decoder": requirement},
            "noise_floor.recipes": {
                "models": {"encoder": runs, "decoder": runs},
                "gap": 0,
                "spread_over_rows": 0.01,
                "spread_over_runs": 0.02,
                "reason": "one_run",
            },
            "price": {"cost": price, "latency": price | {"kind": "latency"}, "notable": price},
        },
    )


def test_every_rule_finding_and_outcome(eventful):
    own_sentences(eventful, {rule: {"recommendation.rule": rule} for rule in get_args(Rule)}, "#summary .verdict")
    own_sentences(
        eventful, {each: {"recommendation.basis": each} for each in ("proven", "provisional")}, "#summary .verdict"
    )
    changes = {each: {"recommendation.confidence_change": each} for each in ("up", "down", "sideways")}
    own_sentences(eventful, changes, "#recommendation .answer + p")
    own_sentences(eventful, {each: {"test.final.outcome": each} for each in values(Final, "outcome")}, "#test")
    own_sentences(
        eventful, {each: {"test.state": each, "test.final": None} for each in ("sealed", "opened", "stale")}, "#test"
    )
    where = {"model": "decoder", "axis": "channel", "slice": "phone", "index": 0}
    findings = {kind: {"recommendation.findings": [{"kind": kind, **where}]} for kind in get_args(Kind)}
    findings["requirement_unsure"]["recommendation.requirements.decoder"] = [
        {"kind": "cost", "limit": 1, "status": "not_testable"}
    ]
    own_sentences(eventful, findings, "#summary li")


@pytest.mark.parametrize("name", NAMES)
def test_page_one_needs_no_statistics_and_the_prose_is_short(gallery, name):
    page = soup(gallery[name])
    summary = words(page.select_one("#summary"))
    assert not re.search(
        r"\b(F1|ECE|AUC|interval|bootstrap|calibrat\w+|logits?|temperature|significan\w+|null)\b", summary
    )
    assert 2 <= len(page.select("#summary li")) <= 5
    prose = " ".join(map(words, page.select(".part:not(.appendix) > :is(p, ul, ol)")))
    assert len(prose.split()) <= 1800
    assert not re.search(r" [,.;:] |\.\.|\bNone\b(?! (was|held|repeats))|\bnan\b", summary + " " + prose)


def leaves(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves(each)
    elif isinstance(value, int | float):
        yield abs(value)


@pytest.mark.parametrize("name", NAMES)
def test_every_number_in_the_text_comes_from_memo_json(gallery, monkeypatch, name):
    """Each number filter is made to record its input and print no digit. No other digits may be left."""
    memo, written = gallery[name], []

    def record(value, *_):
        written.extend(value if isinstance(value, list | tuple) else [value])
        return "#"

    monkeypatch.setattr(templating, "FILTERS", dict.fromkeys(numbers.FILTERS, record))
    monkeypatch.setattr("reportgen.render.page.bundled_environment", templating.environment)
    monkeypatch.setattr(Page, "_draw", lambda *_, **__: "")
    page = BeautifulSoup(Page.of(memo).body, "html.parser")
    assert len(written) > 50
    assert {abs(value) for value in written if value is not None} <= {0, *leaves(memo.model_dump(mode="json"))}

    for node in page.select(
        "nav, h1, h2, bdi, code, pre, details, a, figcaption strong, .byline, "
        "#classes tbody th, #confusion tbody th, [class^=model-]"
    ):
        node.extract()
    text = words(page)
    for model in memo.models.values():
        text = text.replace(model.source.latency_measured_on or "", "")
    for own in sorted(
        [*memo.models, *(each for axis in memo.slices.axes.values() for each in axis.slices)], key=len, reverse=True
    ):
        for spelling in (own, own.replace("-", "–"), own.replace("-", " to ")):
            text = text.replace(spelling, "")
    assert re.findall(r".{0,30}\d.{0,20}", re.sub(r"95%|1,000|(in|of) 100\b|F1|fp32|large-v2\.1", "", text)) == []
