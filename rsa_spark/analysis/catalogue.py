"""A table of the shipped models, with their inputs, outputs, accuracy and speed."""

import json
from importlib.resources import files

from rich import box
from rich.table import Table

from rsa_spark.console import duration
from rsa_spark.defaults import DEFAULT_MODEL
from rsa_spark.encoder.on_cpu import CpuEncoder
from rsa_spark.model.cost import scoring_seconds
from rsa_spark.model.saving import SHIPPED_MODELS, load_model

_TYPICAL_LENGTH = 400
_OUTPUT_NAMES = {
    "rsa": "RSA",
    "disorder": "disorder",
    "ss8": "states",
    "phi": "torsions",
    "topology": "topology",
}


def headline_metrics(model: str) -> tuple[str, dict[str, float]]:
    """Return the name of a shipped model's main test set, and its metrics there."""
    # `make figures` writes this file from the evaluate job's results.
    measured = json.loads((files("rsa_spark") / "assets" / "models" / "figures.json").read_bytes())
    test_sets = measured[model]["test_sets"]
    name = "casp10" if "casp10" in test_sets else "profile200"
    return name, test_sets[name]


def catalogue() -> Table:
    """Return the table that `rsa-spark models` prints."""
    caption = (
        "Time is a rough estimate for one core. "
        "Metrics from different test sets are not comparable. "
        "Chen's svr ships as a recipe, for you to train."
    )
    headings = ("Model", "Needs", "Predicts", "PCC", "MAE", "Test set", "1M residues")
    table = Table(*headings, caption=caption, box=box.SIMPLE_HEAD)
    for name in SHIPPED_MODELS:
        recipe, (test_set, metrics) = load_model(name).recipe, headline_metrics(name)
        needs = [*recipe.required_tracks, *(f"ESM-2 {spec.size}" for spec in recipe.encoders)]
        table.add_row(
            f"{name} (default)" if name == DEFAULT_MODEL else name,
            ", ".join(needs) or "nothing",
            ", ".join(word for key, word in _OUTPUT_NAMES.items() if key in recipe.final_stages),
            f"{metrics['pcc']:.3f}",
            f"{metrics['mae']:.3f}",
            test_set,
            duration(
                scoring_seconds(recipe, _TYPICAL_LENGTH, CpuEncoder()) * 1e6 / _TYPICAL_LENGTH
            ),
        )
    return table
