"""HTML to a tagged PDF, with nothing fetched from outside the document."""

import io
import logging
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from shutil import rmtree
from typing import Any

from reportgen.errors import InputError
from reportgen.locations import ASSETS

log = logging.getLogger("reportgen")

_INSTALL_PANGO = {"darwin": "brew install pango", "win32": "pacman -S mingw-w64-x86_64-pango  (in MSYS2)"}
_ON_LINUX = "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0  (or: sudo dnf install pango)"
_HOMEBREW = "/opt/homebrew"
_MISSING_GLYPHS_SHOWN = 12
# Guards `os.environ` while a variable is changed.
_ENVIRONMENT = threading.RLock()


def require_engine() -> Any:
    try:
        # Without Pango, WeasyPrint prints a page of advice before it raises.
        with redirect_stdout(io.StringIO()), _finding_homebrew():
            import weasyprint
    except OSError as error:
        raise InputError(
            "A PDF needs the Pango library, which is not installed. Install it with\n"
            f"    {_INSTALL_PANGO.get(sys.platform, _ON_LINUX)}\n"
            "or build without the PDF: --format html,json"
        ) from error
    return weasyprint


def to_pdf(html: str) -> bytes:
    weasyprint = require_engine()
    fonts = {path.as_uri() for path in (ASSETS / "fonts").glob("*.ttf")}

    class OwnAssets(weasyprint.URLFetcher):  # type: ignore[name-defined]
        def fetch(self, url: str, headers: Any = None) -> Any:
            if url not in fonts and not url.startswith("data:"):
                raise ValueError("only the memo's own assets are read")
            return super().fetch(url, headers)

    options = {"pdf_variant": "pdf/ua-1", "pdf_tags": True}
    with _reporting_missing_glyphs(), _font_store() as store:
        document = weasyprint.HTML(string=html, url_fetcher=OwnAssets()).render(font_config=store, **options)
        # fontTools, which subsets the fonts where HarfBuzz cannot, stamps each with this time or else the present one.
        # It is set only now because Fontconfig, on seeing it, would scan the system's fonts afresh.
        with _variable("SOURCE_DATE_EPOCH", "0"):
            return bytes(document.write_pdf(**options))


def _finding_homebrew() -> AbstractContextManager[None]:
    """On Apple Silicon, Homebrew's libraries are outside the folders that ctypes searches for WeasyPrint."""
    if sys.platform != "darwin":
        return nullcontext()
    from ctypes.macholib.dyld import DEFAULT_LIBRARY_FALLBACK  # type: ignore[attr-defined]

    # The variable replaces the usual folders. ctypes reads it at each search, so it is not too late to set it.
    name = "DYLD_FALLBACK_LIBRARY_PATH"
    usual = os.environ.get(name) or ":".join(DEFAULT_LIBRARY_FALLBACK)
    return _variable(name, f"{usual}:{os.environ.get('HOMEBREW_PREFIX') or _HOMEBREW}/lib")


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    with _ENVIRONMENT:
        before, os.environ[name] = os.environ.get(name), value
        try:
            yield
        finally:
            if before is None:
                del os.environ[name]
            else:
                os.environ[name] = before


@contextmanager
def _font_store() -> Iterator[Any]:
    """Yield a font configuration, then remove its temporary folder, which WeasyPrint leaves behind."""
    from weasyprint.text.fonts import FontConfiguration

    store = FontConfiguration()
    try:
        yield store
    finally:
        if store._folder:
            rmtree(store._folder, ignore_errors=True)


@contextmanager
def _reporting_missing_glyphs() -> Iterator[None]:
    missing: set[str] = set()

    def note(record: logging.LogRecord) -> bool:
        if ".notdef" in (message := record.getMessage()):
            missing.update(re.findall(r"U\+[0-9A-F]{4,6}", message))
        return False

    engine = logging.getLogger("weasyprint")
    engine.addFilter(note)
    try:
        yield
    finally:
        engine.removeFilter(note)
    if missing:
        shown = ", ".join(f"{chr(int(code[2:], 16))} ({code})" for code in sorted(missing)[:_MISSING_GLYPHS_SHOWN])
        log.warning("No installed font has %s, so the PDF shows boxes there. Install one, such as Noto.", shown)
