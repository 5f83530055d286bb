"""Sort the files and folders that were named into one submission for each student."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from reportgen.course.assignment import Assignment
from reportgen.grading.documents import ParsedDocument
from reportgen.grading.folders import DocumentTree, read_path, real
from reportgen.render.text import printable

_COURSE_WORDS = re.compile(
    r"(?<![^\W_])(week[ _-]?\d+|ecbs5200|homework|hw\d*|lab|results?|memo|notebook|predictions|out(put)?s?)(?![^\W_])",
    re.I,
)
# Canvas, Moodle and Blackboard put the student before the file's own name. Canvas's second number is the file's.
# Where marking is anonymous, Canvas has a code of five characters for the student.
# Blackboard begins with the assignment's title, and both that and a user name may contain a `_`.
_EXPORTED = re.compile(
    r"(?:LATE_)?(anon)_(?:LATE_)?([^\W_]{5})_\d+_"
    r"|(\D+?|(?!(?i:week|hw|lab)\d)[^_]+?)_(?:LATE_)?(\d+)_(?:\d+_|assignsubmission_)"
    r"|[^_]+(?:_(?i:\d\d?|week\d*|homework|hw\d*|lab\d*|assignment|project|report))*_(.+?)_attempt_\d{4}-"
)
_WEEK = re.compile(r"week\d", re.I)
# Someone who handed in only one of these still needs a row in the gradebook.
_HANDED_IN = (".json", ".ipynb", ".html", ".htm", ".pdf", ".zip", ".docx", ".py", ".r", ".rmd", ".qmd")


@dataclass(frozen=True)
class Origin:
    """The file or folder that was named as one submission, and a hash of its content."""

    path: Path
    content: str


@dataclass(frozen=True)
class Submission:
    """One student's files. `other_names` are the names that it could have had in a run with fewer or more files."""

    name: str
    documents: Sequence[ParsedDocument]
    origin: Origin | None = None
    other_names: Sequence[str] = ()


def find_submissions(paths: Sequence[Path], assignment: Assignment, skip: Collection[Path] = ()) -> list[Submission]:
    """Return the submissions under unique names. The paths in `skip` are ignored where they lie inside a folder."""
    located: list[tuple[str, Submission]] = []
    for path in dict.fromkeys(paths):
        where = real(path)
        read = read_path(where if path.is_dir() else path, assignment, {real(skipped) for skipped in skip})
        if isinstance(read, ParsedDocument):
            located.append((where.parent.name, Submission(printable(path.name), [read], _origin(where, [read]))))
            continue
        # Zipping a class's folder wraps it in one more.
        while not read.files and len(read.folders) == 1 and _has_several_students(read.folders[0], in_a_class=True):
            read = read.folders[0]
        for submission in _split(read):
            is_whole = submission.name == read.name
            origin = _origin(where, submission.documents) if is_whole else None
            located.append((where.parent.name if is_whole else where.name, replace(submission, origin=origin)))
    names = Counter(submission.name.casefold() for _, submission in located)
    taken: set[str] = set()
    submissions = []
    for parent, submission in located:
        name = stem = (
            printable(f"{parent}/{submission.name}") if names[submission.name.casefold()] > 1 else submission.name
        )
        copy = 1
        while name.casefold() in taken:
            name = f"{stem} ({(copy := copy + 1)})"
        taken.add(name.casefold())
        others = [*submission.other_names, printable(f"{parent}/{submission.name}")]
        submissions.append(replace(submission, name=name, other_names=others))
    return submissions


def _origin(path: Path, documents: Sequence[ParsedDocument]) -> Origin:
    return Origin(path, "".join(sorted(document.digest for document in documents)))


def owner(name: str) -> str:
    """Return the student's part of a file name, without the course's words or a platform's additions.

    >>> owner("ann_lee_week4_lab_results"), owner("leeann_LATE_31_907_week4_homework"), owner("week4_homework (1)")
    ('ann_lee', 'leeann_31', '')
    """
    if exported := _EXPORTED.match(name):
        return "_".join(filter(None, exported.groups()))
    return _COURSE_WORDS.sub("", re.sub(r"\(\d+\)$", "", name)).strip(" ._-")


def _by_student(folder: DocumentTree) -> DocumentTree:
    """Gather each student's files in one folder. A platform may give them several, or leave a zip beside the rest."""
    gathered = DocumentTree(folder.name)
    for inner in folder.folders:
        student = gathered.inner(owner(inner.name) if _EXPORTED.match(inner.name) else inner.name)
        student.files.extend(inner.files)
        student.folders.extend(inner.folders)
    students = {inner.name: inner for inner in gathered.folders}
    for document in folder.files:
        home = students.get(_owner_of(document)) if _EXPORTED.match(document.file.name) else None
        (home or gathered).add(document)
    return gathered


def _split(folder: DocumentTree, prefix: str = "") -> Iterator[Submission]:
    """Yield the submissions in a folder. `prefix` is its path from the folder that was named."""
    name = prefix.removesuffix("/") or folder.name
    if not _has_several_students(folder, in_a_class=bool(prefix)):
        yield Submission(name, folder.documents)
        return
    folder = _by_student(folder)
    for inner in folder.folders:
        if owner(inner.name) or _work(inner.documents):
            yield from _split(inner, f"{prefix}{inner.name}/")
    groups: dict[str, list[ParsedDocument]] = {}
    for document in folder.files:
        filename = document.file.name
        if _work([document]) or filename.lower().endswith(_HANDED_IN) or _EXPORTED.match(filename):
            groups.setdefault(_owner_of(document).casefold(), []).append(document)
    for group in groups.values():
        student = _owner_of(group[0])
        if _repeats(group):
            others = [prefix + student] if student else []
            yield from (
                Submission(prefix + attempt.file.name, [attempt], other_names=others) for attempt in _work(group)
            )
        else:
            yield Submission(prefix + student if student else name, group)


def _has_several_students(folder: DocumentTree, *, in_a_class: bool) -> bool:
    work = _work(folder.files)
    students = [inner for inner in folder.folders if owner(inner.name) and _work(inner.documents)]
    if _repeats(folder.documents) or len(students) > 1:
        return True
    if in_a_class:
        return False
    if any(map(_EXPORTED.match, [inner.name for inner in folder.folders] + [file.file.name for file in folder.files])):
        return True
    owners = {_owner_of(document).casefold() for document in work} - {""}
    if students:
        return bool(owners) or not work
    # With no kind of file repeated, different names are one student's renamed files unless something says otherwise.
    named = [document for document in work if _owner_of(document)]
    texts = {
        str([paragraph.text for answer in document.answers.values() for paragraph in answer])
        for document in named
        if document.is_notebook
    }
    return len(owners) > 1 and (
        len(texts) > 1
        or any(
            not document.file.was_read or _EXPORTED.match(document.file.name) or _WEEK.search(document.file.name)
            for document in named
        )
    )


def _owner_of(document: ParsedDocument) -> str:
    return owner(PurePath(document.file.name).stem)


def _work(documents: Sequence[ParsedDocument]) -> list[ParsedDocument]:
    return [document for document in documents if document.file.kind != "other"]


def _repeats(documents: Sequence[ParsedDocument]) -> bool:
    """Whether two documents are of the same kind, which suggests two students or two attempts."""
    kinds = [(document.file.kind, document.file.contains) for document in documents if document.file.was_read]
    return len(set(kinds)) < len(kinds)
