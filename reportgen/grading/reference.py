"""The reference: the figures that submissions are compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reportgen.course import files, layout
from reportgen.course.assignment import Assignment
from reportgen.course.keys import Key, plain
from reportgen.errors import InputError, listed
from reportgen.grading import printed
from reportgen.grading.documents import ParsedDocument
from reportgen.grading.figure_set import FigureSet, RawFigures, collect_figures, model_names
from reportgen.grading.folders import read_path
from reportgen.memo import MemoData

_WANTED = "Name a memo.json, the folder of a build, or a folder with the assignment's JSON files."


@dataclass(frozen=True)
class Reference:
    """The right figures, and the memo with their verdicts if there is one.

    A gap is the second of `pair` minus the first.
    """

    assignment: Assignment
    models: tuple[str, ...]
    pair: tuple[str, ...]
    expected: FigureSet
    memo: MemoData | None

    @property
    def resamples(self) -> int:
        bootstrap = files.macro_f1_bootstrap(self.memo) if self.memo else None
        return bootstrap.resamples if bootstrap else self.assignment.tolerances.resamples

    @cached_property
    def rows(self) -> float:
        sizes = {key: value for key, value in self.expected.figures.items() if key.figure == "slices.n"}
        on_one_axis = sum(float(size) for key, size in sizes.items() if key.axis == next(iter(sizes)).axis)
        return self.memo.data.rows if self.memo else on_one_axis or self.assignment.tolerances.rows

    @cached_property
    def words(self) -> dict[str, tuple[str, ...]]:
        """The names that a student may use for each model."""
        declared = [(name, *words) for name, words in self.assignment.models.items()] or [()] * len(self.models)
        return {model: (model, *words) for model, words in zip(self.models, declared, strict=True)}

    def figures_in(self, documents: Sequence[ParsedDocument]) -> FigureSet:
        """Collect a submission's figures. If its two models have other names, they are matched by position."""
        # A memo stands in for whichever JSON file is absent.
        memo = next((document.memo for document in documents if document.memo), None)
        handed_in = {name for document in documents for name in document.file.contains}
        due = {figure for name in handed_in for figure in layout.declared(self.assignment.files[name])}
        sources = [
            source.figures for source in sorted(documents, key=lambda document: document.is_notebook) if source.figures
        ]
        names = self._by_name(sources)
        if memo:
            whole = {figure for shape in self.assignment.files.values() for figure in layout.declared(shape)}
            whole = whole or set(printed.declared(self.assignment))
            from_memo = _of_memo(memo, _in_order(memo.names, self.assignment))
            sources.append([(key, value) for key, value in from_memo if _declaration(key) in whole - due])
            names, due = names | self._by_name(sources[-1:]), due | whole
        if any(
            document.is_notebook and any(plain(key.model) in names for key, _ in document.figures)
            for document in documents
        ):
            due |= set(printed.declared(self.assignment))
        return collect_figures(sources, self.assignment, names, due)

    def _by_name(self, sources: Sequence[RawFigures]) -> dict[str, str]:
        """Map each normalised model name that the sources may use to the reference's model."""
        known = {plain(word): model for model, words in self.words.items() for word in words}
        known |= {plain(model): model for model in self.models}
        theirs = model_names(sources)
        if len(theirs) == len(self.models) == 2 and known.keys().isdisjoint(map(plain, theirs)):
            return dict(zip(map(plain, theirs), self.models, strict=True))
        return known


def load_reference(path: Path, assignment: Assignment) -> Reference:
    if not path.exists():
        raise InputError(f"There is no reference at {path}. {_WANTED}")
    paths = [path]
    if path.is_dir():
        paths = [path / "memo.json"] if (path / "memo.json").exists() else sorted(path.glob("[!.]*.json"))
    documents = [_document(path, assignment) for path in paths]
    for kind in ("memo", *assignment.files):
        if (
            len(
                names := [
                    document.file.name
                    for document in documents
                    if kind in (document.file.kind, *document.file.contains)
                ]
            )
            > 1
        ):
            raise InputError(f"The reference holds more than one {kind}: {listed(names)}. Keep one.")
    memo = next((document.memo for document in documents if document.memo), None)
    sources = [document.figures for document in documents if document.file.contains]
    models = _in_order(list(memo.models) if memo else model_names(sources), assignment)
    wanted = len(assignment.models) or len(models)
    if models and len(models) != wanted:
        raise InputError(
            f"The reference {path.resolve().name} has the figures of {listed(models)}, and the assignment "
            f"“{assignment.title}” is about {wanted} models. Name another with --assignment."
        )
    pair = tuple(model for model in models if model in (memo.names if memo else models[:2]))
    expected = collect_figures(
        [_of_memo(memo, pair)] if memo else sources, assignment, {plain(model): model for model in models}
    )
    if words := [value for value in expected.figures.values() if isinstance(value, str)]:
        raise InputError(f"The reference has {listed(words)} where a number belongs. Correct it.")
    if not (expected.figures or any(expected.worst.values())) or not models:
        raise InputError(f"The reference {path.resolve().name} does not hold the figures of any model. {_WANTED}")
    return Reference(assignment, models, pair, expected, memo)


def _document(path: Path, assignment: Assignment) -> ParsedDocument:
    document = read_path(path, assignment)
    if isinstance(document, ParsedDocument) and document.file.problem == "bad_memo":
        MemoData.load(path)  # Its refusal says what is wrong with the memo.
    if not isinstance(document, ParsedDocument) or document.file.problem:
        raise InputError(f"The reference {path.name} cannot be read as JSON. {_WANTED}")
    return document


def _of_memo(memo: MemoData, pair: Sequence[str]) -> RawFigures:
    return list(files.figures_of(memo, memo.course, pair).items())


def _declaration(key: Key) -> tuple[str, bool]:
    return key.figure, key.model is not None


def _in_order(names: Sequence[str], assignment: Assignment) -> tuple[str, ...]:
    """Sort the models into the assignment's order, if it names the same ones."""
    order = [plain(name) for name in assignment.models]
    same = sorted(map(plain, names)) == sorted(order)
    return tuple(sorted(names, key=lambda name: order.index(plain(name))) if same else names)
