"""Answer a table of new rows with a saved policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.dataset.rows import read_ids
from reportgen.dataset.tables import Table
from reportgen.decision.policy.rules import decide_rows
from reportgen.errors import InputError, listed
from reportgen.output import Folder, spec_files
from reportgen.predictions.saved import from_table, read_saved
from reportgen.remedies.forms import Form
from reportgen.remedies.policy import Policy
from reportgen.render.csv_text import as_csv
from reportgen.spec import PredictionFile, Spec, load_spec, parse_spec
from reportgen.workflows.new_rows import on_new_rows, open_spec, read_new_rows, read_new_table

ANSWERS = "answers.csv"


def apply_policy(
    folder: Path, rows: Path, files: Mapping[str, Path], spec_path: Path | None, out: Path
) -> tuple[pd.DataFrame, list[Path]]:
    """The answers, by id or else by position, and the file that holds them."""
    policy, spec = Policy.load(folder), load_spec(spec_path) if spec_path else None
    target = Folder(out, "answers", [rows, *files.values(), *spec_files(spec)])
    target.require([ANSWERS])
    table, answers = _by_spec(policy, spec, rows, files) if spec else _from_files(policy, rows, files)
    column = policy.rules.id_column or "id"
    has_ids = table.find(column) is not None
    own = table.column(column, "data.id").tolist() if has_ids else range(len(table))
    lines = zip(
        own, answers.prediction, answers.confidence.round(6).astype(object).fillna(""), answers.accepted, strict=True
    )
    return answers, target.write({ANSWERS: as_csv([column if has_ids else "position", *answers], lines)})


def _by_spec(policy: Policy, spec: Spec, path: Path, files: Mapping[str, Path]) -> tuple[Table, pd.DataFrame]:
    """A row with no text is not scored, and is left to a person."""
    if strangers := [name for name in policy.models if name not in spec.models]:
        raise InputError(
            f"The policy uses {listed(strangers)}, which the spec lacks. Name the spec that it was built from."
        )
    inputs = open_spec(spec, files)
    for run in inputs.shipped:
        if any(
            form.model == run.name and run.fingerprint not in (None, form.fingerprint) for form in policy.rules.inputs
        ):
            raise InputError(
                f"The {run.key} of {run.name!r} is not the one that the policy was fitted to. Build it again."
            )
    rows = read_new_rows(inputs, path, policy.models)
    _texts(policy, rows.source.table)
    evidence = on_new_rows(inputs, rows, policy.models, files, sliced=False).evidence()
    for form in (each for each in policy.rules.inputs if each.kind != "texts"):
        if (evidence.model(form.model).raw is None) != (form.kind == "answers"):
            raise InputError(
                f"The predictions of {form.model!r} are not of the policy's kind ({form.kind}). Save them so."
            )
    answers = policy.as_table(decide_rows(evidence, policy.rules, policy.words)).set_axis(rows.kept)
    unscored = {"prediction": policy.rules.classes[policy.rules.fallback], "accepted": False}
    return rows.source.table, answers.reindex(range(len(rows.source.table))).fillna(unscored).astype({"accepted": bool})


def _from_files(policy: Policy, path: Path, files: Mapping[str, Path]) -> tuple[Table, pd.DataFrame]:
    rules, forms = policy.rules, [each for each in policy.rules.inputs if each.kind != "texts"]
    table = read_new_table(path, [*rules.text_columns, rules.id_column or "id", *forms[0].headers])
    scores = {form.model: _read(form, policy, table, files.get(form.model)) for form in forms}
    return table, policy.apply(scores, _texts(policy, table))


def _texts(policy: Policy, table: Table) -> list[tuple[str, ...]] | None:
    columns = policy.rules.text_columns if policy.needs_texts else []
    if lacking := [name for name in columns if table.find(name) is None]:
        raise InputError(
            f"The policy weighs each row's words, and {table.name} has no column {listed(lacking)}. Add it."
        )
    return list(zip(*(table.column(name, "data.text").tolist() for name in columns), strict=True)) or None


def _read(form: Form, policy: Policy, table: Table, path: Path | None) -> Any:
    """As a spec would read the file, or else the table's columns that have the names that they had in the memo's."""
    rules, name = policy.rules, form.model
    has_ids = rules.id_column is not None and table.find(rules.id_column) is not None
    data = {"eval": table.name, "id": rules.id_column if has_ids else None, "subset": True}
    spec = parse_spec({"data": data, "models": {name: {"predictions": name}}}, folder=Path(), name="the policy")
    file, classes = (
        PredictionFile.model_construct(path=path or Path(table.name)),
        (form.columns[1:] and form.columns) or rules.classes,
    )
    if has_ids:
        read_ids(table, str(rules.id_column))
    if path:
        saved = read_saved(file, name, spec, table, classes)
    elif form.headers and all(table.find(each) is not None for each in form.headers):
        places = [table.require(each, name) for each in form.headers]
        if form.kind == "answers":
            return np.column_stack([table.strings(places[0]), *(table.numbers(at)[:, 0] for at in places[1:])])
        if len(places) == len(form.columns):
            return table.numbers(*places)
        saved = from_table(file.model_copy(update={"key": form.headers[0]}), name, spec, table, table, classes)
    else:
        raise InputError(
            f"The policy needs the predictions of {name!r}. Add --predictions {name}=FILE, or --spec to run it."
        )
    if (lacking := saved.order.rows < 0).any():
        raise InputError(
            f"{file.path.name} has no prediction for rows {listed(table.frame.index[lacking])} of {table.name}."
        )
    if form.kind == "answers" and (cells := saved.answers or saved.unsure):
        sure = [saved.number.values] if saved.number and form.has_confidence else []
        return np.column_stack([cells.values.to_numpy(object), *sure])[saved.order.rows]
    if (part := saved.scores or saved.number) is None:
        raise InputError(f"{file.path.name} has no scores, which the policy needs of {name!r}. Save its {form.kind}.")
    values, names = np.asarray(part.values)[saved.order.rows], saved.names or ()
    if names and sorted(names) != sorted(form.columns) and len(names) == len(form.columns):
        raise InputError(f"The scores in {file.path.name} are for other classes than the policy's. Check the file.")
    return pd.DataFrame(values, columns=names) if names else values
