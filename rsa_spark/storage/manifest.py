"""The record that stands beside every result, and the stored formats' versions."""

import hashlib
from dataclasses import dataclass
from typing import Any

from rsa_spark.errors import UserError
from rsa_spark.storage.location import File, Location

MANIFEST, SUCCESS, STAGING = "_manifest.json", "_SUCCESS", "_rsa_spark_staging"
# Parquet, but not named so, or a reader would take it for one of an RSA table's parts.
PROTEIN_INDEX = "_proteins.index"
Json = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """A kind of stored result, and the version of it that this release writes."""

    name: str
    version: int

    def check(self, found: Any, where: object) -> None:
        """Raise a UserError unless this release can read the version found at `where`."""
        if not isinstance(found, int) or found > self.version:
            raise UserError(
                f"{where} has {self.name} format version {found}, and this rsa-spark reads "
                f"up to version {self.version}. Upgrade rsa-spark."
            )


RSA_TABLE = Format("RSA table", 3)
PROTEIN_TABLE = Format("protein table", 3)
FEATURE_TABLE = Format("feature table", 3)
MODEL = Format("model", 3)
REPORT = Format("report", 1)


def read_manifest(folder: Location) -> Json | None:
    """Return a folder's manifest, or None if it has none that this product wrote."""
    try:
        manifest = (folder / MANIFEST).read_json()
    except ValueError:
        return None
    return (
        manifest if isinstance(manifest, dict) and manifest.get("product") == "rsa-spark" else None
    )


@dataclass(frozen=True)
class Table:
    """A finished output."""

    folder: Location
    manifest: Json
    files: dict[str, File]

    @property
    def parts(self) -> list[File]:
        """The table's Parquet files, in the manifest's order."""
        return [self.files[name] for name in self.manifest["parts"]]


def open_table(folder: Location, *formats: Format) -> Table:
    """Return the output in a folder. Raise a UserError unless it is whole and of these formats."""
    return checked_table(folder, files_by_name(folder), read_manifest(folder), *formats)


def files_by_name(folder: Location) -> dict[str, File]:
    """Return every file below a folder, by its path from there."""
    return {file.location.relative_to(folder): file for file in folder.files()}


def checked_table(
    folder: Location, files: dict[str, File], manifest: Json | None, *formats: Format
) -> Table:
    """Do what `open_table` does, for a folder whose files and manifest have been read."""
    wanted = formats[0].name
    if SUCCESS not in files and (manifest or any(name.startswith(STAGING) for name in files)):
        raise UserError(f"{folder} is unfinished. Run the command that began it again.")
    if manifest is None:
        raise UserError(f"There is no {wanted} at {folder}.")
    known = {known.name: known for known in formats}
    if manifest["format"] not in known:
        raise UserError(f"{folder} is of the wrong kind: {manifest['format']}, not {wanted}.")
    known[manifest["format"]].check(manifest["format_version"], folder)
    if damaged := damaged_files(manifest, files):
        raise UserError(f"{folder / damaged[0]} is missing or has changed since it was written.")
    return Table(folder, manifest, files)


def latest_table(parent: Location, wanted: Format, excluding: Location) -> Table | None:
    """Return the table directly under `parent` that was finished last, if there is one."""
    names = (file.location.relative_to(parent).partition("/") for file in parent.files())
    folders = [parent / name for name, _, rest in names if rest == SUCCESS]
    finished = {
        folder: (manifest["timings"]["finished"], folder.name)
        for folder in folders
        if folder.resolved() != excluding.resolved()
        and (manifest := read_manifest(folder))
        and manifest["format"] == wanted.name
    }
    return open_table(max(finished, key=finished.__getitem__), wanted) if finished else None


def stored_parts(manifest: Json) -> list[str]:
    """Return the names of a table's Parquet files, with those that are hidden from readers."""
    beside = (PROTEIN_INDEX, *map(proteins_beside, manifest["parts"]))
    return [*manifest["parts"], *(name for name in beside if name in manifest["files"])]


def damaged_files(manifest: Json, files: dict[str, File]) -> list[str]:
    """Return the names of the files that are missing or have changed in size.

    Of a table, only the parts count: a user may well edit or delete the files beside them.
    """
    sizes = manifest["files"]
    needed = stored_parts(manifest) or sizes
    return [name for name in needed if name not in files or files[name].size != sizes[name]]


def checksum(file: File) -> str:
    """Return the SHA-256 of a small file, as a manifest records it for all but a table's files."""
    return hashlib.sha256(file.location.read()).hexdigest()


def proteins_beside(part: str) -> str:
    """Return the name under which a feature table keeps a part's proteins, hidden from readers."""
    return f"_{part.removesuffix('.parquet')}.proteins"
