"""The part of the spec that is the author's voice and the memo's look."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from reportgen.spec.fields import File, Name, Part, one_or_more

SectionName = Literal["slices", "calibration", "confusion", "noise_floor", "recommendation"]


class Section(Part):
    name: SectionName
    title: Name | None = None
    notes: str | None = None


def _expand_section(value: object) -> object:
    """Take `slices`, `{slices: {title: ...}}` or `{name: slices, title: ...}`."""
    if isinstance(value, dict) and len(value) == 1 and "name" not in value:
        ((name, body),) = value.items()
        if isinstance(body, dict | None):
            return {"name": name, **(body or {})}
    return value if isinstance(value, dict | Section) else {"name": value}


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
    sections: tuple[
        Annotated[Section, BeforeValidator(_expand_section, json_schema_input_type=SectionName | dict)], ...
    ] = (
        Section(name="slices"),
        Section(name="calibration"),
        Section(name="confusion"),
        Section(name="noise_floor"),
        Section(name="recommendation"),
    )
