"""Results stay as they were frozen. tests/freezing.py says how to freeze them again."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.conftest import ESM_MODELS
from tests.freezing import FOLDER, job_outputs, language_model_outputs, prediction


def assert_close(found, frozen, where):
    if isinstance(frozen, dict | list):
        assert len(found) == len(frozen), where
        for key in frozen if isinstance(frozen, dict) else range(len(frozen)):
            assert_close(found[key], frozen[key], f"{where}/{key}")
    else:
        assert found == (
            pytest.approx(frozen, abs=0.002) if isinstance(frozen, float) else frozen
        ), where


def frozen(name):
    return json.loads((FOLDER / name).read_text())


def test_jobs(job, tmp_path):
    for name, text in job_outputs(job, tmp_path).items():
        assert_close(json.loads(text), frozen(name), name)


def test_fast():
    assert_close(json.loads(prediction("fast")), frozen("fast.json"), "fast")


@pytest.mark.parametrize("model", ESM_MODELS)
def test_language_models(model):
    found, expected = json.loads(language_model_outputs(model)), frozen(f"{model}.json")
    # After the encoder, every processor gives the same values, so a lost stage shows here.
    for name, values in expected["stages"].items():
        tolerance = {"asa": 0.2, "phi": 1, "psi": 1}.get(name, 0.0025)
        np.testing.assert_allclose(found["stages"][name], values, atol=tolerance, err_msg=name)
    # The encoder's 8-bit sums round differently on another processor or version of ONNX Runtime.
    ours, theirs = (pd.DataFrame(outputs["encoded"]) for outputs in (found, expected))
    pd.testing.assert_frame_equal(ours.isna(), theirs.isna())
    for name in theirs.dropna(axis="columns"):
        if not pd.api.types.is_numeric_dtype(theirs[name]) or name == "exposed":
            assert (ours[name] == theirs[name]).mean() > 0.88, name
        elif name in ("phi", "psi"):
            assert ((ours[name] - theirs[name] + 180) % 360 - 180).abs().median() < 4, name
        else:
            assert (ours[name] - theirs[name]).abs().mean() < (3 if name == "asa" else 0.02), name
