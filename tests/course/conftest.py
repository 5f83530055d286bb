import csv
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import pytest

from reportgen.course.assignment import load_assignment
from reportgen.grading.grader import grade_submission
from reportgen.grading.reference import load_reference
from reportgen.grading.submissions import find_submissions
from tests.course import student
from tests.course.settings import build_reference, made_up
from tests.tasks import run

WEEK_4 = load_assignment("week4")


@dataclass
class Course:
    folder: Path
    task: student.Task
    spec: dict
    reference: Path
    homework: dict
    lab: dict


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    task, spec = made_up(folder, flawed=True)
    return Course(folder, task, spec, build_reference(folder, spec), student.homework(task), student.lab(task))


@pytest.fixture
def work(course):
    """Return a copy of a right homework file, for a test to put mistakes in."""
    return deepcopy(course.homework)


@pytest.fixture
def mark(course, tmp_path):
    """Grade one file, without writing the pages."""

    def mark(content, reference=course.reference, name="upload.json"):
        (submission,) = find_submissions([student.hand_in(tmp_path, {name: content}) / name], WEEK_4)
        return grade_submission(load_reference(reference, WEEK_4), submission)

    return mark


@pytest.fixture
def grade(course, tmp_path):
    """Run the command. Gives its result and the gradebook's rows by name."""

    def grade(*submissions, reference=course.reference):
        result = run("grade", reference, *submissions, "--out", tmp_path / "graded")
        with (tmp_path / "graded" / "gradebook.csv").open(encoding="utf-8-sig", newline="") as file:
            return result, {row["submission"]: row for row in csv.DictReader(file)}

    return grade
