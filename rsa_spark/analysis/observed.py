"""A protein's measured RSA, to draw beside its prediction."""

import pandas as pd

from rsa_spark.errors import UserError
from rsa_spark.ingest.assembly import FileMatch, assemble
from rsa_spark.ingest.kinds import LABEL_KINDS, TABLE
from rsa_spark.ingest.listing import list_inputs
from rsa_spark.ingest.matching import files_of
from rsa_spark.ingest.parsing import LabelOptions, parse_file
from rsa_spark.ingest.source import Skipped
from rsa_spark.protein import ASA, Array, Protein, Reject
from rsa_spark.scales import Scale


def observed_rsa(rows: pd.DataFrame, uri: str, scale: Scale, options: LabelOptions) -> Array:
    """Return each residue's RSA from a label table, or a DSSP file or structure of any name."""
    protein = Protein(rows["protein_id"][0], "".join(rows["residue"]))
    inputs = list_inputs([uri])
    sources = list(inputs.files.sources((TABLE, *LABEL_KINDS)))
    read = [item for source in sources for item in parse_file(source, options)]
    files = [item for item in read if isinstance(item, FileMatch)]
    is_lone_structure = len(sources) == 1 and sources[0].kind != TABLE
    labelled = assemble(protein, files if is_lone_structure else files_of(protein, files))
    if isinstance(labelled, Reject):
        raise UserError(f"{labelled.source}: {labelled.reason}")
    if ASA not in labelled.labels:
        causes = "".join(f"\n  {item.reason}" for item in read[:3] if isinstance(item, Skipped))
        raise UserError(f"{uri} has no labels for {protein.id}.{causes}")
    return scale.rsa(labelled.asa, protein.codes)
