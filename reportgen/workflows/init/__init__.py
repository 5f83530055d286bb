"""A first spec: the bundled example, or one written from a look at the user's table and models."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reportgen import limits
from reportgen.dataset.classes import is_sign
from reportgen.dataset.files import read_file
from reportgen.dataset.headless import TEXT_COLUMNS
from reportgen.dataset.labels import read_labels
from reportgen.errors import InputError, listed
from reportgen.locations import BUNDLED
from reportgen.output import is_same
from reportgen.render.templating import as_yaml, bundled_environment
from reportgen.spec.inputs import LabelList
from reportgen.tables.names import tidy
from reportgen.workflows.init.columns import LABEL_COLUMNS, MAX_MODEL_NAME, RELATED, HeaderRank, Survey, share_listed
from reportgen.workflows.init.draft import Draft, model_entry

# At most this many columns are tried as the label, and as the id, since each try reads the predictions.
_MAX_TRIED = 12
# A column with no telling header can be the label only if the predictions follow it this well, relative to the best.
_MIN_SHARE_OF_BEST = 1 / 3


def copy_example(folder: Path) -> Path:
    if clash := [name for name in ("memo.yaml", "data") if (folder / name).exists()]:
        raise InputError(f"{folder / clash[0]} already exists. Name a new folder, so that nothing is overwritten.")
    try:
        shutil.copytree(BUNDLED / "data", folder / "data", copy_function=shutil.copyfile)
        return Path(shutil.copyfile(BUNDLED / "memo.yaml", folder / "memo.yaml"))
    except OSError as error:
        raise InputError(f"The example cannot be copied to {folder}: {error}. Choose another folder.") from error


def write_spec(table_path: Path, models: Sequence[str], path: Path) -> list[str]:
    """Write the spec. Return lines that say what was chosen, and what still stands in the way of building it."""
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name with --spec.")
    if len(models) > limits.MODELS:
        raise InputError(f"A memo is about one to {limits.MODELS} models, and this names {len(models)}.")
    survey = _survey(table_path)
    lists = (table_path.parent / name for name in ("labels.json", "labels.txt"))
    draft = Draft(table_path, survey, _named(models), next(filter(Path.is_file, lists), None))
    draft = replace(draft, id=next((header for header in survey.ids() if header.casefold() == "id"), None))
    draft, reason = _with_label(draft)
    draft, fault = _completed(_with_a_model_for_each_column(draft))
    try:
        path.write_text(_text(draft, path.parent) + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place with --spec.") from error
    others = [f"{header!r} for the {role}" for role, header in (("text", survey.text), ("id", draft.id)) if header]
    columns = [header for keys in draft.columns.values() for header in keys.values()]
    return [
        f"Took {draft.label!r} for the label ({survey.distinct[draft.label]:,} values), {reason}.",
        *([f"Took {' and '.join(others)}."] if others else []),
        *([f"Took each of these columns for a model: {listed(columns, limits.MODELS)}."] if columns else []),
        *(
            [f"Took the outputs to be in the order {listed(draft.labels)}, which fits the labels."]
            if isinstance(draft.labels, list)
            else []
        ),
        *([f"Before it builds: {fault}"] if fault else []),
    ]


def _completed(draft: Draft) -> tuple[Draft, str | None]:
    """Add an id column to join on, or the order of the classes, if the draft needs one. Also return any fault left."""
    if (fault := draft.fault()) and ("data.id" in fault or "`id:" in fault):
        joined = (replace(draft, id=header) for header in draft.survey.ids()[:_MAX_TRIED] if header != draft.id)
        draft = next(
            (candidate for candidate in joined if not (problem := candidate.fault()) or "Add `labels`" in problem),
            draft,
        )
        fault = draft.fault()
    if fault and "Add `labels`" in fault:
        # scikit-learn sorts its classes, and one score may be either class's. Any other order is for the user to give.
        names = sorted(
            {tidy(name) for name in draft.survey.cells[draft.label].unique() if name.strip() and not is_sign(name)}
        )
        orders = (replace(draft, labels=order) for order in ([names] if names[2:] else [names, names[::-1]]))
        if ordered := next(filter(Draft.has_right_order, orders), None):
            return ordered, None
    return draft, fault


def _survey(path: Path) -> Survey:
    table = read_file(path, sheet=None, encoding="utf-8-sig", wanted=[*LABEL_COLUMNS, *TEXT_COLUMNS])
    if not len(table := table.without_empty_rows()):
        raise InputError(f"{table.name} has no rows. Name the table of labelled rows.")
    return Survey(table.with_fields(table.nested_paths()))


def _named(models: Sequence[str]) -> dict[str, str]:
    """Name each model after its file or folder. A file that is given twice counts once."""
    models = list(dict.fromkeys(models))
    names = [(Path(model).stem if Path(model).is_file() else Path(model).name)[:MAX_MODEL_NAME] for model in models]
    if len({name.casefold() for name in names}) < len(names) or not all(names):
        names = ["first", "second"] if len(names) == 2 else [f"model {index + 1}" for index in range(len(names))]
    return dict(zip(names, models, strict=True))


def _with_label(draft: Draft) -> tuple[Draft, str]:
    """Choose the label column. Return the draft with it, and the reason for the choice."""
    survey = draft.survey
    if not (headers := survey.possible_labels()):
        raise InputError(f"No column of {survey.table.name} holds classes, each in several rows. Add the true labels.")
    if len(headers) == 1:
        return replace(draft, label=headers[0]), "the only column that could hold classes"
    drafts = [_with_a_model_for_each_column(replace(draft, label=header)) for header in headers[:_MAX_TRIED]]
    listed_names: Sequence[str] = ()
    if isinstance(draft.labels, Path):
        with suppress(InputError):
            listed_names = read_labels(LabelList.model_construct(path=draft.labels), "utf-8-sig")
    followed = {draft.label: draft.followed() for draft in drafts}
    best = max(followed.values())
    least = {
        header: RELATED if survey.rank(header) >= HeaderRank.LABEL else best * _MIN_SHARE_OF_BEST for header in followed
    }
    likely = [header for header, score in followed.items() if best < RELATED or score >= least[header]]
    likely = [header for header in likely if share_listed(survey.cells[header], listed_names) > 0.5] or likely
    likely = [header for header in likely if survey.rank(header) == max(map(survey.rank, likely))]
    if best >= RELATED:
        # A model may follow a feature more closely than the truth, and a table's first column is more often the truth.
        header, *others = sorted(likely, key=survey.table.headers.index)
        doubt = f". Check it: they also follow {listed(others)}" if others else ""
        return replace(draft, label=header), f"which the predictions follow{doubt}"
    if survey.rank(likely[0]) > HeaderRank.NEUTRAL and not likely[1:]:
        return replace(draft, label=likely[0]), "by its header"
    header = next((column for column in likely if not replace(draft, label=column).fault()), likely[0])
    rest = listed(column for column in headers if column != header)
    return replace(draft, label=header), f"though nothing shows that it is. Check it: it could also be {rest}"


def _with_a_model_for_each_column(draft: Draft) -> Draft:
    """If the only model is a file with several models' columns, make a model of each."""
    reference, *others = draft.models.values()
    if others or "predictions" not in model_entry(reference):
        return draft
    with suppress(InputError):
        survey = draft.survey if is_same(Path(reference), draft.path) else _survey(Path(reference))
        if columns := survey.models(draft.survey.cells[draft.label], draft.label):
            return replace(draft, models=dict.fromkeys(columns, reference), columns=columns)
    return draft


def _text(draft: Draft, folder: Path) -> str:
    def beside(path: str | Path) -> str:
        return Path(os.path.relpath(path, folder)).as_posix() if Path(path).exists() else str(path)

    def entry(name: str, reference: str) -> tuple[str, str, object]:
        keys = draft.columns.get(name)
        return (
            name,
            next(iter(model_entry(reference))),
            {"path": beside(reference), **keys} if keys else beside(reference),
        )

    survey = draft.survey
    used = [draft.label, *(header for keys in draft.columns.values() for header in keys.values())]
    axes, offered = survey.segments(used)
    return (
        bundled_environment()
        .get_template("spec.yaml.j2")
        .render(
            quote=as_yaml,
            table=beside(draft.path),
            text=survey.text,
            label=draft.label,
            classes=survey.distinct[draft.label],
            id=draft.id,
            labels=beside(draft.labels) if isinstance(draft.labels, Path) else draft.labels,
            models=[entry(name, reference) for name, reference in draft.models.items()],
            axes=axes,
            offered=offered,
        )
    )
