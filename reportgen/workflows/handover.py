"""The policy of a memo, ready to deploy."""

import logging

from reportgen.errors import InputError
from reportgen.memo import Memo
from reportgen.output.swap import Content
from reportgen.remedies.policy import Policy
from reportgen.remedies.words import Words

log = logging.getLogger("reportgen")


def policy_of(memo: Memo, words: Words | None = None, id_column: str | None = None) -> Policy:
    if memo.remedies is None:
        cause = "recommends no model" if memo.recommendation and not memo.chosen else "was built without one"
        raise InputError(f"There is no policy, because this memo {cause}. It needs the section `recommendation`.")
    rules, reading = memo.remedies.policy, memo.data.reading
    if rules.reads_texts and words is None:
        raise InputError("This policy weighs words, which a memo does not hold. Build again with the format `policy`.")
    columns = {"text_columns": reading.texts if reading else [], "id_column": id_column}
    return Policy(rules.model_copy(update=columns), words if rules.reads_texts else None)


def policy_files(memo: Memo, words: Words | None = None, id_column: str | None = None) -> dict[str, Content]:
    """A memo that recommends no model has none, and is still written."""
    if memo.recommendation and not memo.chosen:
        log.warning("No policy is written, because the memo recommends no model.")
        return {}
    policy = policy_of(memo, words, id_column)
    if policy.words:
        log.warning(
            "The policy holds %s words of the training rows. Keep it as you keep them.", f"{len(policy.words.rarity):,}"
        )
    return {f"policy/{name}": content for name, content in policy.files().items()}
