"""A saved model is data: model.json, XGBoost's own files, and NumPy arrays."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from rsa_spark.errors import UserError, unknown_name
from rsa_spark.learners.forest import feature_count
from rsa_spark.learners.trees import Trees
from rsa_spark.model.calibration import Calibration, ExposureCalibration
from rsa_spark.model.model import Model
from rsa_spark.model.recipe import parse_recipe
from rsa_spark.model.stage import FittedStage, FoldModel
from rsa_spark.protein import digest
from rsa_spark.scales import Scale
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import MODEL, STAGING, SUCCESS, Json, read_manifest

SHIPPED_MODELS = ("accurate", "standard", "light", "fast", "predrsa")
MODEL_FILE, SEQUENCES_FILE = "model.json", "training_sequences.txt"
_TEMPLATE_STAGE = "templates."  # starts the name of each of its files


def model_files(model: Model) -> dict[str, bytes]:
    """Return the contents of a saved model's files, by name."""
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
        "exposure": model.exposure and model.exposure.model_dump(),
        "summary": model.summary,
    }
    record["fingerprint"] = _fingerprint(record)
    saved[MODEL_FILE] = json.dumps(record, indent=2).encode() + b"\n"
    of_templates = model_files(model.template_stage) if model.template_stage else {}
    return saved | {_TEMPLATE_STAGE + name: data for name, data in of_templates.items()}


def load_model(name: str) -> Model:
    """Load a shipped model by its name, or one that `train` wrote by its folder."""
    if name in SHIPPED_MODELS:
        return _shipped(name)
    if name == "svr":
        raise UserError("svr ships as a recipe only. Train it: rsa-spark train --recipe svr")
    folder = locate(name)
    manifest = read_manifest(folder)
    begun = manifest or next((folder / STAGING / "claims").files(), None)
    if begun and not (folder / SUCCESS).exists():
        raise UserError(f"{folder} is unfinished. Run the command that began it again.")
    if not (folder / MODEL_FILE).exists():
        raise unknown_name("model or model folder", name, SHIPPED_MODELS)
    called = f"custom:{folder.name}" if folder.name in SHIPPED_MODELS else folder.name
    try:
        return _with_template_stage(called, lambda file: (folder / file).read(), manifest)
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"The model in {folder} is damaged: {error!r}") from None


@cache
def _shipped(name: str) -> Model:
    return _with_template_stage(
        name, lambda file: (files("rsa_spark") / "assets" / "models" / name / file).read_bytes()
    )


def _with_template_stage(
    name: str, read: Callable[[str], bytes], manifest: Json | None = None
) -> Model:
    model = _parse(name, read, manifest)
    try:
        read(_TEMPLATE_STAGE + MODEL_FILE)
    except FileNotFoundError:
        return model
    return replace(model, template_stage=_parse(name, lambda file: read(_TEMPLATE_STAGE + file)))


def _parse(name: str, read: Callable[[str], bytes], manifest: Json | None = None) -> Model:
    record = json.loads(read(MODEL_FILE))
    MODEL.check(record["format_version"], f"The model {name}")
    fingerprint = _fingerprint(record)
    if record["format_version"] == 1:
        record = _from_format_1(record, manifest)
    elif record["fingerprint"] != fingerprint:
        raise ValueError(f"{MODEL_FILE} has changed since it was written")
    recipe = parse_recipe(record["recipe"], f"of the model {name}")

    def fit(described: dict[str, Any]) -> FoldModel:
        data = read(described["file"])
        if _sha256(data) != described["sha256"]:
            raise ValueError(f"{described['file']} has changed since it was written")
        return FoldModel(data, described["columns"] and tuple(described["columns"]))

    stages = tuple(
        FittedStage(s, tuple(map(fit, record["fits"][s.name]))) for s in recipe.all_stages
    )
    if record["format_version"] == 1:
        _check_feature_counts(stages)
    return Model(
        recipe,
        Scale.model_validate(record["scale"]),
        record["sources"],
        stages,
        Calibration.model_validate(record["calibration"]),
        record["exposure"] and ExposureCalibration.model_validate(record["exposure"]),
        record["summary"],
        frozenset(read(SEQUENCES_FILE).decode().split()),
        name,
        fingerprint,
    )


def _fingerprint(record: Json) -> str:
    """Return a hash of everything in model.json that decides a prediction."""
    decisive = {key: record[key] for key in record.keys() - {"summary", "fingerprint"}}
    return digest(json.dumps(decisive, sort_keys=True))[:16]


def _from_format_1(record: Json, manifest: Json | None) -> Json:
    """Return the record in today's format. It has no hash of itself, so the manifest checks it."""
    recipe = record["recipe"]
    if manifest:
        trained = manifest["settings"]
        as_trained = all(recipe[key] == value for key, value in trained["recipe"].items())
        if not as_trained or record["scale"]["maxima"] != trained["maxima"]:
            raise ValueError(f"{MODEL_FILE} has changed since it was written")
    for stage in (*recipe["stages"], recipe["uncertainty"]):
        for block in stage.get("features") or ():
            if block["block"] == "neighbourhood":
                block["rounding_errors"] = True
    return {**record, "exposure": None}


def _check_feature_counts(stages: Sequence[FittedStage]) -> None:
    """Raise ValueError if trees get another number of columns, as they would be silently wrong."""
    for fitted in stages:
        stage, fit = fitted.stage, fitted.fits[0]
        given = len(fit.columns or stage.column_names) + 1
        if isinstance(stage.learner, Trees) and feature_count(fit.data) != given:
            raise ValueError(f"the features of the stage {stage.name} are not those of its trees")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
