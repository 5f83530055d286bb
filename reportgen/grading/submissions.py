"""Sort the files and folders that were named into one submission for each student."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from reportgen.grading.documents import Document, read_document
from reportgen.render.templating import printable

_COURSE_WORDS = re.compile(
    r"(?<![^\W_])(week[ _-]?0?4|ecbs5200|homework|hw4?|lab|results?|memo|notebook|predictions|out(put)?s?)(?![^\W_])",
    re.I,
)
# Canvas and Moodle put the student before the file's own name. Canvas's second number is the file's.
_EXPORTED = re.compile(r"(\D+?)_(?:LATE_)?(\d+)_(?:\d+_|assignsubmission_)")
# Someone who handed in only one of these still needs a row in the gradebook.
_HANDED_IN = (".json", ".ipynb", ".html", ".htm", ".pdf", ".zip", ".docx")


@dataclass(frozen=True)
class Submission:
    name: str
    documents: Sequence[Document]


@dataclass(frozen=True)
class _Folder:
    name: str
    files: list[Document]
    folders: list["_Folder"]

    @property
    def documents(self) -> list[Document]:
        return self.files + [document for folder in self.folders for document in folder.documents]


def find_submissions(paths: Sequence[Path], skip: Collection[Path] = ()) -> list[Submission]:
    """`skip` are passed over where they lie inside a folder. Every submission gets a name of its own."""
    found: list[tuple[str, Submission]] = []
    for path in dict.fromkeys(paths):
        where = _real(path)
        if path.is_dir():
            folder = _read_folder(where, {_real(each) for each in skip})
            found += [(where.parent.name if each.name == folder.name else where.name, each) for each in _split(folder)]
        else:
            found.append((where.parent.name, Submission(printable(path.name), [read_document(path)])))
    names = Counter(each.name.casefold() for _, each in found)
    taken: set[str] = set()
    submissions = []
    for parent, each in found:
        name = stem = printable(f"{parent}/{each.name}") if names[each.name.casefold()] > 1 else each.name
        copy = 1
        while name.casefold() in taken:
            name = f"{stem} ({(copy := copy + 1)})"
        taken.add(name.casefold())
        submissions.append(replace(each, name=name))
    return submissions


def owner(name: str) -> str:
    """What is left of a name without the course's own words.

    >>> owner("ann_lee_week4_lab_results"), owner("leeann_LATE_31_907_week4_homework"), owner("week4_homework (1)")
    ('ann_lee', 'leeann_31', '')
    """
    if exported := _EXPORTED.match(name):
        return "_".join(exported.groups())
    return _COURSE_WORDS.sub("", re.sub(r"\(\d+\)$", "", name)).strip(" ._-")


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a link to itself."""
    return Path(os.path.realpath(path))


def _read_folder(path: Path, skip: set[Path]) -> _Folder:
    # A link back to a folder above would never end.
    name, skip = printable(path.name), skip | {_real(path)}
    try:
        entries = sorted(each for each in path.iterdir() if not each.name.startswith((".", "__MACOSX")))
        folders = {each: each.is_dir() for each in entries if _real(each) not in skip}
    except OSError:
        return _Folder(name, [read_document(path)], [])
    return _Folder(
        name,
        [read_document(each) for each, is_folder in folders.items() if not is_folder],
        [_read_folder(each, skip) for each, is_folder in folders.items() if is_folder],
    )


def _split(folder: _Folder, prefix: str = "") -> Iterator[Submission]:
    """`prefix` is the way to this folder from the one that was named."""
    name = prefix.removesuffix("/") or folder.name
    if not _holds_several(folder, in_a_class=bool(prefix)):
        yield Submission(name, folder.documents)
        return
    for inner in folder.folders:
        if owner(inner.name) or _work(inner.documents):
            yield from _split(inner, f"{prefix}{inner.name}/")
    groups: dict[str, list[Document]] = {}
    for document in folder.files:
        if _work([document]) or document.file.name.lower().endswith(_HANDED_IN):
            groups.setdefault(_owner_of(document).casefold(), []).append(document)
    for group in groups.values():
        student = _owner_of(group[0])
        if _repeats(group):
            yield from (Submission(prefix + each.file.name, [each]) for each in _work(group))
        else:
            yield Submission(prefix + student if student else name, group)


def _holds_several(folder: _Folder, *, in_a_class: bool) -> bool:
    work = _work(folder.files)
    students = [inner for inner in folder.folders if owner(inner.name) and _work(inner.documents)]
    if _repeats(folder.documents) or len(students) > 1:
        return True
    if in_a_class:
        return False
    owners = {_owner_of(document).casefold() for document in work} - {""}
    if students:
        return bool(owners) or not work
    # With no kind of file repeated, different names are one student's renamed files unless something says otherwise.
    return len(owners) > 1 and any(
        each.file.problem or _EXPORTED.match(each.file.name) or "week4" in each.file.name.casefold()
        for each in work
        if _owner_of(each)
    )


def _owner_of(document: Document) -> str:
    return owner(PurePath(document.file.name).stem)


def _work(documents: Sequence[Document]) -> list[Document]:
    return [document for document in documents if document.file.kind != "other"]


def _repeats(documents: Sequence[Document]) -> bool:
    kinds = [document.file.kind for document in _work(documents) if not document.file.problem]
    return len(set(kinds)) < len(kinds)
