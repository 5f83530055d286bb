import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from PIL import Image
from pypdf import PdfReader

import reportgen
from reportgen.render.forms import make_forms
from tests.tasks import ROOT, run

ALL = "html,pdf,json,md,csv,charts"
LABELS = [
    "<script>alert(1)</script>",
    "$10-$20 or $$",
    "=HYPERLINK(1)",
    "a|b *c* [d](e) `f`",
    "{{ 7*7 }}",
    "<unk> & \x1b[31m",
]
MODELS = ["_<b>$x$", "=1+1"]


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*") if path.is_file()}


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    from tests.tasks import Project

    project = Project(tmp_path_factory.mktemp("hostile")).task(classes=6, skills=(1.5, 2.5))
    project.labels = LABELS
    rows = project.rows.assign(
        label=np.array(LABELS)[project.truth], region=np.where(project.rows.region == "north", "$\\frac$", "</svg>")
    )
    rows.to_csv(project.folder / "rows.csv", index=False)
    project.write(
        title="<i>T</i> </title> @team",
        noun="<u>",
        models={name: {"predictions": file} for name, file in zip(MODELS, ("a.npy", "b.npy"), strict=True)},
        tiers={"head": 1, "mid": 2},
        slices=[{"name": "<hr>", "column": "region"}],
        sections=[
            {"slices": {"notes": "**Mine** <script>x</script> ![i](http://localhost/i.png) [j](javascript:alert(1))"}},
            "confusion",
            "noise_floor",
            "recommendation",
        ],
    )
    project.output = run("build", project.spec, "--out", project.out, "--format", ALL).output
    return project


def test_users_text_stays_text_in_html_and_pdf(hostile):
    page = BeautifulSoup((hostile.out / "memo.html").read_text(), "html.parser")
    assert page.select("script, img, i, b, u, hr, unk, a[href^=javascript]") == []
    assert (page.title.text, page.select_one(".notes strong").text) == ("<i>T</i> </title> @team", "Mine")
    printed = " ".join(page.extract_text() for page in PdfReader(hostile.out / "memo.pdf").pages)
    assert all(text in page.text and text in printed for text in (*LABELS[:5], *MODELS))
    assert "\x1b" not in page.text


def test_users_text_stays_text_in_charts_markdown_csv_and_the_terminal(hostile):
    drawn = {
        text for path in (hostile.out / "charts").iterdir() for text in ElementTree.parse(path).getroot().itertext()
    }
    assert {*MODELS, "$\\frac$", "</svg>", "<hr>"} <= drawn
    source = (hostile.out / "memo.md").read_text()
    markdown = BeautifulSoup(MarkdownIt().enable("table").render(source), "html.parser")
    assert markdown.select("script, img, i, b, u, hr, unk, em") == [] and "@team" not in source
    assert all(text in markdown.text for text in (*MODELS, "</svg>")) and len(markdown.select("table")) == 4
    assert "'=HYPERLINK(1)" in pd.read_csv(hostile.out / "tables/classes.csv")["class"].tolist()
    assert pd.read_csv(hostile.out / "tables/slices.csv")["macro F1 gap, low"].dtype == float
    assert MODELS[0] in hostile.output


def test_no_rows_text_and_no_path_leaves_by_default(hostile):
    everything = b"".join(files(hostile.out).values()).decode("latin-1")
    assert str(hostile.folder) not in everything and str(ROOT) not in everything
    assert not any(text[:30] in everything for text in hostile.rows.text)


def test_the_same_input_gives_the_same_bytes_and_so_does_memo_json_alone(hostile, tmp_path):
    command = [sys.executable, "-m", "reportgen", "build", hostile.spec, "--out", tmp_path / "again", "--format", ALL]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "1"}, capture_output=True)
    assert run("render", hostile.out / "memo.json", "--out", tmp_path / "rendered", "--format", ALL).exit_code == 0
    original = files(hostile.out)
    for folder in ("again", "rendered"):
        assert [name for name, content in files(tmp_path / folder).items() if content != original[name]] == []
        assert files(tmp_path / folder).keys() == original.keys()


def test_the_authors_voice(project):
    Image.new("RGB", (30, 10), "teal").save(project.folder / "logo.png")
    (project.folder / "mine/appendix").mkdir(parents=True)
    (project.folder / "mine/appendix/methods.html.j2").write_text(
        '<p>Ours: {{ memo.data.rows }}</p>{% include "default/appendix/methods.html.j2" %}'
    )
    voice = {
        "authors": ["Kim", "Lee"],
        "date": "1 May",
        "logo": "logo.png",
        "accent": "#aa0011",
        "noun": "query",
        "templates": "mine",
    }
    project.task(sections=[{"noise_floor": {"title": "Luck"}}, "slices"], **voice).build(["html", "pdf"])
    html = (project.out / "memo.html").read_text()
    page = BeautifulSoup(html, "html.parser")
    assert [section["id"] for section in page.select(".part:not(.appendix)")] == ["noise_floor", "slices"]
    assert all(text in page.text for text in ("Kim and Lee · 1 May", "300 queries", "Luck", "Ours: 300", "Provenance"))
    assert "#aa0011" in html and len(PdfReader(project.out / "memo.pdf").pages[0].images) == 1


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("sumary.html.j2", "", "summary.html.j2"),
        ("summary.html.j2", "{% if %}", "line 1"),
        ("summary.html.j2", "{{ memo.nothing }}", "nothing"),
    ],
)
def test_a_faulty_template_is_named_and_the_earlier_output_stays(project, name, content, says):
    project.task(sections=[]).build(["html", "json"])
    before = files(project.out)
    (project.folder / "mine").mkdir()
    (project.folder / "mine" / name).write_text(content)
    assert says in project.write(templates="mine", title="New").refusal("--format", "json,html")
    assert files(project.out) == before


@pytest.mark.parametrize(
    ("content", "says"), [('{"schema_version": 3}', "Upgrade"), ("[]", "not a memo.json"), ("{", "JSON")]
)
def test_render_refuses_what_is_no_memo(tmp_path, content, says):
    (tmp_path / "memo.json").write_text(content)
    result = run("render", tmp_path / "memo.json", "--out", tmp_path)
    assert (result.exit_code, says in result.output) == (2, True)


def test_a_notebook_shows_the_whole_page_in_a_frame():
    frame = BeautifulSoup(
        reportgen.compare([0, 1] * 30, {"a": [0, 1] * 30, "b": [0, 1] * 30})._repr_html_(), "html.parser"
    ).iframe
    assert BeautifulSoup(frame["srcdoc"], "html.parser").select_one("#summary .headline")


def test_each_markdown_table_has_one_rule_line(gallery):
    text = make_forms(gallery["reference"], ["md"], None)["memo.md"]
    tables = [block for block in text.split("\n\n") if block.startswith("|")]
    assert len(tables) > 3 and {table.count("\n| --- ") for table in tables} == {1}
