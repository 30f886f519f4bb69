"""A saved model is data: model.json, XGBoost's own files, and NumPy arrays."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from rsa_spark.errors import UserError, unknown_name
from rsa_spark.model.calibration import Calibration
from rsa_spark.model.model import Model
from rsa_spark.model.recipe import parse_recipe
from rsa_spark.model.stage import Fit, FittedStage
from rsa_spark.protein import digest
from rsa_spark.scales import Scale
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import MODEL, STAGING, SUCCESS, read_manifest

SHIPPED_MODELS = ("accurate", "standard", "light", "fast", "predrsa")
MODEL_FILE, SEQUENCES_FILE = "model.json", "training_sequences.txt"


def model_files(model: Model) -> dict[str, bytes]:
    saved = {SEQUENCES_FILE: "".join(f"{hashed}\n" for hashed in sorted(model.trained_on)).encode()}
    fits: dict[str, list[Any]] = {}
    for fitted in model.stages:
        for index, fit in enumerate(fitted.fits):
            name = f"{fitted.stage.name}-{index}.{fitted.stage.learner.suffix}"
            saved[name] = fit.data
            described = {"file": name, "sha256": _sha256(fit.data), "columns": fit.columns}
            fits.setdefault(fitted.stage.name, []).append(described)
    record = {
        "format_version": MODEL.version,
        # With every default spelt out, so that a later release's defaults cannot change it.
        "recipe": model.recipe.model_dump(mode="json", exclude={"grid"}),
        "scale": model.scale.model_dump(),
        "sources": model.sources,
        "fits": fits,
        "calibration": model.calibration.model_dump(),
        "summary": model.summary,
    }
    return {**saved, MODEL_FILE: json.dumps(record, indent=2).encode() + b"\n"}


def load_model(name: str) -> Model:
    """A shipped model by its name, or one that `train` wrote, by its folder."""
    if name in SHIPPED_MODELS:
        return _shipped(name)
    if name == "svr":
        raise UserError("svr ships as a recipe only. Train it: rsa-spark train --recipe svr")
    folder = locate(name)
    begun = read_manifest(folder) or next((folder / STAGING / "claims").files(), None)
    if begun and not (folder / SUCCESS).exists():
        raise UserError(f"{folder} is unfinished. Run the command that began it again.")
    if not (folder / MODEL_FILE).exists():
        raise unknown_name("model or model folder", name, SHIPPED_MODELS)
    called = f"custom:{folder.name}" if folder.name in SHIPPED_MODELS else folder.name
    try:
        return _parse(called, lambda file: (folder / file).read())
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"The model in {folder} is damaged: {error!r}") from None


@cache
def _shipped(name: str) -> Model:
    return _parse(name, lambda file: (files("rsa_spark") / "models" / name / file).read_bytes())


def _parse(name: str, read: Callable[[str], bytes]) -> Model:
    record = json.loads(read(MODEL_FILE))
    MODEL.check(record["format_version"], f"The model {name}")
    recipe = parse_recipe(record["recipe"], f"of the model {name}")

    def fit(described: dict[str, Any]) -> Fit:
        data = read(described["file"])
        if _sha256(data) != described["sha256"]:
            raise ValueError(f"{described['file']} has changed since it was written")
        return Fit(data, described["columns"] and tuple(described["columns"]))

    decisive = {key: value for key, value in record.items() if key != "summary"}
    return Model(
        recipe,
        Scale.model_validate(record["scale"]),
        record["sources"],
        tuple(FittedStage(s, tuple(map(fit, record["fits"][s.name]))) for s in recipe.all_stages),
        Calibration.model_validate(record["calibration"]),
        record["summary"],
        frozenset(read(SEQUENCES_FILE).decode().split()),
        name,
        fingerprint=digest(json.dumps(decisive, sort_keys=True))[:16],
    )


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
