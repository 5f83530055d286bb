"""The command line. Each command imports what it needs when it runs, so that help is quick."""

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
