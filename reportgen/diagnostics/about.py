"""How a diagnostic says what it is about, and which other diagnostics it needs.

It stays a plain function. It takes the evidence, then the model or the pair that it is about, then the result of each
that it needs, by keyword. The result of a diagnostic about a model is a dict by model name.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Diagnostic = Callable[..., Any]
Subject = Literal["data", "model", "pair"]


@dataclass(frozen=True)
class Declaration:
    subject: Subject
    needs: Mapping[str, Diagnostic]


DECLARED: dict[Diagnostic, Declaration] = {}


def about[Function: Diagnostic](subject: Subject, **needs: Diagnostic) -> Callable[[Function], Function]:
    def declare(function: Function) -> Function:
        DECLARED[function] = Declaration(subject, needs)
        return function

    return declare
