"""protein -> (length, k) feature columns, with one module for each family of blocks.

To add a block, subclass `Block` or `SequenceBlock` and add it to `AnyBlock`.
"""

from typing import Annotated

from pydantic import Field

from rsa_spark.features.batch import NO_ENCODER, NOTHING_KNOWN, Batch, Known
from rsa_spark.features.block import Block
from rsa_spark.features.environment import Environment
from rsa_spark.features.esm import Esm
from rsa_spark.features.patterns import Exposure, Patterns
from rsa_spark.features.predicted import Disorder, SecondaryStructure
from rsa_spark.features.profile import Conservation, MeanProfile, ProfileProperties, Pssm
from rsa_spark.features.sequence import (
    Composition,
    LocalComposition,
    Neighbourhood,
    Properties,
    Residue,
    TerminalBits,
    Termini,
)
from rsa_spark.features.stage import StageOutput
from rsa_spark.features.templates import Prediction, Templates

__all__ = [
    "NOTHING_KNOWN",
    "NO_ENCODER",
    "AnyBlock",
    "Batch",
    "Block",
    "Esm",
    "Known",
    "StageOutput",
]

AnyBlock = Annotated[
    Residue
    | Properties
    | Neighbourhood
    | Composition
    | LocalComposition
    | Termini
    | TerminalBits
    | Environment
    | Exposure
    | Patterns
    | Pssm
    | Conservation
    | MeanProfile
    | ProfileProperties
    | SecondaryStructure
    | Disorder
    | Templates
    | Prediction
    | Esm
    | StageOutput,
    Field(discriminator="block"),
]
