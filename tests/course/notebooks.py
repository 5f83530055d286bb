"""A student's notebook, as an .ipynb and in the markup of Jupyter's two styles of HTML export."""

import re
from html import escape

import pandas as pd
from markdown_it import MarkdownIt

from tests.course.student import MODELS

# A code cell, one of its outputs, and a Markdown cell.
STYLES = {
    "lab": (
        '<div class="jp-Cell jp-CodeCell"><div class="highlight"><pre>{}</pre></div>{}</div>',
        '<div class="jp-RenderedText jp-OutputArea-output" data-mime-type="text/plain">{}</div>',
        '<div class="jp-Cell jp-MarkdownCell"><div class="jp-RenderedMarkdown">{}</div></div>',
    ),
    "classic": (
        '<div class="cell code_cell"><div class="prompt">In [1]:</div><div class="input"><pre>{}</pre></div>{}</div>',
        '<div class="output_area"><div class="output_subarea output_stream output_stdout">{}</div></div>',
        '<div class="cell text_cell"><div class="text_cell_render rendered_html">{}</div></div>',
    ),
}


def prose(text):
    return {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(keepends=True)}


def code(source, shown=None):
    """`shown` is what the cell printed, or a data frame that it displayed."""
    outputs = [] if shown is None else [{"output_type": "stream", "name": "stdout", "text": shown}]
    if isinstance(shown, pd.DataFrame):
        data = {"text/html": shown.to_html(), "text/plain": repr(shown)}
        outputs = [{"output_type": "display_data", "metadata": {}, "data": data}]
    return {"cell_type": "code", "metadata": {}, "execution_count": 1, "source": [source], "outputs": outputs}


def of_cells(cells):
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}


def printed(work, lab):
    """What the course's notebook prints, cell by cell."""
    overall = [
        f"{model.title()}: acc {lab[model]['accuracy']:.4f}  F1 {lab[model]['macro_f1']:.4f}" for model in MODELS
    ]
    scaling, worst, resampled = [], [], ["Bootstrap results (1000 resamples, 95% CI):"]
    for model in MODELS:
        figures = work["temperature_scaling"][model]
        scaling += [
            f"{model.upper()}\n  T = {figures['T']:.3f}",
            f"  ECE:      {figures['ece_pre']:.4f}  →  {figures['ece_post']:.4f}  (reduction: 50.0%)",
            f"  Macro F1: {figures['f1_pre']:.4f}  →  {figures['f1_post']:.4f}  (should be identical)\n",
        ]
        worst += [f"\n{model.upper()} — 3 worst-F1 classes (with val examples):"]
        worst += [
            f"  [{row['class_id']:3d}] {row['name'][:60]}  train=   12  val=7  F1={row['f1']:.3f}"
            for row in work["per_class_worst"][model]
        ]
    figures = work["bootstrap"]
    for title, key in (("Encoder macro F1", "encoder"), ("Decoder macro F1", "decoder"), ("Difference", "diff")):
        resampled += [
            "  {}:   {:+.4f}  [{:+.4f}, {:+.4f}]".format(title, figures[f"{key}_mean"], *figures[f"{key}_ci95"])
        ]
    resampled += [f"  Difference CI excludes zero: {figures['diff_excludes_zero']}"]
    resampled += [f"  Fraction of resamples with decoder > encoder: {figures['share']:.1%}"]
    table = [pd.DataFrame(work["slice_table"]).to_string(index=False)]
    return ["\n".join(lines) + "\n" for lines in (overall, table, scaling, worst, resampled)]


def notebook(written, outputs=()):
    cells = [code("print('### MEMO SECTION 1: not a heading')"), *(code("run()", shown) for shown in outputs)]
    for number, answer in enumerate(written, 1):
        prompt = f"### MEMO SECTION {number}: A question (20 points)\n\n> The prompt.\n\n**YOUR RESPONSE:**\n\n"
        cells += [prose(prompt + answer), code("scratch = 1")]
    return of_cells([*cells, prose("---\n## Wrap-up\n---\nUpload it.")])


def exported(book, style="lab", bulk=0):
    """A `bulk` of 40 adds about 1.5 MB of code and images."""
    code_cell, output, text_cell = STYLES[style]
    source = '<span class="n">rows</span><span class="o">=</span><span class="mi">1</span>\n' * 130
    cells = [code_cell.format(source, f'<img src="data:image/png;base64,{"iVBO" * 5000}">')] * bulk
    for cell in book["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code":
            shown = [
                output["data"]["text/html"] if "data" in output else f"<pre>{escape(output['text'])}</pre>"
                for output in cell["outputs"]
            ]
            cells.append(code_cell.format(escape(source), "".join(map(output.format, shown))))
        else:
            html = MarkdownIt("commonmark").enable("table").render(source)
            html = re.sub(r"<h(\d)>(.*?)</h", r'<h\1 id="x">\2<a class="anchor-link" href="#x">¶</a></h', html)
            cells.append(text_cell.format(html))
    style = ".jp-Cell { margin: 0 }\n" * 300 * bulk
    return f"<!DOCTYPE html>\n<html><head><style>{style}</style></head><body>{''.join(cells)}</body></html>"
