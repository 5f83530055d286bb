"""The manifest: a hidden list of the names and hashes of the files that were written to a folder.

It is only consulted about files that are found there, so it cannot point to any other.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import xxhash
from pydantic import TypeAdapter

from reportgen.errors import InputError
from reportgen.memo import MemoData
from reportgen.output.names import all_present, is_same

MANIFEST = ".reportgen-files.json"

# A name -> the hash of its content -> its edition, which is a hash of the memo or note that it is a form of.
# A name has two hashes only while it is being replaced, and none once it is known to have been edited.
Manifest = dict[str, dict[str, str]]
# The edition of a file that was there before the manifest. It is copied before it is replaced, and never removed.
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Listing:
    """A folder's manifest as it was read. `is_new` is true if the folder had none."""

    out: Path
    files: Manifest
    is_new: bool = False

    @classmethod
    def of(cls, out: Path) -> Self:
        """Read the manifest.

        If it is missing or damaged, a memo.json that loads marks the files as an earlier run's.
        """
        with suppress(OSError, ValueError):
            return cls(out, TypeAdapter(Manifest).validate_json((out / MANIFEST).read_bytes()))
        with suppress(InputError):
            MemoData.load(out / "memo.json")
            return cls(out, {name: {digest(out / name, name): UNKNOWN} for name in all_present(out)}, is_new=True)
        return cls(out, {}, is_new=True)

    def lists(self, name: str) -> bool:
        return self._spelling(name) is not None

    def edition(self, name: str) -> str | None:
        """Return the file's edition, or None if it is not listed or has been edited."""
        listed = self._spelling(name)
        return None if listed is None else self.files[listed].get(digest(self.out / name, name))

    def _spelling(self, name: str) -> str | None:
        """Return the name under which the file is listed. On a case-insensitive disk that may differ in case."""
        alike = (file for file in self.files if file.casefold() == name.casefold())
        spellings = (spelling for spelling in alike if is_same(self.out / spelling, self.out / name))
        return name if name in self.files else next(spellings, None)


def manifest_text(manifest: Manifest) -> str:
    return json.dumps(manifest, indent=1, sort_keys=True) + "\n"


def digest(path: Path, name: str) -> str:
    """Hash a file. Text is hashed with Unix line ends, since Git changes them on Windows and that is not an edit."""
    if name.endswith((".npy", ".pdf")):
        with path.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    return xxhash.xxh3_128_hexdigest(path.read_bytes().replace(b"\r\n", b"\n"))


def edition_of(subject: str) -> str:
    return xxhash.xxh3_64_hexdigest(subject.encode())
