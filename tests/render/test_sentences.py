"""Whole memos: page one is plain, and every number comes from memo.json."""

import re

import pytest
from bs4 import BeautifulSoup

from reportgen.render import numbers, templating
from reportgen.render.page import Page
from tests.render.pages import NAMES, soup, words


@pytest.mark.parametrize("name", NAMES)
def test_page_one_needs_no_statistics_and_the_prose_is_short(gallery, name):
    page = soup(gallery[name])
    summary = words(page.select_one("#summary"))
    assert not re.search(
        r"\b(F1|ECE|AUC|interval|bootstrap|calibrat\w+|logits?|temperature|significan\w+|null)\b", summary
    )
    assert len(page.select("#summary li")) <= 3
    prose = " ".join(map(words, page.select(".part:not(.appendix) > :is(h2, h3, p, ul, ol, pre)")))
    assert len(prose.split()) <= 1100
    assert not re.search(r" [,.;:] |\.\.|\bNone\b(?! (was|held|repeats))|\bnan\b", summary + " " + prose)


def leaves(value):
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from leaves(part)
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
    assert {abs(value) for value in written if value is not None} <= {0, 0.95, *leaves(memo.model_dump(mode="json"))}

    for node in page.select(
        "nav, h1, h2, bdi, code, pre, details, a, figcaption strong, .byline, "
        "#classes tbody th, #confusion tbody th, [class^=model-]"
    ):
        node.extract()
    text = words(page)
    for model in memo.models.values():
        text = text.replace(model.source.latency_measured_on or "", "")
    for name_used in sorted(
        [*memo.models, *(slice_name for axis in memo.slices.axes.values() for slice_name in axis.slices)],
        key=len,
        reverse=True,
    ):
        for spelling in (name_used, name_used.replace("-", "–"), name_used.replace("-", " to ")):
            text = text.replace(spelling, "")
    assert re.findall(r".{0,30}\d.{0,20}", re.sub(r"1,000|(in|of) 100\b|F1|fp32|large-v2\.1", "", text)) == []
