"""The shipped models, side by side."""

import json
from importlib.resources import files

from rich import box
from rich.table import Table

from rsa_spark.console import duration
from rsa_spark.defaults import DEFAULT_MODEL
from rsa_spark.model.cost import scoring_seconds
from rsa_spark.model.saving import SHIPPED_MODELS, load_model

_TYPICAL_LENGTH = 400


def catalogue() -> Table:
    # `make figures` writes this file from the evaluate job's results.
    measured = json.loads((files("rsa_spark") / "models" / "figures.json").read_bytes())
    caption = (
        "Time is a rough estimate for one core. Figures on different test sets do not compare. "
        "Chen's svr ships as a recipe, for you to train."
    )
    headings = ("Model", "Needs", "PCC", "MAE", "Test set", "1M residues")
    table = Table(*headings, caption=caption, box=box.SIMPLE_HEAD)
    for name in SHIPPED_MODELS:
        recipe, own = load_model(name).recipe, measured[name]
        needs = [*recipe.required_tracks, *(f"ESM-2 {spec.size}" for spec in recipe.encoders)]
        table.add_row(
            f"{name} (default)" if name == DEFAULT_MODEL else name,
            ", ".join(needs) or "nothing",
            f"{own['pcc']:.3f}",
            f"{own['mae']:.3f}",
            own["test_set"],
            duration(scoring_seconds(recipe, _TYPICAL_LENGTH) * 1e6 / _TYPICAL_LENGTH),
        )
    return table
