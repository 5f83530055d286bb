"""The names under which the commands write. No file by another name is ever replaced or removed."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

import xxhash

# The files that one command writes.
Family = Literal["memo", "monitor", "diagnosis", "grading", "apply", "settle"]

EXPORT = "disagreements.csv"
# The values of the export's `why` column for rows that the build chose, as opposed to rows that somebody annotated.
EXPORTED_FOR = ("models differ", "likely label error")
HOMEWORK, LAB = "week4_homework_results.json", "week4_lab_results.json"
# What only a build can write: memo.json is not enough to make these again.
BUILT = ("predictions/*.npy", EXPORT, HOMEWORK, LAB)
# A policy may be deployed, so only its successor removes it.
POLICY = ("policy/policy.json", "policy/words.json", "policy/word-weights.npy")
# What a build writes when it is asked to, and leaves while the memo stays the same.
ASKED = (*POLICY, "rows.csv")
FAMILIES: dict[Family, tuple[str, ...]] = {
    "memo": ("memo.html", "memo.pdf", "memo.json", "memo.md", "tables/*.csv", "charts/*.svg", *BUILT, *ASKED),
    "settle": ("settle.html", "settle.pdf", "settle.json"),
    "apply": ("answers.csv",),
    "monitor": ("monitor.html", "monitor.pdf", "monitor.json"),
    "diagnosis": ("diagnosis.html", "diagnosis.json"),
    "grading": ("gradebook.csv", "answer-key.html", "feedback/*.html"),
}
# File systems allow 255 bytes in a name, and a suffix must fit too.
_MAX_NAME_BYTES = 120
# Windows keeps these names for devices.
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)


def file_name(name: str) -> str:
    """Turn a user's name into a safe file name. One that had to change gets a hash as suffix, to keep it unique.

    >>> file_name("encoder v2.1"), file_name("../x")  # doctest: +ELLIPSIS
    ('encoder v2.1', 'x-...')
    """
    safe = re.sub(r"[^\w .+()-]", "_", name).strip(" .-").encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    if safe == name and not _RESERVED.fullmatch(name):
        return name
    return f"{safe.replace('.', '_')}-{xxhash.xxh32_hexdigest(name.encode(errors='surrogatepass'))}".lstrip(" _-")


def predictions_file(model: str) -> str:
    return f"predictions/{file_name(model)}.npy"


def present(out: Path, patterns: tuple[str, ...]) -> list[str]:
    """Return the regular files of the folder that match the patterns and are not reached through a link."""
    names = (path.relative_to(out).as_posix() for pattern in patterns for path in sorted(out.glob(pattern)))
    return [name for name in names if not link_on_the_way(out, name) and (out / name).is_file()]


def all_present(out: Path) -> list[str]:
    """Return the files of the folder that any command could have written."""
    return [name for patterns in FAMILIES.values() for name in present(out, patterns)]


def link_on_the_way(out: Path, name: str) -> Path | None:
    """Return the file or its subfolder if it is a symbolic link. Nothing is written or removed through one."""
    path = out / name
    return next((step for step in (path.parent, path) if step != out and step.is_symlink()), None)


def is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False
