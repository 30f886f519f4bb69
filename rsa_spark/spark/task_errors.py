"""Brings a task's UserError back to the driver."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rsa_spark import errors


@contextmanager
def task_errors_raised() -> Iterator[None]:
    """Raise a task's UserError as itself. Spark hands it back as text, deep in a Java trace."""
    try:
        yield
    except errors.UserError:
        raise
    except Exception as error:
        if found := re.findall(r"rsa_spark\.errors\.(\w+): (.+)", str(error)):
            kind, message = found[-1]
            raise getattr(errors, kind)(message) from None
        raise
