"""How often grading passes a right student, catches and names each slip, and how long a class takes.

    python -m benchmarks.grading [--time-only]

The students are tests/course/student.py, which shares no code with reportgen. Seeds count up from 0.
"""

import argparse
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.publish import publish, table, without_targets
from benchmarks.sentences import rates
from reportgen.course.assignment import load_assignment
from reportgen.grading import notebook
from reportgen.grading.answers import find_answers
from reportgen.grading.grader import grade_submission
from reportgen.grading.reference import Reference, load_reference
from reportgen.grading.results import Graded
from reportgen.grading.submissions import find_submissions
from reportgen.grading.written import mark_answers
from tests.course import notebooks, student
from tests.course.settings import build_reference, complaints, made_up
from tests.course.student import HOMEWORK, LAB, SLIPS, Task
from tests.tasks import ROOT, SHARED

# Rows, classes and tasks. A reference's own Monte Carlo error is the same for a whole class, so there are many.
MADE_UP = ((6430, 113, 4), (1200, 70, 12))
SENTENCE_TARGETS = {
    "true ones contradicted": "1% or less",
    "false ones confirmed": "2% or less",
    "false ones contradicted": "70% or more",
}
# Right submissions graded for each made-up task, and for the real one.
STUDENTS, REAL_STUDENTS = 25, 100
# The students in the class that is timed, and how often it is timed.
CLASS_SIZE, TIMINGS = 40, 3
WEEK_4 = load_assignment("week4")


def settings(root: Path) -> Iterator[tuple[str, Task, Path, int]]:
    for rows, classes, tasks in MADE_UP:
        for seed in range(tasks):
            (folder := root / f"{rows}-{seed}").mkdir()
            task, spec = made_up(folder, rows, classes, seed)
            yield f"{tasks} made-up tasks of {rows:,} rows", task, build_reference(folder, spec), STUDENTS
    if (SHARED / "cfpb").is_dir():
        task, spec = complaints(SHARED / "cfpb")
        yield "5,000 real complaints", task, build_reference(root, spec), REAL_STUDENTS


def grade(reference: Reference, folder: Path, homework: dict, lab: dict) -> Graded:
    return grade_submission(
        reference, *find_submissions([student.hand_in(folder, {HOMEWORK: homework, LAB: lab})], WEEK_4)
    )


def confirmed(reference: Reference, written: list[str]) -> tuple[int, int]:
    answers = mark_answers(
        reference, find_answers(notebook.from_cells(notebooks.notebook(written)["cells"]), WEEK_4), []
    )
    numbers = [piece for answer in answers for piece in answer.numbers if "." in piece.text]
    return sum(piece.confirms is not None for piece in numbers), len(numbers)


def misquoted(written: list[str], rng: np.random.Generator) -> list[str]:
    """Return the answers with every decimal number off by 2 to 20 in its last digit."""

    def moved(number: re.Match[str]) -> str:
        decimals = len(number[1])
        return f"{float(number[0]) + rng.choice([-1, 1]) * rng.integers(2, 21) * 10.0**-decimals:.{decimals}f}"

    return [re.sub(r"-?\d+\.(\d+)", moved, text) for text in written]


def time_class(root: Path) -> dict[str, str]:
    task, spec = made_up(root, *MADE_UP[0][:2])
    reference, folder = build_reference(root, spec), root / "class"
    homework, lab = student.homework(task), student.lab(task)
    exported = notebooks.exported(
        notebooks.notebook(
            [" ".join([answer] * 6) for answer in student.answers(homework, lab)], notebooks.printed(homework, lab)
        ),
        bulk=40,
    )
    for number in range(CLASS_SIZE):
        student.hand_in(folder / f"student {number}", {"homework.html": exported})
    walls, cpus = [], []
    for run in range(TIMINGS):
        command = [sys.executable, "-m", "reportgen", "grade", reference, folder, "--out", f"{folder}-{run}"]
        cold = os.environ | {"REPORTGEN_CACHE": f"{folder}-cache-{run}"}
        start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True, env=cold)
        walls.append(time.perf_counter() - start)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return {
        "measure": f"{CLASS_SIZE} submissions, each with a {len(exported) / 1e6:.1f} MB notebook",
        "target": "under 10 s",
        "result": f"{statistics.median(walls):.1f} s ({min(walls):.1f} to {max(walls):.1f}); "
        f"{statistics.median(cpus):.1f} s of CPU",
    }


def accuracy_rows(root: Path) -> Iterator[dict[str, str]]:
    hits: Counter[tuple[str, str]] = Counter()
    trials: Counter[tuple[str, str]] = Counter()

    def count(measure: str, target: str, successes: int, out_of: int = 1) -> None:
        hits[measure, target] += successes
        trials[measure, target] += out_of

    # The reference's bootstrap has seed 49, and a student with that seed would match it exactly.
    seeds, rng = (seed for seed in range(10**6) if seed != 49), np.random.default_rng(0)
    for title, task, built, students in settings(root):
        reference, homework, lab = load_reference(built, WEEK_4), student.homework(task), student.lab(task)
        rounded = task.in_half_precision()
        fp16_homework, fp16_lab = student.homework(rounded), student.lab(rounded)
        for _ in range(students):
            graded = grade(
                reference,
                root / "one",
                fp16_homework | {"bootstrap": student.bootstrap(rounded, next(seeds))},
                fp16_lab,
            )
            count(f"Right submissions that pass, in fp16: {title}", "99% or more", graded.outcome == "matches")
        for _ in range(students // 5):
            other = task.in_half_precision(rng)
            graded = grade(reference, root / "one", student.homework(other, next(seeds)), student.lab(other))
            count(
                "Right submissions that pass, with each logit also off by about 0.005", "", graded.outcome == "matches"
            )
        for slip in SLIPS:
            spoiled = student.homework(task, next(seeds), slip), student.lab(task, slip)
            graded = grade(reference, root / "one", *spoiled)
            count(f"Slip caught and named, with no other: `{slip}`", "all", graded.slips == [slip])
            if graded.slips != [slip]:
                print(f"{slip} on {built.parent.name}: {graded.outcome}, {graded.slips}", file=sys.stderr)
        written = student.answers(homework, lab)
        count("Written decimals confirmed: right ones", "", *confirmed(reference, written))
        for _ in range(20):
            count("Written decimals confirmed: wrong ones", "", *confirmed(reference, misquoted(written, rng)))
    for name in ("held_out", "tuning"):
        for measure, rate in rates(load_reference(ROOT / "out/reference/course", WEEK_4), name).items():
            count(f"Sentences of {name}.csv: {measure}", SENTENCE_TARGETS.get(measure, ""), *rate)
    for key in sorted(trials, key=lambda key: key[0].partition(":")[0]):
        share = hits[key] / trials[key]
        yield {"measure": key[0], "target": key[1], "result": f"{hits[key]:,} of {trials[key]:,} ({share:.1%})"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time-only", action="store_true")
    time_only = parser.parse_args().time_only
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        rows += () if time_only else accuracy_rows(Path(scratch))
    with tempfile.TemporaryDirectory() as scratch:
        rows.append(time_class(Path(scratch)))
    print(table(rows))
    if not time_only and SHARED.is_dir():
        publish("grading.md", "grading", table(without_targets(rows)))


if __name__ == "__main__":
    main()
