"""The Jinja environment. Everything is escaped, and an undefined name is an error."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.environment import TemplateModule
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from reportgen.errors import InputError, nearest
from reportgen.locations import BUNDLED, cache_folder
from reportgen.memo.description import Cover
from reportgen.render.numbers import FILTERS, rounds_to_zero
from reportgen.render.text import clipped, printable
from reportgen.render.wording import with_wording
from reportgen.stats.means import ALPHA
from reportgen.stats.metrics import METRICS

TEMPLATES = BUNDLED / "templates"


def environment(overrides: Path | None = None) -> jinja2.Environment:
    """A file in `overrides` replaces the bundled one of the same name, which it can use as `default/NAME`."""
    bundled = jinja2.FileSystemLoader(TEMPLATES)
    loaders = [bundled, jinja2.PrefixLoader({"default": bundled})]
    env = SandboxedEnvironment(
        loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(overrides), *loaders] if overrides else loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        bytecode_cache=_CompiledTemplates(),
    )
    env.template_class = _Replaceable
    env.globals |= {"metrics": METRICS, "usual_confidence": 1 - ALPHA}
    env.filters |= FILTERS | {
        "plural": _plural,
        "largest_first": _largest_first,
        "by_sign": _by_sign,
        "rounds_to_zero": rounds_to_zero,
        "leaves_room": _leaves_room,
        "clipped": _clipped,
        "series": _series,
        "markdown": _markdown,
        "yaml": as_yaml,
        "sentence": _sentence,
    }
    return env


@cache
def bundled_environment() -> jinja2.Environment:
    return environment()


def warm_up() -> None:
    for name in _templates_in(TEMPLATES):
        bundled_environment().get_template(name)


def check_overrides(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"`templates`: there is no folder {folder}.")
    known, names = _templates_in(TEMPLATES), _templates_in(folder)
    if not set(names) & set(known):
        raise InputError(f"No file in {folder.name} replaces a template. {nearest(names[0] if names else '', known)}")
    with template_errors(folder):
        for name in names:
            environment(folder).get_template(name)


@contextmanager
def template_errors(overrides: Path | None) -> Iterator[None]:
    """A fault in the user's own templates is unusable input. One in ours is a bug, and is not caught."""
    try:
        yield
    except Exception as error:
        if overrides is None or isinstance(error, InputError):
            raise
        place = (
            f"{error.name}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else overrides.name
        )
        raise InputError(f"A template in {place} fails: {error}. Correct it, or remove `templates`.") from error


def as_text(template: str, **context: Any) -> str:
    """Render for the terminal: each <p> is a paragraph, and a <pre> keeps its lines."""
    html = bundled_environment().get_template(template).render(with_wording(bundled_environment(), context))
    blocks = re.findall(r"<(p|pre)\b[^>]*>(.*?)</\1>", html, re.S)
    return printable(
        "\n".join(Markup(text).unescape() if tag == "pre" else Markup(text).striptags() for tag, text in blocks)
    )


class _Replaceable(jinja2.Template):
    """A replacement that is imported keeps each macro of the original that it does not define."""

    def make_module(self, *arguments: Any, **options: Any) -> TemplateModule:
        module, name = super().make_module(*arguments, **options), str(self.name)
        if (
            name.startswith("default/")
            or Path(str(self.filename)) == TEMPLATES / name
            or not (TEMPLATES / name).is_file()
        ):
            return module
        original = self.environment.get_template(f"default/{name}").make_module(*arguments, **options)
        vars(module).update(vars(original) | vars(module))
        return module


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Compiling the templates takes longer than rendering them. A fault in the cache only costs that time."""

    def __init__(self) -> None:
        super().__init__(str(cache_folder() / f"templates-{jinja2.__version__}"))

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except Exception:
            bucket.reset()

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        try:
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)
        except OSError:
            return


def _templates_in(folder: Path) -> list[str]:
    return [name for name in jinja2.FileSystemLoader(folder).list_templates() if name.endswith(".j2")]


def _series(items: Sequence[str], last: str = "and") -> Markup:
    """
    >>> str(_series(["a", "b", "<c>"]))
    'a, b and &lt;c&gt;'
    """
    items = list(items)
    return Markup(f" {last} ").join([Markup(", ").join(items[:-1]), items[-1]] if len(items) > 1 else items)


def _plural(size: object, one: str, many: str) -> str:
    return one if str(size) == "1" else many


def _largest_first(sizes: Mapping[str, Any], field: str = "") -> list[tuple[str, Any]]:
    return sorted(sizes.items(), key=lambda item: (-(getattr(item[1], field) if field else item[1]), item[0]))


def _by_sign(value: float, positive: str, negative: str) -> str:
    return negative if value < 0 else positive


def _leaves_room(summary: Markup, document: Cover) -> bool:
    """Whether page one is short enough to be set larger. Rows, the title and a logo count as so many characters."""
    load = len(summary.striptags()) + 110 * summary.count(Markup("<tr>")) + 3 * len(document.title)
    return load + 250 * (document.paper == "letter") + 150 * bool(document.logo) < 2250


def _clipped(text: str, width: int) -> str:
    """A very long word may break anywhere, so that it cannot push its table off the page."""
    text = clipped(text, width)
    return Markup('<span class="unbroken">{}</span>').format(text) if re.search(r"\S{22}", text) else text


def _sentence(text: Markup) -> Markup:
    """Capitalise our own opening word. A user's name opens with a tag or a quote, and stays as it is."""
    text = text.strip()
    return text[:1].upper() + text[1:]


def _markdown(text: str) -> Markup:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h4"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def as_yaml(value: object) -> str:
    """JSON is YAML, and quotes every name. YAML also ends a line at U+2028 and the like, so those are escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in text)
