"""Refuse a checkpoint whose config shows that it gives no class for a row, or cannot be put together again."""

import re
from collections.abc import Mapping
from typing import Any

from reportgen.errors import InputError

_OTHER_PROBLEMS = ("regression", "multi_label_classification", "token_classification")
# These heads can have the very shape of a classifier's, so they would load without complaint.
_OTHER_HEADS = {
    "token_classification": "TokenClassification|TOKEN_CLS",
    "multiple_choice": "MultipleChoice",
    "question_answering": "QuestionAnswering|QUESTION_ANS",
}
# Each of these changes the base's weights before training, in a way that loading cannot repeat.
_UNREPEATABLE = {
    r"pissa_niter_\d+": "a random SVD, which comes out differently at each load",
    "corda|astra|lora_ga": "figures from the training data, which are not saved",
}


def require_classifier(name: str, config: Mapping[str, Any]) -> None:
    problem = _other_head(config.get("architectures")) or config.get("problem_type")
    if problem in (*_OTHER_PROBLEMS, *_OTHER_HEADS):
        raise _not_a_classifier(name, problem, "config.json")


def require_classifying_adapter(name: str, config: Mapping[str, Any]) -> None:
    if problem := _other_head(config.get("task_type") or config.get("auto_mapping")):
        raise _not_a_classifier(name, problem, "adapter_config.json")
    start = str(config.get("init_lora_weights"))
    for pattern, means in _UNREPEATABLE.items():
        if re.fullmatch(pattern, start):
            raise InputError(
                f"The adapter {name} has `init_lora_weights: {start}`, so its base was changed by {means}. "
                "In the run that trained it, convert it to a whole model with `merge_and_unload()` and save that. "
                "PEFT's `path_initial_model_for_weight_conversion` gives plain LoRA, but without the trained head."
            )


def _other_head(declared: object) -> str | None:
    return next((problem for problem, pattern in _OTHER_HEADS.items() if re.search(pattern, str(declared))), None)


def _not_a_classifier(name: str, problem: str, file: str) -> InputError:
    return InputError(
        f"{name} is a {problem.replace('_', ' ')} model, by its {file}. "
        "Name a classifier that gives each row one class."
    )
