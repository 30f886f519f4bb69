"""Proteins from what a person pastes, or a program holds: text, files, records and frames."""

import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.fasta import clean_sequence, read_fasta
from rsa_spark.formats.text import bounded_lines, open_text
from rsa_spark.ingest.kinds import FASTA, parse_name
from rsa_spark.ingest.sequences import merge_by_id
from rsa_spark.protein import Protein, Record, Reject
from rsa_spark.rejects import check_rejects
from rsa_spark.storage import locate

log = logging.getLogger(__name__)

QUERY = "query"  # the id of a sequence that has none
_ID_COLUMNS = ("protein_id", "id")


def records_from_argument(argument: str) -> list[Record]:
    """Return the records of a command's argument: a file, `-` for standard input, or a sequence."""
    if argument == "-":
        if sys.stdin.isatty():
            raise UserError("'-' reads standard input, but nothing is piped to it.")
        with open_text(sys.stdin.buffer) as text:
            return _from_text(text.read(), proteome="stdin")
    # Few words lack all of the letters that are rare in proteins: this is a mistyped file's name.
    is_word = re.fullmatch(r"[A-Za-z]{0,30}[bjouz][A-Za-z]{0,30}", argument)
    if is_word or os.path.isfile(argument):
        return _from_file(argument)
    if re.fullmatch("[A-Za-z]{1,30}", argument) and not argument.isupper():
        log.warning("There is no file %r, so it is read as a sequence of amino acids.", argument)
    return records_from(argument)


def records_from(sequences: Any) -> list[Record]:
    """Return a protein or a reject for each id in anything that `predict` takes."""
    return merge_by_id(_records(sequences))


def _records(sequences: Any) -> list[Record]:
    if isinstance(sequences, os.PathLike):
        return _from_file(os.fspath(sequences))
    if isinstance(sequences, str):
        is_path = ">" not in sequences and re.search(r"[/\\]|^\S+\.[A-Za-z]\w{0,5}$", sequences)
        return _from_file(sequences) if is_path else _from_text(sequences)
    if hasattr(sequences, "columns"):
        return list(_from_frame(sequences))
    if hasattr(sequences, "items"):  # a mapping or a pandas Series
        return [as_record(name, sequence) for name, sequence in sequences.items()]
    if _is_biopython(sequences):
        return [as_record(getattr(sequences, "id", QUERY), sequences)]
    if not isinstance(sequences, Iterable) or isinstance(sequences, bytes):
        raise UserError(f"Give sequences, a FASTA file or a frame, not {type(sequences).__name__}.")
    if _is_named_sequence(sequences):
        return [as_record(*sequences)]
    return [
        as_record(*item)
        if isinstance(item, tuple | list) and len(item) == 2
        else as_record(getattr(item, "id", f"{QUERY}{number}"), item)
        for number, item in enumerate(sequences, 1)
    ]


def usable_proteins(records: list[Record], max_rejects: float) -> list[Protein]:
    """Return the proteins, and log each reject. Too many rejects raise a UserError, as in a job."""
    proteins = [record for record in records if isinstance(record, Protein)]
    rejects = [record for record in records if isinstance(record, Reject)]
    check_rejects(Counter(protein.proteome for protein in proteins), rejects, max_rejects)
    for reject in rejects:
        log.warning("Rejected %s: %s.", reject.id, reject.reason)
    return proteins


def as_record(protein_id: object, sequence: object, proteome: str | None = "") -> Record:
    """Return the protein that a program gives in place of a FASTA record, or why it is none."""
    sequence = str(getattr(sequence, "seq", sequence)) if _is_biopython(sequence) else sequence
    if not isinstance(sequence, str):
        reason = f"the sequence is {type(sequence).__name__}, not a string"
    elif sequence.lstrip().startswith(">"):
        reason = "give the sequence alone, without its FASTA header"
    else:
        try:
            return Protein(str(protein_id), clean_sequence(sequence), proteome=proteome or "")
        except FormatError as error:
            reason = str(error)
    return Reject(str(protein_id), "", reason, proteome or "")


def _is_named_sequence(given: object) -> bool:
    """Tell (id, sequence) from a tuple of two sequences, whose first is long and in capitals."""
    match given:
        case tuple((str(first), _)):
            return not re.fullmatch(r"[A-Z*\s]{10,}", first)
    return False


def _is_biopython(item: object) -> bool:
    return any(kind.__name__ in ("SeqRecord", "Seq", "MutableSeq") for kind in type(item).__mro__)


def _from_frame(frame: Any) -> Iterator[Record]:
    names = list(frame.columns)
    id_column = next((name for name in _ID_COLUMNS if name in names), None)
    if hasattr(frame, "sparkSession"):
        raise UserError("This is a Spark frame: give it to rsa_spark.score.")
    if id_column is None or "sequence" not in names:
        raise UserError(f"The frame needs the columns protein_id and sequence. It has {names}.")
    proteomes = frame["proteome"] if "proteome" in names else [""] * len(frame)
    for name, sequence, proteome in zip(
        frame[id_column], frame["sequence"], proteomes, strict=True
    ):
        yield as_record(name, sequence, proteome if isinstance(proteome, str) else "")


def _from_text(text: str, proteome: str = "") -> list[Record]:
    if not re.search(r"^\s*>", text, re.MULTILINE):
        return [as_record(QUERY, text)]
    return _from_fasta(text.splitlines(), proteome)


def _from_file(uri: str) -> list[Record]:
    location = locate(uri)
    name = parse_name(location.name)
    if name.kind not in (FASTA, None):
        raise UserError(f"{location} is not a FASTA file. rsa-spark score reads other formats.")
    try:
        with location.open() as stream, open_text(stream) as text:
            return _from_fasta(bounded_lines(text), name.stem)
    except (FileNotFoundError, IsADirectoryError):
        raise UserError(f"There is no file {location}. A sequence is in capital letters.") from None
    except FormatError as error:
        raise UserError(f"{location}: {error}") from None


def _from_fasta(lines: Iterable[str], proteome: str) -> list[Record]:
    records: list[Record] = [
        Reject(record.id, "", record.fault, proteome)
        if record.fault
        else Protein(record.id, record.sequence, proteome=proteome, header=record.header)
        for record in read_fasta(lines)
    ]
    return merge_by_id(records)
