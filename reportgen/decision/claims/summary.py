"""The claims of page one, where there is a choice between models."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from reportgen.decision.claims.kinds import say
from reportgen.decision.claims.ranking import ranking_claims
from reportgen.decision.findings import Finding
from reportgen.decision.policy.outcome import PolicyResult
from reportgen.decision.reasons import weighed_reasons
from reportgen.decision.recommendation import Recommendation
from reportgen.decision.release import ReleaseCheck
from reportgen.diagnostics.claim import Claim
from reportgen.diagnostics.pair.noise_floor import NoiseFloor
from reportgen.diagnostics.registry import Diagnostics

# What fits on page one.
_MAX_FINDINGS, _MAX_STEPS, _MAX_SHORT_RANKING = 3, 3, 3
# One confusion is named as a risk only if it occurs this often.
_MIN_CONFUSIONS = 3


@dataclass(frozen=True)
class Summary:
    recommendation: Recommendation
    diagnostics: Diagnostics
    score_gap: NoiseFloor
    check: ReleaseCheck | None
    policy: PolicyResult | None
    grouped_by: str | None

    def claims(self) -> Iterator[Claim]:
        recommendation, headline = self.recommendation, self._headline()
        yield from (headline, *ranking_claims(recommendation, self.diagnostics), *self._grounds(), self._certainty())
        for name, requirements in recommendation.requirements.items():
            if requirements and len(recommendation.requirements) <= 2:
                has_failed = any(requirement.status == "failed" for requirement in requirements)
                is_certain = all(requirement.certain for requirement in requirements)
                yield say("requirements_met", "no" if has_failed else "yes" if is_certain else "not_shown", model=name)
        yield from self._findings(headline)
        yield from (*self._steps()[:_MAX_STEPS], self._would_change())
        if change := recommendation.confidence_change:
            reason = "unproven" if recommendation.model == recommendation.prior else "replaced"
            yield say(
                "confidence_change", change, model=recommendation.prior, reason=reason if change == "down" else None
            )
        yield from weighed_reasons(recommendation, self.diagnostics)

    def _finding(self, kind: str) -> Finding | None:
        return next((finding for finding in self.recommendation.findings if finding.kind == kind), None)

    def _findings(self, headline: Claim) -> Iterator[Claim]:
        """The gap goes under the chart and the largest risk in its box. The next few findings are listed."""
        findings = self.recommendation.findings
        # A model that is too modest hurts nobody.
        risk = next((finding for finding in findings if finding.risk and finding.verdict != "underconfident"), None)
        if gap := self._finding("gap"):
            yield gap.at("summary.chart")
        rest = [finding for finding in findings if finding not in (risk, gap) and not finding.declared.minor]
        # A long ranking takes the place of a finding. What the headline mentions must be on the page.
        room = _MAX_FINDINGS - (len(self.diagnostics.ranking) > _MAX_SHORT_RANKING)
        shown = sorted(rest, key=lambda finding: finding.kind != headline.reason)[:room]
        yield from (finding.at("summary.findings") for finding in rest if finding in shown)
        yield risk.at("summary.risk") if risk else self._general_risk()

    def _headline(self) -> Claim:
        recommendation, models = self.recommendation, self.diagnostics.models
        name, blockers = recommendation.model, recommendation.hold
        if name is None or recommendation.other is None:
            verdict = ("both_miss", "one_broken", "both_broken")[len(self.diagnostics.broken)]
            return say("ship_neither", "none" if len(models) > 2 else verdict, model=name)
        if recommendation.rule == "other_broken" and set(blockers) <= {"check_failed"}:
            return say("use_until_repaired", model=name)
        if blockers:
            return say("lost_on_test" if "test_contradicts" in blockers else "held", model=name, names=blockers)
        has_production = any(model.source.in_production for model in models.values())
        is_kept = models[name].source.in_production if has_production else name == recommendation.prior
        verdict = ("keep" if is_kept else "ship") + ("" if recommendation.basis == "proven" else "_for_now")
        caveat = next((finding for finding in recommendation.findings if finding.declared.in_headline), None)
        about = {"reason": caveat.kind, "axis": caveat.axis, "slice": caveat.slice} if caveat else {}
        return say("choice", verdict, model=name, **about)

    def _grounds(self) -> Iterator[Claim]:
        recommendation, score_gap, price = self.recommendation, self.score_gap, self.diagnostics.price
        because = partial(say, model=recommendation.model)
        match rule := recommendation.rule:
            case "neither_usable":
                return
            case "other_broken" | "keep_production":
                yield because(rule)
            case "other_fails":
                yield because(rule, "scores_higher" if score_gap.winner == recommendation.other else None)
            case "replace_production":
                yield because(rule, "cost" if price.cost else "latency")
            case "proven_gap":
                yield because(rule, lead=recommendation.lead, ci=recommendation.lead_ci)
                if score_gap.under_margin:
                    dearer = (
                        price.notable.kind if price.notable and price.notable.lower == recommendation.other else None
                    )
                    yield because("under_margin", dearer, margin=score_gap.margin)
            case _:
                decisive = {"cheaper": price.cost, "faster": price.latency}.get(rule)
                yield because("tie_break", score_gap.verdict, reason=rule, ratio=decisive.ratio if decisive else None)
        if recommendation.prior not in (None, recommendation.model) and not self.diagnostics.broken:
            yield because("replaces_prior", names=[recommendation.prior])

    def _certainty(self) -> Claim:
        recommendation, score_gap = self.recommendation, self.score_gap
        certainty, proven = partial(say, "certainty", model=recommendation.model), recommendation.basis == "proven"
        if "unread_answers" in recommendation.hold:
            return certainty("rests_on_unread")
        doubts = (finding for finding in recommendation.findings if finding.casts_doubt)
        if (doubt := next(doubts, None)) and not proven:
            return certainty("in_doubt", reason=doubt.kind)
        if recommendation.rule == "other_broken" or (self.diagnostics.broken and proven):
            return certainty("fault_shown")
        if recommendation.rule in ("other_fails", "neither_usable"):
            return certainty("miss_shown" if proven else "miss_narrow")
        if proven:
            is_lead = recommendation.rule == "proven_gap"
            return certainty("lead_shown") if is_lead else certainty("no_worse", margin=score_gap.margin)
        contenders = recommendation.contenders
        if contenders[2:] or (contenders and score_gap.verdict in ("different", "equivalent")):
            return certainty("others_open")
        if (ci := recommendation.accuracy_lead_ci) is None:
            return certainty("unknown")
        if score_gap.ci is None:
            return certainty("accuracy_only" if ci[0] > 0 else "unknown")
        if self.diagnostics.models[str(recommendation.model)].detection:
            # A count of all mistakes hides the misses that matter.
            return certainty("unknown")
        return certainty("either", loss=-ci[0]) if ci[0] < 0 else certainty("fewer_mistakes")

    def _general_risk(self) -> Claim:
        """The risk that is stated where no finding is one."""
        recommendation = self.recommendation
        if recommendation.model is None:
            return say("general_risk", "shipping_either")
        if self.diagnostics.broken:
            return say("general_risk", "broken_model", model=self.diagnostics.broken[0])
        if recommendation.basis == "provisional" and self.score_gap.verdict == "inconclusive":
            return say("general_risk", "rival_better", model=recommendation.other)
        return self._typical_errors(recommendation.model)

    def _typical_errors(self, name: str) -> Claim:
        risk, scores = partial(say, "general_risk", model=name), self.diagnostics.models[name]
        if detection := scores.detection:
            return risk("misses" if detection.misses else "false_alarms" if detection.false_alarms else "no_errors")
        for worst in self.diagnostics.confusion.models[name].worst[:1] if self.diagnostics.confusion else ():
            if (confuser := next(iter(worst.confusers), None)) and confuser.name and confuser.rows >= _MIN_CONFUSIONS:
                return risk("weakest_class", names=[worst.name, confuser.name], wrong=confuser.rows, rows=worst.rows)
        return risk("mistakes" if scores.error_rate else "no_errors")

    def _steps(self) -> list[Claim]:
        """Repairs come first, then what lifts each blocker, what the other findings call for, and more labels."""
        recommendation, steps = self.recommendation, list(self._steps_to_unblock())
        steps += self._steps_for_findings({step.kind for step in steps})
        if (
            recommendation.model
            and recommendation.basis == "provisional"
            and "unread_answers" not in recommendation.hold
        ):
            # With nothing else to do, more labels must not read as a reason to wait.
            ready = {"names": [recommendation.model]} if not steps and self._may_ship() else {}
            steps += [step.model_copy(update=ready) for step in self._steps_to_settle()]
        return steps or [say("release", model=recommendation.model)]

    def _steps_to_unblock(self) -> Iterator[Claim]:
        recommendation, health, chosen = self.recommendation, self.diagnostics.health, self.recommendation.model
        # With a sound pair to choose from, a broken model is a finding and holds nothing up.
        broken = [name for name in health if health[name].broken] if self.diagnostics.broken or chosen is None else []
        for name in broken:
            is_last = name == broken[-1]
            yield say(
                "repair_model",
                "names" if health[name].cause else "fault",
                model=name,
                reason="last" if is_last else None,
            )
        steps = []
        for finding in recommendation.findings:
            # A choice made by a tie-break can lose on the test by chance, so there is no shift to study.
            if finding.kind == "test_contradicts" and recommendation.rule != "proven_gap":
                steps.append(("choose_again", chosen))
            elif finding.blocks and finding.declared.step:
                steps.append((finding.declared.step, finding.model or chosen))
        yield from (say(step, model=model) for step, model in dict.fromkeys(steps))
        if chosen is None and not broken:
            yield say("improve_or_relax")
        worst = self.check.worst if self.check and "check_failed" in recommendation.hold else None
        if self.check and worst and worst.needed is not None:
            size = {"rows": worst.rows, "needed": worst.rows_needed}
            yield say("settle_check", worst.kind, model=chosen, index=self.check.clauses.index(worst), **size)

    def _may_ship(self) -> bool:
        return not self.recommendation.hold

    def _steps_for_findings(self, done: set[str]) -> Iterator[Claim]:
        chosen, findings = self.recommendation.model, self.recommendation.findings
        fixed = [finding for finding in findings if finding.declared.policy_fixes and finding.verdict != "not_shown"]
        if self.policy and fixed and self._may_ship() and not self._finding("order_flips"):
            yield say("deploy_policy", fixed[0].kind, model=chosen)
            findings = [finding for finding in findings if finding not in fixed]
            done = done | {"try_baseline"} if self.policy.policy.reads_texts else done
        for finding in findings:
            if (step := finding.declared.step) and step not in done and not finding.declared.blocks:
                yield say(step, model=chosen, axis=finding.axis, slice=finding.slice)

    def _steps_to_settle(self) -> list[Claim]:
        is_open = self.score_gap.verdict in ("inconclusive", "not_testable")
        if self.diagnostics.broken or not (is_open or self.recommendation.contenders[2:]):
            return []
        size = self.score_gap.size_needed(self.grouped_by) if is_open else {}
        return [say("label_more", model=self.recommendation.model, **size)]

    def _would_change(self) -> Claim:
        recommendation, diagnostics, score_gap = self.recommendation, self.diagnostics, self.score_gap
        if diagnostics.broken:
            name, chosen = diagnostics.broken[0], recommendation.model
            to_beat = diagnostics.models[chosen].accuracy if chosen else None
            return say(
                "if_repaired", model=name, recovered=diagnostics.health[name].recovered_accuracy, to_beat=to_beat
            )
        if failed := self._finding("requirement_failed"):
            return say("if_requirement_met", model=failed.model, index=failed.index, **failed.figures)
        # A lead decides when it exceeds the interval's half-width on the side towards 0.
        leader = str(recommendation.model if recommendation.rule == "proven_gap" else recommendation.other)
        half_width = (score_gap.lead(leader) or 0) - ci[0] if (ci := score_gap.lead_ci(leader)) else None
        lead = {"model": recommendation.model, "lead": half_width, "ci": score_gap.ci}
        if recommendation.rule == "proven_gap":
            return say("if_lead_shrinks", **lead)
        ratio = recommendation.decisive_ratio
        return say("if_rival_leads", reason=recommendation.rule, ratio=ratio, margin=score_gap.margin, **lead)
