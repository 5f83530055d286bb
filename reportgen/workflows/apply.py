"""Predict a table of new rows with a saved policy."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reportgen.decision.policy.rules import decide_rows
from reportgen.errors import InputError, listed
from reportgen.output import Folder, spec_files
from reportgen.postprocessing.policy import Policy
from reportgen.predictions.saved import read_output
from reportgen.reader.alignment import line_up
from reportgen.reader.by_schema import SchemaReader
from reportgen.reader.parts import Parts
from reportgen.reader.schema import InputSchema
from reportgen.spec import PredictionFile, Spec, load_spec
from reportgen.tables.csv_text import as_csv
from reportgen.tables.table import Table
from reportgen.workflows.new_rows import on_new_rows, open_spec, read_new_rows, read_new_table

PREDICTIONS_FILE = "answers.csv"


def apply_policy(
    folder: Path, rows: Path, files: Mapping[str, Path], spec_path: Path | None, out: Path
) -> tuple[pd.DataFrame, list[Path]]:
    """Write the policy's predictions, by id or else by position. Return them and the path written."""
    policy, spec = Policy.load(folder), load_spec(spec_path) if spec_path else None
    target = Folder(out, "apply", [rows, *files.values(), *spec_files(spec)])
    target.require([PREDICTIONS_FILE])
    table, predictions = _by_spec(policy, spec, rows, files) if spec else _from_files(policy, rows, files)
    column = policy.rules.id_column or "id"
    has_ids = table.find(column) is not None
    ids = table.column(column, "data.id").tolist() if has_ids else range(len(table))
    confidences = predictions.confidence.round(6).astype(object).fillna("")
    lines = zip(ids, predictions.prediction, confidences, predictions.accepted, strict=True)
    text = as_csv([column if has_ids else "position", *predictions], lines)
    return predictions, target.write({PREDICTIONS_FILE: text})


def _by_spec(policy: Policy, spec: Spec, path: Path, files: Mapping[str, Path]) -> tuple[Table, pd.DataFrame]:
    """Run the spec's models on the rows and apply the policy. A row with no text is not scored, and goes to review."""
    if strangers := [name for name in policy.models if name not in spec.models]:
        raise InputError(
            f"The policy uses {listed(strangers)}, which the spec lacks. Name the spec that it was built from."
        )
    inputs, schemas = open_spec(spec, files), dict(zip(policy.models, policy.rules.inputs, strict=False))
    for run in inputs.shipped:
        if run.name in schemas and run.fingerprint not in (None, schemas[run.name].fingerprint):
            raise InputError(
                f"The {run.key} of {run.name!r} is not the one that the policy was fitted to. Build it again."
            )
    rows = read_new_rows(inputs, path, policy.models, policy.rules.classes)
    _texts(policy, rows.source.table)
    evidence = on_new_rows(inputs, rows, policy.models, files, policy.rules, sliced=False).evidence()
    for name, schema in schemas.items():
        if evidence.model(name).gives_scores != schema.has_scores:
            raise InputError(f"The predictions of {name!r} are not of the policy's kind ({schema.kind}). Save them so.")
    predictions = policy.as_table(decide_rows(evidence, policy.rules, policy.words)).set_axis(rows.kept)
    unscored = {"prediction": policy.rules.classes[policy.rules.fallback], "accepted": False}
    table = rows.source.table
    return table, predictions.reindex(range(len(table))).fillna(unscored).astype({"accepted": bool})


def _from_files(policy: Policy, path: Path, files: Mapping[str, Path]) -> tuple[Table, pd.DataFrame]:
    rules, schemas = policy.rules, policy.rules.inputs[: len(policy.models)]
    headers = [header for schema in schemas for header in _headers(schema)]
    table = read_new_table(path, [*rules.text_columns, rules.id_column or "id", *headers])
    # Two models' files may have had the same headers, and one table's columns cannot be both models'.
    in_table = [schema for schema in schemas if schema.model not in files]
    if len(in_table) > 1 and len({tuple(schema.headers) for schema in in_table}) == 1:
        raise InputError(
            f"The policy needs the predictions of {listed(schema.model for schema in in_table)}. "
            f"Add --predictions {in_table[0].model}=FILE and so on, or --spec to run them."
        )
    parts = [_parts(reader, rules.id_column, table, files.get(reader.schema.model)) for reader in policy.readers]
    return table, policy.decide(parts, _texts(policy, table))


def _headers(schema: InputSchema) -> list[str]:
    return [*schema.headers, *filter(None, [schema.answers_header])]


def _parts(reader: SchemaReader, id_column: str | None, table: Table, path: Path | None) -> Parts:
    """Read a model's output from its file, or else from the table's columns that have the headers in its schema."""
    schema, classes = reader.schema, reader.classes
    if path is None:
        return reader.find(table, shared=True)
    file, wanted = PredictionFile.model_construct(path=path), [id_column or "id", *_headers(schema)]
    parts = reader.find(read_output(file, schema.model, wanted, "utf-8-sig", len(table), classes))
    return replace(parts, order=line_up(parts, table, id_column, subset=True))


def _texts(policy: Policy, table: Table) -> list[tuple[str, ...]] | None:
    columns = policy.rules.text_columns if policy.needs_texts else []
    if lacking := [name for name in columns if table.find(name) is None]:
        raise InputError(
            f"The policy weighs each row's words, and {table.name} has no column {listed(lacking)}. Add it."
        )
    return list(zip(*(table.column(name, "data.text").tolist() for name in columns), strict=True)) or None
