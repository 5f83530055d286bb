"""The rows of the test split, and their evidence."""

from dataclasses import dataclass, replace

from reportgen.dataset.axes import build_axes
from reportgen.dataset.names import Names
from reportgen.dataset.rows import Labelled, Rows, find_groups, keep_rows, read_labelled
from reportgen.errors import InputError
from reportgen.evidence import Evidence
from reportgen.inputs import Inputs, axis_inputs, needs_text
from reportgen.predictions.saved import Saved, read_saved
from reportgen.predictions.sources import Run, predict
from reportgen.references import resolve
from reportgen.spec import Spec


def read_test(spec: Spec) -> Labelled:
    if spec.data.test is None:
        raise InputError("--final scores `data.test`, which this spec does not name. Add it.")
    return read_labelled(spec.data.test, spec, needs_text=needs_text(spec, spec.models))


@dataclass(frozen=True)
class TestRows:
    """The test split, read and checked but not yet scored."""

    inputs: Inputs
    rows: Rows
    runs: list[Run]

    @classmethod
    def open(cls, inputs: Inputs, table: Labelled | None = None) -> "TestRows":
        spec, classes = inputs.spec, inputs.dataset.eval.classes
        table = (table or read_test(spec)).under(inputs.vocabulary)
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
