"""The files that grading writes: a gradebook, an answer key, and a page for each submission."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from reportgen.course.files import gap_sign, macro_f1_bootstrap
from reportgen.grading.notebook import SECTIONS
from reportgen.grading.reference import Reference
from reportgen.grading.results import Graded, Key
from reportgen.grading.sheet import axis_key, plain
from reportgen.grading.tolerances import is_count
from reportgen.memo.description import Cover
from reportgen.output import file_name
from reportgen.render.csv_text import as_csv
from reportgen.render.page import Page
from reportgen.render.templating import as_text, bundled_environment
from reportgen.render.wording import with_wording
from reportgen.spec.document import Document

GRADEBOOK, KEY, FEEDBACK = "gradebook.csv", "answer-key.html", "feedback"
_COLUMNS = (
    "submission",
    "outcome",
    "figures",
    "matching",
    "differing",
    "missing",
    "likely_slips",
    "answers_found",
    "numbers_in_answers",
    "numbers_confirmed",
    "files_read",
    "files_unreadable",
    "feedback",
)


def report_files(reference: Reference, results: Sequence[Graded]) -> dict[str, str]:
    context, cover = _context(reference), _cover(reference)

    def macros(template: str) -> Any:
        env = bundled_environment()
        return env.get_template(f"grading/{template}").make_module(with_wording(env, context | {"document": cover}))

    # The reference's side is the same on every page, so it is rendered once.
    words, evidence = macros("names.j2"), macros("evidence.html.j2")
    claims = macros("claims.html.j2") if reference.memo else None
    context |= {
        "figures": {section: evidence.figures(section) for section in SECTIONS},
        "claims": {section: claims.of(section) for section in SECTIONS} if claims else {},
    }

    def page(template: str, title: str, **more: Any) -> str:
        return Page(cover.model_copy(update={"title": title}), f"grading/{template}.html.j2", context | more).html()

    return {
        GRADEBOOK: as_csv(_COLUMNS, [_row(each, words.slips) for each in results]),
        KEY: page("key", words.key_title),
        **{_page_name(each): page("feedback", each.name, graded=each) for each in results},
    }


def summary(reference: Reference, results: Sequence[Graded]) -> str:
    return as_text("grading/terminal.j2", results=results, memo=reference.memo)


def _page_name(graded: Graded) -> str:
    return f"{FEEDBACK}/{file_name(graded.name)}.html"


def _row(graded: Graded, slips: dict[str, str]) -> list[object]:
    statuses = Counter(mark.status for mark in graded.marks)
    answers = graded.answers
    return [
        graded.name,
        graded.outcome,
        len(graded.marks),
        statuses["matches"],
        statuses["differs"],
        statuses["missing"],
        "; ".join(slips[slip] for slip in graded.slips),
        sum(bool(answer.paragraphs) for answer in answers) if answers else None,
        sum(len(answer.numbers) for answer in answers) if answers else None,
        sum(len(answer.confirmed) for answer in answers) if answers else None,
        "; ".join(file.name for file in graded.files if file.kind not in ("other", "unreadable")),
        "; ".join(file.name for file in graded.files if file.problem),
        _page_name(graded),
    ]


def _cover(reference: Reference) -> Cover:
    if reference.memo:
        return reference.memo.document
    look = Document()
    return Cover(
        title="", authors=[], date=None, logo=None, accent=look.accent, paper=look.paper, noun=look.noun, sections=[]
    )


def _context(reference: Reference) -> dict[str, Any]:
    memo, figures = reference.memo, reference.sheet.figures
    axes = memo.slices.axes if memo and memo.slices else {}
    return {
        "memo": memo,
        "names": list(memo.names if memo else reference.models),
        "models": reference.models,
        "worst": reference.sheet.worst,
        "keys": list(figures),
        "value": lambda *key, **more: figures.get(Key(*key, **more)),
        "Key": Key,
        "is_whole_count": lambda key, figure: is_count(key) and figure == int(figure),
        "bootstrap": macro_f1_bootstrap(memo) if memo else None,
        "sign": gap_sign(memo) if memo else 1,
        "spelling": {"starts_i": "starts_I"}
        | {axis_key(name): name for name in axes}
        | {plain(name): name for axis in axes.values() for name in axis.slices},
    }
