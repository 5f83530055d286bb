"""Fill the templates: the memo's body once, then a page around it for the screen or for print."""

import base64
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from reportgen.locations import ASSETS
from reportgen.memo import MemoData
from reportgen.memo.description import Cover
from reportgen.render.pdf import to_pdf
from reportgen.render.tables import all_tables
from reportgen.render.templating import bundled_environment, environment, template_errors
from reportgen.render.text import printable
from reportgen.render.wording import with_wording

_SCREEN_ONLY = re.compile(r"<details>.*?</details>", re.S)
# WeasyPrint breaks a full line too early when white space follows it at the end of a block.
_TRAILING_SPACE = re.compile(r"(?<!\s)\s+(</(?:p|li|dd|figcaption|td|th)>)")
_CHART, _FIGURE_NUMBER = re.compile(r"<chart (\d+)>"), "<figure-number>"
_FONTS = [
    (family, weight, f"{stem}-{style}")
    for family, stem in (("Source Sans 3", "SourceSans3"), ("Source Serif 4", "SourceSerif4"))
    for weight, style in ((400, "Regular"), (600, "Semibold"))
]


@dataclass
class Page:
    """A page whose body is `template`. `drawn` collects its charts as SVG; if `charts` is false, none is drawn."""

    document: Cover
    template: str
    context: dict[str, Any]
    overrides: Path | None = None
    charts: bool = True
    drawn: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, memo: MemoData, overrides: Path | None = None, *, charts: bool = True) -> Page:
        context = {"memo": memo, "names": memo.names, "tables": all_tables(memo)}
        return cls(memo.document, "memo.html.j2", context, overrides, charts)

    @cached_property
    def body(self) -> str:
        """The body as HTML.

        Charts are drawn and numbered last, since a user's template may drop parts of the original.
        """
        asked: list[Callable[[], str]] = []

        def draw(*arguments: str, **figures: Any) -> Markup:
            asked.append(partial(self._draw, *arguments, **figures))
            return Markup(f"<chart {len(asked) - 1}>")

        body = self._render(
            self.template,
            **self.context,
            draw=draw if self.charts else None,
            next_figure=lambda: Markup(_FIGURE_NUMBER),
        )
        numbers = count(1)
        body = re.sub(_FIGURE_NUMBER, lambda _: str(next(numbers)), body)
        with template_errors(self.overrides):
            return _CHART.sub(lambda mark: asked[int(mark[1])](), body)

    def html(self, *, for_print: bool = False) -> str:
        """Return the whole page. Fonts are embedded for the screen; for print they are linked, which is faster."""
        fonts = [(family, weight, _font_url(stem, for_print)) for family, weight, stem in _FONTS]
        sheets = ("memo.css", "print.css") if for_print else ("memo.css", "screen.css", "print.css")
        css = Markup("\n".join((ASSETS / name).read_text(encoding="utf-8") for name in sheets))
        body = _SCREEN_ONLY.sub("", self.body) if for_print else self.body
        return self._render("page.html.j2", body=Markup(body), fonts=fonts, css=css) + "\n"

    def _draw(self, name: str, kind: str, alt: str, **arguments: Any) -> str:
        from reportgen.render.charts import draw

        self.drawn[name] = draw(kind, name, printable(alt), **arguments)
        return "\n".join(filter(str.strip, printable(self.drawn[name]).splitlines()))

    def _render(self, template: str, **context: Any) -> str:
        env = environment(self.overrides) if self.overrides else bundled_environment()
        with template_errors(self.overrides):
            text = env.get_template(template).render(with_wording(env, context | {"document": self.document}))
        return "\n".join(filter(str.strip, _TRAILING_SPACE.sub(r"\1", printable(text)).splitlines()))


def note_files(stem: str, page: Page, formats: Iterable[str], stored: str) -> dict[str, str | bytes]:
    """Render a one-page note in each format. `stored` is its JSON."""
    makers: dict[str, Callable[[], str | bytes]] = {
        "html": page.html,
        "pdf": lambda: to_pdf(page.html(for_print=True)),
        "json": lambda: stored,
    }
    return {f"{stem}.{name}": makers[name]() for name in formats}


def notebook_frame(memo: MemoData) -> str:
    """Return the memo in an iframe, which keeps its styles apart from the notebook's."""
    page = escape(Page.of(memo).html())
    return f'<iframe title="Memo" sandbox srcdoc="{page}" style="width: 100%; height: 80vh; border: 0"></iframe>'


def _font_url(stem: str, for_print: bool) -> str:
    if for_print:
        return (ASSETS / "fonts" / f"{stem}.ttf").as_uri()
    return "data:font/woff2;base64," + base64.b64encode((ASSETS / "fonts" / f"{stem}.woff2").read_bytes()).decode()
