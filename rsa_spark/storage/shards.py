"""A folder of tables that are read as one, such as a job array leaves."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from rsa_spark.errors import UserError
from rsa_spark.storage.location import File, Location
from rsa_spark.storage.manifest import (
    MANIFEST,
    PROTEIN_INDEX,
    STAGING,
    SUCCESS,
    Format,
    Table,
    checked_table,
    files_by_name,
    read_manifest,
)

_MAX_NAMED = 10
# A file that only a table has, and the path of that table's folder.
_OF_A_TABLE = re.compile(
    rf"(?:(.*?)/)??(?:{MANIFEST}|{PROTEIN_INDEX}|{STAGING}/.*|part-\d+-\w{{12}}\.parquet)",
    re.DOTALL,
)
_HIDDEN = re.compile(r"(^|/)\.")


def open_shards(folder: Location, wanted: Format) -> list[Table]:
    """Return the table in a folder or, if there is none, every table of that format below it.

    Raise a UserError that names them, if any are unfinished.
    """
    files = files_by_name(folder)
    paths = {found[1] or "" for name in files if (found := _OF_A_TABLE.fullmatch(name))}
    paths = {path for path in paths if not _HIDDEN.search(path)}
    if not paths or "" in paths:
        return [checked_table(folder, files, read_manifest(folder), wanted)]
    by_shard: dict[str, dict[str, File]] = defaultdict(dict)
    for name, file in files.items():
        path, _, last = name.rpartition("/")
        by_shard[path][last] = file
    if unfinished := [path for path in paths if not {MANIFEST, SUCCESS} <= by_shard[path].keys()]:
        raise UserError(
            f"{folder} has unfinished tables: {_some(unfinished)}. "
            "Run the commands that began them again."
        )
    shards = [
        checked_table(folder / path, by_shard[path], manifest, wanted)
        for path in sorted(paths)
        if (manifest := read_manifest(folder / path)) and manifest["format"] == wanted.name
    ]
    if not shards:
        raise UserError(f"There is no {wanted.name} at {folder}.")
    return shards


def refuse_differences(shards: Sequence[Table], settings: Mapping[str, str]) -> None:
    """Raise a UserError that names the odd ones, unless the tables agree in these settings.

    `settings` has each one's key in a manifest, and its name for the message.
    """
    for key, name in settings.items():
        groups = defaultdict(list)
        for shard in shards:
            groups[json.dumps(shard.manifest["settings"].get(key))].append(str(shard.folder))
        usual, *others = sorted(groups.values(), key=len, reverse=True)
        if others:
            raise UserError(
                f"The tables cannot be read as one: the {name} of {usual[0]} is not that of "
                f"{_some(path for group in others for path in group)}."
            )


def _some(names: Iterable[str]) -> str:
    listed = sorted(names)
    more = f" and {len(listed) - _MAX_NAMED:,} more" if listed[_MAX_NAMED:] else ""
    return ", ".join(listed[:_MAX_NAMED]) + more
