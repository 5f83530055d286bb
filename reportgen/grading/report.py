"""The pages that grading writes: an answer key, and one for each submission."""

from collections.abc import Sequence
from typing import Any

from reportgen.course.files import macro_f1_bootstrap
from reportgen.course.keys import Key, plain
from reportgen.grading.gradebook import page_name
from reportgen.grading.reference import Reference
from reportgen.grading.results import Graded
from reportgen.grading.tolerances import is_count
from reportgen.memo.description import Cover
from reportgen.render.page import Page
from reportgen.render.templating import as_text, bundled_environment
from reportgen.render.wording import with_wording
from reportgen.spec.document import Document

KEY = "answer-key.html"


def pages(reference: Reference, results: Sequence[Graded]) -> dict[str, str]:
    context, cover, sections = _context(reference), _cover(reference), reference.assignment.sections
    # The reference's side is the same on every page, so it is rendered once.
    evidence = _macros(reference, "evidence.html.j2")
    claims = _macros(reference, "claims.html.j2") if reference.memo else None
    context |= {
        "figures": {number: evidence.figures(section) for number, section in enumerate(sections, 1)},
        "claims": {number: claims.of(section) for number, section in enumerate(sections, 1)} if claims else {},
    }

    def page(template: str, title: str, **more: Any) -> str:
        return Page(cover.model_copy(update={"title": title}), f"grading/{template}.html.j2", context | more).html()

    return {
        KEY: page("key", gradebook_words(reference).key_title),
        **{page_name(result.name): page("feedback", result.name, graded=result) for result in results},
    }


def gradebook_words(reference: Reference) -> Any:
    return _macros(reference, "names.j2")


def summary(reference: Reference, results: Sequence[Graded]) -> str:
    return as_text("grading/terminal.j2", results=results, **_context(reference))


def _macros(reference: Reference, template: str) -> Any:
    env, context = bundled_environment(), _context(reference) | {"document": _cover(reference)}
    return env.get_template(f"grading/{template}").make_module(with_wording(env, context))


def _cover(reference: Reference) -> Cover:
    if reference.memo:
        return reference.memo.document
    look = Document()
    return Cover(
        title="", authors=[], date=None, logo=None, accent=look.accent, paper=look.paper, noun=look.noun, sections=[]
    )


def _context(reference: Reference) -> dict[str, Any]:
    memo, figures, assignment = reference.memo, reference.expected.figures, reference.assignment
    axes = {name: list(axis.slices) for name, axis in assignment.axes.items()}
    axes |= {name: list(axis.slices) for name, axis in (memo.slices.axes if memo and memo.slices else {}).items()}
    return {
        "memo": memo,
        "assignment": assignment,
        "off_protocol": bool(memo and not memo.course and assignment.protocol),
        "names": list(memo.names if memo else reference.models),
        "models": reference.models,
        "pair": reference.pair,
        "worst": reference.expected.worst,
        "keys": list(figures),
        "value": lambda *key, **more: figures.get(Key(*key, **more)),
        "Key": Key,
        "is_whole_count": lambda key, figure: is_count(key) and figure == int(figure),
        "bootstrap": macro_f1_bootstrap(memo) if memo else None,
        "spelling": {plain(name): assignment.printed_axis(name) for name in axes}
        | {plain(name): name for slices in axes.values() for name in slices},
    }
