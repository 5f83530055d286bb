"""The sealed test split: its ledger, and scoring it once the choices are fixed."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from reportgen.dataset.axes import build_axes
from reportgen.dataset.files import read_json
from reportgen.dataset.names import Names
from reportgen.dataset.rows import Rows, find_groups, keep_rows, read_labelled
from reportgen.errors import InputError, reading
from reportgen.evidence import Evidence
from reportgen.inputs import Inputs, axis_inputs, needs_text
from reportgen.output import require_writable, write_files
from reportgen.predictions.cache import content_key
from reportgen.predictions.checkpoint import fingerprint
from reportgen.predictions.saved import Saved, read_saved
from reportgen.predictions.sources import Run, predict
from reportgen.record import Record
from reportgen.references import resolve
from reportgen.spec import Spec

LEDGER = "reportgen-ledger.json"


class Opening(Record):
    opened: str
    test: str
    choices: str
    models: list[str]


@dataclass(frozen=True)
class Ledger:
    """The openings of one test split, by any spec in the folder."""

    folder: Path
    test: str

    @classmethod
    def of(cls, spec: Spec) -> "Ledger | None":
        if (source := spec.data.test) is None:
            return None
        files = (path for path in (source.path, source.rows) if path)
        ledger = cls(spec.folder, content_key(fingerprint(files, names=False), source.hub, source.split, source.sheet))
        ledger.openings()
        return ledger

    def openings(self) -> list[Opening]:
        return [each for each in self._entries() if each.test == self.test]

    def record(self, choices: str, models: list[str]) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entries = [*self._entries(), Opening(opened=now, test=self.test, choices=choices, models=models)]
        write_files(self.folder, {LEDGER: json.dumps([dict(each) for each in entries], indent=1) + "\n"})

    def _entries(self) -> list[Opening]:
        if not (path := self.folder / LEDGER).exists():
            return []
        with reading(path, "the ledger of test openings"):
            return TypeAdapter(list[Opening]).validate_python(read_json(path))


def choices_key(evidence: Evidence, spec: Spec, rows_fingerprint: str) -> str:
    """Changes with anything that could have been tuned after a look at the test rows."""
    models = [
        (
            model.source.fingerprint,
            model.outputs.tolist(),
            own.input,
            own.max_length,
            own.latency_ms,
            own.cost_per_1k,
        )
        for model, own in zip(evidence.models, spec.models.values(), strict=True)
    ]
    settings = evidence.settings.model_dump(mode="json", include={"decision", "gate", "seed"})
    return content_key(models, settings, rows_fingerprint)


@dataclass(frozen=True)
class TestRows:
    """The test split, read and checked but not yet scored."""

    inputs: Inputs
    rows: Rows
    runs: list[Run]

    @classmethod
    def open(cls, inputs: Inputs) -> "TestRows":
        spec, classes = inputs.spec, inputs.dataset.eval.classes
        if spec.data.test is None:
            raise InputError("--final scores `data.test`, which this spec does not name. Add it.")
        require_writable(spec.folder)
        table = read_labelled(spec.data.test, spec, needs_text=needs_text(spec, spec.models)).under(inputs.vocabulary)
        merged = inputs.vocabulary.translate(table.label_counts, table.table.name)
        # A class that is new in the test rows is every model's error, unless it is too small to keep.
        known, least = Names(classes), spec.data.min_class_count
        new = [
            name for label, name in merged.items() if known.index(name) is None and table.label_counts[label] >= least
        ]
        known = Names((*classes, *dict.fromkeys(new)))
        rows = keep_rows(
            table,
            known.names,
            {label: at for label, name in merged.items() if (at := known.index(name)) is not None},
        )
        if not len(rows.kept):
            raise InputError(f"No row of {table.table.name} has a usable label. Check `data.test`.")
        runs = []
        for run in inputs.shipped_runs:
            name, model = run.model, run.spec
            if isinstance(run.origin, Saved):
                if model.test_predictions is None:
                    raise InputError(f"--final needs `test_predictions` for {name!r}, which has no checkpoint. Add it.")
                saved = read_saved(model.test_predictions, name, spec, table.table, run.outputs or classes)
                run = run.on(saved)
            runs.append(run)
        return cls(inputs, rows, runs)

    def evidence(self, validation: Evidence) -> Evidence:
        spec, rows = self.inputs.spec, self.rows
        mix = spec.decision.mix
        splitter = replace(axis_inputs(spec, rows, self.runs), cuts={axis.name: axis.cuts for axis in validation.axes})
        axes = build_axes(spec.slices, splitter) if mix else ()
        decision = validation.settings.decision.model_copy(update={"requirements": type(spec.decision.requirements)()})
        settings = resolve(
            validation.settings.model_copy(update={"decision": decision, "check": None}), rows.classes, axes
        )
        first, second = predict(spec, self.runs, rows, self.inputs.vocabulary)[0].values()
        return Evidence(
            classes=rows.classes,
            truth=rows.truth,
            groups=find_groups(rows, spec.data.group),
            models=(first, second),
            row_numbers=rows.numbers,
            table_positions=rows.kept,
            axes=axes,
            settings=settings,
            conventions=validation.conventions,
            broken=validation.broken,
        )
