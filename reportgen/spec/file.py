"""Read a spec file as plain values, and validate them."""

from collections.abc import Mapping
from itertools import count, islice
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from reportgen import limits
from reportgen.errors import InputError, reading
from reportgen.spec.mistakes import describe
from reportgen.spec.places import Keys, Places
from reportgen.spec.root import Spec
from reportgen.spec.sections import flatten_sections

_UNSET = ("", "~", "null")
_MISTAKES_SHOWN = 10


def load_spec(path: Path) -> Spec:
    if not path.is_file():
        raise InputError(f"There is no spec at {path}. Name one, or start with `reportgen init --example demo`.")
    values, lines = _read(path, "a spec", "`data` and `models`")
    return parse_spec(values, folder=path.parent, name=path.name, lines=lines)


def load_as[Root: BaseModel](shape: type[Root], path: Path, what: str, least: str) -> Root:
    """Read another YAML file under the spec's limits and with its messages. `least` names its required keys."""
    values, lines = _read(path, what, least)
    return _validated(shape, values, Places(path.name, lines))


def _read(path: Path, what: str, least: str) -> tuple[dict[str, Any], dict[Keys, int]]:
    if path.stat().st_size > limits.SPEC_BYTES:
        raise InputError(f"{path.name} is over {limits.SPEC_BYTES:,} bytes. Move long lists into files.")
    with reading(path, what):
        text = path.read_text(encoding="utf-8-sig")
    tree = _Tree(path.name)
    try:
        node = _Composer(text, tree).get_single_node()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem).removeprefix("but ")
        raise InputError(
            f"{path.name}, line {line}: not valid YAML ({problem}). "
            "Indent with spaces, and put quotes around a value that holds `: ` or `#`."
        ) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{path.name} holds characters that YAML forbids. Save it as UTF-8.") from error
    except RecursionError as error:
        raise tree.too_deep() from error
    if not isinstance(node, yaml.MappingNode):
        raise InputError(f"{path.name} must be a YAML mapping with at least {least}.")
    return tree.build(node, ()), tree.lines


def parse_spec(values: Mapping[str, Any], *, folder: Path, name: str, lines: Mapping[Keys, int] | None = None) -> Spec:
    places = Places(name, dict(lines or {}))
    return _validated(Spec, flatten_sections(values, places), places, folder=folder)


def _validated[Root: BaseModel](root: type[Root], values: Mapping[str, Any], places: Places, **context: Any) -> Root:
    try:
        return root.model_validate(values, context=context | {"places": places})
    except ValidationError as error:
        raise InputError("\n".join(islice(describe(error, places, root), _MISTAKES_SHOWN))) from None


class _Composer(yaml.BaseLoader):
    """A YAML loader that counts nodes as it goes, because parsing a megabyte of short values takes many seconds."""

    def __init__(self, text: str, tree: _Tree) -> None:
        super().__init__(text)
        self.tree, self.nodes = tree, count(1)

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        self.tree.require_few(next(self.nodes))
        return super().compose_node(parent, index)


class _Tree:
    """YAML nodes as plain values. Scalars stay text, so `no` and `0123` reach pydantic as typed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: dict[Keys, int] = {}
        self.values = 0
        self.characters = 0

    def too_deep(self) -> InputError:
        return InputError(f"{self.name} is nested over {limits.SPEC_DEPTH} levels deep. Flatten it.")

    def require_few(self, values: int) -> None:
        if values > limits.SPEC_VALUES:
            raise InputError(f"{self.name} holds over {limits.SPEC_VALUES:,} values. Move lists into files.")

    def mistake(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self.name}, line {node.start_mark.line + 1}: {problem}")

    def build(self, node: yaml.Node, keys: Keys, depth: int = 0) -> Any:
        self.values += 1
        self.require_few(self.values)
        if depth > limits.SPEC_DEPTH:
            raise self.too_deep()
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*keys, index), depth + 1) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys, depth + 1)
        return self._text(node)

    def _text(self, node: yaml.Node) -> str:
        self.characters += len(node.value)
        # Aliases may repeat text, up to ten times the size limit of the file.
        if self.characters > 10 * limits.SPEC_BYTES:
            raise self.mistake(node, "its aliases repeat too much text. Move long lists into files.")
        try:
            # JSON writes an emoji as two escapes, which YAML leaves apart.
            return node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self.mistake(node, "a \\u escape is half of a character. Type the character itself.") from None

    def _mapping(self, node: yaml.MappingNode, keys: Keys, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        written: dict[str, Any] = {}
        seen: set[str] = set()
        for key_node, value in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.mistake(key_node, "a key must be text. Put quotes around a value that starts with `{`.")
            if (key := self._text(key_node)) in seen:
                first = self.lines[(*keys, key)]
                raise self.mistake(key_node, f"the key `{key}` is already on line {first}. Remove one.")
            seen.add(key)
            self.lines[(*keys, key)] = key_node.start_mark.line + 1
            if key == "<<" and isinstance(value, yaml.MappingNode):
                inherited = self.build(value, keys, depth)
            else:
                built = self.build(value, (*keys, key), depth)
                written[key] = None if built in _UNSET and not value.style else built
        return inherited | written
