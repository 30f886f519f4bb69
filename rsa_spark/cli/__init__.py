"""The rsa-spark command. spark-submit's entry points in jobs/ call this same `main`."""

import gc
import io
import logging
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, NoReturn

import typer

from rsa_spark import __version__
from rsa_spark.cli import analysis, jobs
from rsa_spark.errors import AlreadyDone, UserError, disk_errors_explained

_STOPPING_SIGNALS = {SystemExit: signal.SIGTERM, KeyboardInterrupt: signal.SIGINT}
_INTERRUPTED = 130  # what typer makes of Ctrl-C

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(jobs.app)
app.add_typer(analysis.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"rsa-spark {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Predict how exposed each residue of a protein is, for whole proteomes.

    Start with: rsa-spark score proteome.fasta -o rsa

    For one sequence: rsa-spark predict MKTAYIAKQRQISFVKSHFSRQ
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit 2 if the user must change something, and 1 on any other failure.

    On success it returns, because Databricks takes even sys.exit(0) for a failure.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a path in a summary need not be UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # commands make many small objects, and no cycles
    try:
        with _exiting_on_sigterm(), disk_errors_explained():
            app(arguments, prog_name="rsa-spark")
    except AlreadyDone as done:
        print(done)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            _exit_as_interrupted()
        if stop.code:
            raise
    except UserError as error:
        print(f"rsa-spark: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        if _follows_ctrl_c(error):
            _exit_as_interrupted()
        if logging.getLogger("rsa_spark").isEnabledFor(logging.DEBUG):
            raise
        print(f"rsa-spark failed: {_cause(error)}", file=sys.stderr)
        print("Run it again to resume, or add --verbose to see the details.", file=sys.stderr)
        sys.exit(1)


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Unwind when a scheduler ends the command, so that it removes its drafts and stops Spark."""
    if threading.current_thread() is not threading.main_thread():  # which alone may take signals
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    report = sys.unraisablehook

    def resend_lost_signal(ignored: "sys.UnraisableHookArgs") -> None:
        """Send SIGTERM or Ctrl-C again if it arrived inside a destructor or a C callback.

        Python ignores an exception there, and in this hook too, so a timer sends the signal.
        """
        if number := _STOPPING_SIGNALS.get(ignored.exc_type):
            threading.Timer(0.1, os.kill, (os.getpid(), number)).start()
        else:
            report(ignored)

    sys.unraisablehook = resend_lost_signal
    try:
        yield
    finally:
        sys.unraisablehook = report
        signal.signal(signal.SIGTERM, before)


def _follows_ctrl_c(error: BaseException | None) -> bool:
    """Return whether this error was raised while cleaning up after a KeyboardInterrupt.

    Ctrl-C reaches Java too, so PySpark's last calls to it may fail.
    """
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _exit_as_interrupted() -> NoReturn:
    print("rsa-spark: stopped. Run it again to resume.", file=sys.stderr)
    sys.exit(_INTERRUPTED)


def _cause(error: Exception) -> str:
    """Spark's errors run to hundreds of lines. This is the one that says what went wrong."""
    lines = f"{type(error).__name__}: {error}".strip().splitlines()
    causes = [line for line in lines if re.match(r"(: )?[\w.]*(Error|Exception): \S", line.strip())]
    return (causes or lines)[-1].strip(": ")[:500]
