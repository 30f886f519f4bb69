"""The commands that need no Spark."""

from typer import Typer

app = Typer()
