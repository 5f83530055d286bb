"""The policy of a memo, ready to deploy."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from reportgen.dataset.disclosure import STAND_IN
from reportgen.decision.policy.rules import tfidf_of
from reportgen.errors import InputError
from reportgen.evidence import Evidence
from reportgen.memo import MemoData
from reportgen.output.swap import Content
from reportgen.postprocessing.policy import Policy
from reportgen.postprocessing.rules import PolicyRules
from reportgen.postprocessing.tfidf import TfidfModel

log = logging.getLogger("reportgen")


@dataclass(frozen=True)
class Unstored:
    """What a policy needs and memo.json does not contain. `names` maps each withheld label's stand-in to its name."""

    words: TfidfModel | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    id_column: str | None = None

    @classmethod
    def of(cls, memo: MemoData, evidence: Evidence, id_column: str | None) -> Self:
        if memo.remedies is None:
            return cls()
        rules, model = memo.remedies.policy, evidence.model(memo.remedies.model)
        # A model that replies in words has every label among its classes, even one that it would never give.
        given = model.outputs if model.gives_scores else np.intersect1d(model.outputs, model.predicted)
        used = {evidence.classes[index] for index in given}
        names = {shown: name for name, shown in evidence.trail.stand_ins.items() if shown in used}
        return cls(tfidf_of(evidence) if rules.reads_texts else None, names, id_column)


def policy_of(memo: MemoData, unstored: Unstored | None) -> Policy:
    """Return the memo's policy. `unstored` is None for a memo that was loaded from its file."""
    if memo.data.sampled_from:
        raise InputError("There is no policy, because this memo is a preview. Build it on all the rows.")
    if memo.remedies is None:
        cause = "recommends no model" if memo.recommendation and not memo.chosen else "was built without one"
        raise InputError(f"There is no policy, because this memo {cause}. It needs the section `recommendation`.")
    rules, reading = memo.remedies.policy, memo.data.reading
    if unstored is None and rules.reads_texts:
        raise InputError("This policy weighs words, which a memo does not hold. Build again with the format `policy`.")
    if unstored is None and rules.inputs[0].has_scores and any(map(STAND_IN.fullmatch, rules.classes)):
        raise InputError(
            "This policy answers with rare labels, which a memo withholds. Build again with the format `policy`."
        )
    unstored = unstored or Unstored()
    columns = {"text_columns": reading.texts if reading else [], "id_column": unstored.id_column}
    return Policy(_renamed(rules, unstored.names).model_copy(update=columns), unstored.words)


def policy_files(memo: MemoData, unstored: Unstored | None) -> dict[str, Content]:
    """Return the policy's files, or none with a warning if the memo recommends no model."""
    if memo.recommendation and not memo.chosen:
        log.warning("No policy is written, because the memo recommends no model.")
        return {}
    policy = policy_of(memo, unstored)
    if policy.words:
        log.warning(
            "The policy holds %s words of the training rows. Keep it as you keep them.", f"{len(policy.words.rarity):,}"
        )
    if unstored and unstored.names:
        log.warning("The policy holds the labels that the memo withholds, since it must answer with them.")
    return {f"policy/{name}": content for name, content in policy.files().items()}


def _renamed(rules: PolicyRules, names: Mapping[str, str]) -> PolicyRules:
    def true(name: str) -> str:
        return names.get(name, name)

    inputs = [schema.renamed(true) for schema in rules.inputs]
    return rules.model_copy(update={"classes": list(map(true, rules.classes)), "inputs": inputs})
