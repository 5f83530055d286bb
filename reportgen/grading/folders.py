"""Read a folder or a zip into a tree of documents. A zip is read in memory, within limits, and never unpacked."""

import io
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO

from reportgen.course.assignment import Assignment
from reportgen.grading.documents import MAX_BYTES, ParsedDocument, read_document, unreadable
from reportgen.render.text import printable

# Limits on a zip's number of entries and its unpacked bytes, against zip bombs.
MAX_ENTRIES, MAX_UNPACKED = 20_000, 4_000_000_000
# Folders in a zip that lie deeper than this are flattened.
_MAX_DEPTH = 20
# How many students' folders may be dropped to bring a zip within its limits, before the whole zip is refused.
_MAX_DROPPED = 20
_HIDDEN = (".", "__MACOSX")
# Installed packages, which some students hand in with their work.
_PACKAGES = ("site-packages", "node_modules", "__pycache__", "conda-meta")
# Python unpacks the other methods with no limit on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGED = (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)

# The parts of an entry's path, and the entry.
_Entry = tuple[tuple[str, ...], zipfile.ZipInfo]


@dataclass(frozen=True)
class DocumentTree:
    name: str
    files: list[ParsedDocument] = field(default_factory=list)
    folders: list[DocumentTree] = field(default_factory=list)

    @property
    def documents(self) -> list[ParsedDocument]:
        return self.files + [document for folder in self.folders for document in folder.documents]

    def add(self, entry: DocumentTree | ParsedDocument) -> None:
        if isinstance(entry, DocumentTree):
            self.folders.append(entry)
        else:
            self.files.append(entry)

    def inner(self, name: str) -> DocumentTree:
        """Return the subfolder of this name, adding it if there is none."""
        if not (child := next((folder for folder in self.folders if folder.name == name), None)):
            self.folders.append(child := DocumentTree(name))
        return child


def _is_passed_over(name: str) -> bool:
    return name.startswith(_HIDDEN) or name in _PACKAGES


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a link to itself."""
    return Path(os.path.realpath(path))


def read_path(path: Path, assignment: Assignment, skip: Collection[Path] = ()) -> DocumentTree | ParsedDocument:
    """Read a file, a zip or a folder. The paths in `skip` are ignored where they lie inside a folder."""
    try:
        if path.is_dir():
            # A link back to a folder above would never end.
            folder, skip = DocumentTree(printable(path.name)), {*skip, real(path)}
            for child in sorted(path.iterdir()):
                if not _is_passed_over(child.name) and real(child) not in skip:
                    folder.add(read_path(child, assignment, skip))
            return folder
        if not path.is_file():
            return unreadable(path.name, "cannot_open" if path.exists() else "not_found")
        if path.suffix.lower() == ".zip":
            return _Zip(assignment).read(path.name, path, nested=False)
        return read_document(path.name, path.stat().st_size, lambda: path.open("rb"), assignment)
    except OSError:
        return unreadable(path.name, "cannot_open")


@dataclass
class _Zip:
    """A reader of one zip and the zips inside it. The limit on entries is for each, and that on size for all."""

    assignment: Assignment
    unpacked: int = 0

    def read(self, name: str, source: Path | IO[bytes], *, nested: bool) -> DocumentTree | ParsedDocument:
        try:
            archive = zipfile.ZipFile(source)
        except _DAMAGED:
            return unreadable(name, "bad_zip")
        with archive:
            listed = sorted(archive.infolist(), key=lambda info: info.filename)
            entries = [
                (parts, info) for info in listed if (parts := _parts(info)) and not any(map(_is_passed_over, parts))
            ]
            too_large = self._too_large(entries)
            if () in too_large:
                return unreadable(name, "zip_too_large")
            entries = [
                (parts, info)
                for parts, info in entries
                if not any(parts[: len(prefix)] == prefix for prefix in too_large)
            ]
            self.unpacked += _size(entries)
            root = DocumentTree(printable(PurePosixPath(name).stem))
            for parts in too_large:
                _within(root, parts).add(unreadable(parts[-1], "zip_too_large"))
            for parts, entry in entries:
                folder = _within(root, parts if entry.is_dir() else parts[:-1])
                if not entry.is_dir():
                    folder.add(self._entry(archive, entry, parts[-1], nested))
        return root

    def _too_large(self, entries: Sequence[_Entry]) -> list[tuple[str, ...]]:
        """Return the students' folders to drop so that the rest fits the limits, or `[()]` to drop the whole zip."""

        def load(count: int, size: int) -> float:
            return max(count / MAX_ENTRIES, (self.unpacked + size) / MAX_UNPACKED)

        if load(count := len(entries), size := _size(entries)) <= 1:
            return []
        # The students' folders are where the paths first differ.
        levels = zip(*(parts for parts, entry in entries if not entry.is_dir()), strict=False)
        depth = 1 + len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        students: dict[tuple[str, ...], list[_Entry]] = defaultdict(list)
        for parts, entry in entries:
            if len(parts) > depth:
                students[parts[:depth]].append((parts, entry))
        dropped = []
        for student in sorted(students, key=lambda prefix: -load(len(students[prefix]), _size(students[prefix])))[
            :_MAX_DROPPED
        ]:
            dropped.append(student)
            if load(count := count - len(students[student]), size := size - _size(students[student])) <= 1:
                return dropped
        return [()]

    def _entry(
        self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str, nested: bool
    ) -> DocumentTree | ParsedDocument:
        is_zip = name.lower().endswith(".zip")
        if entry.compress_type not in _METHODS or (is_zip and nested):
            return unreadable(name, "bad_zip")
        try:
            if not is_zip:
                return read_document(name, entry.file_size, partial(archive.open, entry), self.assignment)
            if entry.file_size > MAX_BYTES:
                return unreadable(name, "too_large")
            with archive.open(entry) as file:
                return self.read(name, io.BytesIO(file.read(MAX_BYTES)), nested=True)
        except _DAMAGED:
            return unreadable(name, "bad_zip")


def _parts(entry: zipfile.ZipInfo) -> tuple[str, ...]:
    return tuple(part for part in entry.filename.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _size(entries: Sequence[_Entry]) -> int:
    return sum(entry.file_size for _, entry in entries if entry.file_size <= MAX_BYTES)


def _within(root: DocumentTree, parts: Sequence[str]) -> DocumentTree:
    return reduce(DocumentTree.inner, map(printable, parts[:_MAX_DEPTH]), root)
