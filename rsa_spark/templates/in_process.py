"""The search for `predict`, which has no Spark."""

from collections.abc import Sequence

from rsa_spark.ingest.parsing import LabelOptions
from rsa_spark.model.model import Model, template_settings
from rsa_spark.protein import Protein
from rsa_spark.templates.evidence import with_evidence
from rsa_spark.templates.library import Library, template_sources


def with_templates(
    proteins: list[Protein], uris: Sequence[str], models: Sequence[Model]
) -> list[Protein]:
    """Return the proteins with what the named templates show, for models that must read that."""
    sources = template_sources(uris, LabelOptions())
    if sources is None:
        return proteins
    template_settings(models)
    return list(with_evidence(proteins, Library.built(sources)))
