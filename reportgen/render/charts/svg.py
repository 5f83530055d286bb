"""A figure as SVG that can stand inside a page, with no more markup than it needs: the PDF engine pays for each tag."""

import io
import re
from html import escape

import matplotlib
from matplotlib.figure import Figure


def to_svg(figure: Figure, name: str, alt: str) -> str:
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = buffer.getvalue()
    start = svg.index("<svg")
    end = svg.index(">", start)
    # Inside a page, the style sheet would apply to everything.
    body = re.sub(r"<style.*?</style>|<!--.*?-->", "", svg[end + 1 :], flags=re.S)
    body = re.sub(r"<[^>]+>", lambda tag: _shortened(tag[0]), body)
    body = re.sub(r">\s+<", "><", _without_plain_groups(body))
    return f'{svg[start:end]} role="img" stroke-linejoin="round"><title>{escape(alt)}</title>{body.strip()}'


def _shortened(tag: str) -> str:
    """
    >>> _shortened('<text style="font-size: 8px;  fill: #111" x="1.2345" transform="rotate(-0 1.2345 2)">')
    '<text font-size="8px" fill="#111" x="1.23">'
    """
    tag = re.sub(r"(\.\d\d)\d+(?=[ \")])", r"\1", " ".join(tag.split()))
    if tag.startswith("<path") and tag.endswith(' style="fill: none"/>'):
        return ""
    # The groups' ids would repeat from chart to chart.
    tag = re.sub(r'(?<=^<g) id="[^"]*"| transform="rotate\(-0 [^)]*\)"', "", tag)
    tag = tag.replace("font-family: 'Source Sans 3'", "font-family: 'Source Sans 3', sans-serif")
    return re.sub(r'style="([^"]*)"', lambda style: re.sub(r"([\w-]+): ([^;]+);?", r'\1="\2"', style[1]), tag)


def _without_plain_groups(body: str) -> str:
    """
    >>> _without_plain_groups('<g><g clip-path="c"><g/><g><use/></g></g></g>')
    '<g clip-path="c"><use/></g>'
    """
    kept: list[bool] = []

    def keep(tag: re.Match[str]) -> str:
        if tag[0].endswith("/>"):
            return ""
        if tag[0] == "</g>":
            return tag[0] * kept.pop()
        kept.append(tag[0] != "<g>")
        return tag[0] * kept[-1]

    return re.sub(r"</?g\b[^>]*>", keep, body)
