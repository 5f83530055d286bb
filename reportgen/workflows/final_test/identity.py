"""Identify a test split, and the predictions for it, by their content in any order and any format."""

from collections.abc import Sequence
from pathlib import Path

import xxhash

from reportgen.dataset.rows import Labelled
from reportgen.output import spec_files
from reportgen.predictions.cache import content_key
from reportgen.predictions.candidates import predict
from reportgen.predictions.checkpoint.files import fingerprint
from reportgen.spec import Spec, TableSource
from reportgen.tables.names import label_key, tidy
from reportgen.workflows.final_test.choices import saved_figures
from reportgen.workflows.final_test.rows import TestRows

# The ledger keeps this many of a test's lowest row hashes (a bottom-k MinHash sketch), of so many hex digits each.
_SAMPLE, _HASH_LENGTH = 64, 10


def source_key(source: TableSource) -> str:
    """Identify a table by the bytes of its files, or by its name on the hub, without parsing it."""
    return content_key(_bytes_key([source.path, source.rows]), source.hub, source.split, source.sheet)


def files_key(spec: Spec, source: str) -> str:
    """Hash the test's files and saved predictions. While this and the choices stay the same, so does `scored_key`."""
    files = [model.test_predictions for model in spec.models.values()]
    options = [file and file.model_dump(mode="json", exclude={"path"}, exclude_defaults=True) for file in files]
    return content_key(source, _bytes_key(list(spec_files(files))), options)


def row_hashes(table: Labelled, spec: Spec) -> list[str]:
    """Hash each row's label with its text or, in a table without texts, its id."""
    columns = list(table.text_columns)
    if not columns and (index := table.table.find(spec.data.id or "id")) is not None:
        columns = [table.table.strings(index)]
    labels = table.labels.map({label: label_key(label) for label in table.labels.unique()})
    cells = zip(labels.tolist(), *(map(tidy, column.tolist()) for column in columns), strict=True)
    return [xxhash.xxh3_64_hexdigest("\0".join(row).encode())[:_HASH_LENGTH] for row in cells]


def content(table: Labelled, spec: Spec) -> list[str]:
    """Return the sorted hashes of the usable rows. Rows without texts are too alike, so they get one hash in all."""
    hashes = sorted(row for row, usable in zip(row_hashes(table, spec), table.usable, strict=True) if usable)
    return list(dict.fromkeys(hashes)) if table.text_columns else [content_key(hashes)]


def sample(hashes: Sequence[str]) -> str:
    """Return the lowest hashes, which are a random sample of the rows and the same from every copy of them."""
    return " ".join(hashes[:_SAMPLE])


def overlaps(recorded: str, hashes: Sequence[str]) -> bool:
    """Whether half the rows of the smaller table are in the other, judged on the range that both samples cover."""
    theirs = recorded.split()
    ours = {row for row in hashes if len(theirs) < _SAMPLE or row <= theirs[-1]}
    return 0 < min(len(ours), len(theirs)) <= 2 * len(ours.intersection(theirs))


def scored_key(test: TestRows) -> str:
    """Hash the exact test rows together with their saved predictions. No model runs and nothing is measured."""
    inputs, rows = test.inputs, test.rows
    saved = [run for run in test.predictors if not run.runs_here]
    models = predict(saved, rows, inputs.dataset.vocabulary).values()
    hashes = row_hashes(rows.source, inputs.spec)
    figures = (saved_figures(model, rows.truth).tolist() for model in models)
    return content_key(sorted(zip((hashes[index] for index in rows.kept), *figures, strict=True)))


def _bytes_key(paths: Sequence[Path | None]) -> str:
    files = (
        file
        for path in filter(None, paths)
        for file in (sorted(filter(Path.is_file, path.rglob("[!.]*"))) if path.is_dir() else [path])
    )
    return fingerprint(files, names=False)
