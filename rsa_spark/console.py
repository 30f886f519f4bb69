"""How the jobs talk to the person who runs them."""

import logging
import warnings

from rich.console import Console
from rich.logging import RichHandler

console = Console(stderr=True)


def start_logging(verbose: bool) -> bool:
    handler: logging.Handler
    if console.is_terminal:
        handler = RichHandler(console=console, show_time=False, show_level=False, show_path=False)
    else:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    if not verbose:  # PySpark warns of its own support for pandas on every run
        warnings.filterwarnings("ignore", module="pyspark")
    # Otherwise py4j logs a traceback for Ctrl-C, and for each error that is explained anyway.
    logging.root.setLevel(logging.WARNING if verbose else logging.CRITICAL)
    # Only this package's log: at its most verbose, boto3's holds credentials.
    own = logging.getLogger("rsa_spark")
    own.handlers, own.propagate = [handler], False
    own.setLevel(logging.DEBUG if verbose else logging.INFO)
    return verbose


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
