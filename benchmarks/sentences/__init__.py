"""Model-written, model-labelled sentences on the model answer's figures, by writers that never saw the rules.

The rules were tuned on tuning.csv. held_out.csv is for reporting alone.
"""

import csv
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from reportgen.grading.notebook import Paragraph
from reportgen.grading.reference import Reference
from reportgen.grading.written import mark_answers


class Rate(NamedTuple):
    count: int
    out_of: int

    @property
    def share(self) -> float:
        return self.count / self.out_of


def status(reference: Reference, section: int, sentence: str) -> str:
    answer = mark_answers(reference, {section: [Paragraph(sentence)]}, [])[section - 1]
    statuses = {statement.status for statement in answer.statements}
    return next(status for status in ("contradicted", "confirmed", "unchecked") if status in statuses)


def rates(reference: Reference, name: str) -> dict[str, Rate]:
    with Path(__file__).with_name(f"{name}.csv").open(encoding="utf-8", newline="") as file:
        rows = [(row["true"], status(reference, int(row["section"]), row["sentence"])) for row in csv.DictReader(file)]
    counts, sizes = Counter(rows), Counter(true for true, _ in rows)
    return {
        f"{kind} ones {outcome}": Rate(counts[true, outcome], sizes[true])
        for true, kind in (("1", "true"), ("0", "false"))
        for outcome in ("contradicted", "confirmed")
    }
