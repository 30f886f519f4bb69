"""Evidence from the files that describe proteins: tools' outputs, structures and tables."""

from dataclasses import dataclass, replace

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.kinds import READERS, STRUCTURE_KINDS, TABLE
from rsa_spark.formats.reading import Reading
from rsa_spark.formats.sheet import NoHeaderError
from rsa_spark.formats.structure import read_structure
from rsa_spark.formats.tables import read_table
from rsa_spark.formats.text import read_text
from rsa_spark.inputs.source import Skipped, Source
from rsa_spark.matching.assembly import Evidence
from rsa_spark.scales import Scale

Offer = Evidence | Source  # or a tool's file that is yet to be read


@dataclass(frozen=True)
class LabelOptions:
    scale: Scale | None = None  # of a table that gives rsa
    in_complex: bool = False  # whether a structure's chains are measured together


def read_evidence(source: Source, options: LabelOptions) -> list[Evidence | Skipped]:
    file = str(source.file.location)
    try:
        readings = _read(source, options)
    except FormatError as error:
        if source.kind != TABLE:
            readings = [Reading(fault=str(error))]
        elif isinstance(error, NoHeaderError) and not source.named_by_user:
            return [Skipped(file, str(error))]
        else:  # there is no telling which proteins it was about
            raise UserError(f"{file}: {error}") from None
    usable = [reading for reading in readings if not reading.skipped]
    several = len(usable) > 1
    return [
        *(Skipped(file, f"chain {r.chain}: {r.skipped}") for r in readings if r.skipped),
        *(
            Evidence(
                file, source.kind, r, r.protein_id or source.name, several, index, source.round
            )
            for index, r in enumerate(usable)
        ),
    ]


def opened(offer: Offer, rank: int = 0) -> Evidence:
    (evidence,) = read_evidence(offer, LabelOptions()) if isinstance(offer, Source) else [offer]
    assert isinstance(evidence, Evidence)  # only structures and tables have parts to skip
    return evidence if rank == evidence.rank else replace(evidence, rank=rank)


def _read(source: Source, options: LabelOptions) -> list[Reading]:
    text = read_text(source.file)
    if source.kind == TABLE:
        return read_table(text, options.scale)
    if source.kind in STRUCTURE_KINDS:
        return read_structure(text, options.in_complex)
    return READERS[source.kind](text)
