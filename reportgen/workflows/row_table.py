"""One line for each row, with all that a finding can point to."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.decision.policy.rules import as_model, decide_rows
from reportgen.diagnostics.data.tiers import TIERS, assign_tiers
from reportgen.diagnostics.pair.discovery import discover
from reportgen.diagnostics.pair.suspects import suspects
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Model
from reportgen.inputs import Inputs
from reportgen.memo import MemoData
from reportgen.tables.csv_text import as_csv
from reportgen.workflows.review.identity import frame_positions

Column = tuple[str, Any]


def row_table(inputs: Inputs, results: Results, memo: MemoData) -> str:
    """Return rows.csv, in the order of the table. A row that is out of scope has no other flag."""
    evidence, rows = results.evidence, inputs.split.rows
    columns: dict[str, Any] = dict([*_of_rows(evidence, memo), *_flags(results, memo)])
    order = np.arange(len(rows.kept))
    if (outside := evidence.outside) and (beyond := rows.outside()):
        label, size = evidence.settings.decision.out_of_scope, len(outside.truth)
        theirs: dict[str, Any] = dict(_of_rows(outside, memo)) | {
            "label": [label] * size,
            "out of scope": [True] * size,
        }
        columns["out of scope"] = [False] * len(order)
        columns = {name: [*values, *theirs.get(name, [""] * size)] for name, values in columns.items()}
        order, rows = np.argsort(np.concatenate([rows.kept, beyond.kept])), rows.joined(beyond)
    columns |= {"text": columns.pop("text")} if "text" in columns else {}
    ids = frame_positions(inputs, rows) if inputs.ids is None else inputs.ids[rows.kept]
    lines = zip(ids.tolist(), *(np.asarray(values, object)[order].tolist() for values in columns.values()), strict=True)
    return as_csv(["position" if inputs.ids is None else "id", *columns], lines)


def _of_rows(evidence: Evidence, memo: MemoData) -> Iterator[Column]:
    names = np.array([*evidence.classes, ""], object)

    def predictions(model: Model) -> Iterator[Column]:
        yield f"{model.name} answer", names[model.predicted]
        if model.confidence is not None:
            yield f"{model.name} confidence", model.confidence.round(6)

    yield "label", names[evidence.truth]
    for model in (*evidence.models, *(extra for extra in evidence.extras.values() if extra.words)):
        yield from predictions(model)
    if remedies := memo.remedies:
        decided = decide_rows(evidence, remedies.policy)
        name = "the policy's" if "policy" in evidence.names else "policy"
        given = replace(decided, predicted=np.where(decided.predicted < 0, remedies.policy.fallback, decided.predicted))
        yield from predictions(replace(as_model(evidence, remedies.policy, given, name), confidence=decided.confidence))
        yield f"{name} accepted", decided.accepted
    for axis in (candidate for candidate in evidence.axes if not candidate.reason):
        yield f"slice: {axis.name}", np.array(axis.slices, object)[axis.member]
    if evidence.texts and evidence.settings.quotes:
        yield "text", list(evidence.texts)


def _flags(results: Results, memo: MemoData) -> Iterator[Column]:
    evidence = results.evidence
    if memo.slices and (discovered := results.of(discover)):
        for index, (segment, inside) in enumerate(zip(discovered.slices, discovered.rows, strict=True)):
            yield f"found {index + 1}: {segment.description}", inside
    if (tiers := results.of(assign_tiers)) is not None:
        yield "tier", np.array(TIERS)[tiers[evidence.truth]]
    if memo.data.grouped_by:
        yield "group", evidence.groups
    if not results.pair.alone:
        yield "models differ", results.pair.differ
    if (overlap := evidence.overlap) and overlap.in_training is not None:
        yield "twin in training", overlap.near_training
    if (suspect := results.of(suspects).rows) is not None:
        yield "suspect label", suspect
