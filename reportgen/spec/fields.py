"""Field types that the parts of the spec share.

Each shorthand is expanded before validation, so that no field is a union and a mistake has one message.
"""

import codecs
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def shorthand(key: str, full: Any) -> BeforeValidator:
    """Let a bare value stand for the mapping `{key: value}`."""
    return BeforeValidator(
        lambda value: value if isinstance(value, dict | BaseModel) else {key: value},
        json_schema_input_type=full | str,
    )


def one_or_more(item: Any) -> BeforeValidator:
    """Let a single value stand for a list of one."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value],
        json_schema_input_type=item | list[item],
    )


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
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
Name = Annotated[str, Field(min_length=1, max_length=500)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e15)]
