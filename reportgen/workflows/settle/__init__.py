"""Choose the next rows to label, and judge the labels so far."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from reportgen.dataset.chosen import PLAN
from reportgen.decision.finalists import with_deciding_pair
from reportgen.diagnostics.comparison import Comparison
from reportgen.diagnostics.pair.settling import INTERIM_ANALYSES, InterimResult, fit_label_model
from reportgen.diagnostics.results import Results
from reportgen.errors import InputError, listed
from reportgen.inputs import Inputs, description
from reportgen.output import Folder, spec_files
from reportgen.render.formats import check_note_formats
from reportgen.render.page import Page, note_files
from reportgen.render.templating import as_text
from reportgen.spec import load_spec
from reportgen.stats.means import ALPHA
from reportgen.stats.metrics import METRICS
from reportgen.workflows.new_rows import on_new_rows, open_spec, read_new_rows
from reportgen.workflows.settle.plan import Plan
from reportgen.workflows.settle.pool import START_AGAIN, ScoredPool
from reportgen.workflows.settle.sheet import SHEET, Labelling

# The fewest labels in a first round.
MIN_BUDGET = 30


@dataclass(frozen=True)
class Progress:
    """`found` is the latest interim analysis, if there has been one."""

    found: InterimResult | None
    text: str
    written: list[Path]


def settle(
    spec_path: Path,
    pool_path: Path,
    files: Mapping[str, Path],
    *,
    budget: int | None,
    out: Path,
    formats: Iterable[str],
) -> Progress:
    spec = load_spec(spec_path)
    formats = check_note_formats(formats, spec.templates)
    plan = loaded = Plan.load(out / PLAN) if (out / PLAN).exists() else None
    folder = Folder(out, "settle", [pool_path, *files.values(), *spec_files(spec)])
    if plan is None and (out / SHEET).exists():
        raise InputError(f"{out / SHEET} has no {PLAN} beside it. Put that file back, or choose another --out.")
    budget = len(plan.rounds[-1].rows) if plan and budget is None else budget or 0
    if budget < (1 if plan else MIN_BUDGET):
        raise InputError(
            f"Say how many rows to label in this round, as in --budget 500. It takes at least {MIN_BUDGET}."
        )
    folder.require([SHEET, PLAN, *(f"settle.{name}" for name in formats)], merged=[SHEET, PLAN])
    inputs = open_spec(spec, files)
    plan = plan or _first_plan(inputs)
    _require_same_terms(plan, inputs)
    rows = read_new_rows(inputs, pool_path, plan.pair, plan.classes)
    work = ScoredPool(inputs, rows, on_new_rows(inputs, rows, plan.pair, files, sliced=False).evidence(), plan)
    plan = work.checked()

    # It is read after the models have run, since someone may have saved it meanwhile.
    sheet = Labelling.read(out / SHEET, work.asked(plan))
    plan = plan.with_labels(sheet.labels)
    result, blank = work.latest_analysis(plan)
    # The plan goes first: if the run is killed after it, the next one adds the rows that the sheet lacks.
    written: dict = {PLAN: lambda: _stored(plan, out / PLAN, loaded)}
    if not plan.rounds or (result and result.state == "open" and result.look == len(plan.rounds)):
        if plan.rounds and (out / SHEET).is_file():
            written[f"to-label.round-{len(plan.rounds)}.csv"] = (out / SHEET).read_bytes
        plan = work.with_next_round(plan, budget)
        blank = len(plan.rounds[-1].rows)
    if sheet.lacks_some_of(plan.labels):
        asked = work.asked(plan)
        written[SHEET] = lambda: Labelling.read(out / SHEET, asked).with_rows(asked, plan.labels)

    context: dict = {
        "found": result,
        "to_label": blank,
        "plan": plan,
        "names": list(plan.pair),
        "sheet": str(out / SHEET),
    }
    context["terms"] = description.terms(spec, work.evidence, plan.margin, ALPHA)
    context["grouped"] = work.evidence.groups.max() + 1 < len(work.evidence.groups)
    document, stored = description.cover(spec), ""
    if result:
        stored = json.dumps(result.model_dump(mode="json") | {"to_label": blank}, ensure_ascii=False, indent=1) + "\n"
        written |= note_files("settle", Page(document, "settle.html.j2", context, spec.templates), formats, stored)
    paths = folder.write(written, stored)
    return Progress(result, as_text("terminal/settle.j2", document=document, **context), paths)


def _stored(plan: Plan, path: Path, loaded: Plan | None) -> str:
    if (Plan.load(path) if path.exists() else None) != loaded:
        raise InputError(f"Another run has changed {path} meanwhile. Nothing was written. Run this again.")
    return plan.model_dump_json() + "\n"


def _first_plan(inputs: Inputs) -> Plan:
    """The spec's own rows choose the pair, and show how far to believe each model."""
    decision = inputs.settings.decision
    if len(inputs.spec.models) < 2:
        raise InputError("`settle` compares two models, and this spec has one. Add a second.")
    if not METRICS[decision.metric].can_settle:
        names = [name for name, metric in METRICS.items() if metric.can_settle]
        raise InputError(
            f"`settle` cannot estimate {decision.metric}. Set `decision.metric` to one of {listed(names)}."
        )
    evidence = inputs.evidence()
    pair = with_deciding_pair(Results(evidence)).pair
    if pair.broken:
        raise InputError(
            f"{listed(pair.broken)} is broken, so no label would settle anything. See `reportgen diagnose`."
        )
    comparison = Comparison(evidence, pair, decision.metric)
    return Plan(
        pair=pair.names,
        metric=decision.metric,
        positive=_positive(inputs),
        classes=evidence.classes,
        margin=comparison.nominal_margin(),
        looks=decision.looks if "looks" in decision.model_fields_set else INTERIM_ANALYSES,
        seed=inputs.spec.seed,
        guess=fit_label_model(comparison),
    )


def _positive(inputs: Inputs) -> str | None:
    is_about_one = METRICS[inputs.settings.decision.metric].about_positive
    return inputs.split.rows.classes[inputs.dataset.vocabulary.positive] if is_about_one else None


def _require_same_terms(plan: Plan, inputs: Inputs) -> None:
    decision, classes = inputs.settings.decision, list(map(inputs.dataset.trail.shown, inputs.split.rows.classes))
    changes = {
        "the models' names": not set(plan.pair) <= set(inputs.spec.models),
        "`decision.metric`": plan.metric != decision.metric,
        "`decision.positive`": plan.metric == decision.metric and plan.positive != _positive(inputs),
        "`decision.margin`": decision.margin not in (None, plan.margin),
        "the classes": plan.classes[: len(classes)] != classes,
    }
    if changed := [what for what, has in changes.items() if has]:
        raise InputError(f"The rows were chosen before a change of {changed[0]}. {START_AGAIN}")
