"""The commands that write a memo."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reportgen.commands.terminal import CHECK_FAILED, Formats, Out, SpecPath, say, say_written
from reportgen.errors import InputError
from reportgen.render.worker import rendering_ahead

if TYPE_CHECKING:
    from reportgen.workflows.build import Built


def build(
    spec: SpecPath = Path("memo.yaml"),
    out: Out = Path("out"),
    formats: Formats = "html,pdf,json",
    final: Annotated[bool, typer.Option("--final", help="Also score the sealed test split.")] = False,
    baseline: Annotated[bool, typer.Option("--baseline", help="Also train the word-count baseline.")] = False,
    sample: Annotated[int | None, typer.Option(metavar="N", help="Write a preview, on N random rows.")] = None,
) -> None:
    """Score the models, run the diagnostics and write the memo."""
    with rendering_ahead(formats):
        from reportgen.spec import load_spec

        loaded = load_spec(spec)
        from reportgen.workflows.build import build_spec

        _report(build_spec(loaded, out, formats, final=final, baseline=baseline, sample=sample))


def check(spec: SpecPath = Path("memo.yaml"), out: Out = Path("out"), formats: Formats = "html,pdf,json") -> None:
    """Build, then exit 1 unless the spec's `check` holds."""
    with rendering_ahead(formats):
        from reportgen.spec import load_spec
        from reportgen.workflows.build import build_spec

        loaded = load_spec(spec)
        if loaded.check is None:
            raise InputError(
                f"{spec.name} has no `check`. Add one, such as: check: {{candidate: {list(loaded.models)[-1]}}}"
            )
        built = build_spec(loaded, out, formats)
    _report(built)
    if not (built.memo.check and built.memo.check.passed):
        raise typer.Exit(CHECK_FAILED)


def render(
    memo: Annotated[Path, typer.Argument(help="A memo.json.")],
    out: Out = Path("out"),
    formats: Formats = "html,pdf",
    templates: Annotated[Path | None, typer.Option(metavar="DIR", help="Templates that replace ours.")] = None,
) -> None:
    """Write a saved memo in other forms, with no data or model."""
    from reportgen.workflows.render import render_memo

    say_written(render_memo(memo, out, formats, templates))


def _report(built: Built) -> None:
    from reportgen.render.templating import as_text

    if not built.written:
        return
    memo = built.memo
    if text := as_text("terminal/build.j2", memo=memo, document=memo.document, names=memo.names):
        say(text)
    say_written(built.written)
