"""Every INPUT argument must give something. Only files that were found under one are skipped."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from rsa_spark.errors import UserError
from rsa_spark.ingest.source import Skipped

_MAX_SHOWN = 5


@dataclass(frozen=True)
class Argument:
    """One INPUT, as it was listed."""

    uri: str
    paths: list[str]  # the files and folders that it names or matches
    files: int  # how many files of a known format they hold


def refuse_empty(uri: str, skipped: Iterable[Skipped]) -> UserError:
    """Return the error for an argument under which there is no file to read."""
    return _refusal([uri], skipped)


def check_arguments_used(arguments: Sequence[Argument], skipped: Collection[Skipped]) -> None:
    """Raise a UserError if every file of some argument was read and then skipped whole."""
    owners: dict[str, list[int]] = defaultdict(list)
    for number, argument in enumerate(arguments):
        for path in argument.paths:
            owners[path].append(number)
    skipped_parts = Counter(item.source for item in skipped)
    unused: dict[int, dict[str, Skipped]] = defaultdict(dict)
    for item in sorted(skipped, reverse=True):
        path = item.source if skipped_parts[item.source] >= item.parts else ""
        while path:  # the file, then each folder above it
            for number in owners.get(path, ()):
                unused[number][item.source] = item
            path = path.rpartition("/")[0]
    if empty := [n for n in sorted(unused) if len(unused[n]) >= arguments[n].files]:
        causes = (item for number in empty for item in unused[number].values())
        raise _refusal([arguments[number].uri for number in empty], causes)


def _refusal(uris: list[str], skipped: Iterable[Skipped]) -> UserError:
    causes = sorted(set(skipped))
    lines = [f"{item.source}: {item.reason}." for item in causes[:_MAX_SHOWN]]
    if len(causes) > _MAX_SHOWN:
        lines.append(f"and {len(causes) - _MAX_SHOWN:,} more")
    others = f" and {len(uris) - 1:,} more" if uris[1:] else ""
    listed = "".join(f"\n  {line}" for line in lines) or " it holds no files."
    return UserError(
        f"Nothing can be used from the input {uris[0]!r}{others}:{listed}\n"
        "Fix it or leave it out. Only files in a folder or a quoted glob may be skipped."
    )
