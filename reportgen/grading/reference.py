"""The figures that submissions are held against."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.course import files
from reportgen.course.conventions import RESAMPLES, course_order
from reportgen.errors import InputError, listed
from reportgen.grading.documents import Document, read_document
from reportgen.grading.sheet import Json, Sheet, model_names, plain, read_sheet
from reportgen.memo import Memo

_WANTED = "Name a memo.json, the folder of a build, or a folder with the two week 4 JSON files."


@dataclass(frozen=True)
class Reference:
    """Without a memo there are figures, and no verdicts."""

    models: tuple[str, str]
    sheet: Sheet
    memo: Memo | None

    @property
    def resamples(self) -> int:
        bootstrap = files.macro_f1_bootstrap(self.memo) if self.memo else None
        return bootstrap.resamples if bootstrap else RESAMPLES

    def sheet_of(self, documents: Sequence[Document]) -> Sheet:
        """A submission's figures. Where its two models have other names, they are matched by position."""
        homework, lab = _two_files(documents)
        theirs = model_names(homework, lab)
        same = len(theirs) != 2 or {*map(plain, theirs)} & {*map(plain, self.models)}
        names = self.models if same else course_order(theirs)
        return read_sheet(homework, lab, dict(zip(self.models, names, strict=True)))


def load_reference(path: Path) -> Reference:
    if not path.exists():
        raise InputError(f"There is no reference at {path}. {_WANTED}")
    paths = [path]
    if path.is_dir():
        paths = [path / "memo.json"] if (path / "memo.json").exists() else sorted(path.glob("[!.]*.json"))
    documents = [read_document(each) for each in paths]
    for each, document in zip(paths, documents, strict=True):
        if document.file.problem == "bad_memo":
            Memo.load(each)  # Its refusal says what is wrong with the memo.
        if document.file.problem:
            raise InputError(f"The reference {document.file.name} cannot be read as JSON. {_WANTED}")
    for kind in ("memo", "homework", "lab"):
        if len(names := [each.file.name for each in documents if each.file.kind == kind]) > 1:
            raise InputError(f"The reference holds more than one {kind} file: {listed(names)}. Keep one.")
    memos = [each for each in documents if each.memo]
    homework, lab = _two_files(memos or documents)
    if len(names := model_names(homework, lab)) == 2:
        models = course_order(names)
        sheet = read_sheet(homework, lab, {model: model for model in models})
        if words := [value for value in sheet.figures.values() if isinstance(value, str)]:
            raise InputError(f"The reference has {listed(words)} where a number belongs. Correct it.")
        if sheet.figures or any(sheet.worst.values()):
            return Reference(models, sheet, memos[0].memo if memos else None)
    raise InputError(f"The reference {path.resolve().name} does not hold the figures of two models. {_WANTED}")


def _two_files(documents: Sequence[Document]) -> tuple[Json | None, Json | None]:
    """A memo stands in for whichever of the two is absent."""
    homework = next((each.homework for each in documents if each.homework), None)
    lab = next((each.lab for each in documents if each.lab), None)
    if memo := next((each.memo for each in documents if each.memo), None):
        return homework or files.homework(memo, rounded=False), lab or files.lab(memo, memo.course)
    return homework, lab
