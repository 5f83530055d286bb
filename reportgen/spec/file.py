"""Read a spec file, and tell each mistake by its line and key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from reportgen import limits
from reportgen.errors import InputError, nearest, reading
from reportgen.spec.root import MistakeAt, Spec

Keys = tuple[str | int, ...]


def load_spec(path: Path, *, one_model: bool = False) -> Spec:
    if not path.is_file():
        raise InputError(f"There is no spec at {path}. Name one, or start with `reportgen init --example demo`.")
    if path.stat().st_size > limits.SPEC_BYTES:
        raise InputError(f"{path.name} is over {limits.SPEC_BYTES:,} bytes. Move long lists into files.")
    with reading(path, "a spec"):
        text = path.read_text(encoding="utf-8-sig")
    tree = _Tree(path.name)
    try:
        node = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path.name}, line {line}: not valid YAML ({error.problem}). "
            "Indent with spaces, and put quotes around a value that holds `: ` or `#`."
        ) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{path.name} holds characters that YAML forbids. Save it as UTF-8.") from error
    except RecursionError as error:
        raise tree.too_deep() from error
    if not isinstance(node, yaml.MappingNode):
        raise InputError(f"{path.name} must be a YAML mapping with at least `data` and `models`.")
    return parse_spec(tree.build(node, ()), folder=path.parent, name=path.name, lines=tree.lines, one_model=one_model)


def parse_spec(
    values: Mapping[str, Any],
    *,
    folder: Path,
    name: str,
    lines: Mapping[Keys, int] | None = None,
    one_model: bool = False,
) -> Spec:
    try:
        return Spec.model_validate(values, context={"folder": folder, "one_model": one_model})
    except ValidationError as error:
        # A mistyped key also leaves the right one missing; it is one mistake.
        mistyped = {item["loc"][:-1] for item in error.errors() if item["type"] == "extra_forbidden"}
        mistakes = [
            _describe(item, name, lines or {})
            for item in error.errors()
            if item["type"] != "missing" or item["loc"][:-1] not in mistyped
        ]
        raise InputError("\n".join(mistakes[:10])) from None


class _Tree:
    """YAML nodes as plain values. Scalars stay text, so `no` and `0123` reach pydantic as typed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: dict[Keys, int] = {}
        self.values = 0

    def too_deep(self) -> InputError:
        return InputError(f"{self.name} is nested over {limits.SPEC_DEPTH} levels deep. Flatten it.")

    def mistake(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self.name}, line {node.start_mark.line + 1}: {problem}")

    def build(self, node: yaml.Node, keys: Keys, depth: int = 0) -> Any:
        self.values += 1
        if self.values > limits.SPEC_VALUES:
            raise InputError(f"{self.name} holds over {limits.SPEC_VALUES:,} values. Move lists into files.")
        if depth > limits.SPEC_DEPTH:
            raise self.too_deep()
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*keys, index), depth + 1) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys, depth + 1)
        return node.value

    def _mapping(self, node: yaml.MappingNode, keys: Keys, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        seen: set[str] = set()
        for key_node, value in node.value:
            key = key_node.value
            if not isinstance(key, str):
                raise self.mistake(key_node, "a key must be text. Put quotes around a value that starts with `{`.")
            if key in seen:
                first = self.lines[(*keys, key)]
                raise self.mistake(key_node, f"the key `{key}` is already on line {first}. Remove one.")
            seen.add(key)
            self.lines[(*keys, key)] = key_node.start_mark.line + 1
            if key == "<<" and isinstance(value, yaml.MappingNode):
                inherited = self.build(value, keys, depth)
            elif not (isinstance(value, yaml.ScalarNode) and not value.style and value.value in _UNSET):
                own[key] = self.build(value, (*keys, key), depth)
            elif keys[:1] == ("sections",) and len(node.value) == 1:
                own[key] = None
        return inherited | own


_UNSET = ("", "~", "null")


def _describe(error: ErrorDetails, name: str, lines: Mapping[Keys, int]) -> str:
    cause = error.get("ctx", {}).get("error")
    keys: Keys = cause.keys if isinstance(cause, MistakeAt) else error["loc"]
    known = next((keys[:size] for size in range(len(keys), 0, -1) if keys[:size] in lines), ())
    place = f"{name}, line {lines[known]}" if known in lines else name
    dotted = ".".join(key for key in keys if isinstance(key, str))
    match error["type"]:
        case "extra_forbidden":
            problem = f"unknown key. {nearest(str(keys[-1]), _valid_keys(keys[:-1]))}"
        case "missing":
            problem = "this key is required. Add it."
        case "literal_error":
            choices = error["ctx"]["expected"].split("'")[1::2]
            problem = f"{error['input']!r:.80} is not allowed. {nearest(str(error['input']), choices)}"
        case "value_error":
            problem = str(cause)
        case "model_type" | "dict_type":
            problem = f"expected keys and values, got {error['input']!r:.80}."
        case "tuple_type":
            problem = f"expected a list such as [a, b], got {error['input']!r:.80}."
        case _:
            problem = f"{error['msg']}; got {error['input']!r:.80}."
    return f"{place}, `{dotted}`: {problem}"


def _valid_keys(keys: Keys) -> list[str]:
    part: type[BaseModel] = Spec
    for key in keys:
        if isinstance(key, str) and key in part.model_fields:
            part = _part_in(part.model_fields[key].annotation) or part
    return [field.alias or name for name, field in part.model_fields.items()]


def _part_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_part_in, get_args(annotation))), None)
