"""Results stay as they were frozen. tests/freezing.py says how to freeze them again."""

import json

import numpy as np
import pytest

from tests.conftest import ESM_MODELS
from tests.freezing import FOLDER, job_outputs, prediction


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
    """Their 8-bit sums round differently on another processor or version of ONNX Runtime."""
    found, expected = json.loads(prediction(model)), frozen(f"{model}.json")
    assert found.keys() == expected.keys()
    for name in ("rsa", "rsa_low", "rsa_high", "confidence", "p_exposed", "disorder", "p_helix"):
        ours, theirs = (np.array(columns[name], float) for columns in (found, expected))
        assert (np.isnan(ours) == np.isnan(theirs)).all(), name
        assert np.abs(np.nan_to_num(ours - theirs)).mean() < 0.015, name
