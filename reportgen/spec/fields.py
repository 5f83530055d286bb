"""Field types that the parts of the spec share.

Each shorthand is expanded before validation, so that no field is a union and a mistake has one message.
"""

import codecs
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import core_schema


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_unset(cls, values: Any) -> Any:
        """Drop known keys with no value.

        Unknown ones stay, to be refused: `{latency_ms: 58,5}` has an empty key `5`.
        """
        if not isinstance(values, dict):
            return values
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {key: value for key, value in values.items() if value is not None or key not in known}


def shorthand(key: str, full: Any) -> BeforeValidator:
    """Let a bare value stand for the mapping `{key: value}`."""
    return BeforeValidator(
        lambda value: value if isinstance(value, dict | BaseModel) else {key: value}, json_schema_input_type=full | str
    )


def one_or_more(item: Any) -> BeforeValidator:
    """Let a single value stand for a list of one."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value], json_schema_input_type=item | list[item]
    )


@dataclass(frozen=True, eq=False)
class InMemory:
    """A Python object that takes the place of a file, a folder or an import. YAML cannot produce one.

    `name` is what messages and the memo call it. A model's `features` are its input for every row of the table.
    """

    name: str
    value: Any = field(repr=False)
    features: Any = field(default=None, repr=False)


def unless_in_memory(written: Any) -> GetPydanticSchema:
    """Accept an `InMemory` as it is, and validate anything else as `written`, which is all that the schema shows."""
    return GetPydanticSchema(
        lambda _, handler: core_schema.no_info_wrap_validator_function(
            lambda value, validate: value if isinstance(value, InMemory) else validate(value),
            handler.generate_schema(written),
        )
    )


def _usable_as_path(name: str) -> str:
    # Common file systems limit each part of a path to 255 bytes.
    if "\0" in name or any(len(part.encode(errors="replace")) > 255 for part in name.split("/")):
        raise ValueError("no file can have this name")
    return name


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    _usable_as_path(str(path))
    try:
        return Path((info.context or {}).get("folder", ".")) / path.expanduser()
    except RuntimeError as error:
        raise ValueError("no such home folder") from error


def _known_encoding(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
        "".encode(codec)
    except LookupError as error:
        raise ValueError(f"{name!r} is not an encoding; try cp1252, latin-1 or utf-16") from error
    return "utf-8-sig" if codec == "utf-8" else codec


File = Annotated[Path, AfterValidator(_beside_spec)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]
# Other YAML readers take `no` and `2024` for a boolean and a number, so the schema allows those for text.
_ANY_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})
Text = Annotated[str, _ANY_SCALAR]
Name = Annotated[str, Field(min_length=1, max_length=500), _ANY_SCALAR]
FolderOrHubId = Annotated[Name, AfterValidator(_usable_as_path)]
FileOrValue = Annotated[Path | InMemory, unless_in_memory(File)]
Share = Annotated[float, Field(ge=0, le=1)]
# The upper limit keeps sums and products of these values finite.
Positive = Annotated[float, Field(gt=0, le=1e15)]
