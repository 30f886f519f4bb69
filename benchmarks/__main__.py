"""python -m benchmarks [NAME...]: measures each, and keeps its results in build/bench/NAME.json."""

import json
import sys
from functools import partial

from benchmarks import (
    analysis,
    cost,
    encoder_profile,
    growth,
    ingest,
    scoring,
    svr_kernel,
    templates,
    training,
)
from benchmarks.samples import FOLDER

_GROWING = (
    "score",
    "ingest",
    "features",
    "measure",
    "search",
    "train",
    "tune",
    "evaluate",
    "propensities",
    "export",
    "regions",
    "diff",
    "plot",
    "colour",
)
BENCHMARKS = {
    "start-up": scoring.start_up,
    "fast": scoring.fast,
    "peptides-fast": partial(scoring.peptides, "fast", 6_000_000),
    "peptides-standard": partial(scoring.peptides, "standard", 30_000),
    "language-models": scoring.language_models,
    "executors": scoring.executors,
    "titin": scoring.titin,
    "templates-fast": partial(templates.templates, "fast", 12_000_000),
    "templates-standard": partial(templates.templates, "standard", 120_000),
    "templates-tenfold": partial(templates.templates, "fast", 1_000_000, 90_000_000),
    "ingest": ingest.ingest,
    "annotate": analysis.annotate,
    "shards": analysis.shards,
    "export": analysis.export,
    "predict": analysis.predict,
    "measure": analysis.measure,
    "train": training.train,
    "cross-validation": training.cross_validation,
    **{f"growth-{name}": getattr(growth, name) for name in _GROWING},
    **{f"python-{name}": partial(growth.python_function, name) for name in growth.PYTHON_CALLS},
    "encoder": encoder_profile.encoder,
    "svr": svr_kernel.svr,
    "cost": cost.accuracy_against_cost,
}

FOLDER.mkdir(parents=True, exist_ok=True)
for name in sys.argv[1:] or BENCHMARKS:
    results = {key: float(f"{value:.4g}") for key, value in BENCHMARKS[name]().items()}
    (FOLDER / f"{name}.json").write_text(json.dumps(results, indent=2) + "\n")
    print(name, *(f"  {key}: {value:,g}" for key, value in results.items()), sep="\n", flush=True)
