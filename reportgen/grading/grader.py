"""The order of the work: read the reference, find the submissions, mark each, write."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.grading.marks import mark_sheet
from reportgen.grading.quoted import mark_answers
from reportgen.grading.reference import Reference, load_reference
from reportgen.grading.report import FEEDBACK, GRADEBOOK, KEY, report_files, summary
from reportgen.grading.results import Graded
from reportgen.grading.submissions import Submission, find_submissions
from reportgen.output import Folder


@dataclass(frozen=True)
class Grading:
    results: list[Graded]
    text: str
    written: list[Path]

    @property
    def all_match(self) -> bool:
        return all(each.outcome == "matches" for each in self.results)


def grade_class(reference_path: Path, paths: Sequence[Path], out: Path) -> Grading:
    """Raises InputError where the reference or `out` cannot be used, and never for a submission."""
    reference = load_reference(reference_path)
    folder = Folder(out, "grading", [reference_path, *paths])
    folder.require([GRADEBOOK, KEY])
    submissions = find_submissions(paths, skip=(reference_path, out, out / FEEDBACK))
    results = [grade_submission(reference, each) for each in submissions]
    return Grading(results, summary(reference, results), folder.write(report_files(reference, results)))


def grade_submission(reference: Reference, submission: Submission) -> Graded:
    sheet = reference.sheet_of(submission.documents)
    marks = mark_sheet(reference, sheet)
    # The export is what the course asks for, so it outranks an .ipynb beside it.
    notebooks = sorted((each for each in submission.documents if each.answers), key=lambda each: each.file.kind)
    return Graded(
        name=submission.name,
        files=[each.file for each in submission.documents],
        marks=marks,
        unchecked=len(sheet.figures.keys() - reference.sheet.figures.keys()),
        answers=mark_answers(reference, notebooks[0].answers, marks) if notebooks else [],
    )
