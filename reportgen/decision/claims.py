"""What the memo says of its decision: what to do, why, how sure, what next, and what would change it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Literal

from reportgen.decision.bearings import bearings
from reportgen.decision.findings import Finding
from reportgen.decision.policy.claims import policy_claims
from reportgen.decision.policy.outcome import PolicyResult
from reportgen.decision.reasons import weighed_reasons
from reportgen.decision.recommendation import DecisionRecords, Recommendation
from reportgen.decision.release import ReleaseCheck
from reportgen.diagnostics.field.ranking import RankedModel
from reportgen.diagnostics.pair.noise_floor import NoiseFloor
from reportgen.diagnostics.registry import Diagnostics
from reportgen.record import Claim

_ON_PAGE_ONE = 3
# These change nothing that a reader of page one does.
_MINOR = ("disagreement", "level", "no_slice_differs")
_STEPS, _A_PATTERN = 3, 3

Headline = Literal["ship_neither", "use_until_repaired", "lost_on_test", "held", "choice"]
Ground = Literal["other_broken", "other_fails", "proven_gap", "keep_production", "replace_production", "tie_break"]
Remark = Literal["under_margin", "replaces_prior", "certainty", "general_risk", "requirements_met", "confidence_change"]
Repair = Literal[
    "improve",
    "choose_again",
    "repair_model",
    "read_answers",
    "improve_or_relax",
    "study_test",
    "settle_check",
    "settle_requirement",
]
Step = Literal[
    "deploy_policy",
    "try_baseline",
    "route_slice",
    "adjust_confidence",
    "release",
    "label_more",
    "set_threshold",
    "declare_traffic",
]
Trigger = Literal["if_repaired", "if_requirement_met", "if_lead_shrinks", "if_rival_leads"]

_STEP_OF_HOLD = {
    "test_contradicts": "study_test",
    "promise_failed": "study_test",
    "policy_failed": "study_test",
    "counterpart_collapses": "set_threshold",
    "needs_threshold": "set_threshold",
    "no_better_than_guessing": "improve",
    "worse_on_training_mix": "declare_traffic",
    "unproven_on_training_mix": "declare_traffic",
    "requirement_unsure": "settle_requirement",
}
# What keeps a choice from being proven, although the scores alone would prove it.
_DOUBTS = (
    "test_contradicts",
    "counterpart_collapses",
    "worse_on_training_mix",
    "unproven_on_training_mix",
    "needs_threshold",
    "requirement_unsure",
)
# What a policy does for a model that is not held. The first that applies is the reason to deploy it.
_POLICY_MENDS = ("policy_gain", "precision_promise", "turns_away", "rescale")
_STEP_OF_FINDING = {
    "order_flips": "set_threshold",
    "baseline_unbeaten": "try_baseline",
    "behind_on_slice": "route_slice",
    "rescale": "adjust_confidence",
}


class DecisionClaim(Claim):
    wording = "sentences/decision.j2"
    kind: Literal[Headline, Ground, Remark, Repair, Step, Trigger]


class RankingClaim(Claim):
    wording = "sentences/ranking.j2"
    kind: Literal["contenders", "standing"]


class OneModelClaim(Claim):
    wording = "sentences/one_model.j2"
    kind: Literal["good_enough", "grounds_alone", "certainty_alone", "state_requirement", "if_accuracy_falls"]


class OutcomeClaim(Claim):
    wording = "sentences/release.j2"
    kind: Literal["release_check", "test_outcome"]


def decision_claims(found: Diagnostics, decided: DecisionRecords, grouped_by: str | None) -> Iterator[Claim]:
    pick, check, test, remedies = decided.recommendation, decided.check, decided.test, decided.remedies
    if pick and found.noise_floor:
        kind = _Decision if found.pair else _OfOneModel
        yield from kind(pick, found, found.noise_floor, check, remedies, grouped_by).claims()
        yield from bearings(pick, found)
    if remedies:
        yield from policy_claims(remedies, found, test.policy if test else None)
    if check:
        verdict = "passed" if check.passed else "failed"
        yield OutcomeClaim.at("summary.check", "release_check", verdict, model=check.candidate, reason=check.rule)
    if test and (final := test.final):
        facts = {"model": pick and pick.model, "reason": final.rests_on, "gap": final.gap.gap, "ci": final.gap.ci}
        yield OutcomeClaim.at("test.outcome", "test_outcome", final.outcome, **facts)


@dataclass(frozen=True)
class _Decision:
    pick: Recommendation
    found: Diagnostics
    noise: NoiseFloor
    check: ReleaseCheck | None
    remedies: PolicyResult | None
    grouped_by: str | None

    def claims(self) -> Iterator[Claim]:
        pick = self.pick
        headline = self._headline()
        yield from (headline, *self._field(), *self._grounds(), self._certainty())
        for name, results in pick.requirements.items():
            if results and len(pick.requirements) <= 2:
                failed, certain = (
                    any(each.status == "failed" for each in results),
                    all(each.certain for each in results),
                )
                verdict = "no" if failed else "yes" if certain else "not_shown"
                yield DecisionClaim.at("summary.requirements", "requirements_met", verdict, model=name)
        # A long ranking takes the place of a finding.
        room = _ON_PAGE_ONE - (len(self.found.ranking) > 3)
        # A model that is too modest hurts nobody.
        risks = (each for each in pick.findings if each.risk and each.verdict != "underconfident")
        risk, gap = next(risks, None), self._finding("gap")
        yield from [gap.model_copy(update={"place": "summary.chart"})] if gap else []
        rest = [each for each in pick.findings if each not in (risk, gap) and each.kind not in _MINOR]
        # What the headline speaks of must be on the page.
        shown = sorted(rest, key=lambda each: each.kind != headline.reason)[:room]
        yield from (each.model_copy(update={"place": "summary.findings"}) for each in rest if each in shown)
        yield risk.model_copy(update={"place": "summary.risk"}) if risk else self._general_risk()
        yield from (*islice(self._steps(), _STEPS), self._trigger())
        if change := pick.confidence_change:
            reason = None if change != "down" else "unproven" if pick.model == pick.prior else "replaced"
            yield DecisionClaim.at("recommendation.prior", "confidence_change", change, model=pick.prior, reason=reason)
        yield from weighed_reasons(pick, self.found)

    def _field(self) -> Iterator[Claim]:
        """Of three or more models: where each stands, and which are left."""
        pick, ranking = self.pick, self.found.ranking
        if len(ranking) <= 2:
            return
        standing = {each.model: self._standing(each) for each in ranking}
        for each in ranking:
            yield RankingClaim.at(
                "summary.ranking", "standing", standing[each.model], model=each.model, ci=each.behind_ci
            )
        usable = sum(verdict not in ("broken", "misses") for verdict in standing.values())
        verdict = "none" if not usable else "only" if usable == 1 else "several" if pick.contenders[1:] else "one"
        yield RankingClaim.at(
            "summary.why",
            "contenders",
            verdict,
            names=pick.contenders,
            usable=usable,
            reason="all" if usable == len(ranking) else None,
        )

    def _standing(self, place: RankedModel) -> str:
        if self.found.health[place.model].broken:
            return "broken"
        if any(each.status == "failed" for each in self.pick.requirements[place.model]):
            return "misses"
        return "contender" if place.contender else "best_usable" if place.model in self.pick.contenders else "behind"

    def _finding(self, kind: str) -> Finding | None:
        return next((each for each in self.pick.findings if each.kind == kind), None)

    def _headline(self) -> Claim:
        pick, models = self.pick, self.found.models
        say = partial(DecisionClaim.at, "summary.headline", model=pick.model)
        if pick.model is None or pick.other is None:
            return say(
                "ship_neither",
                "none" if len(models) > 2 else ("both_miss", "one_broken", "both_broken")[len(self.found.broken)],
            )
        if pick.rule == "other_broken" and set(pick.hold) <= {"check_failed"}:
            return say("use_until_repaired")
        if pick.hold:
            return say("lost_on_test" if "test_contradicts" in pick.hold else "held", names=pick.hold)
        kept = models[pick.model].source.in_production or (
            pick.model == pick.prior and not any(each.source.in_production for each in models.values())
        )
        verdict = ("keep" if kept else "ship") + ("" if pick.basis == "proven" else "_for_now")
        caveats = ("order_flips", "policy_gain", "baseline_unbeaten", "behind_on_slice", "rescale")
        caveat = next(filter(None, map(self._finding, caveats)), None)
        return say(
            "choice", verdict, **({"reason": caveat.kind, "axis": caveat.axis, "slice": caveat.slice} if caveat else {})
        )

    def _grounds(self) -> Iterator[Claim]:
        pick, noise, price = self.pick, self.noise, self.found.price
        say = partial(DecisionClaim.at, "summary.why", model=pick.model)
        match pick.rule:
            case "neither_usable":
                return
            case "other_broken" | "keep_production":
                yield say(pick.rule)
            case "other_fails":
                yield say(pick.rule, "scores_higher" if noise.winner == pick.other else None)
            case "replace_production":
                yield say(pick.rule, "cost" if price.cost else "latency")
            case "proven_gap":
                yield say(pick.rule, lead=pick.lead, ci=pick.lead_ci)
                if noise.under_margin:
                    dearer = price.notable.kind if price.notable and price.notable.lower == pick.other else None
                    yield say("under_margin", dearer, margin=self.noise.margin)
            case rule:
                by = {"cheaper": price.cost, "faster": price.latency}.get(rule)
                yield say("tie_break", noise.verdict, reason=rule, ratio=by.ratio if by else None)
        if pick.prior not in (None, pick.model) and not self.found.broken:
            yield say("replaces_prior", names=[pick.prior])

    def _certainty(self) -> Claim:
        pick, proven = self.pick, self.pick.basis == "proven"
        say = partial(DecisionClaim.at, "summary.how_sure", "certainty", model=pick.model)
        if "unread_answers" in pick.hold:
            return say("rests_on_unread")
        if (doubt := next(filter(self._finding, _DOUBTS), None)) and not proven:
            return say("in_doubt", reason=doubt)
        if pick.rule == "other_broken" or (self.found.broken and proven):
            return say("fault_shown")
        if pick.rule in ("other_fails", "neither_usable"):
            return say("miss_shown" if proven else "miss_narrow")
        if proven:
            return say("lead_shown") if pick.rule == "proven_gap" else say("no_worse", margin=self.noise.margin)
        if pick.contenders[2:] or (pick.contenders and self.noise.verdict in ("different", "equivalent")):
            return say("others_open")
        if (ci := pick.accuracy_lead_ci) is None:
            return say("unknown")
        if self.noise.ci is None:
            return say("accuracy_only") if ci[0] > 0 else say("unknown")
        if self.found.models[str(pick.model)].detection:
            # A count of all mistakes hides the misses that matter.
            return say("unknown")
        return say("either", loss=-ci[0]) if ci[0] < 0 else say("fewer_mistakes")

    def _general_risk(self) -> Claim:
        say, pick = partial(DecisionClaim.at, "summary.risk", "general_risk"), self.pick
        if pick.model is None:
            return say("shipping_either")
        if self.found.broken:
            return say("broken_model", model=self.found.broken[0])
        if pick.basis == "provisional" and self.noise.verdict == "inconclusive":
            return say("rival_better", model=pick.other)
        return self._weakest_class(pick.model)

    def _weakest_class(self, name: str) -> Claim:
        """The risk that is left where nothing else was found."""
        say, own = partial(DecisionClaim.at, "summary.risk", "general_risk", model=name), self.found.models[name]
        if own.detection:
            return say(
                "misses" if own.detection.misses else "false_alarms" if own.detection.false_alarms else "no_errors"
            )
        worst = self.found.confusion.models[name].worst if self.found.confusion else []
        for each in worst[:1]:
            if (confuser := next(iter(each.confusers), None)) and confuser.name and confuser.rows >= _A_PATTERN:
                return say("weakest_class", names=[each.name, confuser.name], wrong=confuser.rows, rows=each.rows)
        return say("mistakes" if own.error_rate else "no_errors")

    def _steps(self) -> Iterator[Claim]:
        pick, broken = self.pick, [name for name, own in self.found.health.items() if own.broken]
        # With a sound pair to choose from, a broken model is a finding and holds nothing up.
        broken = broken if self.found.broken or pick.model is None else []
        say = partial(DecisionClaim.at, "summary.next_step", model=pick.model)
        steps: list[Claim] = [
            say(
                "repair_model",
                "names" if self.found.health[name].cause else "fault",
                model=name,
                reason="last" if name == broken[-1] else None,
            )
            for name in broken
        ]
        steps += [say("read_answers", model=each.model) for each in pick.findings if each.kind == "unread_answers"]
        steps += [say("improve_or_relax")] if pick.model is None and not broken else []
        # A choice that no lead had proven can lose on the test without its rows being any different.
        of_hold = _STEP_OF_HOLD | ({} if pick.rule == "proven_gap" else {"test_contradicts": "choose_again"})
        steps += map(say, dict.fromkeys(step for hold, step in of_hold.items() if hold in pick.hold))
        if "check_failed" in pick.hold and self.check and (worst := self.check.worst) and worst.needed is not None:
            size = {"rows": worst.rows, "needed": worst.rows_needed}
            steps.append(say("settle_check", worst.kind, index=self.check.clauses.index(worst), **size))
        steps += self._on_findings()
        if pick.model is not None and pick.basis == "provisional" and "unread_answers" not in pick.hold:
            # With nothing else to do, more labels must not read as a reason to wait.
            ready = {"names": [pick.model]} if not steps and self._may_ship() else {}
            steps += [each.model_copy(update=ready) for each in self._to_settle()]
        yield from steps or [say("release")]

    def _may_ship(self) -> bool:
        return not self.pick.hold

    def _on_findings(self) -> Iterator[Claim]:
        say, remedies = partial(DecisionClaim.at, "summary.next_step", model=self.pick.model), self.remedies
        mended = next(
            (each for each in map(self._finding, _POLICY_MENDS) if each and each.verdict != "not_shown"), None
        )
        done = {"set_threshold"} if "set_threshold" in map(_STEP_OF_HOLD.get, self.pick.hold) else set()
        if remedies and mended and self._may_ship() and not self._finding("order_flips"):
            yield say("deploy_policy", mended.kind)
            done |= {"adjust_confidence", *["try_baseline"] * remedies.policy.reads_texts}
        for kind, step in _STEP_OF_FINDING.items():
            if (finding := self._finding(kind)) and step not in done:
                yield say(step, axis=finding.axis, slice=finding.slice)

    def _to_settle(self) -> list[Claim]:
        several, is_open = self.pick.contenders[2:], self.noise.verdict in ("inconclusive", "not_testable")
        size = self.noise.size_needed(self.grouped_by) if is_open else {}
        say = partial(DecisionClaim.at, "summary.next_step", "label_more", model=self.pick.model)
        return [say(**size)] if (is_open or several) and not self.found.broken else []

    def _trigger(self) -> Claim:
        pick, found, noise = self.pick, self.found, self.noise
        say = partial(DecisionClaim.at, "summary.would_change")
        if found.broken:
            name, to_beat = found.broken[0], found.models[pick.model].accuracy if pick.model else None
            return say("if_repaired", model=name, recovered=found.health[name].recovered_accuracy, to_beat=to_beat)
        if failed := self._finding("requirement_failed"):
            return say("if_requirement_met", model=failed.model, index=failed.index, **failed.figures)
        # A lead decides when it is longer than the interval's reach on the side towards 0.
        leader = str(pick.model if pick.rule == "proven_gap" else pick.other)
        half_width = (noise.lead(leader) or 0) - ci[0] if (ci := noise.lead_ci(leader)) else None
        lead = {"model": pick.model, "lead": half_width, "ci": noise.ci}
        if pick.rule == "proven_gap":
            return say("if_lead_shrinks", **lead)
        return say("if_rival_leads", reason=pick.rule, ratio=pick.decisive_ratio, margin=self.noise.margin, **lead)


class _OfOneModel(_Decision):
    """Is it good enough? Without requirements, nothing says."""

    @property
    def _name(self) -> str:
        return self.found.names[0]

    @property
    def _outcome(self) -> str:
        pick = self.pick
        if pick.model is None and not pick.hold:
            return "broken" if self.found.broken else "misses"
        return "held" if pick.hold else "meets" if pick.basis == "proven" else "unjudged"

    def _headline(self) -> Claim:
        return OneModelClaim.at(
            "summary.headline", "good_enough", self._outcome, model=self._name, names=self.pick.hold
        )

    def _grounds(self) -> Iterator[Claim]:
        if (guessing := self.noise.against_guessing) and guessing.winner == self._name:
            yield OneModelClaim.at("summary.why", "grounds_alone", model=self._name)

    def _certainty(self) -> Claim:
        own = self.found.models[self._name]
        low, high = own.accuracy_ci
        return OneModelClaim.at(
            "summary.how_sure", "certainty_alone", self._outcome, model=self._name, ci=(1 - high, 1 - low)
        )

    def _may_ship(self) -> bool:
        return self._outcome == "meets"

    def _general_risk(self) -> Claim:
        if self.pick.model:
            return self._weakest_class(self.pick.model)
        return DecisionClaim.at("summary.risk", "general_risk", "shipping_it")

    def _to_settle(self) -> list[Claim]:
        return (
            [] if self.pick.requirements[self._name] else [OneModelClaim.at("summary.next_step", "state_requirement")]
        )

    def _trigger(self) -> Claim:
        if self.pick.model is None:
            return super()._trigger()
        low = self.found.models[self._name].accuracy_ci[0]
        return OneModelClaim.at("summary.would_change", "if_accuracy_falls", model=self._name, error_rate=1 - low)
