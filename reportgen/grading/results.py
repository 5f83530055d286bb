"""What grading finds. The templates put it into words."""

from typing import Literal, get_args

from reportgen.course.keys import Key, Value
from reportgen.record import Record

Slip = Literal[
    "gap_reversed",
    "unpaired_bootstrap",
    "interval_of_90_percent",
    "t_fitted_on_judged_half",
    "macro_f1_changed_by_scaling",
    "null_axis_dropped",
    "weighted_for_macro_f1",
]
Problem = Literal[
    "not_found", "cannot_open", "too_large", "empty", "bad_json", "bad_memo", "bad_notebook", "bad_zip", "zip_too_large"
]
Topic = Literal["interval", "lead", "calibration", "scaling", "tail"]
Status = Literal["confirmed", "contradicted", "unchecked"]
# In the order in which they need a teacher's attention.
Outcome = Literal[
    "unreadable", "other_assignment", "no_figures", "section_missing", "contradicted", "differs", "matches"
]


class Mark(Record):
    """The result of comparing one figure.

    `excused` says why a value that is not the reference's is right all the same. `apart` marks a value that is near
    enough to the reference's, but inconsistent with the student's other figures.
    """

    key: Key
    expected: Value
    given: Value | None
    tolerance: float = 0.0
    status: Literal["matches", "differs", "missing"]
    excused: Literal["tie", "unchecked_tie", "borderline"] | None = None
    apart: bool = False
    slip: Slip | None = None


class Piece(Record):
    """A stretch of a student's text. A number `confirms` the figure of the reference that it states."""

    text: str
    number: bool = False
    confirms: Key | None = None


class ClaimCheck(Record):
    """One claim of a sentence, and the figures of the reference that decide it."""

    topic: Topic
    is_true: bool
    evidence: list[Key]


class Statement(Record):
    """One sentence of an answer. It is `whole` if every part of it that touches a topic was understood."""

    pieces: list[Piece]
    checks: list[ClaimCheck] = []
    whole: bool = True

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def status(self) -> Status:
        if not all(check.is_true for check in self.checks):
            return "contradicted"
        return "confirmed" if self.checks and self.whole else "unchecked"

    @property
    def evidence(self) -> list[Key]:
        deciding = [check for check in self.checks if not check.is_true] or self.checks
        return list(dict.fromkeys(key for check in deciding for key in check.evidence))


class Answer(Record):
    """A student's answer to one section of the rubric, numbered from 1."""

    section: int
    state: Literal["answered", "blank", "no_heading"]
    paragraphs: list[list[Statement]]

    @property
    def statements(self) -> list[Statement]:
        return [statement for paragraph in self.paragraphs for statement in paragraph]

    @property
    def numbers(self) -> list[Piece]:
        return [piece for statement in self.statements for piece in statement.pieces if piece.number]

    @property
    def confirmed(self) -> list[Piece]:
        return [piece for piece in self.numbers if piece.confirms]


class FileRead(Record):
    """What one file turned out to be. `contains` names the assignment's JSON files whose layout it has."""

    name: str
    kind: Literal["results", "memo", "notebook", "exported_notebook", "other_assignment", "other", "unreadable"]
    contains: tuple[str, ...] = ()
    problem: Problem | None = None

    @property
    def was_read(self) -> bool:
        return self.kind not in ("other_assignment", "other", "unreadable")


class Graded(Record):
    """The results of one submission.

    `unchecked` counts its figures that the reference lacks. `answers` is empty without a notebook. `same_text` names
    the submissions with the same answers, and `shared_text` those with some sections alike.
    """

    name: str
    files: list[FileRead]
    marks: list[Mark]
    unchecked: int
    answers: list[Answer]
    same_text: list[str] = []
    shared_text: dict[str, list[int]] = {}

    @property
    def outcome(self) -> Outcome:
        causes: dict[Outcome, object] = {
            "unreadable": any(file.problem for file in self.files),
            "other_assignment": not self.answers and any(file.kind == "other_assignment" for file in self.files),
            "no_figures": not self.marks,
            "section_missing": self.missing_sections,
            "contradicted": self.statements("contradicted"),
            "differs": self.wrong,
        }
        return next((outcome for outcome, applies in causes.items() if applies), "matches")

    @property
    def urgency(self) -> tuple[int, bool, bool]:
        """A sort key that puts first what needs the teacher's attention."""
        return get_args(Outcome).index(self.outcome), not self.same_text, not self.shared_text

    @property
    def wrong(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.status != "matches"]

    @property
    def slips(self) -> list[Slip]:
        return list(dict.fromkeys(mark.slip for mark in self.marks if mark.slip))

    @property
    def missing_sections(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.state != "answered"]

    def statements(self, status: Status) -> list[Statement]:
        return [statement for answer in self.answers for statement in answer.statements if statement.status == status]
