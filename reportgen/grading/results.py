"""What grading finds. The templates put it into words."""

from typing import Literal, NamedTuple

from reportgen.record import Record

Part = Literal["slices", "calibration", "worst", "bootstrap", "overall", "tail", "class_sizes", "flawed"]
Slip = Literal[
    "gap_reversed",
    "unpaired_bootstrap",
    "t_fitted_on_judged_half",
    "macro_f1_changed_by_scaling",
    "null_axis_dropped",
    "weighted_for_macro_f1",
]
Problem = Literal["not_found", "cannot_open", "too_large", "empty", "bad_json", "bad_memo", "bad_notebook"]
Value = bool | float | str


class Key(NamedTuple):
    """Names one figure. `model` is null for a gap, and for what belongs to neither model."""

    part: Part
    field: str
    model: str | None = None
    axis: str | None = None
    slice: str | None = None
    rank: int | None = None


class Mark(Record):
    """`excused` says why a value that is not the reference's is right all the same."""

    key: Key
    expected: Value
    given: Value | None
    tolerance: float = 0.0
    status: Literal["matches", "differs", "missing"]
    excused: Literal["tie", "unchecked_tie", "borderline"] | None = None
    slip: Slip | None = None

    @property
    def narrowly_differs(self) -> bool:
        """By too little for four decimals to show."""
        if not (isinstance(self.given, float) and isinstance(self.expected, float) and self.tolerance):
            return False
        return self.status == "differs" and abs(self.given - self.expected) < 0.0002


class Piece(Record):
    """A stretch of a student's text. A number `confirms` the figure of the reference that it states."""

    text: str
    number: bool = False
    confirms: Key | None = None


class Answer(Record):
    section: int
    paragraphs: list[list[Piece]]

    @property
    def numbers(self) -> list[Piece]:
        return [piece for paragraph in self.paragraphs for piece in paragraph if piece.number]

    @property
    def confirmed(self) -> list[Piece]:
        return [piece for piece in self.numbers if piece.confirms]


class FileRead(Record):
    name: str
    kind: Literal["homework", "lab", "memo", "notebook", "exported_notebook", "other", "unreadable"]
    problem: Problem | None = None


class Graded(Record):
    """`unchecked` counts the figures that the reference lacks. `answers` is empty without a notebook."""

    name: str
    files: list[FileRead]
    marks: list[Mark]
    unchecked: int
    answers: list[Answer]

    @property
    def outcome(self) -> Literal["matches", "differs", "unreadable", "no_figures"]:
        if any(file.problem for file in self.files):
            return "unreadable"
        return "no_figures" if not self.marks else "differs" if self.wrong else "matches"

    @property
    def wrong(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.status != "matches"]

    @property
    def slips(self) -> list[Slip]:
        return list(dict.fromkeys(mark.slip for mark in self.marks if mark.slip))
