"""The hidden list of what was written to a folder. It holds names and hashes, and is only asked about files found."""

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
from reportgen.output.names import FAMILIES, is_same, present

MANIFEST = ".reportgen-files.json"

# A name -> the hash of its content -> its edition, which is a hash of the memo or note that it is a form of.
# A name has two hashes only while it is being replaced, and none once it is known to have been edited.
Manifest = dict[str, dict[str, str]]
# The edition of a file that was there before the manifest. It is copied before it is replaced, and never removed.
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Listing:
    """One look at a folder's manifest. It `is_new` where the folder had none."""

    out: Path
    files: Manifest
    is_new: bool = False

    @classmethod
    def of(cls, out: Path) -> Self:
        """A damaged manifest is none. Without one, a folder whose memo.json loads is an earlier run's."""
        with suppress(OSError, ValueError):
            return cls(out, TypeAdapter(Manifest).validate_json((out / MANIFEST).read_bytes()))
        with suppress(InputError):
            MemoData.load(out / "memo.json")
            names = (name for patterns in FAMILIES.values() for name in present(out, patterns))
            return cls(out, {name: {digest(out / name, name): UNKNOWN} for name in names}, is_new=True)
        return cls(out, {}, is_new=True)

    def lists(self, name: str) -> bool:
        return self._spelling(name) is not None

    def edition(self, name: str) -> str | None:
        """None where the file is not listed, or has been edited."""
        listed = self._spelling(name)
        return None if listed is None else self.files[listed].get(digest(self.out / name, name))

    def _spelling(self, name: str) -> str | None:
        """Where the disk ignores case, a file can be asked for under another spelling than it was listed with."""
        alike = (file for file in self.files if file.casefold() == name.casefold())
        spellings = (spelling for spelling in alike if is_same(self.out / spelling, self.out / name))
        return name if name in self.files else next(spellings, None)


def manifest_text(manifest: Manifest) -> str:
    return json.dumps(manifest, indent=1, sort_keys=True) + "\n"


def digest(path: Path, name: str) -> str:
    """Git changes the line ends of text on Windows, which is nobody's edit."""
    if name.endswith((".npy", ".pdf")):
        with path.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    return xxhash.xxh3_128_hexdigest(path.read_bytes().replace(b"\r\n", b"\n"))


def edition_of(subject: str) -> str:
    return xxhash.xxh3_64_hexdigest(subject.encode())
