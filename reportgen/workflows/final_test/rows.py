"""The rows of the test split."""

from dataclasses import dataclass, replace

from reportgen.dataset.chosen import require_unchosen
from reportgen.dataset.rows import Labelled, Rows, keep_rows, read_labelled
from reportgen.errors import InputError
from reportgen.inputs import Inputs
from reportgen.inputs.named_parts import resolve
from reportgen.predictions.candidates import needs_text
from reportgen.predictions.predictor import Predictor
from reportgen.spec import Spec
from reportgen.tables.names import Names


def read_test(spec: Spec) -> Labelled:
    if spec.data.test is None:
        raise InputError("--final scores `data.test`, which this spec does not name. Add it.")
    return read_labelled(spec.data.test, spec, needs_text=needs_text(spec, spec.models))


@dataclass(frozen=True)
class TestRows:
    """The test split, read and checked but not yet scored."""

    inputs: Inputs
    rows: Rows
    predictors: list[Predictor]

    @classmethod
    def open(cls, inputs: Inputs, table: Labelled | None = None) -> TestRows:
        spec, classes = inputs.spec, inputs.dataset.eval.classes
        table = (table or read_test(spec)).under(inputs.dataset.vocabulary)
        require_unchosen(table, spec, spec.data.test)
        merged = inputs.dataset.vocabulary.translate(table.label_counts, table.table.name)
        # A class that is new in the test rows is every model's error, unless it is too small to keep.
        known, least = Names(classes), spec.data.min_class_count
        new = [
            name for label, name in merged.items() if known.index(name) is None and table.label_counts[label] >= least
        ]
        known = Names((*classes, *dict.fromkeys(new)))
        rows = keep_rows(
            table,
            known.names,
            {label: index for label, name in merged.items() if (index := known.index(name)) is not None},
        )
        if not len(rows.kept):
            raise InputError(f"No row of {table.table.name} has a usable label. Check `data.test`.")
        return cls(inputs, rows, [run.for_test(rows) for run in inputs.shipped])

    def as_inputs(self) -> Inputs:
        """Return the inputs for scoring the test. It needs an axis's column only if a traffic mix is about one."""
        spec, settings = self.inputs.spec, self.inputs.settings
        sliced = spec.decision.mix and spec.decision.mix.axis
        test = self.inputs.on(self.rows, self.predictors, spec.data, spec.slices if sliced else ())
        wanted = settings.decision.requirements
        floors = tuple(floor for floor in wanted.floors if floor.label)
        decision = settings.decision.model_copy(update={"requirements": wanted.model_copy(update={"floors": floors})})
        settings = settings.model_copy(update={"decision": decision, "check": None})
        return replace(test, settings=resolve(settings, self.rows.classes, test.split.axes))
