"""Give templates a memo's claims in words. A claim is worded by the macro that has the name of its kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import jinja2
from markupsafe import Markup

from reportgen.diagnostics.claim import Claim

# Every template has these macros without importing them.
_SHARED = {
    "w": "sentences/words.j2",
    "gaps": "sentences/gaps.j2",
    "parts": "parts.html.j2",
    "everyone": "everyone.html.j2",
}


@dataclass
class _OnFirstUse:
    _load: Callable[[], Any]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._load(), name)


def with_wording(env: jinja2.Environment, context: dict[str, Any]) -> dict[str, Any]:
    @cache
    def macros(template: str) -> Any:
        return env.get_template(template).make_module(worded)

    def claims_at(place: str, **about: str) -> list[Claim]:
        there = (claim for claim in context["memo"].claims if claim.place == place)
        return [claim for claim in there if all(getattr(claim, key) == value for key, value in about.items())]

    def say(claim: Claim) -> Markup:
        return Markup(getattr(macros(claim.wording), claim.kind)(claim)).strip()

    def said(place: str, **about: str) -> Markup:
        return Markup(" ").join(map(say, claims_at(place, **about)))

    shared = {name: _OnFirstUse(partial(macros, template)) for name, template in _SHARED.items()}
    worded = context | shared | {"claims_at": claims_at, "say": say, "said": said}
    return worded
