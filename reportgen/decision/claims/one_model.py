"""The claims of page one for a single model: is it good enough? Only requirements can say."""

from collections.abc import Iterator

from reportgen.decision.claims.kinds import say, say_of_one
from reportgen.decision.claims.summary import Summary
from reportgen.diagnostics.claim import Claim


class OneModelSummary(Summary):
    @property
    def _name(self) -> str:
        return self.diagnostics.names[0]

    @property
    def _outcome(self) -> str:
        recommendation = self.recommendation
        if recommendation.model is None and not recommendation.hold:
            return "broken" if self.diagnostics.broken else "misses"
        return "held" if recommendation.hold else "meets" if recommendation.basis == "proven" else "unjudged"

    def _headline(self) -> Claim:
        return say_of_one("good_enough", self._outcome, model=self._name, names=self.recommendation.hold)

    def _grounds(self) -> Iterator[Claim]:
        if (guessing := self.score_gap.against_guessing) and guessing.winner == self._name:
            yield say_of_one("grounds_alone", model=self._name)

    def _certainty(self) -> Claim:
        low, high = self.diagnostics.models[self._name].accuracy_ci
        return say_of_one("certainty_alone", self._outcome, model=self._name, ci=(1 - high, 1 - low))

    def _may_ship(self) -> bool:
        return self._outcome == "meets"

    def _general_risk(self) -> Claim:
        return self._typical_errors(self._name) if self.recommendation.model else say("general_risk", "shipping_it")

    def _steps_to_settle(self) -> list[Claim]:
        return [] if self.recommendation.requirements[self._name] else [say_of_one("state_requirement")]

    def _would_change(self) -> Claim:
        if self.recommendation.model is None:
            return super()._would_change()
        low = self.diagnostics.models[self._name].accuracy_ci[0]
        return say_of_one("if_accuracy_falls", model=self._name, error_rate=1 - low)
