"""The part of the spec that is the author's voice and the memo's look."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from reportgen.spec.fields import File, Name, Part, one_or_more, shorthand

SectionName = Literal["slices", "calibration", "confusion", "noise_floor", "recommendation"]


class Section(Part):
    name: SectionName
    title: Name | None = None
    notes: str | None = None


class Noun(Part):
    one: Name
    many: Name


def _expand_noun(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.endswith("y") and value[-2:-1] not in "aeiou":
        return {"one": value, "many": value[:-1] + "ies"}
    return {"one": value, "many": value + ("es" if value.endswith(("s", "x", "ch", "sh")) else "s")}


class Document(Part):
    title: Name | None = None
    authors: Annotated[tuple[Name, ...], one_or_more(str)] = ()
    date: Name | None = None
    logo: File | None = None
    accent: str = Field(default="#17425f", pattern=r"^#[0-9a-fA-F]{6}$")
    paper: Literal["a4", "letter"] = "a4"
    noun: Annotated[Noun, BeforeValidator(_expand_noun, json_schema_input_type=Noun | str)] = Noun(
        one="row", many="rows"
    )
    templates: File | None = None
    sections: Annotated[tuple[Annotated[Section, shorthand("name", Section)], ...], one_or_more(SectionName | dict)] = (
        tuple(Section(name=name) for name in get_args(SectionName))
    )
