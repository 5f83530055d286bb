"""The commands that write a memo."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reportgen.commands.terminal import CHECK_FAILED, Formats, Out, SpecPath, say, say_written
from reportgen.errors import InputError
from reportgen.render.worker import started

if TYPE_CHECKING:
    from reportgen.pipeline import Built


def build(
    spec: SpecPath = Path("memo.yaml"),
    out: Out = Path("out"),
    formats: Formats = "html,pdf,json",
    final: Annotated[bool, typer.Option("--final", help="Also score the sealed test split.")] = False,
    baseline: Annotated[bool, typer.Option("--baseline", help="Also train the word-count baseline.")] = False,
) -> None:
    """Score both models, run the diagnostics and write the memo."""
    with started(formats) as worker:
        from reportgen.spec import load_spec

        loaded = load_spec(spec)
        from reportgen.pipeline import build_spec

        _report(build_spec(loaded, out, formats, final=final, baseline=baseline, worker=worker))


def check(spec: SpecPath = Path("memo.yaml"), out: Out = Path("out"), formats: Formats = "html,pdf,json") -> None:
    """Build, then exit 1 unless the spec's `check` holds."""
    with started(formats) as worker:
        from reportgen.pipeline import build_spec
        from reportgen.spec import load_spec

        loaded = load_spec(spec)
        if loaded.check is None:
            raise InputError(
                f"{spec.name} has no `check`. Add one, such as: check: {{candidate: {list(loaded.models)[1]}}}"
            )
        built = build_spec(loaded, out, formats, worker=worker)
    _report(built)
    if built.memo.check and not built.memo.check.passed:
        raise typer.Exit(CHECK_FAILED)


def render(
    memo: Annotated[Path, typer.Argument(help="A memo.json.")],
    out: Out = Path("out"),
    formats: Formats = "html,pdf",
    templates: Annotated[Path | None, typer.Option(metavar="DIR", help="Templates that replace ours.")] = None,
) -> None:
    """Write a saved memo in other forms, with no data or model."""
    from reportgen import pipeline

    say_written(pipeline.render(memo, out=out, formats=formats, templates=templates))


def _report(built: "Built") -> None:
    from reportgen.render.templating import as_text

    if not built.written:
        return
    memo = built.memo
    if text := as_text("terminal/build.j2", memo=memo, document=memo.document, names=list(memo.models)):
        say(text)
    say_written(built.written)
