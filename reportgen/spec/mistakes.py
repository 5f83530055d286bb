"""Describe each mistake in a spec by its line, its key and the nearest valid key."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from reportgen.errors import nearest
from reportgen.spec.places import Keys, Places
from reportgen.spec.root import MistakeAt, Spec
from reportgen.spec.sections import SECTION_SETTINGS


def describe(error: ValidationError, places: Places, root: type[BaseModel]) -> Iterator[str]:
    mistakes = error.errors()
    # A mistyped key also leaves the right one missing, and a faulty item leaves its list short.
    mistyped = {item["loc"][:-1] for item in mistakes if item["type"] == "extra_forbidden"}
    parents = {item["loc"][:-1] for item in mistakes}
    for item in mistakes:
        kind, keys = item["type"], item["loc"]
        if (kind == "missing" and keys[:-1] in mistyped) or (kind == "too_short" and keys in parents):
            continue
        cause = item.get("ctx", {}).get("error")
        yield f"{places.of(*(cause.keys if isinstance(cause, MistakeAt) else keys))}: {_problem(item, root)}"


def _problem(error: ErrorDetails, root: type[BaseModel]) -> str:
    keys, got = error["loc"], f"{error['input']!r:.80}"
    valid = _valid_keys(keys[:-1], root)
    match error["type"]:
        case "extra_forbidden" if error["input"] is None:
            return f"unknown key; put quotes around a value with a comma. {nearest(str(keys[-1]), valid)}"
        case "extra_forbidden":
            return f"unknown key. {nearest(str(keys[-1]), valid)}"
        case "missing":
            return "this key is required. Add it."
        case "literal_error":
            choices = error["ctx"]["expected"].split("'")[1::2]
            return f"{got} is not allowed. {nearest(str(error['input']), choices)}"
        case "value_error":
            return str(error["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"expected keys and values, got {got}."
        case "tuple_type":
            return f"expected a list such as [a, b], got {got}."
        case "path_type":
            return f"expected one file name, got {got}."
        case _:
            return f"{error['msg']}; got {got}."


def _valid_keys(keys: Keys, root: type[BaseModel]) -> list[str]:
    part = root
    for index, key in enumerate(keys):
        is_model_name = index == 1 and keys[0] == "models"
        if isinstance(key, str) and not is_model_name and key in part.model_fields:
            part = _part_in(part.model_fields[key].annotation) or part
    field_names = [field.alias or name for name, field in part.model_fields.items()]
    in_sections = root is Spec and keys[:1] == ("sections",)
    return field_names + [key for settings in SECTION_SETTINGS.values() for key in settings if in_sections]


def _part_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_part_in, get_args(annotation))), None)
