"""The command line. Each command imports what it needs when it runs, so that help is quick."""

from typing import Annotated

import typer

from reportgen.commands import apply, build, diagnose, grade, init, monitor, settle
from reportgen.commands.terminal import reporting_errors

app = typer.Typer(
    help="Which of your classifiers should you ship, and how sure can you be?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"reportgen {version('reportgen')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for command in (
    build.build,
    build.check,
    build.render,
    apply.apply,
    diagnose.diagnose,
    settle.settle,
    monitor.monitor,
    grade.grade,
    init.init,
    init.schema,
):
    app.command()(reporting_errors(command))
