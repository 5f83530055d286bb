"""HTML to a tagged PDF, with nothing fetched from outside the document."""

import io
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from reportgen.errors import InputError
from reportgen.locations import ASSETS

log = logging.getLogger("reportgen")

_INSTALL_PANGO = {
    "darwin": "brew install pango",
    "win32": "pacman -S mingw-w64-x86_64-pango  (in MSYS2)",
}
_ON_LINUX = "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0  (or: sudo dnf install pango)"


def require_engine() -> Any:
    try:
        # Without Pango, WeasyPrint prints a page of advice before it raises.
        with redirect_stdout(io.StringIO()):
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

    with _reporting_missing_glyphs():
        document = weasyprint.HTML(string=html, url_fetcher=OwnAssets())
        return bytes(document.write_pdf(pdf_variant="pdf/ua-1", pdf_tags=True))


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
        shown = ", ".join(f"{chr(int(code[2:], 16))} ({code})" for code in sorted(missing)[:12])
        log.warning("No installed font has %s, so the PDF shows boxes there. Install one, such as Noto.", shown)
