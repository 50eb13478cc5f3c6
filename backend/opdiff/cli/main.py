"""The `opdiff` command."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from opdiff.cli import (
    agents,
    analyse,
    browsing,
    housekeeping,
    jobs,
    optest,
    predicting,
    remote,
    replay,
    roofline,
    server,
    tokens,
)
from opdiff.core.errors import InputError, is_disk_full
from opdiff.core.messages import Message

UNUSABLE = 2


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (EOFError, BrokenPipeError) as error:  # Typer would turn these into status 1
            if "--help" in sys.argv:  # its reader has seen enough
                from opdiff.cli.terminal import discard_output

                return discard_output()
            raise RuntimeError("A file or pipe ended unexpectedly.") from error


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for command in (
    server.serve,
    remote.upload,
    remote.upload_snapshot,
    analyse.summary,
    analyse.diff,
    browsing.table,
    browsing.tree,
    roofline.roofline,
    predicting.predict,
    predicting.advise,
    replay.replay,
    optest.optest,
    remote.upload_handler,
    jobs.worker,
    jobs.workers,
    *housekeeping.COMMANDS,
    agents.mcp,
    server.openapi,
):
    app.command()(command)
app.add_typer(jobs.job_app, name="job")
app.add_typer(tokens.token_app, name="token")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("opdiff"))
        raise typer.Exit


@app.callback()
def _opdiff(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """What changed between two PyTorch profiles, and why."""


def main() -> None:
    # Our matrices are tiny; starting a BLAS thread pool for them only slows start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # by default, imports alone cause hundreds of fruitless collections
    # Collecting every imported class on the way out would delay the exit by up to 0.2 s.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # names may not fit a terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    _keep_only(sys.argv[1:2])
    try:
        _run()
    except (InputError, OSError, MemoryError) as error:
        from opdiff.cli.terminal import printable

        typer.echo(f"opdiff: {printable(_reason(error))}", err=True)
        sys.exit(UNUSABLE)
    except Exception:  # Python's own status of 1 would read as a regression
        import traceback

        traceback.print_exc()
        typer.echo("opdiff: This is a fault in opdiff. Please report the lines above.", err=True)
        sys.exit(UNUSABLE)


def _run() -> None:
    try:
        app()
    except SystemExit as end:
        if sys.argv[1:2] == ["diff"] and end.code == 0:
            # It has closed all that it opened, and freeing 600 modules would take 2% of its time.
            sys.stdout.flush()
            os._exit(0)
        raise


def _keep_only(named: list[str]) -> None:
    """Typer would prepare every command in order to run one."""
    if found := [
        one
        for one in app.registered_commands
        if [getattr(one.callback, "__name__", "").replace("_", "-")] == named
    ]:
        app.registered_commands, app.registered_groups = found, []


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The command ran out of memory. Use a smaller input or a larger machine."
    if not is_disk_full(error):
        return str(error)
    from tempfile import gettempdir

    return str(Message("files.disk_full", folder=gettempdir()))
