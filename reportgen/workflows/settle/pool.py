"""The pool as the pair scores it, and the rounds of labelling on it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xxhash

from reportgen.dataset.chosen import row_marks
from reportgen.dataset.rows import Rows
from reportgen.diagnostics.comparison import MIN_GROUPS, Comparison
from reportgen.diagnostics.pair.settling import InterimResult, Settling
from reportgen.errors import InputError, listed
from reportgen.evidence import Evidence
from reportgen.inputs import Inputs
from reportgen.stats.means import effective_groups
from reportgen.workflows.settle.plan import Plan, Round, pool_fingerprint
from reportgen.workflows.settle.sheet import Asked, as_classes

# A round with more of its rows blank than this is still being labelled.
_MAX_SKIPPED = 0.25
START_AGAIN = "Go back to what it was, or start again in another --out."


@dataclass(frozen=True)
class ScoredPool:
    """`terms` is the plan as this run found it."""

    inputs: Inputs
    rows: Rows
    evidence: Evidence
    terms: Plan

    @cached_property
    def settling(self) -> Settling:
        terms, evidence = self.terms, self.evidence
        first, second = map(evidence.model, terms.pair)
        pair = replace(evidence.pair(*terms.pair), first=first, second=second)
        return Settling(Comparison(evidence, pair, terms.metric), terms.guess, terms.margin, terms.looks)

    @cached_property
    def ids(self) -> tuple[str, list[str]]:
        """The name of the column that tells the rows apart, and its cells."""
        column = self.inputs.spec.data.id
        if column is None:
            return "position", list(map(str, self.rows.kept.tolist()))
        return column, self.rows.source.table.ids(column)[self.rows.kept].tolist()

    def checked(self) -> Plan:
        """The plan with this pool's fingerprints. It refuses a pool or predictions that differ from the plan's."""
        plan, evidence, name = self.terms, self.evidence, self.rows.source.table.name
        pool = pool_fingerprint(self.rows, self.ids[1], evidence.groups)
        answers = {
            model.name: xxhash.xxh3_64_hexdigest(model.predicted.astype("<i8").tobytes()) for model in evidence.models
        }
        if effective_groups(evidence.groups) < MIN_GROUPS:
            raise InputError(
                f"{name} has too few independent rows or groups to show anything. Collect {MIN_GROUPS} or more."
            )
        if not plan.rounds and not self.settling.comparison.pair.differ.any():
            raise InputError(f"The two models agree on every row of {name}, so no label can separate them.")
        if plan.rounds and pool != plan.pool:
            raise InputError(
                f"The pool, {name}, has other rows, groups or another order than when they were chosen. {START_AGAIN}"
            )
        changed = [answer for answer in plan.answers if answers[answer] != plan.answers[answer]]
        priorities = [priority for done in plan.rounds for priority in done.priorities]
        if changed or not np.allclose(self.settling.pool.priority[plan.rows()], priorities, rtol=0.02, atol=0):
            raise InputError(
                f"The predictions of {listed(changed or plan.pair)} changed after the rows were chosen. {START_AGAIN}"
            )
        return plan.model_copy(update={"pool": pool, "answers": answers})

    def asked(self, plan: Plan) -> Asked:
        """The ids, and what the models read. Any other column of the pool might be a model's prediction."""
        spec, source, chosen = self.inputs.spec, self.rows.source, plan.rows()
        read = [str(text_column.name) for text_column in source.text_columns]
        read += [column for name in plan.pair for column in spec.models[name].features]
        cells = {name: source.table.column(name, "features").iloc[self.rows.kept[chosen]].tolist() for name in read}
        return Asked({self.ids[0]: [self.ids[1][index] for index in chosen], **cells}, plan.pool)

    def latest_analysis(self, plan: Plan) -> tuple[InterimResult | None, int]:
        """The analysis of the rounds that are labelled, and the number of rows still to label."""
        if not plan.rounds:
            return None, 0
        labels, rounds = as_classes(plan.labels, self.asked(plan).ids, self.inputs), len(plan.rounds)
        blank = sum(not label for label in plan.labels[len(plan.rows(rounds - 1)) :])
        is_done = blank <= _MAX_SKIPPED * len(plan.rounds[-1].rows)
        if not (rounds := rounds - (not is_done)):
            return None, blank
        rows, waits = plan.rows(rounds), [done.wait for done in plan.rounds[:rounds]]
        return self.settling.analyse(rows, labels[: len(rows)], waits), 0 if is_done else blank

    def with_next_round(self, plan: Plan, size: int) -> Plan:
        rows, wait = self.settling.next_round(plan.rows(), size, np.random.default_rng(plan.seed))
        rounds = [
            *plan.rounds,
            Round(rows=rows.tolist(), priorities=self.settling.pool.priority[rows].tolist(), wait=wait),
        ]
        everyone = row_marks(self.rows.source, self.rows.kept, self.inputs.spec.data.id)
        marks = {everyone[index] for done in rounds for index in done.rows} if everyone else set()
        share = sum(mark in marks for mark in everyone) / max(len(everyone), 1)
        changes = {"rounds": rounds, "labels": [*plan.labels, *[""] * len(rows)]}
        return plan.model_copy(update=changes | {"marks": sorted(marks), "marked_share": share})
