"""Read a folder or a zip into a tree of documents. A zip is read in memory, within limits, and never unpacked."""

import io
import os
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from reportgen.course.assignment import Assignment
from reportgen.grading.documents import MOST_BYTES, Document, read_document, unreadable
from reportgen.render.text import printable

MOST_ENTRIES, MOST_UNPACKED = 20_000, 4_000_000_000
_MOST_FOLDERS = 20
_HIDDEN = (".", "__MACOSX")
# Python unpacks the other methods with no limit on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGED = (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Folder:
    name: str
    files: list[Document] = field(default_factory=list)
    folders: list[Folder] = field(default_factory=list)

    @property
    def documents(self) -> list[Document]:
        return self.files + [document for folder in self.folders for document in folder.documents]

    def add(self, entry: Folder | Document) -> None:
        if isinstance(entry, Folder):
            self.folders.append(entry)
        else:
            self.files.append(entry)

    def inner(self, name: str) -> Folder:
        if not (found := next((each for each in self.folders if each.name == name), None)):
            self.folders.append(found := Folder(name))
        return found


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a link to itself."""
    return Path(os.path.realpath(path))


def read_path(path: Path, assignment: Assignment, skip: Collection[Path] = ()) -> Folder | Document:
    """`skip` are passed over where they lie inside a folder."""
    try:
        if path.is_dir():
            # A link back to a folder above would never end.
            folder, skip = Folder(printable(path.name)), {*skip, real(path)}
            for each in sorted(path.iterdir()):
                if not each.name.startswith(_HIDDEN) and real(each) not in skip:
                    folder.add(read_path(each, assignment, skip))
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
    """The limits hold for a zip together with the students' zips inside it."""

    assignment: Assignment
    entries: int = 0
    unpacked: int = 0

    def read(self, name: str, source: Path | IO[bytes], *, nested: bool) -> Folder | Document:
        try:
            archive = zipfile.ZipFile(source)
        except _DAMAGED:
            return unreadable(name, "bad_zip")
        with archive:
            entries = self.entries + len(archive.infolist())
            unpacked = self.unpacked + sum(
                each.file_size for each in archive.infolist() if each.file_size <= MOST_BYTES
            )
            if entries > MOST_ENTRIES or unpacked > MOST_UNPACKED:
                return unreadable(name, "zip_too_large")
            self.entries, self.unpacked = entries, unpacked
            root = Folder(printable(PurePosixPath(name).stem))
            for entry in sorted(archive.infolist(), key=lambda each: each.filename):
                parts = [part for part in entry.filename.replace("\\", "/").split("/") if part not in ("", ".", "..")]
                if parts and not any(part.startswith(_HIDDEN) for part in parts):
                    folder = root
                    for part in parts[: len(parts) - (not entry.is_dir())][:_MOST_FOLDERS]:
                        folder = folder.inner(printable(part))
                    if not entry.is_dir():
                        folder.add(self._entry(archive, entry, parts[-1], nested))
        return root

    def _entry(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str, nested: bool) -> Folder | Document:
        is_zip = name.lower().endswith(".zip")
        if entry.compress_type not in _METHODS or (is_zip and nested):
            return unreadable(name, "bad_zip")
        try:
            if not is_zip:
                return read_document(name, entry.file_size, partial(archive.open, entry), self.assignment)
            if entry.file_size > MOST_BYTES:
                return unreadable(name, "too_large")
            with archive.open(entry) as file:
                return self.read(name, io.BytesIO(file.read(MOST_BYTES)), nested=True)
        except _DAMAGED:
            return unreadable(name, "bad_zip")
