"""Write to an output folder: replace and remove what earlier runs wrote, and nothing else."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from reportgen.errors import InputError
from reportgen.output.manifest import MANIFEST, Manifest, digest, edition_of, manifest_text
from reportgen.output.names import ASKED, BUILT, FAMILIES, Family, is_same, link_on_the_way, present
from reportgen.output.origin import Origin, Survey
from reportgen.output.swap import LOCK, Content, locked, require_writable, stage, swap

log = logging.getLogger("reportgen")

# A function carries over what people typed into the file that it replaces. It is called at the last moment.
Files = Mapping[str, Content | Callable[[], Content]]
# The edition of a file that some spec has read, and that is therefore never out of date.
_READ = "input"


@dataclass(frozen=True)
class Folder:
    """A run of one `family` leaves the files of the others alone. `inputs` are the files and folders that it reads."""

    path: Path
    family: Family
    inputs: Collection[Path] = ()
    templates: Path | None = None

    def require(self, names: Collection[str], *, merged: Collection[str] = ()) -> None:
        """Refuse before inference what `write` would refuse after it. `merged` are the names that get a function."""
        try:
            self._origins(Survey(self.path, self.templates), names, merged)
        except InputError, OSError:
            # Looking first without the lock leaves no trace, but can catch another run halfway.
            if not (self.path / LOCK).exists():
                self._origins(Survey(self.path, self.templates), names, merged)
            with locked(self.path):
                self._origins(Survey(self.path, self.templates), names, merged)
        require_writable(self.path)

    def write(self, files: Files, subject: str = "", *, built: bool = False) -> list[Path]:
        """The files are forms of `subject`, and earlier forms of it stay.

        Without a subject they are the whole family. With `built` they include all that only a build can write.
        """
        out, edition = self.path, edition_of(subject)
        with locked(out) as staging:
            survey = Survey(out, self.templates)
            origins = self._origins(survey, files, [name for name, content in files.items() if callable(content)])
            staged = {name: stage(staging, each() if callable(each) else each) for name, each in files.items()}
            hashes = {name: digest(path, name) for name, path in staged.items()}
            copies = {
                name: self._copy_name(name)
                for name, origin in origins.items()
                if origin == "likely" and digest(out / name, name) != hashes[name]
            }
            known, stale, staying = self._others(survey, origins, edition if subject else None, built)
            after = {name: each for name, each in known.items() if name not in stale and name not in origins}
            after |= {name: {each: edition} for name, each in hashes.items()}
            # A run that is killed halfway leaves files of both editions, and the next run must know them all.
            during = {name: known.get(name, {}) | after.get(name, {}) for name in known | after}
            steps = [
                (MANIFEST, stage(staging, manifest_text(during))),
                *((copy, stage(staging, (out / name).read_bytes())) for name, copy in copies.items()),
                *((name, None) for name in stale),
                *staged.items(),
                (MANIFEST, stage(staging, manifest_text(after))),
            ]
            swap(out, staging, steps)
        if stale:
            log.info("Removed from %s, as out of date: %s", out, ", ".join(stale))
        for name, copy in copies.items():
            log.warning("Nothing shows whether %s was edited, so the earlier one is kept as %s.", out / name, copy)
        for name, reason in staying.items():
            log.warning("%s is from an earlier run and is not updated. It stays because %s.", out / name, reason)
        return [out / name for name in files]

    def reads(self, name: str) -> bool:
        """By the file itself, under any link or spelling. The files of an input folder are inputs."""
        path = self.path / name
        places = {path, path.parent} - {self.path}
        return any(is_same(place, each) for place in places for each in self.inputs)

    def _origins(self, survey: Survey, names: Iterable[str], merged: Collection[str]) -> dict[str, Origin]:
        """Whose each file is that would be replaced. Raises where it may not be."""
        origins: dict[str, Origin] = {}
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
                elif path.exists():
                    origins[name] = "ours" if name in merged else survey.origin(name)[0]
                    problem = {
                        "edited": "has been edited since reportgen wrote it, and would be overwritten",
                        "foreign": "was not written by reportgen, and would be overwritten",
                    }.get(origins[name])
            except OSError as error:
                problem = f"cannot be read ({error.strerror or error}); another program may have it open"
            if problem:
                raise InputError(f"{path} {problem}. No output was changed. Move it, or choose another --out.")
        return origins

    def _others(
        self, survey: Survey, replaced: Collection[str], edition: str | None, built: bool
    ) -> tuple[Manifest, list[str], dict[str, str]]:
        """What is known of the folder's files, those of this family to remove, and why others that are old stay."""
        out, own = self.path, present(self.path, FAMILIES[self.family])
        found = (name for patterns in FAMILIES.values() for name in present(out, patterns))
        known = {name: survey.manifest[name] for name in found if name in survey.manifest}
        only_built = present(out, BUILT)
        # What was built with the memo.json that is being rendered belongs to it, even after an edit of its title.
        source = set(known.get("memo.json", {}).values()) if self.reads("memo.json") else set()
        stale, staying = [], {}
        for name in own:
            if name in replaced:
                continue
            if any(is_same(out / name, out / each) for each in replaced if each.casefold() == name.casefold()):
                known.pop(name, None)
                continue
            try:
                origin, its = survey.origin(name)
                if name not in known and origin in ("ours", "edited"):
                    known[name] = {digest(out / name, name): its} if origin == "ours" else {}
            except OSError:
                origin, its = "likely" if name in known else "foreign", ""
            current = not built and its in {edition, *source} if name in only_built else its == edition
            current |= name in ASKED and its in source
            if origin == "foreign" or current or its == _READ:
                continue
            if self.reads(name):
                if built:
                    staying[name] = "the spec reads it"
                    known[name] = dict.fromkeys(known.get(name, {}), _READ if origin == "ours" else "")
            elif origin == "ours":
                stale.append(name)
            else:
                staying[name] = "it holds edits" if origin == "edited" else "it may hold edits"
        return known, stale, staying

    def _copy_name(self, name: str) -> str:
        copy = f"{name}.earlier"
        while (self.path / copy).exists() or (self.path / copy).is_symlink():
            copy += "~"
        return copy


def spec_files(part: object) -> Iterator[Path]:
    """Every path in a spec, under whatever key."""
    if isinstance(part, Path):
        yield part
    elif isinstance(part, BaseModel | dict):
        yield from spec_files(tuple(dict(part).values()))
    elif isinstance(part, tuple | list):
        for each in part:
            yield from spec_files(each)
