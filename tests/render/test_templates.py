"""Templates that a writer can edit, and that a user can replace."""

import json
import re

import pytest
from bs4 import BeautifulSoup
from jinja2 import nodes

from reportgen import Memo
from reportgen.render.forms import make_forms
from reportgen.render.page import Page
from reportgen.render.templating import TEMPLATES, bundled_environment
from tests.render.pages import NAMES, words
from tests.tasks import ROOT

FILES = sorted(path.relative_to(TEMPLATES).as_posix() for path in TEMPLATES.rglob("*.j2"))
RANKING = {"min", "max", "sort", "round"}
ORDERING = {"lt", "lteq", "gt", "gteq", "le", "ge", "lessthan", "greaterthan", "<", "<=", ">", ">="}


def comparisons(source):
    """The lines that order figures, compare one with a number, or multiply or divide."""
    tree = bundled_environment().parse(source)
    flagged = [node for node in tree.find_all(nodes.Filter) if node.name in RANKING]
    flagged += [node for node in tree.find_all(nodes.Test) if node.name in ORDERING]
    flagged += [node for node in tree.find_all(nodes.Const) if node.value in ORDERING]
    flagged += tree.find_all((nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod))
    for node in tree.find_all(nodes.Compare):
        sides = [node.expr, *(operand.expr for operand in node.ops)]
        numbers = [side for side in sides if isinstance(side, nodes.Const) and type(side.value) in (int, float)]
        flagged += [node] if numbers or any(operand.op in ORDERING for operand in node.ops) else []
    return [node.lineno for node in flagged]


@pytest.mark.parametrize("source", ["{{ a > b }}", "{{ a == 0 }}", "{{ a|max }}", "{{ a|select('gt', b) }}"])
def test_a_comparison_is_noticed(source):
    assert comparisons(source) == [1]


@pytest.mark.parametrize("name", FILES)
def test_a_template_has_short_lines_and_macros_and_compares_no_figures(name):
    source = (TEMPLATES / name).read_text(encoding="utf-8")
    assert max(map(len, source.splitlines())) <= 120
    assert all(macro.count("\n") < 20 for macro in re.findall(r"{% macro .*?endmacro %}", source, re.S))
    assert comparisons(source) == []


def test_only_the_courses_own_templates_speak_of_it():
    speaking = {name for name in FILES if "course" in (TEMPLATES / name).read_text(encoding="utf-8")}
    assert {name.split("/")[0] for name in speaking} == {"course", "grading"}


@pytest.mark.parametrize("name", NAMES)
def test_every_stored_claim_is_said(gallery, name, monkeypatch):
    monkeypatch.setattr(Page, "_draw", lambda *_, **__: "")
    memo = gallery[name]
    page = words(BeautifulSoup(Page.of(memo).body, "html.parser"))
    # Claims of one kind at one place are said by the same loop, so the last one stands for them.
    for index in {(claim.place, claim.kind): index for index, claim in enumerate(memo.claims)}.values():
        without = memo.model_copy(update={"claims": memo.claims[:index] + memo.claims[index + 1 :]})
        assert words(BeautifulSoup(Page.of(without, charts=True).body, "html.parser")) != page, memo.claims[index]


@pytest.mark.parametrize("name", ["binary-task", "top-class-only", "reference"])
def test_a_memo_saved_again_with_sorted_keys_reads_the_same(gallery, name):
    stored = json.loads(gallery[name].to_json())
    again = Memo.from_stored(json.loads(json.dumps(stored, sort_keys=True)), "memo.json")
    assert list(again.models) == stored["pair"] != sorted(stored["pair"]) and again == Memo.from_stored(stored, "")
    assert make_forms(again, ["html", "csv"], None) == make_forms(gallery[name], ["html", "csv"], None)


def replaced(memo, folder, name, source):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(source, encoding="utf-8")
    return make_forms(memo, ["html", "md"], folder)


@pytest.fixture(scope="module")
def memo():
    return Memo.load(ROOT / "tests/released/v1/memos/sealed.json")


@pytest.fixture(scope="module")
def original(memo):
    return make_forms(memo, ["html", "md"], None)


@pytest.mark.parametrize("section", ["slices", "calibration", "confusion", "noise_floor", "recommendation"])
def test_a_section_can_include_its_original(memo, original, tmp_path, section):
    name = f"sections/{section}.html.j2"
    files = replaced(memo, tmp_path, name, f'<p>Ours.</p>\n{{% include "default/{name}" %}}')
    assert words(BeautifulSoup(files["memo.html"], "html.parser").select_one(f"#{section} h2 + p")) == "Ours."
    assert files["memo.html"].replace("<p>Ours.</p>", "").split() == original["memo.html"].split()
    assert files["memo.md"].replace("Ours.\n\n", "") == original["memo.md"]


@pytest.mark.parametrize(
    "source",
    [
        "{% macro body() %}<p>Ours.</p>{% endmacro %}",
        '{% import "default/sections/slices.html.j2" as it with context %}<p>{{ it.answer() }}</p><p>Ours.</p>',
    ],
)
def test_a_section_can_keep_part_of_its_original_and_the_figures_stay_numbered(memo, tmp_path, source):
    page = BeautifulSoup(replaced(memo, tmp_path, "sections/slices.html.j2", source)["memo.html"], "html.parser")
    answer, ours = map(words, page.select("#slices p"))
    assert "axis" in answer and ours == "Ours."
    numbers = [words(caption) for caption in page.select("figcaption > strong:first-child")]
    assert len(numbers) > 2 and numbers == [f"Figure {index + 1}." for index in range(len(numbers))]


def test_a_section_can_extend_its_original(memo, original, tmp_path):
    source = '{% extends "default/sections/slices.html.j2" %}{% block section %}{{ super() }}<p>Ours.</p>{% endblock %}'
    html = replaced(memo, tmp_path, "sections/slices.html.j2", source)["memo.html"]
    assert "Ours." in html and html.replace("<p>Ours.</p>", "").split() == original["memo.html"].split()


def test_one_wording_can_be_replaced_alone(memo, original, tmp_path):
    source = "{% macro no_axis_differs(it) %}Ours.{% endmacro %}"
    files = replaced(memo, tmp_path, "sentences/slices.j2", source)
    assert files["memo.md"] == re.sub(r"No axis was found to change .*? within luck\.", "Ours.", original["memo.md"])
    assert files["memo.md"] != original["memo.md"]


def test_every_path_that_a_release_let_users_replace_is_kept():
    released = (ROOT / "tests/released/templates.txt").read_text(encoding="utf-8").split()
    assert len(released) > 30 and set(released) <= set(FILES)
