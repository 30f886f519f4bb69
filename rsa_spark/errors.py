"""The errors that end a job with one plain message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """The user must change something, and the message says what. Jobs exit 2."""


class FormatError(UserError):
    """A file is damaged, or is not in the format that its name promises."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UserError:
    choices = list(known)
    hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, choices, n=1))
    return UserError(f"There is no {kind} called {name!r}.{hint} Choices: {', '.join(choices)}.")
