"""Write to an output folder: replace and remove what its manifest lists as unedited, and nothing else."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from reportgen.errors import InputError
from reportgen.output.manifest import MANIFEST, UNKNOWN, Listing, Manifest, digest, edition_of, manifest_text
from reportgen.output.names import (
    ASKED,
    BUILT,
    EXPORT,
    EXPORTED_FOR,
    FAMILIES,
    POLICY,
    Family,
    all_present,
    is_same,
    link_on_the_way,
    present,
)
from reportgen.output.sheet import Sheet
from reportgen.output.swap import LOCK, Content, SavedMeanwhile, content_of, locked, require_writable, stage, swap

log = logging.getLogger("reportgen")

# A function carries over what people typed into the file that it replaces. It is called at the last moment.
Files = Mapping[str, Content | Callable[[], Content]]
# The edition of a file that some spec has read, and that is therefore never out of date.
_READ = "input"
# A write starts again if somebody saves a sheet in the middle of it.
_WRITE_ATTEMPTS = 3


@dataclass(frozen=True)
class Folder:
    """The output folder of one command, which touches only the files of its `family`.

    `inputs` are the files and folders that the command reads. They are never overwritten.
    """

    path: Path
    family: Family
    inputs: Collection[Path] = ()

    def require(self, names: Collection[str], *, merged: Collection[str] = ()) -> None:
        """Raise now, before inference, if `write` would refuse these names.

        `merged` are the names whose content will be a function that carries over the user's edits.
        """
        try:
            self._replaced(Listing.of(self.path), names, merged)
        except InputError, OSError:
            # Looking first without the lock leaves no trace, but can catch another run halfway.
            if not (self.path / LOCK).exists():
                self._replaced(Listing.of(self.path), names, merged)
            with locked(self.path):
                self._replaced(Listing.of(self.path), names, merged)
        require_writable(self.path)

    def write(self, files: Files, subject: str = "", *, built: bool = False, keep: Collection[str] = ()) -> list[Path]:
        """Write the files in order, remove the family's stale ones, and return the paths written.

        `subject` is the memo or note, as JSON, that the files were made from; earlier files made from the same one
        stay. With no subject, all other files of the family are stale, except those in `keep`. `built` says that
        `files` include everything that only a build can write.
        """
        with locked(self.path) as staging:
            for _ in range(_WRITE_ATTEMPTS):
                with suppress(SavedMeanwhile):
                    self._write(staging, files, subject, built, keep)
                    return [self.path / name for name in files]
        raise InputError(f"A sheet in {self.path} is saved again and again. Nothing was changed. Close it, and retry.")

    def _write(self, staging: Path, files: Files, subject: str, built: bool, keep: Collection[str]) -> None:
        out, edition, listing = self.path, edition_of(subject), Listing.of(self.path)
        merged = {name: content_of(out / name) for name, content in files.items() if callable(content)}
        replaced = self._replaced(listing, files, merged)
        staged = {name: stage(staging, content() if callable(content) else content) for name, content in files.items()}
        hashes = {name: digest(path, name) for name, path in staged.items()}
        unknown = (name for name, file_edition in replaced.items() if file_edition == UNKNOWN)
        copies = {name: self._copy_name(name) for name in unknown if digest(out / name, name) != hashes[name]}
        known, stale, staying = self._others(listing, replaced, edition if subject else None, built, keep)
        after = {name: editions for name, editions in known.items() if name not in stale and name not in replaced}
        after |= {name: {hashed: edition} for name, hashed in hashes.items()}
        # A run that is killed halfway leaves files of both editions, and the next run must know them all.
        during = {name: known.get(name, {}) | after.get(name, {}) for name in known | after}
        steps = [
            (MANIFEST, stage(staging, manifest_text(during))),
            *((copy, stage(staging, (out / name).read_bytes())) for name, copy in copies.items()),
            *((name, None) for name in stale),
            *staged.items(),
            (MANIFEST, stage(staging, manifest_text(after))),
        ]
        swap(out, staging, steps, merged)
        if stale:
            log.info("Removed from %s, as out of date: %s", out, ", ".join(stale))
        if copies:
            log.warning(
                "%s had no list of its files, so those that were replaced are kept as %s.",
                out,
                ", ".join(copies.values()),
            )
        left = [name for name in present(out, FAMILIES[self.family]) if name in known and name not in replaced]
        if listing.is_new and left and not self.reads("memo.json"):
            log.warning("These files in %s are from an earlier run, and are not updated: %s", out, ", ".join(left))
        for name, reason in staying.items():
            log.warning("%s is from an earlier run and is not updated. It stays because %s.", out / name, reason)

    def reads(self, name: str) -> bool:
        """Whether the named file is an input or lies in an input folder, under any link or spelling."""
        path = self.path / name
        places = {path, path.parent} - {self.path}
        return any(is_same(place, source) for place in places for source in self.inputs)

    def _replaced(self, listing: Listing, names: Iterable[str], merged: Collection[str]) -> dict[str, str | None]:
        """Return the edition of each file that would be replaced. Raises InputError if one may not be."""
        editions: dict[str, str | None] = {}
        for name in names:
            path, problem = self.path / name, None
            try:
                if link := link_on_the_way(self.path, name):
                    path, problem = link, "is a link, and nothing is written through one"
                elif path.parent != self.path and path.parent.is_file():
                    path, problem = path.parent, "is a file where a folder must go"
                elif self.reads(name):
                    problem = "is an input of this run, and would be overwritten"
                elif path.exists() and not path.is_file():
                    problem = "is a folder"
                elif path.exists() and name in merged:
                    editions[name] = None
                elif path.exists():
                    editions[name] = listing.edition(name)
                    if not listing.lists(name):
                        problem = "was not written by reportgen, and would be overwritten"
                    elif editions[name] is None:
                        problem = "has been edited since reportgen wrote it, and would be overwritten"
            except OSError as error:
                problem = f"cannot be read ({error.strerror or error}); another program may have it open"
            if problem:
                raise InputError(f"{path} {problem}. No output was changed. Move it, or choose another --out.")
        return editions

    def _others(
        self, listing: Listing, replaced: Collection[str], edition: str | None, built: bool, keep: Collection[str]
    ) -> tuple[Manifest, list[str], dict[str, str]]:
        """Return the manifest's entries for the files present, the stale files, and why other old ones stay."""
        out, only_built = self.path, present(self.path, BUILT)
        known = {name: listing.files[name] for name in all_present(out) if name in listing.files}
        # What was built with the memo.json that is being rendered belongs to it, even after an edit of its title.
        source = set(known.get("memo.json", {}).values()) if self.reads("memo.json") else set()
        stale, staying = [], {}
        for name in (file for file in present(out, FAMILIES[self.family]) if file not in (*replaced, *keep)):
            if any(is_same(out / name, out / other) for other in replaced if other.casefold() == name.casefold()):
                known.pop(name, None)
                continue
            file_edition = None
            with suppress(OSError):
                file_edition = listing.edition(name)
            is_current = (
                not built and file_edition in {edition, *source} if name in only_built else file_edition == edition
            )
            if (file_edition and is_current) or (name in ASKED and file_edition in source) or file_edition == _READ:
                continue
            if name in POLICY and POLICY[0] not in replaced:
                if name == POLICY[0]:
                    staying[name] = "it may be deployed. It is not this memo's policy: `--format policy` writes that"
            elif name not in known:
                continue
            elif self.reads(name):
                if built:
                    staying[name], known[name] = (
                        "the spec reads it",
                        dict.fromkeys(known[name], _READ if file_edition else ""),
                    )
            elif file_edition == UNKNOWN:
                continue
            elif file_edition is None or (name == EXPORT and _has_user_edits(out / name)):
                staying[name] = "it holds edits"
            else:
                stale.append(name)
        return known, stale, staying

    def _copy_name(self, name: str) -> str:
        copy = f"{name}.earlier"
        while (self.path / copy).exists() or (self.path / copy).is_symlink():
            copy += "~"
        return copy


def _has_user_edits(export: Path) -> bool:
    """Whether the export has anything typed: above the header, in or right of `tag`, or in a line kept for a note."""
    sheet = Sheet.read(export, ["why", "tag"])
    if not {"why", "tag"} <= set(sheet.header):
        return True
    why, tag = sheet.header.index("why"), sheet.header.index("tag")
    is_typed = (line[why] not in EXPORTED_FOR or "".join(line[tag:]) for line in sheet.lines)
    return bool(sheet.above or sheet.header[tag + 1 :] or any(is_typed))


def spec_files(part: object) -> Iterator[Path]:
    """Yield every path in a spec, under whatever key."""
    if isinstance(part, Path):
        yield part
    elif isinstance(part, BaseModel | dict):
        yield from spec_files(tuple(dict(part).values()))
    elif isinstance(part, tuple | list):
        for value in part:
            yield from spec_files(value)
