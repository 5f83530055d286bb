"""The hidden list of what was written to a folder. It holds names and hashes, and is only asked about files found."""

import hashlib
import json
from pathlib import Path

import xxhash
from pydantic import TypeAdapter

MANIFEST = ".reportgen-files.json"

# A name -> the hash of its content -> its edition, which is a hash of the memo or note that it is a form of.
# A name has two hashes only while it is being replaced, and none once it is known to have been edited.
Manifest = dict[str, dict[str, str]]


def read_manifest(out: Path) -> Manifest:
    """A damaged list is no list."""
    try:
        return TypeAdapter(Manifest).validate_json((out / MANIFEST).read_bytes())
    except OSError, ValueError:
        return {}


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
