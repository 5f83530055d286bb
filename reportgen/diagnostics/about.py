"""How a diagnostic declares what it is about, and which other diagnostics it needs.

It can still be called as a plain function. It takes the evidence, then the model or the pair that it is about, then
the result of each diagnostic that it needs, by keyword.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Subject = Literal["data", "model", "pair"]


@dataclass(frozen=True, eq=False)
class Diagnostic[About: Subject, **Parameters, Result]:
    subject: About
    function: Callable[Parameters, Result]
    needs: Mapping[str, AnyDiagnostic]

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        return self.function(*arguments, **keywords)


type AnyDiagnostic = Diagnostic[Any, ..., Any]


@dataclass(frozen=True)
class _Decorator[About: Subject]:
    subject: About
    needs: Mapping[str, AnyDiagnostic]

    def __call__[**Parameters, Result](
        self, function: Callable[Parameters, Result]
    ) -> Diagnostic[About, Parameters, Result]:
        return Diagnostic(self.subject, function, self.needs)


def about[About: Subject](subject: About, **needs: AnyDiagnostic) -> _Decorator[About]:
    return _Decorator(subject, needs)
