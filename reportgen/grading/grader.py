"""Grade a class: read the reference, find the submissions, mark each one, and write the results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.course.assignment import load_assignment
from reportgen.errors import InputError
from reportgen.grading.gradebook import FEEDBACK, GRADEBOOK, gradebook, read_earlier, with_gradebook_names
from reportgen.grading.marks import mark_figures
from reportgen.grading.reference import Reference, load_reference
from reportgen.grading.report import KEY, gradebook_words, pages, summary
from reportgen.grading.results import Graded
from reportgen.grading.same_text import with_same_text
from reportgen.grading.submissions import Submission, find_submissions
from reportgen.grading.written import mark_answers
from reportgen.output import Files, Folder


@dataclass(frozen=True)
class Grading:
    results: list[Graded]
    text: str
    written: list[Path]

    @property
    def all_match(self) -> bool:
        return all(result.outcome == "matches" for result in self.results)


def grade_class(reference_path: Path, paths: Sequence[Path], out: Path, assignment_name: str) -> Grading:
    """Raises InputError for the assignment, the reference, a path or `out`, and never for what a student wrote."""
    if not any(map(os.path.lexists, paths)):
        raise InputError(f"{paths[0]} does not exist. Nothing was graded or changed. Check the path.")
    assignment = load_assignment(assignment_name)
    reference = load_reference(reference_path, assignment)
    folder = Folder(out, "grading", [reference_path, *paths])
    # A gradebook whose marks cannot be carried over is replaced only if nobody has edited it.
    earlier = read_earlier(out / GRADEBOOK)
    merged = [GRADEBOOK] if earlier else []
    folder.require([GRADEBOOK, KEY], merged=merged)
    submissions = with_gradebook_names(
        find_submissions(paths, assignment, skip=(reference_path, out, out / FEEDBACK)), earlier
    )
    if earlier and not any(
        document.file.kind != "other" for submission in submissions for document in submission.documents
    ):
        raise InputError(f"{paths[0]} holds no submission. Nothing in {out} was changed. Check the path.")
    results = with_same_text([grade_submission(reference, submission) for submission in submissions])
    results.sort(key=lambda result: result.urgency)

    def book() -> str:
        return gradebook(results, submissions, assignment, read_earlier(out / GRADEBOOK), gradebook_words(reference))

    files: Files = {GRADEBOOK: book if merged else book(), **pages(reference, results)}
    # A row that stays for its marks keeps its feedback, and a path that is mistyped removes nobody's.
    kept = [] if earlier is None else earlier.marked() if all(map(os.path.lexists, paths)) else earlier.rows
    keep = [row.get(FEEDBACK, "") for row in kept]
    return Grading(results, summary(reference, results), folder.write(files, keep=keep))


def grade_submission(reference: Reference, submission: Submission) -> Graded:
    # The export is what a course asks for, so it outranks an .ipynb beside it.
    notebooks = sorted(
        (document for document in submission.documents if document.is_notebook), key=lambda notebook: notebook.file.kind
    )
    submitted = reference.figures_in(
        [*(document for document in submission.documents if not document.is_notebook), *notebooks[:1]]
    )
    marks = mark_figures(reference, submitted)
    return Graded(
        name=submission.name,
        files=[document.file for document in submission.documents],
        marks=marks,
        unchecked=len(submitted.figures.keys() - reference.expected.figures.keys()),
        answers=mark_answers(reference, notebooks[0].answers, marks) if notebooks else [],
    )
