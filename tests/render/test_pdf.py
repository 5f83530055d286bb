import gc
import io
import logging
import os
import sys
import tempfile
import time

import pytest
from PIL import Image
from pypdf import PdfReader

from reportgen import compare
from reportgen.render import pdf
from reportgen.render.page import Page
from tests.render.pages import NAMES, edited
from tests.tasks import run


def placed(page):
    """Each piece of text with its left edge and height on the page, in points."""
    pieces = []

    def visit(text, ctm, tm, *_):
        if text.strip():
            pieces.append(
                (tm[4] * ctm[0] + tm[5] * ctm[2] + ctm[4], tm[4] * ctm[1] + tm[5] * ctm[3] + ctm[5], text.strip())
            )

    page.extract_text(visitor_text=visit)
    return pieces


@pytest.mark.parametrize("name", NAMES)
def test_layout(gallery, name, caplog):
    memo, page = gallery[name], Page.of(gallery[name])
    content = pdf.to_pdf(page.html(for_print=True))
    if name == "thousand-classes" and "No installed font has" in caplog.text:
        pytest.skip("pypdf cannot read a page with missing glyphs, and no font here has Japanese")
    reader = PdfReader(io.BytesIO(content))
    assert max(len(content), len(page.html().encode()), len(memo.to_json().encode())) < 1_000_000
    assert len(reader.pages) <= 20 and "/StructTreeRoot" in reader.trailer["/Root"]
    assert round(reader.pages[0].mediabox.width) == {"a4": 595, "letter": 612}[memo.document.paper]
    assert any("Noise floor" in entry.title for entry in reader.outline[1] if not isinstance(entry, list))
    assert "What would" in reader.pages[0].extract_text() and "also used to tune" in " ".join(
        reader.pages[0].extract_text().split()
    )
    assert "Figure 1." in reader.pages[0].extract_text()
    for number, sheet in enumerate(reader.pages, 1):
        pieces, height = placed(sheet), sheet.mediabox.height
        assert f"{number} of {len(reader.pages)}" in sheet.extract_text()
        assert max(x for x, *_ in pieces) < sheet.mediabox.width - 50
        assert number == len(reader.pages) or min(y for _, y, _ in pieces if y > 45) < height / 2.4


def test_nothing_outside_the_document_is_fetched(tmp_path):
    Image.new("RGB", (9, 9), "red").save(image := tmp_path / "secret.png")
    (note := tmp_path / "secret.txt").write_text("private")
    html = f'<title>t</title><link rel="attachment" href="{note.as_uri()}"><img alt="x" src="{image.as_uri()}">'
    reader = PdfReader(io.BytesIO(pdf.to_pdf(html)))
    assert (len(reader.pages[0].images), list(reader.attachments)) == (0, [])


def test_a_glyph_that_no_font_has_is_named(gallery, caplog):
    memo = edited(gallery["top-class-only"], {"document.title": "Cuneiform \U00012345", "document.sections": []})
    with caplog.at_level(logging.WARNING, "reportgen"):
        pdf.to_pdf(Page.of(memo).html(for_print=True))
    assert "U+12345" in caplog.text


def test_without_pango_the_build_stops_first_and_says_what_to_do(project, monkeypatch):
    (project.folder / "weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    project.task().write(models={name: {"checkpoint": "./absent"} for name in "ab"})
    result = run("build", project.spec, "--out", project.out)
    assert result.exit_code == 2 and "install" in result.output and "--format html,json" in result.output
    assert run("build", project.write().spec, "--out", project.out, "--format", "html,json").exit_code == 0


def short_page(gallery):
    return Page.of(edited(gallery["top-class-only"], {"document.sections": []})).html(for_print=True)


def test_nothing_stays_in_the_temporary_folder(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    gc.disable()
    try:
        pdf.to_pdf(short_page(gallery))
        assert list(tmp_path.iterdir()) == []
    finally:
        gc.enable()


@pytest.mark.parametrize("subsetter", [True, False])
def test_the_bytes_do_not_depend_on_the_time(gallery, monkeypatch, subsetter):
    if not subsetter:
        monkeypatch.setattr("weasyprint.pdf.fonts.harfbuzz_subset", None)
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    html, now = short_page(gallery), time.time
    first = pdf.to_pdf(html)
    monkeypatch.setattr(time, "time", lambda: now() + 3600)
    assert pdf.to_pdf(html) == first
    assert "SOURCE_DATE_EPOCH" not in os.environ


@pytest.mark.parametrize("prefix", [None, "brew"])
def test_homebrews_pango_is_found_on_a_mac(tmp_path, monkeypatch, prefix):
    """The stand-in for WeasyPrint searches with the function that ctypes uses on macOS."""
    (folder := tmp_path / (prefix or "opt") / "lib").mkdir(parents=True)
    (folder / "libpango-1.0.dylib").touch()
    (tmp_path / "weasyprint.py").write_text(
        "from ctypes.macholib.dyld import dyld_find\nfound = dyld_find('libpango-1.0.dylib')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "weasyprint", None)
    del sys.modules["weasyprint"]
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(pdf, "_HOMEBREW", str(tmp_path / "opt"))
    monkeypatch.setenv("HOMEBREW_PREFIX", str(tmp_path / prefix) if prefix else "")
    before = dict(os.environ)
    assert pdf.require_engine().found == str(folder / "libpango-1.0.dylib")
    assert os.environ == before


def test_a_name_with_no_spaces_wraps_inside_its_table():
    labels, truth = ["A" * 150, "b" * 150, "c"], [0, 1, 2] * 40
    memo = compare(truth, {"m" * 80: truth, "n" * 80: truth[:100] + [0] * 20}, labels=labels)
    for page in PdfReader(io.BytesIO(pdf.to_pdf(Page.of(memo).html(for_print=True)))).pages:
        assert max(x + 3.5 * len(text) for x, _, text in placed(page) if text.isalpha()) < page.mediabox.width - 40
